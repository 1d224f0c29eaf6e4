import type { Analyzer } from '../../engine/analyzer.ts';
import type { Finding } from '../../findings/finding.ts';
import { about } from '../../findings/live.ts';
import { PODS } from '../../k8s/builtin-types.ts';
import { stuckAt } from '../../k8s/objects.ts';
import { isFinished, statusesOf, type Pod } from '../../k8s/pods.ts';
import { isTrue } from '../../k8s/readiness.ts';
import { itemOf, label } from '../../k8s/resource.ts';
import { nodesOf } from '../../snapshot/lookups.ts';
import {
  byNamespace,
  eventsSeen,
  isChosen,
  isOldEnough,
  listEvents,
  podContextOf,
  workloadsWithPodProblems,
  type PodContext,
} from '../../workloads/context.ts';
import { toFinding } from '../../workloads/explanation.ts';
import { recreateWith } from '../../workloads/fixes.ts';
import { notReadySince, statusWord } from '../../workloads/pod-status.ts';
import type { PodFinding, PodRule, UnreadyPod } from '../../workloads/problem.ts';
import { isBeingReplaced } from '../../workloads/rollout.ts';
import { WORKLOAD_TARGET } from '../../workloads/target.ts';
import { isHistory } from '../../workloads/timeline.ts';
import type { Workload } from '../../workloads/workload-index.ts';
import { unusableClaim } from './claim.ts';
import { containerConfig, crash } from './crash.ts';
import { missingDeviceClaim } from './devices.ts';
import { eviction } from './eviction.ts';
import { planFix, replaceOutdated } from './fix.ts';
import { imagePull } from './image-pull.ts';
import { finishedContainer, postStartHook } from './lifecycle.ts';
import { missingAccount, missingConfig } from './missing-config.ts';
import { nodeDown } from './node-down.ts';
import { creatingOnFullDisk, nodePressure, pressureSince } from './node-pressure.ts';
import { notReady } from './not-ready.ts';
import { sandboxFailure } from './sandbox.ts';
import { preempting, schedulerDown, schedulingGate } from './scheduler.ts';
import { regroup } from './shared-causes.ts';
import { statusLag } from './status-lag.ts';
import { unschedulable } from './unschedulable.ts';
import { volumeFailure } from './volume.ts';

/** The first rule that returns a problem wins, so root causes come before their symptoms. Add new rules here. */
const RULES_FOR_LIVE_PODS: readonly PodRule[] = [
  nodeDown,
  postStartHook,
  statusLag,
  nodePressure,
  schedulingGate,
  unusableClaim,
  missingDeviceClaim,
  schedulerDown,
  preempting,
  unschedulable,
  missingConfig,
  missingAccount,
  volumeFailure,
  sandboxFailure,
  imagePull,
  containerConfig,
  crash,
  finishedContainer,
  creatingOnFullDisk,
];
const RULES_FOR_FINISHED_PODS: readonly PodRule[] = [nodePressure, eviction, crash];

function findProblem(ctx: PodContext, pod: Pod, workload: Workload): PodFinding {
  const events = eventsSeen(ctx, itemOf(PODS, pod));
  const warnings = events.filter((event) => event.type === 'Warning' && !isHistory(pod, events, event)).reverse();
  const unready = { pod, workload, events, warnings };
  for (const rule of isFinished(pod) ? RULES_FOR_FINISHED_PODS : RULES_FOR_LIVE_PODS) {
    const problem = rule(ctx, unready);
    if (problem) return { workload, unready, problem };
  }
  return { workload, unready, problem: notReady(ctx, unready) };
}

/** The pods in the index that do not work, and whether each pod has failed for long enough to count as stuck. */
export function unreadyPodsIn(ctx: PodContext): { pod: Pod; workload: Workload; since: number; isStuck: boolean }[] {
  const { read, context, workloadIndex } = ctx;
  return read.once(`unready pods ${workloadIndex.namespace ?? ''} ${context.options.stuckAfter}`, () =>
    workloadIndex.workloads.flatMap((workload) => {
      const hasReadyPod = workload.pods.some((pod) => isTrue(pod, 'Ready'));
      return workload.pods.flatMap((pod) => {
        const since = notReadySince(pod, workload, read.now, hasReadyPod);
        if (since === undefined) return [];
        return { pod, workload, since, isStuck: isOldEnough(ctx, since) || isOldEnough(ctx, pressureSince(ctx, pod)) };
      });
    }),
  );
}

/** The problem of every stuck pod, by UID. Pods that the user did not select are included, because `regroup` compares pods. */
function problemsIn(ctx: PodContext): Map<string | undefined, PodFinding> {
  const { read, context, workloadIndex } = ctx;
  const key = `${workloadIndex.namespace ?? ''} ${context.options.stuckAfter}`;
  return read.once(`pod problems ${key}`, () => {
    const stuck = unreadyPodsIn(ctx).filter(({ isStuck }) => isStuck);
    // Nodes and events are fetched in one round, and only if a pod is stuck.
    if (stuck[0])
      read.all(
        () => nodesOf(read),
        () => listEvents(ctx),
      );
    const found = read.each(stuck, ({ pod, workload, since }) =>
      read.once(`problem ${key} ${pod.metadata.uid}`, (): PodFinding => {
        const { value, unseen } = read.track(() => findProblem(ctx, pod, workload));
        return { ...value, since, failedReads: unseen };
      }),
    );
    return new Map(regroup(ctx, found).map((each) => [each.unready?.pod.metadata.uid, each]));
  });
}

/** Whether a pod still counts when the run checks its workload again. */
function stillMatters(ctx: PodContext, unready: UnreadyPod): boolean {
  const { pod, workload } = unready;
  if (ctx.context.named && ctx.context.options.fix !== 'recreate' && isBeingReplaced(ctx, unready)) return false;
  if (isFinished(pod)) return isChosen(ctx, pod);
  if (pod.spec?.nodeName) return true;
  // A new pod may only be waiting for the old pod to stop and free its resources.
  const isStopping = (each: Pod): boolean => ctx.read.now < (stuckAt(each, 0) ?? 0);
  return !ctx.read.once(`stopping ${workload.item.metadata.uid}`, () => workload.pods.some(isStopping));
}

const stuckPod = byNamespace((ctx, items) => {
  const { read, context } = ctx;
  const chosen = items.filter((item) => context.isRecheck || isChosen(ctx, item));
  if (chosen.length === 0) return [];
  // Failed reads are not passed on here. Each pod records its own, and `planFix` then keeps that pod.
  const problems = read.track(() => problemsIn(ctx)).value;
  const young = new Set(unreadyPodsIn(ctx).flatMap(({ pod, isStuck }) => (isStuck ? [] : pod.metadata.uid)));
  // `pods`, and a scan of pods, have one notice for all young pods.
  const mentionsYoung = !context.pods && !context.areas?.includes('pods');
  return read.flatMap(chosen, (item): Finding[] => {
    if (mentionsYoung && young.has(item.metadata.uid))
      return [
        about(item, 'pod-starting', {
          notStuck: 'too-young',
          summary: `${label(item)} has the status ${statusWord(item.object as Pod)}.`,
        }),
      ];
    const found = problems.get(item.metadata.uid);
    if (!found?.unready || (context.isRecheck && !stillMatters(ctx, found.unready))) return [];
    const [finding, fix] = [toFinding(ctx, found), planFix(ctx, found.unready, found)];
    const steps = fix?.steps ?? replaceOutdated(found);
    // `pods` plans these steps by itself.
    const recreate = steps.length > 0 && !context.pods ? [recreateWith(ctx, found.workload, steps)] : [];
    // After a fix, a new pod that runs gets until --timeout to become Ready, as with `kubectl rollout status`.
    const isSlow =
      context.named &&
      context.isRecheck &&
      ['probe-failing', 'pod-not-starting'].includes(finding.code) &&
      found.problem.log &&
      recreate.length === 0;
    return [
      {
        ...finding,
        ...(isSlow && { state: 'waiting' as const }),
        ...fix,
        fixes: [...(finding.fixes ?? []), ...recreate],
      },
    ];
  });
});

/** Explains pods that do not start, keep crashing, or have been evicted. */
export const podAnalyzer: Analyzer = {
  kinds: [PODS],
  status({ object }) {
    const pod = object as Pod;
    // A container that has restarted can be Ready between two crashes.
    const isStable = statusesOf(pod).every(({ restartCount, state }) => restartCount < 2 && !state?.waiting);
    const state = isFinished(pod) ? 'Failed' : isTrue(pod, 'Ready') && isStable ? 'Current' : 'InProgress';
    return { state, note: statusWord(pod) };
  },
  rules: [stuckPod],
  area: 'pods',
  scan: (read, context, namespace) =>
    workloadsWithPodProblems(podContextOf(read, context, namespace)).map(({ item }) => item),
  ...WORKLOAD_TARGET,
};
