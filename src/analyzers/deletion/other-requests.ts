import { sampleOf, type DryRunCheck } from '../../admission/dry-runs.ts';
import { hasOtherOwner } from '../../admission/garbage-collector.ts';
import { allWebhooks, webhooksFor, type Operation } from '../../admission/webhooks.ts';
import type { Context } from '../../findings/context.ts';
import { contentOf, failureCondition, isTarget, stillFor, stuckSince, type Graph } from '../../graph/graph.ts';
import { dependentsOf } from '../../impact/owners.ts';
import { CRD_CLEANUP } from '../../k8s/builtin-types.ts';
import { conditionsOf, finalizersOf } from '../../k8s/objects.ts';
import type { Request } from '../../k8s/request.ts';
import { addressOf, objectPath, type Item } from '../../k8s/resource.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { isDone, requestFor, specFinalizersOf } from '../../steps/change.ts';
import type { Write } from '../../steps/step.ts';

/** The namespace controller starts after 5 seconds, and retries every 8 seconds. */
const SYNCED_WITHIN = 20_000;

const mayMeetWebhook = (read: Reader, operation: Operation): boolean =>
  allWebhooks(read) === undefined || webhooksFor(read, operation).length > 0;

/** The requests that Kubernetes or a controller must make. They are tried only if a webhook or an error applies. */
export function othersDryRuns(read: Reader, context: Context, graph: Graph, writes: readonly Write[]): DryRunCheck[] {
  const ours = new Set(
    writes.map(({ address, change }) => `${address.uid ?? ''} ${change.op === 'delete' ? 'DELETE' : 'UPDATE'}`),
  );
  const failing = failureCondition(graph, 'NamespaceDeletionContentFailure') !== undefined;
  const overdue = graph.of === 'object' && read.now >= stuckSince(graph, context);
  const on = (item: Item, verb: DryRunCheck['verb'], request: Request, appliesToSender?: boolean): DryRunCheck => {
    return { address: addressOf(item), labels: item.metadata.labels, verb, request, item, appliesToSender };
  };
  const touch = (item: Item): Request => ({
    method: 'PATCH',
    path: objectPath(addressOf(item)),
    body: [{ op: 'test', path: '/metadata/uid', value: item.metadata.uid }],
  });

  const wanted = read.flatMap(graph.nodes, (node): DryRunCheck[] => {
    const { item, deletionState, holdsUp } = node;
    if (hasOtherOwner(read, graph, node)) return [on(item, 'UPDATE', touch(item), overdue)];
    const [finalizer] = finalizersOf(item);
    const attempts: DryRunCheck[] = [];
    // The API server deletes a CRD's instances without asking admission.
    const awaitsDelete =
      deletionState === 'pending'
        ? holdsUp?.finalizer !== CRD_CLEANUP
        : deletionState === 'terminating' && Boolean(item.metadata.deletionGracePeriodSeconds);
    if (awaitsDelete)
      attempts.push(on(item, 'DELETE', requestFor({ op: 'delete' }, addressOf(item), item), failing || overdue));
    if (deletionState !== 'live' && finalizer !== undefined && graph.of !== 'orphans')
      attempts.push(on(item, 'UPDATE', requestFor({ op: 'remove-finalizer', finalizer }, addressOf(item), item)));
    if (deletionState === 'terminating' && finalizersOf(item).includes('orphan'))
      for (const dependent of dependentsOf(read, item, false).items)
        attempts.push({ ...on(dependent, 'UPDATE', touch(dependent), overdue), item });
    if (isTarget(graph, item) && graph.of === 'namespace')
      attempts.push(...namespaceDryRuns(read, context, graph, on(item, 'UPDATE', touch(item))));
    return attempts;
  });
  const fresh = wanted.filter(
    ({ address, verb, subresource }) => subresource !== undefined || !ours.has(`${address.uid ?? ''} ${verb}`),
  );
  return read.filter(sampleOf(fresh), (attempt) => attempt.appliesToSender || mayMeetWebhook(read, attempt));
}

/** The namespace controller writes /status and /finalize. The latter is tried only for a webhook that sees just it. */
function namespaceDryRuns(read: Reader, context: Context, graph: Graph, touch: DryRunCheck): DryRunCheck[] {
  const { namespace } = graph;
  if (!namespace || isDone({ op: 'finalize' }, namespace)) return [];
  // Admission may refuse only our user. If an empty namespace stays, it refuses the controller too.
  const isOverdue = contentOf(graph).length === 0 && stillFor(read, context, graph) > SYNCED_WITHIN;
  const status: DryRunCheck = {
    ...touch,
    subresource: 'status',
    appliesToSender: isOverdue && conditionsOf(namespace).length === 0,
    request: { ...touch.request, path: `${touch.request.path}/status` },
  };
  const onStatus = webhooksFor(read, status);
  const body = { ...namespace, spec: { finalizers: specFinalizersOf(namespace) } };
  const finalize: DryRunCheck = {
    ...touch,
    subresource: 'finalize',
    appliesToSender: isOverdue,
    request: { method: 'PUT', path: `${touch.request.path}/finalize`, body },
  };
  return [
    ...(onStatus.length > 0 || status.appliesToSender ? [status] : []),
    ...(webhooksFor(read, finalize).some((hook) => !onStatus.includes(hook)) ? [finalize] : []),
  ];
}
