import { causeKey, type Assessment, type Cause } from '../model/cause.ts';
import { targetKey } from '../model/context.ts';
import type { CommandError } from '../model/failure.ts';
import type { Ending, RunResult } from '../model/result.ts';
import { consentKey, type Sent, type Step } from '../model/step.ts';
import { uniqueBy } from '../model/words.ts';

type Line = RunResult['steps'][number];

/** What a fix has seen and done, over all of its rounds. */
export class Ledger {
  private readonly first: Assessment;
  private latest: Assessment;
  private readonly shownCauses: Cause[] = [];
  private readonly hidden: Cause[] = [];
  private lines: Line[] = [];
  private upcoming: Line[] = [];
  private error?: CommandError;

  constructor(first: Assessment) {
    this.first = this.latest = first;
  }

  saw(assessment: Assessment): void {
    this.latest = assessment;
  }

  shown({ causes }: Assessment): void {
    for (const cause of causes) this.shownCauses.push(cause);
  }

  /** Causes that show only while a detour is open, such as a woken controller that crashes. */
  metInDetour(causes: readonly Cause[]): void {
    for (const cause of causes) this.hidden.push(cause);
  }

  /** A new plan takes over whatever the one before it did not reach. */
  planned(steps: readonly Step[]): void {
    const keys = new Set(steps.filter((step) => step.kind === 'write').map(consentKey));
    this.lines = this.lines.filter(
      ({ step, sent }) => sent !== NOT_REACHED || (step.kind === 'write' && !keys.has(consentKey(step))),
    );
    this.upcoming = steps.map((step) => ({ step }));
  }

  executed(steps: readonly Step[], results: readonly (Sent | undefined)[]): void {
    this.lines = [...this.lines, ...steps.map((step, index) => ({ step, sent: results[index] ?? NOT_REACHED }))];
    this.upcoming = [];
  }

  failed(error: CommandError): void {
    this.error ??= error;
  }

  result(ending: Ending): Omit<RunResult, 'cluster'> {
    const { first, latest, error } = this;
    const stuck = new Set(latest.traces.map(({ target }) => targetKey(target)));
    const causes = stuck.size > 0 ? uniqueBy([...this.hidden, ...latest.causes], causeKey) : [];
    const current = new Set(causes.map(causeKey));
    const atFirst = first.notices.filter(
      ({ code }) => code !== 'volumes-at-risk' || first === latest || stuck.size === 0,
    );
    return {
      outcome: stuck.size > 0 ? 'stuck' : first.traces.length > 0 ? 'fixed' : 'clear',
      ending,
      traces: latest.traces,
      causes,
      resolved: uniqueBy(this.shownCauses, causeKey).filter((cause) => !current.has(causeKey(cause))),
      finished: first.traces.filter(({ target }) => !stuck.has(targetKey(target))),
      steps: [...this.lines, ...this.upcoming],
      notices: uniqueBy([...atFirst, ...latest.notices], ({ summary }) => summary),
      unseen: uniqueBy([...latest.unseen, ...first.unseen], ({ what }) => what),
      error,
    };
  }
}

const NOT_REACHED: Sent = { status: 'skipped', detail: 'not reached' };
