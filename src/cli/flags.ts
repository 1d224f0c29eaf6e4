import type { Options } from 'yargs';
import { ALL_AREAS, FIX_ACTIONS, type Area } from '../findings/context.ts';
import { CommandError } from '../k8s/failure.ts';
import { unique } from '../text/words.ts';

/** A yargs option. yargs passes an array to `coerce` when the flag was given more than once. */
type Flag<Value> = Options & { readonly coerce: (given: string | string[]) => Value };

/** cmd.exe does not remove single quotes, so a value can still have its quotes here. */
const allOf = (given: string | string[]): string[] =>
  [given].flat().map((value) => value.replace(/^(['"])(.*)\1$/s, '$2'));

/** As in kubectl, the last value of a repeated flag wins. */
const lastOf = (given: string | string[]): string => allOf(given).at(-1) ?? '';

const text = (describe: string, alias?: string): Flag<string> => ({ type: 'string', describe, alias, coerce: lastOf });
/** This is not a yargs `array`, because an array cannot take the value `-`, as in `-f -`. */
const list = (describe: string, alias?: string): Flag<string[]> => ({ ...text(describe, alias), coerce: allOf });
const toggle = (describe: string, alias?: string): Flag<boolean> => ({
  type: 'boolean',
  describe,
  alias,
  coerce: Boolean,
});
const oneOf = <Value extends string>(choices: Value[], flag: Flag<string>): Flag<Value> => ({
  ...(flag as Flag<Value>),
  choices,
});
const time = (name: string, describe: string): Flag<number> => ({
  ...text(describe),
  coerce: (given: string | string[]) => parseDuration(name, lastOf(given)),
});

const MILLISECONDS: Readonly<Record<string, number>> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5 };

/** Converts a Go duration, such as 90s or 1m30s, to milliseconds. */
export function parseDuration(flag: string, value: string): number {
  const parts = [...value.matchAll(/(\d+\.?\d*|\.\d+)(ns|us|µs|ms|s|m|h)/gy)];
  if (value !== '0' && (value === '' || parts.map(([whole]) => whole).join('') !== value))
    throw new CommandError(`--${flag} takes a duration such as 30s, 5m or 1m30s, not "${value}"`);
  return parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (MILLISECONDS[unit] ?? 0), 0);
}

function areaNamed(word: string): Area {
  const area = ALL_AREAS.find((each) => each === word.trim());
  if (!area) throw new CommandError(`--only cannot be "${word}". Use some of: ${ALL_AREAS.join(', ')}`);
  return area;
}

/** kubectl's connection flags. Every command accepts them. */
export const CONNECTION_FLAGS = {
  kubeconfig: text('The kubeconfig file to use'),
  context: text('The kubeconfig context to use'),
  cluster: text('The kubeconfig cluster to use'),
  user: text('The kubeconfig user to use'),
  namespace: text('The namespace to work in', 'n'),
  server: text("The API server's address", 's'),
  'proxy-url': text('The proxy to reach the API server through'),
  'tls-server-name': text("The name in the server's certificate"),
  'insecure-skip-tls-verify': toggle("Do not check the server's certificate"),
  'certificate-authority': text('A file with the certificate authority'),
  'client-certificate': text('A file with the client certificate'),
  'client-key': text('A file with the client key'),
  token: text('A bearer token'),
  as: text('The user to impersonate'),
  'as-uid': text('The UID to impersonate'),
  'as-group': list('A group to impersonate; can be repeated'),
  'as-user-extra': list('KEY=VALUE to impersonate; can be repeated'),
  'request-timeout': text('How long one request may take (default 35s)'),
  'cache-dir': { ...text('Ignored, because the plugin has no cache'), hidden: true },
  'disable-compression': toggle('Do not ask for compressed replies'),
  v: text('Log level; 6 or higher logs each request'),
};

export const FLAGS = {
  ...CONNECTION_FLAGS,
  output: oneOf(['json', 'yaml', 'markdown'], text('Print a report', 'o')),
  from: text('Read a dump: a file, a folder, or - for stdin'),
  contexts: {
    ...list('Only read, in each of the contexts A,B,...'),
    coerce: (given: string | string[]) =>
      unique(allOf(given).flatMap((each) => each.split(',').map((name) => name.trim()))),
  } as Flag<string[]>,
  'all-contexts': toggle('Only read, in every context of the kubeconfig'),
  yes: toggle('Apply the plan without asking', 'y'),
  'dry-run': oneOf(['client', 'server'], text('Show the requests and change nothing')),
  cleanup: oneOf(['run', 'skip'], text('For a stopped controller: run its cleanup, or skip it')),
  fix: oneOf(FIX_ACTIONS, text(`Fix a live object: ${FIX_ACTIONS.join(', ')}`)),
  only: {
    ...list('Scan only some areas, such as pods,storage'),
    coerce: (given: string | string[]) => unique(allOf(given).flatMap((each) => each.split(','))).map(areaNamed),
  } as Flag<Area[]>,
  force: toggle('Allow dangerous steps'),
  finalize: toggle("Last resort: empty a namespace's spec.finalizers"),
  'keep-volumes': toggle('First set volumes that would be deleted to Retain'),
  'stuck-after': time('stuck-after', 'Call an object stuck after this long (default 30s)'),
  timeout: time('timeout', 'How long to wait for the result (default 5m)'),
  logs: toggle('Keep log lines in files; --logs=false reads none'),
  catalogue: list('A file with your own finalizer entries'),
  all: toggle('Fix every Terminating namespace'),
  'all-namespaces': toggle('Check every namespace', 'A'),
  kustomize: text('A kustomization folder', 'k'),
  filename: list('A file, a folder, or - for stdin; can be repeated', 'f'),
  recursive: toggle('Also read the subfolders of a folder', 'R'),
  'enable-helm': toggle('Passed to kustomize'),
  'load-restrictor': text('Passed to kustomize'),
  'include-foreign': toggle('Also delete what other objects still need'),
  selector: text('Check only the objects with these labels', 'l'),
  full: toggle('Print every cause, however many there are'),
  prune: toggle('Delete the journals and their backups'),
  client: toggle('Ignored, because version never contacts a server'),
};

export type FlagName = keyof typeof FLAGS;
export type Flags = { readonly [Name in FlagName]?: ReturnType<(typeof FLAGS)[Name]['coerce']> };

export const FLAG_NAMES = Object.keys(FLAGS) as FlagName[];

export const flagNamed = (name: string | undefined): FlagName | undefined =>
  FLAG_NAMES.find((long) => name !== undefined && [long, FLAGS[long].alias].includes(name));

/** `--dry-run` takes a value only after an equals sign, as in kubectl. */
export const needsValue = (name: FlagName): boolean => FLAGS[name].type === 'string' && name !== 'dry-run';

export const optionsFor = (names: readonly FlagName[]): Record<string, Options> =>
  Object.fromEntries(names.map((name) => [name, FLAGS[name]]));

/** The flags that replace the one cluster with a dump, or with several clusters. */
export const SOURCE_FLAGS = ['from', 'contexts', 'all-contexts'] as const;

/** The flags of every command that makes a plan. */
export const PLAN_FLAGS = [
  'yes',
  'dry-run',
  'cleanup',
  'force',
  'keep-volumes',
  'stuck-after',
  'timeout',
  'logs',
  'catalogue',
  'output',
] as const;
