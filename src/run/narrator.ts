import type { Trace } from '../model/cause.ts';
import { label, type Address } from '../model/resource.ts';
import { flatten, fold, homeOf, summarize, type Action, type Sent, type Wait, type Write } from '../model/step.ts';
import { count, duration } from '../model/words.ts';
import type { Screen } from './screen.ts';

/** Tells how a plan is going, by the numbers under which it was shown. */
export class Narrator {
  /** The latest diagnosis, for the count of what remains. */
  traces: readonly Trace[];
  private readonly screen: Screen;
  private readonly numbers = new Map<Write | Wait, number>();
  private readonly home: string | undefined;
  private began = performance.now();

  /** `isShown`: a plan that carries on with steps agreed to earlier is not shown again, and so has no numbers. */
  constructor(screen: Screen, plan: readonly Action[], traces: readonly Trace[], isShown: boolean) {
    this.screen = screen;
    this.traces = traces;
    this.home = homeOf(traces.map(({ target }) => target));
    if (isShown)
      for (const [index, steps] of fold(flatten(plan)).entries())
        for (const step of steps) this.numbers.set(step, index + 1);
  }

  progress(steps: readonly (Write | Wait)[], left: readonly Address[] | number): void {
    const [first] = steps;
    const title = this.title(
      typeof left === 'number'
        ? steps
            .slice(0, 1)
            .map((step) => ({ ...step, action: step.action.replace('{}', count(steps.length, 'object')) }))
        : steps,
      first,
    );
    const remaining = first?.stage === 'gone' ? this.traces.reduce((sum, trace) => sum + trace.remaining, 0) : 0;
    const [only] = typeof left === 'number' ? [] : left;
    const several =
      typeof left === 'number' ? left : first?.kind === 'wait' && first.objects.length > 1 ? left.length : 0;
    const state =
      remaining > 0
        ? `${count(remaining, 'object')} left`
        : several === 1 && only
          ? `${label(only, this.home)} left`
          : several > 0
            ? `${count(several, 'left', 'left')}`
            : '';
    if (typeof left !== 'number' || steps.length > 1)
      this.screen.progress(
        `${title} (${[state, duration(performance.now() - this.began)].filter(Boolean).join(', ')})`,
        title + state,
      );
  }

  finished(steps: readonly (Write | Wait)[], results: ReadonlyMap<Write | Wait, Sent>): void {
    const sent = steps.flatMap((step) => results.get(step) ?? []);
    const took = performance.now() - this.began;
    this.began = performance.now();
    if (sent.length === 0) return;
    const done = sent.filter(({ status }) => status === 'done').length;
    const odd = sent.find(({ status }) => status === 'failed') ?? sent.find(({ status }) => status === 'skipped');
    const notes = [
      steps.length > 1 && done < steps.length ? `${count(done, 'done', 'done')}` : '',
      odd?.detail ?? '',
      took >= 1500 ? duration(took) : '',
    ].filter(Boolean);
    const mark = odd?.status === 'failed' ? 'failed' : done > 0 ? 'done' : 'skipped';
    this.screen.done(mark, this.title(steps, steps[0]) + (notes.length > 0 ? ` (${notes.join('; ')})` : ''));
  }

  private title(steps: readonly (Write | Wait)[], numbered: Write | Wait | undefined): string {
    const number = numbered && this.numbers.get(numbered);
    return `${number ? `${number}. ` : ''}${summarize(steps, this.home)}`;
  }
}
