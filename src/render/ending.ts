import { traitsOf } from '../findings/codes.ts';
import { homeOfResults, isInconclusive, type TargetResult } from '../findings/diagnosis.ts';
import { causeKey } from '../findings/finding.ts';
import type { Ending, RunResult } from '../findings/result.ts';
import { label } from '../k8s/resource.ts';
import { listOf, unique } from '../text/words.ts';
import { writeCauses, writeNotices, writeUnseen } from './findings.ts';
import type { Page } from './page.ts';

const WHY_STUCK: Partial<Record<Ending, string>> = {
  declined: 'You did not agree to the plan.',
  'nobody-to-ask': 'There is no terminal to ask for confirmation. To apply the plan, add --yes.',
  timeout: 'The --timeout has passed. Run this again to keep waiting.',
  interrupted: 'Interrupted.',
  'no-progress': 'The plan had no effect, so it is not repeated.',
};

function whyStuck({ ending, steps }: RunResult): string {
  if (ending === 'nobody-to-ask' && steps.every(({ step }) => step.kind === 'wait'))
    return 'For now, the plan only waits. To wait, and to apply any fix that becomes necessary, add --yes.';
  const hasWaited = steps.some(({ step, sent }) => step.kind === 'wait' && sent && sent.status !== 'done');
  return WHY_STUCK[ending] ?? (hasWaited && ending === 'blocked' ? 'Waiting has not helped: see "Next" above.' : '');
}

/** A change of an earlier run. Its object is not stuck. */
const isLeftOver = ({ findings }: TargetResult): boolean =>
  findings.length > 0 && findings.every((each) => traitsOf(each).isTemporaryChange ?? traitsOf(each).isRevert);

function namesOf(results: readonly TargetResult[]): string {
  const all = results.map(({ target, name }) => name ?? label(target));
  // The teardown of a namespace has that namespace as a second result.
  return listOf(unique(all.filter((name) => !all.includes(`the teardown of ${name}`))));
}

/** How a fix ended. `told` has the cause keys and notice summaries that were already printed. */
export function writeEnding(page: Page, result: RunResult, told: ReadonlySet<string>): void {
  const { finished, results, ending, steps, run, error } = result;
  const { paint } = page;
  const newCauses = result.causes.filter((cause) => !told.has(causeKey(cause)));
  const newNotices = result.notices.filter(({ summary }) => !told.has(summary));
  writeCauses(page, newCauses, { home: homeOfResults(results) });
  page.gap();
  for (const { target, success } of finished.slice(0, 20))
    page.say(success ?? `${label(target)} is gone.`, `${paint.green('✓')} `, paint.bold);
  if (finished.length > 20) page.say(`${finished.length - 20} more are done too.`, `${paint.green('✓')} `);
  if (results.length > 0) {
    const leftOver = results.filter(isLeftOver);
    const others = results.filter((each) => !isLeftOver(each));
    // After a signal or an error there was no final diagnosis, so we do not claim that it is still stuck.
    const isRefused = result.causes.some((cause) => traitsOf(cause).isRefusal);
    const settled = others.every(isInconclusive) ? 'Could not check' : 'Still stuck';
    const state = ending === 'interrupted' || error || isRefused ? 'Not finished' : settled;
    const untouched =
      !run && !steps.some(({ step, sent }) => step.kind === 'write' && sent && sent.status !== 'skipped');
    const restored =
      !error && ending === 'interrupted' && !untouched && leftOver.length === 0
        ? 'No temporary change is left in place.'
        : '';
    const lines = [
      others.length > 0 && `${state}: ${namesOf(others)}.`,
      leftOver.length > 0 && `Not reverted: ${namesOf(leftOver)}.`,
      whyStuck(result),
      restored,
      untouched && 'Nothing was changed.',
    ];
    page.say(lines.filter(Boolean).join(' '), `${paint.red('✗')} `, paint.bold);
  }
  writeNotices(page, newNotices);
  if (told.size === 0) writeUnseen(page, result.unseen);
  if (run) page.verbatim(`Backups: kubectl unstick history ${run}`);
  if (results.length === 0)
    for (const prevention of unique(result.resolved.flatMap((cause) => cause.prevention ?? [])).slice(0, 2))
      page.say(prevention);
}
