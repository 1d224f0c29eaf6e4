import { CommandError } from '../../k8s/failure.ts';
import { uniqueBy } from '../../text/words.ts';
import { checkName } from '../arguments.ts';
import type { Command } from '../command.ts';
import { drive } from '../drive.ts';
import { PLAN_FLAGS } from '../flags.ts';
import { POD_PREFIX, pods } from './pods.ts';
import { scanCluster } from './scan.ts';

/** The default command. It runs when the first word is not the name of another command. */
export const object: Command = {
  name: '$0',
  usage: 'TYPE NAME... | TYPE/NAME... | TYPE -n NS | -A | -l',
  summary: 'Explain why any object is stuck, and fix it',
  examples: ['pvc data -n team-a', 'deploy/web --fix rollback'],
  flags: [...PLAN_FLAGS, 'fix', 'finalize', 'only', 'all-namespaces', 'selector'],
  diagnoses: true,
  supportsDiff: true,
  run(invocation) {
    const { words, flags, mode } = invocation;
    const [first] = words;
    if (first !== undefined && flags.only) throw new CommandError('--only cannot be used with a type or a name');
    if (first === undefined && flags.selector !== undefined)
      throw new CommandError('-l needs a type', 'For example: kubectl unstick deploy -l app=web');
    if (!invocation.isNamed) return scanCluster(invocation, mode === 'diff' ? 'diff' : 'scan', first?.split(','));
    if (!flags.fix && words.every((word) => POD_PREFIX.test(word))) return pods.run(invocation);
    if (flags.selector !== undefined) throw new CommandError('give names or -l, not both');
    const objects = objectsIn(words);
    if (flags['all-namespaces'])
      throw new CommandError(
        '-A cannot be used with a named object',
        "Give the object's namespace with -n. To find the namespace, run: kubectl unstick",
      );
    const command = [...words, ...(flags.fix ? ['--fix', flags.fix] : [])].join(' ');
    return drive(invocation, command, ({ namespace }) => ({ target: { of: 'objects', namespace, objects } }));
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
