// The steps of --fix drain.
import { fixWrite, waitUntil } from '../findings/live.ts';
import { untilGone } from '../graph/steps.ts';
import { controllerOf, createdAt } from '../k8s/objects.ts';
import { isServing } from '../k8s/pods.ts';
import type { Item } from '../k8s/resource.ts';
import type { Proposal, Wait, Write } from '../steps/step.ts';
import { listOf } from '../text/words.ts';
import type { Workload } from '../workloads/workload-index.ts';
import { countsAgainst, disruptionsAllowed, isRecovering, type BudgetState } from './budgets.ts';
import { evictionWrite, type Drain, type Eviction } from './evictions.ts';
import { extraReplica, whyNoExtraReplica } from './extra-replica.ts';
import { ignoresCordon, isCordoned } from './nodes.ts';

export interface DrainPlan {
  readonly steps: readonly Proposal[];
  /** The pods that the steps evict. */
  readonly evicted: ReadonlySet<Eviction>;
  /** The pods that this run has caused, and that would come back after every eviction. */
  readonly returned: readonly Eviction[];
}

/** Pods that one budget lets go one after another. `scaled` gets an extra replica for that time. */
interface Sequence {
  readonly state: BudgetState;
  readonly same: readonly Eviction[];
  readonly scaled?: Workload;
}

export const needsForce = ({ isBare, localVolumes, protection }: Eviction): boolean =>
  isBare || localVolumes.length > 0 || protection !== undefined;

function evict(eviction: Eviction, turn: number): Write {
  const { pod, isBare, localVolumes, protection, noRoom } = eviction;
  const effects = [
    isBare ? 'It has no controller, so nothing creates it again. Its manifest is saved first.' : undefined,
    localVolumes.length > 0
      ? `The data in its ${localVolumes.length > 1 ? 'volumes' : 'volume'} ${listOf(localVolumes)} is lost.`
      : undefined,
    protection && `This overrules its annotation ${protection.annotation}.`,
    controllerOf(pod)?.kind === 'Job' ? 'Its work is interrupted, and the Job may count that as a failure.' : undefined,
    noRoom && isServing(pod)
      ? `Warning: no other node has room (${noRoom}). The new pod stays Pending until one has, which can cause an outage.`
      : undefined,
  ].filter((each) => each !== undefined);
  const usual = 'Its containers are stopped, and its logs are lost. Its controller creates a new pod.';
  return {
    ...evictionWrite(eviction, needsForce(eviction) ? 'forced' : 'lossy', ...(effects.length > 0 ? effects : [usual])),
    turn,
  };
}

const untilStopped = (pods: readonly Item[]): Wait => ({ ...untilGone('gone', pods), action: 'Wait for {} to stop' });

/** Splits off the pods that their budget does not allow now, because the others use up its disruptions. */
function byTurn(evictions: readonly Eviction[]): { now: Eviction[]; later: Eviction[] } {
  const taken = new Map<BudgetState, number>();
  const { now = [], later = [] } = Object.groupBy(evictions, ({ pod, budgets: [state], refusedBy }) => {
    if (refusedBy) return 'later';
    if (!state || !countsAgainst(state.budget, pod)) return 'now';
    const used = taken.get(state) ?? 0;
    taken.set(state, used + 1);
    return used < Math.max(1, disruptionsAllowed(state.budget)) ? 'now' : 'later';
  });
  return { now, later };
}

export function planDrain({ ctx, node, item, evictions, stopping }: Drain, force: boolean): DrainPlan {
  const { startedAt = Infinity } = ctx.context;
  const returned = evictions.filter(
    ({ pod, workload }) => createdAt(pod) >= startedAt - 1000 && ignoresCordon(pod, workload),
  );
  const allowed = evictions.filter(
    (each) => (each.refusedBy ?? 'budget') === 'budget' && (force || !needsForce(each)) && !returned.includes(each),
  );
  const { now, later } = byTurn(allowed);
  const groups = [
    ...Map.groupBy(later, ({ budgets: [state], workload }) =>
      [state?.item.metadata.uid, workload?.item.metadata.uid].join(),
    ).values(),
  ];
  const sequences = ctx.read.flatMap(groups, (same): Sequence[] => {
    const [first] = same;
    const [state] = first?.budgets ?? [];
    if (!first || !state) return [];
    if (same.every(({ pod }) => isServing(pod)) && isRecovering(ctx, state)) return [{ state, same }];
    const fits =
      state.problem === 'too-strict' &&
      ctx.read.each(same, (each) => whyNoExtraReplica(ctx, each)).every((why) => !why);
    return fits ? [{ state, same, scaled: first.workload }] : [];
  });

  let turn = 1;
  const steps: Proposal[] = now.map((each) => evict(each, turn));
  for (const { state, same, scaled } of sequences) {
    const start = ++turn;
    for (const each of same) {
      const wait = waitUntil(
        state.item,
        { state: 'allows-eviction' },
        'Wait until a new pod is ready on another node, and {} allows an eviction',
        'remove',
      );
      steps.push({ ...wait, turn: ++turn }, evict(each, ++turn));
    }
    if (!scaled) continue;
    // If the ReplicaSet had not seen the eviction yet, scaling back could make it delete the new pod.
    steps.push({ ...untilStopped(same.map((each) => each.item)), stage: 'remove', turn: ++turn });
    steps.push(extraReplica(ctx, scaled, state, [start, ++turn]));
  }
  const evicted = new Set([...now, ...sequences.flatMap(({ same }) => same)]);
  const unawaited = [
    ...stopping,
    ...[...now, ...sequences.flatMap(({ same, scaled }) => (scaled ? [] : same))].map((each) => each.item),
  ];
  const mayReturn = [...evicted].some(({ pod, workload, isBare }) => !isBare && ignoresCordon(pod, workload));
  const settled = { state: 'settled', after: ctx.context.timings.watchAfterDrain } as const;
  const isUseful = evicted.size > 0 || evictions.length === 0;
  const cordon = { op: 'edit', fields: [{ field: ['spec', 'unschedulable'], to: true }] } as const;
  return {
    steps: [
      ...(isUseful && !isCordoned(node)
        ? [fixWrite(item, cordon, 'safe', 'Cordon {}', 'It gets no new pods until it is uncordoned.')]
        : []),
      ...steps,
      ...(unawaited.length > 0 ? [untilStopped(unawaited)] : []),
      ...(mayReturn ? [waitUntil(item, settled, 'Watch for new pods on {} that ignore the cordon', 'finalized')] : []),
    ],
    evicted,
    returned,
  };
}
