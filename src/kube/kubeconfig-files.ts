import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { loadAll, YAMLException } from 'js-yaml';
import * as z from 'zod/mini';
import { CommandError, messageOf } from '../model/failure.ts';
import { decodeText, KUBECTL_YAML, shapeProblem, syntaxProblem } from '../model/text-files.ts';
import { unique } from '../model/words.ts';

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
  /** Where it was looked for. */
  readonly files: readonly string[];
  current?: string;
  readonly clusters: Map<string, ClusterEntry>;
  readonly users: Map<string, UserEntry>;
  readonly contexts: Map<string, z.infer<typeof contextSchema>>;
}

export const kubeFolder = (): string =>
  path.join((process.platform === 'win32' && process.env.HOME) || homedir(), '.kube');

/** Merges as kubectl does: the first file to define a name, or the current context, wins. */
export function loadKubeconfig(explicit: string | undefined): Kubeconfig {
  const listed = process.env.KUBECONFIG
    ? unique(process.env.KUBECONFIG.split(path.delimiter).filter(Boolean))
    : undefined;
  const files = explicit ? [explicit] : (listed ?? [path.join(kubeFolder(), 'config')]);
  const merged: Kubeconfig = { files, clusters: new Map(), users: new Map(), contexts: new Map() };
  for (const file of files) {
    const config = readFile(file, Boolean(explicit));
    const beside = (relative: string | null | undefined): string | undefined =>
      relative ? path.resolve(path.dirname(file), relative) : undefined;
    merged.current ||= config['current-context'] ?? undefined;
    addEntries(file, merged.contexts, config.contexts, ({ context }) => context ?? {});
    addEntries(file, merged.clusters, config.clusters, ({ cluster }) => ({
      ...cluster,
      'certificate-authority': beside(cluster?.['certificate-authority']),
    }));
    addEntries(file, merged.users, config.users, ({ user }) => ({
      ...user,
      'client-certificate': beside(user?.['client-certificate']),
      'client-key': beside(user?.['client-key']),
      tokenFile: beside(user?.tokenFile),
      exec: user?.exec?.command?.includes(path.sep) ? { ...user.exec, command: beside(user.exec.command) } : user?.exec,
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
  for (const [name, [entry, twin]] of Map.groupBy(entries ?? [], (each) => each.name ?? '')) {
    if (twin) throw unusable(file, `the name "${name}" stands twice in one list`);
    if (entry && !into.has(name)) into.set(name, valueOf(entry));
  }
}

const unusable = (file: string, problem: string): CommandError =>
  new CommandError(
    `cannot use the kubeconfig ${file}: ${problem}`,
    'Mend the file, or name another with --kubeconfig.',
  );

function readFile(file: string, required: boolean): z.infer<typeof fileSchema> {
  let document: unknown;
  try {
    document = firstDocument(decodeText(readFileSync(file)));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' && !required) return {};
    throw unusable(file, code === 'ENOENT' ? 'there is no such file' : code ? messageOf(error) : syntaxProblem(error));
  }
  const parsed = fileSchema.safeParse(document ?? {});
  if (!parsed.success) throw unusable(file, shapeProblem(parsed.error));
  return parsed.data;
}

/**
 * kubectl reads no further than the first document. It lets a list's `]`, or the rest of a quoted string, stand too
 * far left, where indenting changes no value.
 */
function firstDocument(source: string): unknown {
  const lines = source.split(/\r\n?|\n/);
  const first = lines.findIndex((line) => !/^(\s*(#|$)|%)/.test(line));
  const end = lines.findIndex((line, index) => index > first && /^(---|\.\.\.)(\s|$)/.test(line));
  if (end > 0) lines.length = end;
  for (const mended = new Set<number>(); ;) {
    try {
      return loadAll(lines.join('\n'), KUBECTL_YAML)[0];
    } catch (error) {
      const isShallow = error instanceof YAMLException && error.reason === 'deficient indentation';
      const line = isShallow ? error.mark?.line : undefined;
      if (line === undefined || mended.has(line)) throw error;
      mended.add(line);
      lines[line] = ' '.repeat(80) + (lines[line] ?? '');
    }
  }
}
