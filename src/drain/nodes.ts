import { CONVENTIONS } from '../catalogue/conventions.ts';
import { deletionStartedAt, isTerminating, timeAt } from '../k8s/objects.ts';
import { untoleratedTaints } from '../k8s/placement.ts';
import { templateOf, type Node, type Pod } from '../k8s/pods.ts';
import type { Workload } from '../workloads/workload-index.ts';

const CORDON = 'node.kubernetes.io/unschedulable';

export const isCordoned = ({ spec }: Node): boolean => spec?.unschedulable === true;

/** An autoscaler or a machine controller is removing the node. Unlike kubectl, those need no flag to evict a pod. */
export const isBeingRemoved = (node: Node): boolean =>
  isTerminating(node) || (node.spec?.taints ?? []).some(({ key }) => CONVENTIONS.drainTaints.includes(key));

export const isDraining = (node: Node): boolean => isCordoned(node) || isBeingRemoved(node);

/** When the node was cordoned or deleted, or 0 if it does not say. */
export function drainingSince(node: Node): number {
  const taint = node.spec?.taints?.find(({ key }) => key === CORDON || CONVENTIONS.drainTaints.includes(key));
  return deletionStartedAt(node) ?? timeAt(taint?.timeAdded);
}

/** Whether the pod that replaces this one can be put on a cordoned node. */
export function ignoresCordon(pod: Pod, workload: Workload | undefined): boolean {
  const cordoned = { metadata: { name: '', uid: '' }, spec: { unschedulable: true } };
  const isPinned = workload && workload.object !== pod && templateOf(workload.object).spec?.nodeName;
  return Boolean(isPinned) || untoleratedTaints(pod, cordoned).length === 0;
}
