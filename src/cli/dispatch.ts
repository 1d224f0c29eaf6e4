import type { Argv, CommandModule } from 'yargs';
import { CommandError } from '../k8s/failure.ts';
import { nearName } from '../text/near-name.ts';
import { commandLine, failUsage, parseLeniently, parserFor, withoutYes } from './arguments.ts';
import { changesNoDump, type Command, type ExitCode, type Invocation } from './command.ts';
import { COMMANDS, flagsOf, NAMED_COMMANDS, requireDiffSupport } from './commands/index.ts';
import { object } from './commands/object.ts';
import { CONNECTION_FLAGS, flagNamed, optionsFor, type Flags } from './flags.ts';
import { printHelp } from './help.ts';

/** Runs the command that the arguments select. */
export async function dispatch(argv: readonly string[]): Promise<ExitCode> {
  const { words, flags } = parseLeniently(argv);
  if (words[0] === 'help') return printHelp(words.slice(1));
  if (words[0] === 'options' || flags.help || flags.h) return printHelp(words);
  if (flags.version && words.length === 0) return dispatch(['version']);

  let exitCode: ExitCode = 2;
  const moduleFor = (command: Command, isDiff: boolean): CommandModule => ({
    command: [command.name, ...(command.aliases ?? [])],
    describe: command.summary,
    builder: (parser) => configure(parser, command, isDiff),
    handler: async ({ _: all, ...given }) => {
      const own = all.slice(Number(isDiff) + Number(command !== object)).map(String);
      const invocation = invocationOf(command, own, given as Flags, isDiff);
      exitCode = await command.run({ ...invocation, fullCommand: fullCommandOf(argv, command, invocation) });
    },
  });
  const addCommands = (parser: Argv, isDiff: boolean): Argv =>
    parser.command(COMMANDS.map((each) => moduleFor(each, isDiff)));
  // yargs does not look for a command after `--`. So `--` is kept only if a word would otherwise be read as a flag.
  const parser = parserFor(words.some((word) => /^-./.test(word)) ? argv : argv.filter((word) => word !== '--'));
  await addCommands(parser, false)
    .command('diff', false, (diff) => addCommands(diff, true))
    .parseAsync();
  return exitCode;
}

/** Declares the flags of the selected command, and refuses all others. */
function configure(parser: Argv, command: Command, isDiff: boolean): Argv {
  if (isDiff) requireDiffSupport(command);
  const options = { ...CONNECTION_FLAGS, ...optionsFor(flagsOf(command)) };
  const subject = command === object ? 'TYPE NAME' : command.name;
  const seeHelp = `See: kubectl unstick ${subject} --help`;
  const fail = (message: string): never => {
    const [, unknown] = /^Unknown arguments?: ([^,]+)/.exec(message) ?? failUsage(message);
    if (unknown === 'from' && command.flags.includes('dry-run')) throw changesNoDump(subject);
    if (flagNamed(unknown)) throw new CommandError(`--${unknown} cannot be used with ${subject}`, seeHelp);
    if (!unknown?.[1]) throw new CommandError(`unknown flag -${unknown}`, seeHelp);
    const near = nearName(unknown, Object.keys(options));
    throw new CommandError(`unknown flag --${unknown}`, near ? `Did you mean --${near}?` : seeHelp);
  };
  return parser.options(options).strictOptions().fail(fail);
}

/** The same command with --full. It has no --yes, so that nobody repeats a fix only to read more. */
function fullCommandOf(
  argv: readonly string[],
  command: Command,
  { flags, mode, isNamed }: Invocation,
): string | undefined {
  if (!command.diagnoses || flags.full) return undefined;
  const end = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const diff = mode === 'fix' && isNamed && command.supportsDiff ? ['diff'] : [];
  return commandLine([...diff, ...withoutYes(argv.slice(0, end)), '--full', ...argv.slice(end)]);
}

function invocationOf(command: Command, words: string[], flags: Flags, isDiff: boolean): Invocation {
  const [word = ''] = words;
  const isType = command === object && words.length === 1 && !word.includes('/');
  if (
    isType &&
    flags.from === undefined &&
    !flags.namespace &&
    !flags['all-namespaces'] &&
    flags.selector === undefined
  ) {
    const near = nearName(word, ['diff', ...NAMED_COMMANDS.map(({ name }) => name)]);
    throw new CommandError(
      `"${word}" is not a command. If it is a type, add the name of an object, or -n, -A or -l`,
      near && near !== word ? `Did you mean "${near}"?` : 'To list the objects that are stuck: kubectl unstick',
    );
  }
  const isNamed = (words.length > 0 && !isType) || command.namesTargets?.(flags) === true;
  const dangerous = (['force', 'finalize', 'cleanup', 'fix'] as const).find((name) => flags[name]);
  if (dangerous && !isNamed)
    throw new CommandError(`--${dangerous} needs named targets`, 'Name each object that the flag should apply to.');
  return { words, flags, isNamed, mode: isDiff || flags['dry-run'] ? 'diff' : 'fix' };
}
