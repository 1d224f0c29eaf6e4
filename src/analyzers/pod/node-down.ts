import { nodeItem, nodeProblemOf, type NodeProblem } from '../../k8s/nodes.ts';
import { nodesWith } from '../../snapshot/lookups.ts';
import type { PodContext } from '../../workloads/context.ts';
import { describeNode } from '../../workloads/messages.ts';
import { nodeFault, type PodRule, type Problem } from '../../workloads/problem.ts';

/** The node analyzer explains these nodes. The evidence and advice here are for a user who cannot read nodes. */
export function downNodes(ctx: PodContext, code: NodeProblem, names: readonly string[]): Problem {
  const known = nodesWith(ctx.read, names);
  const problem: Problem = { ...nodeFault(ctx, code, names), summary: ({ nodes }) => `${nodes} is not ready.` };
  if (known) return { ...problem, because: names.map((name) => nodeItem(name, known.get(name))) };
  const text =
    'Do not force-delete the pods, because their containers may still be running. Ask someone who can read nodes to run';
  return {
    ...problem,
    evidence: ['The pods have a NodeNotReady event. The node itself could not be read.'],
    advice: [describeNode(ctx, text, names[0])],
  };
}

/** This rule comes first, because the status of a pod is out of date while its node is down. */
export const nodeDown: PodRule = (ctx, { pod, events }) => {
  const name = pod.spec?.nodeName;
  const nodes = nodesWith(ctx.read, [name ?? '']);
  if (!name) return undefined;
  if (!nodes) return events.at(-1)?.reason === 'NodeNotReady' ? downNodes(ctx, 'node-lost', [name]) : undefined;
  const code = nodeProblemOf(nodes.get(name));
  // A hostNetwork pod needs no network plugin. It may be the plugin's own pod, so its own error must be shown.
  if (!code || (code === 'node-network-down' && pod.spec?.hostNetwork)) return undefined;
  return downNodes(ctx, code, [name]);
};
