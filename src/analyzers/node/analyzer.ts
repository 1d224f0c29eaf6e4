import { isDraining } from '../../drain/nodes.ts';
import type { Analyzer } from '../../engine/analyzer.ts';
import type { Context } from '../../findings/context.ts';
import type { Explanation, Finding } from '../../findings/finding.ts';
import { about, mayPass, needsChange } from '../../findings/live.ts';
import { forEachItem, type Rule } from '../../graph/graph.ts';
import { NODES } from '../../k8s/builtin-types.ts';
import { nodeProblemOf, type NodeProblem } from '../../k8s/nodes.ts';
import { conditionOf, createdAt, describeCondition, fieldAt, timeAt } from '../../k8s/objects.ts';
import type { Node } from '../../k8s/pods.ts';
import { changedAt, isTrue } from '../../k8s/readiness.ts';
import { keyOfItem, label, labelsOf, referenceTo, type Item } from '../../k8s/resource.ts';
import { listItems } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { uniqueBy } from '../../text/words.ts';
import { ago, describeNode, nodeList, quoted, suggest } from '../../workloads/messages.ts';
import { PRESSURES, type Pressure } from '../../workloads/pressures.ts';
import { blockedDrain, concludeDrain } from './drain.ts';

/** A new node is not Ready until its network plugin runs. */
const JOINING = 300_000;

const NODE_PROBLEMS = {
  'node-runtime-unhealthy': {
    summary: ['has an unhealthy container runtime', 'have unhealthy container runtimes'],
    onNode:
      'Check whether the runtime hangs or is overloaded. If so, restart the runtime, or reboot or replace the node. Each of these can stop the pods that still run there, so drain the node first. On the node, run: time crictl ps; journalctl -u containerd -u kubelet',
  },
  'node-network-down': {
    summary: ['has no working network plugin', 'have no working network plugin'],
    onNode:
      "Check that the network plugin's pod runs on the node, and has written its configuration to /etc/cni/net.d.",
  },
  'node-lost': {
    summary: ['is not ready', 'are not ready'],
    onNode:
      'Check that the machine is on and can reach the API server. On the node, run: systemctl status kubelet; journalctl -u kubelet',
  },
} as const;

function evidenceFor(read: Reader, item: Item): string {
  const name = label(item);
  if (!item.object) return `${name} no longer exists. Kubernetes removes its pods after about a minute.`;
  const condition = conditionOf(item.object, isTrue(item.object, 'Ready') ? 'NetworkUnavailable' : 'Ready');
  if (!condition) return `The kubelet of ${name} has never reported a status.`;
  return quoted(
    `${name} became ${condition.type === 'Ready' ? 'NotReady' : condition.type} ${ago({ read }, timeAt(condition.lastTransitionTime))}`,
    describeCondition(condition),
  );
}

function explainNodes(read: Reader, context: Context, problem: NodeProblem, group: readonly Finding[]): Explanation {
  const affected = group.flatMap((each) => each.affected);
  const nodes = uniqueBy(affected, keyOfItem).sort((a, b) => (label(a) < label(b) ? -1 : 1));
  const names = nodes.map(({ metadata }) => metadata.name);
  const { summary, onNode } = NODE_PROBLEMS[problem];
  const podsOnNode = ['get', 'pods', '-A', '--field-selector', `spec.nodeName=${names[0] ?? ''}`];
  const warning =
    "Do not add a toleration for the node's taint, because new pods would then be scheduled on the broken node.";
  const next =
    problem === 'node-network-down'
      ? suggest({ context }, "To find the network plugin's pod", ...podsOnNode)
      : describeNode({ context }, `${warning} To see the node's state`, names[0]);
  return {
    summary: `${nodeList(names)} ${summary[names.length > 1 ? 1 : 0]}.`,
    evidence: nodes.slice(0, 3).map((item) => evidenceFor(read, item)),
    advice: nodes.some(({ object }) => object) ? [{ text: onNode }, next] : [],
  };
}

const notReady: Rule = (read, context, _graph, nodes) =>
  nodes.flatMap(({ item }): Finding[] => {
    const code = nodeProblemOf(item.object);
    if (!code) return [];
    const subject = referenceTo({ type: NODES, name: item.metadata.name, uid: item.object?.metadata.uid });
    const explain: Finding['explain'] = (_, group) => explainNodes(read, context, code, group);
    const since = changedAt(item.object, 'Ready') || createdAt(item);
    const isJoining = conditionOf(item.object, 'Ready')?.status !== 'Unknown' && since - createdAt(item) < 10_000;
    const age = needsChange(read, context, since, isJoining ? JOINING : 0);
    return [{ code, groupKey: 'nodes', subject, affected: [item], state: 'blocked', explain, ...age }];
  });

const pressuresOn = ({ object }: Item): Pressure[] => PRESSURES.filter(({ condition }) => isTrue(object, condition));

const underPressure = forEachItem((read, context, item) =>
  (nodeProblemOf(item.object) ? [] : pressuresOn(item)).map(({ code, condition, resource, onNode }) =>
    about(item, code, {
      ...mayPass(read, context, changedAt(item.object, condition)),
      groupKey: 'without stuck pods',
      explain(_, group) {
        const nodes = group.flatMap(({ affected }) => affected);
        const evidence = nodes.slice(0, 3).map((each) => {
          const { message } = conditionOf(each.object, condition) ?? {};
          return quoted(
            `${label(each)} began to report ${condition} ${ago({ read }, changedAt(each.object, condition))}`,
            message,
          );
        });
        return {
          summary: `${labelsOf(nodes)} ${nodes.length > 1 ? 'are' : 'is'} low on ${resource}. The kubelet evicts pods, and refuses new ones.`,
          evidence,
          advice: [{ text: onNode }, describeNode({ context }, "To see the node's state", item.metadata.name)],
        };
      },
    }),
  ),
);

/** A drain is finished when the pods are gone, whatever the node's health. */
const unlessDraining =
  (rule: Rule): Rule =>
  (read, context, ...rest) =>
    context.options.fix === 'drain' ? [] : rule(read, context, ...rest);

/** Explains nodes that cannot run or stop pods, or cannot be drained. The rules for live pods and for Terminating pods both link to it. */
export const nodeAnalyzer: Analyzer = {
  kinds: [NODES],
  status(item) {
    const { object } = item;
    if (!object) return { state: 'NotFound', note: 'not found' };
    if (!nodeProblemOf(object)) return { state: 'Current', note: pressuresOn(item)[0]?.condition ?? 'Ready' };
    return { state: 'Failed', note: isTrue(object, 'Ready') ? 'NetworkUnavailable' : 'NotReady' };
  },
  rules: [unlessDraining(notReady), unlessDraining(underPressure), blockedDrain],
  conclude: concludeDrain,
  describe: (_read, _context, item) =>
    `${label(item)} is Ready${fieldAt(item.object, 'spec', 'unschedulable') ? '. It is cordoned, so it gets no new pods' : ', and reports no pressure'}.`,
  area: 'nodes',
  scan: (read) =>
    listItems(read, NODES, undefined).filter(
      (item) => nodeProblemOf(item.object) ?? pressuresOn(item)[0] ?? isDraining(item.object as Node),
    ),
};
