import { kubectl } from '../../model/commands.ts';
import { conditionOf, describeCondition } from '../../model/objects.ts';
import { isTrue } from '../../model/readiness.ts';
import { isFinished } from '../deletion/pod.ts';
import { nodesOf, timeAt, type Node } from './census.ts';
import {
  ago,
  atNode,
  describeNode,
  nodeList,
  nodesBlamed,
  quoted,
  type Diagnosis,
  type PodRule,
  type Ward,
} from './diagnosis.ts';

const AILMENTS = {
  'node-runtime-unhealthy': {
    state: ['has an unhealthy container runtime', 'have unhealthy container runtimes'],
    onNode:
      'On the node, see whether the runtime hangs or is overloaded: time crictl ps; journalctl -u containerd -u kubelet. Restart it, or reboot or replace the node.',
  },
  'node-network-down': {
    state: ['has no working network plugin', 'have no working network plugin'],
    onNode: "Check that the network plugin's pod runs on the node, and that it has written its file in /etc/cni/net.d.",
  },
  'node-lost': {
    state: ['is not ready', 'are not ready'],
    onNode:
      'Check that the machine is on and reaches the API server. On it: systemctl status kubelet; journalctl -u kubelet',
  },
} as const;

export function ailmentOf(node: Node): keyof typeof AILMENTS | undefined {
  const ready = conditionOf(node, 'Ready');
  if (ready?.status === 'True') return isTrue(node, 'NetworkUnavailable') ? 'node-network-down' : undefined;
  const message = ready?.message ?? '';
  if (/PLEG is not healthy|container runtime is down|runtime status check|RuntimeReady=false/.test(message))
    return 'node-runtime-unhealthy';
  return /NetworkPluginNotReady|NetworkReady=false/.test(message) ? 'node-network-down' : 'node-lost';
}

export function downNodes(ward: Ward, code: keyof typeof AILMENTS, nodes: readonly string[]): Diagnosis {
  const stateOf = (name: string): string => {
    const known = nodesOf(ward.look);
    if (!known) return `The node controller has marked its pods NodeNotReady. node/${name} itself could not be read.`;
    const node = known.get(name);
    if (!node) return `node/${name} no longer exists. Kubernetes removes its pods after about a minute.`;
    const condition = conditionOf(node, isTrue(node, 'Ready') ? 'NetworkUnavailable' : 'Ready');
    if (!condition) return `The kubelet of node/${name} has never reported.`;
    return quoted(
      `node/${name}, since ${ago(ward, timeAt(condition.lastTransitionTime))}`,
      describeCondition(condition),
    );
  };
  return {
    ...atNode(ward, nodes[0] ?? ''),
    code,
    identity: 'nodes',
    nodes,
    explain(cases) {
      const names = nodesBlamed(cases);
      const { state, onNode } = AILMENTS[code];
      const agents = kubectl(ward.context, 'get', 'pods', '-A', '--field-selector', `spec.nodeName=${names[0] ?? ''}`);
      return {
        summary: `${nodeList(names)} ${state[names.length > 1 ? 1 : 0]}.`,
        evidence: names.slice(0, 3).map(stateOf),
        advice: [
          { text: onNode },
          code === 'node-network-down'
            ? { text: 'To find that pod', command: agents }
            : describeNode(
                ward,
                names,
                'Its containers may still run, so do not force-delete pods or tolerate the taint. To follow it',
              ),
        ],
      };
    },
  };
}

/** What a node that is down last said about a pod is out of date, so this comes before the pod's own symptoms. */
export const nodeDown: PodRule = (ward, { pod, events }) => {
  const name = pod.spec?.nodeName;
  const nodes = nodesOf(ward.look);
  if (!name || isFinished(pod)) return undefined;
  if (!nodes) return events.at(-1)?.reason === 'NodeNotReady' ? downNodes(ward, 'node-lost', [name]) : undefined;
  const node = nodes.get(name);
  const code = node ? ailmentOf(node) : 'node-lost';
  // A pod on the host's network needs no plugin. It may be the plugin, and its own fault is the one to show.
  if (!code || (code === 'node-network-down' && pod.spec?.hostNetwork)) return undefined;
  return downNodes(ward, code, [name]);
};
