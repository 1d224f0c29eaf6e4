import { lookUp } from '../catalogue/catalogue.ts';
import type { PlanOptions } from '../findings/context.ts';
import type { TargetResult } from '../findings/diagnosis.ts';
import { isPod } from '../k8s/builtin-types.ts';
import { finalizersOf, isTerminating } from '../k8s/objects.ts';
import { addressOf, objectPath } from '../k8s/resource.ts';
import {
  consentKey,
  foldKey,
  objectsOf,
  openingWrites,
  STAGES,
  type Action,
  type Proposal,
  type Stage,
  type TemporaryChangeSpec,
  type Wait,
  type Write,
} from '../steps/step.ts';
import { duration, uniqueBy } from '../text/words.ts';

const rank = (stage: Stage): number => STAGES.indexOf(stage);

/** The stage of a step, and its turn as a fraction. */
const placeOf = ({ stage, turn = 0 }: Write | Wait): number => rank(stage) + turn / 1e6;

/** A namespace deletes nothing else while a pod remains, so the steps for pods come before those for the rest. */
function turnOf(step: Write | Wait): number {
  const isEarly = ['wait-for-deletion', 'remove-later'].includes(step.stage) && objectsOf(step).every(isPod);
  return isEarly ? rank('nudge') + (step.stage === 'wait-for-deletion' ? 0.25 : 0.5) : placeOf(step);
}

const byTurn = (a: Write | Wait, b: Write | Wait): number => turnOf(a) - turnOf(b);

const podsApart = (wait: Wait): Wait[] =>
  wait.stage === 'wait-for-deletion'
    ? [...Map.groupBy(wait.objects, isPod).values()].map((objects) => ({ ...wait, objects }))
    : [wait];

/** Targets that only need our steps come first, so that they do not wait for a target that may never finish. */
export function makePlan(results: readonly TargetResult[], options: PlanOptions, now: number): Action[] {
  const isSlow = ({ findings, later }: TargetResult): boolean =>
    later !== undefined ||
    findings.some(
      ({ state, steps }) =>
        (state === 'waiting' && steps.length > 0) ||
        openingWrites(steps).some(({ notBefore = 0 }) => notBefore > now + options.stuckAfter + 1000),
    );
  const [fast, slow] = [results.filter((result) => !isSlow(result)), results.filter(isSlow)];
  const ofSlow = proposalsOf(slow);
  if (fast.length === 0) return planTogether(slow, ofSlow, options, now);

  // Volumes are set to Retain first, because a slow target's deletion can continue by itself at any time.
  const isProtecting = (each: Proposal): boolean => openingWrites([each]).some(({ stage }) => stage === 'protect');
  const early = ofSlow.filter(isProtecting);
  const rest = ofSlow.filter((each) => each.kind !== 'write' || !isProtecting(each));
  return [
    // Results are stored by step, so a bypass that is made twice needs two objects.
    ...planTogether(fast, [...structuredClone(early), ...proposalsOf(fast)], options, now),
    ...planTogether(slow, rest, options, now),
  ];
}

const proposalsOf = (results: readonly TargetResult[]): Proposal[] =>
  results.flatMap(({ findings, finalSteps }) => [...findings.flatMap(({ steps }) => steps), ...finalSteps]);

/** Orders the steps of several targets into one plan. Each temporary change encloses the steps that need it. */
function planTogether(
  results: readonly TargetResult[],
  all: readonly Proposal[],
  options: PlanOptions,
  now: number,
): Action[] {
  const proposals = options.force
    ? all
    : all.filter((each) => openingWrites([each]).every(({ risk }) => risk !== 'forced'));
  const allWrites = proposals.filter((each) => each.kind === 'write');
  const writes = inOrder(uniqueBy(allWrites, consentKey));
  // The outermost comes first. If two targets need the same temporary change, the earlier stage is used.
  const temporaryChanges = uniqueBy(
    proposals
      .filter((each) => each.kind === 'temporary')
      .sort((a, b) => placeOf(a.apply) - placeOf(b.apply) || placeOf(b.restore) - placeOf(a.restore)),
    ({ apply }) => consentKey(apply),
  );
  const waits = mergeWaits(
    [...proposals.filter((each) => each.kind === 'wait'), ...secondWave(writes, options)].flatMap(podsApart),
  );
  const enclosed = (steps: readonly (Write | Wait)[]): Action[] => nest(steps.toSorted(byTurn), temporaryChanges);
  const draft = enclosed([...writes, ...waits]);
  return [
    ...enclosed([...writes, ...waitForAge(draft, results, options, now), ...waits]),
    ...results.flatMap(({ later = [] }) =>
      later.map((each) => (each.kind === 'write' ? { ...each, isLater: true } : each)),
    ),
  ];
}

/**
 * Keeps similar writes together. On one object, protection finalizers are removed last, and the others from the highest
 * index down. So each patch is valid both before and after the earlier steps.
 */
function inOrder(writes: readonly Write[]): Write[] {
  const position = ({ change, seen, address }: Write): number => {
    if (change.op !== 'remove-finalizer' || !seen) return change.op === 'delete' ? -1 : 0;
    const fromEnd = finalizersOf(seen).length - 1 - finalizersOf(seen).indexOf(change.finalizer);
    return (lookUp(change.finalizer, address.type)?.forced ? 1000 : 0) + fromEnd;
  };
  const isCore = ({ address }: Write): number => Number(address.type.group === '');
  const sorted = writes.toSorted((a, b) => position(a) - position(b) || isCore(a) - isCore(b));
  return [...Map.groupBy(sorted, (write) => `${position(write)} ${foldKey(write)}`).values()].flat();
}

/** A finalizer is removed only after its object is Terminating and its controller has had time to act. */
function secondWave(writes: readonly Write[], { stuckAfter }: PlanOptions): Wait[] {
  const notTerminating = writes.filter(
    ({ change, seen }) => change.op === 'remove-finalizer' && seen && !isTerminating(seen),
  );
  if (notTerminating.length === 0) return [];
  const action = `Wait for {} to become Terminating${stuckAfter > 0 ? `, then ${duration(stuckAfter)} for a controller to act` : ''}`;
  const objects = notTerminating.map(({ address }) => address);
  const until = { state: 'terminating', forAtLeast: stuckAfter } as const;
  return [{ kind: 'wait', stage: 'wait-for-deletion', objects, until, action }];
}

function waitForAge(
  draft: readonly Action[],
  results: readonly TargetResult[],
  { stuckAfter }: PlanOptions,
  now: number,
): Wait[] {
  const opening = (actions: readonly Action[]): Write[] =>
    actions.flatMap((each) => [...openingWrites([each]), ...(each.kind === 'temporary' ? opening(each.inner) : [])]);
  const writes = opening(draft);
  const at = writes.reduce((latest, { notBefore = 0 }) => Math.max(latest, notBefore), 0);
  if (at <= now) return [];
  const why = writes.some(({ notBefore, awaitsKubelet }) => awaitsKubelet && notBefore === at)
    ? 'to give the kubelet time'
    : `in case the deletion is only slow (--stuck-after ${duration(stuckAfter)})`;
  const action = `Wait ${duration(Math.max(at - now, 1000))}, ${why}`;
  const objects = results.flatMap(({ target, later, blockers = [] }) =>
    later ? blockers.map(({ item }) => addressOf(item)) : [target],
  );
  return [{ kind: 'wait', stage: 'wait-for-age', objects, until: { state: 'time', at }, action }];
}

function mergeWaits(waits: readonly Wait[]): Wait[] {
  const groups = Map.groupBy(waits, (wait) => [turnOf(wait), wait.action, JSON.stringify(wait.until)].join());
  return [...groups.values()].flatMap((same) =>
    same[0] ? { ...same[0], objects: uniqueBy(same.flatMap(objectsOf), objectPath) } : [],
  );
}

const isRepeated = (step: Write | Wait, next: Write | Wait | undefined): boolean =>
  step.kind === 'wait' &&
  next?.kind === 'wait' &&
  step.until.state === 'gone' &&
  next.until.state === 'gone' &&
  step.objects.map(objectPath).join() === next.objects.map(objectPath).join();

/** Both lists are sorted, with the outermost change first. A temporary change with no steps inside is left out. */
function nest(steps: readonly (Write | Wait)[], [outer, ...others]: readonly TemporaryChangeSpec[]): Action[] {
  if (!outer) return steps.filter((step, index) => !isRepeated(step, steps[index + 1]));
  const [from, to] = [placeOf(outer.apply), placeOf(outer.restore)];
  const startsInside = ({ apply }: TemporaryChangeSpec): boolean => placeOf(apply) <= to;
  const inner = nest(
    steps.filter((step) => placeOf(step) >= from && placeOf(step) <= to),
    others.filter(startsInside),
  );
  return [
    ...steps.filter((step) => placeOf(step) < from),
    ...(inner.length > 0 ? [{ ...outer, inner }] : []),
    ...nest(
      steps.filter((step) => placeOf(step) > to),
      others.filter((each) => !startsInside(each)),
    ),
  ];
}
