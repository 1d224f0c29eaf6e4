import { chmod, mkdir, open, writeFile, type FileHandle } from 'node:fs/promises';
import { hostname } from 'node:os';
import path from 'node:path';
import { CommandError, messageOf } from '../model/failure.ts';
import type { Entry, WayBack } from '../model/history.ts';
import type { KubeObject } from '../model/objects.ts';
import type { Cluster } from '../model/report.ts';
import { summarize, type Write } from '../model/step.ts';
import { copyOf } from './copy.ts';
import { HEARTBEAT, JOURNAL_FILE, JOURNAL_FORMAT, journalFolder } from './format.ts';

interface Opened {
  readonly folder: string;
  readonly file: FileHandle;
}

export interface Role {
  readonly wayBack?: WayBack;
  readonly isRestore?: boolean;
}

/** This run's record. Nothing is made on disk before the first write, and only the user can read it. */
export class Journal {
  run?: string;
  private readonly cluster: () => Promise<Cluster>;
  private readonly command: string;
  private opened?: Promise<Opened>;
  private entries = 0;
  private batch?: { lines: string[]; stored: Promise<void> };
  private latest: Promise<unknown> = Promise.resolve();

  constructor(cluster: () => Promise<Cluster>, command: string) {
    this.cluster = cluster;
    this.command = command;
  }

  /** Saves the objects and the intent, durably. The write may be sent only once this has returned. */
  async intend(write: Write, objects: readonly KubeObject[], role: Role): Promise<number> {
    const n = ++this.entries;
    try {
      const { folder } = await (this.opened ??= this.open());
      const files = objects.map((object, index) => {
        const { kind = '', metadata } = object;
        const name = [n, index || undefined, kind.toLowerCase(), metadata.namespace, metadata.name]
          .filter(Boolean)
          .join('_');
        return { object, file: `objects/${name.replace(/[^\w.-]/g, '-').slice(0, 150)}.json` };
      });
      for (const { object, file } of files)
        await writeFile(path.join(folder, file), copyOf(object), { mode: 0o600, flag: 'wx', flush: true });
      const copies = files.map(({ file }) => file);
      const { risk, address, change } = write;
      await this.append({ type: 'intent', n, summary: summarize([write]), risk, address, change, copies, ...role });
      return n;
    } catch (error) {
      throw new CommandError(
        `cannot write the journal in ${journalFolder()}, so nothing more is changed: ${messageOf(error)}`,
        'Make room there, or point XDG_STATE_HOME at a folder that you can write.',
      );
    }
  }

  result(n: number, status: Entry['status'], detail?: string): void {
    void this.note({ type: 'result', n, status, detail });
  }

  restored(n: number): Promise<void> {
    return this.note({ type: 'restored', n });
  }

  async end(outcome: string): Promise<void> {
    if (this.run) await this.note({ type: 'end', outcome });
  }

  /** Losing one of these loses no object: the entry then reads as unknown, and is checked against the cluster. */
  private note(line: object): Promise<void> {
    return this.append(line).catch(() => undefined);
  }

  /** Lines that arrive during one sync to disk share the next. */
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

  private async open(): Promise<Opened> {
    const root = journalFolder();
    // A recursive mkdir reports a read-only disk as "no such file". A plain one gives the true cause.
    await mkdir(root, { recursive: true, mode: 0o700 }).catch(() => mkdir(root));
    await chmod(root, 0o700);
    const started = new Date().toISOString();
    const folder = await claim(root, started.replace(/[-:]|\..*/g, '').replace('T', '-'));
    await mkdir(path.join(folder, 'objects'), { mode: 0o700 });
    const file = await open(path.join(folder, JOURNAL_FILE), 'ax', 0o600);
    const start = {
      type: 'start',
      formatVersion: JOURNAL_FORMAT,
      started,
      command: this.command,
      cluster: await this.cluster(),
      host: hostname(),
      pid: process.pid,
    };
    await file.appendFile(`${JSON.stringify(start)}\n`);
    setInterval(() => void file.utimes(new Date(), new Date()).catch(() => undefined), HEARTBEAT).unref();
    this.run = path.basename(folder);
    return { folder, file };
  }
}

async function claim(root: string, name: string): Promise<string> {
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
