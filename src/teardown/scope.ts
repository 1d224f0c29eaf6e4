import type { ManifestSelection } from '../model/context.ts';
import type { Look } from '../model/look.ts';
import { isMarked } from '../model/objects.ts';
import { placeOfItem, typeName, type Item } from '../model/resource.ts';
import { unique, uniqueBy } from '../model/words.ts';
import { inventoryOf, isDefault, listType } from '../rules/deletion/inventory.ts';
import { storedTypes } from '../model/discovery.ts';
import { controllerFinalizers } from './controllers.ts';
import { Family, isKind } from './family.ts';
import { earlierGenerations } from './generations.ts';
import { fixedGuards, foreignGuards, type Guard } from './guards.ts';
import { findMembers, type Members } from './members.ts';

/** What earlier looks in this run saw. It is empty at the first. */
export interface Memory {
  /** By place, the UID of each object that the first look set out to delete, or '' where there was none. */
  readonly pins: ReadonlyMap<string, string>;
  /** The UIDs of the members, and of what they own. */
  readonly family: ReadonlySet<string>;
  readonly markedAtFirst: ReadonlySet<string>;
}

export interface Scope extends Members {
  readonly doomed: readonly Item[];
  readonly generations: ReadonlySet<Item>;
  /** Outside the set, and deleted with it because of --include-foreign. */
  readonly adopted: ReadonlySet<Item>;
  /** What the doomed own. */
  readonly owned: readonly Item[];
  readonly guards: readonly Guard[];
  readonly recreated: readonly Item[];
}

const uidsOf = (items: Iterable<Item>): string[] => [...items].map(({ metadata }) => metadata.uid);

const without = (items: readonly Item[], guards: readonly Guard[]): Item[] => {
  const kept = new Set(uidsOf(guards.flatMap(({ kept }) => kept)));
  return items.filter(({ metadata }) => !kept.has(metadata.uid));
};

/** Decides what a teardown deletes, and what it must keep. */
export function scopeOf(look: Look, selection: ManifestSelection, memory: Memory): Scope {
  const members = findMembers(look, selection);
  const isNew = (item: Item): boolean =>
    (memory.pins.get(placeOfItem(item)) ?? item.metadata.uid) !== item.metadata.uid;
  const present = members.live.filter((item) => !isNew(item));
  const fixed = fixedGuards(look, present, members.marked);
  const familyOf = (items: readonly Item[]): Family => {
    const going = new Set(uidsOf(items));
    const staying = new Set(uidsOf(members.live));
    for (const uid of memory.family) if (!staying.has(uid)) going.add(uid);
    return new Family(look, going, members.named);
  };

  let doomed = without(present, fixed);
  const generations = earlierGenerations(look, members.named, familyOf(doomed));
  doomed = [...doomed, ...generations];
  let guards: Guard[] = [];
  // What one guard keeps is outside the set for the next: a kept operator keeps its namespace.
  for (let before = -1; before !== doomed.length && !selection.includeForeign;) {
    before = doomed.length;
    const found = foreignGuards(look, doomed, familyOf(doomed));
    guards = [...guards, ...found];
    doomed = without(doomed, found);
  }
  const adopted = selection.includeForeign ? carriedOff(look, doomed, familyOf(doomed), isNew) : [];
  doomed = [...doomed, ...adopted];
  return {
    ...members,
    doomed,
    generations: new Set(generations),
    adopted: new Set(adopted),
    owned: ownedBy(look, members, doomed, familyOf(doomed)),
    guards: [...fixed, ...guards],
    // Kubernetes itself makes its defaults again.
    recreated: members.live.filter((item) => isNew(item) && !isDefault(item)),
  };
}

function instancesOf(look: Look, items: readonly Item[]): Item[] {
  const definitions = new Set(
    items.filter((item) => isKind(item, 'CustomResourceDefinition')).map(({ metadata }) => metadata.name),
  );
  return look
    .each(
      storedTypes(look.discovery()).filter((type) => definitions.has(typeName(type))),
      (type) => listType(look, type).items,
    )
    .flat();
}

/** What a doomed namespace or CRD would take along. Deleting each by name saves it first, and in the right order. */
function carriedOff(look: Look, doomed: readonly Item[], family: Family, isNew: (item: Item) => boolean): Item[] {
  const [content, instances] = look.all(
    () =>
      look
        .each(
          doomed.filter((item) => isKind(item, 'Namespace')),
          ({ metadata }) => inventoryOf(look, metadata.name).items,
        )
        .flat(),
    () => instancesOf(look, doomed),
  );
  const candidates = uniqueBy([...content, ...instances], ({ metadata }) => metadata.uid).filter(
    (item) => !isDefault(item) && !isNew(item),
  );
  const all = new Set(uidsOf(candidates));
  const isRoot = (item: Item): boolean =>
    !item.metadata.ownerReferences?.some(({ uid }) => all.has(uid)) && !isKind(item, 'Endpoints', 'Lease');
  return look.each(candidates.filter(isRoot), (item) => (family.kinshipOf(item) === 'foreign' ? [item] : [])).flat();
}

function ownedBy(look: Look, { named }: Members, doomed: readonly Item[], family: Family): Item[] {
  const namespaces = unique(
    [...named, ...doomed.map(({ metadata }) => metadata)].flatMap(({ namespace }) => namespace ?? []),
  );
  const [content, instances] = look.all(
    () =>
      namespaces.length > MANY_NAMESPACES
        ? inventoryOf(look).items
        : look.each(namespaces, (name) => inventoryOf(look, name).items).flat(),
    () => instancesOf(look, doomed),
  );
  const members = new Set(uidsOf(doomed));
  const dependents = uniqueBy([...content, ...instances], ({ metadata }) => metadata.uid).filter(
    ({ metadata }) => metadata.ownerReferences && !members.has(metadata.uid),
  );
  return look.each(dependents, (item) => (family.kinshipOf(item) === 'own' ? [item] : [])).flat();
}

/** Past this many, one list of each type for the whole cluster is fewer requests than one for each namespace. */
const MANY_NAMESPACES = 8;

export const followersIn = ({ owned }: Scope): Item[] => owned.filter((item) => controllerFinalizers(item).length > 0);

export function remember(memory: Memory, { named, live, doomed, owned }: Scope): Memory {
  const isFirst = memory.pins.size === 0;
  const uids = new Map(live.map((item) => [placeOfItem(item), item.metadata.uid]));
  return {
    pins: new Map([
      ...named.map((address): [string, string] => [placeOfItem(address), uids.get(placeOfItem(address)) ?? '']),
      ...doomed.map((item): [string, string] => [placeOfItem(item), item.metadata.uid]),
      ...memory.pins,
    ]),
    family: new Set([...memory.family, ...uidsOf(doomed), ...uidsOf(owned)]),
    markedAtFirst: isFirst ? new Set(uidsOf([...doomed, ...owned].filter(isMarked))) : memory.markedAtFirst,
  };
}
