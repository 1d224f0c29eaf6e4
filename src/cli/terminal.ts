import { once } from 'node:events';
import { openSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { ReadStream } from 'node:tty';
import { styleText } from 'node:util';
import { Page, printable } from '../render/page.ts';

const MAX_WIDTH = 100;
/** Without a terminal, each progress message is a new line. This is the shortest time between two lines. */
const LOG_INTERVAL = 5000;

/** Prints pages and progress, and reads the user's answers. */
export class Terminal {
  /** If this is set, a page prints only the first of many causes, and then this command. */
  fullCommand?: string;
  private readonly keyboard: () => NodeJS.ReadableStream | undefined;
  private lines?: AsyncIterator<string>;
  private hasProgressLine = false;
  private isAsking = false;
  private lastProgress = { at: 0, key: '' };

  /** `stdinIsFree` is false when standard input carries data. Prompts then open the terminal device directly. */
  constructor(stdinIsFree: boolean) {
    let opened: NodeJS.ReadableStream | undefined;
    this.keyboard = (): NodeJS.ReadableStream | undefined =>
      (opened ??= stdinIsFree ? (process.stdin.isTTY ? process.stdin : undefined) : openTerminal());
  }

  get canAsk(): boolean {
    return process.stderr.isTTY && this.keyboard() !== undefined;
  }

  print(stream: NodeJS.WriteStream, write: (page: Page) => void, trailer: string = ''): void {
    // styleText adds nothing to the text if the stream does not support colour, or if NO_COLOR is set.
    const colour = styleText('red', 'x', { stream }) !== 'x';
    const page = new Page({ width: Math.min(stream.columns || 80, MAX_WIDTH), colour, fullCommand: this.fullCommand });
    write(page);
    const text = page.toString();
    this.clear();
    if (text) stream.write(text + trailer);
    this.lastProgress = { at: performance.now(), key: '' };
  }

  /** Work that ends soon after this call shows no progress. */
  startProgress(): void {
    this.lastProgress = { at: performance.now(), key: '' };
  }

  progress(text: string, key: string): void {
    // A list that was started early can still be running.
    if (this.isAsking) return;
    const { stderr } = process;
    const since = performance.now() - this.lastProgress.at;
    if (stderr.isTTY && process.env.TERM !== 'dumb') {
      if (since < 100) return;
      const room = (stderr.columns || 80) - 5;
      const line = printable(text);
      stderr.write(`\r\x1b[K  … ${line.length > room ? `${line.slice(0, room - 27)}...${line.slice(-24)}` : line}`);
      this.hasProgressLine = true;
    } else {
      if (since < (key === this.lastProgress.key ? 6 * LOG_INTERVAL : LOG_INTERVAL)) return;
      this.print(stderr, (page) => page.say(text, '  … '));
    }
    this.lastProgress = { at: performance.now(), key };
  }

  log(line: string): void {
    this.clear();
    process.stderr.write(`${printable(line)}\n`);
  }

  clear(): void {
    if (this.hasProgressLine) process.stderr.write('\r\x1b[K');
    this.hasProgressLine = false;
  }

  /** Returns one line, or '' at the end of input. The terminal is not put in raw mode, so Ctrl-C still sends SIGINT. */
  async ask(question: string, signal: AbortSignal): Promise<string> {
    const input = this.keyboard();
    if (!input) return '';
    signal.throwIfAborted();
    this.clear();
    process.stderr.write(`${printable(question)} `);
    this.lines ??= createInterface({ input, terminal: false })[Symbol.asyncIterator]();
    this.isAsking = true;
    const line = await Promise.race([this.lines.next(), once(signal, 'abort').then(() => undefined)]);
    this.isAsking = false;
    if (line?.done !== false) process.stderr.write('\n');
    signal.throwIfAborted();
    return line?.done === false ? line.value.trim().toLowerCase() : '';
  }
}

function openTerminal(): NodeJS.ReadableStream | undefined {
  try {
    return new ReadStream(openSync(process.platform === 'win32' ? '\\\\.\\CONIN$' : '/dev/tty', 'r+'));
  } catch {
    return undefined;
  }
}
