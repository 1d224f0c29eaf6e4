import type { Analyzer } from '../../engine/analyzer.ts';
import { PODS } from '../../k8s/builtin-types.ts';
import type { KubeObject } from '../../k8s/objects.ts';
import { templateOf } from '../../k8s/pods.ts';
import { isReady, numberAt, wantedPods } from '../../k8s/readiness.ts';
import { wholeItem } from '../../k8s/resource.ts';
import { EMPTY } from '../../snapshot/inventory.ts';
import { byNamespace, isChosen, isOldEnough, podContextOf } from '../../workloads/context.ts';
import { toFinding } from '../../workloads/explanation.ts';
import { notReadySince } from '../../workloads/pod-status.ts';
import { WORKLOAD_TARGET } from '../../workloads/target.ts';
import { ownersLackingPods, WORKLOAD_KINDS, type Workload } from '../../workloads/workload-index.ts';
import { whyPodsAreMissing } from './missing-pods.ts';

const tooFewPods = byNamespace((ctx, items) =>
  ctx.read.flatMap(items, ({ metadata }) => {
    const workload = ctx.workloadIndex.byUid.get(metadata.uid);
    if (!workload || !(ctx.context.isRecheck || isChosen(ctx, templateOf(workload.object)))) return [];
    const problem = whyPodsAreMissing(ctx, workload);
    return problem && isOldEnough(ctx, problem.since) ? [toFinding(ctx, { workload, problem })] : [];
  }),
);

/** Leads the engine from a workload to its pods, and explains a workload whose pods are not created. */
export const workloadAnalyzer: Analyzer = {
  kinds: WORKLOAD_KINDS,
  status({ type: { kind }, object }) {
    const workload = object as KubeObject;
    const ready = numberAt(workload, 'status', { DaemonSet: 'numberReady', Job: 'ready' }[kind] ?? 'readyReplicas');
    const state = isReady(kind, workload) ? 'Current' : 'InProgress';
    return { state, note: `${ready} of ${wantedPods(kind, workload)} ready` };
  },
  waitsFor(read, context, { item: { metadata } }) {
    const pods = podContextOf(read, context, metadata.namespace).workloadIndex.byUid.get(metadata.uid)?.pods ?? [];
    return [{ ...EMPTY, items: pods.map((pod) => wholeItem(PODS, pod)), why: 'owns' }];
  },
  rules: [tooFewPods],
  // A workload can be Current and still have evicted pods, so the scan checks the pods too.
  scan(read, context, namespace) {
    const { workloadIndex } = podContextOf(read, context, namespace);
    return read.once(`workloads to scan ${namespace ?? ''}`, () => {
      const mayBeStuck = (workload: Workload): boolean =>
        ownersLackingPods(workload).length > 0 ||
        workload.pods.some((pod) => notReadySince(pod, workload, read.now, false) !== undefined);
      return workloadIndex.failure ? [] : workloadIndex.workloads.filter(mayBeStuck).map(({ item }) => item);
    });
  },
  ...WORKLOAD_TARGET,
};
