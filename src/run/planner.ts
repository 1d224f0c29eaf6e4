import { refusalKey } from '../admission/dry-runs.ts';
import { assess } from '../engine/group.ts';
import { targetKey, type Context, type PlanOptions, type Progress, type Selection } from '../findings/context.ts';
import { isInconclusive, type Assessment, type Diagnosis } from '../findings/diagnosis.ts';
import { failedWebhook, isDenial, type Failure } from '../k8s/failure.ts';
import type { Request } from '../k8s/request.ts';
import type { Address } from '../k8s/resource.ts';
import { keyOf, type Known, type Query, type Source } from '../snapshot/query.ts';
import { observe } from '../snapshot/observe.ts';
import type { Reader } from '../snapshot/reader.ts';
import { writesIn, type Action, type Sent, type Wait, type Write } from '../steps/step.ts';
import { uniqueBy } from '../text/words.ts';
import { contextOf, type ReadOnlySession } from './session.ts';

/** A fix diagnoses many times while it waits. It reads a log again only after this many milliseconds. */
const LOG_INTERVAL = 5000;
const FAILED_LOG_INTERVAL = 60_000;

/** How a command diagnoses: first from the user's arguments, and later from the targets that were found then. */
export interface Diagnoser {
  readonly selection?: Selection;
  /** For `undo`: the run to revert. */
  readonly undoes?: string;
  readonly first: (read: Reader, context: Context) => Diagnosis;
  readonly again: (read: Reader, context: Context, targets: readonly Address[]) => Diagnosis;
}

/** Checks a saved plan against the first diagnosis, and returns the consent keys that it covers. */
export type Restriction = (assessment: Assessment) => Promise<ReadonlySet<string>>;

/** Reads, diagnoses and plans. It remembers what one snapshot cannot show, such as progress and earlier refusals. */
export class Planner {
  options: PlanOptions;
  /** How many milliseconds the last diagnosis took. */
  diagnosisTime = 0;
  private allowed?: ReadonlySet<string>;
  private targets?: readonly Address[];
  private readonly session: ReadOnlySession;
  private readonly diagnoser: Diagnoser;
  private readonly mode: Context['mode'];
  private progress: Record<string, Progress> = {};
  private hasWritten = false;
  private startedAt?: number;
  private readonly logs = new Map<string, Known>();
  private readonly refusals: Record<string, Failure[]> = {};
  private readonly abandoned = new Set<string>();
  private readonly denials: Record<string, Failure> = {};

  constructor(session: ReadOnlySession, diagnoser: Diagnoser, mode: Context['mode'], options: PlanOptions) {
    this.session = session;
    this.diagnoser = diagnoser;
    this.mode = mode;
    this.options = options;
  }

  get context(): Context {
    return {
      ...contextOf(this.session, this.mode, this.options),
      allowed: this.allowed,
      startedAt: this.startedAt,
      progress: { ...this.progress },
      refusals: { ...this.refusals },
      denials: { ...this.denials },
      abandoned: new Set(this.abandoned),
    };
  }

  /** Whether the run applies a saved plan. */
  get isRestricted(): boolean {
    return this.allowed !== undefined;
  }

  async begin(restrict?: Restriction): Promise<Assessment> {
    const whole = await this.assess();
    if (!restrict) return whole;
    this.allowed = await restrict(whole);
    this.progress = {};
    if (whole.results.every(isInconclusive)) return whole;
    const covered = await this.assess();
    // Some warnings are given only by the first diagnosis, and the user has not seen that one.
    return { ...covered, notices: uniqueBy([...covered.notices, ...whole.notices], ({ summary }) => summary) };
  }

  /** Refusals seen during a temporary change are remembered, because they cannot be seen after it is reverted. */
  async assess(inTemporaryChange: boolean = false): Promise<Assessment> {
    const { context, targets, diagnoser } = this;
    const live = this.session.source;
    const answer: Source['answer'] = async (query) => {
      if (query.ask === 'log') return this.recentLog(live, query);
      const result = await live.answer(query);
      if (inTemporaryChange && query.ask === 'dry-run' && !query.as && !result.ok)
        this.noteRefusal(query.request, result.failure);
      return result;
    };
    const started = this.session.clock.elapsed();
    const assessment = await observe(
      { ...live, answer },
      (read) =>
        assess(read, context, targets ? diagnoser.again(read, context, targets) : diagnoser.first(read, context)),
      this.session.userEntries,
    );
    this.diagnosisTime = this.session.clock.elapsed() - started;
    this.startedAt ??= this.session.clock.at(started);
    this.targets ??= assessment.results.map(({ target }) => target);
    for (const { target, fingerprint } of assessment.results) {
      const key = targetKey(target);
      const [before, at] = [this.progress[key], this.session.clock.now()];
      if (before?.fingerprint !== fingerprint)
        this.progress[key] = { fingerprint, at, movedAt: before && !this.hasWritten ? at : before?.movedAt };
    }
    this.hasWritten = false;
    return assessment;
  }

  /** After a write, each target gets new time to make progress. */
  noteWrite(): void {
    this.hasWritten = true;
    for (const [key, before] of Object.entries(this.progress))
      this.progress[key] = { ...before, at: this.session.clock.now() };
  }

  /** Remembers the temporary changes of a plan that were made, and whose steps were then not all sent. */
  noteAbandoned(plan: readonly Action[], sent: ReadonlyMap<Write | Wait, Sent>): void {
    for (const action of plan)
      if (
        action.kind === 'temporary' &&
        sent.has(action.apply) &&
        writesIn(action.inner).some((each) => !sent.has(each))
      )
        this.abandoned.add(action.apply.address.uid ?? '');
  }

  noteDenials(results: Iterable<Sent>): void {
    for (const { request, failure } of results)
      if (request && failure && isDenial(failure)) this.denials[refusalKey(request)] = failure;
  }

  private async recentLog(live: Source, query: Query): Promise<Known> {
    const before = this.logs.get(keyOf(query));
    if (before && live.now() - before.at < (before.ok ? LOG_INTERVAL : FAILED_LOG_INTERVAL)) return before;
    const fresh = await live.answer(query);
    this.logs.set(keyOf(query), fresh);
    return fresh;
  }

  private noteRefusal(request: Request, failure: Failure): void {
    const known = this.refusals[refusalKey(request)] ?? [];
    const isRefusal =
      failedWebhook(failure) !== undefined || isDenial(failure) || (failure.code === 422 && failure.detailed);
    if (isRefusal && !known.some(({ message }) => message === failure.message))
      this.refusals[refusalKey(request)] = [...known, failure];
  }
}
