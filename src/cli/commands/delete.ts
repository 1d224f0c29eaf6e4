import { readFiles } from '../../manifests/files.ts';
import { kustomize } from '../../manifests/kustomize.ts';
import type { Manifest } from '../../model/context.ts';
import { CommandError } from '../../model/failure.ts';
import { listOf } from '../../model/words.ts';
import { printable } from '../../render/page.ts';
import type { Command } from '../command.ts';
import { connect } from '../connect.ts';
import { drive, taskFor } from '../drive.ts';
import { PLAN_FLAGS, type Flags } from '../flags.ts';
import { settingsOf } from '../settings.ts';

export const remove: Command = {
  name: 'delete',
  usage: 'delete -k DIR | -f FILE',
  summary: 'Tear manifests down in order, without leaks',
  examples: ['delete -k overlays/prod', 'delete -f - < bundle.yaml'],
  flags: ['kustomize', 'filename', 'recursive', 'enable-helm', 'load-restrictor', 'include-foreign', ...PLAN_FLAGS],
  plans: true,
  async run({ words: stray, flags, isDiff }) {
    const files = (flags.filename ?? []).flatMap((each) => each.split(','));
    if (stray.length > 0)
      throw new CommandError(
        `delete takes manifests, not "${stray.join(' ')}"`,
        'Give each file its own -f, or use -k.',
      );
    if (files.length > 0 === (flags.kustomize !== undefined))
      throw new CommandError('delete takes either -k DIR or -f FILE');
    // An unset shell variable must not turn into the current folder.
    if (flags.kustomize === '' || files.includes('')) throw new CommandError('-k and -f need a path');
    const settings = settingsOf(flags, true);
    const passed = [
      ...(flags['enable-helm'] ? ['--enable-helm'] : []),
      ...(flags['load-restrictor'] ? [`--load-restrictor=${flags['load-restrictor']}`] : []),
    ];
    const input = flags.kustomize
      ? ['-k', flags.kustomize, ...passed]
      : [...files.flatMap((file) => ['-f', file]), ...(flags.recursive ? ['-R'] : [])];
    const words = ['delete', ...input, ...(flags.namespace ? ['-n', flags.namespace] : [])];
    const manifests = await read(flags, files, passed);
    const title = listOf(
      flags.kustomize ? [flags.kustomize] : files.map((file) => (file === '-' ? 'standard input' : file)),
    );
    if (manifests.length === 0) throw new CommandError(`${title} names no object`, 'Nothing was deleted.');
    const connection = connect(flags, words.join(' '), !files.includes('-'));
    const selection = {
      of: 'manifests',
      manifests,
      title,
      words,
      namespace: connection.namespace,
      isNamespaceGiven: Boolean(flags.namespace),
      includeForeign: flags['include-foreign'] ?? false,
    } as const;
    return drive(connection, settings, {
      ...taskFor(selection, isDiff ? 'diff' : 'fix'),
      allClear: (notices) =>
        `Nothing is left to delete${notices.some(({ code }) => code === 'kept') ? ', apart from what is kept' : ''}.`,
    });
  },
};

function read(flags: Flags, files: readonly string[], passed: readonly string[]): Promise<Manifest[]> {
  if (!flags.kustomize) return readFiles(files, flags.recursive ?? false);
  return kustomize(flags.kustomize, passed, (line) => process.stderr.write(`${printable(line)}\n`));
}
