import { CommandError } from '../../model/failure.ts';
import { uniqueBy } from '../../model/words.ts';
import { checkName } from '../arguments.ts';
import type { Command } from '../command.ts';
import { connect } from '../connect.ts';
import { drive, taskFor } from '../drive.ts';
import { PLAN_FLAGS } from '../flags.ts';
import { settingsOf } from '../settings.ts';
import { POD_PREFIX, pods } from './pods.ts';
import { surveyCluster } from './scan.ts';

/** The default command: any first word that is no other command's name is a type. */
export const object: Command = {
  name: '$0',
  usage: 'TYPE NAME... | TYPE/NAME...',
  summary: 'Clear any object that will not finish deleting',
  examples: ['pvc data -n team-a', 'crd/topics.queue.example'],
  flags: [...PLAN_FLAGS, 'finalize', 'all-namespaces'],
  plans: true,
  run(invocation) {
    const { words, flags, isDiff } = invocation;
    if (words.length === 0) return surveyCluster(invocation, isDiff ? 'diff' : 'scan');
    if (words.every((word) => POD_PREFIX.test(word))) return pods.run(invocation);
    const objects = objectsIn(words);
    if (flags['all-namespaces'])
      throw new CommandError(
        '-A cannot go with a named object',
        'Give its namespace with -n, or find it with: kubectl unstick',
      );
    const settings = settingsOf(flags, true);
    const connection = connect(flags, words.join(' '));
    return drive(
      connection,
      settings,
      taskFor({ of: 'objects', namespace: connection.namespace, objects }, isDiff ? 'diff' : 'fix'),
    );
  },
};

function objectsIn(words: readonly string[]): { type: string; name: string }[] {
  const [first = '', ...rest] = words;
  const pairs = first.includes('/')
    ? words.map((word) => word.split('/'))
    : first.split(',').flatMap((type) => rest.map((name) => [type, ...name.split('/')]));
  if (pairs.some((pair) => pair.length !== 2 || pair.includes('')))
    throw new CommandError('name objects as TYPE NAME... or as TYPE/NAME..., not as a mix of the two');
  if (pairs.length === 0) throw new UnknownWord(first);
  return uniqueBy(pairs, (pair) => pair.join('/')).map(([type = '', name = '']) => ({ type, name: checkName(name) }));
}

/** One word alone is a mistyped command, or a type without a name. */
export class UnknownWord extends CommandError {
  readonly word: string;

  constructor(word: string) {
    super(
      `"${word}" is not a command, and a type needs a name after it`,
      'To find the names of what is stuck: kubectl unstick',
    );
    this.word = word;
  }
}
