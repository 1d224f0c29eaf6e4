import { parseJson } from '../k8s/objects.ts';
import { InputError, MAX_DEPTH, type Document } from './limits.ts';
import { yamlDocuments } from './yaml-documents.ts';

/**
 * As in kubectl, text that starts with `{` is read as a stream of JSON objects. If the first or second document is not
 * valid JSON, the rest of the text is read as YAML.
 */
export function documentsIn(text: string, file: string): Document[] {
  const documents: Document[] = [];
  let line = 1;
  for (let at = 0; ;) {
    for (; /\s/.test(text[at] ?? ''); at++) if (text[at] === '\n') line++;
    if (at >= text.length) return documents;
    const source = `${file}:${line}`;
    const json = text[at] === '{' ? text.slice(at, endOfObject(text, at, source)) : '';
    const value = parseJson(json);
    if (value === undefined) {
      if (documents.length > 1) throw new InputError(`${source}: expected another JSON object`);
      if (documents.length === 0) return yamlDocuments(text, file);
      return [...documents, ...yamlDocuments(text.slice(at), file, line)];
    }
    documents.push({ value, source });
    line += json.split('\n').length - 1;
    at += json.length;
  }
}

function endOfObject(text: string, start: number, source: string): number {
  let depth = 0;
  for (let [at, quoted] = [start, false]; at < text.length; at++) {
    const character = text[at];
    if (character === '\\') at++;
    else if (character === '"') quoted = !quoted;
    else if (quoted) continue;
    else if ((character === '{' || character === '[') && ++depth > MAX_DEPTH)
      throw new InputError(`${source}: the document is nested more than ${MAX_DEPTH} levels deep`);
    else if ((character === '}' || character === ']') && --depth === 0) return at + 1;
  }
  return text.length;
}
