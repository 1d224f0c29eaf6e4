import yargs from 'yargs';
import { CommandError } from '../model/failure.ts';
import { nearName } from '../model/near-name.ts';
import { normalize } from './arguments.ts';
import type { Command, ExitCode } from './command.ts';
import { COMMANDS } from './commands/index.ts';
import { object, UnknownWord } from './commands/object.ts';
import { CONNECTION_FLAGS, FLAGS } from './flags.ts';
import { connectionHelp, helpFor, overview } from './help.ts';

/** Nothing is guessed: no numbers, no --no- forms, no camelCase twins, and the last of two values wins. */
const PARSING = {
  'parse-numbers': false,
  'parse-positional-numbers': false,
  'boolean-negation': false,
  'camel-case-expansion': false,
  'dot-notation': false,
  'greedy-arrays': false,
  'strip-aliased': true,
};

export function parse(argv: readonly string[]): { words: string[]; given: Record<string, unknown> } {
  const options = Object.fromEntries(
    Object.entries(FLAGS).map(([name, option]) => [name, { ...option, requiresArg: false }]),
  );
  const parser = yargs(normalize(argv))
    .parserConfiguration(PARSING)
    .options(options)
    .help(false)
    .version(false)
    .detectLocale(false)
    .exitProcess(false);
  const { _: words, ...parsed } = parser.boolean(['help', 'h', 'version']).parseSync();
  const isList = (name: string): boolean => options[name] !== undefined && 'array' in options[name];
  const given = Object.entries(parsed)
    .filter(([name]) => name !== '$0')
    .map(([name, value]): [string, unknown] => [name, Array.isArray(value) && !isList(name) ? value.at(-1) : value]);
  return { words: words.map(String), given: Object.fromEntries(given) };
}

export const commandCalled = (word: string | undefined): Command | undefined =>
  COMMANDS.find(
    ({ name, aliases = [] }) => word !== undefined && word !== object.name && [name, ...aliases].includes(word),
  );

function say(text: string): ExitCode {
  process.stdout.write(`${text}\n`);
  return 0;
}

export async function dispatch(argv: readonly string[]): Promise<ExitCode> {
  const { words, given } = parse(argv);
  const wantsHelp = (words[0] === 'help' && words.shift() !== undefined) || given.help === true || given.h === true;
  if (words[0] === 'options') return say(connectionHelp());
  if (given.version === true && words.length === 0) return dispatch(['version']);
  const underDiff = words[0] === 'diff' && words.shift() !== undefined;
  const named = commandCalled(words[0]);
  const command = named ?? object;
  if (underDiff && !command.plans)
    throw new CommandError(`diff cannot go with ${command.name}`, 'See: kubectl unstick diff --help');
  if (wantsHelp) return say(words.length === 0 && !underDiff ? overview(COMMANDS) : helpFor(command, underDiff));
  refuseUnknownFlags(command, Object.keys(given));
  try {
    return await command.run({
      words: words.slice(named ? 1 : 0),
      flags: given,
      isDiff: underDiff || given['dry-run'] !== undefined,
    });
  } catch (error) {
    const near =
      error instanceof UnknownWord
        ? nearName(error.word, ['diff', ...COMMANDS.map(({ name }) => name).filter((name) => name !== object.name)])
        : undefined;
    throw near && error instanceof UnknownWord && near !== error.word
      ? new CommandError(error.message, `Did you mean "${near}"?`)
      : error;
  }
}

function refuseUnknownFlags(command: Command, names: readonly string[]): void {
  const known: string[] = [...command.flags, ...Object.keys(CONNECTION_FLAGS)];
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  const help = `See: kubectl unstick ${command === object ? '' : `${command.name} `}--help`;
  if (Object.hasOwn(FLAGS, unknown))
    throw new CommandError(
      `--${unknown} does not go with ${command === object ? 'a named object' : command.name}`,
      help,
    );
  const near = unknown.length > 1 ? nearName(unknown, known) : undefined;
  throw new CommandError(
    `unknown flag ${unknown.length > 1 ? '--' : '-'}${unknown}`,
    near ? `Did you mean --${near}?` : help,
  );
}
