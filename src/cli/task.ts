import type { Area, PlanOptions, Selection } from '../findings/context.ts';
import type { Notice } from '../findings/diagnosis.ts';
import type { RunResult } from '../findings/result.ts';
import { diagnoserFor } from '../run/diagnosers.ts';
import { inspect } from '../run/inspect.ts';
import type { Diagnoser, Restriction } from '../run/planner.ts';
import type { ReadOnlySession } from '../run/session.ts';
import type { Invocation } from './command.ts';

const DEFAULT_STUCK_AFTER = 30_000;

export interface Task {
  /** What to diagnose. Only the plan for a selection can be saved and applied later. */
  readonly target: Selection | Diagnoser;
  /** The message to print when nothing is stuck. */
  readonly allClear?: string | ((notices: readonly Notice[]) => string);
  /** For a scan: the areas that it covered. */
  readonly checked?: (notices: readonly Notice[]) => Area[];
  /** For `apply`: the options of the saved plan, and the check that limits the run to the saved steps. */
  readonly savedOptions?: PlanOptions;
  readonly restrict?: Restriction;
}

/** Where a command works. It is known only once the context or the dump has been read. */
export interface Scope {
  readonly namespace: string;
  /** The namespace comes from -n, or the dump holds only that namespace. */
  readonly isChosen: boolean;
  /** A dump has no current namespace. So without -n, a command that lists objects looks at all of the dump. */
  readonly isDump?: boolean;
}

export function optionsOf(
  { flags, mode }: Pick<Invocation, 'flags' | 'mode'>,
  { target, savedOptions }: Partial<Task>,
): PlanOptions {
  const { force = false, finalize = false, cleanup, 'keep-volumes': keepVolumes = false } = flags;
  const isForHelm =
    mode === 'scan' || (target && 'of' in target && ['releases', 'release-teardown'].includes(target.of));
  return {
    ...(savedOptions ?? { force, finalize, cleanup, fix: flags.fix, keepVolumes }),
    stuckAfter: flags['stuck-after'] ?? savedOptions?.stuckAfter ?? DEFAULT_STUCK_AFTER,
    helmIdleAfter: isForHelm ? (flags['stuck-after'] ?? savedOptions?.helmIdleAfter) : undefined,
  };
}

export const diagnoserOf = ({ target }: Task): Diagnoser => ('of' in target ? diagnoserFor(target) : target);

/** Adds what only the command knows. */
export const completed = (result: RunResult, { clock }: ReadOnlySession, { allClear, checked }: Task): RunResult => ({
  ...result,
  endedAt: clock.now(),
  checked: checked?.(result.notices),
  allClear: typeof allClear === 'function' ? allClear(result.notices) : allClear,
});

/** Runs a scan or a diff. */
export async function inspectTask(
  session: ReadOnlySession,
  task: Task,
  mode: 'scan' | 'diff',
  options: PlanOptions,
): Promise<RunResult> {
  const { target, restrict } = task;
  const invocation = mode === 'diff' && 'of' in target ? { selection: target, options } : undefined;
  return completed(
    { ...(await inspect(session, diagnoserOf(task), mode, options, restrict)), invocation },
    session,
    task,
  );
}
