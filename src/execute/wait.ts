import type { Address } from '../k8s/resource.ts';
import type { Wait } from '../steps/step.ts';
import { stillPending, watchObjects } from './pending.ts';
import type { Sender } from './send.ts';

export interface Waiter extends Pick<Sender, 'client' | 'signal' | 'timings'> {
  /** The deadline, as a value of `clock.elapsed()`. */
  readonly deadline: () => number;
  readonly tick: (pending: readonly Address[]) => void;
  /** Diagnoses again, and says whether it is still useful to wait. */
  readonly shouldContinue: () => Promise<boolean>;
}

/** A watch event ends a pause early, but only a read ends the wait. Slow reads and diagnoses are made less often. */
export async function waitFor(
  wait: Wait,
  { client, signal, timings, deadline, tick, shouldContinue }: Waiter,
): Promise<'met' | 'timeout' | 'outdated'> {
  const { clock } = client;
  if (wait.until.state === 'settled') return clock.sleep(wait.until.after, signal).then(() => 'met');
  const over = new AbortController();
  let wake = new AbortController();
  let interval = timings.firstReview;
  let reviewAt = clock.elapsed() + interval;
  try {
    for (let first = true; ; first = false) {
      wake = new AbortController();
      const started = clock.elapsed();
      const pending = await stillPending(client, wait, signal);
      const cost = clock.elapsed() - started;
      if (pending.length === 0) return 'met';
      if (clock.elapsed() >= deadline()) return 'timeout';
      if (first) watchObjects(client, pending, () => wake.abort(), over.signal);
      tick(pending);
      if (clock.elapsed() >= reviewAt) {
        const asked = clock.elapsed();
        if (!(await shouldContinue()))
          return (await stillPending(client, wait, signal)).length === 0 ? 'met' : 'outdated';
        interval = Math.min(interval * 1.3, timings.slowestReview);
        reviewAt = clock.elapsed() + Math.max(interval, 3 * (clock.elapsed() - asked));
      }
      const due = wait.until.state === 'time' ? wait.until.at - clock.now() : timings.poll;
      const left = Math.max(0, Math.min(deadline() - clock.elapsed(), due));
      await clock.sleep(Math.min(left, Math.max(timings.shortestPoll, 2 * cost)), signal);
      const rest = Math.max(0, Math.min(left, timings.poll) - timings.shortestPoll);
      await clock.sleep(rest, AbortSignal.any([signal, wake.signal])).catch(() => signal.throwIfAborted());
    }
  } finally {
    over.abort();
  }
}
