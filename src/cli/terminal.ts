import { openSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { ReadStream } from 'node:tty';
import { Page, printable } from '../render/page.ts';

const WIDEST = 100;
/** Without a terminal, progress is a log, and gets a line only this often. */
const LOG_EVERY = 5000;

/** The two output streams and the keyboard. */
export class Terminal {
  private readonly keyboard: () => NodeJS.ReadableStream | undefined;
  private lines?: AsyncIterator<string>;
  private isLineOpen = false;
  private lastProgress = { at: 0, key: '' };

  /** `stdinIsFree`: false when standard input carries data, and prompts must use the terminal itself. */
  constructor(stdinIsFree: boolean) {
    let opened: NodeJS.ReadableStream | undefined;
    this.keyboard = (): NodeJS.ReadableStream | undefined =>
      (opened ??= stdinIsFree ? (process.stdin.isTTY ? process.stdin : undefined) : ownTerminal());
  }

  get canAsk(): boolean {
    return process.stderr.isTTY && this.keyboard() !== undefined;
  }

  print(stream: NodeJS.WriteStream, write: (page: Page) => void, trailer: string = ''): void {
    const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
    const colour = !NO_COLOR && ((stream.isTTY && TERM !== 'dumb') || Boolean(Number(FORCE_COLOR)));
    const page = new Page({
      width: stream.isTTY && stream.columns > 0 ? Math.min(stream.columns, WIDEST) : 80,
      colour,
    });
    write(page);
    const text = page.toString();
    this.clear();
    if (text) stream.write(text + trailer);
    this.lastProgress = { at: performance.now(), key: '' };
  }

  progress(text: string, key: string): void {
    const { stderr } = process;
    const since = performance.now() - this.lastProgress.at;
    if (stderr.isTTY && process.env.TERM !== 'dumb') {
      if (since < 100) return;
      const room = (stderr.columns || 80) - 5;
      const line = printable(text);
      stderr.write(`\r\x1b[K  … ${line.length > room ? `${line.slice(0, room - 27)}...${line.slice(-24)}` : line}`);
      this.isLineOpen = true;
    } else {
      if (since < (key === this.lastProgress.key ? 6 * LOG_EVERY : LOG_EVERY)) return;
      this.print(stderr, (page) => page.say(text, '  … '));
    }
    this.lastProgress = { at: performance.now(), key };
  }

  clear(): void {
    if (this.isLineOpen) process.stderr.write('\r\x1b[K');
    this.isLineOpen = false;
  }

  /** One typed line, or '' at the end of input. The terminal stays in its usual mode, so Ctrl-C is a signal. */
  async ask(question: string, signal: AbortSignal): Promise<string> {
    const input = this.keyboard();
    if (!input) return '';
    signal.throwIfAborted();
    this.clear();
    process.stderr.write(`${printable(question)} `);
    this.lines ??= createInterface({ input, terminal: false })[Symbol.asyncIterator]();
    const aborted = new Promise<undefined>((resolve) =>
      signal.addEventListener('abort', () => resolve(undefined), { once: true }),
    );
    const line = await Promise.race([this.lines.next(), aborted]);
    if (line?.done !== false) process.stderr.write('\n');
    signal.throwIfAborted();
    return line?.done === false ? line.value.trim().toLowerCase() : '';
  }
}

function ownTerminal(): NodeJS.ReadableStream | undefined {
  try {
    return new ReadStream(openSync(process.platform === 'win32' ? '\\\\.\\CONIN$' : '/dev/tty', 'r+'));
  } catch {
    return undefined;
  }
}
