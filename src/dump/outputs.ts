// Finds the JSON and YAML in a text as people save it: joined, with prompts, code fences and sentences in between.
import { load } from 'js-yaml-4';
import stripAnsi from 'strip-ansi';
import { CommandError, messageOf } from '../k8s/failure.ts';
import { linesIn } from '../manifests/limits.ts';
import { endOfJson, MAX_DEPTH } from '../text/json.ts';
import { ParseBudget } from '../text/parse-budget.ts';
import { count } from '../text/words.ts';
import { expandedSize, KUBECTL_YAML, yamlProblem } from '../text/yaml.ts';
import { LimitError, MAX_OBJECTS, MAX_VALUES, MAX_YAML_OBJECT, sizeOf, tooManyObjects } from './limits.ts';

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
export function withoutDecoration(given: string): string {
  const text = stripAnsi(given)
    .replace(/\r+\n?/g, '\n')
    .replaceAll('\ufeff', '')
    .replaceAll('\u00a0', ' ');
  // A forum indents or quotes every line of a block.
  const margin = /^([ \t>]*)(?:(?:- )?(?:apiVersion|kind):|[{[] *$|NAME(?:SPACE)? {2}|Name: {2})/m.exec(text)?.[1];
  return margin ? text.replace(new RegExp(`^(${margin}|${margin.trimEnd()}$)`, 'gm'), '') : text;
}

/** One YAML document, as far as it has been found. */
interface Block {
  readonly start: number;
  readonly keys: string[];
  /** Where each entry of `items` begins, or each entry of a document that is a list. */
  readonly items: number[];
  itemsEnd?: number;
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
  if (!/metadata|kind|^\s*\[/.test(text)) return;
  const parser = new Parser(text, file);
  const lines = /(?<=^|\n)[^\s][^\n]{0,2000}/g;
  let [block, command]: [Block?, string?] = [];
  function* close(end: number): Generator<Output, void> {
    const value = block && parser.yaml(block, end);
    block = undefined;
    if (value === undefined) return;
    yield { value, command, isYaml: true };
    command = undefined;
  }
  for (let match; (match = lines.exec(text));) {
    const [[line], at] = [match, match.index];
    const key = KEY.exec(line)?.[1];
    if (key !== undefined) {
      if (block && startsAnother(block, key)) yield* close(at);
      block ??= { start: at, keys: [], items: [] };
      if (block.keys.at(-1) === 'items') block.itemsEnd = at;
      block.keys.push(key);
    } else if (ITEM.test(line) && (block ?? /^- [a-z]\w*:/.test(line))) {
      block ??= { start: at, keys: [], items: [] };
      if ((block.keys.at(-1) ?? 'items') === 'items' && block.items.push(at) > MAX_OBJECTS) throw tooManyObjects(file);
    } else if (JSON_START.test(line)) {
      yield* close(at);
      // Two outputs can share a line, if the first one has no final line break.
      for (
        let start = at;
        JSON_START.test(text.slice(start, start + 100)) && start < text.length;
        command = undefined
      ) {
        const { value, end } = parser.json(start);
        if (value !== undefined) yield { value, command };
        lines.lastIndex = start = end;
      }
    } else if (!line.startsWith('#') || COMMAND.test(line)) {
      yield* close(at);
      command = COMMAND.exec(line)?.[1]?.trim() ?? command;
    }
  }
  yield* close(text.length);
}

const YAML_OPTIONS = { ...KUBECTL_YAML, maxDepth: MAX_DEPTH };

class Parser {
  private readonly text: string;
  private readonly file: string;
  private readonly values: ParseBudget;

  constructor(text: string, file: string) {
    this.text = text;
    this.file = file;
    this.values = new ParseBudget(
      MAX_VALUES,
      () => new LimitError(`${file} has more than ${count(MAX_VALUES, 'value')}`),
    );
  }

  json(start: number): { value: unknown; end: number } {
    const itemDepth = this.text[start] === '[' ? 2 : 3;
    let entries = 0;
    const end = endOfJson(this.text, start, (depth) => {
      if (depth === itemDepth && ++entries > MAX_OBJECTS) throw tooManyObjects(this.file);
      this.values.spend(depth > 0 ? 3 : 1);
      if (depth > MAX_DEPTH) throw this.damaged(start, `it is nested more than ${MAX_DEPTH} levels deep`);
    });
    const json = this.text.slice(start, end);
    try {
      return { value: JSON.parse(json), end };
    } catch (error) {
      if (!/"(apiVersion|metadata|formatVersion)"/.test(json)) return { value: undefined, end };
      // The parser's own message can quote the text, which may be a Secret's value.
      const position = Number(/position (\d+)/.exec(messageOf(error))?.[1] ?? 0);
      const isCut = end === this.text.length && (position === 0 || position >= json.trimEnd().length);
      throw this.damaged(start + position, isCut ? 'the JSON is cut off' : 'this is not valid JSON');
    }
  }

  /** Undefined for text that only looks like YAML. A long list is parsed item by item, which needs far less memory. */
  yaml({ start, keys, items, itemsEnd }: Block, end: number): unknown {
    const [first] = items;
    const mayBeObject =
      keys.length > 0
        ? keys.some((key) => /^(apiVersion|kind|items|metadata)$/.test(key))
        : /^[- ] (apiVersion|metadata):/m.test(this.text.slice(start, end));
    if (!mayBeObject) return undefined;
    if (first === undefined || end - start <= 2 ** 20) return this.part(start, end);
    const last = itemsEnd ?? end;
    const all = items.flatMap((at, index) => this.part(at, items[index + 1] ?? last));
    return keys.length > 0 ? Object.assign({}, this.part(start, first), this.part(last, end), { items: all }) : all;
  }

  private part(start: number, end: number): unknown {
    if (end - start > MAX_YAML_OBJECT)
      throw new LimitError(`${this.where(start)}: one YAML object is larger than ${sizeOf(MAX_YAML_OBJECT)}`);
    // A support bundle puts this word in place of a value. Without quotes, YAML would take it for an alias.
    const part = this.text
      .slice(start, end)
      .replace(/(?<=(?::|^ *-) )\*{3}HIDDEN\*{3}.*/gm, (value) => JSON.stringify(value));
    let value: unknown;
    try {
      value = load(part, YAML_OPTIONS);
    } catch (error) {
      const { line = 1, reason } = yamlProblem(error);
      throw this.damaged(start, reason, line - 1);
    }
    this.values.spend(expandedSize(value, new Map()));
    return value;
  }

  private where(at: number, more: number = 0): string {
    return `${this.file}:${linesIn(this.text.slice(0, at)) + 1 + more}`;
  }

  private damaged(at: number, problem: string, more?: number): Error {
    return new CommandError(
      `${this.where(at, more)}: ${problem}`,
      'The text may have been cut or wrapped when it was copied. Ask for the output as a file.',
    );
  }
}
