import type { Cause } from '../findings/finding.ts';
import { isPod, isWorkload } from '../k8s/builtin-types.ts';
import { isTerminating } from '../k8s/objects.ts';
import { labelsOf } from '../k8s/resource.ts';
import { count } from '../text/words.ts';
import type { Page } from './page.ts';

const MOST_WORKLOADS = 8;

/** Lists the pods of a cause, with one line for each workload. */
export function writeSpread(page: Page, { spread, affected }: Cause): void {
  const lines = spread?.workloads ?? [];
  const shown = lines.slice(0, lines.length > MOST_WORKLOADS + 1 ? MOST_WORKLOADS : undefined);
  const pods = affected.filter(isPod);
  const [hidden, terminating] = [lines.length - shown.length, pods.filter(isTerminating).length];
  if (hidden > 0) shown.push(`and ${count(hidden, 'more workload')} (${count(pods.length, 'pod')} in total)`);
  if (terminating > 0) shown.push(`and ${count(terminating, 'pod')} stuck in Terminating`);
  const others = affected.filter((item) => !isWorkload(item));
  if (others.length > 0) shown.push(`and ${labelsOf(others)}`);
  const paragraphs = shown.map((text) => ({ text }));
  page.under('Affects', paragraphs);
}

/** If a line starts with a time, the time gets a column of its own. */
export function writeTimeline(page: Page, lines: readonly string[]): void {
  for (const line of lines) {
    const [time = ''] = /^\+\w+ +/.exec(line) ?? [];
    page.say(line.slice(time.length), `  ${time}`);
  }
}
