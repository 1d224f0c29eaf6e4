import { Client } from '../kube/client.ts';
import { chooseEndpoint } from '../kube/kubeconfig.ts';
import { CommandError } from '../model/failure.ts';
import { printable } from '../render/page.ts';
import { openSession, type Session } from '../run/session.ts';
import { checkName, parseDuration } from './arguments.ts';
import type { Flags } from './flags.ts';
import { interruption } from './signals.ts';
import { Terminal } from './terminal.ts';

/** What a suggested command needs to reach the same cluster as the same user. A token is never among them. */
const CARRIED = [
  'kubeconfig',
  'context',
  'cluster',
  'user',
  'server',
  'tls-server-name',
  'insecure-skip-tls-verify',
  'certificate-authority',
  'client-certificate',
  'client-key',
  'as',
  'as-uid',
  'as-group',
  'as-user-extra',
] as const;

export interface Connection {
  readonly session: Session;
  readonly terminal: Terminal;
  /** From -n, or else the context. */
  readonly namespace: string;
}

/** `command`: how the journal will name this run. */
export function connect(flags: Flags, command: string, stdinIsFree: boolean = true): Connection {
  const timeout = flags['request-timeout'];
  // As in kubectl, this one flag also takes a bare number of seconds.
  const requestTimeout = timeout
    ? parseDuration('request-timeout', /^\d+$/.test(timeout) ? `${timeout}s` : timeout)
    : undefined;
  if (flags.v !== undefined && !/^\d+$/.test(flags.v)) throw new CommandError(`-v takes a number, not "${flags.v}"`);
  const endpoint = chooseEndpoint(flags);
  const terminal = new Terminal(stdinIsFree);
  const log = (line: string): void => {
    terminal.clear();
    process.stderr.write(`${printable(line)}\n`);
  };
  const client = new Client(endpoint, { requestTimeout, stdinIsFree, log: Number(flags.v) >= 6 ? log : undefined });
  const connectionFlags = CARRIED.flatMap((name) => {
    const value = name === 'server' && flags.server ? client.server : flags[name];
    return value === true ? [`--${name}`] : [value || []].flat().flatMap((each) => [`--${name}`, each]);
  });
  const session = openSession(
    client,
    { contextName: endpoint.contextName, connectionFlags, signal: interruption(log) },
    command,
  );
  return { session, terminal, namespace: checkName(endpoint.namespace) };
}
