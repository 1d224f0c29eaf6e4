import type { Manifest } from '../model/context.ts';
import { CommandError } from '../model/failure.ts';
import { fieldAt, isRecord, textAt } from '../model/objects.ts';
import { RESOURCE_POLICY, saysKeep } from '../model/secrets.ts';
import { documentsIn } from './documents.ts';
import { BadDocument } from './limits.ts';

/** The objects that a file names. Nothing else of them is kept, so no Secret's value goes any further. */
export function manifestsIn(text: string, file: string): Manifest[] {
  try {
    return documentsIn(text).flatMap(({ value, line }) =>
      value === null || value === undefined ? [] : flatten(value, line, `${file}:${line}`),
    );
  } catch (error) {
    if (!(error instanceof BadDocument)) throw error;
    throw new CommandError(`${file}:${error.line}: ${error.message}`, 'Nothing was deleted.');
  }
}

function flatten(value: unknown, line: number, source: string, path: string = ''): Manifest[] {
  const bad = (problem: string): BadDocument => new BadDocument(line, `${path || 'the document'} ${problem}`);
  if (!isRecord(value)) throw bad('is not an object');
  const text = (...field: string[]): string | undefined => {
    const found = fieldAt(value, ...field) ?? '';
    if (typeof found !== 'string') throw bad(`has a ${typeof found} as ${field.join('.')}; put it in quotes`);
    return found || undefined;
  };
  const [apiVersion, kind] = [text('apiVersion'), text('kind')];
  if (!kind) throw bad('has no kind');
  if (Object.hasOwn(value, 'items')) {
    const items = value.items ?? [];
    if (!Array.isArray(items)) throw bad('has items that are not a list');
    // The items of a PodList need not say that they are Pods.
    const typed = (item: unknown): unknown =>
      isRecord(item) && !item.kind && !item.apiVersion
        ? { ...item, apiVersion, kind: kind.replace(/List$/, '') }
        : item;
    return items.flatMap((item, index) =>
      flatten(typed(item), line, source, `${path ? `${path}.` : ''}items[${index}]`),
    );
  }
  if (kind === 'List') return [];
  if (!apiVersion || apiVersion.split('/').length > 2) throw bad('has no valid apiVersion');
  const [name, namespace] = [text('metadata', 'name'), text('metadata', 'namespace')];
  if (!name && text('metadata', 'generateName'))
    throw bad('has only a generateName, which names no one object; leave it out, and delete what it made by name');
  if (!name) throw bad('has no metadata.name');
  if ([name, namespace].some((each) => each !== undefined && /^\.\.?$|[/%]/.test(each)))
    throw bad('has a name or a namespace that no object can have');
  for (const map of ['labels', 'annotations']) {
    const entries = fieldAt(value, 'metadata', map) ?? {};
    if (!isRecord(entries)) throw bad(`has metadata.${map} that are not a map`);
    for (const key of Object.keys(entries)) text('metadata', map, key);
  }
  const keep = saysKeep(textAt(value, 'metadata', 'annotations', RESOURCE_POLICY));
  const labels = ['ConfigMap', 'Secret'].includes(kind) ? fieldAt(value, 'metadata', 'labels') : undefined;
  return [
    {
      apiVersion,
      kind,
      name,
      namespace,
      source,
      keep: keep || undefined,
      labels: isRecord(labels) ? textsOf(labels) : undefined,
    },
  ];
}

const textsOf = (map: object): Record<string, string> =>
  Object.fromEntries(Object.entries(map).filter((entry): entry is [string, string] => typeof entry[1] === 'string'));
