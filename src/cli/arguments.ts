import yargs, { type Argv } from 'yargs';
import { NO_FLAGS, unstick } from '../findings/commands.ts';
import { CommandError } from '../k8s/failure.ts';
import { MASK } from '../snapshot/credentials.ts';
import { CONNECTION_FLAGS, FLAG_NAMES, flagNamed, needsValue, type Flags } from './flags.ts';

/** yargs must not guess: values stay strings, and a flag has no --no- form and no camelCase name. */
const PARSING = {
  'parse-numbers': false,
  'parse-positional-numbers': false,
  'boolean-negation': false,
  'camel-case-expansion': false,
  'dot-notation': false,
  'strip-aliased': true,
};

const MESSAGES = {
  'Not enough arguments following: %s': '--%s needs a value',
  'Invalid values:': ' ',
  'Argument: %s, Given: %s, Choices: %s': '--%s cannot be %s. Use one of: %s',
};

/** A yargs parser that reads flags as kubectl does. It has no commands yet. */
export function parserFor(argv: readonly string[]): Argv {
  const end = argv.includes('--') ? argv.indexOf('--') : argv.length;
  // yargs' own help is off, because it would treat `ns help` as a request for help and not as a namespace.
  return yargs([...argv.slice(0, end).flatMap(respell), ...argv.slice(end)])
    .parserConfiguration(PARSING)
    .nargs(Object.fromEntries(FLAG_NAMES.filter(needsValue).map((name) => [name, 1])))
    .updateStrings(MESSAGES)
    .wrap(null)
    .help(false)
    .version(false)
    .fail(failUsage);
}

export function failUsage(message: string): never {
  throw new CommandError(message.trim().split('\n')[0] ?? '');
}

/** Reads the words and the connection flags, and ignores other flags. Help and completion must accept any flag. */
export function parseLeniently(argv: readonly string[]): { words: string[]; flags: Flags & Record<string, unknown> } {
  const { _: words, ...flags } = parserFor(argv)
    .options(CONNECTION_FLAGS)
    .boolean(['help', 'h', 'version'])
    .parseSync();
  return { words: words.map(String), flags };
}

/**
 * Rewrites the flags that yargs would read differently from kubectl. yargs reads `-ojson` as five flags and
 * `--force=1` as false. It also takes `true` in `--yes true`, and `a` in `--dry-run a`, as the flag's value.
 */
function respell(word: string): string[] {
  const [, typed = '', rest = ''] = /^--([^=]+)(.*)$/s.exec(word) ?? /^-([^-])(.*)$/s.exec(word) ?? [];
  // yargs does not refuse these names. For example, `--_=a` would add the word a, and `-1` would be read as a value.
  if (typed in Object.prototype || /^[_$\d]|^get-yargs-completions$/.test(typed))
    throw new CommandError(`unknown flag ${word.split('=')[0]}`);
  const name = flagNamed(typed);
  if (!name) return [word];
  const value = rest ? rest.replace(/^=/, '') : undefined;
  if (needsValue(name)) return [value === undefined ? `--${name}` : `--${name}=${value}`];
  if (name === 'dry-run') {
    if (/^(=client|=server)?$/.test(rest)) return [`--dry-run=${value ?? 'server'}`];
    const next = 'Nothing was changed. To make the changes, remove the flag.';
    throw new CommandError(`--dry-run takes client or server, not "${value}"`, next);
  }
  if (!rest.startsWith('=')) return [`--${name}=true`, ...(rest ? respell(`-${rest}`) : [])];
  if (/^=(1|t|true|0|f|false)$/i.test(rest)) return [`--${name}=${/^=[1t]/i.test(rest)}`];
  throw new CommandError(`--${name} takes true or false, not "${value}"`);
}

/** Removes --yes in each of its spellings, such as -Ay. */
export const withoutYes = (argv: readonly string[]): string[] =>
  argv.flatMap((word) => {
    const { yes, others = [] } = Object.groupBy(respell(word), (each) =>
      each.startsWith('--yes=') ? 'yes' : 'others',
    );
    return yes ? others : word;
  });

/** A name becomes part of a request's path. These names would make the path point to a different object.
 * Only in TYPE/NAME is a name that starts with a dash surely not a flag. */
export function checkName(name: string, hasType: boolean = false): string {
  if (/^\.{0,2}$|[/%]/.test(name) || (name.startsWith('-') && !hasType))
    throw new CommandError(`"${name}" is not the name of an object`);
  return name;
}

/** The command as the user typed it, without a token and without a password in an address. */
export function commandLine(argv: readonly string[]): string {
  const masked = argv.map((word, index) =>
    argv[index - 1] === '--token'
      ? MASK
      : word.replace(/^(--token=).*/s, `$1${MASK}`).replace(/(?<=:\/\/)[^/]*(?=@)/, MASK),
  );
  return unstick(NO_FLAGS, ...masked);
}
