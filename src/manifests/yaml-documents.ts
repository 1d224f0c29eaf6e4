import { loadAll } from 'js-yaml-4';
import { KUBECTL_YAML, scalarType, yamlProblem } from '../text/yaml.ts';
import { InputError, MAX_DEPTH, MAX_EXPANDED, type Document } from './limits.ts';

/** kubectl reads these as numbers, and YAML 1.2 as strings. Only their type matters here. */
const GO_NUMBER = /^[-+]?(0[bB][01_]+|0[xX][\da-fA-F_]+|0[oO][0-7_]+|\d[\d_]*(\.[\d_]*)?|\.\d+([eE][-+]?\d+)?)$/;

const OPTIONS = {
  ...KUBECTL_YAML,
  schema: KUBECTL_YAML.schema.extend({ implicit: [scalarType('go-number', GO_NUMBER, () => 0)] }),
  maxDepth: MAX_DEPTH,
  maxTotalMergeKeys: MAX_EXPANDED,
};

/** Splits at separator lines before parsing, as kubectl does, so that a document cannot use an anchor of another document. */
export function yamlDocuments(text: string, file: string, firstLine: number = 1): Document[] {
  const documents: Document[] = [];
  const lines = text.split(/\r?\n/);
  for (let [start, index] = [0, 0]; index <= lines.length; index++) {
    const line = lines[index];
    if (line !== undefined && !line.startsWith('---')) continue;
    if (line !== undefined && !/^---\s*(#.*)?$/.test(line))
      throw new InputError(`${file}:${firstLine + index}: only a comment may follow the document separator ---`);
    const chunk = lines.slice(start, index);
    const content = chunk.findIndex((each) => !/^\s*(#|$)/.test(each));
    const source = `${file}:${firstLine + start + content}`;
    if (content >= 0) documents.push({ value: parse(chunk, file, firstLine + start), source });
    start = index + 1;
  }
  return documents;
}

function parse(lines: readonly string[], file: string, firstLine: number): unknown {
  const text = `${lines.join('\n')}\n`;
  try {
    const [value] = loadAll(text, null, OPTIONS);
    if (text.includes('*') && expandedSize(value, new Map()) > text.length + MAX_EXPANDED)
      throw new Error(`its aliases expand to more than ${MAX_EXPANDED.toLocaleString('en-US')} values`);
    return value;
  } catch (error) {
    const { line = 1, reason } = yamlProblem(error);
    throw new InputError(`${file}:${firstLine + Math.min(line, lines.length) - 1}: ${reason}`);
  }
}

/** Counts the values that aliases would expand to, without expanding them. An anchor that contains itself is infinite. */
function expandedSize(value: unknown, sizes: Map<object, number>): number {
  if (typeof value !== 'object' || value === null) return 1;
  if (!sizes.has(value)) {
    sizes.set(value, Infinity);
    const size = Object.values(value).reduce((sum: number, each) => sum + expandedSize(each, sizes), 1);
    sizes.set(value, size);
  }
  return sizes.get(value) ?? 1;
}
