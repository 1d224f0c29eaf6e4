import { CommandError } from '../../k8s/failure.ts';
import type { Command, ExitCode, Invocation } from '../command.ts';
import { connect } from '../connect.ts';
import { drive } from '../drive.ts';

export const scan: Command = {
  name: 'scan',
  usage: '[-n NAMESPACE]',
  summary: 'List everything that is stuck, by cause; changes nothing',
  examples: ['scan', 'scan -n team-a', 'scan --stuck-after 10m -o json'],
  flags: ['stuck-after', 'logs', 'catalogue', 'output', 'all-namespaces'],
  run(invocation) {
    if (invocation.words.length > 0) throw new CommandError('scan takes no names', 'To scan one namespace, use -n.');
    return scanCluster(invocation, 'scan');
  },
};

/** `diff` without a command scans the same objects, and also shows the steps that would fix them. */
export function scanCluster(invocation: Invocation, mode: 'scan' | 'diff'): Promise<ExitCode> {
  const { flags } = invocation;
  const connection = connect(flags, mode);
  const namespace = flags.namespace && !flags['all-namespaces'] ? connection.namespace : undefined;
  return drive({ ...invocation, mode }, connection, {
    target: { of: 'cluster', namespace, fallback: connection.namespace },
    allClear: (notices) =>
      namespace || notices.some(({ code }) => code === 'one-namespace')
        ? `Nothing is stuck in ${connection.namespace}.`
        : 'Nothing is stuck.',
  });
}
