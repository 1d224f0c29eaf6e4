import { Execution, type ExecutionEnvironment, type Review } from '../execute/execution.ts';
import { unstick } from '../findings/commands.ts';
import type { Assessment } from '../findings/diagnosis.ts';
import { causeKey, type Cause } from '../findings/finding.ts';
import type { Ending } from '../findings/result.ts';
import { CommandError, isForbidden } from '../k8s/failure.ts';
import { keyOfItem, objectPath, type Item } from '../k8s/resource.ts';
import type { Clock } from '../kube/api.ts';
import { offeredActions } from '../plan/chosen-fix.ts';
import { simulate } from '../plan/simulate.ts';
import { notableIn } from '../steps/impact.ts';
import {
  consentKey,
  flatten,
  summarize,
  uidsDeletedBy,
  writesIn,
  type Action,
  type Step,
  type Write,
} from '../steps/step.ts';
import { listOf } from '../text/words.ts';
import type { Planner } from './planner.ts';
import { ProgressReporter } from './progress-reporter.ts';
import type { RunState } from './run-state.ts';
import { notInSavedPlan } from './saved-plan.ts';
import type { Screen } from './screen.ts';
import type { Session } from './session.ts';
import { causesByWrite } from './write-causes.ts';

export interface Fix {
  readonly session: Session;
  readonly screen: Screen;
  readonly planner: Planner;
  readonly runState: RunState;
  /** Milliseconds of waiting allowed. Time at a prompt does not count. */
  readonly timeout: number;
  /** Whether the user may be asked to choose a fix, or to run or skip the cleanup of a stopped controller. */
  readonly mayChoose: boolean;
}

interface Approved {
  readonly steps: readonly Step[];
  readonly isShown: boolean;
  /** Time has passed at a prompt, so the diagnosis must be repeated before the first write. */
  readonly isStale: boolean;
}

const keysOf = (plan: readonly Action[]): string[] => writesIn(plan).map(consentKey);

/** A record is named after the UID of an object that is created again, so it differs in each plan. */
const withoutRecordSteps = (plan: readonly Action[]): Action[] =>
  plan.flatMap((action) => {
    if (action.kind !== 'temporary') return action;
    const inner = withoutRecordSteps(action.inner);
    return action.isRecord ? inner : { ...action, inner };
  });

/** Two plans have the same signature if the second can achieve no more than the first. */
function signatureOf({ plan, results }: Assessment, deleted: ReadonlySet<string>): string {
  // Ignore the UID of an object that we deleted, so that its re-creation does not count as progress.
  const keys = writesIn(withoutRecordSteps(plan)).map((write) => {
    const wasDeleted = write.change.op === 'delete' && deleted.has(objectPath(write.address));
    return consentKey(wasDeleted ? { ...write, address: { ...write.address, uid: undefined } } : write);
  });
  const losses = flatten(plan).flatMap(({ impact }) => notableIn(impact).map(keyOfItem));
  return [...keys, ...losses, ...results.map(({ fingerprint }) => fingerprint)].join('\n');
}

const stopsOf = ({ causes }: Assessment): Cause[] =>
  causes.filter(({ state, isDeeper }) => state === 'blocked' && !isDeeper);

/** Repeats diagnosing, showing the plan, asking and writing, until nothing is stuck or nothing more can be done. */
export class Loop {
  private readonly fix: Fix;
  private readonly clock: Clock;
  private readonly agreed = new Set<string>();
  /** The UIDs of all objects that an agreed plan deletes, by a step or through the garbage collector. */
  private readonly agreedLosses = new Set<string | undefined>();
  private readonly tried = new Set<string>();
  /** The paths of the objects for which a delete was sent. */
  private readonly deleted = new Set<string>();
  /** The writes that were already sent, or that already caused a new plan. */
  private readonly due = new Set<string>();
  private deadline: number;
  private hasShown = false;
  private hasRun = false;
  private hasAsked = false;

  constructor(fix: Fix) {
    this.fix = fix;
    this.clock = fix.session.client.clock;
    this.deadline = this.clock.elapsed() + fix.timeout;
  }

  async run(first: Assessment): Promise<Ending> {
    const { planner, runState } = this.fix;
    let ending: Ending | undefined;
    for (let assessment = first; ; assessment = await planner.assess()) {
      runState.saw(assessment);
      if (assessment.results.length === 0) return 'finished';
      if (ending) return ending;
      if (await this.choose(assessment)) continue;
      const approved = await this.approve(assessment);
      if (typeof approved === 'string') return approved;
      ending = await this.execute(assessment, approved);
    }
  }

  private async paused<T>(asking: Promise<T>): Promise<T> {
    const started = this.clock.elapsed();
    const answer = await asking;
    this.deadline += this.clock.elapsed() - started;
    return answer;
  }

  private async choose(assessment: Assessment): Promise<boolean> {
    const { screen, planner, mayChoose } = this.fix;
    if (!mayChoose || screen.consent !== 'ask' || this.hasAsked) return false;
    const open = planner.options.cleanup ? [] : assessment.causes.filter(({ choices }) => choices);
    const actions = planner.options.fix || this.hasRun ? [] : offeredActions(assessment, planner.options);
    if (open.length + actions.length === 0) return false;
    this.hasAsked = true;
    this.show(assessment, []);
    const chosen =
      open.length > 0
        ? { cleanup: await this.paused(screen.chooseCleanup(open)) }
        : { fix: await this.paused(screen.chooseFix(actions)) };
    planner.options = { ...planner.options, ...chosen };
    if (chosen.fix) this.fix.runState.chose();
    return (chosen.cleanup ?? chosen.fix) !== undefined;
  }

  private show(assessment: Assessment, steps: readonly Step[]): void {
    this.fix.screen.present(assessment, steps, !this.hasShown);
    this.fix.runState.shown(assessment);
    this.hasShown = true;
  }

  /** Shows the plan if it has a new write, and gets consent. Otherwise returns why the run ends here. */
  private async approve(assessment: Assessment): Promise<Ending | Approved> {
    const { screen, planner, runState } = this.fix;
    const { plan, results } = assessment;
    const keys = keysOf(plan);
    const isAllBlocked =
      keys.length === 0 && results.every((result) => result.findings.some(({ state }) => state === 'blocked'));
    if (plan.length === 0 || isAllBlocked) {
      if (!this.hasShown) this.show(assessment, []);
      return 'blocked';
    }
    if (this.tried.has(signatureOf(assessment, this.deleted))) {
      if (keys.length > 0) return 'no-progress';
      await this.clock.sleep(this.fix.session.timings.repeatPause, this.fix.session.signal);
    }
    if (this.hasRun && this.clock.elapsed() >= this.deadline) return 'timeout';

    this.hasRun = true;

    const steps = simulate(plan);
    const losses = this.newLosses(plan);
    const isNew = losses.length > 0 || keys.some((key) => !this.agreed.has(key));
    if (this.hasShown && planner.isRestricted && losses.length > 0) throw notInSavedPlan(losses);
    const isShown = isNew || !this.hasShown;
    if (isShown) this.show(assessment, steps);
    runState.planned(steps);
    if (screen.consent === 'nobody') return 'nobody-to-ask';
    refuseWithoutRights(plan);
    const asks = isNew && screen.consent === 'ask';
    if (asks && !(await this.paused(screen.confirm(steps)))) return 'declined';
    for (const key of keys) this.agreed.add(key);
    for (const uid of uidsDeletedBy(flatten(plan))) this.agreedLosses.add(uid);
    return { steps, isShown, isStale: asks };
  }

  private newLosses(plan: readonly Action[]): Item[] {
    return flatten(plan)
      .flatMap(({ impact }) => notableIn(impact))
      .filter(({ metadata }) => !this.agreedLosses.has(metadata.uid));
  }

  /** Whether a new plan starts with a write, so that the current wait is no longer needed. True once for each write. */
  private startsWithNewWrite(plan: readonly Action[]): boolean {
    const first = flatten(plan).find((step) => step.kind === 'wait' || step.change.op !== 'nudge');
    if (first?.kind !== 'write' || this.due.has(consentKey(first))) return false;
    this.due.add(consentKey(first));
    return true;
  }

  private async execute(assessment: Assessment, { steps, isShown, isStale }: Approved): Promise<Ending | undefined> {
    const { session, screen, planner, runState } = this.fix;
    const reporter = new ProgressReporter(screen, this.clock, assessment, isShown);
    session.journal.causeOf = causesByWrite(assessment);
    const knownStops = new Set(stopsOf(assessment).map(causeKey));
    let [isWaitCutShort, isStopped] = [false, false];
    const review = async (inTemporaryChange: boolean, isWaiting: boolean): Promise<Review> => {
      const fresh = await planner.assess(inTemporaryChange);
      // The steps of a later teardown wave are not wanted until that wave is the first.
      const current = fresh.plan.filter((action) => action.kind !== 'write' || !action.isLater);
      // A nudge only saves time. It causes a new plan only if nothing else would make progress.
      const isIdle =
        !inTemporaryChange && fresh.results.some(({ findings }) => findings.some(({ needsRetry }) => needsRetry));
      const isNew = (write: Write): boolean =>
        !this.agreed.has(consentKey(write)) && (isIdle || write.change.op !== 'nudge');
      const newStops = stopsOf(fresh).filter((cause) => !knownStops.has(causeKey(cause)));
      reporter.results = fresh.results;
      isStopped = inTemporaryChange && newStops.length > 0;
      if (isStopped) runState.foundInTemporaryChange([...newStops, ...fresh.causes.filter(({ isDeeper }) => isDeeper)]);
      isWaitCutShort = isWaiting && !inTemporaryChange && this.startsWithNewWrite(current);
      const isOutdated =
        isWaitCutShort ||
        fresh.results.length === 0 ||
        newStops.length > 0 ||
        writesIn(fresh.plan).some(isNew) ||
        this.newLosses(fresh.plan).length > 0;
      return { wanted: new Set(keysOf(current)), isOutdated };
    };
    const finished: ExecutionEnvironment['finished'] = (some) => {
      if (some[0]?.kind === 'write') planner.noteWrite();
      for (const step of some) if (step.kind === 'write') this.due.add(consentKey(step));
      reporter.finished(some, execution.sentByStep);
    };
    const progress = reporter.progress.bind(reporter);
    const environment = {
      ...session,
      deadline: () => this.deadline,
      diagnosisTime: () => planner.diagnosisTime,
      wrote: () => planner.noteWrite(),
      review,
      finished,
      progress,
    };
    const execution: Execution = new Execution(environment, isStale);
    let ending;
    try {
      ending = await execution.run(assessment.plan);
    } finally {
      const outcomes = flatten(assessment.plan).map((step) => execution.sentByStep.get(step));
      runState.executed(steps, outcomes);
      if (execution.unrestored.length > 0) runState.failed(notReverted(session, execution));
    }
    for (const [step, { request }] of execution.sentByStep)
      if (step.kind === 'write' && request?.method === 'DELETE') this.deleted.add(objectPath(step.address));
    // If another run's temporary change was used, it may have ended too early. So this plan may be tried again.
    if (!execution.usedOthersChange && !isWaitCutShort) this.tried.add(signatureOf(assessment, this.deleted));
    planner.noteDenials(execution.sentByStep.values());
    if (isStopped || ending === 'timeout' || execution.reverted)
      planner.noteAbandoned(assessment.plan, execution.sentByStep);
    if (execution.reverted) runState.foundInTemporaryChange([execution.reverted]);
    const forbidden = [...execution.sentByStep].find(
      ([step, { failure }]) => failure && isForbidden(failure) && step.kind === 'write' && step.change.op !== 'nudge',
    );
    if (forbidden) throw withoutRights(forbidden[1].failure?.message ?? '');
    if (execution.reverted || execution.unrestored.length > 0) return 'blocked';
    return ending === 'timeout' ? ending : undefined;
  }
}

const withoutRights = (message: string): CommandError =>
  new CommandError(
    `this plan cannot be carried out: ${message}`,
    'Use a context that has this permission. `kubectl unstick diff` needs no write permission.',
  );

/** A half-finished plan can be worse than none, so a missing permission stops the plan before its first write. */
function refuseWithoutRights(plan: readonly Action[]): void {
  for (const { check } of writesIn(plan))
    if (check?.by === 'client' && check.forbidden) throw withoutRights(check.forbidden);
}

function notReverted(session: Session, { unrestored, sentByStep }: Execution): CommandError {
  const describe = (write: Write): string => `"${summarize([write])}" (${sentByStep.get(write)?.detail ?? 'failed'})`;
  return new CommandError(
    `a temporary change could not be reverted: ${listOf(unrestored.map(describe))}`,
    `To try again: ${unstick(session, 'undo', session.journal.run ?? '')}`,
  );
}
