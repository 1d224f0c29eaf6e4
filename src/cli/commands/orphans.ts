import { unique } from '../../model/words.ts';
import { checkName } from '../arguments.ts';
import type { Command } from '../command.ts';
import { connect } from '../connect.ts';
import { drive, taskFor } from '../drive.ts';
import { PLAN_FLAGS } from '../flags.ts';
import { settingsOf } from '../settings.ts';

export const orphans: Command = {
  name: 'orphans',
  usage: 'orphans [NAMESPACE...]',
  summary: 'Clear objects whose namespace no longer exists',
  examples: ['orphans', 'orphans team-a --yes'],
  flags: PLAN_FLAGS,
  plans: true,
  run({ words, flags, isDiff }) {
    // Whoever passes -n means that namespace, and not the whole cluster.
    const names = unique((words.length === 0 && flags.namespace ? [flags.namespace] : words).map(checkName));
    const settings = settingsOf(flags, names.length > 0);
    const task = taskFor({ of: 'orphans', names }, isDiff ? 'diff' : 'fix');
    return drive(connect(flags, ['orphans', ...names].join(' ')), settings, {
      ...task,
      allClear: names.length === 0 ? 'There are no orphans.' : undefined,
    });
  },
};
