import { needsCleanup } from '../catalogue/catalogue.ts';
import { controllersOf } from '../controllers/controllers-of.ts';
import { seesControllers } from '../controllers/served.ts';
import type { Context, LiveSelection } from '../findings/context.ts';
import { containedIn } from '../impact/containers.ts';
import { isKind, isWorkload, NAMESPACES, uidsOf } from '../k8s/builtin-types.ts';
import { isTerminating } from '../k8s/objects.ts';
import { addressOf, keyOfItem, label, uniqueItems, type Item } from '../k8s/resource.ts';
import { isComplete, isDefault, readObject } from '../snapshot/inventory.ts';
import type { Reader } from '../snapshot/reader.ts';
import { addressNamed, cannotRead } from '../targets/named.ts';
import { uniqueBy } from '../text/words.ts';
import { registrations } from './callers.ts';
import { isProtected, isToBeKept, withoutApis } from './guards.ts';
import type { Members } from './members.ts';
import { isNewSince, type Memory } from './memory.ts';

/** The objects that the command line names. A namespace brings its content, and what makes the API server call into it. */
export function findNamedMembers(read: Reader, context: Context, selection: LiveSelection, memory: Memory): Members {
  const addresses = uniqueBy(
    selection.objects.map(({ type, name }) => addressNamed(read, context, selection.namespace, type, name)),
    keyOfItem,
  );
  const targets = read.flatMap(addresses, (address) => {
    const { items, gaps } = readObject(read, address);
    if (gaps[0]) throw cannotRead(context, label(address), gaps[0].failure);
    return items;
  });
  const named = targets.filter(
    (item) => isKind(item, NAMESPACES.kind) && !isProtected(item) && !isToBeKept(item) && !isNewSince(memory, item),
  );
  const isEmptied = (item: Item): boolean => mayBeEmptied(read, context, item, selection.includeForeign);
  const [namespaces] = read.all(
    () => read.filter(named, isEmptied),
    () => named.length > 0 && registrations(read),
  );
  const emptied = namespaces.map(({ metadata }) => metadata.name);
  const [content, callers] = read.all(
    () => read.flatMap(namespaces, (item) => containedIn(read, item).items),
    () => callersInto(read, emptied, selection.includeForeign),
  );
  // Kubernetes already deletes the content of a Terminating namespace.
  const active = new Set(namespaces.filter((item) => !isTerminating(item)).map(({ metadata }) => metadata.name));
  const byName = deletedByName(read, content, memory).filter(({ metadata }) => active.has(metadata.namespace ?? ''));
  const hasStopped = !byName.some(isWorkload);
  const due = callers.filter((item) => hasStopped || !isNewSince(memory, item));
  const live = uniqueItems([...targets, ...byName, ...due]);
  const [uids, found] = [uidsOf(live), new Set(targets.map(keyOfItem))];
  return {
    named: [...addresses, ...[...byName, ...due].map(addressOf)],
    absent: addresses.filter((address) => !found.has(keyOfItem(address))),
    live,
    targets,
    emptied,
    rest: content.filter(({ metadata }) => !uids.has(metadata.uid)),
    callers: uidsOf(due),
    outside: 'not part of this deletion',
    defaulted: [],
    annotatedKeep: new Set(),
    labels: new Map(),
    unserved: [],
  };
}

/** A namespace that cannot be deleted in the end is not emptied either. What is kept or unseen may need the rest. */
function mayBeEmptied(read: Reader, { mode }: Context, namespace: Item, includeForeign: boolean): boolean {
  const { name } = namespace.metadata;
  const content = containedIn(read, namespace);
  if (isTerminating(namespace)) return true;
  if (content.items.some(isToBeKept)) return false;
  const apis = callersInto(read, [name], includeForeign).map(({ metadata }) => metadata.name);
  if (includeForeign || isComplete(withoutApis(content, new Set(apis)))) return true;
  // A user who may only read still gets the plan for what they can see.
  const right =
    mode === 'diff' &&
    read.whyAllowed({ verb: 'delete', group: '', resource: NAMESPACES.plural, namespace: name, name });
  return right && right.ok && right.value === undefined;
}

/**
 * The content that gets a step and a backup of its own. The rest is deleted with its owner or with the namespace.
 * Many tools put their objects back into every namespace, so a new object is only in the way if it needs a controller
 * that this teardown deletes.
 */
function deletedByName(read: Reader, content: readonly Item[], memory: Memory): Item[] {
  const all = uidsOf(content);
  const isRoot = (item: Item): boolean =>
    !item.metadata.ownerReferences?.some(({ uid }) => all.has(uid) || memory.ownership.has(uid)) &&
    (needsCleanup(item) || !(isDefault(item) || isKind(item, 'Endpoints', 'Lease')));
  const roots = content.filter(isRoot);
  if (memory.pins.size === 0) return roots;
  const isKnown = (item: Item): boolean => memory.pins.get(keyOfItem(item)) === item.metadata.uid;
  const added = roots.filter((item) => !isKnown(item) && needsCleanup(item));
  const servedHere = new Set(
    controllersOf(read, added).flatMap(({ items, controllers }) =>
      !seesControllers(read) || controllers.some(({ item }) => all.has(item.metadata.uid)) ? items : [],
    ),
  );
  return roots.filter((item) => isKnown(item) || servedHere.has(item));
}

/** A configuration that also has webhooks with other backends is deleted only with --include-foreign. */
function callersInto(read: Reader, namespaces: readonly string[], includeForeign: boolean): Item[] {
  if (namespaces.length === 0) return [];
  const byObject = Map.groupBy(registrations(read), ({ item }) => item.metadata.uid);
  return [...byObject.values()].flatMap((calls) => {
    const inside = calls.filter(({ namespace = '' }) => namespaces.includes(namespace));
    return inside[0] && (includeForeign || inside.length === calls.length) ? [inside[0].item] : [];
  });
}
