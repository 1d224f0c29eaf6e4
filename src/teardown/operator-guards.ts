import type { Workload } from '../controllers/workloads.ts';
import { API_SERVICES, CRDS, isCustomGroup, VOLUMES } from '../model/builtin-types.ts';
import { storedTypes } from '../model/discovery.ts';
import type { Look } from '../model/look.ts';
import { fieldAt, type KubeObject } from '../model/objects.ts';
import { placeOf, placeOfItem, typeName, type Item, type ResourceType } from '../model/resource.ts';
import { listOf, unique, uniqueBy } from '../model/words.ts';
import { listType } from '../rules/deletion/inventory.ts';
import { allHooks } from '../rules/deletion/webhooks.ts';
import { isKind, type Family } from './family.ts';
import { carriersOf, definitionOf, type Guard } from './guard.ts';
import { isIn, needsOf, serviceAt, servicesCalledBy, servicesOf, suppliersOf } from './needs.ts';
import { fieldsOf, groupsWrittenBy, operatorsAmong, seesControllers, servedBy, type Operator } from './operators.ts';
import { volumesOfOthers } from './volumes.ts';

/** What one type's objects outside the set ask of an operator. */
interface Duty {
  readonly type: ResourceType;
  readonly foreign: readonly Item[];
  /** They could not be listed, or their controller could not be looked for. */
  readonly isUnsure: boolean;
}

const DRIVER_IMAGE = /\bcsi|provisioner|node-driver-registrar/;

const apiServiceOf = ({ group, version }: ResourceType): string =>
  placeOf(API_SERVICES.group, API_SERVICES.kind, undefined, `${version}.${group}`);

/** Keeps each controller of the set that serves objects outside it, with all that it needs. */
export function operatorGuards(look: Look, members: readonly Item[], family: Family): Guard[] {
  const operators = operatorsAmong(look, members);
  if (operators.length === 0) return [];
  // A CRD that is kept, or is gone already, still shows whose type it is.
  const places = new Set([...members.map(placeOfItem), ...family.past.places]);
  const volumes = { type: VOLUMES, foreign: volumesOfOthers(look, members, family), isUnsure: false };
  const defined = storedTypes(look.discovery()).filter(
    (type) => isCustomGroup(type.group) && (places.has(definitionOf(type)) || places.has(apiServiceOf(type))),
  );
  const answered = look.each(defined, (type) => {
    const { items, gaps } = listType(look, type);
    const duty = { type, foreign: family.dependentsAmong(items), isUnsure: gaps.length > 0 };
    return isOwed(duty) ? [{ duty, service: backendOf(look, type) }] : [];
  });
  return look
    .each(operators, (operator): Guard[] => {
      const { workload, sources } = operator;
      const duties = [
        ...dutiesOf(look, workload, family, places),
        ...(isOwed(volumes) && workload.images.some((image) => DRIVER_IMAGE.test(image)) ? [volumes] : []),
        ...answered.flat().flatMap(({ duty, service }) => {
          if (service && servicesOf(look, workload)?.includes(service)) return [duty];
          // A set that defines a type most likely runs its controller too.
          return seesControllers(look) ? [] : [{ ...duty, isUnsure: true }];
        }),
      ];
      if (duties.length === 0) return [];
      const sure = duties.filter(({ isUnsure }) => !isUnsure);
      const types = listOf(unique((sure.length > 0 ? sure : duties).map(({ type }) => typeName(type))));
      const who = sources.every(({ metadata }) => metadata.uid === workload.item.metadata.uid)
        ? 'it'
        : `it installs ${workload.item.metadata.name}, which`;
      return [
        {
          kept: sources,
          support: supportOf(look, operator, duties, operators, members),
          why:
            sure.length > 0
              ? `${who} serves ${types} outside the set`
              : `${who} may serve ${types} outside the set, and not enough could be read to tell`,
          foreign: uniqueBy(
            duties.flatMap(({ foreign }) => foreign),
            ({ metadata }) => metadata.uid,
          ),
          isLiftable: true,
        },
      ];
    })
    .flat();
}

const isOwed = ({ foreign, isUnsure }: Duty): boolean => isUnsure || foreign.length > 0;

function dutiesOf(look: Look, workload: Workload, family: Family, places: ReadonlySet<string>): Duty[] {
  const isBlind = !seesControllers(look);
  return look
    .each(fieldsOf(look, workload), ({ type, items, gaps, isLikely }): Duty => {
      const foreign = family.dependentsAmong(items);
      const definesType = places.has(definitionOf(type));
      const served = servedBy(look, workload, foreign, definesType);
      if (served.length > 0) return { type, foreign: served, isUnsure: false };
      const isUnsure = (isLikely || definesType) && (gaps.length > 0 || (isBlind && foreign.length > 0));
      return { type, foreign: isUnsure ? foreign : [], isUnsure };
    })
    .filter(isOwed);
}

/** The Service without which a type cannot be read: its conversion webhook, or its aggregated API. */
function backendOf(look: Look, type: ResourceType): string | undefined {
  const [definition, api] = look.all(
    () => look.peek<KubeObject>({ type: CRDS, name: typeName(type) }),
    () => look.peek<KubeObject>({ type: API_SERVICES, name: `${type.version}.${type.group}` }),
  );
  const service =
    fieldAt(definition, 'spec', 'conversion', 'webhook', 'clientConfig', 'service') ?? fieldAt(api, 'spec', 'service');
  return service ? serviceAt(service) : undefined;
}

/** The members that a kept operator needs, with the workloads that it calls or that serve its webhooks, and a CSI node agent. */
function supportOf(
  look: Look,
  operator: Operator,
  duties: readonly Duty[],
  operators: readonly Operator[],
  members: readonly Item[],
): Item[] {
  const types = duties.map(({ type }) => type).filter(({ group }) => isCustomGroup(group));
  // An operator fails when a type that it watches disappears.
  const groups = new Set([...types.map(({ group }) => group), ...groupsWrittenBy(look, operator.workload)]);
  const called = new Set([
    ...servicesCalledBy(operator.workload),
    ...look.each(types, (type) => backendOf(look, type)),
    ...(allHooks(look) ?? [])
      .filter(({ webhook }) => webhook.rules?.some(({ apiGroups }) => apiGroups?.some((group) => groups.has(group))))
      .map(({ webhook }) => serviceAt(webhook.clientConfig.service)),
  ]);
  const mounts = duties.some(({ type }) => type.kind === 'PersistentVolume');
  const isPartner = ({ workload }: Operator): boolean =>
    (mounts && workload.images.some((image) => image.endsWith('node-driver-registrar'))) ||
    (servicesOf(look, workload) ?? []).some((service) => called.has(service));
  const team = look.each(operators, (each) => (each === operator || isPartner(each) ? [each] : [])).flat();
  const needs = new Set([
    ...look.each(team, ({ workload }) => [...needsOf(look, workload)]).flat(),
    ...duties.flatMap(({ type }) => CLASSES[type.kind] ?? []),
  ]);
  const needed = [
    ...team.flatMap(({ sources }) => sources),
    ...look.each(team, ({ workload }) => suppliersOf(look, workload, members)).flat(),
    ...members.filter(
      (item) =>
        isIn(needs, item) || (isKind(item, CRDS.kind) && groups.has(item.metadata.name.replace(/^[^.]*\./, ''))),
    ),
  ];
  return unique([...needed, ...carriersOf(look, members, needed)]).filter((item) => !operator.sources.includes(item));
}

/** By the kind that a controller serves, the kinds through which those objects name it. */
const CLASSES: Readonly<Record<string, readonly string[]>> = {
  Ingress: ['IngressClass'],
  Gateway: ['GatewayClass'],
  PersistentVolume: ['CSIDriver', 'StorageClass'],
};
