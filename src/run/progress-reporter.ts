import { homeOfResults, type Assessment, type TargetResult } from '../findings/diagnosis.ts';
import { label, type Address } from '../k8s/resource.ts';
import type { Clock } from '../kube/api.ts';
import { flatten, fold, objectsOf, summarize, type Sent, type Wait, type Write } from '../steps/step.ts';
import { count, duration } from '../text/words.ts';
import type { Screen } from './screen.ts';

/** Reports the progress of a plan, with the step numbers that the user saw. */
export class ProgressReporter {
  /** The latest diagnosis, for the count of what remains. */
  results: readonly TargetResult[];
  private readonly screen: Screen;
  private readonly numbers = new Map<Write | Wait, number>();
  private readonly home: string | undefined;
  private readonly clock: Clock;
  private began: number;

  /** `isShown` is false for a plan that continues with steps agreed earlier. Its steps have no numbers. */
  constructor(screen: Screen, clock: Clock, { plan, results }: Assessment, isShown: boolean) {
    this.screen = screen;
    this.clock = clock;
    this.began = clock.elapsed();
    this.results = results;
    this.home = homeOfResults(results);
    if (isShown)
      for (const [index, steps] of fold(flatten(plan)).entries())
        for (const step of steps) this.numbers.set(step, index + 1);
  }

  progress(steps: readonly (Write | Wait)[], left: readonly Address[] | number): void {
    const [first] = steps;
    if (!first || (typeof left === 'number' && steps.length === 1)) return;
    const all = { ...first, action: first.action.replace('{}', count(steps.length, 'object')) };
    const title = this.title(typeof left === 'number' ? [all] : steps, first);
    const state = this.describeLeft(first, left);
    const notes = [state, duration(this.clock.elapsed() - this.began)].filter(Boolean);
    this.screen.progress(`${title} (${notes.join(', ')})`, title + state);
  }

  private describeLeft(step: Write | Wait, left: readonly Address[] | number): string {
    const content = this.results.reduce((sum, { remaining = 0 }) => sum + remaining, 0);
    if (step.stage === 'gone' && content > 0) return `${count(content, 'object')} left`;
    if (typeof left === 'number') return left > 0 ? count(left, 'left', 'left') : '';
    if (!left[0] || objectsOf(step).length === 1) return '';
    return left.length === 1 ? `${label(left[0], this.home)} left` : count(left.length, 'left', 'left');
  }

  finished(steps: readonly (Write | Wait)[], sentByStep: ReadonlyMap<Write | Wait, Sent>): void {
    const sent = steps.flatMap((step) => sentByStep.get(step) ?? []);
    const took = this.clock.elapsed() - this.began;
    this.began = this.clock.elapsed();
    if (sent.length === 0) return;
    const done = sent.filter(({ status }) => status === 'done').length;
    const problem = sent.find(({ status }) => status === 'failed') ?? sent.find(({ status }) => status === 'skipped');
    const notes = [
      steps.length > 1 && done < steps.length ? `${count(done, 'done', 'done')}` : '',
      problem?.detail ?? '',
      took >= 1500 ? duration(took) : '',
    ].filter(Boolean);
    const mark = problem?.status === 'failed' ? 'failed' : done > 0 ? 'done' : 'skipped';
    this.screen.done(mark, this.title(steps, steps[0]) + (notes.length > 0 ? ` (${notes.join('; ')})` : ''));
  }

  private title(steps: readonly (Write | Wait)[], numbered: Write | Wait | undefined): string {
    const number = numbered && this.numbers.get(numbered);
    return `${number ? `${number}. ` : ''}${summarize(steps, this.home)}`;
  }
}
