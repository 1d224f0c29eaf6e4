import { finalizersOf } from '../k8s/objects.ts';
import type { Item } from '../k8s/resource.ts';
import { unique } from '../text/words.ts';
import { CLOUD } from './cloud.ts';
import type { CatalogueEntry } from './entry.ts';
import { GITOPS } from './gitops.ts';
import { KUBERNETES } from './kubernetes.ts';
import { OPERATORS } from './operators.ts';
import { STORAGE } from './storage.ts';

/** The first entry that matches is used, so a specific entry must come before a general one. */
export const CATALOGUE: readonly CatalogueEntry[] = [...KUBERNETES, ...GITOPS, ...CLOUD, ...STORAGE, ...OPERATORS];

export const KNOWN_WORKLOADS: readonly string[] = unique(CATALOGUE.flatMap(({ owner }) => owner.workloads));

const cache = new Map<string, CatalogueEntry | undefined>();

const matches = (pattern: string, finalizer: string): boolean =>
  new RegExp(`^${pattern.replaceAll('.', '\\.').replaceAll('*', '.*')}$`).test(finalizer);

export function lookUp(finalizer: string, kind: string): CatalogueEntry | undefined {
  const key = `${kind} ${finalizer}`;
  const applies = ({ match, kinds }: CatalogueEntry): boolean =>
    (kinds?.includes(kind) ?? true) && match.some((pattern) => matches(pattern, finalizer));
  if (!cache.has(key)) cache.set(key, CATALOGUE.find(applies));
  return cache.get(key);
}

export const isBuiltIn = (finalizer: string, kind: string): boolean => lookUp(finalizer, kind)?.owner.builtIn === true;

/** The finalizers that Kubernetes itself does not remove. */
export const controllerFinalizers = (item: Item): string[] =>
  finalizersOf(item).filter((finalizer) => !isBuiltIn(finalizer, item.type.kind));

export const needsCleanup = (item: Item): boolean => controllerFinalizers(item).length > 0;
