import { setTimeout as sleep } from 'node:timers/promises';
import { Execution, type Review } from '../execute/execution.ts';
import { causeKey, type Assessment, type Cause } from '../model/cause.ts';
import { unstick } from '../model/commands.ts';
import { CommandError, isForbidden } from '../model/failure.ts';
import { objectPath } from '../model/resource.ts';
import type { Ending } from '../model/result.ts';
import { consentKey, flatten, summarize, writesIn, type Action, type Step, type Write } from '../model/step.ts';
import { listOf } from '../model/words.ts';
import { rehearse } from '../plan/rehearse.ts';
import type { Assessor } from './assessor.ts';
import type { Ledger } from './ledger.ts';
import { Narrator } from './narrator.ts';
import type { Screen } from './screen.ts';
import type { Session } from './session.ts';

export interface Fix {
  readonly session: Session;
  readonly screen: Screen;
  readonly assessor: Assessor;
  readonly ledger: Ledger;
  /** Milliseconds of waiting allowed. Time at a prompt does not count. */
  readonly timeout: number;
  /** Whether a terminal may ask which way to go with a stopped controller. */
  readonly mayChoose: boolean;
}

const keysOf = (plan: readonly Action[]): string[] => writesIn(plan).map(consentKey);

/** The same for two plans of which the second can achieve no more. What we deleted and is back has a new UID, and is no news. */
function signatureOf({ plan, traces }: Assessment, deleted: ReadonlySet<string>): string {
  const keys = writesIn(plan).map((write) =>
    consentKey(
      write.change.op === 'delete' && deleted.has(objectPath(write.address))
        ? { ...write, address: { ...write.address, uid: undefined } }
        : write,
    ),
  );
  return [...keys, ...traces.map(({ fingerprint }) => fingerprint)].join('\n');
}

const stopsOf = ({ causes }: Assessment): Cause[] => causes.filter(({ stance }) => stance === 'stop');

/** Diagnoses, shows, asks and acts, again and again, until the targets are gone or nothing more can be done. */
export class Loop {
  private readonly fix: Fix;
  private readonly agreed = new Set<string>();
  private readonly tried = new Set<string>();
  /** The paths to which a delete has gone out. */
  private readonly deleted = new Set<string>();
  /** The writes that have been due before: sent, or the reason for a new plan. */
  private readonly due = new Set<string>();
  private deadline: number;
  private hasShown = false;
  private hasRun = false;
  private hasAsked = false;

  constructor(fix: Fix) {
    this.fix = fix;
    this.deadline = performance.now() + fix.timeout;
  }

  async run(first: Assessment): Promise<Ending> {
    const { assessor, ledger } = this.fix;
    let ending: Ending | undefined;
    for (let assessment = first; ; assessment = await assessor.assess()) {
      ledger.saw(assessment);
      if (assessment.traces.length === 0) return 'finished';
      if (ending) return ending;
      if (await this.choose(assessment)) continue;
      const refusal = await this.admit(assessment);
      if (typeof refusal === 'string') return refusal;
      ending = await this.execute(assessment, refusal.steps, refusal.isShown, refusal.isStale);
    }
  }

  private async paused<T>(asking: Promise<T>): Promise<T> {
    const started = performance.now();
    const answer = await asking;
    this.deadline += performance.now() - started;
    return answer;
  }

  private async choose(assessment: Assessment): Promise<boolean> {
    const { screen, assessor, mayChoose } = this.fix;
    const open = assessment.causes.filter(({ choices }) => choices);
    if (!mayChoose || screen.consent !== 'ask' || this.hasAsked || assessor.options.cleanup || open.length === 0)
      return false;
    this.hasAsked = true;
    this.show(assessment, []);
    const cleanup = await this.paused(screen.chooseCleanup(open));
    if (cleanup) assessor.options = { ...assessor.options, cleanup };
    return cleanup !== undefined;
  }

  private show(assessment: Assessment, steps: readonly Step[]): void {
    this.fix.screen.present(assessment, steps, !this.hasShown);
    this.fix.ledger.shown(assessment);
    this.hasShown = true;
  }

  /** Shows a plan that has anything new in it and gets consent, or says why the run ends here. */
  private async admit(assessment: Assessment): Promise<Ending | { steps: Step[]; isShown: boolean; isStale: boolean }> {
    const { screen, ledger } = this.fix;
    const { plan, traces } = assessment;
    const keys = keysOf(plan);
    const isHopeless =
      keys.length === 0 && traces.every((trace) => trace.causes.some(({ stance }) => stance === 'stop'));
    if (plan.length === 0 || isHopeless) {
      if (!this.hasShown) this.show(assessment, []);
      return 'blocked';
    }
    if (this.tried.has(signatureOf(assessment, this.deleted))) {
      if (keys.length > 0) return 'no-progress';
      await sleep(500, undefined, { signal: this.fix.session.signal });
    }
    if (this.hasRun && performance.now() >= this.deadline) return 'timeout';

    this.hasRun = true;

    const steps = rehearse(plan);
    const isNew = keys.some((key) => !this.agreed.has(key));
    const isShown = isNew || !this.hasShown;
    if (isShown) this.show(assessment, steps);
    ledger.planned(steps);
    if (screen.consent === 'nobody') return 'nobody-to-ask';
    refuseWithoutRights(plan);
    const asks = isNew && screen.consent === 'ask';
    if (asks && !(await this.paused(screen.confirm(steps)))) return 'declined';
    for (const key of keys) this.agreed.add(key);
    return { steps, isShown, isStale: asks };
  }

  /** Whether a fresh plan starts with a write that is due, so that the wait before it has lost its reason. Once a write. */
  private hastens(plan: readonly Action[]): boolean {
    const first = flatten(plan).find((step) => step.kind === 'wait' || step.change.op !== 'nudge');
    if (first?.kind !== 'write' || this.due.has(consentKey(first))) return false;
    this.due.add(consentKey(first));
    return true;
  }

  private async execute(
    assessment: Assessment,
    steps: readonly Step[],
    isShown: boolean,
    isStale: boolean,
  ): Promise<Ending | undefined> {
    const { session, screen, assessor, ledger } = this.fix;
    const narrator = new Narrator(screen, assessment.plan, assessment.traces, isShown);
    const knownStops = new Set(stopsOf(assessment).map(causeKey));
    let isHastened = false;
    const review = async (inDetour: boolean, isWaiting: boolean): Promise<Review> => {
      const fresh = await assessor.assess(inDetour);
      // A wave is called for only once it is the first.
      const later = new Set(fresh.traces.flatMap((trace) => trace.later ?? []));
      const wanted = keysOf(fresh.plan.filter((action) => !later.has(action)));
      // A nudge only saves time. It is worth a new plan when nothing else would move.
      const isIdle = !inDetour && fresh.causes.some(({ needsRetry }) => needsRetry);
      const isNew = (write: Write): boolean =>
        !this.agreed.has(consentKey(write)) && (isIdle || write.change.op !== 'nudge');
      const newStops = stopsOf(fresh).filter((cause) => !knownStops.has(causeKey(cause)));
      narrator.traces = fresh.traces;
      if (inDetour) ledger.metInDetour(newStops);
      isHastened = isWaiting && !inDetour && this.hastens(fresh.plan.filter((action) => !later.has(action)));
      return {
        wanted: new Set(wanted),
        overtaken: isHastened || fresh.traces.length === 0 || newStops.length > 0 || writesIn(fresh.plan).some(isNew),
      };
    };
    const finished: ConstructorParameters<typeof Execution>[0]['finished'] = (some) => {
      if (some[0]?.kind === 'write') assessor.noteWrite();
      for (const step of some) if (step.kind === 'write') this.due.add(consentKey(step));
      narrator.finished(some, execution.results);
    };
    const execution: Execution = new Execution(
      {
        ...session,
        deadline: () => this.deadline,
        review,
        finished,
        progress: (some, left) => narrator.progress(some, left),
      },
      isStale,
    );
    let ending;
    try {
      ending = await execution.run(assessment.plan);
    } finally {
      ledger.executed(
        steps,
        flatten(assessment.plan).map((step) => execution.results.get(step)),
      );
      if (execution.unrestored.length > 0) ledger.failed(notPutBack(session, execution));
    }
    for (const [step, { request }] of execution.results)
      if (step.kind === 'write' && request?.method === 'DELETE') this.deleted.add(objectPath(step.address));
    // Another run can close its detour before we are through, and then this plan has not had its chance.
    if (!execution.hasBorrowed && !isHastened) this.tried.add(signatureOf(assessment, this.deleted));
    assessor.noteDenials(execution.results.values());
    if (execution.reverted) ledger.metInDetour([execution.reverted]);
    const forbidden = [...execution.results].find(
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
    'Run it with a context that has those rights. `kubectl unstick diff` needs none to write.',
  );

/** Half a plan can be worse than none, so missing rights stop it before its first write. */
function refuseWithoutRights(plan: readonly Action[]): void {
  for (const { check } of writesIn(plan))
    if (check?.by === 'client' && check.forbidden) throw withoutRights(check.forbidden);
}

function notPutBack(session: Session, { unrestored, results }: Execution): CommandError {
  const what = listOf(unrestored.map((write) => `"${summarize([write])}" (${results.get(write)?.detail ?? 'failed'})`));
  return new CommandError(
    `a temporary change could not be put back: ${what}`,
    `The next fix tries again, and so does: ${unstick(session, 'undo', session.journal.run ?? '')}`,
  );
}
