import { conditionOf, createdAt, fieldAt, timeAt } from '../k8s/objects.ts';
import { isFinished, statusesOf, type Pod } from '../k8s/pods.ts';
import { changedAt, isTrue } from '../k8s/readiness.ts';
import { timeOf, type Event } from '../snapshot/events.ts';
import { duration, excerpt } from '../text/words.ts';

/** The stages of a pod's start, in order. */
const STAGE = { scheduling: 0, attaching: 1, mounting: 2, sandbox: 3, image: 4, container: 5, running: 6, ready: 7 };

/** The stage that a pod has reached, by the reason of an event. */
const STAGE_BY_REASON: Readonly<Record<string, number>> = {
  FailedScheduling: STAGE.scheduling,
  Scheduled: STAGE.attaching,
  NetworkNotReady: STAGE.attaching,
  FailedAttachVolume: STAGE.attaching,
  FailedMount: STAGE.mounting,
  FailedMapVolume: STAGE.mounting,
  FailedCreatePodSandBox: STAGE.sandbox,
  Pulling: STAGE.image,
  Pulled: STAGE.container,
  Created: STAGE.container,
  Failed: STAGE.container,
  Started: STAGE.running,
  Unhealthy: STAGE.running,
  BackOff: STAGE.running,
};

/** A pull that has had no event for this long is taken to be stuck. */
export const LONGEST_PULL = 600_000;

export const containerOf = ({ involvedObject }: Event): string | undefined =>
  /\{(.+)\}/.exec(involvedObject.fieldPath ?? '')?.[1];

function stageOf({ reason = '', message = '' }: Event): number {
  if (/^(Failed|BackOff)$/.test(reason) && /pull/i.test(message)) return STAGE.image;
  return Number(fieldAt(STAGE_BY_REASON, reason) ?? -1);
}

const isBeingCreated = (pod: Pod): boolean =>
  statusesOf(pod).every(({ state }) => /^(ContainerCreating|PodInitializing)$/.test(state?.waiting?.reason ?? ''));

/** The stage according to the pod's status, which is still available after the events have expired. */
function stageByStatus(pod: Pod): number {
  if (isTrue(pod, 'Ready')) return STAGE.ready;
  if (!pod.spec?.nodeName) return STAGE.scheduling;
  const sandbox = conditionOf(pod, 'PodReadyToStartContainers')?.status;
  return sandbox === 'True' || (sandbox === undefined && !isBeingCreated(pod)) ? STAGE.image : STAGE.attaching;
}

/** Whether the pod reached a later stage after a warning. Timestamps are whole seconds, so the same second counts too. */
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
    // FailedMount follows every failed attachment, and BackOff follows every failure. Neither shows progress.
    return stageOf(later) > stage && later.reason !== 'FailedMount' && later.reason !== 'BackOff';
  });
}

/** Whether both the status and the events show that a scheduled pod still waits for its volumes or its network. */
export const lacksSandbox = (pod: Pod, events: readonly Event[]): boolean =>
  stageByStatus(pod) === STAGE.attaching &&
  pod.status?.phase === 'Pending' &&
  !pod.status.podIP &&
  isBeingCreated(pod) &&
  events.every((event) => stageOf(event) < STAGE.sandbox && event.reason !== 'NetworkNotReady');

/** Only events show that a retry has begun, because the status shows the back-off until the retry ends. */
export function isRetrying(events: readonly Event[], now: number): boolean {
  const latest = (reasons: RegExp): number =>
    events.reduce((time, event) => (reasons.test(event.reason ?? '') ? Math.max(time, timeOf(event)) : time), 0);
  return latest(/^(Pulling|Pulled|Started)$/) > Math.max(latest(/^(Failed|BackOff)/), now - LONGEST_PULL);
}

const firstSeen = (event: Event): number => timeAt(event.firstTimestamp ?? event.eventTime) || timeOf(event);

const trueSince = (pod: Pod, condition: string): number => (isTrue(pod, condition) ? changedAt(pod, condition) : 0);

/** Ignores unknown times, which are 0. The result is Infinity if no time is known. */
const earliest = (...times: number[]): number => Math.min(...times.map((time) => time || Infinity));

function timeSpent(pod: Pod, events: readonly Event[], now: number): string[] {
  const { spec, status } = pod;
  const seen = (...reasons: string[]): number[] =>
    events.filter(({ reason = '' }) => reasons.includes(reason)).map(firstSeen);
  const runs = statusesOf(pod).flatMap(({ state = {}, lastState }) => [
    state.running,
    state.terminated,
    lastState?.terminated,
  ]);
  const started = earliest(...seen('Started'), ...runs.map((run) => timeAt(run?.startedAt)));
  const scheduled = earliest(
    trueSince(pod, 'PodScheduled'),
    ...seen('Scheduled'),
    spec?.nodeName ? timeAt(status?.startTime) : 0,
  );
  const hasRunInit = status?.initContainerStatuses?.some((each) => each.state?.running ?? each.lastState?.terminated);
  const afterStart = status?.phase === 'Pending' ? 'started but still shown as Pending' : 'waiting to be Ready';
  const stageEnds = {
    scheduling: scheduled === Infinity && spec?.nodeName ? createdAt(pod) : scheduled,
    'volumes and network': earliest(...seen('Pulling', 'Pulled'), trueSince(pod, 'PodReadyToStartContainers'), started),
    'images and containers': started,
    [hasRunInit && !isTrue(pod, 'Initialized') ? 'init containers' : afterStart]: earliest(trueSince(pod, 'Ready')),
  };
  const spent: string[] = [];
  let from = createdAt(pod);
  for (const [stage, end] of Object.entries(stageEnds)) {
    if (end === Infinity) return isFinished(pod) ? spent : [...spent, `${stage} ${duration(now - from)} so far`];
    spent.push(`${stage} ${duration(end - from)}`);
    from = Math.max(from, end);
  }
  return spent;
}

/** One line for each event of a pod, and a last line with the time that each stage took. */
export function timelineOf(pod: Pod, events: readonly Event[], now: number, hasAllEvents: boolean): string[] {
  const created = createdAt(pod);
  const entries: [number, string][] = [[created, 'The pod was created.']];
  for (const event of events.toSorted((a, b) => stageOf(a) - stageOf(b))) {
    const times = event.series?.count ?? event.count ?? 1;
    const repeats = times > 1 ? ` (${times} times, until +${duration(timeOf(event) - created)})` : '';
    const tag = event.type !== 'Warning' ? '' : isHistory(pod, events, event) ? ' [history]' : ' [warning]';
    entries.push([firstSeen(event), `${event.reason ?? ''}${tag}${repeats}: ${excerpt(event.message ?? '', 240)}`]);
  }
  if (trueSince(pod, 'Ready')) entries.push([trueSince(pod, 'Ready'), 'The pod became Ready.']);
  const spent = timeSpent(pod, events, now);
  return [
    ...entries.sort(([a], [b]) => a - b).map(([time, text]) => `+${duration(time - created).padEnd(6)} ${text}`),
    ...(events.length === 0 && hasAllEvents
      ? ['No events were found. By default, Kubernetes deletes events after an hour.']
      : []),
    ...(spent.length > 0 ? [`Time spent: ${spent.join('; ')}.`] : []),
  ];
}
