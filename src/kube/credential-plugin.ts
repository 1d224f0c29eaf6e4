import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import {
  checkExecCredentialPluginPolicy,
  parseKubercExecCredentialPluginPolicy,
} from '@kubernetes/client-node/dist/exec_credential_policy.js';
import spawn from 'cross-spawn';
import { loadAll } from 'js-yaml';
import { CommandError, messageOf } from '../model/failure.ts';
import { parseJson, textAt } from '../model/objects.ts';
import { decodeText } from '../model/text-files.ts';
import { findProgram } from './credential-program.ts';
import { kubeFolder, type ClusterEntry, type ExecEntry } from './kubeconfig-files.ts';

export interface Credential {
  readonly authorization?: string;
  readonly cert?: string | Buffer;
  readonly key?: string | Buffer;
  /** By the client's clock, as kubectl judges it. */
  readonly expires?: number;
}

const VERSIONS = ['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1'];

const complaint = (exec: ExecEntry, problem: string, next?: string): CommandError =>
  new CommandError(
    `the credential plugin ${exec.command ? `${exec.command} ` : ''}${problem}`,
    next ?? 'Check the exec entry of the user in your kubeconfig.',
  );

/** kubectl refuses a faulty entry even where a token makes the plugin needless. */
export function checkPluginEntry(exec: ExecEntry): { apiVersion: string; command: string; mode: string } {
  const { apiVersion, command } = exec;
  if (!command) throw complaint(exec, 'has no command');
  if (!apiVersion || !VERSIONS.includes(apiVersion))
    throw complaint(exec, `has the apiVersion "${apiVersion ?? ''}", not one of ${VERSIONS.join(' and ')}`);
  const mode = exec.interactiveMode || (apiVersion.endsWith('beta1') ? 'IfAvailable' : '');
  if (!['Never', 'IfAvailable', 'Always'].includes(mode))
    throw complaint(exec, 'needs an interactiveMode of Never, IfAvailable or Always');
  return { apiVersion, command, mode };
}

/** Runs a kubeconfig's `exec` plugin. Its stderr and, at a terminal, its stdin are the user's, so that it can prompt. */
export async function runCredentialPlugin(
  exec: ExecEntry,
  cluster: ClusterEntry,
  authority: Buffer | undefined,
  stdinIsFree: boolean,
): Promise<Credential> {
  const fail = (problem: string, next?: string): CommandError => complaint(exec, problem, next);
  const notFound = (): CommandError =>
    fail('was not found', exec.installHint?.replace(/\s+/g, ' ').trim() || 'Install it, or put it on your PATH.');
  const { apiVersion, command, mode } = checkPluginEntry(exec);
  const interactive = mode !== 'Never' && stdinIsFree && process.stdin.isTTY === true;
  if (mode === 'Always' && !interactive)
    throw fail('needs a terminal on standard input', 'Run the command in a terminal.');

  const info = {
    kind: 'ExecCredential',
    apiVersion,
    spec: { cluster: exec.provideClusterInfo ? clusterInfo(cluster, authority) : undefined, interactive },
  };
  const added = Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value ?? '']));
  const program = findProgram(permitted(command));
  if (!program) throw notFound();
  // Node's own spawn refuses the .cmd files as which some cloud tools are installed on Windows.
  const child = spawn(program, exec.args ?? [], {
    env: { ...process.env, ...added, KUBERNETES_EXEC_INFO: JSON.stringify(info) },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
  });
  const chunks: Buffer[] = [];
  child.stdout?.on('data', (chunk: Buffer) => chunks.push(chunk));
  await new Promise<void>((resolve, reject) => {
    child.on('error', (error: NodeJS.ErrnoException) => {
      reject(error.code === 'ENOENT' ? notFound() : fail(`did not start: ${error.message}`));
    });
    child.on('close', (code, signal) => {
      if (code === 0) resolve();
      else reject(fail(`failed with ${signal ?? `exit code ${code}`}`, 'Log in again, and see its own message above.'));
    });
  });

  let answer: unknown;
  try {
    const output = decodeText(Buffer.concat(chunks));
    answer = parseJson(output) ?? loadAll(output)[0];
  } catch {
    // The parser's message quotes the output, which is a credential.
    throw fail('printed neither JSON nor YAML');
  }
  if (textAt(answer, 'apiVersion') !== apiVersion) throw fail(`did not answer with ${apiVersion}`);
  const [token, cert, key, expires] = ['token', 'clientCertificateData', 'clientKeyData', 'expirationTimestamp'].map(
    (field) => textAt(answer, 'status', field) || undefined,
  );
  if (Boolean(cert) !== Boolean(key) || (!token && !cert))
    throw fail('returned neither a token nor a certificate with its key');
  if (expires && Number.isNaN(Date.parse(expires))) throw fail('returned an expirationTimestamp that is no time');
  return { authorization: token && `Bearer ${token}`, cert, key, expires: expires ? Date.parse(expires) : undefined };
}

function clusterInfo(cluster: ClusterEntry, authority: Buffer | undefined): object {
  return {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'] || undefined,
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] || undefined,
    'certificate-authority-data': authority?.toString('base64'),
    'proxy-url': cluster['proxy-url'] || undefined,
    'disable-compression': cluster['disable-compression'] || undefined,
    config: cluster.extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension ?? null,
  };
}

/** Applies the plugin policy of the user's kuberc, and returns the command to run. */
function permitted(command: string): string {
  const { KUBERC, KUBECTL_KUBERC } = process.env;
  const file = KUBERC || path.join(kubeFolder(), 'kuberc');
  if (KUBERC === 'off' || KUBECTL_KUBERC === 'false' || (!KUBERC && !existsSync(file))) return command;
  try {
    const preferences = decodeText(readFileSync(file));
    // Earlier kuberc versions have no policy, and client-node refuses to parse them.
    if (!preferences.includes('credentialPlugin')) return command;
    return checkExecCredentialPluginPolicy(parseKubercExecCredentialPluginPolicy(preferences), command);
  } catch (error) {
    throw new CommandError(messageOf(error).split('\n')[0] ?? '', `See credentialPluginPolicy in ${file}.`);
  }
}
