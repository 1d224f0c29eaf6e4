import { closest, distance } from 'fastest-levenshtein';

/** Returns the name that the user probably meant, or undefined if no name is similar. */
export function nearName(typed: string, names: readonly string[]): string | undefined {
  if (names.length === 0) return undefined;
  const best = closest(typed.toLowerCase(), names);
  if (distance(typed.toLowerCase(), best) <= (typed.length > 3 ? 2 : 1)) return best;
  const letters = (name: string): string => [...name].sort().join('');
  // Two swapped letters count as two edits, which is too many for a short name.
  const swapped = typed.length === 3 ? names.find((name) => letters(name) === letters(typed)) : undefined;
  if (swapped) return swapped;
  return typed.length > 2 ? names.find((name) => name.startsWith(typed)) : undefined;
}
