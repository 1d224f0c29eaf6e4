import { isApplier } from '../../controllers/names.ts';
import {
  conditionsOf,
  deletionStartedAt,
  describeCondition,
  isTerminating,
  textAt,
  timeAt,
  type Condition,
  type KubeObject,
} from '../../k8s/objects.ts';
import { addressOf, label, type Item } from '../../k8s/resource.ts';
import { maskCredentials } from '../../snapshot/credentials.ts';
import { eventsSinceDeletion, timeOf } from '../../snapshot/events.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { excerpt, uniqueBy } from '../../text/words.ts';
import { RECOVERED_AFTER } from './controller-log.ts';

/** How many objects are read. Each needs a request, and more objects usually show the same error. */
const SAMPLE = 3;

/** What has been written about one Terminating object. */
export interface Report {
  readonly item: Item;
  /** Undefined if it could not be read. */
  readonly object?: KubeObject;
  readonly errors: readonly string[];
  /** Whether one of them is from after the deletion began, and no progress has followed it. */
  readonly isFailing: boolean;
  /** The other conditions that may tell how far the cleanup is. */
  readonly notes: readonly string[];
  /** The last write or event, or else the start of the deletion. */
  readonly activeAt: number;
}

/** Some controllers write conditions without a `status`. Such a condition is true while it is there. */
const isError = ({ type, status, reason = '' }: Condition): boolean =>
  (/error|fail|denied|forbidden/i.test(reason) && !/^No(Error|Fail)/.test(reason)) ||
  (['True', ''].includes(status) && /error|fail|block|degraded|stalled/i.test(type));

const quoteAbout = (item: Item, text: string): string => `${label(item)}: ${excerpt(maskCredentials(text))}`;

/** The conditions and Warning events of a few of these objects. A failed read only leaves them out. */
export function reportsOn(read: Reader, items: readonly Item[]): Report[] {
  return read.each(items.filter(isTerminating).slice(0, SAMPLE), (item) => {
    const [object, events = []] = read.all(
      () => (item.type.kind === 'Namespace' ? undefined : read.ifReadable<KubeObject>(addressOf(item))),
      () => read.track(() => eventsSinceDeletion(read, item)).value,
    );
    const since = deletionStartedAt(item) ?? 0;
    const conditions = conditionsOf(object);
    const warnings = uniqueBy(
      events.filter(({ type }) => type === 'Warning'),
      ({ message }) => message,
    );
    const isNew = ({ lastTransitionTime = '' }: Condition): boolean => !(Date.parse(lastTransitionTime) < since);
    const inStatus = ['detachError', 'error', 'errorMessage', 'failureMessage'].flatMap(
      (field) => textAt(object, 'status', field, 'message') || textAt(object, 'status', field) || [],
    );
    const errors = [
      ...conditions.filter(isError).map(describeCondition),
      ...inStatus,
      ...warnings.slice(0, 2).map(({ reason, message }) => `${reason ?? 'Warning'}: ${message ?? ''}`),
    ];
    const notes = conditions.filter((each) => !isError(each) && (isNew(each) || each.status === 'False')).slice(0, 2);
    const times = [
      ...(item.metadata.managedFields ?? [])
        .filter(({ manager = '', subresource }) => subresource === 'status' || !isApplier(manager))
        .map(({ time }) => timeAt(time)),
      ...conditions.map(({ lastTransitionTime }) => timeAt(lastTransitionTime)),
      ...events.slice(0, 1).map(timeOf),
    ];
    const activeAt = Math.max(since, ...times);
    return {
      item,
      object,
      errors: errors.map((text) => quoteAbout(item, text)),
      notes: notes.map((each) => quoteAbout(item, describeCondition(each))),
      isFailing:
        inStatus.length > 0 ||
        conditions.some((each) => isError(each) && isNew(each)) ||
        warnings.some((event) => timeOf(event) > activeAt - RECOVERED_AFTER),
      activeAt,
    };
  });
}

export const errorsIn = (reports: readonly Report[]): string[] => reports.flatMap(({ errors }) => errors);
