import { lookPath } from '@kubernetes/client-node/dist/exec_credential_policy.js';
import spawn from 'cross-spawn';
import { loadAll } from 'js-yaml';
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { CommandError, messageOf } from '../k8s/failure.ts';
import { parseJson, textAt } from '../k8s/objects.ts';
import { decodeText } from '../text/files.ts';
import { duration } from '../text/words.ts';
import { MAX_TIMER } from './clock.ts';
import type { Credential } from './credential.ts';
import type { ClusterEntry, ExecEntry } from './kubeconfig-files.ts';
import { applyPluginPolicy } from './kuberc.ts';

const VERSIONS = ['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1'];

const pluginError = (exec: ExecEntry, problem: string, next?: string): CommandError =>
  new CommandError(
    `the credential plugin ${exec.command ? `${exec.command} ` : ''}${problem}`,
    next ?? 'Check the exec entry of the user in your kubeconfig.',
  );

/** kubectl refuses an invalid entry even if the user also has a token and the plugin would never run. */
export function checkPluginEntry(exec: ExecEntry): { apiVersion: string; command: string; mode: string } {
  const { apiVersion, command } = exec;
  if (!command) throw pluginError(exec, 'has no command');
  if (!apiVersion || !VERSIONS.includes(apiVersion))
    throw pluginError(exec, `has the apiVersion "${apiVersion ?? ''}", but needs ${VERSIONS.join(' or ')}`);
  const mode = exec.interactiveMode || (apiVersion.endsWith('beta1') ? 'IfAvailable' : '');
  if (!['Never', 'IfAvailable', 'Always'].includes(mode))
    throw pluginError(exec, 'needs an interactiveMode of Never, IfAvailable or Always');
  return { apiVersion, command, mode };
}

/** After this many milliseconds, the user is told what the run waits for. No limit is shorter. */
const PATIENCE = 5000;

export interface PluginOptions {
  readonly stdinIsFree: boolean;
  /** Milliseconds that the plugin may take. */
  readonly timeout: number;
  readonly aroundLogin?: (logIn: () => Promise<Credential>) => Promise<Credential>;
}

/** The plugin's output. A process that the plugin started can keep the pipe open, so its end is not awaited after the limit. */
async function outputOf(child: ChildProcess, exec: ExecEntry, timeout: number, hint?: string): Promise<Buffer> {
  const limit = Math.max(timeout, PATIENCE);
  const over = new AbortController();
  const giveUp = async (): Promise<never> => {
    await sleep(PATIENCE, undefined, { signal: over.signal });
    if (limit > PATIENCE)
      process.stderr.write(
        `Waiting for the credential plugin ${JSON.stringify(exec.command)}, for up to ${duration(limit)}.\n`,
      );
    await sleep(Math.min(limit - PATIENCE, MAX_TIMER), undefined, { signal: over.signal });
    child.kill('SIGKILL');
    throw pluginError(
      exec,
      `did not answer within ${duration(limit)}`,
      'It may wait for a login. Run it by hand, or use a longer --timeout.',
    );
  };
  const finished = Promise.all([buffer(child.stdout!), once(child, 'exit')]).catch((error: unknown) => {
    throw pluginError(exec, `did not start: ${messageOf(error)}`, hint);
  });
  const [stdout] = await Promise.race([finished, giveUp()]).finally(() => over.abort());
  return stdout;
}

/** Runs a kubeconfig's `exec` plugin. It shares our stderr, and our stdin at a terminal, so that it can prompt. */
export async function runCredentialPlugin(
  exec: ExecEntry,
  cluster: ClusterEntry,
  ca: Buffer | undefined,
  { stdinIsFree, timeout }: PluginOptions,
): Promise<Credential> {
  const fail = (problem: string, next?: string): CommandError => pluginError(exec, problem, next);
  const { apiVersion, command, mode } = checkPluginEntry(exec);
  const interactive = mode !== 'Never' && stdinIsFree && process.stdin.isTTY === true;
  if (mode === 'Always' && !interactive)
    throw fail('needs a terminal on standard input', 'Run the command in a terminal.');

  const spec = { cluster: exec.provideClusterInfo ? clusterInfo(cluster, ca) : undefined, interactive };
  const KUBERNETES_EXEC_INFO = JSON.stringify({ kind: 'ExecCredential', apiVersion, spec });
  const added = Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value ?? '']));
  // spawn would search the PATH that the kubeconfig sets for the plugin. kubectl searches its own.
  const program = lookPath(applyPluginPolicy(command));
  const hint = exec.installHint?.replace(/\s+/g, ' ').trim();
  if (!program) throw fail('was not found', hint || 'Install it, or put it on your PATH.');
  // Some cloud tools are .cmd files on Windows, which Node's own spawn refuses to run.
  const child = spawn(program, exec.args ?? [], {
    env: { ...process.env, ...added, KUBERNETES_EXEC_INFO },
    // A process that outlives the plugin must not keep the pipe of our caller open.
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', process.stderr.isTTY ? 'inherit' : 'pipe'],
  });
  child.stderr?.pipe(process.stderr, { end: false });
  const stdout = await outputOf(child, exec, timeout, hint);
  // Its last message may still be in the pipe.
  if (child.exitCode !== 0 && child.stderr && !child.stderr.closed)
    await Promise.race([once(child.stderr, 'close'), sleep(500)]);
  const ending = child.signalCode ?? `exit code ${child.exitCode}`;
  if (child.exitCode !== 0) throw fail(`failed with ${ending}`, "See the plugin's message above, and log in again.");

  let answer: unknown;
  try {
    const output = decodeText(stdout);
    answer = parseJson(output) ?? loadAll(output)[0];
  } catch {
    // The parser's message quotes the output, which contains a credential.
    throw fail('printed neither JSON nor YAML');
  }
  if (textAt(answer, 'apiVersion') !== apiVersion) throw fail(`did not answer with ${apiVersion}`);
  const [token, cert, key, expires] = ['token', 'clientCertificateData', 'clientKeyData', 'expirationTimestamp'].map(
    (field) => textAt(answer, 'status', field) || undefined,
  );
  if (Boolean(cert) !== Boolean(key) || (!token && !cert))
    throw fail('returned neither a token nor a certificate with its key');
  if (expires && Number.isNaN(Date.parse(expires)))
    throw fail('returned an expirationTimestamp that is not a valid time');
  return { authorization: token && `Bearer ${token}`, cert, key, expires: expires ? Date.parse(expires) : undefined };
}

function clusterInfo(cluster: ClusterEntry, ca: Buffer | undefined): object {
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'] || undefined,
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] || undefined,
    'certificate-authority-data': ca?.toString('base64'),
    'proxy-url': cluster['proxy-url'] || undefined,
    'disable-compression': cluster['disable-compression'] || undefined,
    config: cluster.extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension ?? null,
  };
}
