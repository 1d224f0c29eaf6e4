import type { Argv } from 'yargs';
import { parserFor } from './arguments.ts';
import type { ExitCode } from './command.ts';
import { commandNamed, NAMED_COMMANDS, requireDiffSupport } from './commands/index.ts';
import { object } from './commands/object.ts';
import { CONNECTION_FLAGS, optionsFor, SOURCE_FLAGS } from './flags.ts';

const MOST_LINES = 24;

const DIFF_SUMMARY = 'Show the plan of a command as JSON patches; changes nothing';

const OVERVIEW = `Tells you why something in Kubernetes is stuck, and fixes it safely.

Usage: kubectl unstick [COMMAND] [FLAGS]   The default command is scan.
Usage: kubectl unstick TYPE NAME...        Explains any object, such as a stuck
  Deployment, Job, claim, Service, node drain, webhook or custom resource.`;

const OPTIONS = 'These flags choose what to read. Put them after `unstick`.';

const FOOTER = `For dumps, several clusters and connection flags, see: kubectl unstick options
Exit codes: 0 nothing is stuck, 1 something is stuck, 2 the command failed.`;

/** Prints the help for the command that the words select. To fit a small terminal, a long page has no blank lines. */
export async function printHelp(words: readonly string[]): Promise<ExitCode> {
  // @types/yargs does not have usageConfiguration yet.
  const parser = helpPage(words) as Argv & { usageConfiguration(settings: object): Argv };
  const text = await parser.usageConfiguration({ 'hide-types': true }).scriptName('').wrap(80).getHelp();
  const isTooLong = text.split('\n').length > MOST_LINES;
  process.stdout.write(`${isTooLong ? text.replaceAll('\n\n', '\n') : text}\n`);
  return 0;
}

function helpPage([first, second]: readonly string[]): Argv {
  if (first === 'options')
    return parserFor([])
      .updateStrings({ 'Options:': OPTIONS })
      .options({ ...optionsFor(SOURCE_FLAGS), ...CONNECTION_FLAGS });
  if (first === undefined)
    return page(OVERVIEW, ['deploy web -n shop', 'diff ns rook-ceph'])
      .command(
        NAMED_COMMANDS.map(({ name, summary }) => ({ command: name, describe: summary, handler: () => undefined })),
      )
      .command('diff', DIFF_SUMMARY);
  const command = commandNamed(first === 'diff' ? second : first);
  const { name, summary, examples, flags } = command;
  const usage = command === object ? command.usage : `${name} ${command.usage}`.trim();
  if (first !== 'diff')
    return page(`${summary}.\nUsage: kubectl unstick ${usage}`, examples).options(optionsFor(flags));
  requireDiffSupport(command);
  const diffExamples = examples.map((line) => `diff ${line.replace(' --yes', '')}`);
  const diffFlags = flags.filter((flag) => !['yes', 'dry-run', 'timeout'].includes(flag));
  return page(`${DIFF_SUMMARY}.\nUsage: kubectl unstick diff ${usage}`, diffExamples).options(optionsFor(diffFlags));
}

const page = (usage: string, examples: readonly string[]): Argv =>
  parserFor([])
    .usage(usage)
    .example(examples.map((line) => [`kubectl unstick ${line}`]))
    .epilog(FOOTER);
