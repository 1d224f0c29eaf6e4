import { isOpenChange, type PastRun } from '../findings/history.ts';
import { maskBody, maskTemplates } from '../snapshot/display.ts';
import type { Change } from '../steps/change.ts';
import { count } from '../text/words.ts';
import type { Page } from './page.ts';
import { tintOf } from './plan.ts';

const maskChange = (change: Change): Change =>
  change.op === 'create'
    ? { ...change, object: maskBody(change.object) }
    : change.op === 'edit'
      ? { ...change, fields: change.fields.map(({ field, ...values }) => ({ field, ...maskTemplates(values) })) }
      : change;

/** A change that creates an object holds that object's annotations, and an edit can hold a pod template. */
export const maskRun = (past: PastRun): PastRun => ({
  ...past,
  entries: past.entries.map(({ change, wayBack, ...entry }) => ({
    ...entry,
    change: maskChange(change),
    wayBack: wayBack && { ...wayBack, change: maskChange(wayBack.change) },
  })),
});

export function writeRuns(page: Page, runs: readonly PastRun[]): void {
  const rows = runs.map(({ run, cluster, outcome, entries, command }) => [
    run,
    cluster.context,
    entries.some(isOpenChange) ? `${outcome}, not reverted` : outcome,
    String(entries.length),
    command,
  ]);
  const table = [['RUN', 'CONTEXT', 'OUTCOME', 'WRITES', 'COMMAND'], ...rows];
  const widths = table[0]?.map((_, column) => Math.max(...table.map((row) => row[column]?.length ?? 0))) ?? [];
  const padded = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  for (const row of table) page.verbatim(padded(row).trimEnd());
}

export function writeRun(page: Page, past: PastRun): void {
  const { run, started, command, cluster, outcome, entries, damagedLines } = past;
  page.say(`Run ${run}: kubectl unstick ${command}`, '', page.paint.bold);
  page.say(`Started ${started} in context ${cluster.context} (${cluster.server}). Outcome: ${outcome}.`);
  if (damagedLines > 0) page.say(`${count(damagedLines, 'line')} of its journal could not be read.`);
  page.gap();
  for (const entry of entries) {
    const status = entry.status === 'unknown' ? 'no reply was recorded' : entry.status;
    const state = [status, entry.detail, isOpenChange(entry) && 'NOT REVERTED'].filter(Boolean).join('; ');
    page.say(`${entry.summary} (${state})`, `  ${tintOf(page, entry.risk)(entry.risk.padEnd(6))} `);
    for (const copy of entry.copies) page.verbatim(copy, ' '.repeat(9), page.paint.dim);
  }
}
