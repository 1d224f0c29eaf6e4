import { Ownership } from '../impact/ownership.ts';
import { CRDS, isCustomGroup, isKind, NAMESPACES, uidsOf } from '../k8s/builtin-types.ts';
import { storedTypes } from '../k8s/discovery.ts';
import { isTerminating } from '../k8s/objects.ts';
import { isTrue } from '../k8s/readiness.ts';
import { addressOf, typeName, type Item } from '../k8s/resource.ts';
import { combine, EMPTY, inventoryOf, listType, type Inventory } from '../snapshot/inventory.ts';
import { Reader } from '../snapshot/reader.ts';

/** A namespace or a CRD. Kubernetes deletes its content or its instances with it. */
export const isContainer = (item: Item): boolean => isKind(item, NAMESPACES.kind, CRDS.kind);

export function containedIn(read: Reader, container: Item): Inventory {
  const { name } = container.metadata;
  if (isKind(container, NAMESPACES.kind)) return inventoryOf(read, name);
  const types = read.once(
    'types by name',
    () => new Map(storedTypes(read.discovery()).map((type) => [typeName(type), type])),
  );
  const type = types.get(name);
  if (type) return listType(read, type);
  // A CRD that serves no version can still have stored instances, unless it was never established.
  const definition = read.get(addressOf(container));
  if (definition.ok && !isTrue(definition.value, 'Established')) return EMPTY;
  const reason = 'none of its versions is served';
  if (definition.ok) read.couldNotSee(name, reason);
  return { ...EMPTY, failedGroups: [{ group: name, version: '', reason }] };
}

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
