import type { V1PodDisruptionBudget } from '@kubernetes/client-node';
import { isDuringRun } from '../findings/context.ts';
import { BUDGETS, PODS } from '../k8s/builtin-types.ts';
import { selects } from '../k8s/labels.ts';
import { conditionOf, createdAt, type Stored } from '../k8s/objects.ts';
import { isFinished, isLive, isServing, templateOf, type Pod } from '../k8s/pods.ts';
import { isObserved, isTrue, wantedPods } from '../k8s/readiness.ts';
import { wholeItem, type Item } from '../k8s/resource.ts';
import { listedIn } from '../snapshot/lookups.ts';
import { count } from '../text/words.ts';
import type { PodContext } from '../workloads/context.ts';
import { statusWord } from '../workloads/pod-status.ts';
import type { Workload } from '../workloads/workload-index.ts';

export type Budget = Stored<V1PodDisruptionBudget>;

/** A budget without a selector covers no pod, and one with an empty selector covers all pods of its namespace. */
export const coversLabels = ({ spec }: Budget, labels: Pod['metadata']['labels']): boolean =>
  spec?.selector !== undefined && selects(spec.selector, labels);

/** The budgets that the eviction API checks for a pod. It checks none for a pod that has not started. */
export function budgetsOfPod({ read, workloadIndex }: PodContext, pod: Pod): Budget[] {
  const all = listedIn<Budget>(read, BUDGETS, workloadIndex.namespace, pod.metadata.namespace) ?? [];
  return pod.status?.phase === 'Pending' ? [] : all.filter((budget) => coversLabels(budget, pod.metadata.labels));
}

export const disruptionsAllowed = (budget: Budget): number =>
  isObserved(budget) ? (budget.status?.disruptionsAllowed ?? 0) : 0;

export const alwaysAllowsUnready = ({ spec }: Budget): boolean => spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow';

/** Whether evicting this pod takes one of the allowed disruptions. */
export function countsAgainst(budget: Budget, pod: Pod): boolean {
  const { currentHealthy = 0, desiredHealthy = 0 } = budget.status ?? {};
  return isServing(pod) || !(alwaysAllowsUnready(budget) || (desiredHealthy > 0 && currentHealthy >= desiredHealthy));
}

/** How many pods must stay ready if the budget covers `size` pods. Kubernetes rounds percentages up. */
export function desiredAt({ spec }: Budget, size: number): number {
  const scaled = (value: string | number): number =>
    typeof value === 'number' ? value : Math.ceil((parseInt(value) * size) / 100);
  return spec?.maxUnavailable === undefined
    ? scaled(spec?.minAvailable ?? 0)
    : Math.max(0, size - scaled(spec.maxUnavailable));
}

export const settingOf = ({ spec }: Budget): string =>
  spec?.maxUnavailable === undefined
    ? `minAvailable ${spec?.minAvailable ?? 0}`
    : `maxUnavailable ${spec.maxUnavailable}`;

export interface BudgetState {
  readonly budget: Budget;
  readonly item: Item;
  /** The pods that it covers, without those that have finished or are stopping. */
  readonly pods: readonly Pod[];
  readonly workloads: readonly Workload[];
  /** How many pods it covers when none is missing. */
  readonly size: number;
  /** How many evictions it allows. That is less than its status says while a surplus pod is about to be removed. */
  readonly allowed: number;
  /** Why it allows no eviction, if that is so. */
  readonly problem?: 'failing' | 'too-strict' | 'used-up';
}

/** How many pods a budget covers when each workload has as many as it should. */
function sizeOf(budget: Budget, byWorkload: ReadonlyMap<Workload | undefined, readonly Pod[]>): number {
  // A selector can cover only some pods of a workload, such as the primary of a database.
  const wanted = [...byWorkload].map(([workload, own]) =>
    workload && workload.item.type !== PODS && coversLabels(budget, templateOf(workload.object).metadata?.labels)
      ? { size: wantedPods(workload.item.type.kind, workload.object), isExact: true }
      : { size: own.filter(isLive).length, isExact: false },
  );
  // The status can be behind, and with a number in minAvailable it also counts the pods that are stopping.
  const isCounted = typeof budget.spec?.minAvailable === 'number' || wanted.every(({ isExact }) => isExact);
  const expected = budget.status?.expectedPods ?? 0;
  return isCounted && expected > 0 ? wanted.reduce((sum, { size }) => sum + size, 0) : expected;
}

/** The same object for every caller in one diagnosis, so that it can be a key. */
export const budgetStateOf = (ctx: PodContext, budget: Budget): BudgetState =>
  ctx.read.once(`budget ${ctx.workloadIndex.namespace ?? ''} ${budget.metadata.uid}`, () => computeState(ctx, budget));

function computeState({ read, workloadIndex }: PodContext, budget: Budget): BudgetState {
  const byNamespace = read.once(`pods by namespace ${workloadIndex.namespace ?? ''}`, () =>
    Map.groupBy(
      workloadIndex.pods.filter((pod) => !isFinished(pod)),
      ({ metadata }) => metadata.namespace,
    ),
  );
  const covered = (byNamespace.get(budget.metadata.namespace) ?? []).filter((pod) =>
    coversLabels(budget, pod.metadata.labels),
  );
  const byWorkload = Map.groupBy(covered, ({ metadata }) => workloadIndex.byUid.get(metadata.uid));
  const [pods, size] = [covered.filter(isLive), sizeOf(budget, byWorkload)];
  const spare = Math.min(pods.filter(isServing).length, size) - desiredAt(budget, size);
  const allowed = Math.max(0, Math.min(disruptionsAllowed(budget), spare));
  const workloads = [...byWorkload.keys()].filter((each) => each !== undefined);
  const state = { budget, item: wholeItem(BUDGETS, budget), pods, workloads, size, allowed };
  if (pods.length === 0 || allowed > 0) return state;
  // The controller has not seen a new budget yet, which passes within a moment.
  if (!isObserved(budget) && !hasSyncFailed(budget)) return { ...state, problem: 'used-up' };
  if (hasSyncFailed(budget) || !budget.status?.expectedPods) return { ...state, problem: 'failing' };
  // All of its workloads are scaled to zero, so its pods are about to stop.
  if (size === 0) return { ...state, problem: 'used-up' };
  return { ...state, problem: desiredAt(budget, size) >= size ? 'too-strict' : 'used-up' };
}

export const hasSyncFailed = (budget: unknown): boolean =>
  conditionOf(budget, 'DisruptionAllowed')?.reason === 'SyncFailed';

/** The size is 0 if Kubernetes cannot compute it. */
export const readyCount = ({ pods, size }: BudgetState): string =>
  `${pods.filter(isServing).length} of ${count(size || pods.length, 'pod')} ready`;

/** The shortest time that a new pod gets, even with --stuck-after=0s. */
const STARTS_WITHIN = 10_000;

/** Whether a budget allows an eviction once the pods that are on their way are ready. Those that this run has caused get until --timeout. */
export function isRecovering(
  { read, context }: PodContext,
  { budget, problem, pods, workloads, size }: BudgetState,
): boolean {
  const { options } = context;
  const isStarting = (pod: Pod): boolean => {
    const age = read.now - createdAt(pod);
    if (!isDuringRun(context, createdAt(pod))) return age < options.stuckAfter;
    const isFailing = /Err|BackOff/.test(statusWord(pod)) || conditionOf(pod, 'PodScheduled')?.status === 'False';
    return !isFailing || age < Math.max(options.stuckAfter, STARTS_WITHIN);
  };
  const stuck = pods.filter((pod) => !isServing(pod) && !isStarting(pod));
  const isRefused = workloads.some(({ object }) => isTrue(object, 'ReplicaFailure'));
  const reachable = (isRefused ? Math.min(size, pods.length) : size) - stuck.length;
  // Without a status, the size may not be known yet.
  return problem !== 'failing' && (!isObserved(budget) || reachable > desiredAt(budget, size));
}
