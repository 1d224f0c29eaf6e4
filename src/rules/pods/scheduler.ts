import { lapsedFor, type Lease } from '../../controllers/leases.ts';
import { LEASES } from '../../model/builtin-types.ts';
import { kubectl } from '../../model/commands.ts';
import { conditionOf } from '../../model/objects.ts';
import { referenceTo } from '../../model/resource.ts';
import { duration, listOf } from '../../model/words.ts';
import { bornAt } from './census.ts';
import { ago, atWorkload, inManifest, type PodRule, type Ward } from './diagnosis.ts';

/** A running scheduler has given its verdict well within this. */
const USUAL_VERDICT = 15_000;

export const leaseOf = (name: string): { type: typeof LEASES; namespace: string; name: string } => ({
  type: LEASES,
  namespace: 'kube-system',
  name,
});

/** For how long a part of the control plane has let its Lease lapse, if it has. */
export function silenceOf({ look }: Ward, name: string): number | undefined {
  const fact = look.get<Lease>(leaseOf(name), { optional: true });
  return fact.ok && fact.value ? lapsedFor(fact.value, fact.at) : undefined;
}

export const gated: PodRule = (_ward, { pod, workload }) => {
  const gates = (pod.spec?.schedulingGates ?? []).map(({ name }) => name).sort();
  if (gates.length === 0) return undefined;
  return {
    ...atWorkload(workload),
    code: 'scheduling-gated',
    identity: gates.join(),
    explain: () => ({
      summary: `The scheduling gate${gates.length > 1 ? 's' : ''} ${listOf(gates)} ${gates.length > 1 ? 'have' : 'has'} not been lifted.`,
      evidence: ['The scheduler does not look at a pod until each of its gates has been removed by whoever set it.'],
      advice: [
        {
          text: 'Check the queue and the logs of the controller that owns the gate. Removing it by hand bypasses what it guards, such as a quota.',
        },
      ],
    }),
  };
};

/** A pod that no scheduler has even refused. */
export const schedulerAbsent: PodRule = (ward, { pod, workload, warnings }) => {
  const isSeen = conditionOf(pod, 'PodScheduled')?.reason?.match(/Unschedulable|SchedulerError/) ?? warnings[0];
  if (pod.spec?.nodeName || isSeen || pod.status?.phase !== 'Pending') return undefined;
  const name = pod.spec?.schedulerName ?? 'default-scheduler';
  const isDefault = name === 'default-scheduler';
  const silence = isDefault ? silenceOf(ward, 'kube-scheduler') : undefined;
  const isEarly = silence === undefined && ward.look.now - bornAt(pod) < USUAL_VERDICT;
  if (isEarly && isDefault) return undefined;
  return {
    code: 'scheduler-down',
    identity: name,
    subject: referenceTo(isDefault ? leaseOf('kube-scheduler') : workload.item),
    cure: isEarly ? 'wait' : undefined,
    explain: () => ({
      summary: `The scheduler ${name} ${silence === undefined ? 'has not looked at these pods, and seems not to be' : 'is not'} running.`,
      evidence: [
        `pod/${pod.metadata.name} was created ${ago(ward, bornAt(pod))}, and has neither a node nor a refusal.`,
        ...(silence === undefined ? [] : [`lease/kube-scheduler was last renewed ${duration(silence)} ago.`]),
      ],
      advice: [
        isDefault
          ? {
              text: 'Get it running, or ask your provider to',
              command: kubectl(ward.context, 'get', 'pods', '-n', 'kube-system', '-l', 'component=kube-scheduler'),
            }
          : inManifest(ward, workload, 'Start that scheduler, or correct schedulerName'),
      ],
    }),
  };
};
