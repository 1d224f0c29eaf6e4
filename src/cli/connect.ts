import { setMaxListeners } from 'node:events';
import { TIMINGS } from '../findings/timings.ts';
import { CommandError } from '../k8s/failure.ts';
import { Client } from '../kube/client.ts';
import { chooseEndpoint } from '../kube/kubeconfig.ts';
import { printable } from '../render/page.ts';
import { openSession, type Session } from '../run/session.ts';
import { checkName } from './arguments.ts';
import { readUserEntries } from './catalogue-files.ts';
import { parseDuration, type Flags } from './flags.ts';
import { Terminal } from './terminal.ts';

/** A suggested command repeats these flags, to reach the same cluster as the same user. It never repeats --token. */
const REPEATED_FLAGS = [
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
  /** The namespace from -n, or else from the context. */
  readonly namespace: string;
}

interface Needs {
  /** False when standard input carries data. */
  readonly stdinIsFree?: boolean;
  /** False for a command that must work even if a catalogue file is damaged. */
  readonly usesCatalogue?: boolean;
}

/** `command` is the name of this run in the journal. */
export function connect(
  flags: Flags,
  command: string,
  { stdinIsFree = true, usesCatalogue = true }: Needs = {},
): Connection {
  // As in kubectl, this flag also accepts a number of seconds without a unit.
  const timeout = flags['request-timeout']?.replace(/^\d+$/, '$&s');
  const requestTimeout = timeout ? parseDuration('request-timeout', timeout) : undefined;
  if (flags.v !== undefined && !/^\d+$/.test(flags.v)) throw new CommandError(`-v takes a number, not "${flags.v}"`);
  const userEntries = usesCatalogue ? readUserEntries(flags.catalogue) : [];
  const endpoint = chooseEndpoint(flags);
  const terminal = new Terminal(stdinIsFree);
  const log = (line: string): void => {
    terminal.clear();
    process.stderr.write(`${printable(line)}\n`);
  };
  const client = new Client(endpoint, {
    requestTimeout,
    loginTimeout: flags.timeout,
    stdinIsFree,
    log: Number(flags.v) >= 6 ? log : undefined,
  });
  const connectionFlags = REPEATED_FLAGS.flatMap((name) => {
    const value = name === 'server' && flags.server ? client.server : flags[name];
    return value === true ? [`--${name}`] : [value || []].flat().flatMap((each) => [`--${name}`, each]);
  });
  const catalogueFlags = (flags.catalogue ?? []).flatMap((file) => ['--catalogue', file]);
  const settings = {
    contextName: endpoint.contextName,
    connectionFlags,
    catalogueFlags,
    userEntries,
    skipsLogs: flags.logs === false,
    signal: stopOnSignal(log),
    timings: TIMINGS,
  };
  return { session: openSession(client, settings, command), terminal, namespace: checkName(endpoint.namespace) };
}

/** The first signal stops the run, which then restores its temporary changes. Only a third signal exits at once. */
function stopOnSignal(log: (line: string) => void): AbortSignal {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  let received = 0;
  const stop = (): void => {
    controller.abort();
    if (++received === 2)
      log('Still restoring temporary changes. Interrupt again to quit now, and the next run will restore them.');
    if (received > 2) process.exit(2);
  };
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT']) process.on(name, stop);
  return controller.signal;
}
