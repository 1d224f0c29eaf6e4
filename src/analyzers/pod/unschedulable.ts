import type { V1NodeSelectorTerm } from '@kubernetes/client-node';
import type { CauseCode } from '../../findings/codes.ts';
import type { Volume } from '../../impact/volumes.ts';
import { CLAIMS, PODS, VOLUMES } from '../../k8s/builtin-types.ts';
import { formatSelector, selects } from '../../k8s/labels.ts';
import { nodeProblemOf } from '../../k8s/nodes.ts';
import { createdAt } from '../../k8s/objects.ts';
import {
  formatNodeSelection,
  formatTaint,
  formatTerms,
  isHealthTaint,
  isSelected,
  meetsAny,
  untoleratedTaints,
} from '../../k8s/placement.ts';
import { claimsOf, isLive, type Claim, type Node, type Pod } from '../../k8s/pods.ts';
import { isTrue } from '../../k8s/readiness.ts';
import { itemOf, referenceTo } from '../../k8s/resource.ts';
import { nodesOf } from '../../snapshot/lookups.ts';
import { listOf, unique } from '../../text/words.ts';
import { findIfReadable, type PodContext } from '../../workloads/context.ts';
import { describeNode, editSpec, suggest } from '../../workloads/messages.ts';
import { PRESSURES } from '../../workloads/pressures.ts';
import { nodeFault, workloadFault, type PodRule, type Problem, type UnreadyPod } from '../../workloads/problem.ts';
import { withHostPorts } from './host-port.ts';
import { downNodes } from './node-down.ts';
import { changedAlone, pressureEndedAt, underPressure } from './node-pressure.ts';
import { insufficientResources, oversizedRequests } from './resources.ts';
import { schedulerEvidence, schedulerMessage } from './scheduler.ts';

/** The scheduler retries every Pending pod at least this often. */
const RETRY = 330_000;
/** The reasons for nodes that the pod does not select or tolerate. These are checked against the nodes themselves. */
const NOT_ELIGIBLE =
  /taint|were unschedulable|node affinity\/selector|node selector|NodeAffinity|requested (node name|hostname)/;
const VOLUME_CONFLICT = /volume node affinity|PersistentVolume's node affinity|volume zone/;
const SPREAD = /anti-affinity|topology spread/;

/** Splits the scheduler's message before each count of nodes, because a reason can contain a comma. */
function reasonsIn(message: string): { nodes: number; text: string }[] {
  const list = (/nodes are available: (.*)/s.exec(message)?.[1] ?? '').replace(/\.+(\s+\D.*|\s*)$/s, '');
  const parts = list.split(/, (?=\d+ )/).filter(Boolean);
  return parts.map((part) => ({ nodes: parseInt(part) || 1, text: part.replace(/^\d+ /, '') }));
}

/** `selected`: the nodes that the pod selects. `eligible`: the selected nodes that it could use if they were healthy. */
function candidates(ctx: PodContext, pod: Pod): { selected: Node[]; eligible: Node[]; isPinned: boolean } | undefined {
  const nodes = nodesOf(ctx.read);
  const volumes = volumeAffinities(ctx, pod).map(({ terms }) => terms);
  const key = JSON.stringify([
    pod.spec?.nodeSelector,
    pod.spec?.affinity?.nodeAffinity,
    pod.spec?.tolerations,
    volumes,
  ]);
  return ctx.read.once(`candidates ${key}`, () => {
    if (!nodes) return undefined;
    const matching = [...nodes.values()].filter((node) => isSelected(pod, node));
    // If some nodes can reach the pod's volumes, only those nodes matter. The conflict on other nodes is not the cause.
    const pinned = volumes.length > 0 ? matching.filter((node) => volumes.every((terms) => meetsAny(terms, node))) : [];
    const selected = pinned.length > 0 ? pinned : matching;
    const eligible = selected.filter((node) => untoleratedTaints(pod, node).every(isHealthTaint));
    return { selected, eligible, isPinned: pinned.length > 0 };
  });
}

/** The pod's claims whose volumes can be used only on some nodes. */
function volumeAffinities(ctx: PodContext, pod: Pod): { claim: Claim; terms: V1NodeSelectorTerm[] }[] {
  return claimsOf(pod).flatMap((name) => {
    const [claim] = ctx.read.all(
      () => findIfReadable<Claim>(ctx, CLAIMS, name, pod.metadata.namespace),
      () => ctx.read.list(VOLUMES),
    );
    const volume = findIfReadable<Volume>(ctx, VOLUMES, claim?.spec?.volumeName);
    const terms = volume?.spec?.nodeAffinity?.required?.nodeSelectorTerms;
    return claim && terms ? [{ claim, terms }] : [];
  });
}

const namesOf = (nodes: readonly Node[]): string[] => nodes.map(({ metadata }) => metadata.name);

/**
 * For each node, the scheduler reports only the first check that fails. So the reason with the largest count is rarely
 * the cause. The cause is whatever keeps the pod off the nodes that it is meant to run on.
 */
export const unschedulable: PodRule = (ctx, unready) => {
  const { pod, workload } = unready;
  const message = schedulerMessage(unready);
  if (!message) return undefined;
  const evidence = [schedulerEvidence(unready)];
  const found = candidates(ctx, pod);
  const { selected = [], eligible = [], isPinned = false } = found ?? {};
  const reasons = reasonsIn(message).filter(({ text }) => !NOT_ELIGIBLE.test(text));
  const relevant = reasons.filter(({ text }) => !(isPinned && VOLUME_CONFLICT.test(text)));
  const specProblem = (code: CauseCode, symptom: string, fix: string): Problem => ({
    ...workloadFault(code, workload),
    summary: ({ workloads }) => `The pods of ${workloads} ${symptom}.`,
    evidence,
    advice: [editSpec(ctx, workload, fix)],
  });
  if (message.includes('no nodes available') || nodesOf(ctx.read)?.size === 0) {
    const summary = 'The cluster has no node to run pods on.';
    const advice = [suggest(ctx, 'Add a node, or find out why no node has joined the cluster', 'get', 'nodes')];
    return { ...workloadFault('unschedulable', workload), groupKey: 'no nodes', summary, evidence, advice };
  }
  if (found ? selected.length === 0 : relevant.length === 0 && /affinity|selector/.test(message)) {
    const selection = formatNodeSelection(pod);
    const symptom = `have a node selector or node affinity that matches no ${found ? '' : 'usable '}node`;
    const problem = specProblem('node-affinity', symptom, 'Label or add a matching node, or correct the pod spec');
    return { ...problem, groupKey: selection, evidence: [`The pods require ${selection}.`, ...evidence] };
  }
  if (found && eligible.length === 0) return taintedNodes(ctx, unready, selected);
  if (oversizedRequests(ctx, pod, eligible).length > 0) return insufficientResources(ctx, unready, [], eligible);

  const refusing = relevant.reduce((most, { nodes }) => Math.max(most, nodes), 0);
  const spread = relevant.filter(({ text }) => SPREAD.test(text));
  const used = ctx.read.once(
    `nodes of ${workload.item.metadata.uid}`,
    () => new Set(workload.pods.filter(isLive).map(({ spec }) => spec?.nodeName)),
  );
  const unused = eligible.filter(({ metadata }) => !used.has(metadata.name));
  const withReplica = eligible.length - unused.length;
  // If each replica needs a node of its own, a single unhealthy node without a replica is the cause.
  const isOnePerNode = spread.length > 0 && spread.length === relevant.length && withReplica >= refusing;
  // The scheduler's counts include the nodes that cannot reach the pod's volumes, so they are capped for such a pod.
  const unhealthy = isOnePerNode
    ? unhealthyNodes(ctx, unready, unused, 1)
    : unhealthyNodes(ctx, unready, eligible, Math.min(refusing, isPinned ? eligible.length : Infinity));
  if (unhealthy) return unhealthy;

  const mentions = (pattern: RegExp): boolean => relevant.some(({ text }) => pattern.test(text));
  const lacking = relevant.flatMap(
    ({ text }) => /^Insufficient (\S+)/.exec(text)?.[1] ?? (text === 'Too many pods' ? 'pods' : []),
  );
  // If only its own replicas keep the pod off some nodes, the cause is that the remaining nodes are full.
  const excluded = spread.reduce((sum, { nodes }) => sum + nodes, 0);
  if (lacking.length > 0 && excluded > 0 && unused.length > 0 && excluded <= withReplica)
    return insufficientResources(ctx, unready, lacking, unused);
  if (mentions(/pod (anti-)?affinity|pods anti-affinity|topology spread/)) {
    const fix = 'Add nodes or zones, run fewer replicas, or change the rule from required to preferred';
    const terms = pod.spec?.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
    const isHeldBy = ({ metadata }: Pod): boolean =>
      mentions(/anti-affinity/) &&
      terms.some(({ labelSelector }) => labelSelector && selects(labelSelector, metadata.labels));
    const rules = mentions(/anti-affinity/)
      ? 'anti-affinity'
      : mentions(/topology spread/)
        ? 'topology spread'
        : 'pod affinity';
    const problem = specProblem('pod-affinity', `have ${rules} rules that no node meets`, fix);
    const required = terms
      .slice(0, 2)
      .map(
        ({ labelSelector, topologyKey }) =>
          `They may not share a ${topologyKey} with pods that have ${formatSelector(labelSelector)}.`,
      );
    return {
      ...problem,
      evidence: [...(mentions(/anti-affinity/) ? required : []), ...evidence],
      contested: { isHeldBy },
    };
  }
  if (mentions(VOLUME_CONFLICT)) return volumeZone(ctx, unready);
  if (lacking.length > 0) return insufficientResources(ctx, unready, lacking, eligible);
  if (mentions(/free ports/)) {
    const fix = 'Add a node, or use another hostPort. Clients of the old port must then be changed too';
    return withHostPorts(
      ctx,
      pod,
      eligible,
      specProblem('unschedulable', 'need a host port that is in use on every node', fix),
    );
  }
  if (!found && /node\.kubernetes\.io\/(not-ready|unreachable)/.test(message)) {
    const summary = 'The nodes that these pods could run on are not ready.';
    const advice = [describeNode(ctx, 'Do not add a toleration for the taint. Ask someone who can read nodes to run')];
    return { ...workloadFault('node-lost', workload), groupKey: 'unread nodes', summary, evidence, advice };
  }
  if (reasons.length > 0 && relevant.length === 0) return volumeZone(ctx, unready);
  if (!found && message.includes('taint')) {
    const fix = 'Ask someone who can read nodes whether they are healthy. If the pods belong there, add the toleration';
    return specProblem('untolerated-taint', "do not tolerate the nodes' taints", fix);
  }
  return specProblem(
    'unschedulable',
    'cannot be scheduled',
    "Provide what the scheduler's message names, or request less",
  );
};

/** `refusing`: how many nodes refuse the pod for another reason. At least as many must be unhealthy to be the cause. */
function unhealthyNodes(ctx: PodContext, unready: UnreadyPod, nodes: Node[], refusing: number): Problem | undefined {
  const { pod } = unready;
  const message = schedulerMessage(unready);
  const groups = ctx.read.once(`unhealthy ${namesOf(nodes).join()}`, () => [
    ...PRESSURES.map((pressure) => ({
      pressure,
      names: namesOf(nodes.filter((node) => isTrue(node, pressure.condition))),
    })),
    ...[...Map.groupBy(nodes, nodeProblemOf)].flatMap(([code, some]) => (code ? [{ code, names: namesOf(some) }] : [])),
  ]);
  const [most] = groups.toSorted((a, b) => b.names.length - a.names.length);
  if (most && most.names.length >= Math.max(1, refusing) && message.includes('taint'))
    return 'code' in most ? downNodes(ctx, most.code, most.names) : underPressure(ctx, most.pressure, most.names);
  if (refusing > 0) return undefined;
  for (const pressure of PRESSURES) {
    const isMentioned = message.includes(pressure.taint);
    if (nodes.length === 0 && isMentioned)
      return { ...underPressure(ctx, pressure, []), subject: referenceTo(itemOf(PODS, pod)) };
    const recovered = nodes.filter((node) => {
      const ended = pressureEndedAt(node, pressure) ?? 0;
      return ended >= createdAt(pod) && ctx.read.now - ended < RETRY && (changedAlone(node, pressure) || isMentioned);
    });
    if (recovered.length > 0) return underPressure(ctx, pressure, namesOf(recovered), 'wait');
  }
  return undefined;
}

function taintedNodes(ctx: PodContext, unready: UnreadyPod, selected: readonly Node[]): Problem {
  const taintsOf = (node: Node): string[] =>
    unique(untoleratedTaints(unready.pod, node).flatMap((taint) => (isHealthTaint(taint) ? [] : formatTaint(taint))));
  const cordoned = selected.filter((node) => taintsOf(node).join() === 'node.kubernetes.io/unschedulable:NoSchedule');
  const workers = selected.filter(
    (node) => !taintsOf(node).some((each) => each.startsWith('node-role.kubernetes.io/')),
  );
  const intended = [cordoned, workers].find((some) => some.length > 0) ?? selected;
  const names = namesOf(intended);
  const taints = unique(intended.flatMap(taintsOf)).sort();
  const isCordon = cordoned.length > 0;
  return {
    ...nodeFault(ctx, isCordon ? 'node-cordoned' : 'untolerated-taint', names, taints.join()),
    summary: ({ nodes, nodeNames }) =>
      isCordon
        ? `${nodes} ${nodeNames.length > 1 ? 'are' : 'is'} cordoned, and these pods cannot run on any other node.`
        : `Every node that these pods can use has a taint that the pods do not tolerate: ${listOf(taints)}.`,
    advice: isCordon
      ? [suggest(ctx, "When the node's maintenance is over, uncordon it", 'uncordon', names[0] ?? '')]
      : [
          describeNode(ctx, 'A taint reserves a node for certain pods. To see what the node is for', names[0]),
          editSpec(ctx, unready.workload, 'If the pods belong on that node, add the toleration'),
        ],
    explain: ({ nodes }) => ({
      evidence: [`Taints on ${nodes}: ${listOf(taints)}.`, schedulerEvidence(unready)],
      // Someone set these taints on purpose, so the nodes are not compared with other nodes.
      faultyNodes: [],
    }),
  };
}

function volumeZone(ctx: PodContext, unready: UnreadyPod): Problem {
  const volumes = volumeAffinities(ctx, unready.pod);
  const text =
    'Do not delete the claim, because that can destroy its data. Add or free a node that can reach the volume, or migrate the data. To see the zones';
  return {
    ...workloadFault('volume-zone', unready.workload),
    ...(volumes[0] && { subject: referenceTo(itemOf(CLAIMS, volumes[0].claim)) }),
    summary: ({ workloads }) => `No usable node can reach the volumes of ${workloads}.`,
    evidence: [
      ...volumes.map(
        ({ claim, terms }) =>
          `The volume of claim ${claim.metadata.name} needs ${formatTerms(terms)} (the node affinity of persistentvolume/${claim.spec?.volumeName ?? ''}).`,
      ),
      ...(formatNodeSelection(unready.pod) ? [`The pods require ${formatNodeSelection(unready.pod)}.`] : []),
      schedulerEvidence(unready),
    ],
    advice: [
      suggest(ctx, text, 'get', 'nodes', '-L', 'topology.kubernetes.io/zone'),
      { text: 'For new volumes, use a StorageClass with volumeBindingMode WaitForFirstConsumer.' },
    ],
  };
}
