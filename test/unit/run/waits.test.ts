import { describe, expect, test } from '@jest/globals';
import { TIMINGS } from '../../../src/findings/timings.ts';
import { runFix, startFix, useJournalFolder } from './runner.ts';
import { BUCKET, heldBucket, installOperator, isWrite, named, onFirst } from './scenarios.ts';

useJournalFolder();

const TARGET = named('bucket', 'logs');
const PATCH = 'patch buckets shop/logs';
const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];

test('a finalizer is removed only once the deletion is as old as --stuck-after', async () => {
  const api = heldBucket();
  let sentAt = 0;
  onFirst(api, 1, isWrite, () => void (sentAt = api.clock.elapsed()));
  expect([await runFix(api, TARGET, { stuckAfter: 30 * SECOND }), api.writes]).toMatchObject([
    { outcome: 'fixed', ending: 'finished', statuses: ['done'] },
    [PATCH],
  ]);
  expect(Math.floor(sentAt / SECOND)).toBe(30);
});

describe('--timeout', () => {
  test('ends the wait for a young deletion, without a write', async () => {
    const api = heldBucket();
    expect([await runFix(api, TARGET, { stuckAfter: HOUR, timeout: 20 * SECOND }), api.writes]).toMatchObject([
      { outcome: 'stuck', ending: 'timeout', codes: ['controller-gone'], statuses: ['skipped'], hasError: false },
      [],
    ]);
    expect(Math.floor(api.clock.elapsed() / SECOND)).toBe(20);
  });

  test('ends the wait for a working controller, whose finalizer stays', async () => {
    const api = heldBucket();
    installOperator(api, 1, HOUR);
    expect([await runFix(api, TARGET, { timeout: 20 * SECOND }), api.writes]).toMatchObject([
      { outcome: 'stuck', ending: 'timeout', codes: ['controller-working'], statuses: [], hasError: false },
      [],
    ]);
  });

  test('does not count the time at the prompt', async () => {
    const api = heldBucket();
    const confirm = () => api.clock.sleep(MINUTE).then(() => true);
    const result = await runFix(api, TARGET, { confirm, stuckAfter: 70 * SECOND, timeout: 20 * SECOND });
    expect([result, api.writes]).toMatchObject([{ outcome: 'fixed', ending: 'finished' }, [PATCH]]);
  });
});

describe('a controller that comes back keeps its finalizer, and finishes', () => {
  const LEFT_TO_IT = { outcome: 'fixed', ending: 'finished', statuses: ['skipped'], hasError: false };

  test.each([
    ['early in the wait', 5 * SECOND],
    ['after the last diagnosis of the wait', 30 * SECOND - TIMINGS.shortestPoll],
  ])('%s', async (_title, time) => {
    const api = heldBucket();
    api.clock.after(time, () => installOperator(api, 1, 40 * SECOND));
    expect([await runFix(api, TARGET, { stuckAfter: 30 * SECOND }), api.writes, api.get(BUCKET)]).toMatchObject([
      LEFT_TO_IT,
      [],
      undefined,
    ]);
  });

  test('at the prompt', async () => {
    const api = heldBucket();
    const confirm = () => (installOperator(api, 1, 10 * SECOND), true);
    expect([await runFix(api, TARGET, { confirm }), api.writes, api.get(BUCKET)]).toMatchObject([
      LEFT_TO_IT,
      [],
      undefined,
    ]);
  });
});

test('a signal ends a wait at once, without a write', async () => {
  const api = heldBucket();
  const running = startFix(api, TARGET, { stuckAfter: 30 * SECOND });
  api.clock.after(10 * SECOND, running.interrupt);
  expect([await running.finished, api.writes, api.clock.elapsed()]).toMatchObject([
    { outcome: 'stuck', ending: 'interrupted', codes: ['controller-gone'], statuses: ['skipped'], hasError: false },
    [],
    10 * SECOND,
  ]);
});
