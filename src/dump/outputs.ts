// Finds the JSON and YAML in a text as people save it: joined, with prompts, code fences and sentences in between.
import stripAnsi from 'strip-ansi';
import { linesIn } from '../manifests/limits.ts';
import { MAX_OBJECTS, tooManyObjects } from './limits.ts';
import { Parser, type Block } from './parser.ts';

export interface Output {
  readonly value: unknown;
  /** The kubectl command that stands above it. */
  readonly command?: string;
  readonly isYaml?: boolean;
}

const JSON_START = /^(\{\s*("|\}|$)|\[\s*(\{|\]|$))/;
const KEY = /^(?!error:)([a-z]\w*):(?=\s|$)/;
/** No object has this many fields at its top level. */
const MOST_KEYS = 100;
const ITEM = /^-(\s|$)/;
export const COMMAND =
  /(?:^|[\s$#>%/\\`])((?:kubectl|kubecolor|oc|k)(?:\.exe)? (?:\S+ ){0,12}?(?:get|describe) [^`|>]*)/;

/** Removes what an editor, a terminal or a web page adds to the whole text. */
export const withoutDecoration = (text: string): string =>
  stripAnsi(text)
    .replace(/\r+\n?/g, '\n')
    .replaceAll('\ufeff', '')
    .replaceAll('\u00a0', ' ');

/** A forum indents or quotes every line of a block. Undefined if the first output in this text has no such margin. */
export function withoutMargin(text: string): string | undefined {
  const margin = /^([ \t>]*)(?:(?:- )?(?:apiVersion|kind):|[{[] *$|NAME(?:SPACE)? {2}|Name: {2})/m.exec(text)?.[1];
  return margin ? text.replace(new RegExp(`^(${margin}|${margin.trimEnd()}$)`, 'gm'), '') : undefined;
}

/** kubectl writes no `---` between two outputs. It sorts the keys of each, so a new output also shows in their order. */
function startsAnother({ keys, items }: Block, key: string): boolean {
  if (keys.length === 0) return items.length > 0;
  const isSorted = keys.every((each, index) => index === 0 || (keys[index - 1] ?? '') < each);
  return (
    keys.length >= MOST_KEYS ||
    keys.includes(key) ||
    (isSorted && key < 'apiVersion' && keys.includes('apiVersion') && keys.includes('kind'))
  );
}

export function* outputsIn(text: string, file: string): Generator<Output, void> {
  if (/metadata|kind|formatVersion|^\s*\[/.test(text)) yield* new Splitter(text, file).outputs();
}

/** Finds the outputs by the lines that begin in the first column. */
class Splitter {
  private readonly text: string;
  private readonly file: string;
  private readonly parser: Parser;
  private block?: Block;
  private command?: string;
  /** Where the text begins that belongs to no output yet. */
  private gap = 0;

  /** `firstLine` is set for a part of a file whose margin has been removed. */
  constructor(text: string, file: string, firstLine: number = 1, command?: string) {
    this.text = text;
    this.file = file;
    this.parser = new Parser(text, file, firstLine);
    this.command = command;
  }

  *outputs(hasMargins: boolean = true): Generator<Output, void> {
    const { text } = this;
    // kubectl indents by two spaces, so a line with one space is a prompt.
    const lines = /(?<=^|\n) ?\S[^\n]{0,2000}/g;
    for (let match; (match = lines.exec(text));) {
      const [[line], at] = [match, match.index];
      const key = KEY.exec(line)?.[1];
      const isItem = ITEM.test(line) && (this.block?.isInList ?? /^- [a-z]\w*:/.test(line));
      const isComment = line.startsWith('#') && !COMMAND.test(line);
      if (this.block ? isComment : /^[ >]/.test(line) && hasMargins) {
        if (!this.block) this.command = COMMAND.exec(line)?.[1]?.trim() ?? this.command;
        continue;
      }
      if (!this.block || (key === undefined ? !isItem : startsAnother(this.block, key)))
        yield* this.close(at, hasMargins);
      if (key !== undefined || isItem) this.extend(at, key);
      else if (JSON_START.test(line)) lines.lastIndex = yield* this.json(at);
      else this.command = COMMAND.exec(line)?.[1]?.trim() ?? this.command;
      this.gap = /^[ >]/.test(line) ? at : lines.lastIndex;
    }
    yield* this.close(text.length, hasMargins);
  }

  private extend(at: number, key: string | undefined): void {
    const block = (this.block ??= { start: at, keys: [], items: [], isInList: true });
    const isInItems = (block.keys.at(-1) ?? 'items') === 'items';
    if (key === undefined) {
      if (isInItems && block.items.push(at) > MAX_OBJECTS) throw tooManyObjects(this.file);
      return;
    }
    if (isInItems && block.keys.length > 0) block.itemsEnd = at;
    block.keys.push(key);
    block.isInList = /^\w+:(\s|#.*)*\n-\s/.test(this.text.slice(at, at + 300));
  }

  /** Two outputs can share a line, if the first one has no final line break. Returns where the last one ends. */
  private *json(at: number): Generator<Output, number> {
    while (at < this.text.length && JSON_START.test(this.text.slice(at, at + 100))) {
      const { value, end } = this.parser.json(at);
      if (value !== undefined) yield { value, command: this.command };
      [at, this.command] = [end, undefined];
    }
    return at;
  }

  /** Ends the YAML document, or else the indented or quoted text, that reaches up to `end`. */
  private *close(end: number, hasMargins: boolean): Generator<Output, void> {
    const { block, command, text, gap } = this;
    this.block = undefined;
    const inner = block || !hasMargins ? undefined : withoutMargin(text.slice(gap, end));
    const value = block && this.parser.yaml(block, end);
    if (inner) yield* new Splitter(inner, this.file, linesIn(text.slice(0, gap)) + 1, command).outputs(false);
    if (value !== undefined) yield { value, command, isYaml: true };
    if (inner ?? value) this.command = undefined;
  }
}
