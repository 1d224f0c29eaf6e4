import type { Options } from 'yargs';
import type { ConnectionFlags } from '../kube/kubeconfig.ts';

export interface Flags extends ConnectionFlags {
  readonly 'request-timeout'?: string;
  readonly v?: string;
  readonly output?: string;
  readonly yes?: boolean;
  readonly 'dry-run'?: string;
  readonly cleanup?: string;
  readonly force?: boolean;
  readonly finalize?: boolean;
  readonly 'keep-volumes'?: boolean;
  readonly 'stuck-after'?: string;
  readonly timeout?: string;
  readonly all?: boolean;
  readonly 'all-namespaces'?: boolean;
  readonly kustomize?: string;
  readonly filename?: readonly string[];
  readonly recursive?: boolean;
  readonly 'enable-helm'?: boolean;
  readonly 'load-restrictor'?: string;
  readonly 'include-foreign'?: boolean;
  readonly selector?: string;
  readonly prune?: boolean;
  readonly client?: boolean;
}

const text = (describe: string, alias?: string): Options => ({ type: 'string', requiresArg: true, describe, alias });
const list = (describe: string, alias?: string): Options => ({ ...text(describe, alias), array: true });
const toggle = (describe: string, alias?: string): Options => ({ type: 'boolean', describe, alias });

/** kubectl's own, which every command takes. */
export const CONNECTION_FLAGS = {
  kubeconfig: text('The kubeconfig file to use'),
  context: text('The kubeconfig context to use'),
  cluster: text('The kubeconfig cluster to use'),
  user: text('The kubeconfig user to use'),
  namespace: text('The namespace to work in', 'n'),
  server: text("The API server's address", 's'),
  'tls-server-name': text("The name in the server's certificate"),
  'insecure-skip-tls-verify': toggle("Do not check the server's certificate"),
  'certificate-authority': text('A file with the certificate authority'),
  'client-certificate': text('A file with the client certificate'),
  'client-key': text('A file with the client key'),
  token: text('A bearer token'),
  as: text('The user to impersonate'),
  'as-uid': text('The UID to impersonate'),
  'as-group': list('A group to impersonate; repeatable'),
  'as-user-extra': list('KEY=VALUE to impersonate; repeatable'),
  'request-timeout': text('How long one request may take (default 35s)'),
  'cache-dir': text('Accepted and unused: nothing is cached'),
  'disable-compression': toggle('Do not ask for compressed replies'),
  v: text('From 6, log each request, without credentials'),
} satisfies Record<string, Options>;

export const FLAGS = {
  ...CONNECTION_FLAGS,
  output: text('Print the report as json or yaml', 'o'),
  yes: toggle('Agree to the plan without a prompt', 'y'),
  'dry-run': { type: 'string', describe: 'Show the requests and change nothing' },
  cleanup: text('For a stopped controller: run or skip'),
  force: toggle('Also plan the forced steps'),
  finalize: toggle('Last resort: empty spec.finalizers'),
  'keep-volumes': toggle('First set doomed volumes to Retain'),
  'stuck-after': text('When waiting counts as stuck (default 30s)'),
  timeout: text('How long to wait for the result (default 5m)'),
  all: toggle('Every Terminating namespace'),
  'all-namespaces': toggle('Look in every namespace', 'A'),
  kustomize: text('A kustomization folder', 'k'),
  filename: list('A file, a folder or -; repeatable', 'f'),
  recursive: toggle('Read folders with their subfolders', 'R'),
  'enable-helm': toggle('Passed on to kustomize'),
  'load-restrictor': text('Passed on to kustomize'),
  'include-foreign': toggle('Also delete what holds objects outside the set'),
  selector: text('Only the pods with these labels', 'l'),
  prune: toggle('Delete the journals and their saved copies'),
  client: toggle('Accepted as in kubectl: no server is asked anyway'),
} satisfies Record<string, Options>;

export type FlagName = keyof typeof FLAGS;

/** What every command that plans takes. */
export const PLAN_FLAGS: readonly FlagName[] = [
  'yes',
  'dry-run',
  'cleanup',
  'force',
  'keep-volumes',
  'stuck-after',
  'timeout',
  'output',
];
