import { ALL_AREAS, AREAS, type Area } from '../../findings/context.ts';
import type { Notice } from '../../findings/diagnosis.ts';
import { CommandError } from '../../k8s/failure.ts';
import { parseSelector } from '../../k8s/selector.ts';
import { areasOf } from '../../targets/scan.ts';
import { listOf } from '../../text/words.ts';
import type { Command, ExitCode, Invocation } from '../command.ts';
import { drive } from '../drive.ts';
import type { Flags } from '../flags.ts';
import type { Scope, Task } from '../task.ts';

export const scan: Command = {
  name: 'scan',
  usage: `[-n NAMESPACE] [--only AREA,...]\nAreas: ${ALL_AREAS.join(', ')}`,
  summary: 'List everything that is stuck, by cause; changes nothing',
  examples: ['scan', 'scan -n team-a --only storage,network', 'scan --stuck-after 10m -o json'],
  flags: ['only', 'stuck-after', 'logs', 'catalogue', 'output', 'all-namespaces', 'timeout'],
  diagnoses: true,
  run(invocation) {
    if (invocation.words.length > 0) throw new CommandError('scan takes no names', 'To scan one namespace, use -n.');
    return scanCluster(invocation, 'scan');
  },
};

/** `diff` without a command scans the deletions, and also shows the steps that would fix them. */
export function scanCluster(
  invocation: Invocation,
  mode: 'scan' | 'diff',
  types?: readonly string[],
): Promise<ExitCode> {
  const { flags } = invocation;
  const { only, selector } = flags;
  if (selector !== undefined) parseSelector(selector);
  if (mode === 'diff' && (types ?? only))
    throw new CommandError(
      `diff cannot be used with ${types ? 'a type alone' : '--only'}`,
      'Name the object whose plan you want to see.',
    );
  return drive({ ...invocation, mode }, mode, (scope) => scanTask(flags, scope, mode, types));
}

function scanTask(flags: Flags, scope: Scope, mode: 'scan' | 'diff', types?: readonly string[]): Task {
  const { only, selector } = flags;
  // As in kubectl, a type is looked for in the context's namespace.
  const namespace =
    (scope.isChosen || (types && !scope.isDump)) && !flags['all-namespaces'] ? scope.namespace : undefined;
  const target = { of: 'cluster', namespace, fallback: scope.namespace, only, types, selector } as const;
  const checked = (notices: readonly Notice[]): Area[] =>
    areasOf(target, mode).filter((area) => !notices.some(({ unchecked }) => unchecked?.includes(area)));
  return {
    target,
    checked: types ? undefined : checked,
    allClear(notices) {
      const where = namespace || notices.some(({ code }) => code === 'one-namespace') ? ` in ${scope.namespace}` : '';
      if (types)
        return `Nothing is stuck among the objects of type ${listOf(types, Infinity)}${where}${selector ? ` with the labels ${selector}` : ''}.`;
      const what = checked(notices)
        .flatMap((area) => AREAS[area].split(', '))
        .filter((word) => !where || word !== 'APIServices');
      return `Nothing is stuck${where}. Checked: ${listOf(what, Infinity) || 'nothing'}.`;
    },
  };
}
