import { CommandError } from '../../model/failure.ts';
import { unique } from '../../model/words.ts';
import { checkName } from '../arguments.ts';
import type { Command } from '../command.ts';
import { connect } from '../connect.ts';
import { drive, taskFor } from '../drive.ts';
import { PLAN_FLAGS } from '../flags.ts';
import { settingsOf } from '../settings.ts';

export const ns: Command = {
  name: 'ns',
  aliases: ['namespace', 'namespaces'],
  usage: 'ns NAME... | --all',
  summary: 'Clear namespaces that are stuck in Terminating',
  examples: ['ns rook-ceph', 'ns team-a --cleanup run', 'ns --all --yes'],
  flags: [...PLAN_FLAGS, 'finalize', 'all'],
  plans: true,
  run({ words, flags, isDiff }) {
    if (flags.all && words.length > 0) throw new CommandError('give names or --all, not both');
    if (!flags.all && words.length === 0)
      throw new CommandError('name a namespace, or pass --all', 'To see what is stuck: kubectl unstick');
    const names = unique(words.map((word) => checkName(word.replace(/^(ns|namespaces?)\//, ''))));
    const settings = settingsOf(flags, !flags.all);
    const task = taskFor(flags.all ? { of: 'all-namespaces' } : { of: 'namespaces', names }, isDiff ? 'diff' : 'fix');
    return drive(connect(flags, `ns ${flags.all ? '--all' : names.join(' ')}`), settings, {
      ...task,
      allClear: flags.all ? 'No namespace is Terminating.' : undefined,
    });
  },
};
