import { needsCleanup } from '../catalogue/catalogue.ts';
import { controllersOf } from '../controllers/controllers-of.ts';
import { objectsServedBy } from '../controllers/served.ts';
import { Cascade, MANY_NAMESPACES } from '../impact/cascade.ts';
import { containedIn, isContainer } from '../impact/containers.ts';
import { Ownership } from '../impact/ownership.ts';
import { isCustomGroup, isKind, isWorkload, uidsOf } from '../k8s/builtin-types.ts';
import { uniqueItems, type Address, type Item } from '../k8s/resource.ts';
import { inventoryOf } from '../snapshot/inventory.ts';
import type { Reader } from '../snapshot/reader.ts';
import { unique } from '../text/words.ts';
import { operatorsAmong } from './operators.ts';

/**
 * The dependents of the objects to delete, also those whose owner an earlier wave has deleted. The latter are searched
 * for in the namespaces of the objects, among the instances of their CRDs, and among what their controllers serve.
 */
export function ownedBy(
  read: Reader,
  named: readonly Address[],
  toDelete: readonly Item[],
  ownership: Ownership,
): Item[] {
  const namespaces = unique(
    [...named, ...toDelete.map(({ metadata }) => metadata)].flatMap(({ namespace }) => namespace ?? []),
  );
  const around = read.all(
    () =>
      namespaces.length > MANY_NAMESPACES
        ? [inventoryOf(read)]
        : read.each(namespaces, (name) => inventoryOf(read, name)),
    () => read.each(toDelete.filter(isContainer), (container) => containedIn(read, container)),
    () => read.flatMap(operatorsAmong(read, toDelete), ({ workload }) => objectsServedBy(read, workload)),
    () => [{ items: new Cascade(read, true).after(toDelete).value }],
  );
  const members = uidsOf(toDelete);
  const dependents = unique(around.flat().map(({ items }) => items))
    .flat()
    .filter(({ metadata }) => metadata.ownerReferences && !members.has(metadata.uid));
  return ownership.among(uniqueItems(dependents), 'own');
}

/**
 * Dependents with a finalizer that the garbage collector would delete only after their controller is gone. Their owner
 * is that controller, or an object of a later wave such as a ClusterRole. The plan deletes them by name before that.
 */
export function dependentsToDeleteEarly(read: Reader, toDelete: readonly Item[], owned: readonly Item[]): Item[] {
  const members = new Map(toDelete.map((item) => [item.metadata.uid, item]));
  const candidates = owned.filter(
    (item) => needsCleanup(item) && !isWorkload(item) && !isKind(item, 'PersistentVolumeClaim'),
  );
  const controllers = uidsOf(
    controllersOf(read, candidates).flatMap((served) => served.controllers.map(({ item }) => item)),
  );
  const isLate = (owner: Item | undefined): boolean =>
    owner !== undefined &&
    !isCustomGroup(owner.type.group) &&
    !needsCleanup(owner) &&
    (!isWorkload(owner) || controllers.has(owner.metadata.uid));
  // The garbage collector deletes the dependents of another candidate together with it.
  const between = new Map(owned.filter((item) => !needsCleanup(item)).map((item) => [item.metadata.uid, item]));
  const hasLateOwner = ({ metadata }: Item, below: readonly string[]): boolean =>
    (metadata.ownerReferences ?? []).some(({ uid }) => {
      const link = below.includes(uid) ? undefined : between.get(uid);
      return link ? hasLateOwner(link, [...below, uid]) : isLate(members.get(uid));
    });
  return candidates.filter((item) => hasLateOwner(item, []));
}
