import type { Manifest } from '../findings/context.ts';
import { fieldAt, isRecord, textAt } from '../k8s/objects.ts';
import { RESOURCE_POLICY, saysKeep } from '../snapshot/masking.ts';
import { documentsIn } from './documents.ts';
import { InputError, Limits } from './limits.ts';

/** Lists the objects in a file. Their content is dropped here, so that no value of a Secret stays in memory. */
export const manifestsIn = (text: string, file: string, limits: Limits = new Limits()): Manifest[] =>
  documentsIn(text, file, limits)
    .flatMap(({ value = null, source }) => (value === null ? [] : flatten(value, source, limits)))
    .toArray();

function flatten(value: unknown, source: string, limits: Limits, path: string = ''): Manifest[] {
  const invalid = (problem: string): Error => new InputError(`${source}: ${path || 'the document'} ${problem}`);
  if (!isRecord(value)) throw invalid('is not an object');
  const text = (...field: string[]): string | undefined => {
    const found = fieldAt(value, ...field) ?? '';
    if (typeof found !== 'string')
      throw invalid(`has a ${typeof found} as ${field.join('.')}. Put the value in quotes`);
    return found || undefined;
  };
  const [apiVersion, kind] = [text('apiVersion'), text('kind')];
  if (!kind) throw invalid('has no kind');
  if (Object.hasOwn(value, 'items')) {
    const items = value.items ?? [];
    if (!Array.isArray(items)) throw invalid('has an items field that is not a list');
    // The items of a PodList may leave out their kind.
    const typed = (item: unknown): unknown =>
      isRecord(item) && !item.kind && !item.apiVersion
        ? { ...item, apiVersion, kind: kind.replace(/List$/, '') }
        : item;
    return items.flatMap((item, index) =>
      flatten(typed(item), source, limits, `${path ? `${path}.` : ''}items[${index}]`),
    );
  }
  if (kind === 'List') return [];
  limits.objects.spend(1);
  if (!apiVersion || apiVersion.split('/').length > 2) throw invalid('has no valid apiVersion');
  const [name, namespace] = [text('metadata', 'name'), text('metadata', 'namespace')];
  if (!name && text('metadata', 'generateName'))
    throw invalid('has a generateName and no name. Remove it from the input, and delete the generated objects by name');
  if (!name) throw invalid('has no metadata.name');
  if ([name, namespace].some((each) => each !== undefined && /^\.\.?$|[/%]/.test(each)))
    throw invalid('has an invalid name or namespace');
  for (const map of ['labels', 'annotations']) {
    const entries = fieldAt(value, 'metadata', map) ?? {};
    if (!isRecord(entries)) throw invalid(`has a metadata.${map} field that is not a map`);
    for (const key of Object.keys(entries)) text('metadata', map, key);
  }
  const keep = saysKeep(textAt(value, 'metadata', 'annotations', RESOURCE_POLICY)) || undefined;
  const labels = ['ConfigMap', 'Secret'].includes(kind) ? fieldAt(value, 'metadata', 'labels') : undefined;
  return [{ apiVersion, kind, name, namespace, source, keep, labels: isRecord(labels) ? textsOf(labels) : undefined }];
}

const textsOf = (map: object): Record<string, string> =>
  Object.fromEntries(Object.entries(map).filter((entry): entry is [string, string] => typeof entry[1] === 'string'));
