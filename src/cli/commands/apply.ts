import { readSavedPlan } from '../../journal/saved-plan.ts';
import { CommandError } from '../../model/failure.ts';
import { checkCluster, coveredBy } from '../../run/saved-plan.ts';
import type { Command } from '../command.ts';
import { connect } from '../connect.ts';
import { drive, taskFor } from '../drive.ts';
import { settingsOf } from '../settings.ts';

export const apply: Command = {
  name: 'apply',
  usage: 'apply FILE',
  summary: 'Carry out a plan saved with diff -o json',
  examples: ['diff ns rook-ceph -o json > plan.json', 'apply plan.json'],
  flags: ['yes', 'dry-run', 'timeout', 'stuck-after', 'force', 'output'],
  async run({ words, flags, isDiff }) {
    const [file] = words;
    if (file === undefined || words.length > 1) throw new CommandError('apply takes one file, or - for standard input');
    const given = settingsOf(flags, true);
    const saved = readSavedPlan(file);
    const { selection, options } = saved.invocation;
    const settings = {
      ...given,
      options: flags['stuck-after'] ? { ...options, stuckAfter: given.options.stuckAfter } : options,
    };
    const connection = connect(flags, `apply ${file}`, file !== '-');
    await checkCluster(connection.session, saved);
    const task = taskFor(selection, isDiff ? 'diff' : 'fix');
    return drive(connection, settings, {
      ...task,
      restrict: (fresh) => coveredBy(connection.session, saved, fresh),
      allClear: 'Nothing is left to do of this plan.',
    });
  },
};
