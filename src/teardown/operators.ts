import type { V1Pod, V1Role, V1RoleBinding } from '@kubernetes/client-node';
import {
  domainMatchesGroup,
  domainOf,
  isToolkitManager,
  managersOf,
  mentions,
  soundsLikeController,
  tellingWords,
} from '../controllers/names.ts';
import { allGrants, holderOf, isHeldBy, type Grant } from '../controllers/rights.ts';
import { allWorkloads, workloadOf, type Workload } from '../controllers/workloads.ts';
import { isCustomGroup, ROLE_BINDINGS, ROLES } from '../model/builtin-types.ts';
import { storedTypes } from '../model/discovery.ts';
import { covers } from '../model/labels.ts';
import type { Look } from '../model/look.ts';
import { fieldAt, type Stored } from '../model/objects.ts';
import { addressOf, collectionKey, type Item, type ResourceType } from '../model/resource.ts';
import { unique } from '../model/words.ts';
import { combine, listType, type Inventory } from '../rules/deletion/inventory.ts';
import { byKindAndName, controllersOf, installersOf, isHeld } from './controllers.ts';
import { isKind, isWorkload, uidsOf } from './family.ts';

/** A workload that goes with the set, and may be a controller. */
export interface Operator {
  readonly workload: Workload;
  /** The members that it goes with: itself, or the custom resources that install it. */
  readonly sources: readonly Item[];
}

/** Whether the search for controllers has all that it reads. */
export const seesControllers = (look: Look): boolean =>
  look
    .all(
      () => allWorkloads(look),
      () => allGrants(look),
    )
    .every(({ complete }) => complete);

export function operatorsAmong(look: Look, members: readonly Item[]): Operator[] {
  const custom = byKindAndName(members.filter(({ type }) => isCustomGroup(type.group)));
  const runners = members.filter((item) => isWorkload(item) && !isKind(item, 'Job'));
  if (runners.length === 0 && custom.size === 0) return [];
  const { workloads } = allWorkloads(look);
  const listed = new Map(workloads.map((workload) => [workload.item.metadata.uid, workload]));
  const own = uidsOf(runners);
  const others = custom.size > 0 ? workloads.filter(({ item }) => !own.has(item.metadata.uid)) : [];
  return look
    .all(
      () =>
        look.each(runners, (item) => {
          const workload = listed.get(item.metadata.uid) ?? readWorkload(look, item);
          return workload ? [{ workload, sources: [item] }] : [];
        }),
      () => look.each(others, (workload) => [{ workload, sources: installersOf(look, workload, custom) }]),
    )
    .flat(2)
    .filter(({ sources }) => sources.length > 0);
}

/** A bare pod, or any workload where the cluster's cannot be listed. */
function readWorkload(look: Look, item: Item): Workload | undefined {
  const { type, metadata } = item;
  const listed = look.once(
    `whole ${collectionKey({ type, namespace: metadata.namespace })}`,
    () => new Map(look.glance(type, { namespace: metadata.namespace }).map((each) => [each.metadata.uid, each])),
  );
  const object = listed.get(metadata.uid) ?? look.peek(addressOf(item));
  const spec = fieldAt(object, 'spec', 'template', 'spec') ?? fieldAt(object, 'spec');
  return object && workloadOf(item.type, object, spec as Stored<V1Pod>['spec']);
}

/** Someone who may not read the cluster's RBAC can often read that of the workload's own namespace. */
function grantsOf(look: Look, workload: Workload): Pick<Grant, 'scope' | 'rules' | 'reads' | 'writes'>[] {
  return look.once(`grants of ${workload.item.metadata.uid}`, () => {
    const { grants, complete } = allGrants(look);
    const held = grants.filter((grant) => isHeldBy(grant, workload));
    if (complete) return held;
    const { namespace } = workload;
    const [roles, bindings] = look.all(
      () => look.glance<Stored<V1Role>>(ROLES, { namespace }),
      () => look.glance<Stored<V1RoleBinding>>(ROLE_BINDINGS, { namespace }),
    );
    const rules = bindings
      .filter(({ subjects }) => subjects?.some((each) => isHeldBy({ holder: holderOf(each, namespace) }, workload)))
      .flatMap(({ roleRef }) => roles.find(({ metadata }) => metadata.name === roleRef.name)?.rules ?? []);
    const groupsOf = (some: typeof rules): string[] =>
      some.flatMap(({ apiGroups }) => apiGroups ?? []).filter(isCustomGroup);
    const writes = groupsOf(rules.filter(({ verbs }) => mayWrite(verbs)));
    return [...held, { scope: namespace, rules, reads: groupsOf(rules), writes }];
  });
}

const mayWrite = (verbs: readonly string[]): boolean => covers(verbs, 'update') || covers(verbs, 'patch');

const rulesOn = ({ rules }: Pick<Grant, 'rules'>, { group, plural }: ResourceType): Grant['rules'] =>
  rules.filter(({ apiGroups, resources }) => covers(apiGroups, group) && covers(resources, plural));

export const groupsWrittenBy = (look: Look, workload: Workload): string[] =>
  grantsOf(look, workload).flatMap(({ writes }) => writes);

const isNamedAfter = ({ names, images }: Workload, words: readonly string[]): boolean =>
  words.some((word) => [...names, ...images].some((name) => mentions(name, word)));

const isCalledController = ({ names, images }: Workload): boolean => [...names, ...images].some(soundsLikeController);

/** The objects of one type that an operator may have to do with. */
export interface Field extends Inventory {
  readonly type: ResourceType;
  /** Whether it should be taken to serve them where that cannot be checked. */
  readonly isLikely: boolean;
}

/**
 * The instances of the custom types that a workload is named after or has rights on, and objects of any other
 * type that carry a controller's finalizer and that it may write.
 */
export function fieldsOf(look: Look, workload: Workload): Field[] {
  return look.once(`fields ${workload.item.metadata.uid}`, () => {
    const grants = grantsOf(look, workload);
    const [read, written] = [new Set(grants.flatMap(({ reads }) => reads)), new Set(groupsWrittenBy(look, workload))];
    const isController = isCalledController(workload);
    const types = look.once('types with work', () =>
      storedTypes(look.discovery())
        .filter((type) => !isKind({ type, name: '' }, 'Event', 'Lease'))
        .map((type) => ({ type, words: isCustomGroup(type.group) ? tellingWords(type.group) : [] })),
    );
    const groups = new Map<string, boolean>();
    const fields = look.each(types, ({ type, words }): Field[] => {
      const isNamed = groups.get(type.group) ?? isNamedAfter(workload, words);
      groups.set(type.group, isNamed);
      const isLikely = written.has(type.group) || (isNamed && isController);
      if (isLikely || isNamed || (isController && read.has(type.group)))
        return [{ ...listType(look, type), type, isLikely }];
      const scopes = grants
        .filter((grant) => rulesOn(grant, type).some(({ verbs }) => mayWrite(verbs)))
        .map(({ scope }) => scope)
        .filter((scope) => type.namespaced || scope === undefined);
      if (scopes.length === 0) return [];
      const found = combine(
        look.each(scopes.includes(undefined) ? [undefined] : unique(scopes), (scope) => listType(look, type, scope)),
      );
      const held = found.items.filter(isHeld);
      return [{ ...found, items: held, type, isLikely: isController || written.size > 0 }];
    });
    return fields.flat();
  });
}

/** Those of these objects, all of one type, that a workload is the controller of. `definesType`: the set has the CRD. */
export function servedBy(look: Look, workload: Workload, items: readonly Item[], definesType: boolean): Item[] {
  const [first] = items;
  if (!first) return [];
  const grants = grantsOf(look, workload).filter((grant) => rulesOn(grant, first.type).length > 0);
  // A name alone makes no controller.
  if (grants.length === 0 && !definesType && seesControllers(look)) return [];
  // One copy of an operator for each namespace has rights in its own only.
  const inReach = items.filter(
    (item) =>
      grants.length === 0 || grants.some(({ scope }) => scope === undefined || scope === item.metadata.namespace),
  );
  const served = controllersOf(look, inReach).flatMap(({ finalizer, items: alike, controllers }) => {
    const others = controllers.filter(({ item }) => item.metadata.uid !== workload.item.metadata.uid);
    // A controller that only reads its resources leaves no other trace.
    if (controllers.length === 0)
      return definesType && grants.length > 0 && isCalledController(workload)
        ? alike.filter((item) => !isHeld(item))
        : [];
    if (others.length === controllers.length) return [];
    const stands = (each: Workload): boolean => hasStanding(look, each, finalizer, alike[0] ?? first);
    if (!definesType && !stands(workload) && others.some(stands)) return [];
    const { watches } = workload;
    return watches && others.length > 0 && first.type.namespaced
      ? alike.filter(({ metadata }) => covers(watches, metadata.namespace ?? ''))
      : alike;
  });
  return unique(served);
}

/** Many operators make ServiceMonitors or Certificates. The one that serves them is named so, or writes their status. */
function hasStanding(look: Look, workload: Workload, finalizer: string, item: Item): boolean {
  const managers = managersOf(item, finalizer).filter((manager) => !isToolkitManager(manager));
  const isOwnGroup = (group: string): boolean => domainMatchesGroup(domainOf(finalizer), group);
  return (
    isNamedAfter(workload, [...tellingWords(finalizer), ...managers]) ||
    grantsOf(look, workload).some(({ rules }) =>
      rules.some(
        ({ apiGroups, resources, verbs }) =>
          mayWrite(verbs) &&
          apiGroups?.some(isOwnGroup) &&
          resources?.some((each) => /\/(status|finalizers)$/.test(each)),
      ),
    )
  );
}
