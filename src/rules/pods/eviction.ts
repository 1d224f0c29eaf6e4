import { isReady } from '../../model/readiness.ts';
import { isFinished } from '../deletion/pod.ts';
import { controllerOf, isLive, nodesOf, type Workload } from './census.ts';
import {
  atNode,
  atWorkload,
  describeNode,
  inManifest,
  nodeList,
  nodesBlamed,
  onPod,
  ownerLabel,
  quoted,
  type PodRule,
  type Ward,
} from './diagnosis.ts';
import { ailmentOf, downNodes } from './node-down.ts';
import { evictionOf } from './symptoms.ts';

/** A workload that has outgrown its limit is taken to have stopped doing so after this long. */
const QUIET = 3_600_000;
const OWN_LIMIT = /exceeds the (total )?limit|exceeded its local ephemeral storage limit/;

const recordOf = (
  { look }: Ward,
  { item, pods }: Workload,
): { lastEviction: number; makers: Set<string | undefined> } =>
  look.once(`evictions ${item.metadata.uid}`, () => ({
    lastEviction: pods.reduce((latest, pod) => Math.max(latest, evictionOf(pod)?.at ?? 0), 0),
    makers: new Set(pods.filter(isLive).map((pod) => controllerOf(pod)?.uid)),
  }));

/** Dead pods that no shortage on their node explains, told apart by whose doing it was. */
export const eviction: PodRule = (ward, { pod, workload }) => {
  const found = evictionOf(pod);
  if (!isFinished(pod) || (!found && workload.item.type.kind === 'Job')) return undefined;
  const { reason = '', message = '' } = found ?? {};
  const evidence = [
    found
      ? quoted(reason, message)
      : `pod/${pod.metadata.name} is ${pod.status?.phase ?? ''}, and its status gives no reason.`,
  ];
  const isWell = isReady(workload.item.type.kind, workload.object) && workload.makers.length > 0;
  if (OWN_LIMIT.test(message)) {
    const { lastEviction, makers } = recordOf(ward, workload);
    const isOver = isWell && (!makers.has(controllerOf(pod)?.uid) || ward.look.now - lastEviction > QUIET);
    return {
      ...atWorkload(workload, String(isOver)),
      code: 'evicted-own-limit',
      cure: isOver ? 'clear' : undefined,
      explain: () => ({
        summary: `${ownerLabel(workload)} wrote more than its own storage limit, and was evicted for it. The node is not at fault.`,
        evidence,
        advice: isOver ? [] : [inManifest(ward, workload, 'Raise the limit, or have it write less or to a volume')],
      }),
    };
  }
  const name = pod.spec?.nodeName;
  const node = nodesOf(ward.look)?.get(name ?? '');
  const isShutdown = /shutdown|shutting down|NodeLost|DeletionByPodGC|DeletionByTaintManager/i.test(reason + message);
  const ailment = node && ailmentOf(node);
  if (name && isShutdown && ailment) return downNodes(ward, ailment, [name]);
  const cure = isWell ? 'clear' : undefined;
  if (
    name &&
    (isShutdown ||
      /^(OutOf|UnexpectedAdmissionError|NodeAffinity|NodePorts|TopologyAffinity|SysctlForbidden|AppArmor)/.test(reason))
  ) {
    return {
      ...atNode(ward, name),
      code: isShutdown ? 'node-shutdown' : 'pod-rejected',
      identity: isShutdown ? 'nodes' : reason,
      cure,
      explain: (cases) => ({
        summary: isShutdown
          ? `These pods ended when ${nodeList(nodesBlamed(cases))} went down. They are not at fault.`
          : `The kubelet of ${nodeList(nodesBlamed(cases))} turned these pods away (${reason}).`,
        evidence,
        advice: isShutdown
          ? []
          : [describeNode(ward, [name], 'If it recurs, compare what the pods need with what the node has')],
      }),
    };
  }
  const isPreempted = /Preempt/i.test(reason + message);
  return {
    ...atWorkload(workload),
    code: isPreempted ? 'pod-preempted' : 'pod-dead',
    cure,
    explain: () => ({
      summary: `Pods of ${ownerLabel(workload)} ${isPreempted ? 'had to make room for pods of higher priority' : 'have ended, and will not run again'}.`,
      evidence,
      advice: cure ? [] : [{ text: 'To see how one ended', command: onPod(ward, 'describe', pod) }],
    }),
  };
};
