import { JOBS, PODS } from '../k8s/builtin-types.ts';
import { conditionOf, createdAt, isTerminating, timeAt } from '../k8s/objects.ts';
import { containerNamed, isFinished, statusesOf, type ContainerStatus, type Pod } from '../k8s/pods.ts';
import { changedAt, isTrue, wantedPods } from '../k8s/readiness.ts';
import type { Workload } from './workload-index.ts';

/** The kubelet resets a container's back-off after the container has run for this long. */
const STABLE = 600_000;
const SHORTEST_RECOVERY = 10_000;

/** Why Kubernetes terminated the pod. An evicted pod can show Error or Completed, with the reason only in a condition. */
export function evictionOf(pod: Pod): { reason: string; message: string; at: number } | undefined {
  const condition = isTrue(pod, 'DisruptionTarget') ? conditionOf(pod, 'DisruptionTarget') : undefined;
  const reason = pod.status?.reason ?? condition?.reason;
  if (!reason || reason === 'DeadlineExceeded') return undefined;
  const at = timeAt((condition ?? conditionOf(pod, 'Ready'))?.lastTransitionTime) || createdAt(pod);
  return { reason, message: pod.status?.message ?? condition?.message ?? '', at };
}

/** Whether a container's last run was short. A run that ended with a node reboot (reason Unknown) does not count. */
export function exitedEarly({ lastState }: ContainerStatus): boolean {
  const last = lastState?.terminated;
  if (!last || last.reason === 'Unknown') return false;
  // If the container never started, its start time is 1970 or missing.
  return !timeAt(last.startedAt) || timeAt(last.finishedAt) - timeAt(last.startedAt) < STABLE;
}

/** Between two crashes a container is Running, and often Ready. It counts as recovered once it has run longer than before. */
export function isBetweenCrashes({ state, lastState, restartCount }: ContainerStatus, now: number): boolean {
  const last = lastState?.terminated;
  if (!state?.running || !last || restartCount < 2 || last.reason === 'Unknown') return false;
  const lasted = timeAt(last.finishedAt) - timeAt(last.startedAt);
  return lasted < STABLE && now - timeAt(state.running.startedAt) < Math.min(STABLE, SHORTEST_RECOVERY + 1.5 * lasted);
}

const isCrashLooping = (status: ContainerStatus, now: number): boolean =>
  status.restartCount > 1 &&
  !status.ready &&
  exitedEarly(status) &&
  (!status.state?.running || now - timeAt(status.state.running.startedAt) < STABLE);

/** A container's own restartPolicy overrides that of its pod. */
export const restartsAlways = (pod: Pod, container: string): boolean =>
  (containerNamed(pod, container)?.restartPolicy ?? pod.spec?.restartPolicy ?? 'Always') === 'Always';

/** A Job's pod stops being Ready when its first container completes, even if the other containers are healthy. */
export function isPartlyCompleted({ spec, status }: Pod): boolean {
  const statuses = status?.containerStatuses ?? [];
  const isDone = ({ state }: ContainerStatus): boolean => state?.terminated?.exitCode === 0;
  return (
    (spec?.restartPolicy ?? 'Always') !== 'Always' &&
    statuses.some(isDone) &&
    statuses.every((each) => each.ready || isDone(each))
  );
}

/** Since when a pod has not been working. Undefined if the pod is healthy, or has finished normally. */
export function notReadySince(pod: Pod, workload: Workload, now: number, hasReadyPod: boolean): number | undefined {
  if (isTerminating(pod) || isTerminating(workload.object)) return undefined;
  const { type } = workload.item;
  if (type === JOBS && wantedPods(type.kind, workload.object) === 0) return undefined;
  if (isFinished(pod)) {
    if (type === JOBS) return pod.status?.phase === 'Failed' && !hasReadyPod ? createdAt(pod) : undefined;
    return type !== PODS || evictionOf(pod) ? createdAt(pod) : undefined;
  }
  const statuses = statusesOf(pod);
  if (statuses.some((status) => isBetweenCrashes(status, now))) return createdAt(pod);
  if ((isTrue(pod, 'Ready') && !waitingFor(pod, /BackOff$/)) || isPartlyCompleted(pod)) return undefined;
  // Each crash resets the time of the Ready condition, so the pod's age is used.
  if (pod.status?.phase !== 'Running' || statuses.some((status) => isCrashLooping(status, now))) return createdAt(pod);
  return changedAt(pod, 'Ready') || createdAt(pod);
}

function exitWord({ reason, signal, exitCode }: { reason?: string; signal?: number; exitCode: number }): string {
  return reason || (signal ? `Signal:${signal}` : `ExitCode:${exitCode}`);
}

/** The status while an init container has not finished. A sidecar counts as finished once it has started. */
function initWord({ spec, status }: Pod): string | undefined {
  const all = spec?.initContainers ?? [];
  for (const [index, { name, state = {}, started }] of (status?.initContainerStatuses ?? []).entries()) {
    const isSidecar = all.some((each) => each.name === name && each.restartPolicy === 'Always');
    if (state.terminated?.exitCode === 0 || (isSidecar && started)) continue;
    if (state.terminated) return `Init:${exitWord(state.terminated)}`;
    const reason = state.waiting?.reason;
    return reason && reason !== 'PodInitializing' ? `Init:${reason}` : `Init:${index}/${all.length}`;
  }
  return undefined;
}

/** The pod's status as `kubectl get pods` shows it. */
export function statusWord(pod: Pod): string {
  const { reason, phase = 'Pending', containerStatuses = [] } = pod.status ?? {};
  if (isTerminating(pod) && reason === 'NodeLost') return 'Unknown';
  if (isTerminating(pod) && !isFinished(pod)) return 'Terminating';
  const init = initWord(pod);
  if (init && !isTrue(pod, 'Initialized')) return init;
  const words = containerStatuses.map(
    ({ state }) => state?.waiting?.reason || (state?.terminated && exitWord(state.terminated)),
  );
  const isGated = conditionOf(pod, 'PodScheduled')?.reason === 'SchedulingGated';
  const word = words.find(Boolean) ?? init ?? (isGated ? 'SchedulingGated' : (reason ?? phase));
  if (word !== 'Completed') return word;
  const isRunning = containerStatuses.some(({ ready, state }) => ready && state?.running);
  if (isRunning && isTrue(pod, 'Ready')) return 'Running';
  const failed = containerStatuses.find(({ state }) => state?.terminated?.exitCode)?.state?.terminated;
  return failed ? exitWord(failed) : isRunning ? 'NotReady' : word;
}

export const waitingFor = (pod: Pod, reasons: RegExp): ContainerStatus | undefined =>
  statusesOf(pod).find(({ state }) => reasons.test(state?.waiting?.reason ?? ''));
