// Judges an object of an unknown kind by its own status. The rules are about conventions, and name no vendor.
import { CONVENTIONS } from '../../catalogue/conventions.ts';
import {
  describeCondition,
  fieldAt,
  isRecord,
  recordsAt,
  textAt,
  timeAt,
  type Condition,
  type KubeObject,
} from '../../k8s/objects.ts';
import { capital, matchesPattern, uniqueBy } from '../../text/words.ts';
import { namesHealth, saysFailure, saysPaused, saysProgress, wordsOf } from './words.ts';

export interface Signal {
  /** The field and its value, such as `Ready=False (InstallFailed)`. */
  readonly what: string;
  readonly message?: string;
  /** 0 if the status does not say. */
  readonly since: number;
}

export interface Health {
  /** `unknown`: the status says nothing that these rules understand. */
  readonly state: 'failed' | 'progressing' | 'paused' | 'healthy' | 'unknown';
  /** The most telling comes first. */
  readonly signals: readonly Signal[];
}

interface FoundCondition extends Condition {
  /** The field that holds its list. It is empty for `status.conditions`. */
  readonly path: string;
  readonly severity?: string;
  readonly generation: number;
}

const DEEPEST = 4;
/** Such fields describe the past, or other objects. */
const NOT_ABOUT_NOW = /^(last(?!Operation)|prev|old)|history|^(atProvider|outputs|resources|inventory|nodes|events)$/i;
/** These sum up the whole object. */
const SUMMARY = /^(Ready|Available|Healthy|Succeeded)$/;
/** These can be False although the object is Ready, and then its latest spec is not in effect. */
const INDEPENDENT = /^(Synced|Healthy|Accepted|Admitted|Programmed|ResolvedRefs|Valid|Reconciled|Installed)$/;
const STATE_FIELD = /(^p|P)hase$|(^s|S)(tate|tatus)$|(^h|H)ealth$/;
const MESSAGE_FIELDS = [
  'message',
  'errorMessage',
  'errorDescription',
  'failureMessage',
  'error',
  'lastError',
  'phaseReason',
  'statusMessage',
  'description',
  'reason',
  'failureReason',
];

function conditionsIn(value: unknown, path: readonly string[] = []): FoundCondition[] {
  if (Array.isArray(value)) return value.slice(0, 100).flatMap((each) => conditionsIn(each, path));
  if (!isRecord(value) || path.length >= DEEPEST) return [];
  return Object.entries(value).flatMap(([key, each]) => {
    if (NOT_ABOUT_NOW.test(key)) return [];
    if (!/^conditions?$/i.test(key)) return conditionsIn(each, [...path, key]);
    const list = [each].flat().filter(isRecord);
    const found = list.map((entry) => {
      const [type = '', reason, message, severity] = ['type', 'reason', 'message', 'severity'].map((field) =>
        textAt(entry, field),
      );
      const status =
        typeof entry.status === 'boolean' || typeof entry.status === 'string'
          ? capital(String(entry.status).toLowerCase())
          : '';
      const lastTransitionTime = textAt(entry, 'lastTransitionTime') ?? textAt(entry, 'lastUpdateTime');
      return {
        type,
        status,
        reason,
        message,
        severity,
        lastTransitionTime,
        path: path.join('.'),
        generation: Number(entry.observedGeneration ?? Infinity),
      };
    });
    // Some controllers append a new entry for each change, so the newest of each type counts.
    const newestFirst = found.reverse().sort((a, b) => timeAt(b.lastTransitionTime) - timeAt(a.lastTransitionTime));
    return uniqueBy(newestFirst, ({ type }) => type).filter(({ type }) => type);
  });
}

const signalOf = ({ path, message, lastTransitionTime, ...condition }: FoundCondition): Signal => ({
  what: `${describeCondition(condition)}${path ? ` in status.${path}` : ''}`,
  message: message || undefined,
  since: timeAt(lastTransitionTime),
});

/** A message can be a text, the last of a list of texts, or a field of an object. */
function messageAt(value: unknown, field: string): string | undefined {
  const last: unknown = [fieldAt(value, field)].flat().at(-1);
  return typeof last === 'string' ? last : textAt(last, 'message');
}

const messageIn = (value: unknown): string | undefined =>
  MESSAGE_FIELDS.map((field) => messageAt(value, field)).find(Boolean);

/** The fields such as `phase`, `state` and `health.status`, at the top of the status or one level below. */
function statesIn(status: unknown): (Signal & { readonly value: string; readonly isNested: boolean })[] {
  const fieldsOf = (parent: unknown, prefix: string): ReturnType<typeof statesIn> =>
    Object.entries(isRecord(parent) ? parent : {}).flatMap(([key, value]) => {
      if (NOT_ABOUT_NOW.test(key)) return [];
      if (value === false && key === 'healthy')
        return {
          what: `${prefix}healthy false`,
          value: 'unhealthy',
          message: messageIn(parent),
          since: 0,
          isNested: prefix !== '',
        };
      if (typeof value !== 'string') return prefix ? [] : fieldsOf(value, `${key}.`);
      if (!STATE_FIELD.test(key) || value.length > 80) return [];
      const since = timeAt(
        ['lastTransitionTime', 'finishedAt', 'completionTime', 'completionTimestamp']
          .map((field) => textAt(parent, field))
          .find(Boolean),
      );
      return { what: `${prefix}${key} ${value}`, value, message: messageIn(parent), since, isNested: prefix !== '' };
    });
  return fieldsOf(status, '').sort((a, b) => Number(a.isNested) - Number(b.isNested));
}

/** The entries of a list in the status, such as members or domains, that report a failure. */
const failedMembers = (status: unknown): Signal[] =>
  Object.keys(isRecord(status) ? status : {})
    .filter((key) => /(status|statuses|members)$/i.test(key) && !NOT_ABOUT_NOW.test(key))
    .flatMap((key) =>
      recordsAt(status, key)
        .flatMap(statesIn)
        .filter(({ value }) => saysFailure(value))
        .map((each) => ({ ...each, what: `${each.what} in status.${key}` })),
    );

function pauseOf(object: KubeObject, conditions: readonly FoundCondition[]): string | undefined {
  const field = ['suspend', 'suspended', 'paused', 'pause'].find((each) => fieldAt(object, 'spec', each) === true);
  if (field) return `spec.${field} is true`;
  if (fieldAt(object, 'spec', 'replicas') === 0) return 'spec.replicas is 0';
  const mark = CONVENTIONS.pauses.find(({ annotation, value }) => {
    const given = object.metadata.annotations?.[annotation];
    return given !== undefined && matchesPattern(value, given);
  });
  if (mark) return `the annotation ${mark.annotation} is set`;
  const condition = conditions.find(
    ({ type, status, reason, path }) =>
      !path &&
      (status === 'True'
        ? /^(\w*Paused|Suspended|Hibernated|Ignored)$/.test(type) && saysPaused(type)
        : (SUMMARY.test(type) || INDEPENDENT.test(type)) && saysPaused(reason) && !saysFailure(reason)),
  );
  return condition
    ? signalOf(condition).what
    : statesIn(fieldAt(object, 'status')).find(
        ({ value, isNested }) => !isNested && saysPaused(value) && wordsOf(value).length === 1,
      )?.what;
}

/** `ready` is the condition that sums up the object, if that is True. */
function judgeCondition(
  condition: FoundCondition,
  ready: FoundCondition | undefined,
  isBusy: boolean,
): 'failed' | 'progressing' | undefined {
  const { type, status, reason, severity, path } = condition;
  if (saysFailure(type) || namesHealth(type, true)) {
    // A failure that is older than the Ready condition is over.
    const isOver =
      ready && timeAt(ready.lastTransitionTime) > timeAt(condition.lastTransitionTime) && !type.includes('Degraded');
    // Argo CD's conditions have no status, and are present only while they are true.
    if (isOver || !['True', ''].includes(status)) return undefined;
    return namesHealth(type, true) && saysProgress(reason) && !saysFailure(reason) ? 'progressing' : 'failed';
  }
  if (status === 'True')
    return /^(Complete|Completed|Finished)$/.test(type) && saysFailure(reason) ? 'failed' : undefined;
  if (
    ready &&
    !path &&
    (severity === 'Info' ||
      !(INDEPENDENT.test(type) || type === 'Progressing' || (namesHealth(type) && saysFailure(reason))))
  )
    return undefined;
  if (saysFailure(reason) && severity !== 'Info' && !(isBusy && /unavailable/i.test(reason ?? ''))) return 'failed';
  if (!namesHealth(type) || saysPaused(reason)) return undefined;
  if (ready && path && !INDEPENDENT.test(type)) return undefined;
  return status !== 'False' || isBusy || severity === 'Info' || saysProgress(reason) ? 'progressing' : 'failed';
}

export function healthOf(object: KubeObject): Health {
  const status = fieldAt(object, 'status');
  const all = conditionsIn(status);
  // An entry for a parent or a member can stay in the status after the spec has dropped it.
  const newest = Math.max(...all.map(({ generation }) => generation).filter(Number.isFinite));
  const conditions = all.filter(({ path, generation }) => !path || generation >= newest);
  const pause = pauseOf(object, conditions);
  if (pause) return { state: 'paused', signals: [{ what: pause, since: 0 }] };

  const summaries = conditions.filter(({ type, path }) => !path && SUMMARY.test(type));
  const summary = summaries.find(({ type }) => type === 'Ready') ?? summaries[0];
  const ready = summary?.status === 'True' ? summary : undefined;
  const states = statesIn(status).filter(({ isNested }) => !isNested || !ready);
  const isBusy =
    conditions.some(
      ({ type, status: value, reason }) =>
        value === 'True' && wordsOf(type).length === 1 && saysProgress(type) && !saysFailure(reason),
    ) || states.some(({ value, isNested }) => !isNested && saysProgress(value) && !/running/i.test(value));
  // A condition that has a message says more than one that has none.
  const ordered = conditions.toSorted(
    (a, b) => Number(!a.message) - Number(!b.message) || Number(b === summary) - Number(a === summary),
  );
  const { failed = [], progressing = [] } = Object.groupBy(
    ordered,
    (each) => judgeCondition(each, ready, isBusy) ?? 'fine',
  );
  const isWell =
    ready !== undefined ||
    states.some(
      ({ value, isNested }) => !isNested && (namesHealth(value) || /^(running|active|completed?)$/i.test(value)),
    );
  const error = ['error', 'errorMessage', 'errorDescription', 'failureMessage', 'errors']
    .map((field) => ({ field, message: messageAt(status, field) }))
    .find(({ message }) => message);
  const failures = [
    ...failed.map(signalOf),
    ...states.filter(({ value }) => saysFailure(value) || namesHealth(value, true)),
    ...(isWell ? [] : failedMembers(status)),
    ...(error && !isWell ? [{ what: `status.${error.field}`, message: error.message, since: 0 }] : []),
  ];
  // The condition that sums up a failure often has the best message, even if its own words sound harmless.
  if (failures.length > 0)
    return { state: 'failed', signals: [...failures, ...progressing.filter((each) => each === summary).map(signalOf)] };
  // A phase has no time, so only one that an object has once, at its start, can be dated.
  const starting = states.filter(
    ({ value, isNested }) => !isNested && /^(pending|provisioning|creating|initiali[sz]ing|installing)$/i.test(value),
  );
  const waiting = [...progressing.map(signalOf), ...(ready ? [] : starting)];
  if (waiting.length > 0) return { state: 'progressing', signals: waiting };
  const good = [
    ...conditions
      .filter(({ type, status: value }) => value === 'True' && namesHealth(type))
      .sort((a, b) => Number(b === ready) - Number(a === ready))
      .map(signalOf),
    ...states,
  ];
  return { state: isWell || good.length > states.length ? 'healthy' : 'unknown', signals: good };
}
