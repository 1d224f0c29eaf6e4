import type { Analyzer } from '../../engine/analyzer.ts';
import type { Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { edgesTo, type Rule } from '../../graph/graph.ts';
import { isPod, JOBS, PODS } from '../../k8s/builtin-types.ts';
import { controllerOf, createdAt, type KubeObject } from '../../k8s/objects.ts';
import { templateOf, type Pod } from '../../k8s/pods.ts';
import {
  changedAt,
  hasRollouts,
  isReady,
  isRolledOut,
  isTrue,
  numberAt,
  updatedPods,
  wantedPods,
} from '../../k8s/readiness.ts';
import { label, wholeItem } from '../../k8s/resource.ts';
import {
  byNamespace,
  isChosen,
  isOldEnough,
  podContextOf,
  workloadsWithPodProblems,
  type PodContext,
} from '../../workloads/context.ts';
import { toFinding } from '../../workloads/explanation.ts';
import { ago } from '../../workloads/messages.ts';
import { isPartlyCompleted } from '../../workloads/pod-status.ts';
import { WORKLOAD_TARGET } from '../../workloads/target.ts';
import { WORKLOAD_KINDS, workloadOf, type Workload } from '../../workloads/workload-index.ts';
import { failedJob, heldBySidecar, suspendedJob } from './job.ts';
import { whyPodsAreMissing } from './missing-pods.ts';
import { keptOnOldRevision, paused, stalled, waitsForDeletion } from './rollout.ts';

const tooFewPods = byNamespace((ctx, items) =>
  // The ReplicaSet of a Deployment stands for that Deployment.
  ctx.read.flatMap(
    [...Map.groupBy(items, (item) => workloadOf(ctx.workloadIndex, item))],
    ([workload, same]): Finding[] => {
      if (!workload || !(ctx.context.isRecheck || isChosen(ctx, templateOf(workload.object)))) return [];
      const problem = whyPodsAreMissing(ctx, workload);
      const notStuck = problem && isOldEnough(ctx, problem.since) ? undefined : 'too-young';
      if (!problem || (notStuck && !ctx.context.named)) return [];
      return [{ ...toFinding(ctx, { workload, problem, since: problem.since }), affected: same.slice(0, 1), notStuck }];
    },
  ),
);

/** `pods`, and a scan of pods alone, report nothing about the workloads themselves. */
const coversWorkloads = ({ pods, areas }: Context): boolean => !pods && (!areas?.length || areas.includes('workloads'));

const forEachWorkload = (rule: (ctx: PodContext, workload: Workload) => Finding | undefined): Rule =>
  byNamespace((ctx, items) =>
    ctx.read.flatMap(coversWorkloads(ctx.context) ? items : [], ({ metadata }) => {
      const workload = ctx.workloadIndex.byUid.get(metadata.uid);
      return (workload && [rule(ctx, workload) ?? []].flat()) ?? [];
    }),
  );

/** Leads the engine from a workload to its pods, and explains missing pods, halted rollouts and Jobs. */
export const workloadAnalyzer: Analyzer = {
  kinds: WORKLOAD_KINDS,
  status({ type: { kind }, object }) {
    const workload = object as KubeObject;
    const ended =
      kind === 'Job' ? ['Complete', 'Failed', 'Suspended'].find((each) => isTrue(workload, each)) : undefined;
    if (ended) return { state: ended === 'Complete' ? 'Current' : 'Failed', note: ended };
    const [wanted, updated] = [wantedPods(kind, workload), updatedPods(kind, workload)];
    const ready = numberAt(workload, 'status', { DaemonSet: 'numberReady', Job: 'ready' }[kind] ?? 'readyReplicas');
    const isBehind = hasRollouts(kind) && updated < wanted && ready > 0;
    const state = isReady(kind, workload) && !isBehind && kind !== 'Job' ? 'Current' : 'InProgress';
    return { state, note: `${ready} of ${wanted} ready${isBehind ? `, ${updated} up to date` : ''}` };
  },
  waitsFor(read, context, { item }) {
    const workload = workloadOf(podContextOf(read, context, item.metadata.namespace).workloadIndex, item);
    const isOwn = (pod: Pod): boolean =>
      workload?.item.metadata.uid === item.metadata.uid || controllerOf(pod)?.uid === item.metadata.uid;
    return edgesTo(
      'owns',
      (workload?.pods ?? []).filter(isOwn).map((pod) => wholeItem(PODS, pod)),
    );
  },
  rules: [
    tooFewPods,
    ...[paused, keptOnOldRevision, waitsForDeletion, stalled, failedJob, heldBySidecar, suspendedJob].map(
      forEachWorkload,
    ),
  ],
  describe(read, _context, item) {
    const { kind } = item.type;
    const object = item.object as KubeObject;
    const { note } = workloadAnalyzer.status(item);
    if (kind === 'Job')
      return isTrue(object, 'Complete')
        ? `${label(item)} completed ${ago({ read }, changedAt(object, 'Complete'))}.`
        : `${label(item)} is running, and shows no error. It was created ${ago({ read }, createdAt(object))}.`;
    if (wantedPods(kind, object) === 0)
      return `${label(item)} ${kind === 'DaemonSet' ? 'has no pods, because no node matches its selector and tolerations' : 'is scaled to zero'}.`;
    return isRolledOut(kind, object)
      ? `${label(item)} is not stuck: ${note}.`
      : `${label(item)} is still rolling out, and shows no error: ${note}.`;
  },
  area: 'workloads',
  scan(read, context, namespace) {
    const ctx = podContextOf(read, context, namespace);
    const mayBeStuck = ({ item, object, pods }: Workload): boolean =>
      item.type === JOBS
        ? isTrue(object, 'Failed') || pods.some(isPartlyCompleted)
        : hasRollouts(item.type.kind) &&
          (!isRolledOut(item.type.kind, object) ||
            updatedPods(item.type.kind, object) < wantedPods(item.type.kind, object));
    const workloads = [...workloadsWithPodProblems(ctx), ...ctx.workloadIndex.workloads.filter(mayBeStuck)];
    return workloads.map(({ item }) => item).filter((item) => !isPod(item));
  },
  ...WORKLOAD_TARGET,
};
