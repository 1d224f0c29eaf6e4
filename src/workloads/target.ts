import type { Analyzer } from '../engine/analyzer.ts';
import type { Context } from '../findings/context.ts';
import { PODS, uidsOf } from '../k8s/builtin-types.ts';
import { isLive, podLabel } from '../k8s/pods.ts';
import { changedAt, isReady, isRolledOut, isTrue, wantedPods } from '../k8s/readiness.ts';
import { addressOf, itemOf, label } from '../k8s/resource.ts';
import type { Wait } from '../steps/step.ts';
import { duration } from '../text/words.ts';
import { podContextOf, type PodContext } from './context.ts';
import { toFinding } from './explanation.ts';
import { untilRolledOut } from './fixes.ts';
import { statusWord } from './pod-status.ts';
import { stillStarting, workloadFault, type Problem } from './problem.ts';
import { readyPods, type Workload } from './workload-index.ts';

/** During the wait, a Job can also complete, and a pod without a controller can also be deleted. */
const SUCCESS: Readonly<Record<string, string>> = { Job: 'running or complete', Pod: 'no longer stuck' };

/** When all pods of the workload will have been Ready for long enough. */
const stableAt = ({ timings }: Context, { pods }: Workload): number =>
  pods.filter(isLive).reduce((latest, pod) => Math.max(latest, changedAt(pod, 'Ready') + timings.stayReady), 0);

/** Checks both the controller's status and the pods, because either can be slightly out of date. */
function hasAllPodsReady({ named }: Context, workload: Workload): boolean {
  const { kind } = workload.item.type;
  return (
    (named ? isRolledOut : isReady)(kind, workload.object) &&
    (kind === 'Pod' || readyPods(workload) >= wantedPods(kind, workload.object))
  );
}

/** A workload that was stuck is reported until it is seen to be ready, even if none of its pods shows an error. */
function awaitingReady({ read, context }: PodContext, workload: Workload): Problem | undefined {
  const name = label(workload.item);
  if (isTrue(workload.object, 'Failed')) return { ...workloadFault('pod-dead', workload), summary: `${name} failed.` };
  if (!hasAllPodsReady(context, workload)) {
    const unready = workload.pods.filter((pod) => isLive(pod) && !isTrue(pod, 'Ready'));
    const failing = unready.find((pod) => /Err|BackOff/.test(statusWord(pod)));
    const problem = stillStarting(
      workload,
      `Not all pods of ${name} are ${unready.length > 0 || !context.named ? 'Ready' : 'up to date'}.`,
    );
    const summary =
      failing &&
      `${name} is not ready. ${podLabel(failing)} has the status ${statusWord(failing)}, and is too new to be called stuck.`;
    return summary ? { ...problem, groupKey: name, summary } : problem;
  }
  if (read.now >= stableAt(context, workload)) return undefined;
  return stillStarting(workload, `${name} became ready only a moment ago.`);
}

function finalWait({ read, context }: PodContext, workload: Workload): Wait {
  const wait = { kind: 'wait', objects: [addressOf(workload.item)] } as const;
  const [stable, { stayReady }] = [stableAt(context, workload), context.timings];
  if (!hasAllPodsReady(context, workload) || read.now >= stable)
    return context.named
      ? untilRolledOut(workload)
      : { ...wait, stage: 'gone', until: { state: 'ready' }, action: 'Wait for {} to be ready' };
  // The time is rounded, so that workloads that became ready together share one step.
  const until = { state: 'time', at: Math.ceil(stable / stayReady) * stayReady } as const;
  return { ...wait, stage: 'finalized', until, action: `Wait for {} to stay ready for ${duration(stayReady)}` };
}

/** Decides when a target is fixed. The analyzers of workloads and of pods share this part. */
export const WORKLOAD_TARGET: Required<Pick<Analyzer, 'fallback' | 'conclude'>> = {
  fallback(read, context, { target }, findings) {
    if (!context.isRecheck || findings.length > 0) return [];
    const ctx = podContextOf(read, context, target.namespace);
    const workload = ctx.workloadIndex.byUid.get(target.uid ?? '');
    const problem = workload && awaitingReady(ctx, workload);
    return problem ? [toFinding(ctx, { workload, problem })] : [];
  },
  conclude(read, context, { target }, findings) {
    const ctx = podContextOf(read, context, target.namespace);
    const workload = ctx.workloadIndex.byUid.get(target.uid ?? '');
    // The ReplicaSet of a Deployment is no workload of its own.
    if (!workload) return { finalSteps: [], fingerprint: '' };
    const affected = uidsOf(context.named ? findings.flatMap((each) => each.affected) : []);
    const failing = workload.pods.filter(({ metadata }) => affected.has(metadata.uid));
    return {
      blockers: context.named ? failing.map((pod) => ({ item: itemOf(PODS, pod), note: statusWord(pod) })) : undefined,
      success: `${label(target)} is ${SUCCESS[target.type.kind] ?? 'ready'}.`,
      finalSteps: findings.some(({ state }) => state === 'blocked') ? [] : [finalWait(ctx, workload)],
      fingerprint: [findings.flatMap(({ parts }) => parts).length, readyPods(workload)].join(),
    };
  },
};
