// Rollouts that stand still although no pod shows an error.
import { kubectl, unstick } from '../../findings/commands.ts';
import type { Finding } from '../../findings/finding.ts';
import { about, mayPass, needsChange } from '../../findings/live.ts';
import { DEPLOYMENTS, PODS, STATEFUL_SETS } from '../../k8s/builtin-types.ts';
import { CONTROLLER_MANAGER } from '../../k8s/leases.ts';
import {
  controllerOf,
  createdAt,
  deletionStartedAt,
  fieldAt,
  isTerminating,
  stuckAt,
  textAt,
} from '../../k8s/objects.ts';
import { isLive, isServing, templateOf, type Pod } from '../../k8s/pods.ts';
import {
  changedAt,
  hasRollouts,
  isObserved,
  isPastDeadline,
  isReady,
  isTrue,
  numberAt,
  partitionOf,
  updatedPods,
  updatesOnDelete,
  wantedPods,
} from '../../k8s/readiness.ts';
import { kubectlArguments, label, labelsOf, wholeItem, type Reference } from '../../k8s/resource.ts';
import { expiredLease } from '../../snapshot/lookups.ts';
import { isSameValue } from '../../steps/edit.ts';
import { count } from '../../text/words.ts';
import type { PodContext } from '../../workloads/context.ts';
import { resumeOf, rollbackOf, untilRolledOut, whoSet } from '../../workloads/fixes.ts';
import { changesBetween, revisionsOf } from '../../workloads/history.ts';
import { PODS_UNSEEN, suggest, suggestDescribe, suggestForPod } from '../../workloads/messages.ts';
import { isBelowPartition, isOutdated, ordinalOf } from '../../workloads/revision.ts';
import { rolloutEvidence } from '../../workloads/rollout.ts';
import { outageWarning } from '../../workloads/strategy.ts';
import { ownersLackingPods, readyPods, type Workload } from '../../workloads/workload-index.ts';

/** A deleted pod gets at least this long to go, even with a shorter --stuck-after. */
const LEAST_WAIT_FOR_POD = 15_000;

const progressOf = ({ item, object }: Workload): string =>
  `${updatedPods(item.type.kind, object)} of ${wantedPods(item.type.kind, object)} pods are up to date`;

export function paused(ctx: PodContext, workload: Workload): Finding | undefined {
  const { read, context } = ctx;
  const { item, object } = workload;
  if (item.type !== DEPLOYMENTS || fieldAt(object, 'spec', 'paused') !== true) return undefined;
  const [newest] = revisionsOf(ctx, workload);
  const updated = updatedPods('Deployment', object);
  const isChanged = newest ? !isSameValue(newest.template, templateOf(object)) : isObserved(object) && updated === 0;
  const isWaiting =
    wantedPods('Deployment', object) > 0 &&
    (isChanged || (isObserved(object) && numberAt(object, 'status', 'replicas') > updated));
  const change =
    newest && isChanged
      ? `The waiting change is to ${changesBetween(newest.template, templateOf(object))}.`
      : undefined;
  const outage = isWaiting ? outageWarning(workload) : undefined;
  const effect = isWaiting
    ? `${outage ? `${outage} ` : ''}When it is resumed, the rollout starts at once, and replaces ${count(numberAt(object, 'status', 'replicas') - updated, 'pod')}.`
    : 'No rollout starts, because no change is waiting.';
  const fixes = [resumeOf(read, context, item, effect, [untilRolledOut(workload)], outage ? 'lossy' : 'safe')];
  if (!isWaiting)
    return about(item, 'rollout-paused', {
      notStuck: 'deliberate',
      summary: `${label(item)} is paused, and no change is waiting.`,
      fixes,
    });
  return about(item, 'rollout-paused', {
    ...needsChange(read, context, changedAt(object, 'Progressing')),
    fixes,
    explain: () => ({
      summary: `${label(item)} is paused, so a change to it does not roll out.`,
      evidence: [
        `${progressOf(workload)}, and ${count(readyPods(workload), 'pod is', 'pods are')} ready.${whoSet(read, item, 'paused')}`,
        ...(change ? [change] : []),
      ],
      advice: [
        suggest(
          ctx,
          `First find out why it was paused. ${effect} To resume it with kubectl`,
          'rollout',
          'resume',
          ...kubectlArguments(item),
        ),
      ],
    }),
  });
}

/** With OnDelete, or below a partition, a controller leaves the pods of an old revision alone. */
export function keptOnOldRevision(ctx: PodContext, workload: Workload): Finding | undefined {
  const { item, object } = workload;
  const { kind } = item.type;
  const [isOnDelete, partition] = [updatesOnDelete(object), partitionOf(object)];
  if (!(isOnDelete || partition > 0) || !isObserved(object) || updatedPods(kind, object) >= wantedPods(kind, object))
    return undefined;
  const revisions = revisionsOf(ctx, workload);
  const [current] = revisions;
  const isOld = (pod: Pod): boolean => (current ? !current.pods.includes(pod) : isOutdated(pod, workload));
  const old = workload.pods.filter(
    (pod) => isServing(pod) && isOld(pod) && (isOnDelete || isBelowPartition(pod, workload)),
  );
  const [next] = old.toSorted((a, b) => (item.type === STATEFUL_SETS ? ordinalOf(b) - ordinalOf(a) : 0));
  // While a pod fails or starts, that pod is what holds the rollout up.
  if (!next || readyPods(workload) < wantedPods(kind, object)) return undefined;
  const outage =
    wantedPods(kind, object) === 1
      ? 'Warning: this stops the only pod, so the application is down until the new pod is ready.'
      : 'Warning: each pod is down until its replacement is ready.';
  const lower = JSON.stringify({
    spec: { updateStrategy: { rollingUpdate: { partition: Math.min(partition, wantedPods(kind, object)) - 1 } } },
  });
  const since = Math.max(current ? createdAt(current.source) : 0, ...workload.pods.map(createdAt));
  // An operator sets these fields to replace the pods in an order of its own.
  const hasOperator = controllerOf(object) !== undefined;
  return about(item, isOnDelete ? 'rollout-on-delete' : 'rollout-partition', {
    ...needsChange(ctx.read, ctx.context, since),
    ...(hasOperator && { notStuck: 'deliberate' }),
    summary: `In ${label(item)}, ${progressOf(workload)}. ${isOnDelete ? 'With the update strategy OnDelete, a pod changes only when it is deleted.' : `Its partition is ${partition}, so the pods with a lower ordinal are not updated.`}`,
    evidence: rolloutEvidence(ctx, workload),
    advice: hasOperator
      ? [{ text: `${label(controllerOf(object) as Reference)} owns it, and decides when its pods are replaced.` }]
      : [
          isOnDelete
            ? suggestForPod(
                ctx,
                `Delete one pod at a time, and wait for its replacement before the next. ${outage} To delete the first`,
                'delete',
                next,
              )
            : suggest(
                ctx,
                `${outage} To update the next pod, lower the partition`,
                'patch',
                ...kubectlArguments(item),
                '--type=merge',
                '-p',
                lower,
              ),
        ],
  });
}

/** A StatefulSet, a DaemonSet and the strategy Recreate create a new pod only after the old one is gone. */
export function waitsForDeletion({ read, context }: PodContext, { item, object, pods }: Workload): Finding | undefined {
  // A scan of deletions reports the pod itself.
  if (
    context.areas?.includes('deletions') ||
    !hasRollouts(item.type.kind) ||
    pods.filter(isLive).length >= wantedPods(item.type.kind, object)
  )
    return undefined;
  if (item.type === DEPLOYMENTS && textAt(object, 'spec', 'strategy', 'type') !== 'Recreate') return undefined;
  const stuck = pods
    .filter((pod) => read.now >= (stuckAt(pod, Math.max(context.options.stuckAfter, LEAST_WAIT_FOR_POD)) ?? Infinity))
    .map((pod) => wholeItem(PODS, pod));
  const [first] = stuck;
  if (!first) return undefined;
  return about(item, 'rollout-stalled', {
    since: deletionStartedAt(first),
    because: stuck,
    summary: `${label(item)} gets no new pod until ${labelsOf(stuck, 3, item.metadata.namespace)} has finished terminating.`,
    advice: [
      {
        text: 'To fix that deletion',
        command: unstick(context, 'pods', first.metadata.name, '-n', first.metadata.namespace ?? ''),
      },
    ],
  });
}

/** For a rollout that no pod explains. */
export function stalled(ctx: PodContext, workload: Workload): Finding | undefined {
  const { read } = ctx;
  const { item, object, pods } = workload;
  const hasPodProblem =
    ownersLackingPods(workload).length > 0 ||
    pods.some((pod) => isTerminating(pod) || (isLive(pod) && !isTrue(pod, 'Ready')));
  if (!hasRollouts(item.type.kind) || hasPodProblem) return undefined;
  const expired = isObserved(object) ? undefined : expiredLease(read, CONTROLLER_MANAGER);
  if (!expired && !(isObserved(object) && isPastDeadline(object))) return unreadyInDump(ctx, workload);
  return about(item, 'rollout-stalled', {
    since: expired ? read.now - expired.silence : changedAt(object, 'Progressing'),
    summary: expired
      ? `The last change to ${label(item)} does not roll out, because kube-controller-manager is not running.`
      : `The rollout of ${label(item)} has stopped making progress. ${workload.hasUnseenPods ? PODS_UNSEEN : 'No pod shows a lasting error'}.`,
    evidence: [`${progressOf(workload)}.`, ...(expired ? [] : rolloutEvidence(ctx, workload))],
    advice: [suggestDescribe(ctx, 'To see its conditions and events', item)],
    fixes: [rollbackOf(ctx, workload) ?? []].flat(),
  });
}

/** The status of a workload shows that it is not ready, even if a dump lacks the pods that would explain it. */
function unreadyInDump({ read, context }: PodContext, { item, object, hasUnseenPods }: Workload): Finding | undefined {
  if (!hasUnseenPods || isReady(item.type.kind, object)) return undefined;
  const pods = kubectl(context, 'get', 'pods,replicasets,events', '-n', item.metadata.namespace ?? '', '-o', 'yaml');
  return about(item, 'not-fully-seen', {
    ...mayPass(read, context, changedAt(object, 'Available') || createdAt(object)),
    summary: `${label(item)} is not ready. ${PODS_UNSEEN}.`,
    advice: [{ text: 'To collect them', command: pods }],
  });
}
