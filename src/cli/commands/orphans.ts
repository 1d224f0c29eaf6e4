import { unique } from '../../text/words.ts';
import { checkName } from '../arguments.ts';
import type { Command } from '../command.ts';
import { drive } from '../drive.ts';
import { PLAN_FLAGS } from '../flags.ts';

export const orphans: Command = {
  name: 'orphans',
  usage: '[NAMESPACE...]',
  summary: 'Delete objects whose namespace no longer exists',
  examples: ['orphans', 'orphans team-a --yes'],
  flags: PLAN_FLAGS,
  diagnoses: true,
  supportsDiff: true,
  namesTargets: ({ namespace }) => Boolean(namespace),
  run(invocation) {
    const { words, flags } = invocation;
    // A user who passes -n means that namespace, not the whole cluster.
    const names = unique(
      (words.length === 0 && flags.namespace ? [flags.namespace] : words).map((name) => checkName(name)),
    );
    return drive(invocation, ['orphans', ...names].join(' '), () => ({
      target: { of: 'orphans', names },
      allClear: names.length === 0 ? 'There are no orphans.' : undefined,
    }));
  },
};
