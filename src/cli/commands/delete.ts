import { CommandError } from '../../k8s/failure.ts';
import { readFiles } from '../../manifests/files.ts';
import { kustomize } from '../../manifests/kustomize.ts';
import { InputError } from '../../manifests/limits.ts';
import { printable } from '../../render/page.ts';
import { listOf } from '../../text/words.ts';
import type { Command } from '../command.ts';
import { connect } from '../connect.ts';
import { drive } from '../drive.ts';
import { PLAN_FLAGS } from '../flags.ts';

export const remove: Command = {
  name: 'delete',
  usage: '-k DIR | -f FILE',
  summary: 'Delete the objects of manifests in a safe order',
  examples: ['delete -k overlays/prod'],
  flags: ['kustomize', 'filename', 'recursive', 'enable-helm', 'load-restrictor', 'include-foreign', ...PLAN_FLAGS],
  supportsDiff: true,
  namesTargets: () => true,
  async run(invocation) {
    const { words: extra, flags } = invocation;
    const { kustomize: folder, recursive = false } = flags;
    const files = (flags.filename ?? []).flatMap((each) => each.split(','));
    if (extra.length > 0)
      throw new CommandError(`delete takes manifests, not "${extra.join(' ')}"`, 'Put -f before each file, or use -k.');
    if (files.length > 0 === (folder !== undefined)) throw new CommandError('delete takes either -k DIR or -f FILE');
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
    const connection = connect(flags, words.join(' '), { stdinIsFree: !files.includes('-') });
    const { namespace } = connection;
    const [isNamespaceGiven, includeForeign] = [Boolean(flags.namespace), Boolean(flags['include-foreign'])];
    return drive(invocation, connection, {
      target: { of: 'manifests', manifests, title, words, namespace, isNamespaceGiven, includeForeign },
      allClear: (notices) =>
        `Nothing is left to delete${notices.some(({ code }) => code === 'kept') ? ', apart from what is kept' : ''}.`,
    });
  },
};
