import { bypassesIn } from '../admission/left-bypass.ts';
import { kubectl, unstick } from '../findings/commands.ts';
import type { Context } from '../findings/context.ts';
import type { Advice } from '../findings/finding.ts';
import {
  API_SERVICES,
  CONFIG_MAPS,
  DEPLOYMENTS,
  MUTATING_WEBHOOKS,
  NAMESPACES,
  STATEFUL_SETS,
  VALIDATING_WEBHOOKS,
} from '../k8s/builtin-types.ts';
import { isTerminating } from '../k8s/objects.ts';
import { itemOf, kubectlArguments, label, type Address, type Item, type ResourceType } from '../k8s/resource.ts';
import type { DetailReader, Reader } from '../snapshot/reader.ts';
import type { WebhookConfiguration } from '../steps/exemption.ts';
import {
  isScaledUp,
  RECORD_KEY,
  RECORD_NAMESPACE,
  RECORDED_API,
  REMOVED_API,
  replicasBeforeDrain,
} from '../steps/marks.ts';
import { TEMPORARY } from '../steps/recreation.ts';

/** A temporary change as the cluster shows it. Its run may still be active. */
export interface Mark {
  readonly item: Item;
  readonly summary: string;
  readonly advice: readonly Advice[];
}

export const unlabelCommand = (context: Context, object: Item | Address): string =>
  kubectl(context, 'label', ...kubectlArguments(object), `${TEMPORARY}-`);

const marked = (detail: DetailReader, type: ResourceType, value: string | undefined, namespace?: string): Item[] =>
  detail
    .list(type, { namespace, form: 'metadata', labels: value ? `${TEMPORARY}=${value}` : TEMPORARY })
    .filter((object) => !isTerminating(object))
    .map((object) => itemOf(type, object));

function scaleUps(detail: DetailReader, context: Context, type: ResourceType): Mark[] {
  return marked(detail, type, undefined)
    .filter(isScaledUp)
    .map((item) => {
      const before = replicasBeforeDrain(item);
      return {
        item,
        summary: `A run of kubectl unstick scaled ${label(item)} up from ${before ?? 0}${before ? ' for a drain' : ''}, and has not scaled it back.`,
        advice: [
          {
            text: before
              ? 'If nobody has changed its replicas since, remove the extra one'
              : 'If it should be stopped again',
            command: kubectl(context, 'scale', ...kubectlArguments(item), `--replicas=${before ?? 0}`),
          },
          { text: 'In any case, remove the mark', command: unlabelCommand(context, item) },
        ],
      };
    });
}

function removedApis(detail: DetailReader, context: Context): Mark[] {
  return marked(detail, CONFIG_MAPS, REMOVED_API, RECORD_NAMESPACE).map((item) => {
    const api = { type: API_SERVICES, name: item.metadata.annotations?.[RECORDED_API] ?? '' };
    const remove = { text: 'To delete the record', command: kubectl(context, 'delete', ...kubectlArguments(item)) };
    if (detail.get(api))
      return {
        item,
        summary: `${label(item)} records a temporary removal of ${label(api)}, which exists.`,
        advice: [remove],
      };
    const create = {
      text: 'If its Service still exists, create it again. While that API does not answer, no namespace can finish deleting',
      command: `${kubectl(context, 'get', ...kubectlArguments(item), '-o', `jsonpath={.data.${RECORD_KEY}}`)} | ${kubectl(context, 'create', '-f', '-')}`,
    };
    return {
      item,
      summary: `A run of kubectl unstick removed ${label(api)}, and has not restored it.`,
      advice: [create, remove],
    };
  });
}

function temporaryNamespaces(detail: DetailReader, context: Context): Mark[] {
  return marked(detail, NAMESPACES, 'true').map((item) => ({
    item,
    summary: `A run of kubectl unstick created ${label(item)} temporarily, and has not deleted it.`,
    advice: [
      { text: 'To finish that run', command: unstick(context, 'orphans', item.metadata.name) },
      { text: 'To keep the namespace', command: unlabelCommand(context, item) },
    ],
  }));
}

const bypasses = (detail: DetailReader, context: Context, type: ResourceType): Mark[] =>
  detail
    .list<WebhookConfiguration>(type)
    .flatMap((configuration) => bypassesIn(context, itemOf(type, configuration), configuration))
    .map(({ item, summary, command }) => ({
      item,
      summary,
      advice: [{ text: 'To remove the exemption now', command }],
    }));

/** One search for each request, so that they are sent together. */
const MARK_SEARCHES: readonly ((detail: DetailReader, context: Context) => Mark[])[] = [
  (detail, context) => bypasses(detail, context, MUTATING_WEBHOOKS),
  (detail, context) => bypasses(detail, context, VALIDATING_WEBHOOKS),
  (detail, context) => scaleUps(detail, context, DEPLOYMENTS),
  (detail, context) => scaleUps(detail, context, STATEFUL_SETS),
  removedApis,
  temporaryNamespaces,
];

export const marksIn = (read: Reader, context: Context): Mark[] =>
  read.explain((detail) => read.flatMap(MARK_SEARCHES, (search) => search(detail, context)));
