import { writeDiagnosis } from '../render/diagnosis.ts';
import { writeEnding } from '../render/ending.ts';
import { fix } from '../run/fix.ts';
import type { ExitCode, Invocation } from './command.ts';
import { connect, type Connection, type Needs } from './connect.ts';
import { driveFleet } from './fleet.ts';
import { finish, printDiagnosis } from './output.ts';
import { TerminalScreen } from './screen.ts';
import { completed, diagnoserOf, inspectTask, optionsOf, type Scope, type Task } from './task.ts';

const DEFAULT_TIMEOUT = 300_000;

/** Runs a command on one cluster, on several, or on a dump. `command` is its name in the journal. */
export async function drive(
  invocation: Invocation,
  command: string,
  taskFor: (scope: Scope) => Task,
  needs?: Needs,
): Promise<ExitCode> {
  const { flags } = invocation;
  if (flags.from !== undefined)
    return (await import('./from-dump.ts')).driveDump(invocation, flags.from, taskFor, needs);
  if (flags.contexts ?? flags['all-contexts']) return driveFleet(invocation, taskFor, needs);
  const connection = connect(flags, command, needs);
  return driveOn(
    invocation,
    connection,
    taskFor({ namespace: connection.namespace, isChosen: Boolean(flags.namespace) }),
  );
}

/** Runs a scan, a diff or a fix on one cluster, prints the result, and returns the exit code. */
export async function driveOn(
  invocation: Invocation,
  { session, terminal }: Connection,
  task: Task,
): Promise<ExitCode> {
  const { flags, mode, isNamed } = invocation;
  const options = optionsOf(invocation, task);
  terminal.fullCommand = invocation.fullCommand;
  if (mode !== 'fix') return printDiagnosis(terminal, await inspectTask(session, task, mode, options), flags, mode);
  const stream = flags.output ? process.stderr : process.stdout;
  const screen = new TerminalScreen(terminal, session, stream, flags.yes ?? false);
  const { restrict } = task;
  const settings = { options, timeout: flags.timeout ?? DEFAULT_TIMEOUT, restrict, mayChoose: isNamed && !restrict };
  const result = completed(await fix(session, screen, diagnoserOf(task), settings), session, task);
  terminal.clear();
  if (result.steps.some(({ sent }) => sent)) process.stderr.write('\n');
  terminal.print(stream, (page) =>
    result.outcome === 'clear' ? writeDiagnosis(page, result, mode, false) : writeEnding(page, result, screen.shown),
  );
  return finish(terminal, result, flags);
}
