// Why a disruption budget allows no eviction, and what its owner can change.
import type { Advice, Finding } from '../findings/finding.ts';
import { PODS, uidsOf } from '../k8s/builtin-types.ts';
import { formatSelector } from '../k8s/labels.ts';
import { conditionOf, controllerOf } from '../k8s/objects.ts';
import { isServing, podLabel, type Pod } from '../k8s/pods.ts';
import { label, labelsOf, referenceTo } from '../k8s/resource.ts';
import { minorVersion } from '../snapshot/lookups.ts';
import { replicasBeforeDrain } from '../steps/marks.ts';
import { count, listOf } from '../text/words.ts';
import type { PodContext } from '../workloads/context.ts';
import { quoted, suggest, suggestChange } from '../workloads/messages.ts';
import { alwaysAllowsUnready, desiredAt, hasSyncFailed, readyCount, settingOf, type BudgetState } from './budgets.ts';

const patchBudget = (ctx: PodContext, { item }: BudgetState, text: string, spec: object): Advice =>
  suggestChange(ctx, item, text, 'patch', '--type=merge', '-p', JSON.stringify({ spec }));

function relax(ctx: PodContext, state: BudgetState): Advice {
  const { budget, size, item, workloads } = state;
  const owner = controllerOf(item);
  if (owner)
    return {
      text: `${label(owner)} owns this budget, and its controller would revert a change. Prepare the maintenance there, for example by adding an instance or by moving the primary.`,
    };
  const hasFailed = workloads.some((each) => ctx.context.abandoned?.has(each.item.metadata.uid));
  if (hasFailed)
    return {
      text: 'Do not relax the budget yet. A new pod did not become ready, so an evicted pod may not be replaced.',
    };
  const risk =
    size === 1
      ? 'the application is down while its only pod moves'
      : `only ${size - 1} of ${size} pods serve while one moves`;
  const spec = budget.spec?.maxUnavailable === undefined ? { minAvailable: size - 1 } : { maxUnavailable: 1 };
  return patchBudget(
    ctx,
    state,
    `The budget's owner can change it to allow one eviction. Warning: with this change, ${risk}. If they accept that`,
    spec,
  );
}

function unreadyAdvice(ctx: PodContext, state: BudgetState, unready: readonly Pod[]): Advice[] {
  if (unready.length === 0 || alwaysAllowsUnready(state.budget)) return [];
  const text =
    "Evicting a pod that is not ready costs nothing, because it serves no traffic. The budget's owner can allow that";
  // Older servers drop the field without an error.
  return minorVersion(ctx.read) < 27
    ? [{ text: `${text} with unhealthyPodEvictionPolicy: AlwaysAllow, from Kubernetes 1.27 on.` }]
    : [patchBudget(ctx, state, text, { unhealthyPodEvictionPolicy: 'AlwaysAllow' })];
}

type BudgetParts = Required<
  Pick<Finding, 'code' | 'subject' | 'groupKey' | 'summary' | 'evidence' | 'advice' | 'because'>
>;

/** `held`: the pods that someone wants to evict. */
export function explainBudget(ctx: PodContext, state: BudgetState, held: readonly Pod[]): BudgetParts {
  const { budget, item, pods, workloads, size, problem = 'used-up' } = state;
  const name = label(item);
  const unready = pods.filter((pod) => !isServing(pod));
  const forUnready = unreadyAdvice(
    ctx,
    state,
    held.filter((pod) => !isServing(pod)),
  );
  const isShort = unready.length > 0 || pods.length < size;
  const base = {
    code: `budget-${problem}` as const,
    subject: referenceTo(item),
    groupKey: item.metadata.uid,
    because: isShort ? workloads.map((each) => each.item) : [],
  };
  const numbers = `With ${settingOf(budget)}, it needs ${count(desiredAt(budget, size), 'ready pod')} also during an eviction. It has ${readyCount(state)}.`;
  if (problem === 'too-strict')
    return {
      ...base,
      summary: `${name} can never allow an eviction, so waiting cannot help.`,
      evidence: [numbers],
      advice: [...forUnready, relax(ctx, state)],
    };
  if (problem === 'failing') {
    const { message } = conditionOf(budget, 'DisruptionAllowed') ?? {};
    const text = `${settingOf(budget)} needs pods whose controller has a number of replicas, which Jobs, DaemonSets and bare pods lack. The budget's owner can correct its selector, or set minAvailable to a number`;
    return {
      ...base,
      summary: `${name} allows no eviction, because Kubernetes cannot compute its status.`,
      evidence: [
        hasSyncFailed(budget)
          ? quoted('Its condition says', message)
          : `It selects ${count(pods.length, 'pod')}, but expects none.`,
      ],
      advice: [suggestChange(ctx, item, text, 'edit')],
    };
  }
  const scaled = workloads.find(({ object }) => replicasBeforeDrain(object) !== undefined);
  if (scaled && isShort)
    return {
      ...base,
      code: 'drain-replica-failed',
      summary: `The extra replica that a drain added to ${label(scaled.item)} has not become ready, so the old pod is not evicted.`,
      evidence: [],
      advice: [{ text: 'Fix what keeps a new pod from starting. Until then, no eviction of this workload is safe.' }],
    };
  const why =
    unready.length > 0
      ? 'pods that are not ready have used it up'
      : isShort
        ? `some of its pods ${ctx.read.tryList(PODS, { namespace: ctx.workloadIndex.namespace }).ok ? 'do not exist' : 'were not found'}`
        : 'its status is not up to date';
  return {
    ...base,
    summary: `${name} allows no eviction now, because ${why}.`,
    evidence: [numbers, ...(unready.length > 0 ? [`Not ready: ${listOf(unready.map(podLabel))}.`] : [])],
    advice: [
      {
        text: isShort
          ? 'It allows evictions again when enough of its pods are ready.'
          : 'This passes within seconds, if kube-controller-manager runs.',
      },
      ...forUnready,
    ],
  };
}

export function explainOverlap(ctx: PodContext, budgets: readonly BudgetState[], pods: readonly Pod[]): BudgetParts {
  const items = budgets.map(({ item }) => item);
  const { item } = budgets[0] as BudgetState;
  const { namespace = '' } = item.metadata;
  return {
    code: 'budget-overlap',
    subject: referenceTo(item),
    groupKey: [...uidsOf(items)].join(),
    because: [],
    summary: `${labelsOf(items, 3, namespace)} in ${namespace} select the same pods. Kubernetes refuses to evict a pod that has more than one budget.`,
    evidence: [
      ...budgets
        .slice(0, 3)
        .map(
          (each) =>
            `${label(each.item, namespace)} selects ${formatSelector(each.budget.spec?.selector) || 'every pod'}.`,
        ),
      `More than one of them covers ${listOf(pods.map(podLabel))}.`,
    ],
    advice: [
      suggest(
        ctx,
        'Their owners must narrow a selector or delete a budget, so that each pod has only one. To compare them',
        'get',
        'pdb',
        ...items.map(({ metadata }) => metadata.name),
        '-n',
        namespace,
        '-o',
        'yaml',
      ),
    ],
  };
}
