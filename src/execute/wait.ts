import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../kube/client.ts';
import type { Address } from '../model/resource.ts';
import type { Wait } from '../model/step.ts';
import { stillPending, watchObjects } from './pending.ts';

const POLL = 1000;
const FIRST_REVIEW = 2500;
const SLOWEST_REVIEW = 8000;

export interface Waiter {
  readonly client: Client;
  readonly signal: AbortSignal;
  /** In the terms of `performance.now()`. */
  readonly deadline: () => number;
  readonly tick: (pending: readonly Address[]) => void;
  /** Diagnoses again, and says whether waiting on still makes sense. */
  readonly carryOn: () => Promise<boolean>;
}

/** A watch cuts each pause short, but only a read ends the wait. Reads and reviews slow down as they get costly. */
export async function waitFor(
  wait: Wait,
  { client, signal, deadline, tick, carryOn }: Waiter,
): Promise<'met' | 'timeout' | 'overtaken'> {
  if (wait.until.state === 'settled') return sleep(wait.until.after, 'met' as const, { signal });
  const over = new AbortController();
  let wake = new AbortController();
  let interval = FIRST_REVIEW;
  let reviewAt = performance.now() + interval;
  try {
    for (let first = true; ; first = false) {
      wake = new AbortController();
      const started = performance.now();
      const pending = await stillPending(client, wait, signal);
      const cost = performance.now() - started;
      if (pending.length === 0) return 'met';
      if (performance.now() >= deadline()) return 'timeout';
      if (first) watchObjects(client, pending, () => wake.abort(), over.signal);
      tick(pending);
      if (performance.now() >= reviewAt) {
        const asked = performance.now();
        if (!(await carryOn())) return (await stillPending(client, wait, signal)).length === 0 ? 'met' : 'overtaken';
        interval = Math.min(interval * 1.3, SLOWEST_REVIEW);
        reviewAt = performance.now() + Math.max(interval, 3 * (performance.now() - asked));
      }
      const left = Math.min(
        deadline() - performance.now(),
        wait.until.state === 'time' ? wait.until.at - client.clock.now() : POLL,
      );
      await sleep(Math.max(0, Math.min(left, Math.max(50, 2 * cost))), undefined, { signal });
      await sleep(Math.max(0, Math.min(left, POLL) - 50), undefined, {
        signal: AbortSignal.any([signal, wake.signal]),
      }).catch(() => signal.throwIfAborted());
    }
  } finally {
    over.abort();
  }
}
