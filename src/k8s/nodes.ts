import { NODES } from './builtin-types.ts';
import { conditionOf, type KubeObject } from './objects.ts';
import { isTrue } from './readiness.ts';
import { wholeItem, type Item } from './resource.ts';

export type NodeProblem = 'node-lost' | 'node-runtime-unhealthy' | 'node-network-down';

/** Why a node cannot run or stop pods. A node that no longer exists counts as `node-lost`. */
export function nodeProblemOf(node: KubeObject | undefined): NodeProblem | undefined {
  const ready = conditionOf(node, 'Ready');
  if (ready?.status === 'True') return isTrue(node, 'NetworkUnavailable') ? 'node-network-down' : undefined;
  const message = ready?.message ?? '';
  if (/PLEG is not healthy|container runtime is down|runtime status check|RuntimeReady=false/.test(message))
    return 'node-runtime-unhealthy';
  return /NetworkPluginNotReady|NetworkReady=false/.test(message) ? 'node-network-down' : 'node-lost';
}

/** Also makes an item for a node that no longer exists, so that the node analyzer can report it. */
export const nodeItem = (name: string, node: KubeObject | undefined): Item =>
  node ? wholeItem(NODES, node) : { type: NODES, metadata: { name, uid: `deleted ${name}` } };
