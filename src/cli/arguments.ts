import type { Options } from 'yargs';
import { CommandError } from '../model/failure.ts';
import { FLAGS } from './flags.ts';

const TRUTH = new Map([
  ...['1', 't', 'true'].map((word) => [word, true] as const),
  ...['0', 'f', 'false'].map((word) => [word, false] as const),
]);

export function flagCalled(name: string): [string, Options] | undefined {
  return Object.entries<Options>(FLAGS).find(([long, { alias }]) => long === name || alias === name);
}

/**
 * Spells every flag as --name=value, with kubectl's meaning. Left to itself, yargs reads `--dry-run=all` and
 * `--yes=no` as false, takes `-ojson` for five flags, and lets a switch swallow the word after it.
 */
export function normalize(words: readonly string[]): string[] {
  const result: string[] = [];
  const queue = [...words];
  for (let word = queue.shift(); word !== undefined; word = queue.shift()) {
    if (word === '--') return [...result, word, ...queue];
    const [, name, attached] = /^--([^=]+)(?:=(.*))?$/s.exec(word) ?? /^-([^-])(.+)?$/s.exec(word) ?? [];
    const flag = name === undefined ? undefined : flagCalled(name);
    if (!flag) {
      // yargs keeps its own state under such names.
      if (name !== undefined && (name in Object.prototype || /^[_$]/.test(name)))
        throw new CommandError(`unknown flag ${word.split('=')[0] ?? ''}`);
      result.push(word);
      continue;
    }
    const [long, { type }] = flag;
    const isShort = !word.startsWith('--');
    const bundled = isShort && type === 'boolean' && attached !== undefined && !attached.startsWith('=');
    if (bundled) queue.unshift(`-${attached}`);
    const value = bundled ? undefined : isShort ? attached?.replace(/^=/, '') : attached;
    result.push(
      `--${long}=${type === 'boolean' ? truthOf(long, value) : long === 'dry-run' ? dryRunOf(value) : (value ?? valueFor(word, queue.shift()))}`,
    );
  }
  return result;
}

function truthOf(name: string, value: string | undefined): boolean {
  const truth = value === undefined ? true : TRUTH.get(value.toLowerCase());
  if (truth === undefined) throw new CommandError(`--${name} takes true or false, not "${value ?? ''}"`);
  return truth;
}

function dryRunOf(value: string = 'server'): string {
  if (value === 'client' || value === 'server') return value;
  throw new CommandError(
    `--dry-run takes client or server, not "${value}"`,
    'Nothing was changed. To make the changes, leave the flag out.',
  );
}

/** `--context --dry-run` is a forgotten value, and taking the one for the other could turn a look into a write. */
function valueFor(flag: string, next: string | undefined): string {
  if (next === undefined || /^-./.test(next)) throw new CommandError(`${flag} needs a value`);
  return next;
}

const UNITS: Readonly<Record<string, number>> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
};

/** A Go duration, such as 90s or 1m30s, in milliseconds. */
export function parseDuration(flag: string, value: string): number {
  const parts = [...value.matchAll(/(\d+\.?\d*|\.\d+)(ns|us|µs|ms|s|m|h)/gy)];
  if (value !== '0' && (value === '' || parts.map(([whole]) => whole).join('') !== value))
    throw new CommandError(`--${flag} takes a duration such as 30s, 5m or 1m30s, not "${value}"`);
  return parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNITS[unit] ?? 0), 0);
}

/** A name becomes part of a request's path, where these would point it at something else. */
export function checkName(name: string): string {
  if (name === '' || name === '.' || name === '..' || /^-|[/%]/.test(name))
    throw new CommandError(`"${name}" is not the name of an object`);
  return name;
}
