import { CommandError } from '../../model/failure.ts';
import type { Command, ExitCode, Invocation } from '../command.ts';
import { connect } from '../connect.ts';
import { drive, taskFor } from '../drive.ts';
import { settingsOf } from '../settings.ts';

/** Also `diff` alone, which looks at the same things and shows their steps. */
export function surveyCluster({ flags }: Invocation, mode: 'scan' | 'diff'): Promise<ExitCode> {
  const settings = settingsOf(flags, false);
  const connection = connect(flags, mode);
  const namespace = flags.namespace && !flags['all-namespaces'] ? connection.namespace : undefined;
  const task = taskFor({ of: 'cluster', namespace, fallback: connection.namespace }, mode);
  return drive(connection, settings, { ...task, allClear: `Nothing is stuck${namespace ? ` in ${namespace}` : ''}.` });
}

export const scan: Command = {
  name: 'scan',
  usage: 'scan [-n NAMESPACE]',
  summary: 'List all that is stuck, by cause; changes nothing',
  examples: ['scan', 'scan -n team-a', 'scan --stuck-after 10m -o json'],
  flags: ['stuck-after', 'output', 'all-namespaces'],
  run(invocation) {
    if (invocation.words.length > 0) throw new CommandError('scan takes no names', 'To look at one namespace, use -n.');
    return surveyCluster(invocation, 'scan');
  },
};
