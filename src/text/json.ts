export const MAX_DEPTH = 500;

/**
 * Where the JSON object or array that begins at `start` ends, or the end of the text. `found` is called for each
 * comma with the depth 0, and for each opening bracket with its depth, so that a caller can stop before it parses.
 */
export function endOfJson(text: string, start: number, found: (depth: number) => void): number {
  let depth = 0;
  for (let [at, quoted] = [start, false]; at < text.length; at++) {
    const character = text[at];
    if (character === '\\') at++;
    else if (character === '"') quoted = !quoted;
    else if (quoted) continue;
    else if (character === ',') found(0);
    else if (character === '{' || character === '[') found(++depth);
    else if ((character === '}' || character === ']') && --depth === 0) return at + 1;
  }
  return text.length;
}
