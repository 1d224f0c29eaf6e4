import { targetKey } from '../findings/context.ts';
import type { Assessment, TargetResult } from '../findings/diagnosis.ts';
import { causeKey, type Cause } from '../findings/finding.ts';
import type { Ending, RunResult } from '../findings/result.ts';
import type { CommandError } from '../k8s/failure.ts';
import { consentKey, type Sent, type Step } from '../steps/step.ts';
import { uniqueBy } from '../text/words.ts';

type Line = RunResult['steps'][number];

/** What a fix has found and done, over all of its plans. */
export class RunState {
  private readonly first: Assessment;
  private latest: Assessment;
  private readonly shownCauses: Cause[] = [];
  private readonly hidden: Cause[] = [];
  private lines: Line[] = [];
  private upcoming: Line[] = [];
  private error?: CommandError;
  private isChoiceNew = false;
  private afterChoice: readonly TargetResult[] = [];

  constructor(first: Assessment) {
    this.first = this.latest = first;
  }

  saw(assessment: Assessment): void {
    this.latest = assessment;
    if (this.isChoiceNew) this.afterChoice = assessment.results;
    this.isChoiceNew = false;
  }

  /** The user has chosen a fix at the prompt. Only the next diagnosis knows what the success of that fix is. */
  chose(): void {
    this.isChoiceNew = true;
  }

  shown({ causes }: Assessment): void {
    for (const cause of causes) this.shownCauses.push(cause);
  }

  /** Causes that exist only during a temporary change, such as a controller that crashes when it is scaled up. */
  foundInTemporaryChange(causes: readonly Cause[]): void {
    for (const cause of causes) this.hidden.push(cause);
  }

  /** A new plan replaces the steps that the previous plan did not reach. */
  planned(steps: readonly Step[]): void {
    const keys = new Set(steps.filter((step) => step.kind === 'write').map(consentKey));
    this.lines = this.lines.filter(
      ({ step, sent }) => sent !== NOT_REACHED || (step.kind === 'write' && !keys.has(consentKey(step))),
    );
    this.upcoming = steps.map((step) => ({ step }));
  }

  executed(steps: readonly Step[], outcomes: readonly (Sent | undefined)[]): void {
    this.lines = [...this.lines, ...steps.map((step, index) => ({ step, sent: outcomes[index] ?? NOT_REACHED }))];
    this.upcoming = [];
  }

  failed(error: CommandError): void {
    this.error ??= error;
  }

  result(ending: Ending): Omit<RunResult, 'cluster'> {
    const { first, latest, error } = this;
    const stuck = new Set(latest.results.map(({ target }) => targetKey(target)));
    const causes = stuck.size > 0 ? uniqueBy([...this.hidden, ...latest.causes], causeKey) : [];
    const current = new Set(causes.map(causeKey));
    const chosen = new Map(this.afterChoice.map((each) => [targetKey(each.target), each]));
    const atFirst = first.notices.filter(({ level }) => level !== 'data-loss' || first === latest || stuck.size === 0);
    return {
      outcome: stuck.size > 0 ? 'stuck' : first.results.length > 0 ? 'fixed' : 'clear',
      ending,
      results: latest.results,
      causes,
      resolved: uniqueBy(this.shownCauses, causeKey).filter(
        (cause) => !current.has(causeKey(cause)) && !cause.isDeeper,
      ),
      finished: first.results
        .filter(({ target }) => !stuck.has(targetKey(target)))
        .map((each) => chosen.get(targetKey(each.target)) ?? each),
      steps: [...this.lines, ...this.upcoming],
      notices: uniqueBy([...atFirst, ...latest.notices], ({ summary }) => summary),
      unseen: uniqueBy([...latest.unseen, ...first.unseen], ({ what }) => what),
      error,
    };
  }
}

const NOT_REACHED: Sent = { status: 'skipped', detail: 'not reached' };
