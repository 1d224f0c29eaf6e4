import { causeKey, type Cause, type Stance } from '../model/cause.ts';
import { unique, uniqueBy } from '../model/words.ts';

const MOST_EVIDENCE = 8;
const MOST_ADVICE = 6;
const WORST_FIRST: readonly Stance[] = ['stop', 'fix', 'wait'];

/** One entry a cause, however many things it blocks. */
export function mergeCauses(causes: readonly Cause[]): Cause[] {
  const ranked = causes.toSorted((a, b) => (a.spread?.rank ?? 0) - (b.spread?.rank ?? 0));
  return [...Map.groupBy(ranked, causeKey).values()].flatMap((same) => {
    const [first] = same;
    if (!first || same.length === 1) return same;
    const finalizers = unique(same.flatMap((each) => each.finalizers ?? []));
    return {
      ...first,
      // A line that several share is their conclusion, so it keeps its last place.
      evidence: unique(same.flatMap(({ evidence }) => evidence).reverse())
        .reverse()
        .slice(-MOST_EVIDENCE),
      affected: uniqueBy(
        same.flatMap(({ affected }) => affected),
        ({ metadata }) => metadata.uid,
      ),
      advice: uniqueBy(
        same.flatMap(({ advice }) => advice),
        ({ text, command }) => command ?? text,
      ).slice(0, MOST_ADVICE),
      stance: WORST_FIRST.find((stance) => same.some((each) => each.stance === stance)) ?? first.stance,
      remedy: same.flatMap(({ remedy }) => remedy),
      finalizers: finalizers.length > 0 ? finalizers : undefined,
      lesson: same.find(({ lesson }) => lesson)?.lesson,
    };
  });
}
