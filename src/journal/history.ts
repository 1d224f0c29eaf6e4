import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import path from 'node:path';
import { CommandError, messageOf } from '../model/failure.ts';
import { isOpenDetour, mayHideDetour, type Entry, type PastRun } from '../model/history.ts';
import { nearName } from '../model/near-name.ts';
import { fieldAt, parseJson, type KubeObject } from '../model/objects.ts';
import { HEARTBEAT, JOURNAL_FILE, JOURNAL_FORMAT, journalFolder, lineSchema, RUN_NAME, type Line } from './format.ts';

export const RUNNING = 'running';

const fileOf = (run: string): string => path.join(journalFolder(), run, JOURNAL_FILE);

function runNames(): string[] {
  const folder = journalFolder();
  try {
    return readdirSync(folder)
      .filter((name) => RUN_NAME.test(name) && existsSync(fileOf(name)))
      .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return [];
    throw new CommandError(`cannot read the journal in ${folder}: ${messageOf(error)}`);
  }
}

/** Every run that can be read, oldest first, and why any other cannot. */
export function readHistory(): { runs: PastRun[]; problems: string[] } {
  const runs: PastRun[] = [];
  const problems: string[] = [];
  for (const name of runNames()) {
    try {
      runs.push(parseRun(name));
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  return { runs, problems };
}

export function readRun(run: string): PastRun {
  const names = runNames();
  if (names.includes(run)) return parseRun(run);
  const near = nearName(run, names);
  throw new CommandError(
    `there is no run ${run} in ${journalFolder()}`,
    `${near ? `Did you mean ${near}? ` : ''}List them with: kubectl unstick history`,
  );
}

function parseRun(run: string): PastRun {
  const file = fileOf(run);
  const raw = readFileSync(file, 'utf8')
    .split('\n')
    .filter((line) => line.trim())
    .map(parseJson);
  const format = fieldAt(raw[0], 'formatVersion');
  if (typeof format === 'number' && format > JOURNAL_FORMAT)
    throw new CommandError(
      `run ${run} has journal format ${format}, from a newer release`,
      'Upgrade kubectl unstick to read it.',
    );
  const lines = raw.flatMap((line) => lineSchema.safeParse(line).data ?? []);
  const [start] = lines;
  if (start?.type !== 'start')
    throw new CommandError(
      `the journal of run ${run} is damaged at its first line`,
      `Its saved copies are still in ${path.dirname(file)}.`,
    );
  const entries = new Map<number, Entry>();
  let outcome: string | undefined;
  for (const line of lines) {
    const entry = 'n' in line ? entries.get(line.n) : undefined;
    if (line.type === 'intent') {
      const { n, summary, risk, address, change, wayBack, isRestore } = line;
      const copies = line.copies.map((copy) => path.join(path.dirname(file), copy));
      entries.set(n, { n, summary, risk, address, change, wayBack, isRestore, copies, status: 'unknown' });
    } else if (line.type === 'result' && entry)
      entries.set(line.n, { ...entry, status: line.status, detail: line.detail });
    else if (line.type === 'restored' && entry) entries.set(line.n, { ...entry, restored: true });
    else if (line.type === 'end') outcome = line.outcome;
  }
  outcome ??= isAlive(start, file) ? RUNNING : 'killed';
  return {
    run,
    started: start.started,
    command: start.command,
    cluster: start.cluster,
    outcome,
    entries: [...entries.values()],
    damagedLines: raw.length - lines.length,
  };
}

/** A process number may have been reused, and a shared home folder may be written from elsewhere, so the heartbeat decides too. */
function isAlive({ host, pid }: Extract<Line, { type: 'start' }>, file: string): boolean {
  if (Date.now() - statSync(file).mtimeMs > 15 * HEARTBEAT) return false;
  if (host !== hostname()) return true;
  try {
    process.kill(pid, 0);
    // A killed process keeps its number until its parent collects it.
    return (
      pid !== process.pid && !(process.platform === 'linux' && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8')))
    );
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** Records in a dead run's journal that its detour has been put back. Its last line may lack its end. */
export function markRestored({ run, outcome }: PastRun, n: number): void {
  const lines: Line[] = [
    { type: 'restored', n },
    { type: 'end', outcome },
  ];
  appendFileSync(fileOf(run), lines.map((line) => `\n${JSON.stringify(line)}\n`).join(''));
}

export function readCopy({ copies: [file] }: Entry): KubeObject | undefined {
  const copy = file !== undefined && existsSync(file) ? parseJson(readFileSync(file, 'utf8')) : undefined;
  return fieldAt(copy, 'metadata', 'name') ? (copy as KubeObject) : undefined;
}

/** Deletes journals and their copies, but none that is still needed to put something back. One that may be must be named. */
export function prune(runs: readonly PastRun[], isNamed: boolean): { removed: PastRun[]; kept: PastRun[] } {
  const kept = runs.filter(
    (run) => run.outcome === RUNNING || run.entries.some(isOpenDetour) || (mayHideDetour(run) && !isNamed),
  );
  const removed = runs.filter((run) => !kept.includes(run));
  for (const { run } of removed) rmSync(path.dirname(fileOf(run)), { recursive: true });
  return { removed, kept };
}
