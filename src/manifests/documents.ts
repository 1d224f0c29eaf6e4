import { parseJson } from '../model/objects.ts';
import { BadDocument, DEEPEST, type Document } from './limits.ts';
import { yamlDocuments } from './yaml-documents.ts';

/** As in kubectl: text that opens with a brace is a stream of JSON objects, unless its first or second is not JSON. */
export function documentsIn(text: string): Document[] {
  const documents: Document[] = [];
  let line = 1;
  for (let at = 0; ;) {
    for (; /\s/.test(text[at] ?? ''); at++) if (text[at] === '\n') line++;
    if (at >= text.length) return documents;
    const end = text[at] === '{' ? endOfObject(text, at, line) : at;
    const source = text.slice(at, end);
    const value = parseJson(source);
    if (value === undefined) {
      if (documents.length > 1) throw new BadDocument(line, 'this is not a JSON object, and those before it are');
      return documents.length === 0 ? yamlDocuments(text) : [...documents, ...yamlDocuments(text.slice(at), line)];
    }
    documents.push({ value, line });
    line += source.split('\n').length - 1;
    at = end;
  }
}

function endOfObject(text: string, start: number, line: number): number {
  let depth = 0;
  for (let [at, quoted] = [start, false]; at < text.length; at++) {
    const character = text[at];
    if (character === '\\') at++;
    else if (character === '"') quoted = !quoted;
    else if (quoted) continue;
    else if ((character === '{' || character === '[') && ++depth > DEEPEST)
      throw new BadDocument(line, `it is nested more than ${DEEPEST} deep`);
    else if ((character === '}' || character === ']') && --depth === 0) return at + 1;
  }
  return text.length;
}
