/** Node takes several milliseconds to load its number formats, so a small number does without them. */
export const count = (n: number, singular: string, plural: string = `${singular}s`): string =>
  `${n < 1000 ? n : n.toLocaleString('en-US')} ${n === 1 ? singular : plural}`;

/** "a, b and c", or "a, b, c and 4,997 more". */
export function listOf(words: readonly string[], most: number = 3): string {
  const shown = words.length > most + 1 ? [...words.slice(0, most), count(words.length - most, 'more', 'more')] : words;
  return shown.length < 2 ? shown.join('') : `${shown.slice(0, -1).join(', ')} and ${shown.at(-1) ?? ''}`;
}

export function duration(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  const pair = (major: number, majorUnit: string, minor: number, minorUnit: string): string =>
    `${Math.floor(major)}${majorUnit}${minor >= 1 ? `${Math.floor(minor)}${minorUnit}` : ''}`;
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return pair(seconds / 60, 'm', seconds % 60, 's');
  if (seconds < 86400) return pair(seconds / 3600, 'h', (seconds % 3600) / 60, 'm');
  return pair(seconds / 86400, 'd', (seconds % 86400) / 3600, 'h');
}

export const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** Shortens a message from the cluster, which can be of any length. */
export const excerpt = (text: string, most: number = 600): string =>
  text.length > most ? `${text.slice(0, most)}...` : text;

export const unique = <T>(values: readonly T[]): T[] => [...new Set(values)];

export function uniqueBy<T>(values: readonly T[], key: (value: T) => unknown): T[] {
  const seen = new Set<unknown>();
  return values.filter((value) => !seen.has(key(value)) && seen.add(key(value)));
}

/** A short stable name for a text (FNV-1a). Not for security. */
export function digest(text: string): string {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return (hash >>> 0).toString(16).padStart(8, '0');
}

/** A regular expression for any of these patterns, in which `*` stands for any text. */
export const anyOf = (patterns: readonly string[]): RegExp =>
  new RegExp(`^(${patterns.map((each) => each.split('*').map(RegExp.escape).join('.*')).join('|')})$`, 's');

export const matchesPattern = (pattern: string, text: string): boolean =>
  pattern.includes('*') ? anyOf([pattern]).test(text) : pattern === text;

export const timestamp = (time: number | undefined): string | undefined =>
  time ? new Date(time).toISOString().replace(/\.\d+/, '') : undefined;
