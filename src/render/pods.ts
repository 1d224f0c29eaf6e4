import type { Cause } from '../model/cause.ts';
import { isMarked } from '../model/objects.ts';
import { count } from '../model/words.ts';
import type { Page } from './page.ts';

const MOST_WORKLOADS = 8;

/** The pods of a cause, folded under their workloads. */
export function writeSpread(page: Page, { spread, affected }: Cause): void {
  const lines = spread?.workloads ?? [];
  const shown = lines.length > MOST_WORKLOADS + 1 ? lines.slice(0, MOST_WORKLOADS) : lines;
  const pods = affected.filter(({ type }) => type.kind === 'Pod');
  const going = pods.filter(isMarked).length;
  const rest = [
    ...(shown.length < lines.length
      ? [`and ${count(lines.length - shown.length, 'more workload')}: ${count(pods.length, 'pod')} in all`]
      : []),
    ...(going > 0 ? [`and ${count(going, 'pod')} stuck in Terminating`] : []),
  ];
  page.under(
    'Affects',
    [...shown, ...rest].map((text) => ({ text })),
  );
}

/** Lines that start with a time keep it in a column of its own. */
export function writeTimeline(page: Page, lines: readonly string[]): void {
  for (const line of lines) {
    const [time = ''] = /^\+\w+ +/.exec(line) ?? [];
    page.say(line.slice(time.length), `  ${time}`);
  }
}
