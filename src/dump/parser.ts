// Parses one JSON or YAML output, within the limits, and names the line of an error.
import { load } from 'js-yaml-4';
import { CommandError, messageOf } from '../k8s/failure.ts';
import { linesIn } from '../manifests/limits.ts';
import { endOfJson, MAX_DEPTH } from '../text/json.ts';
import { ParseBudget } from '../text/parse-budget.ts';
import { count } from '../text/words.ts';
import { expandedSize, KUBECTL_YAML, yamlProblem } from '../text/yaml.ts';
import { LimitError, MAX_OBJECTS, MAX_VALUES, MAX_YAML_OBJECT, sizeOf, tooManyObjects } from './limits.ts';

/** One YAML document, as far as it has been found. */
export interface Block {
  readonly start: number;
  readonly keys: string[];
  /** Where each entry of `items` begins, or each entry of a document that is a list. */
  readonly items: number[];
  itemsEnd?: number;
  /** Whether the value of its last key is a list. Otherwise a line with a dash is part of a sentence. */
  isInList: boolean;
}

const YAML_OPTIONS = { ...KUBECTL_YAML, maxDepth: MAX_DEPTH };

export class Parser {
  private readonly text: string;
  private readonly file: string;
  private readonly firstLine: number;
  private readonly values: ParseBudget;

  constructor(text: string, file: string, firstLine: number) {
    this.firstLine = firstLine;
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
    return `${this.file}:${linesIn(this.text.slice(0, at)) + this.firstLine + more}`;
  }

  private damaged(at: number, problem: string, more?: number): Error {
    return new CommandError(
      `${this.where(at, more)}: ${problem}`,
      'The text may have been cut or wrapped when it was copied. Ask for the output as a file.',
    );
  }
}
