import { refusals, withAge } from '../../drain/blockers.ts';
import {
  budgetsOfPod,
  budgetStateOf,
  disruptionsAllowed,
  readyCount,
  settingOf,
  type Budget,
  type BudgetState,
} from '../../drain/budgets.ts';
import { drainOf } from '../../drain/evictions.ts';
import { explainBudget, explainOverlap } from '../../drain/explain-budget.ts';
import { isDraining } from '../../drain/nodes.ts';
import type { Analyzer } from '../../engine/analyzer.ts';
import { unstick } from '../../findings/commands.ts';
import { scopeOf, type Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { about, needsChange } from '../../findings/live.ts';
import { forEachItem } from '../../graph/graph.ts';
import { BUDGETS } from '../../k8s/builtin-types.ts';
import { controllerOf } from '../../k8s/objects.ts';
import { changedAt } from '../../k8s/readiness.ts';
import { label, type Item } from '../../k8s/resource.ts';
import { listItems, nodesOf } from '../../snapshot/lookups.ts';
import { Reader } from '../../snapshot/reader.ts';
import { count, unique } from '../../text/words.ts';
import { podContextOf, type PodContext } from '../../workloads/context.ts';
import { indexWorkloads } from '../../workloads/workload-index.ts';

const mayRefuse = ({ object }: Item): boolean => disruptionsAllowed(object as Budget) < 1;

/** The findings of the nodes that are being drained, as far as they are about this budget. */
function onDrainingNodes(read: Reader, context: Context, { item, pods }: BudgetState): Finding[] {
  const nodes = read.optional(() => nodesOf(read));
  const draining = unique(pods.flatMap(({ spec }) => nodes?.get(spec?.nodeName ?? '') ?? [])).filter(isDraining);
  return read.flatMap(draining, (node) => {
    const drain = drainOf(read, context, node);
    const own = drain.evictions.filter(({ budgets }) =>
      budgets.some((each) => each.item.metadata.uid === item.metadata.uid),
    );
    const next = {
      text: 'To see all that holds up the drain, and how to finish it',
      command: unstick(context, 'node', node.metadata.name),
    };
    return refusals(drain, own).map(({ advice = [], affected, ...finding }) => ({
      ...finding,
      via: [],
      affected: [item, ...affected],
      advice: [...advice, next],
    }));
  });
}

function overlapOf(ctx: PodContext, { item, pods }: BudgetState): Finding | undefined {
  const shared = pods.filter((pod) => budgetsOfPod(ctx, pod).length > 1);
  const budgets = shared[0] ? budgetsOfPod(ctx, shared[0]).map((each) => budgetStateOf(ctx, each)) : [];
  return shared[0] && about(item, 'budget-overlap', { ...explainOverlap(ctx, budgets, shared), notStuck: 'harmless' });
}

const refusing = forEachItem((read, context, item) => {
  if (context.isDeeper) return undefined;
  const { namespace } = item.metadata;
  indexWorkloads(read, scopeOf(context, namespace));
  const ctx = podContextOf(read, context, namespace);
  const state = budgetStateOf(ctx, item.object as Budget);
  const overlap = overlapOf(ctx, state);
  if (!overlap && !state.problem) return undefined;
  const blocking = onDrainingNodes(read, context, state);
  // A scan that covers nodes reports these with their node.
  if (blocking.length > 0)
    return context.areas?.includes('nodes') ? undefined : blocking.map((each) => withAge(read, context, each));
  // A scan mentions an overlap once, with the first of its budgets.
  if (overlap) return context.named || overlap.subject.uid === item.metadata.uid ? overlap : undefined;
  const parts = explainBudget(ctx, state, state.pods);
  if (context.areas?.length && !read.optional(() => nodesOf(read))) {
    const summary = `${label(item)} allows no eviction. The nodes could not be read, so it may hold up a drain.`;
    return about(item, parts.code, { notStuck: 'unknown', summary });
  }
  if (context.areas?.length)
    return state.problem === 'used-up' || controllerOf(item)
      ? undefined
      : about(item, parts.code, {
          notStuck: 'harmless',
          summary: `${label(item)} would block the drain of a node.`,
          advice: [{ text: 'To see why', command: unstick(context, 'pdb', item.metadata.name, '-n', namespace ?? '') }],
        });
  const evidence = [...parts.evidence, 'None of its pods is on a node that is known to be cordoned.'];
  // Pods that are not ready are a problem today. A strict budget becomes one only with a drain.
  const age =
    parts.because.length > 0
      ? needsChange(read, context, changedAt(item.object, 'DisruptionAllowed'))
      : { notStuck: 'harmless' as const };
  return about(item, parts.code, { ...parts, evidence, ...age });
});

/** Explains a PodDisruptionBudget. The node analyzer reports those that hold up a drain. */
export const budgetAnalyzer: Analyzer = {
  kinds: [BUDGETS],
  status: (item) => ({
    state: mayRefuse(item) ? 'InProgress' : 'Current',
    note: `${settingOf(item.object as Budget)}, allows ${count(disruptionsAllowed(item.object as Budget), 'eviction')}`,
  }),
  rules: [refusing],
  describe(read, context, item) {
    const state = budgetStateOf(podContextOf(read, context, item.metadata.namespace), item.object as Budget);
    return state.pods.length === 0
      ? `${label(item)} selects no running pod, so it protects nothing.`
      : `${label(item)} has ${settingOf(state.budget)} and ${readyCount(state)}. It allows ${count(state.allowed, 'eviction')} now.`;
  },
  area: 'workloads',
  scan(read, _context, namespace) {
    // Two budgets on one pod block it, although each may allow an eviction.
    const byNamespace = Map.groupBy(listItems(read, BUDGETS, namespace), ({ metadata }) => metadata.namespace);
    return [...byNamespace.values()].flatMap((budgets) => (budgets.length > 1 ? budgets : budgets.filter(mayRefuse)));
  },
};
