import { finalizersOf } from '../k8s/objects.ts';
import type { Item, ResourceType } from '../k8s/resource.ts';
import { matchesPattern, unique } from '../text/words.ts';
import cloud from './data/cloud.yaml';
import csi from './data/csi.yaml';
import gitops from './data/gitops.yaml';
import kubernetes from './data/kubernetes.yaml';
import operators from './data/operators.yaml';
import storage from './data/storage.yaml';
import { entriesOf, type CatalogueEntry, type CatalogueFile } from './schema.ts';

type GroupKind = Pick<ResourceType, 'group' | 'kind'>;

export const CATALOGUE: readonly CatalogueEntry[] = (
  [kubernetes, csi, gitops, cloud, storage, operators] as CatalogueFile[]
).flatMap(entriesOf);

export const KNOWN_WORKLOADS: readonly string[] = unique(CATALOGUE.flatMap(({ owner }) => owner.workloads ?? []));

/** The entries that apply, the most specific first: one for this kind or group, and then the longest pattern. */
export function entriesFor(entries: readonly CatalogueEntry[], finalizer: string, type: GroupKind): CatalogueEntry[] {
  const lengthOf = ({ match }: CatalogueEntry): number =>
    Math.max(...match.map((each) => (matchesPattern(each, finalizer) ? each.replaceAll('*', '').length : -1)));
  const isNarrow = ({ kinds, groups }: CatalogueEntry): number => Number(Boolean(kinds ?? groups));
  return entries
    .filter(({ kinds, groups }) => (kinds?.includes(type.kind) ?? true) && (groups?.includes(type.group) ?? true))
    .filter((entry) => lengthOf(entry) >= 0)
    .sort((a, b) => isNarrow(b) - isNarrow(a) || lengthOf(b) - lengthOf(a));
}

const cache = new Map<string, CatalogueEntry | undefined>();

/** The plugin's own entry for a finalizer. */
export function lookUp(finalizer: string, type: GroupKind): CatalogueEntry | undefined {
  const key = `${type.group} ${type.kind} ${finalizer}`;
  if (!cache.has(key)) cache.set(key, entriesFor(CATALOGUE, finalizer, type)[0]);
  return cache.get(key);
}

export const isBuiltIn = (finalizer: string, type: GroupKind): boolean =>
  lookUp(finalizer, type)?.owner.builtIn === true;

/** The finalizers that Kubernetes itself does not remove. */
export const controllerFinalizers = (item: Item): string[] =>
  finalizersOf(item).filter((finalizer) => !isBuiltIn(finalizer, item.type));

export const needsCleanup = (item: Item): boolean => controllerFinalizers(item).length > 0;

const CLEANUP_IS_SKIPPED = 'Cleanup is skipped, so external resources such as disks or DNS records may remain.';

/** What happens if the finalizer is removed and the cleanup never runs. */
export const leavesOf = (entry: CatalogueEntry | undefined): string => entry?.leaves ?? CLEANUP_IS_SKIPPED;

export const UNKNOWN_CLEANUP = 'The cleanup deletes what the controller manages, also outside the cluster.';

/** What the cleanup deletes when it runs. Undefined if it is known to delete nothing. */
export const destroysOf = (entry: CatalogueEntry | undefined): string | undefined =>
  entry ? entry.destroys : UNKNOWN_CLEANUP;
