import { defineScalarTag, loadAll, NOT_RESOLVED, YAMLException } from 'js-yaml';
import { messageOf } from '../model/failure.ts';
import { KUBECTL_YAML, withoutValues } from '../model/text-files.ts';
import { BadDocument, DEEPEST, MOST_EXPANDED, type Document } from './limits.ts';

/** Numbers to Go's YAML reader, and strings to YAML 1.2. Only their type matters here. */
const goNumber = defineScalarTag('!go/number', {
  implicit: true,
  identify: () => false,
  resolve: (source) =>
    /^[-+]?(0[bB][01_]+|0[xX][\da-fA-F_]+|0[oO][0-7_]+|\d[\d_]*(\.[\d_]*)?)$/.test(source) ? 0 : NOT_RESOLVED,
});

const OPTIONS = {
  ...KUBECTL_YAML,
  schema: KUBECTL_YAML.schema.withTags(goNumber),
  maxDepth: DEEPEST,
  maxTotalMergeKeys: MOST_EXPANDED,
};

/** How many characters may be parsed again for one document, while its loose lines are indented one by one. */
const REPARSE_BUDGET = 100_000_000;

/** Splits at separator lines before parsing, as kubectl does, so that an anchor never reaches the next document. */
export function yamlDocuments(text: string, firstLine: number = 1): Document[] {
  const documents: Document[] = [];
  const lines = text.split(/\r?\n/);
  for (let [start, index] = [0, 0]; index <= lines.length; index++) {
    const line = lines[index];
    if (line !== undefined && !line.startsWith('---')) continue;
    if (line !== undefined && !/^---\s*(#.*)?$/.test(line))
      throw new BadDocument(firstLine + index, 'only a comment may follow the document separator ---');
    const chunk = lines.slice(start, index);
    const content = chunk.findIndex((each) => !/^\s*(#|$)/.test(each));
    if (content >= 0) documents.push({ value: parse(chunk, firstLine + start), line: firstLine + start + content });
    start = index + 1;
  }
  return documents;
}

/** kubectl takes a quoted string or a closing bracket at any indentation. There it has no meaning, so we add what js-yaml wants. */
function parse(lines: string[], firstLine: number): unknown {
  let first: BadDocument | undefined;
  for (let spent = 0; ;) {
    const text = `${lines.join('\n')}\n`;
    try {
      const [value] = loadAll(text, OPTIONS);
      if (text.includes('*') && expandedSize(value, new Map()) > text.length + MOST_EXPANDED) {
        throw new BadDocument(
          firstLine,
          `its aliases expand to more than ${MOST_EXPANDED.toLocaleString('en-US')} values`,
        );
      }
      return value;
    } catch (error) {
      if (error instanceof BadDocument) throw error;
      const { reason, mark } = error instanceof YAMLException ? error : { reason: messageOf(error), mark: undefined };
      const at = mark?.line ?? 0;
      const isLoose = reason === 'deficient indentation';
      first ??= new BadDocument(
        firstLine + at,
        isLoose ? 'a quote or a bracket before this line is not closed' : withoutValues(reason),
      );
      spent += text.length + 1000;
      if (!isLoose || at >= lines.length || spent > REPARSE_BUDGET) throw first;
      lines[at] =
        ' '.repeat(8 + (/^ */.exec(lines[at] ?? '')?.[0].length ?? 0)) +
        (lines[at] ?? '').trimStart().padStart(lines[at]?.length ?? 0);
    }
  }
}

/** Aliases share objects, so this counts an expansion without making it. An anchor that contains itself is endless. */
function expandedSize(value: unknown, sizes: Map<object, number>): number {
  if (typeof value !== 'object' || value === null) return 1;
  if (!sizes.has(value)) {
    sizes.set(value, Infinity);
    sizes.set(
      value,
      Object.values(value).reduce((sum: number, each) => sum + expandedSize(each, sizes), 1),
    );
  }
  return sizes.get(value) ?? 1;
}
