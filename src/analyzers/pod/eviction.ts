import { nodeProblemOf } from '../../k8s/nodes.ts';
import { controllerOf } from '../../k8s/objects.ts';
import { isLive, podLabel, type Pod } from '../../k8s/pods.ts';
import { isReady } from '../../k8s/readiness.ts';
import { nodeOf, type PodContext } from '../../workloads/context.ts';
import { describeNode, editSpec, ownerLabel, quoted, suggestForPod } from '../../workloads/messages.ts';
import { evictionOf } from '../../workloads/pod-status.ts';
import { nodeFault, workloadFault, type PodRule } from '../../workloads/problem.ts';
import type { Workload } from '../../workloads/workload-index.ts';
import { downNodes } from './node-down.ts';

/** After this long without an eviction, a workload is assumed to stay within its storage limit. */
const QUIET_PERIOD = 3_600_000;
const OWN_LIMIT = /exceeds the (total )?limit|exceeded its local ephemeral storage limit/;
const REJECTED = /^(OutOf|UnexpectedAdmissionError|NodeAffinity|NodePorts|TopologyAffinity|SysctlForbidden|AppArmor)/;

/** Whether a rollout has replaced the pod's revision, or the workload has had no eviction for a while. */
function haveEvictionsStopped({ read }: PodContext, pod: Pod, { item, pods }: Workload): boolean {
  const { lastEviction, liveOwners } = read.once(`evictions ${item.metadata.uid}`, () => ({
    lastEviction: pods.reduce((latest, each) => Math.max(latest, evictionOf(each)?.at ?? 0), 0),
    liveOwners: new Set(pods.filter(isLive).map((each) => controllerOf(each)?.uid)),
  }));
  return !liveOwners.has(controllerOf(pod)?.uid) || read.now - lastEviction > QUIET_PERIOD;
}

/** Explains a finished pod that was not evicted for node pressure. */
export const eviction: PodRule = (ctx, { pod, workload }) => {
  const found = evictionOf(pod);
  if (!found && workload.item.type.kind === 'Job') return undefined;
  const { reason = '', message = '' } = found ?? {};
  const noReason = `${podLabel(pod)} is in the phase ${pod.status?.phase ?? ''}, and its status gives no reason.`;
  const evidence = [found ? quoted(reason, message) : noReason];
  const isReplaced = isReady(workload.item.type.kind, workload.object) && workload.podOwners.length > 0;
  if (OWN_LIMIT.test(message)) {
    const isOver = isReplaced && haveEvictionsStopped(ctx, pod, workload);
    return {
      ...workloadFault('evicted-own-limit', workload, String(isOver)),
      isCertain: true,
      action: isOver ? 'delete' : undefined,
      summary: `Pods of ${ownerLabel(workload)} were evicted because they exceeded their own storage limit. The node is not the cause.`,
      evidence,
      advice: isOver
        ? []
        : [editSpec(ctx, workload, 'Raise the limit, write less data, or write to a persistent volume')],
    };
  }
  const name = pod.spec?.nodeName;
  const node = nodeOf(ctx, pod);
  const common = { evidence, action: isReplaced ? 'delete' : undefined } as const;
  if (name && /shutdown|shutting down|NodeLost|DeletionByPodGC|DeletionByTaintManager/i.test(reason + message)) {
    const nodeProblem = node && nodeProblemOf(node);
    if (nodeProblem) return downNodes(ctx, nodeProblem, [name]);
    return {
      ...nodeFault(ctx, 'node-shutdown', [name]),
      ...common,
      summary: ({ nodes }) => `These pods were terminated when ${nodes} went down. The pods are not the cause.`,
    };
  }
  if (name && REJECTED.test(reason))
    return {
      ...nodeFault(ctx, 'pod-rejected', [name], reason),
      ...common,
      isCertain: true,
      summary: ({ nodes }) => `The kubelet of ${nodes} rejected these pods (${reason}).`,
      advice: [describeNode(ctx, 'If this happens again, compare what the pods need with what the node has', name)],
    };
  const isPreempted = /Preempt/i.test(reason + message);
  return {
    ...workloadFault(isPreempted ? 'pod-preempted' : 'pod-dead', workload),
    ...common,
    isCertain: isPreempted,
    summary: `Pods of ${ownerLabel(workload)} ${isPreempted ? 'were preempted by pods with a higher priority' : 'have terminated, and will not run again'}.`,
    advice: isReplaced ? [] : [suggestForPod(ctx, 'To see why a pod terminated', 'describe', pod)],
  };
};
