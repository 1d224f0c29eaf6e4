import { appendFileSync, existsSync, globSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import path from 'node:path';
import {
  isOpenChange,
  mayHideChange,
  type JournalEntry,
  type PastRun,
  type RecordedCause,
} from '../findings/history.ts';
import { CommandError, messageOf } from '../k8s/failure.ts';
import { fieldAt, parseJson, type KubeObject } from '../k8s/objects.ts';
import { nearName } from '../text/near-name.ts';
import { HEARTBEAT, JOURNAL_FILE, JOURNAL_FORMAT, journalFolder, lineSchema, RUN_NAME, type Line } from './format.ts';

export const RUNNING = 'running';

/** A journal that cannot be read at all. */
class DamagedJournal extends CommandError {}

const fileOf = (run: string): string => path.join(journalFolder(), run, JOURNAL_FILE);

export function runNames(): string[] {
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

/** Returns the runs, oldest first, and an error message for each run that cannot be read. */
export function readHistory(isWanted: (file: string) => boolean = () => true): {
  runs: PastRun[];
  problems: string[];
  damaged: string[];
} {
  const runs: PastRun[] = [];
  const problems: string[] = [];
  const damaged: string[] = [];
  for (const name of runNames()) {
    try {
      if (isWanted(fileOf(name))) runs.push(parseRun(name));
    } catch (error) {
      problems.push(messageOf(error));
      if (error instanceof DamagedJournal) damaged.push(name);
    }
  }
  return { runs, problems, damaged };
}

export function readRun(run: string): PastRun {
  const names = runNames();
  if (names.includes(run)) return parseRun(run);
  const near = nearName(run, names);
  throw new CommandError(
    `there is no run ${run} in ${journalFolder()}`,
    `${near ? `Did you mean ${near}? ` : ''}List the runs with: kubectl unstick history`,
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
      `run ${run} has journal format ${format}, which is from a newer release`,
      'Upgrade kubectl unstick to read this journal.',
    );
  const lines = raw.flatMap((line) => lineSchema.safeParse(line).data ?? []);
  const [start] = lines;
  if (start?.type !== 'start')
    throw new DamagedJournal(
      `the first line of the journal of run ${run} is damaged`,
      `The run's backups are still in ${path.dirname(file)}. To delete them: kubectl unstick history ${run} --prune`,
    );
  const entries = new Map<number, JournalEntry>();
  const causes: RecordedCause[] = [];
  let outcome: string | undefined;
  for (const line of lines) {
    const entry = 'n' in line ? entries.get(line.n) : undefined;
    if (line.type === 'intent') {
      const { n, summary, risk, address, change, wayBack, isRestore, cause } = line;
      if (cause?.summary !== undefined) causes.push({ code: cause.code, summary: cause.summary });
      const copies = line.copies.map((copy) => path.join(path.dirname(file), copy));
      entries.set(n, {
        n,
        summary,
        risk,
        address,
        change,
        wayBack,
        isRestore,
        cause: cause?.code,
        copies,
        status: 'unknown',
      });
    } else if (line.type === 'result' && entry)
      entries.set(line.n, { ...entry, status: line.status, detail: line.detail });
    else if (line.type === 'restored' && entry) entries.set(line.n, { ...entry, restored: true });
    else if (line.type === 'end') outcome = line.outcome;
  }
  outcome ??= isAlive(start, file) ? RUNNING : 'killed';
  const { started, command, cluster, targets, user, host, kubeUser, as, commandLine } = start;
  const author = { user, host, kubeUser, as, commandLine };
  const damagedLines = raw.length - lines.length;
  return {
    run,
    started,
    command,
    ...author,
    targets,
    cluster,
    outcome,
    causes,
    entries: [...entries.values()],
    damagedLines,
  };
}

/** Checks the heartbeat too, because a process ID can be reused, and several machines can share a home folder. */
function isAlive({ host, pid }: Extract<Line, { type: 'start' }>, file: string): boolean {
  if (Date.now() - statSync(file).mtimeMs > 15 * HEARTBEAT) return false;
  if (host !== hostname()) return true;
  try {
    process.kill(pid, 0);
    // A killed process stays a zombie, and keeps its ID, until its parent waits for it.
    const isZombie = process.platform === 'linux' && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
    return pid !== process.pid && !isZombie;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** Records that some temporary changes of an earlier run were restored. */
export function markRestored({ run, outcome, entries }: PastRun, restored: readonly number[]): void {
  const openChanges = entries.filter((entry) => isOpenChange(entry) && !restored.includes(entry.n)).length;
  const lines: Line[] = [
    ...restored.map((n) => ({ type: 'restored', n }) as const),
    { type: 'end', outcome, openChanges },
  ];
  // Start with a line break, because a killed run may have left its last line unfinished.
  appendFileSync(fileOf(run), lines.map((line) => `\n${JSON.stringify(line)}\n`).join(''));
}

export function readCopy({ copies: [file] }: JournalEntry): KubeObject | undefined {
  const copy = file !== undefined && existsSync(file) ? parseJson(readFileSync(file, 'utf8')) : undefined;
  return fieldAt(copy, 'metadata', 'name') ? (copy as KubeObject) : undefined;
}

/** A run that is still running, or that may have a temporary change to revert, is not pruned unless that is only a doubt and the user named it. */
export const mustBeKept = (run: PastRun, isNamed: boolean): boolean =>
  run.outcome === RUNNING || run.entries.some(isOpenChange) || (mayHideChange(run) && !isNamed);

export const backupsOf = (run: string): number => globSync('objects/*', { cwd: path.dirname(fileOf(run)) }).length;

/** Deletes the journal of a run, and its backups. */
export const deleteRun = (run: string): void => rmSync(path.dirname(fileOf(run)), { recursive: true });
