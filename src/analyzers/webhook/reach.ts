// Which requests a webhook checks, and a dry run that reaches it.
import { emptyPatch, obeysDryRun } from '../../admission/live-object.ts';
import { rulesCover, type ConfiguredWebhook, type Operation } from '../../admission/webhooks.ts';
import { MUTATING_WEBHOOKS, NAMESPACES } from '../../k8s/builtin-types.ts';
import { preferredTypes } from '../../k8s/discovery.ts';
import { formatSelector, selects } from '../../k8s/labels.ts';
import type { Request } from '../../k8s/request.ts';
import { addressOf, apiVersionOf, collectionPath, itemOf, typeName, type ResourceType } from '../../k8s/resource.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { listOf, unique } from '../../text/words.ts';

const VERBS = ['CREATE', 'UPDATE', 'DELETE'] as const;
const MOST_TYPES_TRIED = 3;

const POD_SPEC = { containers: [{ name: 'probe', image: 'probe.invalid/probe' }] };
const LABELS = { app: 'kubectl-unstick-probe' };

/** The smallest valid objects of the types that webhooks most often check when they are created. */
const SAMPLES: Readonly<Record<string, object>> = {
  configmaps: {},
  secrets: {},
  serviceaccounts: {},
  namespaces: {},
  pods: { spec: POD_SPEC },
  'ingresses.networking.k8s.io': { spec: { rules: [{ host: 'probe.invalid' }] } },
  services: { spec: { clusterIP: 'None' } },
  'deployments.apps': {
    spec: { selector: { matchLabels: LABELS }, template: { metadata: { labels: LABELS }, spec: POD_SPEC } },
  },
};

export interface Reach {
  /** The served types that its rules cover, each with the operations. */
  readonly types: readonly { readonly type: ResourceType; readonly verbs: readonly string[] }[];
  /** The namespaces that it selects. Undefined if they cannot be read. */
  readonly namespaces?: readonly string[];
}

/** What a webhook checks in the cluster, or in one namespace. A rule for a type that is not served blocks nothing. */
export function reachOf(read: Reader, hook: ConfiguredWebhook, scope: string | undefined): Reach {
  const { namespaceSelector, rules = [] } = hook.webhook;
  const listed = scope === undefined ? read.tryList(NAMESPACES) : undefined;
  const own = scope === undefined ? undefined : read.ifReadable({ type: NAMESPACES, name: scope });
  const all = listed?.ok ? listed.value : own && [own];
  const namespaces = all
    ?.filter(({ metadata }) => selects(namespaceSelector, metadata.labels))
    .map(({ metadata }) => metadata.name);
  const subresources = unique([
    '',
    ...rules.flatMap(({ resources = [] }) => resources.flatMap((each) => each.split('/')[1] ?? [])),
  ]);
  const served = read.once('served types', () => preferredTypes(read.discovery()));
  const types = served
    .filter(
      ({ namespaced, group }) =>
        group !== MUTATING_WEBHOOKS.group && (namespaced ? namespaces?.length !== 0 : scope === undefined),
    )
    .map((type) => {
      const address = { type, name: '' };
      const verbs = [...VERBS, 'CONNECT'].filter((verb) =>
        subresources.some((subresource) => rulesCover(hook, { address, verb: verb as Operation['verb'], subresource })),
      );
      return { type, verbs };
    });
  return { types: types.filter(({ verbs }) => verbs.length > 0), namespaces };
}

/** Such as "CREATE and UPDATE of configmaps and secrets, in all namespaces". */
export function describeReach({ webhook }: ConfiguredWebhook, { types, namespaces }: Reach): string {
  const byVerbs = [...Map.groupBy(types, ({ verbs }) => listOf(verbs))].map(
    ([verbs, some]) =>
      `${verbs} of ${listOf(
        some.map(({ type }) => typeName(type)),
        5,
      )}`,
  );
  const isLimited = formatSelector(webhook.namespaceSelector) !== '';
  const where = !types.some(({ type }) => type.namespaced)
    ? ''
    : !isLimited
      ? ', in all namespaces'
      : namespaces
        ? `, in ${listOf(namespaces)}`
        : ', in some namespaces';
  const objects = formatSelector(webhook.objectSelector);
  return `${byVerbs.slice(0, 3).join('; ')}${where}${objects ? `, for objects with the labels ${objects}` : ''}${webhook.matchConditions?.length ? ', if its matchConditions are met' : ''}`;
}

/** A request that the webhook checks, to be sent as a dry run: an update that changes nothing, or a new object. */
export function probeFor(
  read: Reader,
  hook: ConfiguredWebhook,
  { types, namespaces = [] }: Reach,
  scope: string | undefined,
): Request | undefined {
  const { objectSelector } = hook.webhook;
  const covering = (verb: Operation['verb']): ResourceType[] =>
    types.map(({ type }) => type).filter((type) => rulesCover(hook, { address: { type, name: '' }, verb }));
  const namespace = namespaces.includes('default') ? 'default' : namespaces[0];
  const labels = objectSelector?.matchLabels;
  const creatable = selects(objectSelector, labels)
    ? covering('CREATE').filter((type) => !type.namespaced || namespace)
    : [];
  const create = (type: ResourceType): Request => {
    const metadata = { name: 'kubectl-unstick-probe', labels };
    return {
      method: 'POST',
      path: collectionPath(type, namespace),
      body: { apiVersion: apiVersionOf(type), kind: type.kind, metadata, ...SAMPLES[typeName(type)] },
    };
  };
  const sampled = creatable.find((type) => typeName(type) in SAMPLES);
  if (sampled) return create(sampled);
  const selected = new Set(namespaces);
  const [existing] = read.flatMap(covering('UPDATE').slice(0, MOST_TYPES_TRIED), (type) => {
    const listed = read.tryList(type, { namespace: scope, form: 'metadata' });
    const found = (listed.ok ? listed.value : []).find(
      ({ metadata }) =>
        (!metadata.namespace || selected.has(metadata.namespace)) && selects(objectSelector, metadata.labels),
    );
    return found ? [addressOf(itemOf(type, found))] : [];
  });
  if (existing) return emptyPatch(existing);
  // An empty object reaches a mutating webhook, and a validating one if the schema requires nothing.
  return creatable
    .slice(0, 1)
    .filter((type) => obeysDryRun(read, type))
    .map(create)[0];
}
