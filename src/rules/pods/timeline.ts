import { timeOf, type Event } from '../../controllers/signs.ts';
import { conditionOf } from '../../model/objects.ts';
import { isTrue } from '../../model/readiness.ts';
import { duration, excerpt } from '../../model/words.ts';
import { isFinished } from '../deletion/pod.ts';
import { bornAt, statusesOf, timeAt, type Pod } from './census.ts';

/** The stages of a pod's start, in order. */
const STAGES = ['scheduling', 'attaching', 'mounting', 'sandbox', 'image', 'container', 'running'] as const;
type Stage = (typeof STAGES)[number];

/** The stage that an event shows the pod to have reached. */
const STAGE_OF: Readonly<Record<string, Stage>> = {
  FailedScheduling: 'scheduling',
  Scheduled: 'attaching',
  FailedAttachVolume: 'attaching',
  FailedMount: 'mounting',
  FailedMapVolume: 'mounting',
  FailedCreatePodSandBox: 'sandbox',
  Pulling: 'image',
  Pulled: 'container',
  Created: 'container',
  Started: 'running',
  Unhealthy: 'running',
};

export const containerOf = ({ involvedObject }: Event): string | undefined =>
  /\{(.+)\}/.exec(involvedObject.fieldPath ?? '')?.[1];

function stageOf({ reason = '', message = '' }: Event): number {
  if (reason === 'NetworkNotReady') return STAGES.indexOf('attaching');
  if (reason === 'Failed' || reason === 'BackOff')
    return STAGES.indexOf(/pull/i.test(message) ? 'image' : reason === 'Failed' ? 'container' : 'running');
  return Object.hasOwn(STAGE_OF, reason) ? STAGES.indexOf(STAGE_OF[reason] ?? 'running') : -1;
}

/** How far the status says that the pod has come, which still holds once the events have expired. */
function stageByStatus(pod: Pod): number {
  if (isTrue(pod, 'Ready')) return STAGES.length;
  if (!pod.spec?.nodeName) return 0;
  const sandbox = conditionOf(pod, 'PodReadyToStartContainers')?.status;
  const isPastSandbox = statusesOf(pod).some(
    ({ state }) => !['ContainerCreating', 'PodInitializing'].includes(state?.waiting?.reason ?? ''),
  );
  return STAGES.indexOf(sandbox === 'True' || (sandbox === undefined && isPastSandbox) ? 'image' : 'attaching');
}

/** Whether later progress has overtaken a warning. Timestamps count whole seconds, so a tie goes to the progress. */
export function isHistory(pod: Pod, events: readonly Event[], warning: Event): boolean {
  const stage = stageOf(warning);
  if (stage < 0) return isTrue(pod, 'Ready');
  if (stageByStatus(pod) > stage) return true;
  const container = containerOf(warning);
  const volume = /volume "([^"]+)"/.exec(warning.message ?? '')?.[0];
  return events.some((later) => {
    if (timeOf(later) < timeOf(warning) || (container && containerOf(later) !== container)) return false;
    if (warning.reason === 'FailedAttachVolume' && later.reason === 'SuccessfulAttachVolume')
      return later.message?.includes(volume ?? '') ?? false;
    // A mount times out for as long as its attachment fails, and a back-off follows any failure. Neither is progress.
    return stageOf(later) > stage && later.reason !== 'FailedMount' && later.reason !== 'BackOff';
  });
}

/** Whether a placed pod still waits for its volumes or its network, by its status and by its events alike. */
export function lacksSandbox(pod: Pod, events: readonly Event[]): boolean {
  return (
    stageByStatus(pod) === STAGES.indexOf('attaching') &&
    pod.status?.phase === 'Pending' &&
    !pod.status.podIP &&
    statusesOf(pod).every(({ state }) => /^(ContainerCreating|PodInitializing)$/.test(state?.waiting?.reason ?? '')) &&
    events.every((event) => stageOf(event) < STAGES.indexOf('sandbox') && event.reason !== 'NetworkNotReady')
  );
}

export const standingWarnings = (pod: Pod, events: readonly Event[]): Event[] =>
  events.filter((event) => event.type === 'Warning' && !isHistory(pod, events, event)).reverse();

const firstSeen = (event: Event): number => timeAt(event.firstTimestamp ?? event.eventTime) || timeOf(event);

/** What happened to a pod and when, from its events and its status, and then how long each stage took. */
export function timelineOf(pod: Pod, events: readonly Event[], now: number): string[] {
  const born = bornAt(pod);
  const since = (type: string): number => (isTrue(pod, type) ? timeAt(conditionOf(pod, type)?.lastTransitionTime) : 0);
  const first = (...reasons: string[]): number =>
    Math.min(...events.filter(({ reason = '' }) => reasons.includes(reason)).map(firstSeen));
  const earliest = (...times: number[]): number => Math.min(...times.map((time) => time || Infinity));
  const runs = statusesOf(pod).flatMap(({ state, lastState }) => [
    state?.running,
    state?.terminated,
    lastState?.terminated,
  ]);
  const started = earliest(first('Started'), ...runs.map((run) => timeAt(run?.startedAt)));
  const placed = earliest(
    since('PodScheduled'),
    first('Scheduled'),
    pod.spec?.nodeName ? timeAt(pod.status?.startTime) : 0,
  );
  const isInInit =
    pod.status?.initContainerStatuses?.some(({ state, lastState }) => state?.running ?? lastState?.terminated) &&
    !isTrue(pod, 'Initialized');
  const ends: [string, number][] = [
    ['scheduling', placed === Infinity && pod.spec?.nodeName ? born : placed],
    ['volumes and network', earliest(first('Pulling', 'Pulled'), since('PodReadyToStartContainers'), started)],
    ['images and containers', started],
    [
      isInInit
        ? 'init containers'
        : pod.status?.phase === 'Pending'
          ? 'started, and still shown as Pending'
          : 'getting ready',
      earliest(since('Ready')),
    ],
  ];
  const spent: string[] = [];
  let from = born;
  for (const [stage, end] of ends) {
    if (end === Infinity) {
      if (!isFinished(pod)) spent.push(`${stage} ${duration(now - from)} so far`);
      break;
    }
    spent.push(`${stage} ${duration(end - from)}`);
    from = Math.max(from, end);
  }

  const entries: [number, string][] = [
    [born, 'The pod was created.'],
    ...events
      .toSorted((a, b) => stageOf(a) - stageOf(b))
      .map((event): [number, string] => {
        const times = event.series?.count ?? event.count ?? 1;
        const repeats = times > 1 ? ` (${times} times, until +${duration(timeOf(event) - born)})` : '';
        const mark = event.type !== 'Warning' ? '' : isHistory(pod, events, event) ? ' [history]' : ' [warning]';
        return [firstSeen(event), `${event.reason ?? ''}${mark}${repeats}: ${excerpt(event.message ?? '', 240)}`];
      }),
  ];
  if (since('Ready')) entries.push([since('Ready'), 'The pod became ready.']);
  return [
    ...entries.sort(([a], [b]) => a - b).map(([time, text]) => `+${duration(time - born).padEnd(6)} ${text}`),
    ...(events.length === 0 ? ['No event could be found. They expire, by default after an hour.'] : []),
    ...(spent.length > 0 ? [`Time spent: ${spent.join('; ')}.`] : []),
  ];
}

/** No image takes longer than this without an event about it. */
const LONGEST_PULL = 600_000;

/** A status goes on showing a back-off for the whole of the next try. */
export function isRetrying(events: readonly Event[], now: number): boolean {
  const latest = (reasons: RegExp): number =>
    events.reduce((time, event) => (reasons.test(event.reason ?? '') ? Math.max(time, timeOf(event)) : time), 0);
  return latest(/^(Pulling|Pulled|Started)$/) > Math.max(latest(/^(Failed|BackOff)/), now - LONGEST_PULL);
}
