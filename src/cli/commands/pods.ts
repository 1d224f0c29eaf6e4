import { CommandError } from '../../model/failure.ts';
import { parseSelector } from '../../model/selector.ts';
import { unique } from '../../model/words.ts';
import { checkName } from '../arguments.ts';
import type { Command } from '../command.ts';
import { connect } from '../connect.ts';
import { drive, taskFor } from '../drive.ts';
import { PLAN_FLAGS } from '../flags.ts';
import { settingsOf } from '../settings.ts';

export const POD_PREFIX = /^(po|pods?)\//;

export const pods: Command = {
  name: 'pods',
  aliases: ['pod', 'po'],
  usage: 'pods [NAME...]',
  summary: 'Explain pods that will not start or stop, by cause',
  examples: ['pods -A', 'pods -n argocd -l app=server', 'pods keeper-0 -n postgres'],
  flags: [...PLAN_FLAGS, 'all-namespaces', 'selector'],
  plans: true,
  run({ words, flags, isDiff }) {
    const { selector, 'all-namespaces': isEverywhere } = flags;
    const names = unique(words.map((word) => checkName(word.replace(POD_PREFIX, ''))));
    if (names.length > 0 && isEverywhere)
      throw new CommandError('-A cannot go with a named pod', 'Give its namespace with -n.');
    if (names.length > 0 && selector !== undefined) throw new CommandError('give names or -l, not both');
    if (selector !== undefined) parseSelector(selector);
    const settings = settingsOf(flags, names.length > 0);
    const connection = connect(
      flags,
      ['pods', ...names, ...(isEverywhere ? ['-A'] : []), ...(selector ? ['-l', selector] : [])].join(' '),
    );
    const namespace = isEverywhere ? undefined : connection.namespace;
    return drive(connection, settings, {
      ...taskFor({ of: 'pods', namespace, names, selector }, isDiff ? 'diff' : 'fix'),
      allClear: names.length > 0 ? undefined : `No pod is stuck${namespace ? ` in ${namespace}` : ''}.`,
    });
  },
};
