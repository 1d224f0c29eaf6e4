import { lookUp } from '../controllers/catalogue.ts';
import { isPod } from '../model/builtin-types.ts';
import type { Trace } from '../model/cause.ts';
import type { PlanOptions } from '../model/context.ts';
import { finalizersOf, isMarked } from '../model/objects.ts';
import { addressOf, objectPath } from '../model/resource.ts';
import {
  consentKey,
  foldKey,
  objectsOf,
  openingWrites,
  STAGES,
  type Action,
  type DetourSpec,
  type Proposal,
  type Stage,
  type Wait,
  type Write,
} from '../model/step.ts';
import { duration, uniqueBy } from '../model/words.ts';

const rank = (stage: Stage): number => STAGES.indexOf(stage);

/** A namespace marks nothing else while a pod remains, so pods are marked and released in a round of their own. */
function turnOf(step: Write | Wait): number {
  const isEarly = ['mark', 'release'].includes(step.stage) && objectsOf(step).every(isPod);
  return isEarly ? rank('prod') + (step.stage === 'mark' ? 0.25 : 0.5) : rank(step.stage);
}

const podsApart = (wait: Wait): Wait[] =>
  wait.stage === 'mark'
    ? [...Map.groupBy(wait.objects, isPod).values()].map((objects) => ({ ...wait, objects }))
    : [wait];

/** Targets that only need our steps go first, so that one which may take for ever holds up no other. */
export function makePlan(traces: readonly Trace[], options: PlanOptions, now: number): Action[] {
  const isSlow = ({ causes, later }: Trace): boolean =>
    later !== undefined ||
    causes.some(
      ({ stance, remedy }) =>
        (stance === 'wait' && remedy.length > 0) ||
        openingWrites(remedy).some(({ notBefore = 0 }) => notBefore > now + options.stuckAfter + 1000),
    );
  const [fast, slow] = [traces.filter((trace) => !isSlow(trace)), traces.filter(isSlow)];
  const ofSlow = proposalsOf(slow);
  if (fast.length === 0) return planTogether(slow, ofSlow, options, now);

  // No volume waits its turn: a slow target can move by itself while the others are dealt with.
  const isProtecting = (each: Proposal): boolean => openingWrites([each]).some(({ stage }) => stage === 'protect');
  const early = ofSlow.filter(isProtecting);
  const rest = ofSlow.filter((each) => each.kind !== 'write' || !isProtecting(each));
  return [
    // Each step has one result, so a bypass that is made twice is two values.
    ...planTogether(fast, [...structuredClone(early), ...proposalsOf(fast)], options, now),
    ...planTogether(slow, rest, options, now),
  ];
}

const proposalsOf = (traces: readonly Trace[]): Proposal[] =>
  traces.flatMap(({ causes, closing }) => [...causes.flatMap(({ remedy }) => remedy), ...closing]);

/** Orders the steps of several targets into one plan, in which each detour encloses the steps that need it. */
function planTogether(traces: readonly Trace[], all: readonly Proposal[], options: PlanOptions, now: number): Action[] {
  const proposals = options.force
    ? all
    : all.filter((each) => openingWrites([each]).every(({ risk }) => risk !== 'forced'));
  const writes = inOrder(
    uniqueBy(
      proposals.filter((each) => each.kind === 'write'),
      consentKey,
    ),
  );
  // Outermost first. Of two targets that need one detour, the one that needs it sooner decides.
  const detours = uniqueBy(
    proposals
      .filter((each) => each.kind === 'detour')
      .sort((a, b) => rank(a.apply.stage) - rank(b.apply.stage) || rank(b.restore.stage) - rank(a.restore.stage)),
    ({ apply }) => consentKey(apply),
  );
  const waits = mergeWaits(
    [...proposals.filter((each) => each.kind === 'wait'), ...secondWave(writes, options)].flatMap(podsApart),
  );
  const enclosed = (steps: readonly (Write | Wait)[]): Action[] =>
    nest(
      steps.toSorted((a, b) => turnOf(a) - turnOf(b)),
      detours,
    );
  const draft = enclosed([...writes, ...waits]);
  return [
    ...enclosed([...writes, ...ripening(draft, traces, options, now), ...waits]),
    ...traces.flatMap(({ later = [] }) => later),
  ];
}

/**
 * Keeps like writes together. On one object, guards go last, and otherwise the highest index first, so that
 * each patch is as true of the live object as of the one that the steps before it leave.
 */
function inOrder(writes: readonly Write[]): Write[] {
  const place = ({ change, seen, address }: Write): number => {
    if (change.op !== 'remove-finalizer' || !seen) return change.op === 'delete' ? -1 : 0;
    const finalizers = finalizersOf(seen);
    return (
      (lookUp(change.finalizer, address.type.kind)?.forced ? 1000 : 0) +
      finalizers.length -
      1 -
      finalizers.indexOf(change.finalizer)
    );
  };
  const isCore = ({ address }: Write): number => Number(address.type.group === '');
  const sorted = writes.toSorted((a, b) => place(a) - place(b) || isCore(a) - isCore(b));
  return [...Map.groupBy(sorted, (write) => `${place(write)} ${foldKey(write)}`).values()].flat();
}

/** No finalizer is removed from an object before it is marked, and before its controller has had the time to act. */
function secondWave(writes: readonly Write[], { stuckAfter }: PlanOptions): Wait[] {
  const unmarked = writes.filter(({ change, seen }) => change.op === 'remove-finalizer' && seen && !isMarked(seen));
  if (unmarked.length === 0) return [];
  const action = `Wait for {} to be marked for deletion${stuckAfter > 0 ? `, then ${duration(stuckAfter)} for a controller to act` : ''}`;
  return [
    {
      kind: 'wait',
      stage: 'mark',
      objects: unmarked.map(({ address }) => address),
      until: { state: 'marked', forAtLeast: stuckAfter },
      action,
    },
  ];
}

function ripening(
  draft: readonly Action[],
  traces: readonly Trace[],
  { stuckAfter }: PlanOptions,
  now: number,
): Wait[] {
  const opening = (actions: readonly Action[]): Write[] =>
    actions.flatMap((each) => [...openingWrites([each]), ...(each.kind === 'detour' ? opening(each.inner) : [])]);
  const writes = opening(draft);
  const at = writes.reduce((latest, { notBefore = 0 }) => Math.max(latest, notBefore), 0);
  if (at <= now) return [];
  const why = writes.some(({ notBefore, awaitsKubelet }) => awaitsKubelet && notBefore === at)
    ? 'to give the kubelet its time'
    : `in case it is only slow (--stuck-after ${duration(stuckAfter)})`;
  const action = `Wait ${duration(Math.max(at - now, 1000))}, ${why}`;
  return [
    {
      kind: 'wait',
      stage: 'ripen',
      objects: traces.flatMap(({ target, later, blockers }) =>
        later ? blockers.map(({ item }) => addressOf(item)) : [target],
      ),
      until: { state: 'time', at },
      action,
    },
  ];
}

function mergeWaits(waits: readonly Wait[]): Wait[] {
  return [
    ...Map.groupBy(waits, (wait) => [turnOf(wait), wait.action, JSON.stringify(wait.until)].join()).values(),
  ].flatMap((same) =>
    same.slice(0, 1).map((first) => ({
      ...first,
      objects: uniqueBy(
        same.flatMap(({ objects }) => objects),
        objectPath,
      ),
    })),
  );
}

const isRepeated = (step: Write | Wait, next: Write | Wait | undefined): boolean =>
  step.kind === 'wait' &&
  next?.kind === 'wait' &&
  step.until.state === 'gone' &&
  next.until.state === 'gone' &&
  step.objects.map(objectPath).join() === next.objects.map(objectPath).join();

/** Both lists are sorted, the detours outermost first. A detour with nothing to enclose is not worth making. */
function nest(steps: readonly (Write | Wait)[], [outer, ...others]: readonly DetourSpec[]): Action[] {
  if (!outer) return steps.filter((step, index) => !isRepeated(step, steps[index + 1]));
  const [from, to] = [rank(outer.apply.stage), rank(outer.restore.stage)];
  const startsInside = ({ apply }: DetourSpec): boolean => rank(apply.stage) <= to;
  const inner = nest(
    steps.filter(({ stage }) => rank(stage) >= from && rank(stage) <= to),
    others.filter(startsInside),
  );
  return [
    ...steps.filter(({ stage }) => rank(stage) < from),
    ...(inner.length > 0 ? [{ ...outer, inner }] : []),
    ...nest(
      steps.filter(({ stage }) => rank(stage) > to),
      others.filter((each) => !startsInside(each)),
    ),
  ];
}
