import { CommandError } from '../../k8s/failure.ts';
import { unique } from '../../text/words.ts';
import { checkName } from '../arguments.ts';
import type { Command } from '../command.ts';
import { drive } from '../drive.ts';
import { PLAN_FLAGS } from '../flags.ts';

export const ns: Command = {
  name: 'ns',
  aliases: ['namespace', 'namespaces'],
  usage: 'NAME... | --all',
  summary: 'Fix namespaces that are stuck in Terminating',
  examples: ['ns rook-ceph', 'ns team-a --cleanup run', 'ns --all --yes'],
  flags: [...PLAN_FLAGS, 'finalize', 'all'],
  diagnoses: true,
  supportsDiff: true,
  run(invocation) {
    const { words, flags } = invocation;
    if (flags.all && words.length > 0) throw new CommandError('give names or --all, not both');
    if (flags.all) {
      const allClear = 'No namespace is Terminating.';
      return drive(invocation, 'ns --all', () => ({ target: { of: 'all-namespaces' }, allClear }));
    }
    if (words.length === 0)
      throw new CommandError('name a namespace, or pass --all', 'To see what is stuck: kubectl unstick');
    const names = unique(words.map((word) => checkName(word.replace(/^(ns|namespaces?)\//, ''))));
    return drive(invocation, `ns ${names.join(' ')}`, () => ({ target: { of: 'namespaces', names } }));
  },
};
