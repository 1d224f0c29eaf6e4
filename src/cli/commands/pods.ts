import type { Notice } from '../../findings/diagnosis.ts';
import { CommandError } from '../../k8s/failure.ts';
import { parseSelector } from '../../k8s/selector.ts';
import { unique } from '../../text/words.ts';
import { checkName } from '../arguments.ts';
import type { Command } from '../command.ts';
import { drive } from '../drive.ts';
import { PLAN_FLAGS } from '../flags.ts';

export const POD_PREFIX = /^(po|pods?)\//;

export const pods: Command = {
  name: 'pods',
  aliases: ['pod', 'po'],
  usage: '[NAME...]',
  summary: 'Explain and fix pods that do not start or stop',
  examples: ['pods -A', 'pods -n argocd -l app=server', 'pods keeper-0 -n postgres'],
  flags: [...PLAN_FLAGS, 'all-namespaces', 'selector'],
  diagnoses: true,
  supportsDiff: true,
  run(invocation) {
    const { words, flags } = invocation;
    const { selector, 'all-namespaces': isEverywhere } = flags;
    const names = unique(words.map((word) => checkName(word.replace(POD_PREFIX, ''))));
    if (names.length > 0 && isEverywhere)
      throw new CommandError('-A cannot be used with a named pod', "Give the pod's namespace with -n.");
    if (names.length > 0 && selector !== undefined) throw new CommandError('give names or -l, not both');
    if (selector !== undefined) parseSelector(selector);
    const command = ['pods', ...names, ...(isEverywhere ? ['-A'] : []), ...(selector ? ['-l', selector] : [])];
    return drive(invocation, command.join(' '), (scope) => {
      const namespace =
        isEverywhere || (scope.isDump && !scope.isChosen && names.length === 0) ? undefined : scope.namespace;
      const where = namespace ? ` in ${namespace}` : '';
      const allClear = (notices: readonly Notice[]): string =>
        notices.some(({ code }) => code === 'too-young')
          ? `No pod${where} counts as stuck yet.`
          : `No pod is stuck${where}.`;
      return {
        target: { of: 'pods', namespace, names, selector },
        allClear: names.length > 0 ? undefined : allClear,
      };
    });
  },
};
