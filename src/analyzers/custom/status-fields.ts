// Finds the conditions, phases and errors in a status whose shape is not known.
import { describeCondition, fieldAt, isRecord, recordsAt, textAt, timeAt, type Condition } from '../../k8s/objects.ts';
import { maskCredentials } from '../../snapshot/credentials.ts';
import { capital, uniqueBy } from '../../text/words.ts';
import { saysFailure } from './words.ts';

export interface Signal {
  /** The field and its value, such as `Ready=False (InstallFailed)`. */
  readonly what: string;
  readonly message?: string;
  /** 0 if the status does not say. */
  readonly since: number;
  /** The object can enter this state at any age, so its creation says nothing about `since`. */
  readonly isUndated?: boolean;
}

export interface FoundCondition extends Condition {
  /** The field that holds its list. It is empty for `status.conditions`. */
  readonly path: string;
  readonly severity?: string;
  readonly generation: number;
}

const DEEPEST = 4;
/** Such fields describe the past, or other objects. */
const NOT_ABOUT_NOW = /^(last(?!Operation)|prev|old)|history|^(atProvider|outputs|resources|inventory|nodes|events)$/i;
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

export function conditionsIn(value: unknown, path: readonly string[] = []): FoundCondition[] {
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

export const signalOf = ({ path, message, lastTransitionTime, ...condition }: FoundCondition): Signal => ({
  what: `${maskCredentials(describeCondition(condition))}${path ? ` in status.${path}` : ''}`,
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
export function statesIn(status: unknown): (Signal & { readonly value: string; readonly isNested: boolean })[] {
  const fieldsOf = (parent: unknown, prefix: string): ReturnType<typeof statesIn> =>
    Object.entries(isRecord(parent) ? parent : {}).flatMap(([key, value]) => {
      if (NOT_ABOUT_NOW.test(key)) return [];
      if (value === false && (key === 'healthy' || (key === 'ready' && !prefix)))
        return {
          what: `${prefix}${key} false`,
          value: key === 'healthy' ? 'unhealthy' : 'waiting',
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
      return {
        what: `${prefix}${key} ${maskCredentials(value)}`,
        value,
        message: messageIn(parent),
        since,
        isNested: prefix !== '',
      };
    });
  return fieldsOf(status, '').sort((a, b) => Number(a.isNested) - Number(b.isNested));
}

/** The entries of a list in the status, such as members or domains, that report a failure. */
export const failedMembers = (status: unknown): Signal[] =>
  Object.keys(isRecord(status) ? status : {})
    .filter((key) => /(status|statuses|members)$/i.test(key) && !NOT_ABOUT_NOW.test(key))
    .flatMap((key) =>
      recordsAt(status, key)
        .flatMap(statesIn)
        .filter(({ value }) => saysFailure(value))
        .map((each) => ({ ...each, what: `${each.what} in status.${key}` })),
    );

export const errorIn = (status: unknown): Signal | undefined =>
  ['error', 'errorMessage', 'errorDescription', 'failureMessage', 'errors']
    .map((field) => ({ what: `status.${field}`, message: messageAt(status, field), since: 0 }))
    .find(({ message }) => message);
