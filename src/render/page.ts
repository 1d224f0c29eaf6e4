import picocolors from 'picocolors';
import stripAnsi from 'strip-ansi';
import wrapAnsi from 'wrap-ansi';
import { UNPRINTABLE } from '../findings/commands.ts';
import type { Advice } from '../findings/finding.ts';

export type Colours = ReturnType<typeof picocolors.createColors>;

export interface Style {
  readonly width: number;
  readonly colour: boolean;
  /** The command that prints every cause. Without it, the page itself has every cause. */
  readonly fullCommand?: string;
}

const escaped = (character: string): string =>
  character.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** Escapes the characters that a terminal would act on. The escapes are valid in JSON strings too. */
export const printable = (text: string): string =>
  text.replace(UNPRINTABLE, (character) => (character === '\n' ? '\\n' : escaped(character)));

/** The same, but it keeps line breaks. */
export const printableLines = (text: string): string => text.split('\n').map(printable).join('\n');

/** Ends advice with a colon, because a command follows it. */
export const leadIn = (text: string): string => (text.endsWith('?') ? text : `${text.replace(/\.$/, '')}:`);

/** Lines of output. Every method escapes its text, so nothing reaches the terminal raw. */
export class Page {
  readonly paint: Colours;
  readonly width: number;
  readonly fullCommand?: string;
  private readonly lines: string[] = [];

  constructor({ width, colour, fullCommand }: Style) {
    this.fullCommand = fullCommand;
    this.width = width;
    this.paint = picocolors.createColors(colour);
  }

  /** How many lines `write` would add. */
  linesOf(write: (page: Page) => void): number {
    const draft = new Page({ width: this.width, colour: false });
    write(draft);
    return draft.lines.length;
  }

  /** Wraps the text and indents it to the width of the prefix. The prefix is not escaped, so it may be coloured. */
  say(text: string, prefix: string = '', tint: (text: string) => string = String): void {
    const indent = stripAnsi(prefix).length;
    const wrapped = wrapAnsi(printable(text), Math.max(20, this.width - indent), { hard: true }).split('\n');
    for (const [index, line] of wrapped.entries())
      this.lines.push((index === 0 ? prefix : ' '.repeat(indent)) + tint(line));
  }

  comment(text: string, tint: (text: string) => string = String): void {
    for (const line of wrapAnsi(printable(text), Math.max(20, this.width - 2), { hard: true }).split('\n'))
      this.lines.push(tint(`# ${line}`));
  }

  /** A line that is never wrapped, so that it can be copied. */
  verbatim(text: string, prefix: string = '', tint: (text: string) => string = String): void {
    this.lines.push(prefix + tint(printable(text)));
  }

  /** Paragraphs beside a heading. */
  under(heading: string, paragraphs: readonly Advice[]): void {
    let prefix = `  ${this.paint.dim(heading.padEnd(10))}`;
    let previous: string | undefined;
    for (const { text, command } of paragraphs) {
      if (text !== previous) this.say(command ? leadIn(text) : text, prefix);
      if (command) this.verbatim(command, ' '.repeat(14), this.paint.cyan);
      [prefix, previous] = [' '.repeat(12), text];
    }
  }

  gap(): void {
    if (this.lines.length > 0 && this.lines.at(-1) !== '') this.lines.push('');
  }

  toString(): string {
    return this.lines.length > 0 ? `${this.lines.join('\n').trimEnd()}\n` : '';
  }
}
