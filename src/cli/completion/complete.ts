import { setTimeout as sleep } from 'node:timers/promises';
import { ALL_AREAS } from '../../findings/context.ts';
import { runNames } from '../../journal/history.ts';
import { isTerminating } from '../../k8s/objects.ts';
import { loadKubeconfig } from '../../kube/kubeconfig-files.ts';
import { unique } from '../../text/words.ts';
import { parseLeniently } from '../arguments.ts';
import { commandNamed, flagsOf, NAMED_COMMANDS } from '../commands/index.ts';
import { object } from '../commands/object.ts';
import { CONNECTION_FLAGS, flagNamed, FLAGS, needsValue, type FlagName, type Flags } from '../flags.ts';
import { ClusterNames } from './cluster-names.ts';
import { SHELL_SCRIPTS } from './scripts.ts';

/** The shell is blocked during completion, so do not wait longer than this for a slow cluster. */
const TIMEOUT = 4000;

/** The directives of Cobra, the library that kubectl uses for completion. */
const [OFFER_FILES, NO_FILES, NO_SPACE] = [0, 4, 2];

/** Some kinds allow any character in a name, and a shell would expand such a name. Offer only plain names. */
const SHELL_SAFE = /^[\p{L}\p{N}_-][\p{L}\p{N}_@%+=:,./-]*$/u;

const FILES = Symbol('files');
type Candidates = readonly string[] | typeof FILES;

/** For a flag or a command, the function that finds its candidates. */
type Finders = Readonly<Record<string, (flags: Flags) => Candidates | Promise<Candidates>>>;

const FILE_FLAG =
  /^(kubeconfig|certificate-authority|client-certificate|client-key|cache-dir|filename|from|kustomize)$/;

const FLAG_VALUES: Finders = {
  context: ({ kubeconfig }) => [...loadKubeconfig(kubeconfig).contexts.keys()],
  contexts: ({ kubeconfig }) => [...loadKubeconfig(kubeconfig).contexts.keys()],
  cluster: ({ kubeconfig }) => [...loadKubeconfig(kubeconfig).clusters.keys()],
  user: ({ kubeconfig }) => [...loadKubeconfig(kubeconfig).users.keys()],
  only: () => ALL_AREAS,
  namespace: (flags) => new ClusterNames(flags).namespaces(),
};

const COMMAND_ARGUMENTS: Finders = {
  ns: (flags) => new ClusterNames(flags).namespaces(isTerminating),
  pods: (flags) => new ClusterNames(flags).stuckPods(),
  helm: (flags) => new ClusterNames(flags).releases(),
  orphans: (flags) => new ClusterNames(flags).orphanedNamespaces(),
  apply: () => FILES,
  dump: () => FILES,
  history: runNames,
  undo: runNames,
  completion: () => Object.keys(SHELL_SCRIPTS),
};

/** Answers a completion request. `argv` is the words so far, and the last word is incomplete. This never throws. */
export async function complete(argv: readonly string[]): Promise<string> {
  const [before, partial] = [argv.slice(0, -1), argv.at(-1) ?? ''];
  const [, attachedTo, typed = partial] = /^--?([^=]+)=(.*)$/s.exec(partial) ?? [];
  const offer = await orEmpty(() =>
    attachedTo === undefined ? candidatesFor(before, partial) : valuesOf(flagNamed(attachedTo), before),
  );
  if (offer === FILES) return `:${OFFER_FILES}\n`;
  const candidates = unique(offer).filter((word) => word.startsWith(typed) && SHELL_SAFE.test(word));
  const isIncomplete = candidates.length > 0 && candidates.every((word) => word.endsWith('/'));
  return [...candidates, `:${isIncomplete ? NO_FILES | NO_SPACE : NO_FILES}\n`].join('\n');
}

function orEmpty<T>(find: () => T | Promise<T>, timeout: number = TIMEOUT): Promise<T | string[]> {
  return Promise.race([Promise.resolve().then(find), sleep(timeout, [])]).catch(() => []);
}

function valuesOf(flag: FlagName | undefined, before: readonly string[]): Candidates | Promise<Candidates> {
  if (!flag) return [];
  if (FILE_FLAG.test(flag)) return FILES;
  return FLAG_VALUES[flag]?.(parseLeniently(before).flags) ?? FLAGS[flag].choices?.map(String) ?? [];
}

async function candidatesFor(before: readonly string[], partial: string): Promise<Candidates> {
  const flag = flagNamed(/^--?([^=]+)$/.exec(before.at(-1) ?? '')?.[1]);
  if (flag && needsValue(flag)) return valuesOf(flag, before.slice(0, -1));
  const { words, flags } = parseLeniently(before);
  const lead = words[0] === 'diff' || words[0] === 'help' ? words.shift() : undefined;
  const command = commandNamed(words[0]);
  if (partial.startsWith('-'))
    return [...flagsOf(command), ...Object.keys(CONNECTION_FLAGS), 'help'].map(
      (name) => `${name.length > 1 ? '--' : '-'}${name}`,
    );
  if (command !== object) {
    const offer = (await COMMAND_ARGUMENTS[command.name]?.(flags)) ?? [];
    return offer === FILES ? offer : offer.filter((name) => !words.slice(1).includes(name));
  }
  if (words.length > 0 || partial.includes('/'))
    return (await objectWords(flags, words, partial)).filter((word) => !words.includes(word));
  const named = NAMED_COMMANDS.filter(({ supportsDiff }) => lead !== 'diff' || supportsDiff);
  const commands = [...named.map(({ name }) => name), ...(lead ? [] : ['diff', 'options', 'help'])];
  // Before the first letter is typed, the long list of types would hide the commands.
  if (partial === '' || lead === 'help') return commands;
  // Use a shorter timeout for the types, so that the commands are still offered when the cluster is slow.
  return [...commands, ...(await orEmpty(() => new ClusterNames(flags).types(true), TIMEOUT / 2))];
}

async function objectWords(flags: Flags, [first]: readonly string[], partial: string): Promise<string[]> {
  const cluster = new ClusterNames(flags);
  if (first !== undefined && !first.includes('/')) return cluster.objects(first, partial);
  const [type = '', name] = partial.split('/');
  if (name === undefined) return (await cluster.types(partial !== '')).map((each) => `${each}/`);
  return (await cluster.objects(type, name)).map((each) => `${type}/${each}`);
}
