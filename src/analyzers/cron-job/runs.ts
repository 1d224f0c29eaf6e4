import type { V1CronJob } from '@kubernetes/client-node';
import { scopeOf, type Context } from '../../findings/context.ts';
import { JOBS } from '../../k8s/builtin-types.ts';
import { controllerOf, createdAt, timeAt, type Stored } from '../../k8s/objects.ts';
import { isTrue } from '../../k8s/readiness.ts';
import { wholeItem, type Item } from '../../k8s/resource.ts';
import { timesAfter } from '../../k8s/schedule.ts';
import { listedIn } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { count, duration } from '../../text/words.ts';

export type CronJob = Stored<V1CronJob>;

/** More missed schedules than this are not counted. */
const MOST_MISSED = 100;

export interface Runs {
  /** Newest first. */
  readonly jobs: readonly Item[];
  readonly active: readonly Item[];
  /** The first times at which a Job should have started since the last one did. */
  readonly missed: readonly number[];
  readonly next?: number;
}

/** The Jobs of a CronJob, and the schedules that it has missed. Undefined if the Jobs cannot be listed. */
export function runsOf(read: Reader, context: Context, item: Item): Runs | undefined {
  const { metadata, spec, status } = item.object as CronJob;
  const { namespace } = metadata;
  const listed = listedIn(read, JOBS, scopeOf(context, namespace), namespace);
  if (!listed) return undefined;
  return read.once(`runs ${metadata.uid}`, () => {
    const byOwner = read.once(`jobs by owner ${namespace ?? ''}`, () =>
      Map.groupBy(listed, (job) => controllerOf(job)?.uid),
    );
    const jobs = (byOwner.get(metadata.uid) ?? [])
      .toSorted((a, b) => createdAt(b) - createdAt(a))
      .map((job) => wholeItem(JOBS, job));
    // A Job that was started by hand has the CronJob as its owner, but does not count for its concurrency policy.
    const counted = new Set(status?.active?.map(({ uid }) => uid));
    const active = jobs.filter(
      ({ object, metadata: { uid } }) => counted.has(uid) && !isTrue(object, 'Complete') && !isTrue(object, 'Failed'),
    );
    const times = (after: number, most: number): number[] =>
      timesAfter(spec?.schedule ?? '', spec?.timeZone, after, most);
    const last = timeAt(status?.lastScheduleTime) || createdAt(item);
    const [due = Infinity] = times(last, 1);
    const missed = due > read.now ? [] : times(last, MOST_MISSED).filter((time) => time <= read.now);
    return { jobs, active, missed, next: due > read.now && due < Infinity ? due : times(read.now, 1)[0] };
  });
}

export const countMissed = ({ missed }: Runs): string =>
  `${missed.length === MOST_MISSED ? 'at least ' : ''}${count(missed.length, 'schedule')}`;

/** Says what starts when nothing holds the CronJob back any more. */
export function whatStarts(read: Reader, item: Item, { missed, next }: Runs): string {
  const deadline = (item.object as CronJob).spec?.startingDeadlineSeconds;
  const isLate =
    deadline !== undefined && missed.length < MOST_MISSED && read.now - (missed.at(-1) ?? 0) > deadline * 1000;
  if (missed.length === 0 || isLate)
    return `The next Job starts at its schedule${next ? `, in ${duration(next - read.now)}` : ''}.`;
  return `One new Job ${deadline === undefined ? 'starts' : 'may start'} at once, for the latest schedule that was missed.`;
}
