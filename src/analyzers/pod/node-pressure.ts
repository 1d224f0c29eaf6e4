import { nodeProblemOf } from '../../k8s/nodes.ts';
import { conditionOf, createdAt, timeAt } from '../../k8s/objects.ts';
import { isFinished, statusesOf, type Node, type Pod } from '../../k8s/pods.ts';
import { changedAt, isTrue } from '../../k8s/readiness.ts';
import { timeOf, type Event } from '../../snapshot/events.ts';
import { nodesOf, nodesWith } from '../../snapshot/lookups.ts';
import { count, duration } from '../../text/words.ts';
import { listEvents, nodeOf, type PodContext } from '../../workloads/context.ts';
import { describeNode, nodeList, quoted, suggest } from '../../workloads/messages.ts';
import { evictionOf, waitingFor } from '../../workloads/pod-status.ts';
import { PRESSURES, type Pressure } from '../../workloads/pressures.ts';
import {
  nodeFault,
  type PodExplanation,
  type PodGroup,
  type PodRule,
  type Problem,
  type UnreadyPod,
} from '../../workloads/problem.ts';
import { downNodes } from './node-down.ts';
import { DISK_FULL, pullFailureOf } from './pull-failure.ts';

const [DISK] = PRESSURES;
/** A kubelet evicts pods first, and reports the pressure only in its next status update. */
const REPORTING_DELAY = 15_000;
/** The kubelet retries a pull or a container at least this often. */
const BACK_OFF = 330_000;
/** Pods that terminated further apart than this were not evicted for the same shortage. */
const ONE_SHORTAGE = 6 * 3_600_000;
/** The paths on the node's own disk to which the kubelet and the network plugin write. */
const NODE_PATHS =
  /\/var\/lib\/(cni\/|kubelet\/pods\/\S*kubernetes\.io~(configmap|empty-dir|projected|secret|downward-api))/;

/** When the pressure condition became False. Undefined if the condition is not False now. */
export const pressureEndedAt = (node: Node | undefined, { condition }: Pressure): number | undefined =>
  conditionOf(node, condition)?.status === 'False' ? changedAt(node, condition) : undefined;

/** When a lost node returns, all conditions become False together. That does not show that there was any pressure. */
export const changedAlone = (node: Node | undefined, pressure: Pressure): boolean =>
  PRESSURES.some((other) => pressureEndedAt(node, other) !== pressureEndedAt(node, pressure));

export const underPressure = (
  ctx: PodContext,
  pressure: Pressure,
  nodes: string[],
  action?: Problem['action'],
): Problem => ({
  ...nodeFault(ctx, pressure.code, nodes, action ? 'past' : 'now'),
  action,
  explain: (group) => explainPressure(ctx, pressure, group, action !== undefined),
});

/** Finds pods that a node evicted or rejected under pressure, and pods that cannot start because the disk is full. */
export const nodePressure: PodRule = (ctx, unready) => {
  const { pod } = unready;
  const name = pod.spec?.nodeName;
  if (!name) return undefined;
  const node = nodeOf(ctx, pod);
  const pressure = evictedFor(ctx, unready, node);
  if (!pressure) return isFinished(pod) ? undefined : failedOnFullDisk(ctx, unready, name, node);
  if (node && nodeProblemOf(node) === 'node-lost' && !isTrue(node, pressure.condition))
    return downNodes(ctx, 'node-lost', [name]);
  const isDeleted = nodesOf(ctx.read) && !node;
  const hasTaint = node?.spec?.taints?.some(({ key }) => key === pressure.taint);
  const reportsNothing = isTrue(node, 'Ready') && !conditionOf(node, pressure.condition) && !hasTaint;
  const ended = isDeleted || reportsNothing ? Infinity : pressureEndedAt(node, pressure);
  if (ended === undefined || !isFinished(pod)) return underPressure(ctx, pressure, [name]);
  const evictedAt = evictionOf(pod)?.at ?? 0;
  const notBefore = ended < evictedAt ? evictedAt + REPORTING_DELAY : undefined;
  return { ...underPressure(ctx, pressure, [name], 'delete'), notBefore };
};

function failedOnFullDisk(ctx: PodContext, unready: UnreadyPod, name: string, node?: Node): Problem | undefined {
  const ended = pressureEndedAt(node, DISK) ?? 0;
  const error = diskError(unready);
  const pull = pullFailureOf(unready);
  const isUnexplained = pull?.kind === 'unknown';
  if (isTrue(node, DISK.condition)) return error || isUnexplained ? underPressure(ctx, DISK, [name]) : undefined;
  // A replacement pod is newer than the end of the pressure, so the replacement is never deleted again. After the
  // kubelet's next retry, only events can show whether the failure is from before the end of the pressure.
  const isOver =
    ended > Math.max(createdAt(unready.pod), (error ?? pull)?.at ?? 0) &&
    (ctx.read.now - ended < BACK_OFF || listEvents(ctx).ok);
  const isFreed = isOver && (changedAlone(node, DISK) || hasEvicted(ctx, name));
  if (error) return underPressure(ctx, DISK, [name], isFreed ? 'recreate' : undefined);
  return isOver && isUnexplained && hasEvicted(ctx, name) ? underPressure(ctx, DISK, [name], 'recreate') : undefined;
}

/** Finds a pod in ContainerCreating that shows no error, on a node whose disk is full or was full a moment ago. */
export const creatingOnFullDisk: PodRule = (ctx, { pod, warnings }) => {
  const name = pod.spec?.nodeName;
  if (!name || warnings.length > 0 || !waitingFor(pod, /^(ContainerCreating|PodInitializing)$/)) return undefined;
  if (statusesOf(pod).some(({ state }) => state?.running)) return undefined;
  const node = nodeOf(ctx, pod);
  if (isTrue(node, DISK.condition)) return underPressure(ctx, DISK, [name]);
  const ended = pressureEndedAt(node, DISK) ?? 0;
  const hasJustEnded = ended > createdAt(pod) && ctx.read.now - ended < BACK_OFF && hasEvicted(ctx, name);
  return hasJustEnded ? underPressure(ctx, DISK, [name], 'wait') : undefined;
};

/** Whether the pressure on an evicted pod's node ended long before the current pressure began on other nodes. */
export function isFromEarlierShortage(ctx: PodContext, pod: Pod, pressure: Pressure): boolean {
  const { code, condition } = pressure;
  const starts = ctx.read.once(`starts of ${code}`, () =>
    [...(nodesWith(ctx.read, [])?.values() ?? [])].flatMap((node) =>
      isTrue(node, condition) ? changedAt(node, condition) : [],
    ),
  );
  const ended = Math.max(pressureEndedAt(nodeOf(ctx, pod), pressure) ?? 0, evictionOf(pod)?.at ?? finishedAt(pod));
  return starts.length > 0 && starts.every((start) => start - ended > ONE_SHORTAGE);
}

/** Under pressure, a DaemonSet's pod is evicted and re-created all the time. So the age of the pressure counts too. */
export function pressureSince(ctx: PodContext, pod: Pod): number {
  const condition = pressureIn(evictionOf(pod)?.message)?.condition;
  return (condition && isTrue(nodeOf(ctx, pod), condition) && changedAt(nodeOf(ctx, pod), condition)) || Infinity;
}

const finishedAt = (pod: Pod): number =>
  Math.max(0, ...statusesOf(pod).map(({ state }) => timeAt(state?.terminated?.finishedAt)));

const hasEvicted = (ctx: PodContext, node: string): boolean => evictedPods(ctx, node, DISK).length > 0;

const pressureIn = (message: string = ''): Pressure | undefined =>
  PRESSURES.find(({ eviction }) => eviction.test(message));

/** After a pressure condition has become False, only evicted pods show that the node was ever under that pressure. */
function evictedPods({ read, workloadIndex }: PodContext, node: string | undefined, { code }: Pressure): Pod[] {
  const keyOf = (pod: Pod): string => `${pod.spec?.nodeName} ${pressureIn(evictionOf(pod)?.message)?.code}`;
  const { namespace = '', pods } = workloadIndex;
  return read.once(`evictions by node ${namespace}`, () => Map.groupBy(pods, keyOf)).get(`${node} ${code}`) ?? [];
}

function evictedFor(ctx: PodContext, { pod, events }: UnreadyPod, node: Node | undefined): Pressure | undefined {
  const message = evictionOf(pod)?.message ?? events.findLast(({ reason }) => reason === 'Evicted')?.message;
  if (message !== undefined) return pressureIn(message);
  // The status can lose the reason. But with restartPolicy Always, a pod finishes only if the kubelet terminates it.
  if (!isFinished(pod) || (pod.spec?.restartPolicy ?? 'Always') !== 'Always') return undefined;
  const finished = finishedAt(pod);
  const isNear = (other: Pod): boolean => !finished || Math.abs(finished - (evictionOf(other)?.at ?? 0)) < ONE_SHORTAGE;
  return PRESSURES.find(
    (each) => isTrue(node, each.condition) || evictedPods(ctx, pod.spec?.nodeName, each).some(isNear),
  );
}

function diskError(unready: UnreadyPod): { message: string; at: number } | undefined {
  const pull = pullFailureOf(unready);
  if (pull) return DISK_FULL.test(pull.message) ? pull : undefined;
  // An error from an application or a mount may be about a volume. Only the runtime's errors are about the node's disk.
  const isAboutNode = ({ reason, message = '' }: Event): boolean =>
    NODE_PATHS.test(message) ||
    (reason === 'FailedCreatePodSandBox' ? !message.includes('network') : reason === 'Failed');
  const warning = unready.warnings.find((each) => DISK_FULL.test(each.message ?? '') && isAboutNode(each));
  if (warning) return { message: warning.message ?? '', at: timeOf(warning) };
  const end = waitingFor(unready.pod, /^(CrashLoopBackOff|RunContainerError)$/)?.lastState?.terminated;
  if (end && /^(StartError|ContainerCannotRun)$/.test(end.reason ?? '') && DISK_FULL.test(end.message ?? ''))
    return { message: end.message ?? '', at: timeAt(end.finishedAt) };
  const message = waitingFor(unready.pod, /^(Create|Run)ContainerError$/)?.state?.waiting?.message ?? '';
  return DISK_FULL.test(message) ? { message, at: 0 } : undefined;
}

function explainPressure(ctx: PodContext, pressure: Pressure, group: PodGroup, isOver: boolean): PodExplanation {
  const { condition, resource, taint, onNode, prevention } = pressure;
  const { pods, nodeNames } = group;
  const nodes = nodesWith(ctx.read, nodeNames);
  const evidence = nodeNames.slice(0, 3).map((name) => {
    if (!nodes) return `node/${name} could not be read, so the shortage may already be over.`;
    const { status } = conditionOf(nodes.get(name), condition) ?? {};
    if (!status) return `node/${name} ${nodes.has(name) ? `does not report ${condition}` : 'no longer exists'}.`;
    const since = changedAt(nodes.get(name), condition);
    return `node/${name} has reported ${condition}=${status}${since ? ` for ${duration(ctx.read.now - since)}` : ''}.`;
  });
  const evictions = pods.flatMap(({ pod }) => evictionOf(pod)?.message ?? []);
  const reason = evictions.find((message) => message.includes('low on')) ?? evictions[0];
  if (reason !== undefined) evidence.push(quoted(`The kubelet evicted ${count(evictions.length, 'pod')}`, reason));
  const overRequest = evictions.filter((message) => /exceeds its request|larger consumption/.test(message)).length;
  if (overRequest > 0)
    evidence.push(
      `The kubelet first evicted ${count(overRequest, 'pod')} that used more than requested. Something else may have filled the node.`,
    );
  const error = pods.map(diskError).find(Boolean);
  if (error) evidence.push(quoted('The container runtime reports', error.message));
  const pending = pods.filter(({ pod }) => !pod.spec?.nodeName).length;
  if (pending > 0)
    evidence.push(`The taint ${taint} ${isOver ? 'kept' : 'keeps'} ${count(pending, 'pod')} from being scheduled.`);

  const current = nodeNames.filter((name) => isTrue(nodes?.get(name), condition));
  const faultyNodes = current.length > 0 ? current : nodeNames;
  if (isOver) {
    const summary = `${group.nodes} ran out of ${resource}. The shortage is over, but these pods have not recovered.`;
    return { summary, evidence, prevention, faultyNodes };
  }
  const { namespace } = ctx.workloadIndex;
  const cleanup = 'Deleting pods does not help during the shortage. To delete the evicted pods afterwards';
  const advice = [
    { text: onNode },
    describeNode(
      ctx,
      `By default, ${condition} becomes False 5 minutes after the shortage ends. To check`,
      faultyNodes[0],
    ),
    suggest(ctx, cleanup, 'unstick', 'pods', ...(namespace ? ['-n', namespace] : ['-A'])),
  ];
  const verb = current.length === 0 ? 'ran' : current.length > 1 ? 'are' : 'is';
  return { summary: `${nodeList(faultyNodes)} ${verb} out of ${resource}.`, evidence, advice, prevention, faultyNodes };
}
