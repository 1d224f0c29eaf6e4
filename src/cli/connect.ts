import { setMaxListeners } from 'node:events';
import { TIMINGS } from '../findings/timings.ts';
import { CommandError } from '../k8s/failure.ts';
import { Client, type ClientOptions } from '../kube/client.ts';
import { chooseEndpoint } from '../kube/kubeconfig.ts';
import { dumpSession, openSession, type Session } from '../run/session.ts';
import { checkName, commandLine } from './arguments.ts';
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
  'proxy-url',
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
  /** Gets the credential now, and not with the first request. */
  readonly logIn: () => Promise<unknown>;
  /** The namespace from -n, or else from the context. */
  readonly namespace: string;
}

export interface Needs {
  /** False when standard input carries data. */
  readonly stdinIsFree?: boolean;
  /** False for a command that must work even if a catalogue file is damaged. */
  readonly usesCatalogue?: boolean;
  /** For a fleet: what all of its connections share, and the signal that stops only this one. */
  readonly shared?: {
    readonly terminal: Terminal;
    readonly signal: AbortSignal;
    readonly aroundLogin: ClientOptions['aroundLogin'];
  };
}

/** `command` is the name of this run in the journal. */
export function connect(
  flags: Flags,
  command: string,
  { stdinIsFree = true, usesCatalogue = true, shared }: Needs = {},
): Connection {
  // As in kubectl, this flag also accepts a number of seconds without a unit.
  const timeout = flags['request-timeout']?.replace(/^\d+$/, '$&s');
  const requestTimeout = timeout ? parseDuration('request-timeout', timeout) : undefined;
  if (flags.v !== undefined && !/^\d+$/.test(flags.v)) throw new CommandError(`-v takes a number, not "${flags.v}"`);
  const rules = ruleSettings(flags, usesCatalogue);
  const endpoint = chooseEndpoint(flags);
  const terminal = shared?.terminal ?? new Terminal(stdinIsFree);
  const log = (line: string): void => terminal.log(line);
  const client = new Client(endpoint, {
    requestTimeout,
    loginTimeout: flags.timeout,
    stdinIsFree,
    aroundLogin: shared?.aroundLogin,
    log: Number(flags.v) >= 6 ? log : undefined,
  });
  // An address can contain a password, so a suggested command has it without the user name and the password.
  const proxy = endpoint.proxy && `${endpoint.proxy.protocol}//${endpoint.proxy.host}`;
  const shown = { ...flags, server: flags.server && client.server, 'proxy-url': flags['proxy-url'] && proxy };
  const connectionFlags = REPEATED_FLAGS.flatMap((name) => {
    const value = shown[name];
    return value === true ? [`--${name}`] : [value || []].flat().flatMap((each) => [`--${name}`, each]);
  });
  const signal = shared?.signal ?? stopOnSignal(terminal);
  const session = openSession(
    client,
    { ...rules, contextName: endpoint.contextName, connectionFlags, signal },
    command,
    // A fleet has a progress line of its own.
    process.stderr.isTTY && !shared ? (text): void => terminal.progress(text, 'list') : undefined,
  );
  session.journal.author = {
    commandLine: commandLine(process.argv.slice(2)),
    kubeUser: endpoint.userName,
    as: endpoint.user.as ?? undefined,
  };
  return { session, terminal, logIn: () => client.logIn(signal), namespace: checkName(endpoint.namespace) };
}

/** The settings that are the same for a cluster and for a dump. */
export const ruleSettings = (flags: Flags, usesCatalogue: boolean = true): Parameters<typeof dumpSession>[1] => ({
  catalogueFlags: (flags.catalogue ?? []).flatMap((file) => ['--catalogue', file]),
  userEntries: usesCatalogue ? readUserEntries(flags.catalogue) : [],
  skipsLogs: flags.logs === false,
  timings: TIMINGS,
});

/** The first signal stops the run, which then restores its temporary changes. Only a third signal exits at once. */
export function stopOnSignal(terminal: Terminal): AbortSignal {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  let received = 0;
  const stop = (): void => {
    controller.abort();
    if (++received === 2)
      terminal.log(
        'Still restoring temporary changes. Interrupt again to quit now, and the next run will restore them.',
      );
    if (received > 2) process.exit(2);
  };
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT']) process.on(name, stop);
  return controller.signal;
}
