import { SCHEDULER } from '../../k8s/leases.ts';
import { conditionOf, createdAt } from '../../k8s/objects.ts';
import { podLabel } from '../../k8s/pods.ts';
import { expiredLease } from '../../snapshot/lookups.ts';
import { listOf } from '../../text/words.ts';
import { ago, editSpec, quoted, suggest } from '../../workloads/messages.ts';
import { objectFault, workloadFault, type PodRule, type UnreadyPod } from '../../workloads/problem.ts';

/** A running scheduler schedules or refuses a pod in less time than this. */
const SCHEDULING_DELAY = 15_000;

/** Why the scheduler refused a pod, without the details about preemption. Empty if the pod has a node. */
export function schedulerMessage({ pod, warnings }: UnreadyPod): string {
  if (pod.spec?.nodeName) return '';
  const event = warnings.find(({ reason }) => reason === 'FailedScheduling');
  return (conditionOf(pod, 'PodScheduled')?.message ?? event?.message ?? '')
    .replace(/^\(combined from similar events\): /, '')
    .replace(/\s*(no new claims to deallocate,|preemption:|(?<=\. )not found$).*/s, '');
}

export const schedulerEvidence = (unready: UnreadyPod): string =>
  quoted('The scheduler reports', schedulerMessage(unready));

export const schedulingGate: PodRule = (_ctx, { pod, workload }) => {
  const gates = (pod.spec?.schedulingGates ?? []).map(({ name }) => name).sort();
  if (gates.length === 0) return undefined;
  const text =
    'Check the queue and the logs of the controller that owns the gate. If you remove a gate yourself, you bypass what the gate enforces, such as a quota.';
  return {
    ...workloadFault('scheduling-gated', workload),
    groupKey: gates.join(),
    summary: `These pods wait for the scheduling gate${gates.length > 1 ? 's' : ''} ${listOf(gates)} to be removed.`,
    evidence: ['The scheduler ignores a pod until all of its gates are removed.'],
    advice: [{ text }],
  };
};

/** Finds a pod that no scheduler has scheduled or refused. */
export const schedulerDown: PodRule = (ctx, { pod, workload, warnings }) => {
  const isRefused = conditionOf(pod, 'PodScheduled')?.reason?.match(/Unschedulable|SchedulerError/) ?? warnings[0];
  if (pod.spec?.nodeName || isRefused || pod.status?.phase !== 'Pending') return undefined;
  const name = pod.spec?.schedulerName ?? 'default-scheduler';
  const isDefault = name === 'default-scheduler';
  const expired = isDefault ? expiredLease(ctx.read, SCHEDULER) : undefined;
  const isEarly = !expired && ctx.read.now - createdAt(pod) < SCHEDULING_DELAY;
  if (isEarly && isDefault) return undefined;
  const listPods = ['get', 'pods', '-n', 'kube-system', '-l', 'component=kube-scheduler'];
  const advice = isDefault
    ? suggest(ctx, "Start kube-scheduler again, or ask your cluster's provider to do so. To see its pods", ...listPods)
    : editSpec(ctx, workload, 'Start that scheduler, or correct schedulerName');
  return {
    ...objectFault('scheduler-down', isDefault ? SCHEDULER : workload.item),
    groupKey: name,
    because: expired && [expired.lease],
    action: isEarly ? 'wait' : undefined,
    summary: `The scheduler ${name} has not tried to schedule these pods. It may not be running.`,
    evidence: [`${podLabel(pod)} was created ${ago(ctx, createdAt(pod))}. It has no node and no scheduling error.`],
    advice: [advice],
  };
};
