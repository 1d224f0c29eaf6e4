import { parseJson } from '../k8s/objects.ts';
import { endOfJson, MAX_DEPTH } from '../text/json.ts';
import { InputError, linesIn, type Document, type Limits } from './limits.ts';
import { yamlDocuments } from './yaml-documents.ts';

/**
 * As in kubectl, text that starts with `{` is read as a stream of JSON objects. If the first or second document is not
 * valid JSON, the rest of the text is read as YAML.
 */
export function* documentsIn(text: string, file: string, limits: Limits): Generator<Document, void> {
  limits.file = file;
  const visible = /\S/g;
  for (let [at, line, count] = [0, 1, 0]; ; count++) {
    visible.lastIndex = at;
    const start = visible.exec(text)?.index;
    if (start === undefined) return;
    line += linesIn(text.slice(at, start));
    const source = `${file}:${line}`;
    const json = text[start] === '{' ? text.slice(start, endOfObject(text, start, source, limits)) : '';
    const value = parseJson(json);
    if (value === undefined) {
      if (count > 1) throw new InputError(`${source}: expected another JSON object`);
      return yield* count === 0
        ? yamlDocuments(text, file, limits)
        : yamlDocuments(text.slice(start), file, limits, line);
    }
    yield { value, source };
    line += linesIn(json);
    at = start + json.length;
  }
}

function endOfObject(text: string, start: number, source: string, { values }: Limits): number {
  return endOfJson(text, start, (depth) => {
    values.spend(1);
    if (depth > MAX_DEPTH) throw new InputError(`${source}: the document is nested more than ${MAX_DEPTH} levels deep`);
  });
}
