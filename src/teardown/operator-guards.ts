import { allWebhooks } from '../admission/webhooks.ts';
import { grantsOf } from '../controllers/rights.ts';
import { groupsWrittenBy, objectsServedBy, seesControllers, servedBy } from '../controllers/served.ts';
import type { WorkloadProfile } from '../controllers/workloads.ts';
import type { Ownership } from '../impact/ownership.ts';
import { API_SERVICES, CRDS, isCustomGroup, isKind, VOLUMES } from '../k8s/builtin-types.ts';
import { storedTypes } from '../k8s/discovery.ts';
import { covers } from '../k8s/labels.ts';
import { fieldAt } from '../k8s/objects.ts';
import { keyOf, keyOfItem, typeName, uniqueItems, type Item, type ResourceType } from '../k8s/resource.ts';
import { listType, type Crd } from '../snapshot/inventory.ts';
import type { Reader, Tracked } from '../snapshot/reader.ts';
import { listOf, unique } from '../text/words.ts';
import { definitionOf, deletedWith, type Guard } from './guard.ts';
import { isIn, needsOf, serviceAt, servicesCalledBy, servicesOf, suppliersOf } from './needs.ts';
import { operatorsAmong, type Operator } from './operators.ts';
import { groupOfDefinition, installedWith, isFromAnotherInstallation } from './product.ts';
import { DRIVER_IMAGE, volumesOfOthers } from './volumes.ts';

/** The objects of one type, outside the manifests, that need an operator. */
interface Dependency {
  readonly type: ResourceType;
  readonly foreign: readonly Item[];
  /** Set if the objects could not be listed, or if the search for their controller failed. */
  readonly isUnsure: boolean;
}

const apiServiceOf = ({ group, version }: ResourceType): string =>
  keyOf(API_SERVICES.group, API_SERVICES.kind, undefined, `${version}.${group}`);

/** Keeps each controller that serves objects outside the manifests, and everything that it needs. */
export function operatorGuards(read: Reader, members: readonly Item[], ownership: Ownership, outside: string): Guard[] {
  const operators = operatorsAmong(read, members);
  if (operators.length === 0) return [];
  // A CRD in the manifests links its type to their operator, even if the CRD is kept or already deleted.
  const keys = new Set([...members.map(keyOfItem), ...ownership.earlier.keys]);
  const others = read.track(() => volumesOfOthers(read, members, ownership));
  const volumes = { type: VOLUMES, foreign: others.value, isUnsure: others.unseen.length > 0 };
  const defined = storedTypes(read.discovery()).filter(
    (type) => isCustomGroup(type.group) && (keys.has(definitionOf(type)) || keys.has(apiServiceOf(type))),
  );
  const answered = read.flatMap(defined, (type) => {
    const { items, gaps } = listType(read, type);
    const dependency = { type, foreign: ownership.dependentsAmong(items), isUnsure: gaps.length > 0 };
    return hasDependents(dependency) ? [{ dependency, backend: serviceBehind(read, type) }] : [];
  });
  return read.flatMap(operators, (operator): Guard[] => {
    const { workload, sources } = operator;
    const dependencies = [
      ...dependenciesOf(read, workload, ownership, keys),
      ...(hasDependents(volumes) && (workload.isUnread || workload.images.some((image) => DRIVER_IMAGE.test(image)))
        ? [volumes]
        : []),
      ...answered.flatMap(({ dependency, backend }) => {
        const services = backend.value || backend.unseen.length > 0 ? servicesOf(read, workload) : [];
        if (backend.value && services?.includes(backend.value)) return [dependency];
        if (!services || (backend.unseen.length > 0 && services.length > 0)) return [{ ...dependency, isUnsure: true }];
        // Manifests that define a type probably contain its controller too.
        return seesControllers(read) ? [] : [{ ...dependency, isUnsure: true }];
      }),
    ];
    if (dependencies.length === 0) return [];
    const sure = dependencies.filter(({ isUnsure }) => !isUnsure);
    const types = listOf(unique((sure.length > 0 ? sure : dependencies).map(({ type }) => typeName(type))));
    const who = sources.every(({ metadata }) => metadata.uid === workload.item.metadata.uid)
      ? 'it'
      : `it installs ${workload.item.metadata.name}, which`;
    return [
      {
        kept: sources,
        support: supportOf(read, operator, dependencies, operators, members),
        why:
          sure.length > 0
            ? `${who} serves ${types} that are ${outside}`
            : `${who} may serve ${types} that are ${outside}, and some reads that would show this failed`,
        foreign: uniqueItems(dependencies.flatMap(({ foreign }) => foreign)),
        canOverride: true,
      },
    ];
  });
}

const hasDependents = ({ foreign, isUnsure }: Dependency): boolean => isUnsure || foreign.length > 0;

function dependenciesOf(
  read: Reader,
  workload: WorkloadProfile,
  ownership: Ownership,
  keys: ReadonlySet<string>,
): Dependency[] {
  const defined = storedTypes(read.discovery()).filter((type) => keys.has(definitionOf(type)));
  const isSearchIncomplete = !seesControllers(read);
  return read
    .each(objectsServedBy(read, workload), ({ type, items, gaps, isLikely }): Dependency => {
      const foreign = ownership.dependentsAmong(items);
      const definesType = keys.has(definitionOf(type));
      const served = servedBy(read, workload, foreign, defined);
      if (served.length > 0) return { type, foreign: served, isUnsure: false };
      const isUnsure = (isLikely || definesType) && (gaps.length > 0 || (isSearchIncomplete && foreign.length > 0));
      return { type, foreign: isUnsure ? foreign : [], isUnsure };
    })
    .filter(hasDependents);
}

/** The Service without which a type cannot be read: its conversion webhook, or its aggregated API. */
function serviceBehind(read: Reader, type: ResourceType): Tracked<string | undefined> {
  return read.track(() => {
    const [crd, api] = read.all(
      () => read.get<Crd>({ type: CRDS, name: typeName(type) }),
      () => read.get({ type: API_SERVICES, name: `${type.version}.${type.group}` }),
    );
    const service =
      (crd.ok && crd.value?.spec.conversion?.webhook?.clientConfig?.service) ||
      (api.ok && fieldAt(api.value, 'spec', 'service'));
    return service ? serviceAt(service) : undefined;
  });
}

/**
 * The members that a kept operator needs. This includes what was installed with it, the workloads that it calls, the
 * backends of its webhooks, and the node plugin of a CSI driver.
 */
function supportOf(
  read: Reader,
  operator: Operator,
  dependencies: readonly Dependency[],
  operators: readonly Operator[],
  members: readonly Item[],
): Item[] {
  if (operator.workload.isUnread) return members.filter((item) => !operator.sources.includes(item));
  const types = dependencies.map(({ type }) => type).filter(({ group }) => isCustomGroup(group));
  // An operator fails when a type that it watches disappears.
  const groups = new Set([...types.map(({ group }) => group), ...groupsWrittenBy(read, operator.workload)]);
  const [backends, webhooks] = read.all(
    () => read.each(types, (type) => serviceBehind(read, type)),
    () => allWebhooks(read),
  );
  // If the callers cannot be read, any Service may be the backend of one.
  const isAnyCalled = !webhooks || backends.some(({ unseen }) => unseen.length > 0);
  const called = new Set([
    ...servicesCalledBy(operator.workload),
    ...backends.map(({ value }) => value),
    ...(webhooks ?? [])
      .filter(({ webhook }) => webhook.rules?.some(({ apiGroups }) => apiGroups?.some((group) => groups.has(group))))
      .map(({ webhook }) => serviceAt(webhook.clientConfig.service)),
  ]);
  const mounts = dependencies.some(({ type }) => type.kind === 'PersistentVolume');
  const isNeeded = ({ workload }: Operator): boolean =>
    (mounts && workload.images.some((image) => image.endsWith('node-driver-registrar'))) ||
    (servicesOf(read, workload)?.some((service) => isAnyCalled || called.has(service)) ?? true);
  const product = new Set(
    installedWith(
      read,
      operator,
      dependencies.flatMap(({ type, foreign }) => (foreign.length > 0 ? [type] : [])),
      operators,
      members,
    ),
  );
  const kept = read.filter(
    operators,
    (each) => each === operator || each.sources.some((item) => product.has(item)) || isNeeded(each),
  );
  // Two products can share an API group, so a CRD of another installation stays only if a role names its type.
  const grants = read.flatMap(kept, ({ workload }) => grantsOf(read, workload));
  const isNamed = (item: Item): boolean =>
    grants.some(({ rules }) =>
      rules.some(
        ({ apiGroups, resources }) =>
          apiGroups?.includes(groupOfDefinition(item)) && covers(resources, item.metadata.name.split('.')[0] ?? ''),
      ),
    );
  const isOfGroup = (item: Item): boolean =>
    groups.has(groupOfDefinition(item)) && !isFromAnotherInstallation(item, operator.workload);
  const isWatched = (item: Item): boolean =>
    isKind(item, CRDS.kind) &&
    (isOfGroup(item) || isNamed(item) || types.some((type) => typeName(type) === item.metadata.name));
  const needs = new Set([
    ...read.flatMap(kept, ({ workload }) => [...needsOf(read, workload)]),
    ...dependencies.flatMap(({ type }) => CLASSES[type.kind] ?? []),
  ]);
  const needed = [
    ...kept.flatMap(({ sources }) => sources),
    ...read.flatMap(kept, ({ workload }) => suppliersOf(read, workload, members)),
    ...members.filter((item) => product.has(item) || isIn(needs, item) || isWatched(item)),
  ];
  return unique([...needed, ...deletedWith(read, members, needed)]).filter((item) => !operator.sources.includes(item));
}

/** For a kind that a controller serves, the class kinds through which its objects select that controller. */
const CLASSES: Readonly<Record<string, readonly string[]>> = {
  Ingress: ['IngressClass'],
  Gateway: ['GatewayClass'],
  PersistentVolume: ['CSIDriver', 'StorageClass'],
};
