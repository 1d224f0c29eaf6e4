import type { Assessment, Findings } from '../model/cause.ts';
import type { Request } from '../model/change.ts';
import { targetKey, type Context, type PlanOptions, type Progress } from '../model/context.ts';
import { failedWebhook, isDenial, type Failure } from '../model/failure.ts';
import type { Look } from '../model/look.ts';
import type { Address } from '../model/resource.ts';
import type { Sent } from '../model/step.ts';
import { observe, type Sources } from '../observe/observer.ts';
import { mergeCauses } from '../plan/merge.ts';
import { makePlan } from '../plan/plan.ts';
import { refusalKey } from '../rules/deletion/probes.ts';
import { sourcesOf, type Session } from './session.ts';

/** What a command looks at: first as the user put it, and after that by the targets that the first look found. */
export interface Job {
  readonly first: (look: Look, context: Context) => Findings;
  readonly again: (look: Look, context: Context, targets: readonly Address[]) => Findings;
}

/** Checks a saved plan against the first diagnosis, and returns the consent keys that it covers. */
export type Restriction = (assessment: Assessment) => Promise<ReadonlySet<string>>;

/** Observes, diagnoses and plans, and remembers between looks what no single snapshot can show. */
export class Assessor {
  options: PlanOptions;
  private allowed?: ReadonlySet<string>;
  private targets?: readonly Address[];
  private readonly session: Session;
  private readonly job: Job;
  private readonly mode: Context['mode'];
  private progress: Record<string, Progress> = {};
  private hasWritten = false;
  private readonly refusals: Record<string, Failure[]> = {};
  private readonly denials: Record<string, Failure> = {};

  constructor(session: Session, job: Job, mode: Context['mode'], options: PlanOptions) {
    this.session = session;
    this.job = job;
    this.mode = mode;
    this.options = options;
  }

  get context(): Context {
    const { contextName, connectionFlags } = this.session;
    const { options, mode, allowed } = this;
    return {
      options,
      mode,
      allowed,
      contextName,
      connectionFlags,
      progress: { ...this.progress },
      refusals: { ...this.refusals },
      denials: { ...this.denials },
    };
  }

  async begin(restrict?: Restriction): Promise<Assessment> {
    const whole = await this.assess();
    if (!restrict) return whole;
    this.allowed = await restrict(whole);
    this.progress = {};
    return whole.traces.length > 0 ? this.assess() : whole;
  }

  /** `inDetour`: refusals met now are hidden again once the detour is put back, so they are kept. */
  async assess(inDetour: boolean = false): Promise<Assessment> {
    const { context, targets, job } = this;
    const plain = sourcesOf(this.session.client, this.session.signal);
    const dryRun: Sources['dryRun'] = async (request) => {
      const result = await plain.dryRun(request);
      if (inDetour && !result.ok) this.learn(request, result.failure);
      return result;
    };
    const assessment = await observe({ ...plain, dryRun }, (look): Assessment => {
      const findings = targets ? job.again(look, context, targets) : job.first(look, context);
      const causes = mergeCauses(findings.traces.flatMap((trace) => trace.causes));
      return {
        ...findings,
        causes,
        unseen: look.unseen,
        plan: this.mode === 'scan' ? [] : makePlan(findings.traces, context.options, look.now),
      };
    });
    this.targets ??= assessment.traces.map(({ target }) => target);
    for (const { target, fingerprint } of assessment.traces) {
      const key = targetKey(target);
      const [before, at] = [this.progress[key], this.session.client.clock.now()];
      if (before?.fingerprint !== fingerprint)
        this.progress[key] = { fingerprint, at, movedAt: before && !this.hasWritten ? at : before?.movedAt };
    }
    this.hasWritten = false;
    return assessment;
  }

  /** A write restarts the time for which a target may stay quiet. */
  noteWrite(): void {
    this.hasWritten = true;
    for (const [key, before] of Object.entries(this.progress))
      this.progress[key] = { ...before, at: this.session.client.clock.now() };
  }

  noteDenials(results: Iterable<Sent>): void {
    for (const { request, failure } of results)
      if (request && failure && isDenial(failure)) this.denials[refusalKey(request)] = failure;
  }

  private learn(request: Request, failure: Failure): void {
    const known = this.refusals[refusalKey(request)] ?? [];
    const telling =
      failedWebhook(failure) !== undefined || isDenial(failure) || (failure.code === 422 && failure.detailed);
    if (telling && !known.some(({ message }) => message === failure.message))
      this.refusals[refusalKey(request)] = [...known, failure];
  }
}
