// What the eviction of each pod on a node would meet.
import { dryRunOf, tryOut, type Outcome } from '../admission/dry-runs.ts';
import { CONVENTIONS } from '../catalogue/conventions.ts';
import { isDuringRun, type Context } from '../findings/context.ts';
import { fixWrite } from '../findings/live.ts';
import { NODES, PODS } from '../k8s/builtin-types.ts';
import { failedWebhook, isBudgetRefusal, isDenial } from '../k8s/failure.ts';
import { controllerOf, deletionStartedAt, isTerminating, timeAt } from '../k8s/objects.ts';
import { isFinished, isServing, type Node, type Pod } from '../k8s/pods.ts';
import { itemOf, wholeItem, type Item } from '../k8s/resource.ts';
import { Reader } from '../snapshot/reader.ts';
import type { Risk, Write } from '../steps/step.ts';
import { podContextOf, type PodContext } from '../workloads/context.ts';
import { indexWorkloads, type Workload } from '../workloads/workload-index.ts';
import { budgetsOfPod, budgetStateOf, countsAgainst, type BudgetState } from './budgets.ts';
import { Room, volumesOfPod } from './room.ts';

/** With more groups of pods than this, the answer for the rest is computed from the status of their budgets. */
const MOST_DRY_RUNS = 300;
/** After its grace period, a pod that this run has evicted gets at least this long to disappear. */
const DISAPPEARS_WITHIN = 30_000;

export interface Eviction {
  readonly pod: Pod;
  readonly item: Item;
  readonly workload?: Workload;
  readonly budgets: readonly BudgetState[];
  /** Who refuses it now. */
  readonly refusedBy?: 'budget' | 'overlap' | 'server';
  /** The server's answer, if no budget explains it. */
  readonly message?: string;
  readonly isBare: boolean;
  /** The volumes whose data is deleted with the pod. */
  readonly localVolumes: readonly string[];
  readonly protection?: (typeof CONVENTIONS.doNotDisrupt)[number];
  /** Why no other node can take the pod that replaces it. */
  readonly noRoom?: string;
}

export interface Drain {
  readonly ctx: PodContext;
  readonly node: Node;
  readonly item: Item;
  readonly evictions: readonly Eviction[];
  /** The pods that are Terminating, by whether they should be gone by now. */
  readonly stopping: readonly Item[];
  readonly overdue: readonly Item[];
}

/** As with kubectl, static pods and the pods of DaemonSets stay. A finished pod holds nothing up. */
const mustLeave = (pod: Pod): boolean =>
  !pod.metadata.annotations?.['kubernetes.io/config.mirror'] &&
  !['DaemonSet', 'Node'].includes(controllerOf(pod)?.kind ?? '') &&
  (isTerminating(pod) || !isFinished(pod));

export const evictionWrite = (
  { pod }: Pick<Eviction, 'pod'>,
  risk: Risk = 'lossy',
  ...effects: (string | undefined)[]
): Write => fixWrite(itemOf(PODS, pod), { op: 'evict' }, risk, 'Evict {}', ...effects);

function refusalFor(
  budgets: readonly BudgetState[],
  pod: Pod,
  outcome: Outcome | undefined,
): Pick<Eviction, 'refusedBy' | 'message'> {
  const [first, second] = budgets;
  // The eviction API of Kubernetes 1.25 ignores a budget with an empty selector, and any release trusts an outdated status.
  if (outcome?.result) return first && isServing(pod) && first.allowed < 1 ? { refusedBy: 'budget' } : {};
  const [failure] = outcome?.failures ?? [];
  if (failure && (isDenial(failure) || failedWebhook(failure) || (isBudgetRefusal(failure) && !first)))
    return { refusedBy: 'server', message: failure.message };
  if (second) return { refusedBy: 'overlap' };
  // A dry run needs the permission to evict. Without an answer, the status of the budget decides.
  const isRefused =
    first && ((failure && isBudgetRefusal(failure)) || (countsAgainst(first.budget, pod) && first.allowed < 1));
  return isRefused ? { refusedBy: 'budget' } : {};
}

function evictionsOf(ctx: PodContext, pods: readonly Pod[]): Eviction[] {
  const { read, context, workloadIndex } = ctx;
  const covered = read.each(pods, (pod) => ({
    pod,
    budgets: budgetsOfPod(ctx, pod).map((budget) => budgetStateOf(ctx, budget)),
  }));
  const alike = Map.groupBy(covered, ({ pod, budgets }) =>
    [
      controllerOf(pod)?.uid ?? pod.metadata.uid,
      isServing(pod),
      ...budgets.map(({ item }) => item.metadata.uid),
    ].join(),
  );
  return read.flatMap([...alike.values()], (same) => {
    const [first] = same;
    const isTried = first && read.isAmongFirst('evictions', MOST_DRY_RUNS, first.pod.metadata.uid);
    const outcome = isTried ? tryOut(read, context, dryRunOf(evictionWrite(first))) : undefined;
    return same.map(({ pod, budgets }) => ({
      pod,
      item: wholeItem(PODS, pod),
      workload: workloadIndex.byUid.get(pod.metadata.uid),
      budgets,
      ...refusalFor(budgets, pod, outcome),
      isBare: !controllerOf(pod),
      localVolumes: (pod.spec?.volumes ?? []).flatMap(({ name, emptyDir, ephemeral }) =>
        (emptyDir ?? ephemeral) ? name : [],
      ),
      protection: CONVENTIONS.doNotDisrupt.find(
        ({ annotation, value }) => pod.metadata.annotations?.[annotation] === value,
      ),
    }));
  });
}

/** The pods that can go at once are placed first, because they take the room first. */
function withRoom(ctx: PodContext, node: Node, evictions: readonly Eviction[]): Eviction[] {
  const [room] = ctx.read.all(
    () => new Room(ctx, node.metadata.name),
    () => ctx.read.each(evictions, ({ pod }) => volumesOfPod(ctx, pod)),
  );
  return evictions
    .toSorted((a, b) => Number(a.refusedBy !== undefined) - Number(b.refusedBy !== undefined))
    .map((each) => {
      const isBeside = each.refusedBy === 'budget' && each.budgets[0]?.problem === 'too-strict';
      return each.isBare ? each : { ...each, noRoom: room.place(each.pod, isBeside) };
    });
}

export function drainOf(read: Reader, given: Context, node: Node): Drain {
  const context = { ...given, isClusterWide: true };
  const { options } = context;
  const { pods: all } = indexWorkloads(read, undefined);
  const ctx = podContextOf(read, context, undefined);
  const byNode = read.once('pods to drain', () => Map.groupBy(all.filter(mustLeave), ({ spec }) => spec?.nodeName));
  const {
    live = [],
    stopping = [],
    overdue = [],
  } = Object.groupBy(byNode.get(node.metadata.name) ?? [], (pod) => {
    if (!isTerminating(pod)) return 'live';
    const isOurs = isDuringRun(context, deletionStartedAt(pod) ?? 0);
    const limit = timeAt(pod.metadata.deletionTimestamp) + Math.max(options.stuckAfter, isOurs ? DISAPPEARS_WITHIN : 0);
    return read.now >= limit ? 'overdue' : 'stopping';
  });
  const items = (pods: readonly Pod[]): Item[] => pods.map((pod) => wholeItem(PODS, pod));
  const evictions = live.length > 0 ? withRoom(ctx, node, evictionsOf(ctx, live)) : [];
  return { ctx, node, item: wholeItem(NODES, node), evictions, stopping: items(stopping), overdue: items(overdue) };
}
