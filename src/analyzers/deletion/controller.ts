import { isBuiltIn, lookUp } from '../../catalogue/catalogue.ts';
import { entryWith } from '../../catalogue/user-entries.ts';
import { keyOfQuestion, type Question } from '../../controllers/hints.ts';
import { domainOf } from '../../controllers/names.ts';
import { judge } from '../../controllers/verdict.ts';
import type { Context } from '../../findings/context.ts';
import type { Finding, Verdict } from '../../findings/finding.ts';
import { requireForce, runRule } from '../../findings/rule.ts';
import { blockersFor, contentOf, isTarget, type Graph, type GraphNode, type Rule } from '../../graph/graph.ts';
import { finalizersOf } from '../../k8s/objects.ts';
import { isComplete } from '../../snapshot/inventory.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { specFinalizersOf } from '../../steps/change.ts';
import { capital, unique } from '../../text/words.ts';
import { stoppedController } from './controller-stopped.ts';
import { unknownController } from './controller-unknown.ts';
import { workingController } from './controller-working.ts';
import { withSteps, type JudgedFinalizer } from './judged-finalizer.ts';

/** Looks for the controller of each finalizer that waits for a controller's cleanup. */
export const controller: Rule = (read, context, graph) => {
  const questions = graph.nodes.flatMap((node) =>
    awaitedBy(graph, node).map((finalizer): Question => {
      return { item: node.item, finalizer, entry: entryWith(read.userEntries, finalizer, node.item.type) };
    }),
  );
  return read.flatMap([...Map.groupBy(questions, keyOfQuestion).values()], (group) =>
    runRule(read, () => {
      if (!group[0]) return [];
      const [question, items] = [group[0], group.map(({ item }) => item)];
      const { item: first, finalizer, entry } = question;
      const own = lookUp(finalizer, first.type);
      const [judgement, without] = read.each(entry === own ? [entry] : [entry, own], (each) =>
        judge(read, { ...question, entry: each }, items, !context.skipsLogs),
      );
      if (!judgement) return [];
      const found = withSteps(context, graph, { ...judgement, finalizer, first, items, entry });
      return findingsOf(read, context, graph, found).map((finding) =>
        without ? withSameRisk(finding, judgement.verdict, without.verdict) : finding,
      );
    }),
  );
};

/** A user's catalogue entry can change the verdict. But a step that needs --force without it still needs --force. */
function withSameRisk(finding: Finding, verdict: Verdict, without: Verdict): Finding {
  const isLower = without !== 'gone' && verdict !== without && (without !== 'stopped' || verdict === 'gone');
  const warning = `Without your catalogue entry the verdict is "${without}", and an entry never lowers a risk.`;
  return isLower ? requireForce(finding, warning, 'If you are sure that your entry is right') : finding;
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
  return unique(finalizers).filter((finalizer) => !isBuiltIn(finalizer, item.type) && !isGuarding(finalizer));
}

function findingsOf(read: Reader, context: Context, graph: Graph, found: JudgedFinalizer): Finding[] {
  const { verdict, controller } = found;
  if (verdict === 'gone') return [goneController(context, found)];
  if (verdict === 'stopped') return stoppedController(read, context, graph, found);
  return [
    controller
      ? workingController(read, context, graph, found, controller)
      : unknownController(read, context, graph, found),
  ];
}

function goneController(context: Context, found: JudgedFinalizer): Finding {
  const { base, entry, owner, finalizer, remove } = found;
  const missing = entry
    ? `${capital(owner)} is gone`
    : `No controller was found for ${domainOf(finalizer) ?? finalizer}`;
  const summary = `${missing}, so nothing will ever remove its finalizers.`;
  const unused = '--cleanup=run has no controller to start, so the cleanup does not run.';
  const evidence = context.options.cleanup === 'run' ? [...base.evidence, unused] : base.evidence;
  const gone = { ...base, code: 'controller-gone', summary, evidence } as const;
  if (!entry?.forced) return { ...gone, state: 'fixable', steps: remove('lossy'), prevention: preventionOf(found) };
  const offer = `Removing ${finalizer} is dangerous. ${found.leaves(false)} To remove it anyway`;
  const [groupKey, advice] = [`${base.groupKey} ${finalizer}`, entry.properFix ? [{ text: entry.properFix }] : []];
  return { ...gone, groupKey, advice, state: 'blocked', forcedSteps: { offer, steps: remove('forced') } };
}

function preventionOf({ entry, first, finalizer }: JudgedFinalizer): string | undefined {
  if (entry?.properFix) return entry.owner.workloads && !first.type.group ? undefined : `Next time: ${entry.properFix}`;
  return `Next time, delete the objects with the finalizer ${finalizer} while their controller is still running.`;
}
