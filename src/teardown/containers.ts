import { CRDS, NAMESPACES } from '../model/builtin-types.ts';
import { storedTypes } from '../model/discovery.ts';
import type { Look } from '../model/look.ts';
import { conditionOf, isMarked } from '../model/objects.ts';
import { addressOf, typeName, type Item } from '../model/resource.ts';
import { combine, EMPTY, inventoryOf, listType, type Inventory } from '../rules/deletion/inventory.ts';
import { isKind, uidsOf, type Family } from './family.ts';

/** Deleting one deletes all that is in it. */
export const isContainer = (item: Item): boolean => isKind(item, NAMESPACES.kind, CRDS.kind);

export function contentOf(look: Look, container: Item): Inventory {
  const { name } = container.metadata;
  if (isKind(container, NAMESPACES.kind)) return inventoryOf(look, name);
  const types = look.once(
    'types by name',
    () => new Map(storedTypes(look.discovery()).map((type) => [typeName(type), type])),
  );
  const type = types.get(name);
  if (type) return listType(look, type);
  // With no version served, its instances are stored all the same. One that was never established has none.
  const definition = look.get(addressOf(container));
  if (definition.ok && conditionOf(definition.value, 'Established')?.status !== 'True') return EMPTY;
  const reason = 'none of its versions is served';
  if (definition.ok) look.couldNotSee(name, reason);
  return { ...EMPTY, failedGroups: [{ group: name, version: '', reason }] };
}

/** The namespaces and CRDs that the garbage collector would delete after these. Only a cluster-scoped object can own one. */
export function ownedContainers(look: Look, members: readonly Item[], family: Family): Inventory {
  if (members.every(({ type }) => type.namespaced)) return EMPTY;
  const all = combine(look.each([NAMESPACES, CRDS], (type) => listType(look, type)));
  const own = uidsOf(members);
  const others = all.items.filter(
    (item) => item.metadata.ownerReferences && !own.has(item.metadata.uid) && !isMarked(item),
  );
  return { ...all, items: family.among(others, 'own') };
}
