import { CommandError } from '../../k8s/failure.ts';
import { uniqueBy } from '../../text/words.ts';
import { checkName } from '../arguments.ts';
import type { Command } from '../command.ts';
import { connect } from '../connect.ts';
import { drive } from '../drive.ts';
import { PLAN_FLAGS } from '../flags.ts';
import { POD_PREFIX, pods } from './pods.ts';
import { scanCluster } from './scan.ts';

/** The default command. It runs when the first word is not the name of another command. */
export const object: Command = {
  name: '$0',
  usage: 'TYPE NAME... | TYPE/NAME...',
  summary: 'Fix any object that does not finish deleting',
  examples: ['pvc data -n team-a', 'crd/topics.queue.example'],
  flags: [...PLAN_FLAGS, 'finalize', 'all-namespaces'],
  supportsDiff: true,
  run(invocation) {
    const { words, flags, mode } = invocation;
    if (words.length === 0) return scanCluster(invocation, mode === 'diff' ? 'diff' : 'scan');
    if (words.every((word) => POD_PREFIX.test(word))) return pods.run(invocation);
    const objects = objectsIn(words);
    if (flags['all-namespaces'])
      throw new CommandError(
        '-A cannot be used with a named object',
        "Give the object's namespace with -n. To find the namespace, run: kubectl unstick",
      );
    const connection = connect(flags, words.join(' '));
    return drive(invocation, connection, { target: { of: 'objects', namespace: connection.namespace, objects } });
  },
};

export function objectsIn(words: readonly string[]): { type: string; name: string }[] {
  const [first = '', ...rest] = words;
  const pairs = first.includes('/')
    ? words.map((word) => word.split('/'))
    : first.split(',').flatMap((type) => rest.map((name) => [type, ...name.split('/')]));
  if (pairs.some((pair) => pair.length !== 2 || pair.includes('')))
    throw new CommandError('name objects as TYPE NAME... or as TYPE/NAME..., and do not mix the two forms');
  return uniqueBy(pairs, (pair) => pair.join('/')).map(([type = '', name = '']) => ({
    type,
    name: checkName(name, first.includes('/')),
  }));
}
