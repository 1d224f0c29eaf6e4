import { isInconclusive } from '../findings/diagnosis.ts';
import type { FleetResult } from '../findings/result.ts';
import { count, excerpt } from '../text/words.ts';
import { allClearOf, writeDiagnosis } from './diagnosis.ts';
import { Page, printable } from './page.ts';

/** The state of one cluster in a word or two, and a sentence about it. */
export function summaryOf({ result, error }: FleetResult): [state: string, detail: string] {
  if (!result) return ['failed', error.message];
  const { results, causes, notices } = result;
  const [first] = causes;
  if (!first) {
    const allClear = allClearOf(result);
    const more = notices.length > 0 ? ` See ${count(notices.length, 'notice')}.` : '';
    return allClear
      ? ['clear', `${allClear.replace(/ Checked: .*/, '')}${more}`]
      : ['see notice', notices[0]?.summary ?? ''];
  }
  if (results.every(isInconclusive)) return ['not checked', first.summary];
  return [count(causes.length, 'cause'), first.summary];
}

/** Each cluster that has something to say, and then one line for each cluster. */
export function writeFleet(page: Page, all: readonly FleetResult[], mode: 'scan' | 'diff' | 'fix'): void {
  for (const { cluster, result, error } of all) {
    if (result && result.results.length + result.notices.length + result.unseen.length === 0) continue;
    page.verbatim('─'.repeat(page.width), '', page.paint.dim);
    if (result) writeDiagnosis(page, result, mode, true);
    else {
      page.say(`Context ${cluster.context}${cluster.server && ` (${cluster.server})`}`);
      page.gap();
      page.say(`Failed: ${error.message}`, '', page.paint.red);
      if (error.next) page.say(error.next);
    }
    page.gap();
  }
  const rows = [['CONTEXT', 'RESULT', ''], ...all.map((each) => [each.cluster.context, ...summaryOf(each)])];
  const [first = 0, second = 0] = [0, 1].map((column) =>
    Math.max(...rows.map((row) => printable(row[column] ?? '').length)),
  );
  for (const [context = '', state = '', detail = ''] of rows) {
    const start = `${printable(context).padEnd(first)}  ${state.padEnd(second)}  `;
    const room = Math.max(page.width - start.length, 24);
    page.verbatim(`${start}${detail.length > room ? excerpt(detail, room - 3) : detail}`.trimEnd());
  }
}
