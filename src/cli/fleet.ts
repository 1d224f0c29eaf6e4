// Runs a command that only reads on several clusters.
import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import type { Cluster } from '../findings/report.ts';
import type { FleetResult } from '../findings/result.ts';
import { CommandError, messageOf } from '../k8s/failure.ts';
import type { ClientOptions } from '../kube/client.ts';
import { MAX_TIMER } from '../kube/clock.ts';
import { loadKubeconfig } from '../kube/kubeconfig-files.ts';
import { writeFleet } from '../render/fleet.ts';
import { fleetMarkdownOf } from '../render/markdown.ts';
import { fleetReportOf, serialize } from '../render/report.ts';
import { count, duration, listOf } from '../text/words.ts';
import { commandLine } from './arguments.ts';
import type { ExitCode, Invocation } from './command.ts';
import { connect, stopOnSignal, type Needs } from './connect.ts';
import { inspectTask, optionsOf, type Scope, type Task } from './task.ts';
import { Terminal } from './terminal.ts';

const AT_A_TIME = 4;
const DEFAULT_TIMEOUT = 120_000;

/** These flags describe one cluster. A credential must also never be sent to a cluster that it is not for. */
const FOR_ONE_CLUSTER = [
  'context',
  'cluster',
  'server',
  'tls-server-name',
  'certificate-authority',
  'user',
  'token',
  'client-certificate',
  'client-key',
] as const;

function contextsOf({ flags, mode }: Invocation): string[] {
  const flag = flags.contexts ? '--contexts' : '--all-contexts';
  if (flags.contexts && flags['all-contexts']) throw new CommandError('give --contexts or --all-contexts, not both');
  if (mode === 'fix' || flags.yes || flags.fix)
    throw new CommandError(
      `${flag} cannot be used with a fix. Fix one cluster at a time, with --context`,
      flags.yes || flags.fix
        ? 'Nothing was changed. To look at each cluster, use scan or diff, without --yes and --fix.'
        : `Nothing was changed. To only look at each cluster: ${commandLine(['diff', ...process.argv.slice(2)])}`,
    );
  const single = FOR_ONE_CLUSTER.find((name) => flags[name]);
  if (single) throw new CommandError(`--${single} is for one cluster, so it cannot be used with ${flag}`);
  if (flags.contexts?.includes('')) throw new CommandError('--contexts needs names of contexts, such as a,b');
  const { contexts, files } = loadKubeconfig(flags.kubeconfig);
  if (contexts.size === 0)
    throw new CommandError(`found no context in ${files.join(', ')}`, 'Pass --kubeconfig, or set KUBECONFIG.');
  return flags.contexts ?? [...contexts.keys()].sort();
}

class Fleet {
  private readonly slots = pLimit(AT_A_TIME);
  private readonly logins = pLimit(1);
  private readonly running = new Set<string>();
  private readonly terminal: Terminal;
  private readonly signal: AbortSignal;
  private readonly total: number;
  private done = 0;

  constructor(terminal: Terminal, total: number) {
    this.terminal = terminal;
    this.signal = stopOnSignal(terminal);
    this.total = total;
  }

  /** A credential plugin may be waiting for the user, so nothing is written over its prompt. */
  showProgress(): void {
    const reading = this.running.size > 0 ? `, reading ${listOf([...this.running], AT_A_TIME)}` : '';
    const text = `${this.done} of ${count(this.total, 'cluster')} done${reading}`;
    if (this.logins.activeCount === 0) this.terminal.progress(text, text);
  }

  /** Never throws. A failure is the result of this one cluster. */
  async inspect(
    { flags, mode }: Invocation,
    context: string,
    taskFor: (scope: Scope) => Task,
    needs?: Needs,
  ): Promise<FleetResult> {
    const { terminal } = this;
    const timeout = flags.timeout ?? DEFAULT_TIMEOUT;
    const own = new AbortController();
    const signal = AbortSignal.any([this.signal, own.signal]);
    setMaxListeners(0, signal);
    const aroundLogin: ClientOptions['aroundLogin'] = (logIn) =>
      this.logins(() => {
        signal.throwIfAborted();
        if (process.stderr.isTTY) terminal.log(`Logging in to ${context}.`);
        return logIn();
      });
    let cluster: Cluster = { context, server: '' };
    let timer: NodeJS.Timeout | undefined;
    try {
      const { session, namespace, logIn } = connect({ ...flags, context, timeout }, mode, {
        ...needs,
        shared: { terminal, signal, aroundLogin },
      });
      cluster = { context, server: session.client.server };
      // The wait for the logins of other clusters does not count against this cluster's time.
      await logIn();
      const result = await this.slots(() => {
        this.running.add(context);
        timer = setTimeout(() => own.abort(), Math.min(timeout, MAX_TIMER));
        const task = taskFor({ namespace, isChosen: Boolean(flags.namespace) });
        return inspectTask(session, task, mode === 'scan' ? 'scan' : 'diff', optionsOf({ flags, mode }, task));
      });
      return { cluster: result.cluster, result };
    } catch (error) {
      if (this.signal.aborted) return { cluster, error: new CommandError('interrupted') };
      if (own.signal.aborted)
        return {
          cluster,
          error: new CommandError(`no result within ${duration(timeout)}`, 'To wait longer, use --timeout.'),
        };
      return {
        cluster,
        error: error instanceof CommandError ? error : new CommandError(`unexpected error: ${messageOf(error)}`),
      };
    } finally {
      clearTimeout(timer);
      own.abort();
      this.running.delete(context);
      this.done++;
    }
  }
}

export async function driveFleet(
  invocation: Invocation,
  taskFor: (scope: Scope) => Task,
  needs?: Needs,
): Promise<ExitCode> {
  const { flags, mode } = invocation;
  const contexts = contextsOf(invocation);
  const terminal = new Terminal(false);
  terminal.fullCommand = invocation.fullCommand;
  const fleet = new Fleet(terminal, contexts.length);
  terminal.startProgress();
  const ticker = setInterval(() => fleet.showProgress(), 200);
  const all = await Promise.all(contexts.map((context) => fleet.inspect(invocation, context, taskFor, needs)));
  clearInterval(ticker);
  terminal.clear();
  const { output, logs } = flags;
  if (output)
    process.stdout.write(
      output === 'markdown' ? fleetMarkdownOf(all, logs) : serialize(fleetReportOf(all, Date.now(), logs), output),
    );
  else terminal.print(process.stdout, (page) => writeFleet(page, all, mode));
  const failed = all.flatMap(({ cluster, error }) => (error ? cluster.context : []));
  if (output && failed.length > 0) terminal.log(`error: no result for ${listOf(failed)}. The report says why`);
  return failed.length > 0 ? 2 : all.some(({ result }) => result?.outcome === 'stuck') ? 1 : 0;
}
