import { timeOf } from '../../controllers/signs.ts';
import { EVENTS, PODS } from '../../model/builtin-types.ts';
import type { Advice } from '../../model/cause.ts';
import { unstick } from '../../model/commands.ts';
import type { Look } from '../../model/look.ts';
import { conditionOf } from '../../model/objects.ts';
import { isTrue } from '../../model/readiness.ts';
import { itemOf, referenceTo } from '../../model/resource.ts';
import { capital, count } from '../../model/words.ts';
import { isFinished } from '../deletion/pod.ts';
import { bornAt, nodesOf, statusesOf, timeAt, type Node, type Pod } from './census.ts';
import {
  ago,
  describeNode,
  nodeList,
  nodeReference,
  nodesBlamed,
  patientsOf,
  quoted,
  type Account,
  type Case,
  type Diagnosis,
  type Patient,
  type PodRule,
  type Ward,
} from './diagnosis.ts';
import { ailmentOf, downNodes } from './node-down.ts';
import { pullFailureOf } from './pull-failure.ts';
import { evictionOf, waitingFor } from './symptoms.ts';

export const PRESSURES = [
  {
    code: 'node-disk-pressure',
    condition: 'DiskPressure',
    taint: 'node.kubernetes.io/disk-pressure',
    eviction: /resource: (ephemeral-storage|inodes|nodefs|imagefs)|DiskPressure/,
    lack: 'disk space (ephemeral storage)',
    onNode:
      'On the node, free or add disk. To see what is full, and to drop unused images: df -h; df -i; crictl rmi --prune',
    lesson: 'Next time, give the nodes larger disks, and set ephemeral-storage requests and limits.',
  },
  {
    code: 'node-memory-pressure',
    condition: 'MemoryPressure',
    taint: 'node.kubernetes.io/memory-pressure',
    eviction: /resource: memory|MemoryPressure/,
    lack: 'memory',
    onNode:
      'On the node, find what uses the memory, then limit it or add more: crictl stats; ps aux --sort=-rss | head',
    lesson: 'Next time, set memory requests close to real use, so that nodes are not overfilled.',
  },
  {
    code: 'node-pid-pressure',
    condition: 'PIDPressure',
    taint: 'node.kubernetes.io/pid-pressure',
    eviction: /resource: pids|PIDPressure/,
    lack: 'process IDs',
    onNode: 'On the node, find what leaks processes or threads: ps -eo nlwp,pid,comm --sort=-nlwp | head',
    lesson: "Next time, set the kubelet's podPidsLimit, so that one pod cannot take them all.",
  },
] as const;

export type Pressure = (typeof PRESSURES)[number];

const [DISK] = PRESSURES;
const DISK_FULL = /no space left on device|disk quota exceeded/i;
/** A kubelet evicts first, and reports the pressure with its next status. */
const REPORTING_DELAY = 15_000;
/** The kubelet tries a pull or a container again at least this often. */
const BACK_OFF = 330_000;
/** Pods that end further apart than this did not end for the same shortage. */
const ONE_SHORTAGE = 6 * 3_600_000;
/** Where the kubelet and the network plugin write on the node's own disk. */
const ON_NODE =
  /\/var\/lib\/(cni\/|kubelet\/pods\/\S*kubernetes\.io~(configmap|empty-dir|projected|secret|downward-api))/;

/** When the node last reported that the pressure was off. Undefined unless it says so now. */
export function relievedAt(node: Node | undefined, { condition }: Pressure): number | undefined {
  const found = conditionOf(node, condition);
  return found?.status === 'False' ? timeAt(found.lastTransitionTime) : undefined;
}

/** All conditions turn False together when a node comes back, and that says nothing of any one of them. */
export const changedAlone = (node: Node | undefined, pressure: Pressure): boolean =>
  PRESSURES.some((other) => relievedAt(node, other) !== relievedAt(node, pressure));

export function underPressure(
  ward: Ward,
  pod: Pod,
  pressure: Pressure,
  nodes: readonly string[],
  cure?: Diagnosis['cure'],
): Diagnosis {
  return {
    code: pressure.code,
    identity: cure ? 'past' : 'now',
    subject: nodes[0] ? nodeReference(ward, nodes[0]) : referenceTo(itemOf(PODS, pod)),
    nodes,
    cure,
    explain: (cases) => explain(ward, pressure, cases, cure !== undefined),
  };
}

/** Pods that a node has evicted or turned away, or that cannot get their image or start for want of disk. */
export const nodePressure: PodRule = (ward, patient) => {
  const { pod } = patient;
  const name = pod.spec?.nodeName;
  if (!name) return undefined;
  const nodes = nodesOf(ward.look);
  const node = nodes?.get(name);
  const pressure = evictedFor(ward, patient, node);
  if (pressure) {
    if (node && ailmentOf(node) === 'node-lost' && !isTrue(node, pressure.condition))
      return downNodes(ward, 'node-lost', [name]);
    const isSilent =
      isTrue(node, 'Ready') &&
      !conditionOf(node, pressure.condition) &&
      !node?.spec?.taints?.some(({ key }) => key === pressure.taint);
    const relief = (nodes && !node) || isSilent ? Infinity : relievedAt(node, pressure);
    if (relief === undefined || !isFinished(pod)) return underPressure(ward, pod, pressure, [name]);
    const at = evictionOf(pod)?.at ?? 0;
    return {
      ...underPressure(ward, pod, pressure, [name], 'clear'),
      notBefore: relief < at ? at + REPORTING_DELAY : undefined,
    };
  }
  if (isFinished(pod)) return undefined;
  const relief = relievedAt(node, DISK) ?? 0;
  const full = diskComplaint(patient);
  const pull = pullFailureOf(patient);
  const isVague = pull?.kind === 'unknown';
  if (isTrue(node, DISK.condition)) return full || isVague ? underPressure(ward, pod, DISK, [name]) : undefined;
  // A replacement is younger than the relief, so no pod is ever re-created twice for it. Once the kubelet has had
  // its next try, only the events can show that the failure is not a new one.
  const isOver =
    relief > Math.max(bornAt(pod), (full ?? pull)?.at ?? 0) &&
    (ward.look.now - relief < BACK_OFF || ward.look.list(EVENTS, { namespace: ward.census.namespace }).ok);
  const isFreed = isOver && (changedAlone(node, DISK) || hasEvicted(ward, name));
  if (full) return underPressure(ward, pod, DISK, [name], isFreed ? 'recreate' : undefined);
  return isOver && isVague && hasEvicted(ward, name) ? underPressure(ward, pod, DISK, [name], 'recreate') : undefined;
};

/** A pod that is being created, with no fault of its own in sight, on a node whose disk is full or just was. */
export const behindFullDisk: PodRule = (ward, { pod, warnings }) => {
  const name = pod.spec?.nodeName;
  if (!name || warnings.length > 0 || !waitingFor(pod, /^(ContainerCreating|PodInitializing)$/)) return undefined;
  if (statusesOf(pod).some(({ state }) => state?.running)) return undefined;
  const node = nodesOf(ward.look)?.get(name);
  if (isTrue(node, DISK.condition)) return underPressure(ward, pod, DISK, [name]);
  const relief = relievedAt(node, DISK) ?? 0;
  const isTail = relief > bornAt(pod) && ward.look.now - relief < BACK_OFF && hasEvicted(ward, name);
  return isTail ? underPressure(ward, pod, DISK, [name], 'wait') : undefined;
};

/** Whether a dead pod's node had got over the pressure long before it came on wherever it is now. */
export function isOfEarlierShortage({ look }: Ward, pod: Pod, pressure: Pressure): boolean {
  const nodes = nodesOf(look);
  const onsets = look.once(`onsets of ${pressure.code}`, () =>
    [...(nodes?.values() ?? [])]
      .filter((node) => isTrue(node, pressure.condition))
      .map((node) => timeAt(conditionOf(node, pressure.condition)?.lastTransitionTime)),
  );
  const over = Math.max(
    relievedAt(nodes?.get(pod.spec?.nodeName ?? ''), pressure) ?? 0,
    evictionOf(pod)?.at ?? endedAt(pod),
  );
  return onsets.length > 0 && onsets.every((onset) => onset - over > ONE_SHORTAGE);
}

/** A DaemonSet's pod is evicted and made again for as long as a shortage lasts, so it never gets old. The shortage does. */
export function shortSince(look: Look, pod: Pod): number {
  const pressure = pressureIn(evictionOf(pod)?.message);
  const node = pressure && nodesOf(look)?.get(pod.spec?.nodeName ?? '');
  const condition = pressure && conditionOf(node, pressure.condition);
  return (condition?.status === 'True' && timeAt(condition.lastTransitionTime)) || Infinity;
}

const endedAt = (pod: Pod): number =>
  Math.max(0, ...statusesOf(pod).map(({ state }) => timeAt(state?.terminated?.finishedAt)));

const hasEvicted = (ward: Ward, node: string): boolean => evictionsOn(ward, node, DISK).length > 0;

const pressureIn = (message: string = ''): Pressure | undefined =>
  PRESSURES.find(({ eviction }) => eviction.test(message));

/** When a node evicted pods for a shortage. Only that shows that it was ever short. */
function evictionsOn({ look, census }: Ward, node: string | undefined, { code }: Pressure): readonly number[] {
  const byCause = look.once('evictions by node', () => {
    const evictions = census.pods.flatMap((pod) => {
      const eviction = evictionOf(pod);
      const pressure = pressureIn(eviction?.message);
      return eviction && pressure ? [{ key: `${pod.spec?.nodeName ?? ''} ${pressure.code}`, at: eviction.at }] : [];
    });
    return new Map([...Map.groupBy(evictions, ({ key }) => key)].map(([key, some]) => [key, some.map(({ at }) => at)]));
  });
  return byCause.get(`${node ?? ''} ${code}`) ?? [];
}

function evictedFor(ward: Ward, { pod, events }: Patient, node: Node | undefined): Pressure | undefined {
  const message = evictionOf(pod)?.message ?? events.findLast(({ reason }) => reason === 'Evicted')?.message;
  if (message !== undefined) return pressureIn(message);
  // The reason can get lost. But a pod that should restart for ever ends only when its kubelet ends it.
  if (!isFinished(pod) || (pod.spec?.restartPolicy ?? 'Always') !== 'Always') return undefined;
  const ended = endedAt(pod);
  const isThen = (at: number): boolean => !ended || Math.abs(ended - at) < ONE_SHORTAGE;
  return PRESSURES.find(
    (each) => isTrue(node, each.condition) || evictionsOn(ward, pod.spec?.nodeName, each).some(isThen),
  );
}

function diskComplaint(patient: Patient): { message: string; at: number } | undefined {
  const pull = pullFailureOf(patient);
  if (pull) return DISK_FULL.test(pull.message) ? pull : undefined;
  // A container's own words, and a mount's, may be about a volume. The runtime's are about the node.
  const warning = patient.warnings.find(
    ({ reason, message = '' }) =>
      DISK_FULL.test(message) &&
      (ON_NODE.test(message) ||
        (reason === 'FailedCreatePodSandBox' ? !message.includes('network') : reason === 'Failed')),
  );
  if (warning) return { message: warning.message ?? '', at: timeOf(warning) };
  const end = waitingFor(patient.pod, /^(CrashLoopBackOff|RunContainerError)$/)?.lastState?.terminated;
  if (end && /^(StartError|ContainerCannotRun)$/.test(end.reason ?? '') && DISK_FULL.test(end.message ?? ''))
    return { message: end.message ?? '', at: timeAt(end.finishedAt) };
  const message = waitingFor(patient.pod, /^(Create|Run)ContainerError$/)?.state?.waiting?.message ?? '';
  return DISK_FULL.test(message) ? { message, at: 0 } : undefined;
}

function explain(ward: Ward, pressure: Pressure, cases: readonly Case[], isOver: boolean): Account {
  const names = nodesBlamed(cases);
  const nodes = nodesOf(ward.look);
  const patients = patientsOf(cases);
  const evictions = patients.flatMap(({ pod }) => evictionOf(pod) ?? []);
  const states = names.slice(0, 3).map((name) => {
    const condition = conditionOf(nodes?.get(name), pressure.condition);
    if (!nodes) return `node/${name} could not be read, so the shortage may be over.`;
    if (!condition)
      return `node/${name} ${nodes.has(name) ? `does not report ${pressure.condition}` : 'no longer exists'}.`;
    const since = timeAt(condition.lastTransitionTime);
    return `node/${name} reports ${pressure.condition}=${condition.status}${since ? `, since ${ago(ward, since)}` : ''}.`;
  });
  const reason = evictions.find(({ message }) => message.includes('low on')) ?? evictions[0];
  const complaint = patients.map(diskComplaint).find(Boolean);
  const waiting = patients.filter(({ pod }) => !pod.spec?.nodeName).length;
  const greedy = evictions.filter(({ message }) => /exceeds its request|larger consumption/.test(message)).length;
  const still = names.filter((name) => isTrue(nodes?.get(name), pressure.condition));
  const blamed = still.length > 0 ? still : names;
  const later: Advice = {
    text: 'Deleting pods does not help while it lasts. Afterwards, to clear the dead ones',
    command: unstick(ward.context, 'pods', ...(ward.census.namespace ? ['-n', ward.census.namespace] : ['-A'])),
  };
  return {
    summary: isOver
      ? `${nodeList(names)} ran out of ${pressure.lack}. That has passed, and these pods are left over from it.`
      : `${names.length > 0 ? nodeList(blamed) : capital(nodeList(blamed))} ${still.length === 0 ? 'ran' : still.length > 1 ? 'are' : 'is'} out of ${pressure.lack}.`,
    evidence: [
      ...states,
      ...(reason ? [quoted(`The kubelet evicted ${count(evictions.length, 'pod')}`, reason.message)] : []),
      ...(greedy > 0
        ? [
            `${count(greedy, 'pod')} used more than requested, and so went first. That need not be what filled the node.`,
          ]
        : []),
      ...(complaint ? [quoted('The runtime', complaint.message)] : []),
      ...(waiting > 0
        ? [`The taint ${pressure.taint} ${isOver ? 'kept' : 'keeps'} ${count(waiting, 'pod')} from being scheduled.`]
        : []),
    ],
    advice: isOver
      ? []
      : [
          { text: pressure.onNode },
          describeNode(ward, blamed, 'By default the condition clears 5 minutes after the shortage ends. To check'),
          later,
        ],
    lesson: pressure.lesson,
    culprits: blamed,
  };
}
