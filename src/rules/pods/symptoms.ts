import { JOBS, PODS } from '../../model/builtin-types.ts';
import { conditionOf, isMarked } from '../../model/objects.ts';
import { isTrue, wantedPods } from '../../model/readiness.ts';
import { isFinished } from '../deletion/pod.ts';
import { bornAt, statusesOf, timeAt, type ContainerStatus, type Pod, type Workload } from './census.ts';

/** The kubelet forgets a container's back-off once it has run for this long. */
const STABLE = 600_000;
const SHORTEST_PROOF = 10_000;

/** Why the pod was ended from outside. An evicted pod can show Error or Completed, with the reason only in a condition. */
export function evictionOf(pod: Pod): { reason: string; message: string; at: number } | undefined {
  const condition = isTrue(pod, 'DisruptionTarget') ? conditionOf(pod, 'DisruptionTarget') : undefined;
  const reason = pod.status?.reason ?? condition?.reason;
  if (!reason || reason === 'DeadlineExceeded') return undefined;
  const at = timeAt((condition ?? conditionOf(pod, 'Ready'))?.lastTransitionTime) || bornAt(pod);
  return { reason, message: pod.status?.message ?? condition?.message ?? '', at };
}

/** Whether a container's last run was cut short, rather than ended by a reboot or after a long life. */
export function diedYoung({ lastState }: ContainerStatus): boolean {
  const last = lastState?.terminated;
  if (!last || last.reason === 'Unknown') return false;
  // A run that never began is dated 1970, or not at all.
  return !timeAt(last.startedAt) || timeAt(last.finishedAt) - timeAt(last.startedAt) < STABLE;
}

/** Between two crashes a container is Running, and often Ready. It has to outlast its last run to be believed. */
export function isBetweenCrashes({ state, lastState, restartCount }: ContainerStatus, now: number): boolean {
  const last = lastState?.terminated;
  if (!state?.running || !last || restartCount < 2 || last.reason === 'Unknown') return false;
  const lasted = timeAt(last.finishedAt) - timeAt(last.startedAt);
  return lasted < STABLE && now - timeAt(state.running.startedAt) < Math.min(STABLE, SHORTEST_PROOF + 1.5 * lasted);
}

const isLooping = (status: ContainerStatus, now: number): boolean =>
  status.restartCount > 1 &&
  !status.ready &&
  diedYoung(status) &&
  (!status.state?.running || now - timeAt(status.state.running.startedAt) < STABLE);

/** A pod that runs to an end is no longer Ready once its first container is done, however well the others work. */
function isWindingDown({ spec, status }: Pod): boolean {
  const statuses = status?.containerStatuses ?? [];
  const isDone = ({ state }: ContainerStatus): boolean => state?.terminated?.exitCode === 0;
  return (
    (spec?.restartPolicy ?? 'Always') !== 'Always' &&
    statuses.some(isDone) &&
    statuses.every((each) => each.ready || isDone(each))
  );
}

/** Since when a pod has been unwell, or undefined if it is well or has simply run to its end. */
export function unwellSince(pod: Pod, workload: Workload, now: number, isServing: boolean): number | undefined {
  if (isMarked(pod) || isMarked(workload.object)) return undefined;
  const { type } = workload.item;
  if (type === JOBS && wantedPods(type.kind, workload.object) === 0) return undefined;
  if (isFinished(pod)) {
    if (type === JOBS) return pod.status?.phase === 'Failed' && !isServing ? bornAt(pod) : undefined;
    return type !== PODS || evictionOf(pod) ? bornAt(pod) : undefined;
  }
  const statuses = statusesOf(pod);
  if (statuses.some((status) => isBetweenCrashes(status, now))) return bornAt(pod);
  if ((isTrue(pod, 'Ready') && !waitingFor(pod, /BackOff$/)) || isWindingDown(pod)) return undefined;
  // Each crash resets the Ready condition's clock.
  if (pod.status?.phase !== 'Running' || statuses.some((status) => isLooping(status, now))) return bornAt(pod);
  return timeAt(conditionOf(pod, 'Ready')?.lastTransitionTime) || bornAt(pod);
}

/** The word in the STATUS column of `kubectl get pods`, by which the user knows the pod. */
export function statusWord(pod: Pod): string {
  const wordOf = ({ state }: ContainerStatus): string | undefined =>
    state?.waiting?.reason ?? state?.terminated?.reason;
  const init = pod.status?.initContainerStatuses?.map(wordOf).find((word) => word !== 'Completed');
  if (init && init !== 'PodInitializing') return `Init:${init}`;
  const word = pod.status?.containerStatuses?.map(wordOf).find(Boolean) ?? pod.status?.reason;
  if (word) return word;
  if (pod.spec?.schedulingGates?.length) return 'SchedulingGated';
  return pod.status?.phase === 'Running' && !isTrue(pod, 'Ready')
    ? 'Running but not ready'
    : (pod.status?.phase ?? 'Pending');
}

export const waitingFor = (pod: Pod, reasons: RegExp): ContainerStatus | undefined =>
  statusesOf(pod).find(({ state }) => reasons.test(state?.waiting?.reason ?? ''));
