import type { Notice } from '../model/cause.ts';
import type { Selection } from '../model/context.ts';
import type { RunResult } from '../model/result.ts';
import { homeOf } from '../model/step.ts';
import { count } from '../model/words.ts';
import { writeDiff } from '../render/diff.ts';
import { writeEnding } from '../render/ending.ts';
import { writeCauses, writeContext, writeFindings, writeNotices, writeUnseen } from '../render/findings.ts';
import type { Page } from '../render/page.ts';
import { reportOf, serialize } from '../render/report.ts';

import type { Job, Restriction } from '../run/assessor.ts';
import { fix } from '../run/fix.ts';
import { inspect } from '../run/inspect.ts';
import { jobFor } from '../run/jobs.ts';
import type { ExitCode } from './command.ts';
import type { Connection } from './connect.ts';
import { externalDiff, runExternalDiff } from './external-diff.ts';
import { TerminalScreen } from './screen.ts';
import type { Settings } from './settings.ts';

export interface Task {
  readonly mode: 'scan' | 'diff' | 'fix';
  readonly job: Job;
  /** Set where a diff of it can be saved and applied. */
  readonly selection?: Selection;
  readonly restrict?: Restriction;
  /** What to say when there is nothing else to. */
  readonly allClear?: string | ((notices: readonly Notice[]) => string);
}

export function taskFor(selection: Selection, mode: Task['mode']): Task {
  return { mode, selection, job: jobFor(selection) };
}

/** Runs a task to its end, prints the result, and gives the exit code. */
export async function drive({ session, terminal }: Connection, settings: Settings, task: Task): Promise<ExitCode> {
  const { options, timeout, format, yes, isNamed } = settings;
  const { mode, job, selection, restrict } = task;
  const text = format ? process.stderr : process.stdout;
  let result: RunResult;
  if (mode === 'fix') {
    const screen = new TerminalScreen(terminal, session, text, yes);
    const fixed = (result = await fix(session, screen, job, {
      options,
      timeout,
      restrict,
      mayChoose: isNamed && !restrict,
    }));
    terminal.clear();
    if (fixed.steps.some(({ sent }) => sent)) process.stderr.write('\n');
    terminal.print(text, (page) => {
      if (fixed.outcome === 'clear') writeLook(page, fixed, task);
      else writeEnding(page, fixed, screen.told);
    });
  } else {
    const looked = (result = {
      ...(await inspect(session, job, mode, options, restrict)),
      invocation: mode === 'diff' && selection ? { selection, options } : undefined,
    });
    if (!format) terminal.print(text, (page) => writeLook(page, looked, task));
    if (!format) await runExternalDiff(looked.steps.map(({ step }) => step));
  }
  if (format) process.stdout.write(serialize(reportOf(result), format));
  if (result.error) throw result.error;
  return result.outcome === 'stuck' ? 1 : 0;
}

function writeLook(
  page: Page,
  { cluster, traces, causes, notices, unseen, steps }: RunResult,
  { mode, allClear }: Task,
): void {
  writeContext(page, cluster);
  const clear = typeof allClear === 'function' ? allClear(notices) : allClear;
  if (traces.length === 0 && (clear || notices.length === 0)) page.say(clear ?? 'Nothing is stuck.');
  if (mode === 'scan' && traces.length > 0) {
    page.say(`Found ${count(causes.length, 'cause')}.`);
    writeCauses(page, causes);
  } else writeFindings(page, traces, causes);
  writeUnseen(page, unseen);
  writeNotices(page, notices);
  writeDiff(
    page,
    steps.map(({ step }) => step),
    homeOf(traces.map(({ target }) => target)),
    externalDiff().length === 0,
  );
  if (mode === 'diff' && traces.length > 0)
    page.say(
      steps.length > 0 ? 'This was a dry run. Nothing was changed.' : 'No step is planned. Nothing was changed.',
    );
}
