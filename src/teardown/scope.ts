import type { Context, TeardownSelection } from '../findings/context.ts';
import { containedIn, isContainer } from '../impact/containers.ts';
import { earlierStateOf, Ownership } from '../impact/ownership.ts';
import { isKind, uidsOf } from '../k8s/builtin-types.ts';
import { isTerminating } from '../k8s/objects.ts';
import { addressOf, collectionKey, keyOfItem, uniqueItems, type Address, type Item } from '../k8s/resource.ts';
import { isDefault, listType } from '../snapshot/inventory.ts';
import type { Reader } from '../snapshot/reader.ts';
import { uniqueBy } from '../text/words.ts';
import { backendGuards } from './backend-guards.ts';
import { ownedContainers } from './containers.ts';
import { earlierGenerations } from './generations.ts';
import { keptBy, type Guard } from './guard.ts';
import { fixedGuards, foreignGuards, isToBeKept } from './guards.ts';
import { findMembers, type Members } from './members.ts';
import { isNewSince, type Memory } from './memory.ts';
import { findNamedMembers } from './named-members.ts';
import { ownRightsGuards } from './own-rights.ts';
import { dependentsToDeleteEarly, ownedBy } from './owned.ts';
import { volumesToReclaim } from './volumes.ts';

export interface Scope extends Members {
  readonly toDelete: readonly Item[];
  readonly generations: ReadonlySet<Item>;
  /** Not in the manifests, and deleted because of --include-foreign. */
  readonly includedForeign: ReadonlySet<Item>;
  /** Dependents that are deleted by name while their controller still runs. */
  readonly deletedEarly: ReadonlySet<Item>;
  /** The dependents of the objects to delete. */
  readonly owned: readonly Item[];
  /** The volumes that a CSI driver in the manifests deletes after their claims. */
  readonly volumes: readonly Item[];
  readonly guards: readonly Guard[];
  /** The guards that --include-foreign overrules without deleting what they protect. */
  readonly overruled: readonly Guard[];
  readonly recreated: readonly Item[];
  readonly ownership: Ownership;
  readonly at: number;
}

function without(items: readonly Item[], others: readonly Item[]): Item[] {
  const uids = uidsOf(others);
  return items.filter(({ metadata }) => !uids.has(metadata.uid));
}

/** Decides what a teardown deletes, and what it must keep. */
export function scopeOf(read: Reader, context: Context, selection: TeardownSelection, memory: Memory): Scope {
  const { keepVolumes } = context.options;
  const members =
    selection.of === 'manifests' ? findMembers(read, selection) : findNamedMembers(read, context, selection, memory);
  const isNew = (item: Item): boolean => isNewSince(memory, item) && !members.callers.has(item.metadata.uid);
  const present = members.live.filter((item) => !isNew(item));
  const earlier = earlierStateOf(memory.ownership, [...members.named, ...(memory.owned ?? [])], isNew);
  const reclaimed = (items: readonly Item[]): Item[] =>
    keepVolumes ? [] : without(volumesToReclaim(read, items, new Ownership(read, items, earlier)), members.live);
  const withRest = (items: readonly Item[]): Item[] => {
    const going = new Set(items.filter((item) => isKind(item, 'Namespace')).map(({ metadata }) => metadata.name));
    return [...items, ...members.rest.filter(({ metadata }) => going.has(metadata.namespace ?? ''))];
  };
  const ownershipOf = (items: readonly Item[]): Ownership =>
    new Ownership(read, [...withRest(items), ...reclaimed(items)], earlier);

  const guards = fixedGuards(read, present, members.annotatedKeep);
  let named = without(present, keptBy(guards));
  // A kept object is foreign in the next pass. For example, a kept operator causes its namespace to be kept.
  for (;;) {
    const generations = earlierGenerations(read, members, ownershipOf(named)).filter((item) => !isToBeKept(item));
    const own = without([...named, ...generations], keptBy(guards));
    const includedForeign = selection.includeForeign
      ? foreignContentOf(read, own, ownershipOf(own), keptBy(guards), isNew)
      : [];
    const all = [...own, ...includedForeign];
    const ownership = ownershipOf(all);
    const notTerminating = all.filter((item) => !isTerminating(item));
    const found = read
      .all(
        () => foreignGuards(read, notTerminating, ownership, members.outside),
        () => backendGuards(read, notTerminating, members.emptied, ownership),
        () => ownRightsGuards(read, notTerminating, members.named),
      )
      .flat();
    const enforced = found.filter(({ canOverride }) => !canOverride || !selection.includeForeign);
    guards.push(...enforced);
    named = without(named, keptBy(enforced));
    if (enforced.length > 0) continue;

    const owned = ownedBy(read, members.named, all, ownership);
    const deletedEarly = dependentsToDeleteEarly(read, all, without(owned, members.live)).filter(
      (item) => !isNew(item),
    );
    return {
      ...members,
      toDelete: [...all, ...deletedEarly],
      generations: new Set(generations),
      includedForeign: new Set(includedForeign),
      deletedEarly: new Set(deletedEarly),
      owned: without(owned, deletedEarly),
      volumes: reclaimed(all),
      guards,
      overruled: found,
      // Kubernetes re-creates its default objects, such as the default ServiceAccount.
      recreated: [...members.live, ...existingAt(read, memory.deletedEarly ?? [])].filter(
        (item) => isNew(item) && !isDefault(item),
      ),
      ownership,
      at: read.now,
    };
  }
}

function existingAt(read: Reader, addresses: readonly Address[]): Item[] {
  const keys = new Set(addresses.map(keyOfItem));
  const collections = uniqueBy(addresses, collectionKey);
  return read
    .flatMap(collections, ({ type, namespace }) => listType(read, type, namespace).items)
    .filter((item) => keys.has(keyOfItem(item)));
}

/** The foreign content of the namespaces and CRDs to delete. Deleting it by name gives it a backup and the right order. */
function foreignContentOf(
  read: Reader,
  toDelete: readonly Item[],
  ownership: Ownership,
  kept: readonly Item[],
  isNew: (item: Item) => boolean,
): Item[] {
  const containers = [...toDelete.filter(isContainer), ...ownedContainers(read, toDelete, ownership)];
  const content = read.flatMap(containers, (container) => containedIn(read, container).items);
  const candidates = uniqueItems(without(content, kept)).filter(
    (item) => !isDefault(item) && !isNew(item) && !isToBeKept(item),
  );
  const all = uidsOf(candidates);
  const isRoot = (item: Item): boolean =>
    !item.metadata.ownerReferences?.some(({ uid }) => all.has(uid)) && !isKind(item, 'Endpoints', 'Lease');
  return ownership.among(candidates.filter(isRoot), 'foreign');
}

export function remember(memory: Memory, scope: Scope): Memory {
  const { named, live, toDelete, owned, volumes, deletedEarly, ownership, at } = scope;
  const isFirst = memory.pins.size === 0;
  const uids = new Map(live.map((item) => [keyOfItem(item), item.metadata.uid]));
  return {
    pins: new Map([
      ...named.map((address): [string, string] => [keyOfItem(address), uids.get(keyOfItem(address)) ?? '']),
      ...toDelete.map((item): [string, string] => [keyOfItem(item), item.metadata.uid]),
      ...memory.pins,
    ]),
    ownership: new Set([...memory.ownership, ...uidsOf(toDelete), ...uidsOf(owned), ...ownership.records]),
    deletedEarly: uniqueBy([...(memory.deletedEarly ?? []), ...[...deletedEarly].map(addressOf)], keyOfItem),
    terminatingAtFirst: isFirst
      ? uidsOf([...toDelete, ...owned, ...volumes].filter(isTerminating))
      : memory.terminatingAtFirst,
    owned: uniqueBy([...(memory.owned ?? []), ...[...toDelete, ...owned].map(addressOf)], keyOfItem),
    busyAt: toDelete.length > 0 ? at : memory.busyAt,
  };
}
