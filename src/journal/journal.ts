import { chmod, mkdir, open, writeFile, type FileHandle } from 'node:fs/promises';
import { hostname, userInfo } from 'node:os';
import path from 'node:path';
import type { Author, JournalEntry, RecordedCause, Revert } from '../findings/history.ts';
import type { Cluster } from '../findings/report.ts';
import { CommandError, messageOf } from '../k8s/failure.ts';
import { fieldAt, type KubeObject } from '../k8s/objects.ts';
import { summarize, type Write } from '../steps/step.ts';
import { HEARTBEAT, JOURNAL_FILE, JOURNAL_FORMAT, journalFolder, type Line } from './format.ts';

interface OpenJournal {
  readonly folder: string;
  readonly file: FileHandle;
}

export interface WritePurpose {
  readonly wayBack?: Revert;
  readonly isRestore?: boolean;
}

/** The journal of this run. Its folder is created at the first write, and only the user can read the folder. */
export class Journal {
  run?: string;
  /** The keys of the run's targets. A later run on one of them reverts the temporary changes that this run leaves. */
  targets?: string[];
  author: Author = {};
  /** The cause that a write of the current plan is for. */
  causeOf?: (write: Write) => RecordedCause | undefined;
  private readonly explained = new Set<string>();
  /** The entries whose temporary change may still be in effect. */
  private readonly openChanges = new Set<number>();
  readonly command: string;
  private readonly cluster: () => Promise<Cluster>;
  private opened?: Promise<OpenJournal>;
  private entries = 0;
  private batch?: { lines: string[]; stored: Promise<void> };
  private latest: Promise<unknown> = Promise.resolve();

  constructor(cluster: () => Promise<Cluster>, command: string) {
    this.cluster = cluster;
    this.command = command;
  }

  /** Saves the objects and the planned write, and flushes both to disk. Send the write only after this returns. */
  async intend(write: Write, objects: readonly KubeObject[], purpose: WritePurpose): Promise<number> {
    const [n, root] = [++this.entries, journalFolder()];
    if (purpose.wayBack) this.openChanges.add(n);
    try {
      const { folder } = await (this.opened ??= this.open());
      const copies: string[] = [];
      for (const [index, object] of objects.entries()) {
        const { kind = '', metadata } = object;
        const name = [n, index, kind.toLowerCase(), metadata.namespace, metadata.name].filter(Boolean).join('_');
        const file = `objects/${name.replace(/[^\w.-]/g, '-').slice(0, 150)}.json`;
        await writeFile(path.join(folder, file), backupOf(object), { mode: 0o600, flag: 'wx', flush: true });
        copies.push(file);
      }
      const { risk, address, change } = write;
      const cause = purpose.isRestore ? undefined : this.recordedCause(write);
      await this.append({
        type: 'intent',
        n,
        summary: summarize([write]),
        risk,
        address,
        change,
        copies,
        cause,
        ...purpose,
      });
      return n;
    } catch (error) {
      throw new CommandError(
        `cannot write the journal in ${root}, so no further change is made: ${messageOf(error)}`,
        'Free some disk space, or set XDG_STATE_HOME to a folder that you can write to.',
      );
    }
  }

  result(n: number, status: JournalEntry['status'], detail?: string): void {
    if (status === 'failed' || status === 'skipped') this.openChanges.delete(n);
    void this.tryAppend({ type: 'result', n, status, detail });
  }

  restored(n: number): Promise<void> {
    this.openChanges.delete(n);
    return this.tryAppend({ type: 'restored', n });
  }

  async end(outcome: string): Promise<void> {
    if (this.run) await this.tryAppend({ type: 'end', outcome, openChanges: this.openChanges.size });
  }

  /** Only the first write for a cause has its summary. */
  private recordedCause(write: Write): Partial<RecordedCause> | undefined {
    const cause = this.causeOf?.(write);
    if (!cause || this.explained.has(cause.summary)) return cause && { code: cause.code };
    this.explained.add(cause.summary);
    return { code: cause.code, summary: cause.summary };
  }

  /** Ignores errors. If a result is lost, its entry has the status unknown, and a later run checks the cluster. */
  private tryAppend(line: object): Promise<void> {
    return this.append(line).catch(() => undefined);
  }

  /** Lines that arrive while the file is being flushed are written together, with one more flush. */
  private append(line: object): Promise<void> {
    if (!this.batch) {
      const lines: string[] = [];
      const stored = this.latest.then(async () => {
        this.batch = undefined;
        const { file } = await (this.opened ??= this.open());
        await file.appendFile(lines.join(''));
        await file.datasync();
      });
      this.batch = { lines, stored };
      this.latest = stored.catch(() => undefined);
    }
    this.batch.lines.push(`${JSON.stringify(line)}\n`);
    return this.batch.stored;
  }

  private async open(): Promise<OpenJournal> {
    const root = journalFolder();
    // A recursive mkdir reports a read-only disk as "no such file". A plain mkdir reports the real cause.
    await mkdir(root, { recursive: true, mode: 0o700 }).catch(() => mkdir(root));
    await chmod(root, 0o700);
    const started = new Date().toISOString();
    const folder = await createRunFolder(root, started.replace(/[-:]|\..*/g, '').replace('T', '-'));
    await mkdir(path.join(folder, 'objects'), { mode: 0o700 });
    const file = await open(path.join(folder, JOURNAL_FILE), 'ax', 0o600);
    const details = {
      command: this.command,
      targets: this.targets,
      cluster: await this.cluster(),
      ...this.author,
      user: loginName(),
      host: hostname(),
      pid: process.pid,
    };
    const start: Line = { type: 'start', formatVersion: JOURNAL_FORMAT, started, ...details };
    await file.appendFile(`${JSON.stringify(start)}\n`);
    setInterval(() => void file.utimes(new Date(), new Date()).catch(() => undefined), HEARTBEAT).unref();
    this.run = path.basename(folder);
    return { folder, file };
  }
}

/** A container can run with a user ID that has no name. */
function loginName(): string {
  try {
    return userInfo().username;
  } catch {
    return `uid ${process.getuid?.() ?? ''}`;
  }
}

/** Adds a number to the name if another run started in the same second. */
async function createRunFolder(root: string, name: string): Promise<string> {
  for (let attempt = 1; ; attempt++) {
    const folder = path.join(root, attempt === 1 ? name : `${name}-${attempt}`);
    try {
      await mkdir(folder, { mode: 0o700 });
      return folder;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    }
  }
}

/** The whole object as JSON, in a form that the API server accepts again. */
function backupOf(object: KubeObject): string {
  // The server generates a Job's selector from its UID. It accepts a given selector only with manualSelector.
  const isJob = object.kind === 'Job' && fieldAt(object, 'apiVersion') === 'batch/v1';
  const copy = isJob ? { ...object, spec: { ...(fieldAt(object, 'spec') as object), manualSelector: true } } : object;
  return `${JSON.stringify(copy, undefined, 2)}\n`;
}
