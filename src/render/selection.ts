// Chooses the causes to print and their order, and says what is left out.
import type { TargetResult } from '../findings/diagnosis.ts';
import type { Cause } from '../findings/finding.ts';
import { uidsOf } from '../k8s/builtin-types.ts';
import { label, type Reference } from '../k8s/resource.ts';
import { count, listOf } from '../text/words.ts';
import type { Page } from './page.ts';

/** The lines for causes. The rest of a page of 300 lines is for trees, notices and the summary. */
const MOST_LINES = 220;
const MOST_NAMESPACES = 5;

/** Whether the user may be asked to agree to a write or to make a choice because of a cause. */
export function needsConsent(results: readonly TargetResult[]): (cause: Cause) => boolean {
  const planned = results.flatMap(({ findings }) =>
    findings.filter(({ steps = [] }) => steps.some(({ kind }) => kind !== 'wait')),
  );
  // A cause is blocked if one of its findings is, and the others can still have steps.
  const uids = uidsOf(planned.flatMap(({ affected }) => affected));
  return ({ state, choices, affected }) =>
    state === 'fixable' || Boolean(choices?.length) || affected.some(({ metadata }) => uids.has(metadata.uid));
}

/**
 * The causes are in the order of their importance. Each code gets its first cause before any code gets a second one, so
 * that thousands of failing pods cannot hide one lost node. A cause that `isRequired` is printed whatever its length.
 */
export function selectCauses(
  causes: readonly Cause[],
  linesOf: (cause: Cause) => number,
  isRequired: (cause: Cause) => boolean,
): Set<Cause> {
  const turns = new Map(
    [...Map.groupBy(causes, ({ code }) => code).values()].flatMap((some) => some.map((cause, turn) => [cause, turn])),
  );
  const selected = new Set(causes.filter(isRequired));
  let lines = 0;
  for (const cause of causes.toSorted((a, b) => (turns.get(a) ?? 0) - (turns.get(b) ?? 0))) {
    if ((lines += linesOf(cause)) > MOST_LINES && selected.size > 0) break;
    selected.add(cause);
  }
  return selected;
}

/** Moves a cause up to the cause that it explains, such as a missing Secret to the operator that cannot start. */
export function inReadingOrder(causes: readonly Cause[]): Cause[] {
  const keyOf = ({ chain: [start] }: Cause, object: Reference): string => `${start?.object.uid ?? ''} ${label(object)}`;
  const firsts = new Map(causes.map((cause, position) => [keyOf(cause, cause.subject), position] as const).reverse());
  const places = causes.map((cause, own) => {
    const explained = cause.chain.slice(0, -1).map(({ object }) => firsts.get(keyOf(cause, object)) ?? own);
    return { cause, place: Math.min(own, ...explained) };
  });
  return places.sort((a, b) => a.place - b.place).map(({ cause }) => cause);
}

/** Each value with the number of times that it occurs, the most frequent first. */
const tally = (values: readonly string[]): string[] =>
  [...Map.groupBy(values, String)]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([value, all]) => `${value} (${all.length.toLocaleString('en-US')})`);

export function writeLeftOut(page: Page, causes: readonly Cause[]): void {
  if (causes.length === 0) return;
  const codes = tally(causes.map(({ code }) => code));
  const namespaces = tally(
    causes.flatMap(({ subject, affected }) => affected[0]?.metadata.namespace ?? subject.namespace ?? []),
  );
  page.gap();
  page.say(`${count(causes.length, 'more cause is', 'more causes are')} left out.`, '', page.paint.bold);
  page.under('Causes', [{ text: listOf(codes, Infinity) }]);
  if (namespaces.length > 0) page.under('In', [{ text: listOf(namespaces, MOST_NAMESPACES) }]);
  page.under('Next', [{ text: 'To print all of them', command: page.fullCommand }]);
  page.gap();
}
