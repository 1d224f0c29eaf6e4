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

/** Whether a pod or a workload is ready, according to its own status. */
export function isReady(kind: string, object: KubeObject): boolean {
  if (kind === 'Pod') return isTrue(object, 'Ready') || textAt(object, 'status', 'phase') === 'Succeeded';
  const wanted = wantedPods(kind, object);
  if (kind === 'Job') return !isTrue(object, 'Failed') && numberAt(object, 'status', 'ready') >= wanted;
  return (
    numberAt(object, 'status', 'observedGeneration') >= (object.metadata.generation ?? 0) &&
    numberAt(object, 'status', kind === 'DaemonSet' ? 'numberReady' : 'readyReplicas') >= wanted &&
    // During a rollout, enough old pods can be Ready while all of the new pods fail.
    (kind !== 'Deployment' || numberAt(object, 'status', 'readyReplicas') >= numberAt(object, 'status', 'replicas'))
  );
}
