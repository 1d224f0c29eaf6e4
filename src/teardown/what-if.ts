import { backendOf } from '../admission/backend.ts';
import { webhooksFor } from '../admission/webhooks.ts';
import { controllerFinalizers, leavesOf } from '../catalogue/catalogue.ts';
import { entryWith } from '../catalogue/user-entries.ts';
import { keyOfQuestion, type Question } from '../controllers/hints.ts';
import { judge } from '../controllers/verdict.ts';
import type { Context } from '../findings/context.ts';
import type { Notice } from '../findings/diagnosis.ts';
import { Cascade } from '../impact/cascade.ts';
import { CRDS, isKind, uidsOf } from '../k8s/builtin-types.ts';
import {
  addressOf,
  apiVersionOf,
  label,
  labelsOf,
  referenceTo,
  typeName,
  uniqueItems,
  type Item,
} from '../k8s/resource.ts';
import { impactOf } from '../plan/impact.ts';
import type { Reader } from '../snapshot/reader.ts';
import { deletedIn, describeImpact } from '../steps/impact.ts';
import { homeOf } from '../steps/step.ts';
import { duration, listOf, uniqueBy } from '../text/words.ts';
import { conversions, registrations } from './callers.ts';
import { isProtected } from './guards.ts';
import type { Scope } from './scope.ts';

const MOST_REASONS = 10;

/** One reason why a deletion would not finish. */
interface Hang {
  readonly items: readonly Item[];
  readonly text: string;
  readonly isUnsure?: boolean;
}

/** What `kubectl delete` would do with the named objects. */
export const whatIfNotices = (read: Reader, context: Context, scope: Scope): Notice[] =>
  read
    .all(
      () => hangNotices(read, context, scope),
      () => harmNotices(read, context, scope),
    )
    .flat();

/** The steps do not show the loss of what the plan keeps. */
function harmNotices(read: Reader, context: Context, { targets = [], guards }: Scope): Notice[] {
  const roots = targets.filter((item) => !isProtected(item));
  if (guards.length === 0 || roots.length === 0) return [];
  const impact = impactOf(read, context, { roots, started: roots, cascade: new Cascade(read, true) });
  const details = describeImpact([impact], homeOf(roots.map(addressOf)));
  const affected = [...deletedIn(impact), ...impact.withoutController.flatMap(({ items }) => items)].map(referenceTo);
  const summary = `A plain kubectl delete of ${labelsOf(roots)} would also delete what this plan keeps:`;
  return details.length > 0 ? [{ code: 'plain-delete', summary, details, affected }] : [];
}

/** What it would hang on, and what would then leak. */
function hangNotices(read: Reader, context: Context, scope: Scope): Notice[] {
  const { targets = [], live, rest, emptied } = scope;
  if (live.length === 0) return [];
  const roots = targets.filter((item) => !isProtected(item));
  const content = [...live, ...rest].filter(({ metadata }) => emptied.includes(metadata.namespace ?? ''));
  const deleted = uniqueItems([...roots, ...content, ...new Cascade(read, true).after(roots).value]);
  const home = homeOf(targets.map(addressOf));
  const hangs = read
    .all(
      () => onFinalizers(read, context, deleted, home),
      () => onWebhooks(read, deleted, home),
      () => onApis(read, emptied, deleted),
    )
    .flat();
  if (hangs.length === 0) return [];
  const left = hangs.length - MOST_REASONS;
  return [
    {
      code: 'plain-delete',
      summary: `A plain kubectl delete of ${labelsOf(targets)} ${hangs.every(({ isUnsure }) => isUnsure) ? 'may' : 'would'} hang:`,
      details: [
        ...hangs.slice(0, MOST_REASONS).map(({ text }) => text),
        ...(left > 0 ? [`There are ${left} more reasons.`] : []),
      ],
      affected: uniqueItems(hangs.flatMap(({ items }) => items)).map(referenceTo),
    },
  ];
}

function onFinalizers(read: Reader, { options }: Context, deleted: readonly Item[], home?: string): Hang[] {
  const uids = uidsOf(deleted);
  const questions = deleted.flatMap((item) =>
    controllerFinalizers(item).map((finalizer): Question => ({
      item,
      finalizer,
      entry: entryWith(read.userEntries, finalizer, item.type),
    })),
  );
  return read.flatMap([...Map.groupBy(questions, keyOfQuestion).values()], (group): Hang[] => {
    const [question] = group;
    if (!question) return [];
    const items = group.map(({ item }) => item);
    const { verdict, controller, candidates = [] } = judge(read, question, items, false);
    const inside = [...(controller ? [controller] : []), ...candidates].find(({ workload }) =>
      uids.has(workload.item.metadata.uid),
    );
    const name = controller && label(controller.workload.item, home);
    const wait = `This plan waits ${duration(options.stuckAfter)} for a controller, and then`;
    let reason: string;
    if (verdict === 'stopped')
      reason = `The controller ${name ?? ''} ${controller?.mayFinish === false ? 'may not remove it' : (controller?.health.detail ?? '')}. This plan stops there too, until you start the controller or choose with --cleanup.`;
    else if (inside)
      reason = `${controller ? 'Its controller' : 'Its possible controller'} ${label(inside.workload.item, home)} would be deleted before it can clean up.`;
    else if (verdict === 'gone') reason = `No controller for it was found. ${wait} plans to remove the finalizer.`;
    else if (verdict === 'unknown') reason = `It is not known whether its controller runs. ${wait} stops.`;
    else return [];
    const leak = `Removing the finalizer can leak resources. ${leavesOf(question.entry)}`;
    const waits = `${labelsOf(items, 4, home)} ${items.length > 1 ? 'wait' : 'waits'} for the finalizer ${question.finalizer}.`;
    return [{ items, text: `${waits} ${reason} ${leak}`, isUnsure: verdict === 'unknown' }];
  });
}

/** A webhook that fails closed blocks these deletions while its Service is down. */
function onWebhooks(read: Reader, deleted: readonly Item[], home?: string): Hang[] {
  const services = new Set(deleted.filter((item) => isKind(item, 'Service')).map((item) => label(item)));
  const sample = uniqueBy(deleted, (item) =>
    [typeName(item.type), item.metadata.namespace, controllerFinalizers(item).length > 0].join(),
  );
  const calls = read.flatMap(sample, (item) => {
    const verbs = controllerFinalizers(item).length > 0 ? (['DELETE', 'UPDATE'] as const) : (['DELETE'] as const);
    return verbs
      .flatMap((verb) => webhooksFor(read, { address: addressOf(item), labels: item.metadata.labels, verb }))
      .filter(({ webhook }) => webhook.failurePolicy !== 'Ignore')
      .map((hook) => ({ hook, item }));
  });
  return read.flatMap([...Map.groupBy(calls, ({ hook }) => hook)], ([{ webhook }, some]): Hang[] => {
    const { service } = webhook.clientConfig;
    if (!service) return [];
    const reference = { apiVersion: 'v1', kind: 'Service', namespace: service.namespace, name: service.name };
    const backend = backendOf(read, service);
    const reason = services.has(label(reference))
      ? `${label(reference, home)} would be deleted first.`
      : backend.answers === false && backend.evidence;
    const items = uniqueItems(some.map(({ item }) => item));
    const types = listOf(uniqueBy(items, ({ type }) => typeName(type)).map(({ type }) => type.plural));
    return reason
      ? [{ items, text: `The webhook ${webhook.name} must answer before ${types} can be deleted. ${reason}` }]
      : [];
  });
}

function onApis(read: Reader, emptied: readonly string[], deleted: readonly Item[]): Hang[] {
  if (emptied.length === 0) return [];
  const types = new Set(deleted.map(({ type }) => typeName(type)));
  const callers = read
    .all(
      () => registrations(read),
      () => conversions(read),
    )
    .flat()
    .filter(({ namespace = '' }) => emptied.includes(namespace));
  return [
    ...read.discovery().failed.map((api) => ({
      items: [],
      text: `The API ${apiVersionOf(api)} does not answer. No namespace can finish deleting until it does.`,
    })),
    ...callers.flatMap(({ item }): Hang[] => {
      if (isKind(item, 'APIService'))
        return [
          {
            items: [item],
            text: `${label(item)} would lose its Service. Then no namespace in the cluster can finish deleting.`,
          },
        ];
      const text = `The conversion webhook of ${item.metadata.name} would be deleted before those objects can be read.`;
      return isKind(item, CRDS.kind) && types.has(item.metadata.name) ? [{ items: [item], text }] : [];
    }),
  ];
}
