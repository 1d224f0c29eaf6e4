import { isCustomGroup } from '../model/builtin-types.ts';
import type { Look } from '../model/look.ts';
import type { Address, Item } from '../model/resource.ts';
import { unique, uniqueBy } from '../model/words.ts';
import { inventoryOf } from '../rules/deletion/inventory.ts';
import { contentOf, isContainer } from './containers.ts';
import { controllersOf, isHeld } from './controllers.ts';
import { isKind, isWorkload, uidsOf, type Family } from './family.ts';
import { fieldsOf, operatorsAmong } from './operators.ts';

/** Past this many, one list of each type for the whole cluster is fewer requests than one for each namespace. */
const MANY_NAMESPACES = 8;

/** What the doomed own: all of it in their namespaces, and elsewhere what their CRDs define or their controllers serve. */
export function ownedBy(look: Look, named: readonly Address[], doomed: readonly Item[], family: Family): Item[] {
  const namespaces = unique(
    [...named, ...doomed.map(({ metadata }) => metadata)].flatMap(({ namespace }) => namespace ?? []),
  );
  const around = look.all(
    () =>
      namespaces.length > MANY_NAMESPACES
        ? [inventoryOf(look)]
        : look.each(namespaces, (name) => inventoryOf(look, name)),
    () => look.each(doomed.filter(isContainer), (container) => contentOf(look, container)),
    () => look.each(operatorsAmong(look, doomed), ({ workload }) => fieldsOf(look, workload)).flat(),
  );
  const members = uidsOf(doomed);
  const dependents = unique(around.flat().map(({ items }) => items))
    .flat()
    .filter(({ metadata }) => metadata.ownerReferences && !members.has(metadata.uid));
  return family.among(
    uniqueBy(dependents, ({ metadata }) => metadata.uid),
    'own',
  );
}

/**
 * What needs a controller, and the garbage collector would reach only after that controller: its owner is the
 * controller itself, or something that goes later still, such as a ClusterRole. It is deleted by name, in time.
 */
export function lateFollowers(look: Look, doomed: readonly Item[], owned: readonly Item[]): Item[] {
  const members = new Map(doomed.map((item) => [item.metadata.uid, item]));
  const candidates = owned.filter(
    (item) => isHeld(item) && !isWorkload(item) && !isKind(item, 'PersistentVolumeClaim'),
  );
  const controllers = uidsOf(
    controllersOf(look, candidates).flatMap((served) => served.controllers.map(({ item }) => item)),
  );
  const isLate = (owner: Item | undefined): boolean =>
    owner !== undefined &&
    !isCustomGroup(owner.type.group) &&
    !isHeld(owner) &&
    (!isWorkload(owner) || controllers.has(owner.metadata.uid));
  // What is below another candidate goes with that one.
  const between = new Map(owned.filter((item) => !isHeld(item)).map((item) => [item.metadata.uid, item]));
  const hasLateOwner = ({ metadata }: Item, below: readonly string[]): boolean =>
    (metadata.ownerReferences ?? []).some(({ uid }) => {
      const link = below.includes(uid) ? undefined : between.get(uid);
      return link ? hasLateOwner(link, [...below, uid]) : isLate(members.get(uid));
    });
  return candidates.filter((item) => hasLateOwner(item, []));
}
