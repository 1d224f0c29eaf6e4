import { isBuiltIn, lookUp } from '../../catalogue/catalogue.ts';
import { domainOf, managersOf, provisionerOf } from '../../controllers/names.ts';
import { judge } from '../../controllers/verdict.ts';
import { targetKey, type Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { requireForce, runRule } from '../../findings/rule.ts';
import { blockersFor, contentOf, isTarget, itemsOf, type Graph, type GraphNode, type Rule } from '../../graph/graph.ts';
import { namespacesBelow } from '../../impact/owners.ts';
import { deletionStartedAt, finalizersOf, isTerminating } from '../../k8s/objects.ts';
import { labelsOf, typeName, type Item } from '../../k8s/resource.ts';
import { isComplete } from '../../snapshot/inventory.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { specFinalizersOf } from '../../steps/change.ts';
import { capital, duration, unique } from '../../text/words.ts';
import { stoppedController } from './controller-stopped.ts';
import { workingController } from './controller-working.ts';
import { withSteps, type JudgedFinalizer } from './judged-finalizer.ts';

/** Looks for the controller of each finalizer that waits for a controller's cleanup. */
export const controller: Rule = (read, context, graph) => {
  const pairs = graph.nodes.flatMap((node) =>
    awaitedBy(graph, node).map((finalizer) => ({ ...node, finalizer, managers: managersOf(node.item, finalizer) })),
  );
  const groups = Map.groupBy(pairs, ({ item, finalizer, managers }) =>
    [finalizer, typeName(item.type), item.metadata.namespace, provisionerOf(item), ...managers].join(' '),
  );
  return read.flatMap([...groups.values()], (group) =>
    runRule(read, () => {
      if (!group[0]) return [];
      const [{ item: first, finalizer, managers }, items] = [group[0], itemsOf(group)];
      const entry = lookUp(finalizer, first.type.kind);
      const judgement = judge(read, { item: first, finalizer, managers, entry }, items);
      const found = withSteps(context, graph, { ...judgement, finalizer, first, items, entry });
      const live = namespacesBelow(read, items).items.filter(
        (each) => !isTerminating(each) && !graph.nodes.some(({ item }) => item.metadata.uid === each.metadata.uid),
      );
      return findingsOf(read, context, graph, found).map((finding) =>
        live.length > 0 ? withOwnedNamespaces(finding, live) : finding,
      );
    }),
  );
};

/** If the object owns namespaces, the garbage collector deletes them too. That is harm beyond the target. */
function withOwnedNamespaces(finding: Finding, namespaces: readonly Item[]): Finding {
  const warning = `This object owns ${labelsOf(namespaces, 10)}. When it is deleted, Kubernetes deletes those too, with all their content.`;
  const keep = { text: 'To keep such a namespace, first remove this owner from its metadata.ownerReferences.' };
  const isRemoving = finding.steps?.some(({ kind }) => kind === 'write');
  const advice = [...(finding.advice ?? []), ...(isRemoving ? [keep] : [])];
  return requireForce({ ...finding, advice }, warning, 'To delete those namespaces too');
}

function awaitedBy(graph: Graph, node: GraphNode): string[] {
  const { item, deletionState } = node;
  if (deletionState === 'live') return [];
  let finalizers = finalizersOf(item);
  if (graph.of === 'namespace' && graph.namespace && isTarget(graph, item)) {
    const inSpec = specFinalizersOf(graph.namespace);
    // Without `kubernetes`, only these keep the namespace. Removing them would leave its content as orphans.
    if (!inSpec.includes('kubernetes') && (contentOf(graph).length > 0 || !isComplete(graph))) return [];
    finalizers = [...finalizers, ...inSpec];
  }
  const isGuarding = (finalizer: string): boolean => {
    const blockers = blockersFor(node, finalizer);
    return blockers !== undefined && (blockers.items.length > 0 || !isComplete(blockers));
  };
  return unique(finalizers).filter((finalizer) => !isBuiltIn(finalizer, item.type.kind) && !isGuarding(finalizer));
}

function findingsOf(read: Reader, context: Context, graph: Graph, found: JudgedFinalizer): Finding[] {
  const { base, entry, finalizer, remove } = found;
  const domain = domainOf(finalizer) ?? finalizer;
  const owner = capital(entry?.owner.name ?? `the controller of ${domain}`);
  switch (found.verdict) {
    case 'gone': {
      const missing = entry ? `${owner} is gone` : `No controller was found for ${domain}`;
      const summary = `${missing}, so nothing will ever remove its finalizers.`;
      const unused = '--cleanup=run has no controller to start, so the cleanup does not run.';
      const evidence = context.options.cleanup === 'run' ? [...base.evidence, unused] : base.evidence;
      const gone = { ...base, code: 'controller-gone', summary, evidence } as const;
      if (!entry?.forced)
        return [{ ...gone, state: 'fixable', steps: remove('lossy'), prevention: preventionOf(found) }];
      const offer = `Removing ${finalizer} is dangerous. ${entry.leaves} To remove it anyway`;
      const [groupKey, advice] = [`${base.groupKey} ${finalizer}`, [{ text: entry.properFix }]];
      return [{ ...gone, groupKey, advice, state: 'blocked', forcedSteps: { offer, steps: remove('forced') } }];
    }
    case 'unknown': {
      const summary = `${owner} may be running where this plugin cannot see it, so its finalizers are not removed.`;
      const steps = remove('forced', 'The controller may still be running.');
      const forcedSteps = { offer: 'If you are sure that the controller is gone', steps };
      const decision = waitWhileYoung(read, context, graph, found);
      const unknown = { ...base, code: 'controller-unknown', summary, ...decision } as const;
      if (context.options.cleanup !== 'run' || !found.isIncomplete) return [{ ...unknown, forcedSteps }];
      // With --cleanup=run, --force is meant for starting the controller. A failed read must not turn that into a skipped cleanup.
      const text =
        '--cleanup=run needs the reads that failed, to find the controller. If you are sure that the controller is gone, use --force without --cleanup.';
      return [{ ...unknown, advice: [...base.advice, { text }] }];
    }
    case 'working':
      return [workingController(read, context, found)];
    case 'stopped':
      return stoppedController(read, context, graph, found);
  }
}

/** Until --stuck-after has passed, the controller may still finish, or its last Lease may expire. */
function waitWhileYoung(
  read: Reader,
  { options, progress }: Context,
  graph: Graph,
  found: JudgedFinalizer,
): Pick<Finding, 'state' | 'steps'> {
  const { stuckAfter, finalize } = options;
  // A controller may handle its objects one at a time, so any progress restarts the time.
  const movedAt = progress[targetKey(graph.target)]?.movedAt ?? 0;
  const isYoung = found.items.some(
    (item) => read.now < Math.max(deletionStartedAt(item) ?? read.now, movedAt) + stuckAfter,
  );
  if (!isYoung || finalize || graph.of === 'orphans') return { state: 'blocked' };
  const action = `Give the controller time to clean up {} (--stuck-after ${duration(stuckAfter)})`;
  return { state: 'waiting', steps: [{ ...found.wait, action }] };
}

function preventionOf({ entry, first, finalizer }: JudgedFinalizer): string | undefined {
  if (entry) return entry.owner.workloads.length > 0 && !first.type.group ? undefined : `Next time: ${entry.properFix}`;
  return `Next time, delete the objects with the finalizer ${finalizer} while their controller is still running.`;
}
