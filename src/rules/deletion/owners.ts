import { isCustomGroup, NAMESPACES } from '../../model/builtin-types.ts';
import { preferredTypes } from '../../model/discovery.ts';
import type { Look } from '../../model/look.ts';
import { finalizersOf } from '../../model/objects.ts';
import { groupOf, itemOf, placeOf, type Item, type ResourceType } from '../../model/resource.ts';
import { listType } from './inventory.ts';

interface Owner {
  readonly uid: string;
  readonly place: string;
  /** Undefined once it is gone. `unseen` if that cannot be told. */
  readonly item: Item | 'unseen' | undefined;
}

export function ownersOf(look: Look, { metadata }: Item): Owner[] {
  const types = look.once(
    'types by kind',
    () =>
      new Map(
        preferredTypes(look.discovery()).map((type): [string, ResourceType] => [`${type.group}/${type.kind}`, type]),
      ),
  );
  return look.each(metadata.ownerReferences ?? [], ({ apiVersion, kind, name, uid }): Owner => {
    const type = types.get(`${groupOf(apiVersion)}/${kind}`);
    const namespace = type?.namespaced === false ? undefined : metadata.namespace;
    const place = placeOf(groupOf(apiVersion), kind, namespace, name);
    // The garbage collector leaves an object alone while it cannot look its owner up.
    if (!type) return { uid, place, item: 'unseen' };
    const byUid = look.once(`by uid ${type.group}/${kind} ${namespace ?? ''}`, () => {
      const { items, gaps } = listType(look, type, namespace);
      return gaps.length > 0 ? undefined : new Map(items.map((item) => [item.metadata.uid, item]));
    });
    return { uid, place, item: byUid ? byUid.get(uid) : 'unseen' };
  });
}

/** The live objects above one, nearest first. */
export function ancestorsOf(look: Look, item: Item, below: readonly string[] = []): Item[] {
  if (!item.metadata.ownerReferences || below.includes(item.metadata.uid)) return [];
  const owners = ownersOf(look, item).flatMap((owner) => (typeof owner.item === 'object' ? [owner.item] : []));
  return [...owners, ...look.each(owners, (owner) => ancestorsOf(look, owner, [...below, item.metadata.uid])).flat()];
}

/** The namespaces that the garbage collector deletes once these objects are gone. Undefined if that cannot be seen. */
export function namespacesBelow(look: Look, items: readonly Item[]): Item[] | undefined {
  const owners = items.filter(
    (item) => isCustomGroup(item.type.group) && !item.type.namespaced && !finalizersOf(item).includes('orphan'),
  );
  if (owners.length === 0) return [];
  const fact = look.list(NAMESPACES, { form: 'metadata', optional: true });
  if (!fact.ok) return undefined;
  const uids = new Set(owners.map(({ metadata }) => metadata.uid));
  return look
    .each(
      fact.value.map((object) => itemOf(NAMESPACES, object)),
      (namespace) => (uidsAbove(look, namespace).some((uid) => uids.has(uid)) ? [namespace] : []),
    )
    .flat();
}

export const uidsAbove = (look: Look, item: Item): string[] =>
  [item, ...ancestorsOf(look, item)].flatMap(({ metadata }) => metadata.ownerReferences ?? []).map(({ uid }) => uid);
