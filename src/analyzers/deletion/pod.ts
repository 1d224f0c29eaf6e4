import { kubectl } from '../../findings/commands.ts';
import type { Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { stuckSince, type Graph, type Rule } from '../../graph/graph.ts';
import { deletion, untilGone } from '../../graph/steps.ts';
import { isPod, NODES } from '../../k8s/builtin-types.ts';
import { nodeItem, nodeProblemOf } from '../../k8s/nodes.ts';
import type { Node, Pod } from '../../k8s/pods.ts';
import { isTrue } from '../../k8s/readiness.ts';
import { addressOf, label, referenceTo, type Item } from '../../k8s/resource.ts';
import { eventsSinceDeletion } from '../../snapshot/events.ts';
import { findListed } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';
import type { Proposal } from '../../steps/step.ts';
import { duration, excerpt } from '../../text/words.ts';

/** If the grace period ends within this time and the node is not Ready, the node is reported at once. */
const NEARLY_OVER = 30_000;
/** How long a healthy kubelet may need after the grace period, to remove volumes and the network. */
const TEARDOWN = 15_000;

/** A deleted pod stays until its kubelet confirms that it has stopped. */
export const pod: Rule = (read, context, graph) => {
  const stopping = graph.nodes.filter(
    ({ item, deletionState }) =>
      deletionState === 'terminating' && isPod(item) && item.metadata.deletionGracePeriodSeconds,
  );
  return read.each(stopping, ({ item }) => explain(read, context, graph, item));
};

function explain(read: Reader, context: Context, graph: Graph, item: Item): Finding {
  const { namespace, deletionTimestamp = '' } = item.metadata;
  const listed = findListed<Pod>(read, addressOf(item), namespace);
  const name = listed.ok ? listed.value?.spec?.nodeName : undefined;
  const node = name ? read.get<Node>({ type: NODES, name }) : undefined;
  const deadline = Date.parse(deletionTimestamp);
  const left = deadline - read.now;
  const object = node?.ok ? node.value : undefined;
  const problem = node?.ok ? nodeProblemOf(object) : undefined;
  const isNotReady = problem !== undefined && !isTrue(object, 'Ready');
  const subject = name ? referenceTo({ type: NODES, name, uid: object?.metadata.uid }) : referenceTo(item);
  const where = name ? `node/${name}` : 'its node';
  const force = (warning: string): Proposal[] => [
    {
      ...deletion(context, graph, item, 'forced', warning),
      change: { op: 'delete', immediately: true },
      action: 'Force-delete {}',
      notBefore: Math.max(deadline, stuckSince(graph, context)),
      awaitsKubelet: deadline > stuckSince(graph, context),
      isOnReadyNode: isTrue(object, 'Ready'),
    },
  ];
  const twoWriters =
    "The pod's containers may still be running. A replacement pod can then write to the same volume, which corrupts the data.";

  // The node's own analyzer says what is wrong with it.
  const onNode = {
    groupKey: where,
    subject,
    affected: [item],
    state: 'blocked',
    isSymptom: true,
    because: name && problem ? [nodeItem(name, object)] : [],
  } as const;
  if (isNotReady && left < NEARLY_OVER) {
    const text = 'If you are sure that the machine is powered off, delete the Node. That removes all of its pods';
    const command = kubectl(context, 'delete', 'node', name ?? '');
    const offer = `${twoWriters} ${problem === 'node-lost' ? 'If the machine is really off' : 'To force-delete the pod anyway'}`;
    return {
      ...onNode,
      code: 'pod-not-stopping',
      evidence: ['A deleted pod stays until its kubelet confirms that it has stopped.'],
      advice: object && problem === 'node-lost' ? [{ text, command }] : [],
      forcedSteps: { offer, steps: force(twoWriters) },
    };
  }
  // The kubelet cannot update an orphaned pod until its namespace exists again.
  const isOrphan = graph.of === 'orphans';
  const ableSince =
    isOrphan && !context.options.force ? Date.parse(graph.namespace?.metadata.creationTimestamp ?? '') || read.now : 0;
  if (read.now - Math.max(deadline, ableSince) < Math.max(TEARDOWN, context.options.stuckAfter)) {
    return {
      code: 'pod-stopping',
      groupKey: namespace ?? '',
      summary: 'Pods are still in their grace period, and need time to stop.',
      subject: referenceTo(item),
      evidence: [
        left > 0 ? `${label(item)} has ${duration(left)} left to stop.` : `${label(item)} is stopping.`,
        ...(isNotReady ? [`${where} is not Ready.`] : []),
      ],
      affected: [item],
      state: 'waiting',
      steps: [untilGone(isOrphan ? 'cleanup' : 'wait-for-pods', [item])],
    };
  }
  const warning = eventsSinceDeletion(read, item)?.find(({ type }) => type === 'Warning');
  const isNetwork = warning?.reason === 'FailedKillPod' && /network|cni/i.test(warning.message ?? '');
  return {
    ...onNode,
    code: isNetwork ? 'node-network-down' : 'pod-not-stopping',
    summary: isNetwork
      ? `The network plugin on ${where} fails to disconnect pods, so they cannot stop.`
      : `The kubelet of ${where} has not confirmed that its pods have stopped.`,
    evidence: [
      `The grace period of ${label(item)} ended ${duration(-left)} ago.`,
      node?.ok ? 'The node is Ready.' : 'The node could not be read.',
      ...(warning ? [excerpt(`${warning.reason ?? ''}: ${warning.message ?? ''}`)] : []),
    ],
    advice: [
      { text: 'On the node, look for a container, unmount or network plugin that hangs: journalctl -u kubelet' },
    ],
    forcedSteps: { offer: `${twoWriters} To force-delete the pod anyway`, steps: force(twoWriters) },
  };
}
