import { preferredTypes } from '../k8s/discovery.ts';
import type { Metadata } from '../k8s/objects.ts';
import { collectionKey, groupOf, keyOf, sameType, typeName, type Item, type ResourceType } from '../k8s/resource.ts';
import { listType, surroundingsOf, type Inventory } from '../snapshot/inventory.ts';
import type { Unseen } from '../snapshot/query.ts';
import type { Reader } from '../snapshot/reader.ts';

interface Owner {
  readonly uid: string;
  readonly key: string;
  /** Undefined if the owner no longer exists, and `unseen` if it could not be read. */
  readonly item: Item | 'unseen' | undefined;
  readonly isUnserved?: boolean;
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
    if (!type) return { uid, key, item: 'unseen', isUnserved: !read.discovery().isPartial };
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

interface Link {
  readonly item: Item;
  readonly reference: NonNullable<Metadata['ownerReferences']>[number];
}

const linksByOwner = new WeakMap<readonly Item[], Map<string, Link[]>>();

/** The objects of an inventory that name `owner` in their ownerReferences. */
export function dependentsIn({ items }: Inventory, owner: Item): Link[] {
  const links =
    linksByOwner.get(items) ??
    Map.groupBy(
      items.flatMap((item) => (item.metadata.ownerReferences ?? []).map((reference) => ({ item, reference }))),
      ({ reference }) => reference.uid,
    );
  linksByOwner.set(items, links);
  return links.get(owner.metadata.uid) ?? [];
}

/** The direct dependents of an object. `onlyBlocking`: those with blockOwnerDeletion. */
export function dependentsOf(read: Reader, owner: Item, onlyBlocking: boolean): Inventory {
  // The result lists its gaps, and every caller decides what they mean.
  const around = read.track(() => surroundingsOf(read, owner.metadata.namespace)).value;
  const links = dependentsIn(around, owner).filter(({ reference }) => !onlyBlocking || reference.blockOwnerDeletion);
  return { ...around, items: links.map(({ item }) => item) };
}

/** The failed reads that can hide an object of this type from a cascade: its own list, or the list of an owner above it. */
export function readsHiding(read: Reader, type: ResourceType, namespace?: string): readonly Unseen[] {
  return read.once(`reads hiding ${collectionKey({ type, namespace })}`, () => {
    const { items, gaps, failedGroups } = read.track(() => surroundingsOf(read, namespace)).value;
    const hidden = new Map<string, Unseen>([
      ...failedGroups.map(({ group, reason }) => [group, { what: `the API ${group}`, reason }] as const),
      ...gaps.map(
        (gap) =>
          [`${gap.type.group}/${gap.type.kind}`, { what: typeName(gap.type), reason: gap.failure.message }] as const,
      ),
    ]);
    const keys = new Set([`${type.group}/${type.kind}`]);
    const byUid = new Map(hidden.size > 0 ? items.map((item) => [item.metadata.uid, item]) : []);
    const above = new Set([...byUid.values()].filter((item) => sameType(item.type, type)));
    for (const { metadata } of above)
      for (const { apiVersion, kind, uid } of metadata.ownerReferences ?? []) {
        const owner = byUid.get(uid);
        if (owner) above.add(owner);
        else keys.add(groupOf(apiVersion)).add(`${groupOf(apiVersion)}/${kind}`);
      }
    return [...keys].flatMap((key) => hidden.get(key) ?? []);
  });
}
