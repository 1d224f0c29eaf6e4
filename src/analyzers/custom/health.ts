// Judges an object of an unknown kind by its own status. The rules are about conventions, and name no vendor.
import { CONVENTIONS } from '../../catalogue/conventions.ts';
import { fieldAt, timeAt, type KubeObject } from '../../k8s/objects.ts';
import { matchesPattern } from '../../text/words.ts';
import {
  conditionsIn,
  errorIn,
  failedMembers,
  signalOf,
  statesIn,
  type FoundCondition,
  type Signal,
} from './status-fields.ts';
import { namesHealth, saysFailure, saysPaused, saysProgress, wordsOf } from './words.ts';

export interface Health {
  /** `unknown`: the status says nothing that these rules understand. */
  readonly state: 'failed' | 'progressing' | 'paused' | 'healthy' | 'unknown';
  /** The most telling comes first. */
  readonly signals: readonly Signal[];
}

/** These sum up the whole object. */
const SUMMARY = /^(Ready|Available|Healthy|Succeeded)$/;
/** These can be False although the object is Ready, and then its latest spec is not in effect. */
const INDEPENDENT = /^(Synced|Healthy|Accepted|Admitted|Programmed|ResolvedRefs|Valid|Reconciled|Installed)$/;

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
        ? /^(\w*Paused|Suspended|Hibernated|Ignored|Stopped)$/.test(type) && !wordsOf(type).includes('not')
        : (SUMMARY.test(type) || INDEPENDENT.test(type)) && saysPaused(reason) && !saysFailure(reason)),
  );
  if (condition) return signalOf(condition).what;
  const status = fieldAt(object, 'status');
  const isAsked = (value: string): boolean =>
    wordsOf(value).length === 1 && (saysPaused(value) || /^(stopped|disabled)$/i.test(value));
  return errorIn(status)
    ? undefined
    : statesIn(status).find(({ value, isNested }) => !isNested && isAsked(value))?.what;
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
  // A run can take any time, and someone can cancel it.
  if (
    !namesHealth(type) ||
    saysPaused(reason) ||
    (type === 'Succeeded' && /running|started|cancel/i.test(reason ?? ''))
  )
    return undefined;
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
  const error = errorIn(status);
  // An operation that failed is over if all other fields say that the object is as it should be.
  const { operations = [], others = [] } = Object.groupBy(states, ({ what }) =>
    /^\S*operation/i.test(what) ? 'operations' : 'others',
  );
  const current =
    others.length > 0 && others.every(({ value }) => namesHealth(value)) ? others : [...others, ...operations];
  const failures = [
    ...failed.map(signalOf),
    ...current.filter(({ value }) => saysFailure(value) || namesHealth(value, true)),
    ...(isWell ? [] : failedMembers(status)),
    ...(error && !isWell ? [error] : []),
  ];
  // The condition that sums up a failure often has the best message, even if its own words sound harmless.
  if (failures.length > 0)
    return { state: 'failed', signals: [...failures, ...progressing.filter((each) => each === summary).map(signalOf)] };
  // A phase that an object has only at its start is as old as the object.
  const starting = current
    .filter(
      ({ value, isNested, since }) =>
        (!isNested || since > 0) &&
        wordsOf(value).length === 1 &&
        saysProgress(value) &&
        !/^(running|started|scheduled|new)$/i.test(value),
    )
    .map((each) => ({
      ...each,
      isUndated: !each.since && !/^(pending|provisioning|creating|initiali[sz]ing|installing)$/i.test(each.value),
    }));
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
