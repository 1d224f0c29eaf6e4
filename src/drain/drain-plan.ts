// The steps of --fix drain.
import { isDuringRun } from '../findings/context.ts';
import { fixWrite, waitUntil } from '../findings/live.ts';
import { untilGone } from '../graph/steps.ts';
import { JOBS, PODS } from '../k8s/builtin-types.ts';
import { controllerOf, createdAt } from '../k8s/objects.ts';
import { isServing } from '../k8s/pods.ts';
import type { Item } from '../k8s/resource.ts';
import { isAllowed } from '../plan/gate.ts';
import type { Proposal, Until, Wait, Write } from '../steps/step.ts';
import { listOf } from '../text/words.ts';
import type { PodContext } from '../workloads/context.ts';
import type { Workload } from '../workloads/workload-index.ts';
import { countsAgainst, isRecovering, type BudgetState } from './budgets.ts';
import { evictionWrite, type Drain, type Eviction } from './evictions.ts';
import { extraReplica, whyNoExtraReplica } from './extra-replica.ts';
import { ignoresCordon, isCordoned } from './nodes.ts';

export interface DrainPlan {
  readonly steps: readonly Proposal[];
  /** The pods that the steps evict. */
  readonly evicted: ReadonlySet<Eviction>;
  /** Those of them whose workload then has no ready pod for a while. */
  readonly outages: ReadonlySet<Eviction>;
  /** The pods that a saved plan does not cover. Their waits are left out too, because those would never end. */
  readonly unsaved: readonly Eviction[];
  /** The pods that would come back after every eviction. */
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

/** The sentences fit one pod and several, because similar steps are shown as one. */
function evict(eviction: Eviction, turn: number, isOutage: boolean): Write {
  const { pod, isBare, localVolumes, protection, noRoom } = eviction;
  const effects = [
    isOutage && 'Warning: this leaves a workload with no ready pod. The application is down until a new pod is ready.',
    noRoom && isServing(pod) && `Warning: no other node has room (${noRoom}). New pods stay Pending until one has.`,
    isBare && 'Nothing creates a pod without a controller again. The manifest is saved first.',
    localVolumes.length > 0 &&
      `The data in the ${localVolumes.length > 1 ? 'volumes' : 'volume'} ${listOf(localVolumes)} is lost.`,
    protection && `This overrules the annotation ${protection.annotation}.`,
    controllerOf(pod)?.kind === 'Job' && 'The work is interrupted, and the Job may count that as a failure.',
  ].filter((each) => typeof each === 'string');
  const usual = 'The containers are stopped, and their logs are lost. The controller creates new pods.';
  const write = evictionWrite(
    eviction,
    needsForce(eviction) ? 'forced' : 'lossy',
    ...(effects.length > 0 ? effects : [usual]),
  );
  return { ...write, turn };
}

/** The evictions that take the last ready pods of their workloads. Each inner list is evicted at once. */
function outagesAmong(batches: readonly (readonly Eviction[])[]): Set<Eviction> {
  const isLast = (batch: readonly Eviction[], { pod, workload, isBare }: Eviction): boolean =>
    !isBare &&
    isServing(pod) &&
    workload !== undefined &&
    workload.item.type !== JOBS &&
    // The other pods of an operator's resource are not known here.
    workload.item.type !== PODS &&
    workload.pods
      .filter(isServing)
      .every(({ metadata }) => batch.some((each) => each.pod.metadata.uid === metadata.uid));
  return new Set(batches.flatMap((batch) => batch.filter((each) => isLast(batch, each))));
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
    return used < Math.max(1, state.allowed) ? 'now' : 'later';
  });
  return { now, later };
}

/** The pods that can go later, in groups of one budget and one workload. The others are left out. */
function sequencesOf(ctx: PodContext, later: readonly Eviction[]): Sequence[] {
  const groups = Map.groupBy(later, ({ budgets: [state], workload }) =>
    [state?.item.metadata.uid, workload?.item.metadata.uid].join(),
  );
  return ctx.read.flatMap([...groups.values()], (same): Sequence[] => {
    const [first] = same;
    const [state] = first?.budgets ?? [];
    if (!first || !state) return [];
    if (same.every(({ pod }) => isServing(pod)) && isRecovering(ctx, state)) return [{ state, same }];
    const fits =
      state.problem === 'too-strict' &&
      ctx.read.each(same, (each) => whyNoExtraReplica(ctx, each)).every((why) => !why);
    return fits ? [{ state, same, scaled: first.workload }] : [];
  });
}

function stepsOfSequence(
  ctx: PodContext,
  { state, same, scaled }: Sequence,
  outages: ReadonlySet<Eviction>,
  next: () => number,
): Proposal[] {
  const wait = (item: Item, until: Until, action: string): Wait => ({
    ...waitUntil(item, until, action, 'remove'),
    turn: next(),
  });
  const first = next();
  // A budget that several workloads share does not show which of them has the new pod.
  const ready =
    scaled && state.workloads.length > 1 ? [wait(scaled.item, { state: 'ready' }, 'Wait for {} to be ready')] : [];
  const evictions = same.flatMap((each) => [
    wait(
      state.item,
      { state: 'allows-eviction' },
      'Wait until a new pod is ready on another node, and {} allows an eviction',
    ),
    evict(each, next(), outages.has(each)),
  ]);
  if (!scaled) return evictions;
  return [
    ...ready,
    ...evictions,
    // If the ReplicaSet had not seen the eviction yet, scaling back could make it delete the new pod.
    { ...untilStopped(same.map((each) => each.item)), stage: 'remove', turn: next() },
    extraReplica(ctx, scaled, state, [first, next()]),
    // Until then, the budget counts a pod that is about to stop.
    wait(scaled.item, { state: 'scaled-down' }, 'Wait for {} to remove its extra pod'),
  ];
}

export function planDrain({ ctx, node, item, evictions, stopping }: Drain, force: boolean): DrainPlan {
  const returned = evictions.filter(
    ({ pod, workload, isBare, noRoom, refusedBy }) =>
      !isBare &&
      !refusedBy &&
      ignoresCordon(pod, workload) &&
      (noRoom !== undefined || isDuringRun(ctx.context, createdAt(pod))),
  );
  const allowed = evictions.filter(
    (each) => (each.refusedBy ?? 'budget') === 'budget' && (force || !needsForce(each)) && !returned.includes(each),
  );
  const isSaved = (each: Eviction): boolean => isAllowed(ctx.context, evict(each, 0, false));
  const { now, later } = byTurn(allowed.filter(isSaved));
  const { sequences = [], others = [] } = Object.groupBy(sequencesOf(ctx, later), ({ state, scaled }) =>
    !scaled || isAllowed(ctx.context, extraReplica(ctx, scaled, state, [0, 0])) ? 'sequences' : 'others',
  );
  const unsaved = [...allowed.filter((each) => !isSaved(each)), ...others.flatMap(({ same }) => same)];
  const oneByOne = sequences.flatMap(({ same, scaled }) => (scaled ? [] : same));
  const outages = outagesAmong([now, ...oneByOne.map((each) => [each])]);

  let turn = 1;
  const steps = [
    ...now.map((each) => evict(each, turn, outages.has(each))),
    ...sequences.flatMap((sequence) => stepsOfSequence(ctx, sequence, outages, () => ++turn)),
  ];
  const evicted = new Set([...now, ...sequences.flatMap(({ same }) => same)]);
  const unawaited = [...stopping, ...[...now, ...oneByOne].map((each) => each.item)];
  const mayReturn = [...evicted].some(({ pod, workload, isBare }) => !isBare && ignoresCordon(pod, workload));
  const settled = { state: 'settled', after: ctx.context.timings.watchAfterDrain } as const;
  const isUseful = evicted.size > 0 || evictions.length === 0;
  const cordon = { op: 'edit', fields: [{ field: ['spec', 'unschedulable'], to: true }] } as const;
  return {
    steps: [
      ...(isUseful && !isCordoned(node)
        ? [
            fixWrite(
              item,
              cordon,
              'safe',
              'Cordon {}',
              'It gets no new pods, and stays cordoned after this run. undo uncordons it.',
            ),
          ]
        : []),
      ...steps,
      ...(unawaited.length > 0 ? [untilStopped(unawaited)] : []),
      ...(mayReturn ? [waitUntil(item, settled, 'Watch for new pods on {} that ignore the cordon', 'finalized')] : []),
    ],
    evicted,
    outages,
    unsaved,
    returned,
  };
}
