import type { Ownership } from '../impact/ownership.ts';
import { CRDS, isCustomGroup, NAMESPACES, uidsOf } from '../k8s/builtin-types.ts';
import { isTerminating } from '../k8s/objects.ts';
import type { Item } from '../k8s/resource.ts';
import { combine, listType } from '../snapshot/inventory.ts';
import type { Reader } from '../snapshot/reader.ts';

/** The namespaces and CRDs that the garbage collector would delete after these. Only a cluster-scoped object can own one. */
export function ownedContainers(read: Reader, members: readonly Item[], ownership: Ownership): Item[] {
  if (members.every(({ type }) => type.namespaced)) return [];
  const all = combine(read.each([NAMESPACES, CRDS], (type) => listType(read, type)));
  const own = uidsOf(members);
  const others = all.items.filter(
    (item) => item.metadata.ownerReferences && !own.has(item.metadata.uid) && !isTerminating(item),
  );
  return ownership.among(others, 'own');
}

export const isCustom = ({ type }: Item): boolean => isCustomGroup(type.group);
