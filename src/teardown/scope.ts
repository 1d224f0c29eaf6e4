import type { ManifestSelection } from '../model/context.ts';
import type { Look } from '../model/look.ts';
import { isMarked } from '../model/objects.ts';
import { addressOf, collectionKey, placeOfItem, type Address, type Item } from '../model/resource.ts';
import { uniqueBy } from '../model/words.ts';
import { isDefault, listType } from '../rules/deletion/inventory.ts';
import { contentOf, isContainer, ownedContainers } from './containers.ts';
import { Family, isKind, pastOf, uidsOf } from './family.ts';
import { earlierGenerations } from './generations.ts';
import { keptBy, type Guard } from './guard.ts';
import { fixedGuards, foreignGuards, isToBeKept } from './guards.ts';
import { findMembers, type Members } from './members.ts';
import { ownRightsGuards } from './own-rights.ts';
import { lateFollowers, ownedBy } from './owned.ts';
import { volumesToReclaim } from './volumes.ts';

/** What earlier looks in this run saw. It is empty at the first. */
export interface Memory {
  /** By place, the UID of each object that the first look set out to delete, or '' where there was none. */
  readonly pins: ReadonlyMap<string, string>;
  /** The UIDs of the members, and of what they own. */
  readonly family: ReadonlySet<string>;
  readonly markedAtFirst: ReadonlySet<string>;
  /** What the members own. Its by-products outlast it by a moment. */
  readonly owned?: readonly Address[];
  /** What was deleted by name although no manifest names it. */
  readonly hastened?: readonly Address[];
  /** The server's time at the last look that found something to delete. */
  readonly busyAt?: number;
}

export interface Scope extends Members {
  readonly doomed: readonly Item[];
  readonly generations: ReadonlySet<Item>;
  /** Outside the set, and deleted with it because of --include-foreign. */
  readonly adopted: ReadonlySet<Item>;
  /** Owned by the set, and deleted by name before their controller goes. */
  readonly hastened: ReadonlySet<Item>;
  /** What the doomed own. */
  readonly owned: readonly Item[];
  /** What a driver in the set deletes after the doomed claims. */
  readonly volumes: readonly Item[];
  readonly guards: readonly Guard[];
  /** The guards that --include-foreign overrules without deleting what they protect. */
  readonly overruled: readonly Guard[];
  readonly recreated: readonly Item[];
  readonly family: Family;
  readonly at: number;
}

function without(items: readonly Item[], others: readonly Item[]): Item[] {
  const uids = uidsOf(others);
  return items.filter(({ metadata }) => !uids.has(metadata.uid));
}

/** Decides what a teardown deletes, and what it must keep. */
export function scopeOf(look: Look, selection: ManifestSelection, memory: Memory, keepVolumes: boolean): Scope {
  const members = findMembers(look, selection);
  const isNew = (item: Item): boolean =>
    (memory.pins.get(placeOfItem(item)) ?? item.metadata.uid) !== item.metadata.uid;
  const present = members.live.filter((item) => !isNew(item));
  const past = pastOf(memory.family, [...members.named, ...(memory.owned ?? [])], isNew);
  const reclaimed = (items: readonly Item[]): Item[] =>
    keepVolumes ? [] : without(volumesToReclaim(look, items, new Family(look, items, past)), members.live);
  const familyOf = (items: readonly Item[]): Family => new Family(look, [...items, ...reclaimed(items)], past);

  const guards = fixedGuards(look, present, members.marked);
  let named = without(present, keptBy(guards));
  // What one guard keeps is outside the set for the next: a kept operator keeps its namespace.
  for (;;) {
    const generations = earlierGenerations(look, members, familyOf(named)).filter((item) => !isToBeKept(item));
    const own = without([...named, ...generations], keptBy(guards));
    const adopted = selection.includeForeign ? carriedOff(look, own, familyOf(own), keptBy(guards), isNew) : [];
    const all = [...own, ...adopted];
    const family = familyOf(all);
    const unmarked = all.filter((item) => !isMarked(item));
    const found = look
      .all(
        () => foreignGuards(look, unmarked, family),
        () => ownRightsGuards(look, unmarked, members.named),
      )
      .flat();
    const binding = found.filter(({ isLiftable }) => !isLiftable || !selection.includeForeign);
    guards.push(...binding);
    named = without(named, keptBy(binding));
    if (binding.length > 0) continue;

    const owned = ownedBy(look, members.named, all, family);
    const hastened = lateFollowers(look, all, without(owned, members.live)).filter((item) => !isNew(item));
    return {
      ...members,
      doomed: [...all, ...hastened],
      generations: new Set(generations),
      adopted: new Set(adopted),
      hastened: new Set(hastened),
      owned: without(owned, hastened),
      volumes: reclaimed(all),
      guards,
      overruled: found,
      // Kubernetes itself makes its defaults again.
      recreated: [...members.live, ...atPlaces(look, memory.hastened ?? [])].filter(
        (item) => isNew(item) && !isDefault(item),
      ),
      family,
      at: look.now,
    };
  }
}

function atPlaces(look: Look, addresses: readonly Address[]): Item[] {
  const places = new Set(addresses.map(placeOfItem));
  const collections = uniqueBy(addresses, collectionKey);
  return look
    .each(collections, ({ type, namespace }) => listType(look, type, namespace).items)
    .flat()
    .filter((item) => places.has(placeOfItem(item)));
}

/** What a doomed namespace or CRD would take along. Deleting each by name saves it first, and in the right order. */
function carriedOff(
  look: Look,
  doomed: readonly Item[],
  family: Family,
  kept: readonly Item[],
  isNew: (item: Item) => boolean,
): Item[] {
  const containers = [...doomed.filter(isContainer), ...ownedContainers(look, doomed, family).items];
  const content = look.each(containers, (container) => contentOf(look, container).items).flat();
  const candidates = uniqueBy(without(content, kept), ({ metadata }) => metadata.uid).filter(
    (item) => !isDefault(item) && !isNew(item) && !isToBeKept(item),
  );
  const all = uidsOf(candidates);
  const isRoot = (item: Item): boolean =>
    !item.metadata.ownerReferences?.some(({ uid }) => all.has(uid)) && !isKind(item, 'Endpoints', 'Lease');
  return family.among(candidates.filter(isRoot), 'foreign');
}

export function remember(memory: Memory, scope: Scope): Memory {
  const { named, live, doomed, owned, volumes, hastened, family, at } = scope;
  const isFirst = memory.pins.size === 0;
  const uids = new Map(live.map((item) => [placeOfItem(item), item.metadata.uid]));
  return {
    pins: new Map([
      ...named.map((address): [string, string] => [placeOfItem(address), uids.get(placeOfItem(address)) ?? '']),
      ...doomed.map((item): [string, string] => [placeOfItem(item), item.metadata.uid]),
      ...memory.pins,
    ]),
    family: new Set([...memory.family, ...uidsOf(doomed), ...uidsOf(owned), ...family.records]),
    hastened: uniqueBy([...(memory.hastened ?? []), ...[...hastened].map(addressOf)], placeOfItem),
    markedAtFirst: isFirst ? uidsOf([...doomed, ...owned, ...volumes].filter(isMarked)) : memory.markedAtFirst,
    owned: uniqueBy([...(memory.owned ?? []), ...[...doomed, ...owned].map(addressOf)], placeOfItem),
    busyAt: doomed.length > 0 ? at : memory.busyAt,
  };
}
