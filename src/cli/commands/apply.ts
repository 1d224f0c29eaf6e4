import { readSavedPlan } from '../../journal/saved-plan.ts';
import { CommandError } from '../../k8s/failure.ts';
import { checkCluster, coveredBy } from '../../run/saved-plan.ts';
import type { Command } from '../command.ts';
import { connect } from '../connect.ts';
import { driveOn } from '../drive.ts';

export const apply: Command = {
  name: 'apply',
  usage: 'FILE',
  summary: 'Apply a plan that was saved with diff -o json',
  examples: ['diff ns rook-ceph -o json > plan.json', 'apply plan.json'],
  flags: ['yes', 'dry-run', 'timeout', 'stuck-after', 'force', 'logs', 'catalogue', 'output'],
  async run(invocation) {
    const [file, ...more] = invocation.words;
    if (file === undefined || more.length > 0) throw new CommandError('apply takes one file, or - for standard input');
    const saved = readSavedPlan(file);
    const connection = connect(invocation.flags, `apply ${file}`, { stdinIsFree: file !== '-' });
    await checkCluster(connection.session, saved);
    return driveOn(invocation, connection, {
      target: saved.invocation.selection,
      savedOptions: saved.invocation.options,
      restrict: (fresh) => coveredBy(connection.session, saved, fresh),
      allClear: 'No step of this plan is left to apply.',
    });
  },
};
