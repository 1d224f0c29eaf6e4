import { dryRunOf, lacksNamespace, tryOut } from '../../admission/dry-runs.ts';
import { orphansSummary } from '../../admission/missing-namespace.ts';
import { kubectl } from '../../findings/commands.ts';
import { targetKey, type Context } from '../../findings/context.ts';
import type { Observation } from '../../findings/finding.ts';
import { itemsOf, pendingIn, type Graph, type Namespace, type Rule } from '../../graph/graph.ts';
import { deletion } from '../../graph/steps.ts';
import { finalizersOf } from '../../k8s/objects.ts';
import { labelsOf, referenceTo, type Address, type Item } from '../../k8s/resource.ts';
import { inventoryOf, isComplete } from '../../snapshot/inventory.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { TEMPORARY } from '../../steps/recreation.ts';
import type { Write } from '../../steps/step.ts';
import { claimantOf, newcomersAmong } from './newcomers.ts';
import { notFullySeen } from './unreadable.ts';

export const predates = (temporary: Namespace, { metadata }: Item): boolean =>
  (metadata.creationTimestamp ?? '') < (temporary.metadata.creationTimestamp ?? '');

/** Objects in a namespace that no longer exists. They are deleted before it is re-created, so none starts again. */
export const orphans: Rule = (read, context, graph) => {
  if (graph.of !== 'orphans') return [];
  const { name } = graph.target;

  const added = newObjectsIn(read, context, graph);
  const claimant = graph.namespace && claimantOf(graph.namespace);
  if (added.length > 0 || claimant) {
    const command = kubectl(context, 'label', 'namespace', name, `${TEMPORARY}-`);
    const advice = [{ text: 'To keep the namespace, remove the label that marks it as temporary', command }];
    const evidence =
      added.length > 0
        ? `New objects have appeared in the temporary namespace: ${labelsOf(added, 3, name)}.`
        : `The namespace was temporary, but ${claimant ?? ''}.`;
    return [{ ...reused(graph.target, evidence), affected: added, advice }];
  }
  // The temporary namespace is deleted only after a check for new objects, and that check needs every list.
  const cannotCheck =
    graph.nodes.some(({ item }) => finalizersOf(item).length > 0) &&
    graph.gaps.some(({ failure }) => failure.code !== 503);
  if (cannotCheck || (graph.nodes.length === 0 && !isComplete(graph))) return [notFullySeen(graph.target, graph, [])];
  const state = graph.namespace ? 'was created temporarily, to delete them' : 'does not exist, but has objects';
  return [
    {
      groupKey: name,
      subject: referenceTo(graph.target),
      code: 'orphaned-objects',
      summary: orphansSummary(name),
      evidence: [`namespace/${name} ${state}.`],
      affected: itemsOf(graph.nodes),
      state: 'fixable',
      steps: deletes(read, context, graph),
      prevention: 'Next time, fix what blocks a namespace instead of emptying its finalizers.',
    },
  ];
};

/** A policy or a webhook with a namespaceSelector needs the namespace even for a DELETE, so those come later. */
function deletes(read: Reader, context: Context, graph: Graph): Write[] {
  const consequence = 'Its namespace no longer exists. A backup is saved first.';
  const writes = pendingIn(graph).map((item) => deletion(context, graph, item, 'lossy', consequence));
  if (context.mode === 'scan') return writes;
  return read.each(writes, (write) =>
    lacksNamespace(tryOut(read, context, dryRunOf(write))) ? { ...write, stage: 'nudge' } : write,
  );
}

export function reused(target: Address, evidence: string): Observation {
  const summary = `Someone is using the namespace ${target.name} again, so it is not changed.`;
  const cause = { code: 'namespace-reused', groupKey: target.name, subject: referenceTo(target) } as const;
  return { ...cause, summary, evidence: [evidence], affected: [], state: 'blocked' };
}

function newObjectsIn(read: Reader, { progress }: Context, { namespace, target }: Graph): Item[] {
  if (!namespace) return [];
  const { items } = read.track(() => inventoryOf(read, target.name)).value;
  return newcomersAmong(items, (item) => predates(namespace, item), targetKey(target) in progress);
}
