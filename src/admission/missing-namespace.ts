import { unstick } from '../findings/commands.ts';
import type { Context } from '../findings/context.ts';
import type { Observation } from '../findings/finding.ts';
import type { Graph } from '../graph/graph.ts';
import { NAMESPACES } from '../k8s/builtin-types.ts';
import { referenceTo } from '../k8s/resource.ts';
import type { DryRunCheck } from './dry-runs.ts';

export const orphansSummary = (name: string): string =>
  `The namespace ${name} was force-deleted, but its objects are still stored. They reappear if someone creates a namespace of that name.`;

/** An orphan that blocks another object. A patch needs its namespace, which only the `orphans` command creates. */
export function blockingOrphan(
  context: Context,
  graph: Graph,
  { address: { namespace }, item, write }: DryRunCheck,
): Observation | undefined {
  if (graph.of === 'orphans' || !namespace || !item || !write) return undefined;
  return {
    code: 'orphaned-objects',
    groupKey: namespace,
    summary: orphansSummary(namespace),
    subject: referenceTo({ type: NAMESPACES, name: namespace }),
    evidence: [`namespace/${namespace} does not exist, so nothing in it can be changed.`],
    affected: [item],
    advice: [{ text: 'To delete them', command: unstick(context, 'orphans', namespace) }],
    state: 'blocked',
  };
}
