import type { Area, PlanOptions, Selection } from '../findings/context.ts';
import { homeOfResults, type Notice } from '../findings/diagnosis.ts';
import type { RunResult } from '../findings/result.ts';
import { writeDiff } from '../render/diff.ts';
import { writeEnding } from '../render/ending.ts';
import { writeCauses, writeContext, writeFindings, writeNotices, writeUnseen } from '../render/findings.ts';
import type { Page } from '../render/page.ts';
import { reportOf, serialize } from '../render/report.ts';
import { diagnoserFor } from '../run/diagnosers.ts';
import { fix } from '../run/fix.ts';
import { inspect } from '../run/inspect.ts';
import type { Diagnoser, Restriction } from '../run/planner.ts';
import { count } from '../text/words.ts';
import type { ExitCode, Invocation } from './command.ts';
import type { Connection } from './connect.ts';
import { externalDiff, runExternalDiff } from './external-diff.ts';
import { TerminalScreen } from './screen.ts';

const DEFAULT_STUCK_AFTER = 30_000;
const DEFAULT_TIMEOUT = 300_000;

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

/** Runs a scan, a diff or a fix, prints the result, and returns the exit code. */
export async function drive(invocation: Invocation, { session, terminal }: Connection, task: Task): Promise<ExitCode> {
  const { flags, mode, isNamed } = invocation;
  const { target, savedOptions, restrict } = task;
  const { force = false, finalize = false, cleanup, 'keep-volumes': keepVolumes = false, output: format } = flags;
  const stuckAfter = flags['stuck-after'] ?? savedOptions?.stuckAfter ?? DEFAULT_STUCK_AFTER;
  const isForHelm = mode === 'scan' || ('of' in target && ['releases', 'release-teardown'].includes(target.of));
  const helmIdleAfter = isForHelm ? (flags['stuck-after'] ?? savedOptions?.helmIdleAfter) : undefined;
  const options = {
    ...(savedOptions ?? { force, finalize, cleanup, fix: flags.fix, keepVolumes }),
    stuckAfter,
    helmIdleAfter,
  };
  const diagnoser = 'of' in target ? diagnoserFor(target) : target;
  const stream = format ? process.stderr : process.stdout;
  let result: RunResult;
  if (mode === 'fix') {
    const screen = new TerminalScreen(terminal, session, stream, flags.yes ?? false);
    const timeout = flags.timeout ?? DEFAULT_TIMEOUT;
    result = await fix(session, screen, diagnoser, { options, timeout, restrict, mayChoose: isNamed && !restrict });
    terminal.clear();
    if (result.steps.some(({ sent }) => sent)) process.stderr.write('\n');
    terminal.print(stream, (page) =>
      result.outcome === 'clear' ? writeDiagnosis(page, result, mode, task) : writeEnding(page, result, screen.shown),
    );
  } else {
    const saved = mode === 'diff' && 'of' in target ? { selection: target, options } : undefined;
    result = { ...(await inspect(session, diagnoser, mode, options, restrict)), invocation: saved };
    if (!format) terminal.print(stream, (page) => writeDiagnosis(page, result, mode, task));
    if (!format) await runExternalDiff(result.steps.map(({ step }) => step));
  }
  const whole = { ...result, endedAt: session.client.clock.now(), checked: task.checked?.(result.notices) };
  if (format) process.stdout.write(serialize(reportOf(whole, flags.logs), format));
  if (result.error) throw result.error;
  return result.outcome === 'stuck' ? 1 : 0;
}

function writeDiagnosis(page: Page, result: RunResult, mode: Invocation['mode'], { allClear }: Task): void {
  const { cluster, results, causes, notices, unseen } = result;
  const steps = result.steps.map(({ step }) => step);
  writeContext(page, cluster);
  const clear = typeof allClear === 'function' ? allClear(notices) : allClear;
  const isClear = results.length === 0 && !notices.some(({ replacesAllClear }) => replacesAllClear);
  if (isClear && (clear || notices.length === 0)) page.say(clear ?? 'Nothing is stuck.');
  if (mode === 'scan' && results.length > 0) {
    page.say(`Found ${count(causes.length, 'cause')}.`);
    writeCauses(page, causes);
  } else writeFindings(page, results, causes);
  writeUnseen(page, unseen);
  writeNotices(page, notices);
  writeDiff(page, steps, homeOfResults(results), externalDiff().length === 0);
  if (mode !== 'diff' || results.length === 0) return;
  page.say(steps.length > 0 ? 'This was a dry run. Nothing was changed.' : 'No step is planned. Nothing was changed.');
}
