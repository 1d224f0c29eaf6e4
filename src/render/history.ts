import { isOpenDetour, type PastRun } from '../model/history.ts';
import { count } from '../model/words.ts';
import type { Page } from './page.ts';
import { tintOf } from './plan.ts';

export function writeRuns(page: Page, runs: readonly PastRun[]): void {
  const rows = runs.map(({ run, cluster, outcome, entries, command }) => [
    run,
    cluster.context,
    entries.some(isOpenDetour) ? `${outcome}, not put back` : outcome,
    String(entries.length),
    command,
  ]);
  const table = [['RUN', 'CONTEXT', 'OUTCOME', 'WRITES', 'COMMAND'], ...rows];
  const widths = table[0]?.map((_, column) => Math.max(...table.map((row) => row[column]?.length ?? 0))) ?? [];
  for (const row of table)
    page.verbatim(
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    );
}

export function writeRun(
  page: Page,
  { run, started, command, cluster, outcome, entries, damagedLines }: PastRun,
): void {
  page.say(`Run ${run}: kubectl unstick ${command}`, '', page.paint.bold);
  page.say(`Started ${started} in context ${cluster.context} (${cluster.server}). Outcome: ${outcome}.`);
  if (damagedLines > 0) page.say(`${count(damagedLines, 'line')} of its journal could not be read.`);
  page.gap();
  for (const entry of entries) {
    const state = [
      entry.status === 'unknown' ? 'no reply was recorded' : entry.status,
      entry.detail,
      isOpenDetour(entry) && 'NOT PUT BACK',
    ]
      .filter(Boolean)
      .join('; ');
    page.say(`${entry.summary} (${state})`, `  ${tintOf(page, entry.risk)(entry.risk.padEnd(6))} `);
    for (const copy of entry.copies) page.verbatim(copy, ' '.repeat(9), page.paint.dim);
  }
}
