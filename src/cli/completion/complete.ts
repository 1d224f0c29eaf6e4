import { setTimeout as sleep } from 'node:timers/promises';
import type { Options } from 'yargs';
import { readHistory } from '../../journal/history.ts';
import { loadKubeconfig } from '../../kube/kubeconfig-files.ts';
import { unique } from '../../model/words.ts';
import { flagCalled } from '../arguments.ts';
import type { Command } from '../command.ts';
import { COMMANDS } from '../commands/index.ts';
import { object } from '../commands/object.ts';
import { commandCalled, parse } from '../dispatch.ts';
import { CONNECTION_FLAGS, type Flags } from '../flags.ts';
import { ClusterNames } from './cluster-names.ts';
import { SHELL_SCRIPTS } from './scripts.ts';

/** A shell hangs while it waits, so a slow cluster gets no more than this. */
const PATIENCE = 4000;

/** Cobra's directives. */
const [OFFER_FILES, NO_FILES, NO_SPACE] = [0, 4, 2];

/** Shells expand what they are offered, and some kinds of object may be called anything. */
const HARMLESS = /^[\p{L}\p{N}_-][\p{L}\p{N}_@%+=:,./-]*$/u;

const FILES = Symbol('files');
type Offer = readonly string[] | typeof FILES;

const FILE_FLAGS = [
  'kubeconfig',
  'certificate-authority',
  'client-certificate',
  'client-key',
  'cache-dir',
  'filename',
  'kustomize',
];

const VALUES: Readonly<Record<string, (flags: Flags) => Offer | Promise<Offer>>> = {
  context: ({ kubeconfig }) => [...loadKubeconfig(kubeconfig).contexts.keys()],
  cluster: ({ kubeconfig }) => [...loadKubeconfig(kubeconfig).clusters.keys()],
  user: ({ kubeconfig }) => [...loadKubeconfig(kubeconfig).users.keys()],
  namespace: (flags) => new ClusterNames(flags).namespaces(),
  output: () => ['json', 'yaml'],
  cleanup: () => ['run', 'skip'],
  'dry-run': () => ['client', 'server'],
  ...Object.fromEntries(FILE_FLAGS.map((name) => [name, (): Offer => FILES])),
};

const runs = (): string[] => readHistory().runs.map(({ run }) => run);

/** By command, what may follow it. */
const ARGUMENTS: Readonly<Record<string, (flags: Flags) => Offer | Promise<Offer>>> = {
  ns: (flags) => new ClusterNames(flags).terminatingNamespaces(),
  pods: (flags) => new ClusterNames(flags).stuckPods(),
  orphans: (flags) => new ClusterNames(flags).orphanedNamespaces(),
  apply: () => FILES,
  history: runs,
  undo: runs,
  completion: () => Object.keys(SHELL_SCRIPTS),
};

/** Answers kubectl's completion: `argv` is the words so far, the last one partial. It never fails. */
export async function complete(argv: readonly string[]): Promise<string> {
  const [before, partial] = [argv.slice(0, -1), argv.at(-1) ?? ''];
  const [, attachedTo, typed = partial] = /^--?([^=]+)=(.*)$/s.exec(partial) ?? [];
  const offer = await orNothing(() =>
    attachedTo === undefined ? offerFor(before, partial) : valuesOf(flagCalled(attachedTo)?.[0], before),
  );
  if (offer === FILES) return `:${OFFER_FILES}\n`;
  const candidates = unique(offer).filter((word) => word.startsWith(typed) && HARMLESS.test(word));
  const isOpen = candidates.length > 0 && candidates.every((word) => word.endsWith('/'));
  return [...candidates, `:${isOpen ? NO_FILES | NO_SPACE : NO_FILES}\n`].join('\n');
}

function orNothing<T>(find: () => T | Promise<T>, patience: number = PATIENCE): Promise<T | string[]> {
  return Promise.race([Promise.resolve().then(find), sleep(patience, [])]).catch(() => []);
}

function valuesOf(flag: string | undefined, before: readonly string[]): Offer | Promise<Offer> {
  return VALUES[flag ?? '']?.(parse(before).given) ?? [];
}

async function offerFor(before: readonly string[], partial: string): Promise<Offer> {
  const [flag, option]: [string?, Options?] = flagCalled(/^--?([^=]+)$/.exec(before.at(-1) ?? '')?.[1] ?? '') ?? [];
  if (option?.requiresArg) return valuesOf(flag, before.slice(0, -1));
  const { words, given } = parse(before);
  const flags: Flags = given;
  const lead = words[0] === 'diff' || words[0] === 'help' ? words.shift() : undefined;
  const command = commandCalled(words[0]) ?? object;
  if (partial.startsWith('-'))
    return [...command.flags, ...Object.keys(CONNECTION_FLAGS), 'help'].map(
      (name) => `${name.length > 1 ? '--' : '-'}${name}`,
    );
  if (command !== object) {
    const offer = (await ARGUMENTS[command.name]?.(flags)) ?? [];
    return offer === FILES ? offer : offer.filter((name) => !words.slice(1).includes(name));
  }
  if (words.length > 0 || partial.includes('/'))
    return (await objectWords(flags, words, partial)).filter((word) => !words.includes(word));
  const stands = ({ name, plans }: Command): boolean => name !== object.name && (lead !== 'diff' || plans === true);
  const commands = [...COMMANDS.filter(stands).map(({ name }) => name), ...(lead ? [] : ['diff', 'options', 'help'])];
  // The types would bury the commands in a list that nothing narrows yet.
  if (partial === '' || lead === 'help') return commands;
  // Giving up on the types first leaves time to offer the commands.
  return [...commands, ...(await orNothing(() => new ClusterNames(flags).types(true), PATIENCE / 2))];
}

async function objectWords(flags: Flags, [first]: readonly string[], partial: string): Promise<string[]> {
  const cluster = new ClusterNames(flags);
  if (first !== undefined && !first.includes('/')) return cluster.deleting(first);
  const [type = '', name] = partial.split('/');
  if (name === undefined) return (await cluster.types(partial !== '')).map((each) => `${each}/`);
  return (await cluster.deleting(type)).map((each) => `${type}/${each}`);
}
