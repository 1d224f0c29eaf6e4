import { existsSync } from 'node:fs';
import type { Notice } from '../../findings/diagnosis.ts';
import { CommandError } from '../../k8s/failure.ts';
import { readFiles } from '../../manifests/files.ts';
import { kustomize } from '../../manifests/kustomize.ts';
import { InputError } from '../../manifests/limits.ts';
import { printable } from '../../render/page.ts';
import { listOf } from '../../text/words.ts';
import { checkName } from '../arguments.ts';
import type { Command, ExitCode, Invocation } from '../command.ts';
import { drive } from '../drive.ts';
import { PLAN_FLAGS } from '../flags.ts';
import type { Scope, Task } from '../task.ts';
import { objectsIn } from './object.ts';

export const remove: Command = {
  name: 'delete',
  usage: 'TYPE NAME... | helm RELEASE | -k DIR | -f FILE',
  summary: 'Delete objects, releases or manifests in a safe order',
  examples: ['delete ns shop', 'delete -k overlays/prod'],
  flags: ['kustomize', 'filename', 'recursive', 'enable-helm', 'load-restrictor', 'include-foreign', ...PLAN_FLAGS],
  diagnoses: true,
  supportsDiff: true,
  namesTargets: () => true,
  async run(invocation) {
    const { words: extra, flags } = invocation;
    const { kustomize: folder, recursive = false } = flags;
    const files = (flags.filename ?? []).flatMap((each) => each.split(','));
    const hasManifests = files.length > 0 || folder !== undefined;
    if (extra.length > 0 && !hasManifests) return deleteNamed(invocation);
    if (extra.length > 0)
      throw new CommandError(`delete takes manifests, not "${extra.join(' ')}"`, 'Put -f before each file, or use -k.');
    if (files.length > 0 === (folder !== undefined))
      throw new CommandError('delete takes either -k DIR or -f FILE, or TYPE NAME');
    // An unset shell variable must not select the current folder.
    if (folder === '' || files.includes('')) throw new CommandError('-k and -f need a path');
    const kustomizeFlags = [
      ...(flags['enable-helm'] ? ['--enable-helm'] : []),
      ...(flags['load-restrictor'] ? [`--load-restrictor=${flags['load-restrictor']}`] : []),
    ];
    const input = folder
      ? ['-k', folder, ...kustomizeFlags]
      : [...files.flatMap((file) => ['-f', file]), ...(recursive ? ['-R'] : [])];
    const words = ['delete', ...input, ...(flags.namespace ? ['-n', flags.namespace] : [])];
    const log = (line: string): boolean => process.stderr.write(`${printable(line)}\n`);
    const manifests = folder ? kustomize(folder, kustomizeFlags, log) : await readFiles(files, recursive);
    const title = folder ?? listOf(files.map((file) => (file === '-' ? 'standard input' : file)));
    if (manifests.length === 0) throw new InputError(`${title} contains no objects`);
    const [isNamespaceGiven, includeForeign] = [Boolean(flags.namespace), Boolean(flags['include-foreign'])];
    const taskFor = ({ namespace }: Scope): Task => ({
      target: { of: 'manifests', manifests, title, words, namespace, isNamespaceGiven, includeForeign },
      allClear,
    });
    return drive(invocation, words.join(' '), taskFor, { stdinIsFree: !files.includes('-') });
  },
};

const allClear = (notices: readonly Notice[]): string =>
  `Nothing is left to delete${notices.some(({ code }) => code === 'kept') ? ', apart from what is kept' : ''}.`;

function deleteNamed(invocation: Invocation): Promise<ExitCode> {
  const { words: names, flags } = invocation;
  const unused = (['recursive', 'enable-helm', 'load-restrictor'] as const).find((name) => flags[name]);
  if (unused) throw new CommandError(`--${unused} needs -f or -k`);
  if (names.some((word) => /\.(ya?ml|json)$/.test(word) && existsSync(word)))
    throw new CommandError(`delete takes TYPE NAME, and "${names.join(' ')}" names a file`, 'Put -f before each file.');
  if (names[0] === 'helm') return deleteRelease(invocation);
  const objects = objectsIn(names);
  if (objects.length === 0)
    throw new CommandError(
      `name the objects to delete, as in: delete ${names[0] ?? ''} NAME`,
      'For manifests, use -f or -k.',
    );
  const words = ['delete', ...names, ...(flags.namespace ? ['-n', flags.namespace] : [])];
  const title = listOf(
    objects.map(({ type, name }) => `${/^(ns|namespaces)$/.test(type) ? 'namespace' : type}/${name}`),
  );
  const includeForeign = Boolean(flags['include-foreign']);
  return drive(invocation, words.join(' '), ({ namespace }) => ({
    target: { of: 'live-objects', objects, title, words, namespace, includeForeign },
    allClear,
  }));
}

function deleteRelease(invocation: Invocation): Promise<ExitCode> {
  const { flags } = invocation;
  const [, name, ...others] = invocation.words;
  if (name === undefined || others.length > 0) throw new CommandError('delete helm takes the name of one release');
  const [driver, includeForeign] = [process.env.HELM_DRIVER, Boolean(flags['include-foreign'])];
  return drive(invocation, `delete helm ${checkName(name)}`, ({ namespace }) => {
    const words = ['delete', 'helm', name, '-n', namespace];
    return { target: { of: 'release-teardown', name, namespace, driver, words, includeForeign }, allClear };
  });
}
