import { CRDS, isKind, NAMESPACES } from '../k8s/builtin-types.ts';
import { storedTypes } from '../k8s/discovery.ts';
import { isTrue } from '../k8s/readiness.ts';
import { addressOf, typeName, type Item } from '../k8s/resource.ts';
import { EMPTY, listType, surroundingsOf, type Inventory } from '../snapshot/inventory.ts';
import type { Reader } from '../snapshot/reader.ts';

/** A namespace or a CRD. Kubernetes deletes its content or its instances with it. */
export const isContainer = (item: Item): boolean => isKind(item, NAMESPACES.kind, CRDS.kind);

export function containedIn(read: Reader, container: Item): Inventory {
  const { name } = container.metadata;
  if (isKind(container, NAMESPACES.kind)) return surroundingsOf(read, name);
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
