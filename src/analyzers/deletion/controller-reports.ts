import {
  conditionsOf,
  deletionStartedAt,
  describeCondition,
  isTerminating,
  textAt,
  type Condition,
} from '../../k8s/objects.ts';
import { addressOf, label, type Item } from '../../k8s/resource.ts';
import { eventsSinceDeletion } from '../../snapshot/events.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { excerpt } from '../../text/words.ts';

/** How many objects are read. Each needs a request, and more objects usually show the same error. */
const SAMPLE = 3;

const isError = ({ type, status, reason = '' }: Condition): boolean =>
  /error|fail|denied|forbidden/i.test(reason) || (status === 'True' && /error|fail|block|degraded|stalled/i.test(type));

/** The errors that a controller reports on Terminating objects, and other conditions that it has set. */
export function reportedErrors(read: Reader, items: readonly Item[]): { failing: string[]; notes: string[] } {
  const reports = read.each(items.filter(isTerminating).slice(0, SAMPLE), (item) =>
    read.explain((detail) => {
      const object = item.type.kind === 'Namespace' ? undefined : detail.get(addressOf(item));
      const conditions = conditionsOf(object);
      const warnings = (eventsSinceDeletion(read, item) ?? []).filter(({ type }) => type === 'Warning').slice(0, 2);
      const isNew = (each: Condition): boolean =>
        !(Date.parse(each.lastTransitionTime ?? '') < (deletionStartedAt(item) ?? 0)) || each.status === 'False';
      const failing = [
        ...conditions.filter(isError).map(describeCondition),
        ...['detachError', 'error'].flatMap(
          (field) => textAt(object, 'status', field, 'message') ?? textAt(object, 'status', field) ?? [],
        ),
        ...warnings.map(({ reason, message }) => `${reason ?? 'Warning'}: ${message ?? ''}`),
      ];
      const notes = conditions
        .filter((each) => !isError(each) && isNew(each))
        .slice(0, 2)
        .map(describeCondition);
      return [failing, notes].map((lines) => lines.map((text) => `${label(item)}: ${excerpt(text)}`));
    }),
  );
  return { failing: reports.flatMap(([failing = []]) => failing), notes: reports.flatMap(([, notes = []]) => notes) };
}
