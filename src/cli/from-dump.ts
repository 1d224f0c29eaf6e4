import { loadDump } from '../dump/load.ts';
import { namespaceFor } from '../dump/namespace.ts';
import { LOGS_NOT_COLLECTED, noticesAbout } from '../dump/notices.ts';
import { traitsOf } from '../findings/codes.ts';
import type { PlanOptions } from '../findings/context.ts';
import { isInconclusive } from '../findings/diagnosis.ts';
import type { RunResult } from '../findings/result.ts';
import { CommandError, isIncomplete } from '../k8s/failure.ts';
import { labelsOf, referenceTo } from '../k8s/resource.ts';
import { dumpSession } from '../run/session.ts';
import { COLLECT_ALL, type Source } from '../snapshot/query.ts';
import { checkName } from './arguments.ts';
import { changesNoDump, type ExitCode, type Invocation } from './command.ts';
import { ruleSettings, type Needs } from './connect.ts';
import { printDiagnosis } from './output.ts';
import { inspectTask, optionsOf, type Scope, type Task } from './task.ts';
import { Terminal } from './terminal.ts';

/** Runs a command on a dump. It reads no kubeconfig and opens no connection, and a fix only shows its steps. */
export async function driveDump(
  invocation: Invocation,
  file: string,
  taskFor: (scope: Scope) => Task,
  { stdinIsFree = true }: Needs = {},
): Promise<ExitCode> {
  const { flags } = invocation;
  if (flags.yes) throw changesNoDump('--yes');
  if (file === '') throw new CommandError('--from needs a path, or - for standard input');
  if (file === '-' && !stdinIsFree) throw new CommandError('--from and -f cannot both read standard input');
  const cluster = (['contexts', 'all-contexts', 'context', 'cluster', 'server'] as const).find((name) => flags[name]);
  if (cluster)
    throw new CommandError(`--from reads a dump in place of a cluster, so it cannot be used with --${cluster}`);
  const settings = ruleSettings(flags);
  const terminal = new Terminal(false);
  terminal.fullCommand = invocation.fullCommand;
  terminal.startProgress();
  const dump = await loadDump(file, (name) => terminal.progress(`Reading ${name}`, 'dump'));
  const name = file === '-' ? 'standard input' : file;
  const chosen = flags.namespace || dump.namespace;
  const taskIn = (namespace: string): Task =>
    taskFor({ namespace: checkName(namespace), isChosen: chosen !== undefined, isDump: true });
  const { target } = taskIn('default');
  const task = taskIn(chosen ?? ('of' in target ? namespaceFor(dump, target) : 'default'));
  const mode = invocation.mode === 'scan' ? 'scan' : 'diff';
  const opened = dumpSession(dump, settings, name);
  let lacksLog = false;
  const answer: Source['answer'] = async (query) => {
    const known = await opened.source.answer(query);
    lacksLog ||= query.ask === 'log' && isIncomplete(known);
    return known;
  };
  const session = { ...opened, source: { ...opened.source, answer } };
  const run = (options: PlanOptions): Promise<RunResult> =>
    inspectTask(session, task, mode, options).catch((error: unknown) => {
      if (!(error instanceof TypeError) || process.env.UNSTICK_DEBUG) throw error;
      throw new CommandError(
        `${name} has an object that is not as an API server writes it: ${error.message}`,
        `If nobody has edited the dump, this is a bug. ${COLLECT_ALL}`,
      );
    });
  const options = optionsOf(invocation, task);
  const isAgeUnknown = dump.timeSource === 'objects' && flags['stuck-after'] === undefined;
  const atAnyAge = isAgeUnknown
    ? withoutYoungPods(await run({ ...options, stuckAfter: 0 }), options.stuckAfter)
    : undefined;
  const result = atAnyAge ?? (await run(options));
  const notices = [
    ...result.notices,
    ...noticesAbout(dump, result.unseen, atAnyAge !== undefined),
    ...(lacksLog ? [LOGS_NOT_COLLECTED] : []),
  ];
  const origin = { file: name, layouts: dump.layouts, timeSource: dump.timeSource };
  return printDiagnosis(terminal, { ...result, notices, dump: origin, invocation: undefined }, flags, mode);
}

/**
 * A dump can be much later than its newest timestamp, so an error counts at any age. A pod that only starts does not.
 * Undefined if no other cause is left.
 */
function withoutYoungPods(result: RunResult, stuckAfter: number): RunResult | undefined {
  const { young = [], causes = [] } = Object.groupBy(result.causes, (cause) =>
    traitsOf(cause).showsNoError && (result.endedAt ?? 0) - (cause.since ?? 0) < stuckAfter ? 'young' : 'causes',
  );
  if (causes.length === 0 || result.results.every(isInconclusive)) return undefined;
  const affected = young.flatMap((cause) => cause.affected.map(referenceTo));
  const summary = `It is too early to call ${labelsOf(affected)} stuck. No error was found.`;
  return {
    ...result,
    causes,
    notices: [...result.notices, ...(young.length > 0 ? [{ code: 'too-young', summary, affected }] : [])],
  };
}
