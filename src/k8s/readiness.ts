import { conditionOf, fieldAt, textAt, timeAt, type KubeObject } from './objects.ts';

export const numberAt = (object: KubeObject, ...path: string[]): number => Number(fieldAt(object, ...path) ?? 0);

export const isTrue = (object: unknown, condition: string): boolean =>
  conditionOf(object, condition)?.status === 'True';

/** When a condition last changed, or 0 if the object does not say. */
export const changedAt = (object: unknown, condition: string): number =>
  timeAt(conditionOf(object, condition)?.lastTransitionTime);

/** How many pods a workload should have now. */
export function wantedPods(kind: string, object: KubeObject): number {
  if (kind === 'Pod') return 1;
  if (kind === 'DaemonSet') return numberAt(object, 'status', 'desiredNumberScheduled');
  if (kind !== 'Job') return Number(fieldAt(object, 'spec', 'replicas') ?? 1);
  if (fieldAt(object, 'spec', 'suspend') === true || isTrue(object, 'Complete') || isTrue(object, 'Failed')) return 0;
  const succeeded = numberAt(object, 'status', 'succeeded');
  const left = Number(fieldAt(object, 'spec', 'completions') ?? (succeeded > 0 ? 0 : Infinity)) - succeeded;
  return Math.max(0, Math.min(Number(fieldAt(object, 'spec', 'parallelism') ?? 1), left));
}

/** Whether a workload's controller has seen the latest change. Until then, its status is about the earlier spec. */
export const isObserved = (object: KubeObject): boolean =>
  numberAt(object, 'status', 'observedGeneration') >= (object.metadata.generation ?? 0);

export const isPastDeadline = (object: KubeObject): boolean =>
  conditionOf(object, 'Progressing')?.reason === 'ProgressDeadlineExceeded';

/** How many pods have the current template, according to the workload's status. */
export const updatedPods = (kind: string, object: KubeObject): number =>
  numberAt(object, 'status', kind === 'DaemonSet' ? 'updatedNumberScheduled' : 'updatedReplicas');

export const updatesOnDelete = (object: KubeObject): boolean =>
  textAt(object, 'spec', 'updateStrategy', 'type') === 'OnDelete';

export const partitionOf = (object: KubeObject): number =>
  numberAt(object, 'spec', 'updateStrategy', 'rollingUpdate', 'partition');

export const hasRollouts = (kind: string): boolean => ['Deployment', 'StatefulSet', 'DaemonSet'].includes(kind);

/** Whether a workload is ready, and its controller has replaced every pod that it replaces by itself. */
export function isRolledOut(kind: string, object: KubeObject): boolean {
  if (!isReady(kind, object)) return false;
  if (!hasRollouts(kind) || updatesOnDelete(object)) return true;
  const updated = updatedPods(kind, object);
  const hasOldPods = kind === 'Deployment' && numberAt(object, 'status', 'replicas') > updated;
  return !hasOldPods && updated >= wantedPods(kind, object) - partitionOf(object);
}

/** Whether a pod or a workload is ready, according to its own status. */
export function isReady(kind: string, object: KubeObject): boolean {
  if (kind === 'Pod') return isTrue(object, 'Ready') || textAt(object, 'status', 'phase') === 'Succeeded';
  const wanted = wantedPods(kind, object);
  if (kind === 'Job') return !isTrue(object, 'Failed') && numberAt(object, 'status', 'ready') >= wanted;
  return (
    isObserved(object) &&
    !isPastDeadline(object) &&
    numberAt(object, 'status', kind === 'DaemonSet' ? 'numberReady' : 'readyReplicas') >= wanted &&
    // During a rollout, enough old pods can be Ready while all of the new pods fail.
    (kind !== 'Deployment' || numberAt(object, 'status', 'readyReplicas') >= numberAt(object, 'status', 'replicas'))
  );
}
