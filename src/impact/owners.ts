import { isCustomGroup, NAMESPACES } from '../k8s/builtin-types.ts';
import { preferredTypes } from '../k8s/discovery.ts';
import { finalizersOf } from '../k8s/objects.ts';
import { collectionKey, groupOf, keyOf, type Item, type ResourceType } from '../k8s/resource.ts';
import { EMPTY, inventoryOf, listType, type Inventory } from '../snapshot/inventory.ts';
import type { Reader } from '../snapshot/reader.ts';
import { unique } from '../text/words.ts';

interface Owner {
  readonly uid: string;
  readonly key: string;
  /** Undefined if the owner no longer exists, and `unseen` if it could not be read. */
  readonly item: Item | 'unseen' | undefined;
}

export function ownersOf(read: Reader, { metadata }: Item): Owner[] {
  const types = read.once(
    'types by kind',
    () =>
      new Map(
        preferredTypes(read.discovery()).map((type): [string, ResourceType] => [`${type.group}/${type.kind}`, type]),
      ),
  );
  return read.each(metadata.ownerReferences ?? [], ({ apiVersion, kind, name, uid }): Owner => {
    const type = types.get(`${groupOf(apiVersion)}/${kind}`);
    const namespace = type?.namespaced === false ? undefined : metadata.namespace;
    const key = keyOf(groupOf(apiVersion), kind, namespace, name);
    // The garbage collector does not delete an object while it cannot look up the type of its owner.
    if (!type) return { uid, key, item: 'unseen' };
    const byUid = read.once(`by uid ${type.group}/${kind} ${namespace ?? ''}`, () => {
      const { items, gaps } = listType(read, type, namespace);
      return gaps.length > 0 ? undefined : new Map(items.map((item) => [item.metadata.uid, item]));
    });
    return { uid, key, item: byUid ? byUid.get(uid) : 'unseen' };
  });
}

/** The existing owners of an object, then their owners, and so on. */
export function ancestorsOf(read: Reader, item: Item, below: readonly string[] = []): Item[] {
  if (!item.metadata.ownerReferences || below.includes(item.metadata.uid)) return [];
  const owners = ownersOf(read, item).flatMap((owner) => (typeof owner.item === 'object' ? [owner.item] : []));
  return [...owners, ...read.flatMap(owners, (owner) => ancestorsOf(read, owner, [...below, item.metadata.uid]))];
}

/** The objects that name `owner` in their ownerReferences. `onlyBlocking`: those with blockOwnerDeletion. */
export function dependentsOf(read: Reader, owner: Item, onlyBlocking: boolean): Inventory {
  const { namespace, uid } = owner.metadata;
  // The result lists its gaps, and every caller decides what they mean.
  const around = read.track(() => inventoryOf(read, namespace)).value;
  const byOwner = read.once(`owners ${namespace ?? ''}`, () => {
    const links = around.items.flatMap((item) =>
      (item.metadata.ownerReferences ?? []).map((reference) => ({ item, reference })),
    );
    return Map.groupBy(links, ({ reference }) => reference.uid);
  });
  const links = (byOwner.get(uid) ?? []).filter(({ reference }) => !onlyBlocking || reference.blockOwnerDeletion);
  return { ...around, items: links.map(({ item }) => item) };
}

/** The objects of a type that the garbage collector may delete after `owners`, through any number of owner references. */
export function ownedAmong(
  read: Reader,
  type: ResourceType,
  namespace: string | undefined,
  owners: readonly Item[],
): Inventory {
  const all = listType(read, type, namespace);
  const byOwner = read.once(`by ancestor ${collectionKey({ type, namespace })}`, () => {
    const links = read.flatMap(all.items, (item) =>
      [item, ...ancestorsOf(read, item)]
        .flatMap(({ metadata }) => metadata.ownerReferences ?? [])
        .map(({ uid }) => ({ uid, item })),
    );
    return Map.groupBy(links, ({ uid }) => uid);
  });
  const cascading = owners.filter((owner) => !finalizersOf(owner).includes('orphan'));
  return {
    ...all,
    items: unique(cascading.flatMap(({ metadata }) => byOwner.get(metadata.uid) ?? []).map(({ item }) => item)),
  };
}

/**
 * The namespaces, or the CRDs, that the garbage collector deletes after these objects. In practice only cluster-scoped
 * custom resources own one.
 */
export function clusterWideBelow(read: Reader, items: readonly Item[], type: ResourceType): Inventory {
  const owners = items.filter((item) => isCustomGroup(item.type.group) && !item.type.namespaced);
  return owners.length > 0 ? ownedAmong(read, type, undefined, owners) : EMPTY;
}

export const namespacesBelow = (read: Reader, items: readonly Item[]): Inventory =>
  clusterWideBelow(read, items, NAMESPACES);
