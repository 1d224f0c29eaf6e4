import { CommandError } from '../../k8s/failure.ts';
import { unique } from '../../text/words.ts';
import { checkName } from '../arguments.ts';
import type { Command } from '../command.ts';
import { drive } from '../drive.ts';
import { PLAN_FLAGS } from '../flags.ts';

export const helm: Command = {
  name: 'helm',
  usage: '[RELEASE...]',
  summary: 'Explain Helm releases that hang or failed, and unlock them',
  examples: ['helm', 'helm wiki -n docs', 'helm wiki -n docs --fix unlock'],
  flags: [...PLAN_FLAGS.filter((flag) => flag !== 'cleanup' && flag !== 'keep-volumes'), 'fix', 'all-namespaces'],
  diagnoses: true,
  supportsDiff: true,
  run(invocation) {
    const { words, flags, mode } = invocation;
    const names = unique(words.map((word) => checkName(word)));
    if (names.length > 0 && flags['all-namespaces'])
      throw new CommandError('-A cannot be used with a named release', "Give the release's namespace with -n.");
    if (names.length === 0 && mode === 'diff')
      throw new CommandError(
        'diff helm needs the name of a release',
        'To list the releases that are stuck: kubectl unstick helm',
      );
    const command = ['helm', ...names, ...(flags.fix ? ['--fix', flags.fix] : [])].join(' ');
    return drive(
      names.length > 0 ? invocation : { ...invocation, mode: 'scan' },
      command,
      ({ namespace, isChosen }) => {
        const target = { of: 'releases', names, namespace, driver: process.env.HELM_DRIVER } as const;
        if (names.length > 0) return { target };
        const everywhere = flags['all-namespaces'] ? 'always' : isChosen ? undefined : 'if-allowed';
        return {
          target: { ...target, everywhere },
          allClear(notices) {
            const isNarrow = !everywhere || notices.some(({ code }) => code === 'one-namespace');
            return `No Helm release is stuck in ${isNarrow ? namespace : 'any namespace'}.`;
          },
        };
      },
    );
  },
};
