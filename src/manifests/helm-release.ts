// Reduces a Helm record to names and statuses, before it enters a snapshot.
import { decodePayload, PayloadError, statusIn } from '../helm/payload.ts';
import type { HookEntry, ManifestEntry, Payload, RecordContent } from '../helm/records.ts';
import { fieldAt, recordsAt, textAt, type KubeObject } from '../k8s/objects.ts';
import { maskSecret, RESOURCE_POLICY, saysKeep } from '../snapshot/masking.ts';
import { documentsIn } from './documents.ts';
import { withoutValues } from './helm-description.ts';
import { InputError, Limits } from './limits.ts';

export function contentOfRecord(record: KubeObject): RecordContent {
  const { apiVersion, kind, metadata } = maskSecret(record);
  try {
    return { apiVersion, kind, metadata, payload: summarizePayload(decodePayload(record), metadata.namespace ?? '') };
  } catch (error) {
    if (error instanceof PayloadError) return { apiVersion, kind, metadata, damage: error.message };
    throw error;
  }
}

const textsAt = (value: unknown, field: string): string[] =>
  [fieldAt(value, field)].flat().filter((each) => typeof each === 'string');

function summarizePayload(release: unknown, storedIn: string): Payload {
  const namespace = textAt(release, 'namespace') || storedIn;
  const limits = new Limits();
  const { entries: objects, isIncomplete } = entriesIn(textAt(release, 'manifest'), namespace, limits);
  const hooks = recordsAt(release, 'hooks').flatMap((hook) =>
    entriesIn(textAt(hook, 'manifest'), namespace, limits).entries.map((entry) => ({
      ...entry,
      events: textsAt(hook, 'events'),
      phase: textAt(hook, 'last_run', 'phase') ?? '',
      deletePolicies: textsAt(hook, 'delete_policies'),
    })),
  );
  const names = [...objects, ...hooks].flatMap((each) => [each.name, each.namespace, each.kind, each.apiVersion]);
  const values = [fieldAt(release, 'config'), fieldAt(release, 'chart', 'values')];
  const known = new Set([textAt(release, 'name') ?? '', ...names]);
  return {
    status: statusIn(release) ?? '',
    description: withoutValues(textAt(release, 'info', 'description') ?? '', known, values),
    namespace,
    objects: objects.filter(({ isPrefix }) => !isPrefix),
    isIncomplete,
    hooks,
    isServerSide: textAt(release, 'apply_method') === 'ssa',
  };
}

type Entry = ManifestEntry & Pick<HookEntry, 'isPrefix'>;

/** An invalid object can be the reason why a release failed. So unlike in a file, it does not hide the other objects. */
function entriesIn(
  manifest: string = '',
  namespace: string,
  limits: Limits,
): { entries: Entry[]; isIncomplete: boolean } {
  const entries: Entry[] = [];
  let isIncomplete = false;
  const add = (value: unknown): void => {
    if (value === null || value === undefined) return;
    const [apiVersion, kind] = [textAt(value, 'apiVersion'), textAt(value, 'kind')];
    if (kind?.endsWith('List') && Array.isArray(fieldAt(value, 'items'))) return recordsAt(value, 'items').forEach(add);
    const [own, prefix, home] = ['name', 'generateName', 'namespace'].map((key) => textAt(value, 'metadata', key));
    const name = own || prefix;
    if (!apiVersion || !kind || !name || [name, home].some((each) => /^\.\.?$|[/%]/.test(each ?? '')))
      return void (isIncomplete = true);
    const keep = saysKeep(textAt(value, 'metadata', 'annotations', RESOURCE_POLICY)) || undefined;
    entries.push({ apiVersion, kind, name, namespace: home || namespace, keep, isPrefix: !own });
  };
  // Helm splits at every line that starts with three dashes.
  for (const text of manifest.split(/^---/m)) {
    try {
      for (const { value } of documentsIn(text, 'the manifest', limits)) add(value);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      isIncomplete = true;
    }
  }
  return { entries, isIncomplete };
}
