import { isOpenChange, type PastRun } from '../findings/history.ts';
import { maskBody, maskTemplates } from '../snapshot/display.ts';
import type { Change } from '../steps/change.ts';
import { count, unique } from '../text/words.ts';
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

const commandLineOf = ({ commandLine, command }: PastRun): string => commandLine ?? `kubectl unstick ${command}`;

export function writeRuns(page: Page, runs: readonly PastRun[]): void {
  const rows = runs.map((past) => [
    past.run,
    past.user ?? '-',
    past.cluster.context,
    past.entries.some(isOpenChange) ? `${past.outcome}, not reverted` : past.outcome,
    String(past.entries.length),
    unique((past.causes ?? []).map(({ code }) => code)).join() || '-',
    commandLineOf(past).replace(/^kubectl unstick /, ''),
  ]);
  const table = [['RUN', 'USER', 'CONTEXT', 'OUTCOME', 'WRITES', 'CAUSE', 'COMMAND'], ...rows];
  const widths = table[0]?.map((_, column) => Math.max(...table.map((row) => row[column]?.length ?? 0))) ?? [];
  const padded = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  for (const row of table) page.verbatim(padded(row).trimEnd());
}

export function writeRun(page: Page, past: PastRun): void {
  const { run, started, user, host, kubeUser, as, cluster, outcome, causes = [], entries, damagedLines } = past;
  page.verbatim(`Run ${run}: ${commandLineOf(past)}`, '', page.paint.bold);
  page.say(`Started ${started} in context ${cluster.context} (${cluster.server}). Outcome: ${outcome}.`);
  const identity = [kubeUser && `with the kubeconfig user ${kubeUser}`, as && `impersonating ${as}`].filter(Boolean);
  page.say(`${[`Run by ${user ?? 'an unrecorded user'} on ${host ?? 'an unknown host'}`, ...identity].join(', ')}.`);
  for (const { code, summary } of causes) page.say(`Cause ${code}: ${summary}`);
  if (damagedLines > 0) page.say(`${count(damagedLines, 'line')} of its journal could not be read.`);
  page.gap();
  for (const entry of entries) {
    const status = entry.status === 'unknown' ? 'no reply was recorded' : entry.status;
    const state = [status, entry.detail, isOpenChange(entry) && 'NOT REVERTED'].filter(Boolean).join('; ');
    page.say(`${entry.summary} (${state})`, `  ${tintOf(page, entry.risk)(entry.risk.padEnd(6))} `);
    for (const copy of entry.copies) page.verbatim(copy, ' '.repeat(9), page.paint.dim);
  }
}
