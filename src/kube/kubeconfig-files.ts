import { readFileSync } from 'node:fs';
import path from 'node:path';
import { findHomeDir } from '@kubernetes/client-node/dist/config.js';
import { loadAll } from 'js-yaml-4';
import * as z from 'zod/mini';
import { CommandError, messageOf } from '../k8s/failure.ts';
import { decodeText, schemaProblem } from '../text/files.ts';
import { unique } from '../text/words.ts';
import { KUBECTL_YAML, syntaxProblem } from '../text/yaml.ts';
import { homeFolder } from './home.ts';

const text = z.nullish(z.string());
const flag = z.nullish(z.boolean());
const texts = z.nullish(z.array(z.string()));

const clusterSchema = z.object({
  server: text,
  'tls-server-name': text,
  'insecure-skip-tls-verify': flag,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'proxy-url': text,
  'disable-compression': flag,
  extensions: z.nullish(z.array(z.object({ name: text, extension: z.optional(z.unknown()) }))),
});

const execSchema = z.object({
  apiVersion: text,
  command: text,
  args: texts,
  env: z.nullish(z.array(z.object({ name: z.string(), value: text }))),
  installHint: text,
  provideClusterInfo: flag,
  interactiveMode: text,
});

const userSchema = z.object({
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  as: text,
  'as-uid': text,
  'as-groups': texts,
  'as-user-extra': z.nullish(z.record(z.string(), z.array(z.string()))),
  'auth-provider': z.nullish(z.object({ name: text, config: z.nullish(z.record(z.string(), z.string())) })),
  exec: z.nullish(execSchema),
});

const contextSchema = z.object({ cluster: text, user: text, namespace: text });

const fileSchema = z.object({
  apiVersion: z.nullish(z.enum(['v1', ''])),
  kind: z.nullish(z.enum(['Config', ''])),
  'current-context': text,
  clusters: z.nullish(z.array(z.object({ name: text, cluster: z.nullish(clusterSchema) }))),
  users: z.nullish(z.array(z.object({ name: text, user: z.nullish(userSchema) }))),
  contexts: z.nullish(z.array(z.object({ name: text, context: z.nullish(contextSchema) }))),
});

export type ClusterEntry = z.infer<typeof clusterSchema>;
export type UserEntry = z.infer<typeof userSchema>;
export type ExecEntry = z.infer<typeof execSchema>;

export interface Kubeconfig {
  /** The files that were searched. */
  readonly files: readonly string[];
  current?: string;
  readonly clusters: Map<string, ClusterEntry>;
  readonly users: Map<string, UserEntry>;
  readonly contexts: Map<string, z.infer<typeof contextSchema>>;
}

export const kubeFolder = (): string => path.join(findHomeDir() ?? homeFolder() ?? path.sep, '.kube');

/** Merges as kubectl does: the first file to define a name, or the current context, wins. */
export function loadKubeconfig(explicit: string | undefined): Kubeconfig {
  const paths = explicit ? undefined : process.env.KUBECONFIG;
  const files = paths
    ? unique(paths.split(path.delimiter).filter(Boolean))
    : [explicit || path.join(kubeFolder(), 'config')];
  const merged: Kubeconfig = { files, clusters: new Map(), users: new Map(), contexts: new Map() };
  for (const file of files) {
    const config = readFile(file, Boolean(explicit));
    const resolve = (relative: string | null | undefined): string | undefined =>
      relative ? path.resolve(path.dirname(file), relative) : undefined;
    merged.current ||= config['current-context'] ?? undefined;
    addEntries(file, merged.contexts, config.contexts, ({ context }) => context ?? {});
    addEntries(file, merged.clusters, config.clusters, ({ cluster }) => ({
      ...cluster,
      'certificate-authority': resolve(cluster?.['certificate-authority']),
    }));
    addEntries(file, merged.users, config.users, ({ user }) => ({
      ...user,
      'client-certificate': resolve(user?.['client-certificate']),
      'client-key': resolve(user?.['client-key']),
      tokenFile: resolve(user?.tokenFile),
      exec: user?.exec?.command?.includes(path.sep)
        ? { ...user.exec, command: resolve(user.exec.command) }
        : user?.exec,
    }));
  }
  return merged;
}

function addEntries<Named extends { name?: string | null }, Entry>(
  file: string,
  into: Map<string, Entry>,
  entries: readonly Named[] | null | undefined,
  valueOf: (entry: Named) => Entry,
): void {
  for (const [name, [entry, duplicate]] of Map.groupBy(entries ?? [], (each) => each.name ?? '')) {
    if (duplicate) throw kubeconfigError(file, `the name "${name}" appears twice in one list`);
    if (entry && !into.has(name)) into.set(name, valueOf(entry));
  }
}

const kubeconfigError = (file: string, problem: string): CommandError =>
  new CommandError(
    `cannot use the kubeconfig ${file}: ${problem}`,
    'Fix the file, or choose another with --kubeconfig.',
  );

function readFile(file: string, required: boolean): z.infer<typeof fileSchema> {
  let document: unknown;
  try {
    document = firstDocument(decodeText(readFileSync(file)));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' && !required) return {};
    throw kubeconfigError(
      file,
      code === 'ENOENT' ? 'there is no such file' : code ? messageOf(error) : syntaxProblem(error),
    );
  }
  const parsed = fileSchema.safeParse(document ?? {});
  if (!parsed.success) throw kubeconfigError(file, schemaProblem(parsed.error));
  return parsed.data;
}

/** kubectl reads only the first document, so an error in a later document must be ignored. */
function firstDocument(source: string): unknown {
  const lines = source.split(/\r\n?|\n/);
  const first = lines.findIndex((line) => !/^(\s*(#|$)|%)/.test(line));
  const end = lines.findIndex((line, index) => index > first && /^(---|\.\.\.)(\s|$)/.test(line));
  return loadAll(lines.slice(0, end > 0 ? end : undefined).join('\n'), null, KUBECTL_YAML)[0];
}
