import { unstick } from '../../findings/commands.ts';
import { PODS } from '../../k8s/builtin-types.ts';
import { SCHEDULER, type Lease } from '../../k8s/leases.ts';
import { conditionOf, createdAt, isTerminating, stuckAt } from '../../k8s/objects.ts';
import { podLabel } from '../../k8s/pods.ts';
import { itemOf, label, labelsOf } from '../../k8s/resource.ts';
import { expiredLease, podsByNode } from '../../snapshot/lookups.ts';
import { listOf } from '../../text/words.ts';
import { ago, editSpec, ownerLabel, quoted, suggest } from '../../workloads/messages.ts';
import { objectFault, stillStarting, workloadFault, type PodRule, type UnreadyPod } from '../../workloads/problem.ts';

/** A running scheduler schedules or refuses a pod in less time than this. */
const SCHEDULING_DELAY = 15_000;

/** Why the scheduler refused a pod, without the details about preemption. Empty if the pod has a node. */
export function schedulerMessage({ pod, warnings }: UnreadyPod): string {
  if (pod.spec?.nodeName) return '';
  const event = warnings.find(({ reason }) => reason === 'FailedScheduling');
  return (conditionOf(pod, 'PodScheduled')?.message ?? event?.message ?? '')
    .replace(/^\(combined from similar events\): /, '')
    .replace(/\s*(no new claims to deallocate,|still not schedulable,|preemption:|(?<=\. )not found$).*/s, '');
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
  const lease = isDefault && !expired ? ctx.read.ifReadable<Lease>(SCHEDULER) : undefined;
  if (lease)
    return {
      ...workloadFault('pod-not-starting', workload, 'not scheduled'),
      summary: `The scheduler is running, but it has not tried to schedule the pods of ${ownerLabel(workload)}. Nothing says why.`,
      evidence: [
        `${podLabel(pod)} was created ${ago(ctx, createdAt(pod))}. It has no node and no scheduling error.`,
        `${label(SCHEDULER)} is being renewed.`,
      ],
      advice: [{ text: "Look for the pod's name in the log of kube-scheduler." }],
    };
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

/** The scheduler has chosen a node, and waits for the pods that it has preempted there to stop. */
export const preempting: PodRule = ({ read, context }, { pod, workload }) => {
  const node = pod.spec?.nodeName ? undefined : pod.status?.nominatedNodeName;
  const victims = node ? (podsByNode(read)?.get(node) ?? []).filter(isTerminating) : [];
  const [first] = victims;
  if (!node || !first) return undefined;
  const evidence = `The scheduler has nominated node/${node} for ${podLabel(pod)}, and waits there for ${labelsOf(victims.map((each) => itemOf(PODS, each)))} to stop.`;
  if (victims.some((each) => read.now < (stuckAt(each, 0) ?? 0) + SCHEDULING_DELAY))
    return stillStarting(workload, evidence);
  return {
    ...objectFault('unschedulable', itemOf(PODS, first)),
    summary: ({ workloads }) => `The pods of ${workloads} wait for a pod that does not stop.`,
    evidence: [evidence],
    advice: [
      {
        text: 'To see why',
        command: unstick(context, 'pods', first.metadata.name, '-n', first.metadata.namespace ?? ''),
      },
    ],
  };
};
