import { linesIn } from '../manifests/limits.ts';
import { parseSavedLog } from '../snapshot/log-lines.ts';
import { keyOf } from '../snapshot/query.ts';
import type { LogOrigin } from './layouts.ts';

const MOST_LINES = 2000;
const TAIL = 256 * 1024;
/** When this much is kept, only the last few lines of each further log are. After twice as much, none are. */
const MOST_KEPT = 256 * 2 ** 20;
const SHORT_TAIL = 4096;

const START = /(?<=^|\n)==== START logs for container \S+ of pod \S+ ====\n/g;
/** A log whose last line has no line break continues directly with this banner. */
const END = /==== END logs for container (\S+) of pod ([^/\s]+)\/(\S+) ====/g;

/** Keeps the end of each log in a dump. A log is parsed and masked only when a rule asks for it. */
export class SavedLogs {
  readonly byQuery = new Map<string, () => unknown>();
  private kept = 0;

  async addStream(stream: AsyncIterable<Buffer>, of: LogOrigin | undefined): Promise<void> {
    const most = this.tailSize;
    const chunks: Buffer[] = [];
    let [size, total] = [0, 0];
    for await (const chunk of stream) {
      chunks.push(chunk);
      [size, total] = [size + chunk.length, total + chunk.length];
      while (chunks[0] && size - chunks[0].length >= most) size -= chunks.shift()?.length ?? 0;
    }
    const tail = Buffer.concat(chunks)
      .subarray(Math.max(0, size - most))
      .toString();
    const text = total > most ? withoutFirstLine(tail) : tail;
    if (of) this.add(of, text);
    else this.takeFrom(text.replaceAll('\r\n', '\n'), true);
  }

  /** Takes the logs out of the output of `kubectl cluster-info dump`, and leaves an empty line for each of their lines. */
  takeFrom(text: string, isTail: boolean = false): string {
    const rest: string[] = [];
    let at = 0;
    for (;;) {
      START.lastIndex = at;
      const start = START.exec(text);
      END.lastIndex = isTail ? at : START.lastIndex;
      const end = (start ?? isTail) ? END.exec(text) : null;
      if (!end) return rest.join('') + text.slice(at, start?.index);
      const hasStart = start !== null && start.index < end.index;
      const log = text.slice(hasStart ? START.lastIndex : at, end.index);
      const [, container = '', namespace = '', pod = ''] = end;
      const most = this.tailSize;
      this.add({ namespace, pod, container }, log.length > most ? withoutFirstLine(log.slice(log.length - most)) : log);
      rest.push(text.slice(at, start?.index), '\n'.repeat(linesIn(log) + 1));
      at = END.lastIndex;
    }
  }

  private get tailSize(): number {
    return this.kept < MOST_KEPT ? TAIL : this.kept < 2 * MOST_KEPT ? SHORT_TAIL : 0;
  }

  private add(of: LogOrigin, text: string): void {
    const key = keyOf({ ask: 'log', ...of });
    if (this.tailSize === 0 || (text === '' && this.byQuery.has(key))) return;
    this.kept += text.length;
    this.byQuery.set(key, () => parseSavedLog(text.split('\n').slice(-MOST_LINES).join('\n')));
    // Some tools save only the current log. For a container that waits for its restart, that is the run that failed.
    const previous = keyOf({ ask: 'log', ...of, previous: true });
    if (!this.byQuery.has(previous)) this.byQuery.set(previous, () => []);
  }
}

/** The first line of a tail may be cut in the middle of a credential, which would then not be recognized. */
const withoutFirstLine = (tail: string): string => tail.replace(/^[^\n]*/, '');
