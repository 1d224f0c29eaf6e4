import { causeKey } from '../model/cause.ts';
import { label } from '../model/resource.ts';
import type { Ending, RunResult } from '../model/result.ts';
import { homeOf } from '../model/step.ts';
import { listOf, unique } from '../model/words.ts';
import { writeCauses, writeNotices, writeUnseen } from './findings.ts';
import type { Page } from './page.ts';

const WHY_STUCK: Partial<Record<Ending, string>> = {
  declined: 'You did not agree to the plan.',
  'nobody-to-ask': 'There is no terminal to ask at. To carry out the plan, add --yes.',
  timeout: 'The time set by --timeout is up. Run this again to go on waiting.',
  interrupted: 'Interrupted.',
  'no-progress': 'The plan made no difference, so it is not tried again.',
};

function whyStuck({ ending, steps }: RunResult): string {
  if (ending === 'nobody-to-ask' && steps.every(({ step }) => step.kind === 'wait'))
    return 'So far the plan only waits. To wait, and to agree to any fix that comes due, add --yes.';
  const hasWaited = steps.some(({ step, sent }) => step.kind === 'wait' && sent && sent.status !== 'done');
  return WHY_STUCK[ending] ?? (hasWaited && ending === 'blocked' ? 'Waiting has not helped: see "Next" above.' : '');
}

/** How a fix ended. `told` holds the keys of the causes, and the summaries of the notices, that are on the screen already. */
export function writeEnding(page: Page, result: RunResult, told: ReadonlySet<string>): void {
  const { finished, traces, ending, steps, run, error } = result;
  const { paint } = page;
  writeCauses(
    page,
    result.causes.filter((cause) => !told.has(causeKey(cause))),
    homeOf(traces.map(({ target }) => target)),
  );
  page.gap();
  for (const { target, success } of finished.slice(0, 20))
    page.say(success ?? `${label(target)} is gone.`, `${paint.green('✓')} `, paint.bold);
  if (finished.length > 20) page.say(`So are ${finished.length - 20} more.`, `${paint.green('✓')} `);
  if (traces.length > 0) {
    const names = traces.map(({ target, name }) => name ?? label(target));
    // After a signal or an error there was no last look, so nothing is claimed either way.
    const state = ending === 'interrupted' || error ? 'Not finished' : 'Still stuck';
    const untouched =
      !run && !steps.some(({ step, sent }) => step.kind === 'write' && sent && sent.status !== 'skipped');
    const restored = !error && ending === 'interrupted' && !untouched ? 'No temporary change is left in place.' : '';
    page.say(
      [`${state}: ${listOf(unique(names))}.`, whyStuck(result), restored, untouched ? 'Nothing was changed.' : '']
        .filter(Boolean)
        .join(' '),
      `${paint.red('✗')} `,
      paint.bold,
    );
  }
  writeNotices(
    page,
    result.notices.filter(({ summary }) => !told.has(summary)),
  );
  if (told.size === 0) writeUnseen(page, result.unseen);
  if (run) page.verbatim(`Saved copies: kubectl unstick history ${run}`);
  if (traces.length === 0)
    for (const lesson of unique(result.resolved.flatMap((cause) => cause.lesson ?? [])).slice(0, 2)) page.say(lesson);
}
