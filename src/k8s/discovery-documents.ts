// Reads the two forms in which an API server lists its types.
import type { V1APIResourceList } from '@kubernetes/client-node';
import type { Discovery, FailedGroup, ServedType } from './discovery.ts';

interface AggregatedResource {
  readonly resource: string;
  readonly responseKind?: { readonly kind: string };
  readonly scope: string;
  readonly singularResource?: string;
  readonly shortNames?: string[];
  readonly verbs?: string[] | null;
}

export interface AggregatedGroup {
  readonly metadata?: { name?: string };
  readonly versions?: { version: string; freshness?: string; resources?: AggregatedResource[] }[];
}

export function fromAggregated(items: readonly AggregatedGroup[] | null | undefined): Discovery {
  const types: ServedType[] = [];
  const failed: FailedGroup[] = [];
  for (const { metadata, versions } of items ?? []) {
    const group = metadata?.name ?? '';
    for (const { version, freshness, resources } of versions ?? []) {
      if (freshness === 'Stale') {
        failed.push({ group, version, reason: 'its discovery is stale' });
        continue;
      }
      for (const { resource: plural, responseKind, scope, singularResource, shortNames, verbs } of resources ?? []) {
        if (!responseKind) continue;
        const names = {
          plural,
          kind: responseKind.kind,
          singular: singularResource ?? '',
          shortNames: shortNames ?? [],
        };
        types.push({ group, version, ...names, namespaced: scope === 'Namespaced', verbs: verbs ?? [] });
      }
    }
  }
  return { types, failed };
}

export function typesInList({ groupVersion = '', resources }: Partial<V1APIResourceList>): ServedType[] {
  const [version = '', group = ''] = groupVersion.split('/').reverse();
  return (resources ?? [])
    .filter(({ name }) => !name.includes('/'))
    .map(({ name, kind, namespaced, singularName, shortNames, verbs }): ServedType => {
      const names = { plural: name, kind, singular: singularName, shortNames: shortNames ?? [] };
      return { group, version, ...names, namespaced, verbs: verbs ?? [] };
    });
}
