import { scopeOf, type Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { about, fixWrite, mayPass, needsChange, offer, waitUntil } from '../../findings/live.ts';
import { untilGone } from '../../graph/steps.ts';
import { CONTROLLER_MANAGER } from '../../k8s/leases.ts';
import { createdAt, isTerminating, textAt, timeAt } from '../../k8s/objects.ts';
import { label, labelsOf, slashArguments, type Item } from '../../k8s/resource.ts';
import { eventsOf, lastWarning, timeOf, type Event } from '../../snapshot/events.ts';
import { expiredLease } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { count } from '../../text/words.ts';
import { resumeOf, whoSet } from '../../workloads/fixes.ts';
import { ago, quoted, suggest, suggestDescribe } from '../../workloads/messages.ts';
import { countMissed, whatStarts, type CronJob, type Runs } from './runs.ts';

/** With this many runs at the same time, the Jobs do not finish as fast as they start. */
const PILE = 3;

type CronJobRule = (read: Reader, context: Context, item: Item, runs: Runs) => Finding | undefined;

export const isSuspended = ({ object }: Item): boolean => (object as CronJob).spec?.suspend === true;
const forbidsOverlap = ({ object }: Item): boolean => (object as CronJob).spec?.concurrencyPolicy === 'Forbid';

/** The longest time that one of the completed runs has taken. */
const usualDuration = ({ jobs }: Runs): number =>
  Math.max(
    0,
    ...jobs.map(
      ({ object }) =>
        timeAt(textAt(object, 'status', 'completionTime')) - timeAt(textAt(object, 'status', 'startTime')),
    ),
  );

/** These events decide whether something is stuck, so a failed read prevents an all-clear. */
function eventsFor(read: Reader, context: Context, item: Item): readonly Event[] {
  const events = eventsOf(read, scopeOf(context, item.metadata.namespace), item);
  return events.ok ? events.value : [];
}

const deadlineAdvice = {
  text: 'To end a run that hangs, set activeDeadlineSeconds in the jobTemplate. Kubernetes then stops each Job that takes longer.',
};

const suspended: CronJobRule = (read, context, item, runs) => {
  if (!isSuspended(item) || !context.named) return undefined;
  const isHeld = forbidsOverlap(item) && runs.active.length > 0;
  const effect = isHeld ? `No Job starts until ${labelsOf(runs.active)} has finished.` : whatStarts(read, item, runs);
  return about(item, 'suspended', {
    notStuck: 'deliberate',
    summary: `${label(item)} is suspended, so it starts no Jobs. It has missed ${countMissed(runs)}.${whoSet(read, item, 'suspend')}`,
    fixes: [resumeOf(read, context, item, effect, [])],
  });
};

const blocked: CronJobRule = (read, context, item, runs) => {
  const {
    active,
    missed: [firstMissed],
  } = runs;
  const oldest = active.at(-1);
  if (isSuspended(item) || !forbidsOverlap(item) || !oldest || firstMissed === undefined) return undefined;
  // The CronJob's status can be a moment behind a Job that it has just started.
  if (runs.missed.every((time) => time <= createdAt(oldest))) return undefined;
  const names = labelsOf(active, 3, item.metadata.namespace);
  const live = active.filter((job) => !isTerminating(job));
  if (live.length === 0 && context.isRecheck)
    return about(item, 'cronjob-blocked', {
      state: 'waiting',
      summary: `${label(item)} waits for ${names} to be deleted.`,
      steps: [untilGone('gone', active)],
    });
  const effect = `Its pods are stopped in the middle of their work, and their logs are lost. ${whatStarts(read, item, runs)} That Job may hang in the same way.`;
  const steps = [
    ...live.map((job) => fixWrite(job, { op: 'delete', foreground: true }, 'lossy', 'Delete {}', effect)),
    untilGone('gone', live),
  ];
  return about(item, 'cronjob-blocked', {
    // A run that takes no longer than earlier runs did is expected to skip schedules.
    ...needsChange(read, context, firstMissed, createdAt(oldest) + 1.5 * usualDuration(runs) - firstMissed),
    affected: [item, ...active],
    because: active,
    summary: `${label(item)} starts no Job, because ${names} is still running and its concurrencyPolicy is Forbid.`,
    evidence: [
      `${label(oldest, item.metadata.namespace)} started ${ago({ read }, createdAt(oldest))}. The CronJob has missed ${countMissed(runs)} since then.`,
    ],
    advice: [
      suggest({ context }, 'To see what the Job is doing', 'logs', ...slashArguments(oldest), '--tail=20'),
      deadlineAdvice,
    ],
    fixes: live.length > 0 ? [offer(context, 'delete-job', item, `Delete ${names}. ${effect}`, steps)] : [],
  });
};

const pilingUp: CronJobRule = (read, context, item, runs) => {
  const { active } = runs;
  const [oldest, third] = [active.at(-1), active.at(-PILE)];
  if (!oldest || !third || read.now - createdAt(oldest) < 1.5 * usualDuration(runs)) return undefined;
  return about(item, 'cronjob-piling-up', {
    ...needsChange(read, context, createdAt(third)),
    affected: [item, ...active],
    because: active.slice(-PILE),
    summary: `The runs of ${label(item)} pile up: ${count(active.length, 'Job')} are active at the same time.`,
    evidence: [
      `The oldest is ${label(oldest, item.metadata.namespace)}, which started ${ago({ read }, createdAt(oldest))}.`,
    ],
    advice: [
      {
        text: 'Find out why the Jobs do not finish. With concurrencyPolicy Forbid, a schedule is skipped while a Job is still running.',
      },
      deadlineAdvice,
    ],
  });
};

const notScheduled: CronJobRule = (read, context, item, runs) => {
  const [first, second] = runs.missed;
  if (first === undefined || isSuspended(item) || (forbidsOverlap(item) && runs.active.length > 0)) return undefined;
  const { spec } = item.object as CronJob;
  const all = eventsFor(read, context, item);
  const event = lastWarning(
    all.filter(
      (each) => timeOf(each) >= first && /^(FailedCreate|MissSchedule|UnknownTimeZone)$/.test(each.reason ?? ''),
    ),
  );
  const isRefused = event?.reason === 'FailedCreate';
  // After a fix, the controller needs a moment to start the Job for a missed schedule.
  if (context.isRecheck && !isRefused) {
    const wait = waitUntil(
      item,
      { state: 'settled', after: context.timings.firstReview },
      'Wait for {} to start a Job',
    );
    const summary = `${label(item)} has not started a Job for the missed schedule yet.`;
    return spec?.startingDeadlineSeconds === undefined
      ? about(item, 'cronjob-not-scheduled', { state: 'waiting', summary, steps: [wait] })
      : undefined;
  }
  // One missed schedule proves little, because the controller's time zone is not known.
  const since = event ? first : second;
  if (since === undefined) return undefined;
  const expired = read.optional(() => expiredLease(read, CONTROLLER_MANAGER));
  const deadline = spec?.startingDeadlineSeconds;
  return about(item, 'cronjob-not-scheduled', {
    ...mayPass(read, context, since),
    because: expired && [expired.lease],
    summary: `${label(item)} has missed ${countMissed(runs)}.${isRefused ? ' The API server refuses to create its Job.' : ''}`,
    evidence: [
      `Its schedule is "${spec?.schedule ?? ''}", and a Job was due ${ago({ read }, first)}.`,
      ...(event ? [quoted(event.reason ?? '', event.message)] : []),
      ...(deadline === undefined
        ? []
        : [`A Job that cannot start within ${deadline}s is skipped (startingDeadlineSeconds).`]),
    ],
    advice: [suggestDescribe({ context }, 'To see its events', item)],
  });
};

/** With no history of failed Jobs, or with Replace, a run that does not succeed leaves no Job behind. */
const neverSucceeds: CronJobRule = (read, context, item, { jobs, active }) => {
  const { spec, status } = item.object as CronJob;
  const succeeded = timeAt(status?.lastSuccessfulTime);
  const hasEndedSince = jobs.some((job) => !active.includes(job) && createdAt(job) >= succeeded);
  if (isSuspended(item) || context.isRecheck || hasEndedSince || timeAt(status?.lastScheduleTime) <= succeeded)
    return undefined;
  const isReplaced = (): boolean =>
    eventsFor(read, context, item).some(
      (event) =>
        event.reason === 'SuccessfulDelete' &&
        active.some((job) => Math.abs(timeOf(event) - createdAt(job)) < 2000) &&
        createdAt(active[0] ?? item) - succeeded > 2000,
    );
  const why =
    spec?.concurrencyPolicy === 'Replace' && active.length > 0 && isReplaced()
      ? 'The last run had not finished at the next schedule, so concurrencyPolicy Replace stopped it.'
      : spec?.failedJobsHistoryLimit === 0 &&
        active.length === 0 &&
        spec.jobTemplate.spec?.ttlSecondsAfterFinished !== 0 &&
        'With failedJobsHistoryLimit 0, a failed Job and its log are deleted at once.';
  if (!why) return undefined;
  return about(item, 'cronjob-failing', {
    ...mayPass(
      read,
      context,
      succeeded && !active[0] ? timeAt(status?.lastScheduleTime) : Math.max(succeeded, createdAt(item)),
    ),
    because: active,
    summary: `The last run of ${label(item)} did not succeed. ${why}`,
    evidence: [succeeded ? `A run last succeeded ${ago({ read }, succeeded)}.` : 'No run has ever succeeded.'],
    advice: [
      {
        text: active[0]
          ? 'Find out why the Job takes so long, or give the CronJob a longer interval.'
          : 'To keep the log of the next failure, set failedJobsHistoryLimit to 1.',
      },
    ],
  });
};

export const RULES = [suspended, blocked, pilingUp, notScheduled, neverSucceeds];
