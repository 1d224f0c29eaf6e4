import { describe, expect, test } from '@jest/globals';
import { timesAfter } from '../../src/k8s/schedule.ts';
import { named, old, scanOf } from './live-world.ts';
import { condition, event, ownedBy, podWith } from './pods-world.ts';
import { ago, NOW } from './snapshot.ts';

const job = (name: string, age: number, ended?: string, rest: any = {}) =>
  old('batch/v1', 'Job', name, {
    spec: { parallelism: 0 },
    status: { conditions: ended ? [condition(ended, 'True', age - 10, { reason: 'BackoffLimitExceeded' })] : [] },
    ...rest,
    metadata: { creationTimestamp: ago(age), ...rest.metadata },
  });
const run = (name: string, age: number, ended?: string, rest = {}) =>
  job(name, age, ended, { metadata: ownedBy('CronJob', 'report'), ...rest });
const cronJob = (spec: object, lastScheduled: number, ...active: string[]) =>
  old('batch/v1', 'CronJob', 'report', {
    spec: { schedule: '*/10 * * * *', jobTemplate: {}, ...spec },
    status: { lastScheduleTime: ago(lastScheduled), active: active.map((name) => ({ uid: `Job:team:${name}` })) },
  });
const FORBID = { concurrencyPolicy: 'Forbid' };

test.each([
  ['0 6 * * *', undefined, '2026-01-02T06:00:00.000Z'],
  ['0 6 * * *', 'Asia/Tokyo', '2026-01-01T21:00:00.000Z'],
  ['CRON_TZ=Asia/Tokyo 0 6 * * *', undefined, '2026-01-01T21:00:00.000Z'],
  ['5/20 * ? * *', undefined, '2026-01-01T12:05:00.000Z'],
  ['0 0 15 * SAT', undefined, '2026-01-03T00:00:00.000Z'],
  ['@midnight', undefined, '2026-01-02T00:00:00.000Z'],
  ['@every 1h30m', undefined, '2026-01-01T13:30:00.000Z'],
  ['0 0 31 2 *', undefined, undefined],
  ['never', undefined, undefined],
  ['* * * * *', 'Nowhere/Town', undefined],
])('the schedule %s in %s is next due at %s', (schedule, zone, next) => {
  expect(timesAfter(schedule, zone, NOW, 1).map((time) => new Date(time).toISOString())[0]).toBe(next);
});

test.each<[string, any[], string[], string?]>([
  ['a failed Job', [job('a', 900, 'Failed')], ['job-failed a'], 'will not retry'],
  [
    'failed runs',
    [cronJob({}, 0), run('a', 1200, 'Failed'), run('b', 600, 'Failed')],
    ['job-failed b'],
    '2 runs have failed',
  ],
  [
    'a failed run that a later one has made good',
    [cronJob({}, 0), run('a', 1200, 'Failed'), run('b', 600, 'Complete')],
    [],
  ],
  [
    'a failed run after a good one',
    [cronJob({}, 0), run('a', 1200, 'Complete'), run('b', 600, 'Failed')],
    ['job-failed b'],
  ],
  ['a suspended Job', [job('a', 900, undefined, { spec: { suspend: true } })], []],
  ['a suspended CronJob', [cronJob({ suspend: true }, 3000)], []],
  ['a run that blocks', [cronJob(FORBID, 1800, 'a'), run('a', 1800)], ['cronjob-blocked report'], 'missed 3 schedules'],
  [
    'a run that takes as long as the last one did',
    [
      cronJob(FORBID, 1200, 'a'),
      run('a', 1200),
      run('b', 3000, 'Complete', {
        status: { startTime: ago(3000), completionTime: ago(1700), conditions: [condition('Complete', 'True')] },
      }),
    ],
    [],
  ],
  ['two runs', [cronJob({}, 0, 'a', 'b'), run('a', 1200), run('b', 600)], []],
  [
    'runs that pile up',
    [cronJob({}, 0, 'a', 'b', 'c'), run('a', 1800), run('b', 1200), run('c', 600)],
    ['cronjob-piling-up report'],
    '3 Jobs are active',
  ],
  [
    'a failed run that was deleted',
    [cronJob({ failedJobsHistoryLimit: 0 }, 300)],
    ['cronjob-failing report'],
    'No run has ever succeeded',
  ],
  [
    'a run that the next one replaced',
    [
      cronJob({ concurrencyPolicy: 'Replace' }, 0, 'b'),
      run('b', 0),
      event('report', 'SuccessfulDelete', '', 0, { kind: 'CronJob' }),
    ],
    ['cronjob-failing report'],
  ],
  ['the first run with Replace', [cronJob({ concurrencyPolicy: 'Replace' }, 0, 'b'), run('b', 0)], []],
  ['a schedule that is due now', [cronJob({}, 600)], []],
  [
    'a refused Job',
    [cronJob({}, 1200), event('report', 'FailedCreate', 'exceeded quota', 20, { kind: 'CronJob' })],
    ['cronjob-not-scheduled report'],
    'exceeded quota',
  ],
])('the scan of %s', (_, objects, found, text = '') => {
  expect(scanOf(objects)).toMatchObject({ found, text: expect.stringContaining(text) });
});

test('a Job that a CronJob remembers as made good is not reported', () => {
  const parent: any = cronJob({}, 0);
  parent.status.lastSuccessfulTime = ago(30);
  expect(scanOf([parent, run('a', 1200, 'Failed')]).found).toEqual([]);
});

test('--fix delete-job deletes only the run that blocks, and not one that was started by hand', () => {
  const objects = [cronJob(FORBID, 1800, 'a'), run('a', 1800), run('manual', 900)];
  expect(named(objects, 'cronjob/report').writes).toEqual([]);
  expect(named(objects, 'cronjob/report', { fix: 'delete-job' }).writes.map(({ address }) => address.name)).toEqual([
    'a',
  ]);
});

test('--fix delete-job does not go on to the next run', () => {
  const earlier = [{ objects: [cronJob(FORBID, 1800, 'a'), run('a', 1800)] }];
  const later = named(
    [cronJob(FORBID, 1200, 'b'), run('b', 1200)],
    'cronjob/report',
    { fix: 'delete-job' },
    {},
    { earlier },
  );
  expect(later).toMatchObject({ found: ['cronjob-blocked report'], writes: [] });
});

test('a suspended CronJob is explained, and says what a resume starts', () => {
  const result = named([cronJob({ suspend: true }, 3000)], 'cronjob/report');
  expect(result).toMatchObject({
    found: [],
    notices: ['not-deleting'],
    text: expect.stringMatching(/missed 5 schedules.*One new Job starts at once.*--fix resume/),
  });
});

describe('a Job with a container that runs on', () => {
  function held(first: string, second: string, finished: string, age: number) {
    const containerStatuses = [first, second].map((name) => ({
      name,
      restartCount: 0,
      ready: name !== finished,
      state: name === finished ? { terminated: { exitCode: 0, finishedAt: ago(age) } } : { running: {} },
    }));
    const spec = { restartPolicy: 'Never', containers: [{ name: first }, { name: second }] };
    return [
      job('a', 3600, undefined, { spec: {} }),
      podWith('a-0', spec, { phase: 'Running', containerStatuses }, ownedBy('Job', 'a')),
    ];
  }

  test.each<[string, string, string, number, string[]]>([
    ['istio-proxy', 'work', 'work', 60, ['job-sidecar a']],
    ['work', 'upload', 'work', 60, []],
    ['work', 'upload', 'work', 900, ['job-sidecar a']],
    ['work', 'prepare', 'prepare', 900, []],
  ])('%s and %s, of which %s finished %i seconds ago', (first, second, finished, age, found) => {
    expect(scanOf(held(first, second, finished, age)).found).toEqual(found);
  });
});
