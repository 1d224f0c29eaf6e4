import { closest, distance } from 'fastest-levenshtein';

/** The name that was probably meant, if any is close. */
export function nearName(typed: string, names: readonly string[]): string | undefined {
  if (names.length === 0) return undefined;
  const best = closest(typed.toLowerCase(), names);
  if (distance(typed.toLowerCase(), best) <= (typed.length > 3 ? 2 : 1)) return best;
  return typed.length > 2 ? names.find((name) => name.startsWith(typed)) : undefined;
}
