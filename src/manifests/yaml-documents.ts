import { loadAll } from 'js-yaml-4';
import { MAX_DEPTH } from '../text/json.ts';
import { expandedSize, KUBECTL_YAML, scalarType, yamlProblem } from '../text/yaml.ts';
import { InputError, linesIn, MAX_EXPANDED, MAX_YAML_DOCUMENT, type Document, type Limits } from './limits.ts';

/** kubectl reads these as numbers, and YAML 1.2 as strings. Only their type matters here. */
const GO_NUMBER = /^[-+]?(0[bB][01_]+|0[xX][\da-fA-F_]+|0[oO][0-7_]+|\d[\d_]*(\.[\d_]*)?|\.\d+([eE][-+]?\d+)?)$/;

const OPTIONS = {
  ...KUBECTL_YAML,
  schema: KUBECTL_YAML.schema.extend({ implicit: [scalarType('go-number', GO_NUMBER, () => 0)] }),
  maxDepth: MAX_DEPTH,
  maxTotalMergeKeys: MAX_EXPANDED,
};

/** These are counted before parsing. The parser joins a text from one piece for each line and for each escape. */
const PIECES = /\r?\n|\r|\\|''|[[{]|- (?=-)/g;

/** What each counts as, by the time and the memory that it takes. A line counts as one. */
const COST_OF_DOCUMENT = 10;
const COST_OF_COLLECTION = 3;
const COST_OF_SCALAR = 0.5;

/** Splits at separator lines before parsing, as kubectl does, so that a document cannot use an anchor of another document. */
export function* yamlDocuments(
  input: string,
  file: string,
  limits: Limits,
  firstLine: number = 1,
): Generator<Document, void> {
  limits.values.spendOn(input, PIECES);
  // A carriage return alone ends a line in YAML. Without this, all documents after the first would be skipped.
  const text = input.replaceAll(/\r(?!\n)/g, '\n');
  const separators = /(?<=^|\n)---[^\n]*\n?/g;
  for (let [start, line] = [0, firstLine]; ;) {
    const separator = separators.exec(text);
    const chunk = text.slice(start, separator?.index);
    const lines = linesIn(chunk);
    if (separator && !/^---\s*(#[^\n]*\s*)?$/.test(separator[0]))
      throw new InputError(`${file}:${line + lines}: only a comment may follow the document separator ---`);
    const content = chunk.search(/(?<=^|\n)[^\S\n]*[^\s#]/);
    if (content >= 0)
      yield { value: parse(chunk, file, line, limits), source: `${file}:${line + linesIn(chunk.slice(0, content))}` };
    if (!separator) return;
    [start, line] = [separators.lastIndex, line + lines + 1];
  }
}

function parse(chunk: string, file: string, firstLine: number, { values, aliases }: Limits): unknown {
  if (chunk.length > MAX_YAML_DOCUMENT)
    throw new InputError(`${file}:${firstLine}: one YAML document is larger than ${MAX_YAML_DOCUMENT / 2 ** 20} MiB`);
  values.spend(COST_OF_DOCUMENT);
  const hasAliases = chunk.includes('*');
  const sizes = new Map<object, number>();
  const listener = (event: string, { kind, result }: { kind: string | null; result: unknown }): void => {
    if (event !== 'close') return;
    values.spend(kind === 'sequence' || kind === 'mapping' ? COST_OF_COLLECTION : COST_OF_SCALAR);
    // An alias is a node without a kind of its own.
    if (hasAliases && kind === null && typeof result === 'object' && result) aliases.spend(expandedSize(result, sizes));
  };
  try {
    const [value] = loadAll(chunk, null, { ...OPTIONS, listener });
    // An alias inside its own anchor was counted while that anchor was still incomplete.
    if (sizes.size > 0 && expandedSize(value, new Map()) === Infinity) aliases.spend(Infinity);
    return value;
  } catch (error) {
    const { line = 1, reason } = yamlProblem(error);
    const last = linesIn(chunk) + Number(!chunk.endsWith('\n'));
    throw error instanceof InputError
      ? error
      : new InputError(`${file}:${firstLine + Math.min(line, last) - 1}: ${reason}`);
  }
}
