import { checkedAlone } from '../../admission/check-steps.ts';
import type { Context } from '../../findings/context.ts';
import type { Notice } from '../../findings/diagnosis.ts';
import type { CheckedFinding } from '../../findings/finding.ts';
import { contentOf, firstItem, isFailing, itemsOf, pendingIn, stillFor, type Graph } from '../../graph/graph.ts';
import { nudge, untilGone, untilTerminating } from '../../graph/steps.ts';
import { isPod } from '../../k8s/builtin-types.ts';
import { deletionStartedAt, finalizersOf } from '../../k8s/objects.ts';
import { addressOf, label, labelsOf } from '../../k8s/resource.ts';
import { harmBeyond } from '../../plan/cascade-gate.ts';
import { isComplete } from '../../snapshot/inventory.ts';
import { couldNotRead, type Unseen } from '../../snapshot/query.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { isDone } from '../../steps/change.ts';
import { openingWrites, type Proposal, type Stage, type Wait, type Write } from '../../steps/step.ts';
import { count } from '../../text/words.ts';
import { temporaryNamespaceSteps } from './temporary-namespace.ts';
import { unlistedIn } from './unreadable.ts';

/** With these causes, the namespace controller retries only after a minute, or half of a pod's grace period. */
const BACKS_OFF = [
  'api-service-gone',
  'api-service-down',
  'webhook-unreachable',
  'conversion-webhook-down',
  'node-lost',
  'node-network-down',
  'node-runtime-unhealthy',
  'pod-not-stopping',
];

/** With these causes, the namespace controller never starts to delete some of the content. */
const STOPS_DELETES = /^(admission-|webhook-|conversion-|object-|unexplained|not-fully-seen)/;
const DELETED_WITHIN = 30_000;

/** The steps for the target as a whole: making Kubernetes retry, waiting for the deletion, and --finalize. */
export function finalSteps(
  read: Reader,
  context: Context,
  graph: Graph,
  findings: readonly CheckedFinding[],
): Proposal[] {
  if (graph.of === 'orphans') return checkedAlone(read, context, temporaryNamespaceSteps(graph, findings));
  const gone = (stage: Stage): Wait => untilGone(stage, [graph.target]);
  const blocked = findings.some(({ state }) => state === 'blocked');
  const last = checkedAlone(read, context, lastResort(read, context, graph, findings));
  const finish = blocked ? [] : [gone('gone')];
  return [
    ...nudges(read, context, graph, findings, blocked),
    ...finish,
    ...(last.length > 0 ? untilContentDeleted(read, context, graph, findings) : []),
    ...last,
    ...(blocked && last.length > 0 ? [gone('finalized')] : []),
  ];
}

function nudges(
  read: Reader,
  context: Context,
  graph: Graph,
  findings: readonly CheckedFinding[],
  blocked: boolean,
): Proposal[] {
  const { namespace } = graph;
  if (!namespace || isDone({ op: 'finalize' }, namespace)) return [];
  const acting = findings.filter(({ steps }) => openingWrites(steps).length > 0);
  const idle = findings.some(({ needsRetry }) => needsRetry);
  if (!idle && !acting.some(({ code }) => isFailing(graph) || BACKS_OFF.includes(code))) return [];
  const awaitsDeletes = findings.some(
    ({ code, steps }) =>
      code !== 'conversion-webhook-down' &&
      steps.some((each) => each.kind !== 'temporary' && ['wait-for-deletion', 'remove-later'].includes(each.stage)),
  );
  const onlyWebhooks = acting.every(({ code }) => code === 'webhook-unreachable' || !BACKS_OFF.includes(code));
  const stages: Stage[] = [
    ...(awaitsDeletes ? ['nudge' as const] : []),
    ...(blocked || (awaitsDeletes && onlyWebhooks) ? [] : ['last-nudge' as const]),
  ];
  const writes = stages.map((stage) => nudge(context, graph, graph.target, namespace, stage));
  // A nudge only saves time, so it is left out if the server would refuse it.
  const bypassed = acting.some(({ code }) => code === 'webhook-unreachable');
  return checkedAlone(read, context, writes).filter(
    (each) => each.kind === 'write' && (each.check?.by === 'server' || (bypassed && !each.check?.forbidden)),
  );
}

/** Before --finalize, wait for the objects that Kubernetes is about to delete. They must not become orphans. */
function untilContentDeleted(
  read: Reader,
  context: Context,
  graph: Graph,
  findings: readonly CheckedFinding[],
): Wait[] {
  const stops = findings.filter(({ state }) => state === 'blocked');
  const isMoving = itemsOf(graph.nodes).some(isPod) || stillFor(read, context, graph) < DELETED_WITHIN;
  if (!isMoving || stops.some(({ code }) => STOPS_DELETES.test(code))) return [];
  const isBlockedByPods = stops.some(({ affected }) => affected.some(isPod));
  const items = pendingIn(graph).filter((item) => item.type.kind !== 'Event' && (isPod(item) || !isBlockedByPods));
  return untilTerminating(items.map(addressOf));
}

const unseenIn = (graph: Graph, findings: readonly CheckedFinding[]): Unseen[] => [
  ...findings.flatMap((finding) => finding.unseen),
  ...unlistedIn(graph),
];

function lastResort(read: Reader, context: Context, graph: Graph, findings: readonly CheckedFinding[]): Write[] {
  const { namespace } = graph;
  if (!context.options.finalize || graph.of !== 'namespace' || !namespace || isDone({ op: 'finalize' }, namespace))
    return [];
  const blocked = findings.filter(({ state }) => state === 'blocked');
  if (blocked.length === 0 || blocked.some(({ code }) => code === 'controller-manager-down')) return [];
  const unseen = unseenIn(graph, findings);
  const isForced = unseen.length > 0 || harmBeyond(read, context, graph, firstItem(graph)) !== undefined;
  if (isForced && !context.options.force) return [];
  const released = Map.groupBy(
    openingWrites(findings.flatMap(({ steps }) => steps)).filter(({ stage }) => stage === 'remove'),
    ({ address }) => address.uid,
  );
  const orphaned = itemsOf(contentOf(graph))
    .filter((item) => item.metadata.namespace === graph.target.name && item.type.kind !== 'Event')
    .filter((item) => (released.get(item.metadata.uid)?.length ?? -1) < finalizersOf(item).length);
  const consequence = [
    unseen.length > 0 && couldNotRead(unseen),
    orphaned.length > 0
      ? `This leaves ${count(orphaned.length, 'object')} in etcd: ${labelsOf(orphaned, 50, graph.target.name)}. Such objects reappear if someone creates this namespace again.`
      : 'None of the objects that could be listed is left in etcd.',
    !isComplete(graph) && 'Objects that could not be listed stay in etcd, and no backup of them is saved.',
  ];
  const latest = orphaned.reduce((at, item) => Math.max(at, deletionStartedAt(item) ?? 0), graph.since);
  return [
    {
      kind: 'write',
      stage: 'finalize',
      risk: isForced ? 'forced' : 'lossy',
      address: graph.target,
      change: { op: 'finalize' },
      action: 'Empty the spec.finalizers of {}',
      consequence: consequence.filter(Boolean).join(' '),
      seen: namespace,
      strands: orphaned.map(addressOf),
      notBefore: latest + context.options.stuckAfter,
    },
  ];
}

/** Says why --finalize was given and is not among the final steps. */
export function finalizeNotices(
  read: Reader,
  context: Context,
  graph: Graph,
  findings: readonly CheckedFinding[],
  steps: readonly Proposal[],
): Notice[] {
  const { options } = context;
  if (!options.finalize || openingWrites(steps).some(({ change }) => change.op === 'finalize')) return [];
  const unseen = options.force ? [] : unseenIn(graph, findings);
  const danger =
    unseen.length > 0 ? couldNotRead(unseen) : !options.force && harmBeyond(read, context, graph, firstItem(graph));
  const why =
    danger && graph.of === 'namespace' && findings.some(({ state }) => state === 'blocked')
      ? `${danger} So it also needs --force.`
      : 'It is only used when no other fix can delete a namespace, and while kube-controller-manager is running.';
  return [{ code: 'finalize-unused', summary: `--finalize was not used on ${label(graph.target)}. ${why}` }];
}
