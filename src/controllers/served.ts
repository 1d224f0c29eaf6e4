import { needsCleanup } from '../catalogue/catalogue.ts';
import { CRDS, isCustomGroup, isKind } from '../k8s/builtin-types.ts';
import { storedTypes } from '../k8s/discovery.ts';
import { covers } from '../k8s/labels.ts';
import { sameType, typeName, uniqueItems, type Item, type ResourceType } from '../k8s/resource.ts';
import { combine, listType, type Inventory } from '../snapshot/inventory.ts';
import type { Reader } from '../snapshot/reader.ts';
import { unique } from '../text/words.ts';
import { controllersOf } from './controllers-of.ts';
import { installationsOf } from './installation.ts';
import {
  domainMatchesGroup,
  domainOf,
  identifyingWords,
  isToolkitManager,
  managersOf,
  mentions,
  soundsLikeController,
} from './names.ts';
import { allGrants, canWrite, grantsOf, type Grant } from './rights.ts';
import { allWorkloads, type WorkloadProfile } from './workloads.ts';

/** Whether every list that the search for controllers needs could be read. */
export const seesControllers = (read: Reader): boolean =>
  read
    .all(
      () => allWorkloads(read),
      () => allGrants(read),
    )
    .every(({ complete }) => complete);

const ANY_GRANT = { scope: undefined, rules: [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }] };

const rulesOn = ({ rules }: Pick<Grant, 'rules'>, { group, plural }: ResourceType): Grant['rules'] =>
  rules.filter(({ apiGroups, resources }) => covers(apiGroups, group) && covers(resources, plural));

export const groupsWrittenBy = (read: Reader, workload: WorkloadProfile): string[] =>
  grantsOf(read, workload).flatMap(({ writes }) => writes);

const isNamedAfter = ({ names, images }: WorkloadProfile, words: readonly string[]): boolean =>
  words.some((word) => [...names, ...images].some((name) => mentions(name, word)));

const isCalledController = ({ names, images }: WorkloadProfile): boolean =>
  [...names, ...images].some(soundsLikeController);

/** The objects of one type that an operator may serve. */
export interface ServedObjects extends Inventory {
  readonly type: ResourceType;
  /** Whether to assume that the operator serves them if that cannot be checked. */
  readonly isLikely: boolean;
}

/**
 * The instances of the custom types that a workload is named after or has rights on, and objects of any other
 * type that carry a controller's finalizer and that it may write.
 */
export function objectsServedBy(read: Reader, workload: WorkloadProfile): ServedObjects[] {
  return read.once(`objects served by ${workload.item.metadata.uid}`, () => {
    const grants = grantsOf(read, workload);
    const [readGroups, written] = [
      new Set(grants.flatMap(({ reads }) => reads)),
      new Set(groupsWrittenBy(read, workload)),
    ];
    const isController = isCalledController(workload);
    const types = read.once('types with work', () =>
      storedTypes(read.discovery())
        .filter((type) => !isKind({ type, name: '' }, 'Event', 'Lease'))
        .map((type) => ({ type, words: isCustomGroup(type.group) ? identifyingWords(type.group) : [] })),
    );
    const groups = new Map<string, boolean>();
    return read.flatMap(types, ({ type, words }): ServedObjects[] => {
      const isNamed = groups.get(type.group) ?? isNamedAfter(workload, words);
      groups.set(type.group, isNamed);
      const isLikely = written.has(type.group) || (isNamed && isController);
      if (isLikely || isNamed || (isController && readGroups.has(type.group)))
        return [{ ...listType(read, type), type, isLikely }];
      // If the cluster's RBAC cannot be read, a controller may have any permission.
      const isUnchecked = isController && !allGrants(read).complete;
      const scopes = [...grants, ...(isUnchecked ? [ANY_GRANT] : [])]
        .filter((grant) => rulesOn(grant, type).some(canWrite))
        .map(({ scope }) => scope)
        .filter((scope) => type.namespaced || scope === undefined);
      if (scopes.length === 0) return [];
      const found = combine(
        read.each(scopes.includes(undefined) ? [undefined] : unique(scopes), (scope) => listType(read, type, scope)),
      );
      const held = found.items.filter((item) => needsCleanup(item) || (isUnchecked && isCustomGroup(type.group)));
      return [{ ...found, items: held, type, isLikely: isController || written.size > 0 }];
    });
  });
}

/** The items, all of one type, whose controller is this workload. `defined`: the types whose CRDs came with it. */
export function servedBy(
  read: Reader,
  workload: WorkloadProfile,
  items: readonly Item[],
  defined: readonly ResourceType[],
): Item[] {
  const [first] = items;
  if (!first) return [];
  const definesType = defined.some((type) => sameType(type, first.type));
  const grants = grantsOf(read, workload).filter((grant) => rulesOn(grant, first.type).length > 0);
  // A matching name is not enough without permissions.
  if (grants.length === 0 && !definesType && seesControllers(read)) return [];
  // If each namespace has its own copy of an operator, a copy has permissions only there.
  const inReach = items.filter(
    (item) =>
      grants.length === 0 || grants.some(({ scope }) => scope === undefined || scope === item.metadata.namespace),
  );
  const isOwnType = definesType || !isOfAnotherProduct(read, workload, first.type, defined);
  const served = controllersOf(read, isOwnType ? inReach : inReach.filter(needsCleanup)).flatMap(
    ({ finalizer, items: alike, controllers }) => {
      const others = controllers.filter(({ item }) => item.metadata.uid !== workload.item.metadata.uid);
      // A controller that only reads its resources cannot be found in any other way.
      if (controllers.length === 0)
        return definesType && grants.length > 0 && isCalledController(workload)
          ? alike.filter((item) => !needsCleanup(item))
          : [];
      if (others.length === controllers.length) return [];
      const isOwner = (each: WorkloadProfile): boolean => isOwnerOf(read, each, finalizer, alike[0] ?? first);
      if (!definesType && !isOwner(workload) && others.some(isOwner)) return [];
      const { watches } = workload;
      return watches && others.length > 0 && first.type.namespaced
        ? alike.filter(({ metadata }) => covers(watches, metadata.namespace ?? ''))
        : alike;
    },
  );
  return unique(served);
}

/**
 * Two products can share an API group, as Argo CD and Argo Workflows do. A type is of the other product if no role of
 * the workload names it for watching, and the workload came with other CRDs of that group.
 */
function isOfAnotherProduct(
  read: Reader,
  workload: WorkloadProfile,
  type: ResourceType,
  defined: readonly ResourceType[],
): boolean {
  const isNamed = grantsOf(read, workload)
    .flatMap((grant) => rulesOn(grant, type))
    .some(
      ({ apiGroups, verbs }) =>
        apiGroups?.includes(type.group) && ['list', 'watch'].some((verb) => covers(verbs, verb)),
    );
  if (isNamed || !isCustomGroup(type.group) || !allGrants(read).complete) return false;
  if (defined.some(({ group }) => group === type.group)) return true;
  const own = installationsOf(workload.item.metadata).map((each) => each.join());
  const sameRelease = (own.length > 0 ? listType(read, CRDS).items : [])
    .filter(({ metadata }) => installationsOf(metadata).some((each) => own.includes(each.join())))
    .map(({ metadata }) => metadata.name);
  return sameRelease.some((name) => name.endsWith(`.${type.group}`)) && !sameRelease.includes(typeName(type));
}

/** Many operators create ServiceMonitors or Certificates. Their controller is named after them, or writes their status. */
function isOwnerOf(read: Reader, workload: WorkloadProfile, finalizer: string, item: Item): boolean {
  const managers = managersOf(item, finalizer).filter((manager) => !isToolkitManager(manager));
  const isOwnGroup = (group: string): boolean => domainMatchesGroup(domainOf(finalizer), group);
  return (
    isNamedAfter(workload, [...identifyingWords(finalizer), ...managers]) ||
    grantsOf(read, workload).some(({ rules }) =>
      rules
        .filter(canWrite)
        .some(
          ({ apiGroups, resources }) =>
            apiGroups?.some(isOwnGroup) && resources?.some((each) => /\/(status|finalizers)$/.test(each)),
        ),
    )
  );
}

/** The objects that a workload is the controller of, among those that `isWanted`. */
export const allServedBy = (read: Reader, workload: WorkloadProfile, isWanted: (item: Item) => boolean): Item[] =>
  uniqueItems(
    read.flatMap(objectsServedBy(read, workload), ({ items }) => servedBy(read, workload, items.filter(isWanted), [])),
  );
