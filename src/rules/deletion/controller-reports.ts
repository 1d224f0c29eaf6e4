import { eventsSinceMarked } from '../../controllers/signs.ts';
import type { Look } from '../../model/look.ts';
import { conditionsOf, describeCondition, isMarked, markedAt, textAt, type Condition } from '../../model/objects.ts';
import { addressOf, label, type Item } from '../../model/resource.ts';
import { excerpt } from '../../model/words.ts';

/** Each needs a read of its own, and more would say the same. */
const SAMPLE = 3;

const soundsBad = ({ type, status, reason = '' }: Condition): boolean =>
  /error|fail|denied|forbidden/i.test(reason) || (status === 'True' && /error|fail|block|degraded|stalled/i.test(type));

/** What a controller says on the objects that it holds: errors, and other conditions that it has set since. */
export function complaintsAbout(look: Look, items: readonly Item[]): { failing: string[]; notes: string[] } {
  const reports = look.each(items.filter(isMarked).slice(0, SAMPLE), (item) => {
    const object = item.type.kind === 'Namespace' ? undefined : look.peek(addressOf(item));
    const said = (text: string): string => `${label(item)}: ${excerpt(text)}`;
    const conditions = conditionsOf(object);
    const warnings = (eventsSinceMarked(look, item) ?? []).filter(({ type }) => type === 'Warning').slice(0, 2);
    const statusErrors = ['detachError', 'error'].flatMap(
      (field) => textAt(object, 'status', field, 'message') ?? textAt(object, 'status', field) ?? [],
    );
    const isNews = (each: Condition): boolean =>
      !(Date.parse(each.lastTransitionTime ?? '') < (markedAt(item) ?? 0)) || each.status === 'False';
    return {
      failing: [
        ...conditions.filter(soundsBad).map(describeCondition),
        ...statusErrors,
        ...warnings.map(({ reason, message }) => `${reason ?? 'Warning'}: ${message ?? ''}`),
      ].map(said),
      notes: conditions
        .filter((each) => !soundsBad(each) && isNews(each))
        .slice(0, 2)
        .map(describeCondition)
        .map(said),
    };
  });
  return { failing: reports.flatMap(({ failing }) => failing), notes: reports.flatMap(({ notes }) => notes) };
}
