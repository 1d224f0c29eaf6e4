import type { V1ClusterRole, V1RoleBinding, V1Service } from '@kubernetes/client-node';
import { holderOf, isHeldBy } from '../controllers/rights.ts';
import type { Workload } from '../controllers/workloads.ts';
import {
  API_SERVICES,
  CLUSTER_ROLE_BINDINGS,
  CLUSTER_ROLES,
  CONFIG_MAPS,
  isCustomGroup,
  MUTATING_WEBHOOKS,
  ROLE_BINDINGS,
  ROLES,
  SECRETS,
  SERVICE_ACCOUNTS,
  SERVICES,
  VALIDATING_WEBHOOKS,
} from '../model/builtin-types.ts';
import { selects } from '../model/labels.ts';
import type { Look } from '../model/look.ts';
import { fieldAt, isRecord, textAt, type KubeObject, type Stored } from '../model/objects.ts';
import { addressOf, placeOf, placeOfItem, type Item, type ResourceType } from '../model/resource.ts';
import { listType } from '../rules/deletion/inventory.ts';
import { ancestorsOf } from '../rules/deletion/owners.ts';
import { allHooks } from '../rules/deletion/webhooks.ts';
import { uidsOf } from './family.ts';

/** Places. A bare kind stands for all of its objects, where it could not be read which of them are needed. */
export type Needs = ReadonlySet<string>;

export const isIn = (needs: Needs, item: Item): boolean => needs.has(placeOfItem(item)) || needs.has(item.type.kind);

/** Fields of a pod spec that name another object, and that object's kind. */
const REFERENCES: Readonly<Record<string, string>> = {
  configMap: 'ConfigMap',
  configMapRef: 'ConfigMap',
  configMapKeyRef: 'ConfigMap',
  secret: 'Secret',
  secretRef: 'Secret',
  secretKeyRef: 'Secret',
  imagePullSecrets: 'Secret',
  persistentVolumeClaim: 'PersistentVolumeClaim',
};

/** The places of the ConfigMaps, Secrets and claims that a workload's pods use. */
export function usedBy(value: unknown, namespace: string | undefined, kind?: string): string[] {
  if (Array.isArray(value)) return value.flatMap((each) => usedBy(each, namespace, kind));
  if (!isRecord(value)) return [];
  const name = textAt(value, 'name') ?? textAt(value, 'secretName') ?? textAt(value, 'claimName');
  if (kind && name) return [placeOf('', kind, namespace, name)];
  return Object.entries(value).flatMap(([key, each]) =>
    usedBy(each, namespace, Object.hasOwn(REFERENCES, key) ? REFERENCES[key] : undefined),
  );
}

const podOf = ({ object }: Workload): unknown =>
  fieldAt(object, 'spec', 'template') ?? fieldAt(object, 'spec', 'jobTemplate', 'spec', 'template') ?? object;

const placeIn = ({ group, kind }: ResourceType, namespace: string | undefined, name: string): string =>
  placeOf(group, kind, namespace, name);

/** The place of the Service that a webhook, a CRD's conversion or an APIService calls. */
export const serviceAt = (reference: unknown): string =>
  placeIn(SERVICES, textAt(reference, 'namespace'), textAt(reference, 'name') ?? '');

/** All that a controller needs to go on working: itself, its rights, its credentials and its webhooks. */
export function needsOf(look: Look, workload: Workload): Needs {
  return look.once(`needs ${workload.item.metadata.uid}`, () => {
    const { item, namespace, serviceAccount } = workload;
    const spec = fieldAt(podOf(workload), 'spec');
    const [rights, fronts, account] = look.all(
      () => rightsOf(look, workload),
      () => frontsOf(look, workload),
      () => look.peek<KubeObject>({ type: SERVICE_ACCOUNTS, namespace, name: serviceAccount }),
    );
    return new Set([
      placeOfItem(item),
      placeOf('', 'Namespace', undefined, namespace),
      placeIn(SERVICE_ACCOUNTS, namespace, serviceAccount),
      placeOf('scheduling.k8s.io', 'PriorityClass', undefined, textAt(spec, 'priorityClassName') ?? ''),
      placeOf('node.k8s.io', 'RuntimeClass', undefined, textAt(spec, 'runtimeClassName') ?? ''),
      ...usedBy([spec, account], namespace),
      ...settingsNamed(wordsPassedTo(spec), namespace),
      ...servicesCalledBy(workload),
      ...rights,
      ...fronts,
    ]);
  });
}

/** A controller also reads ConfigMaps and Secrets through the API, by names that it gets as arguments or variables. */
function wordsPassedTo(spec: unknown): string[] {
  const containers = fieldAt(spec, 'containers');
  const passed = (Array.isArray(containers) ? containers : []).map((container) => {
    const variables = fieldAt(container, 'env');
    return [fieldAt(container, 'args'), Array.isArray(variables) && variables.map((each) => textAt(each, 'value'))];
  });
  return JSON.stringify(passed).match(/[a-z0-9.-]+/g) ?? [];
}

/** The places of the Services that a workload's arguments and variables could name, as `name` or `name.namespace`. */
export const servicesCalledBy = (workload: Workload): string[] =>
  wordsPassedTo(fieldAt(podOf(workload), 'spec')).map((word) => {
    const [name = '', namespace = workload.namespace] = word.split('.');
    return placeIn(SERVICES, namespace, name);
  });

const settingsNamed = (names: readonly string[], namespace: string): string[] =>
  names.flatMap((name) => [CONFIG_MAPS, SECRETS].map((type) => placeIn(type, namespace, name)));

function rightsOf(look: Look, workload: Workload): string[] {
  const types = [CLUSTER_ROLE_BINDINGS, ROLE_BINDINGS, CLUSTER_ROLES, ROLES];
  const lists = look.each(types, (type) => look.list<Stored<V1RoleBinding & V1ClusterRole>>(type));
  if (lists.some(({ ok }) => !ok)) return types.map(({ kind }) => kind);
  const [clusterBindings = [], bindings = [], clusterRoles = [], roles = []] = lists.map((fact) =>
    fact.ok ? fact.value : [],
  );
  const at = (type: ResourceType, { metadata }: KubeObject): string => placeIn(type, metadata.namespace, metadata.name);
  const places = new Set(
    [...clusterBindings, ...bindings]
      .filter(({ metadata, subjects }) =>
        subjects?.some((subject) => isHeldBy({ holder: holderOf(subject, metadata.namespace) }, workload)),
      )
      .flatMap((binding) => [
        at(binding.metadata.namespace ? ROLE_BINDINGS : CLUSTER_ROLE_BINDINGS, binding),
        binding.roleRef.kind === 'Role'
          ? placeIn(ROLES, binding.metadata.namespace, binding.roleRef.name)
          : placeIn(CLUSTER_ROLES, undefined, binding.roleRef.name),
      ]),
  );
  // An aggregated role loses the rules of each part that is deleted. Parts can be aggregates themselves.
  const whole = new Set(clusterRoles.filter((role) => places.has(at(CLUSTER_ROLES, role))));
  for (const { aggregationRule } of whole)
    for (const selector of aggregationRule?.clusterRoleSelectors ?? [])
      for (const part of clusterRoles) if (selects(selector, part.metadata.labels)) whole.add(part);
  const named = roles
    .filter((role) => places.has(at(ROLES, role)))
    .flatMap(({ metadata, rules }) =>
      settingsNamed(
        (rules ?? []).flatMap(({ resourceNames }) => resourceNames ?? []),
        metadata.namespace ?? '',
      ),
    );
  return [...places, ...[...whole].map((role) => at(CLUSTER_ROLES, role)), ...named];
}

/** The places of the Services that lead to a workload's pods, or undefined if they cannot be read. */
export function servicesOf(look: Look, workload: Workload): string[] | undefined {
  const { namespace } = workload;
  const services = look.list<Stored<V1Service>>(SERVICES, { namespace });
  const labels = fieldAt(podOf(workload), 'metadata', 'labels') as Record<string, string> | undefined;
  if (!services.ok) return undefined;
  return services.value
    .filter(({ spec }) => spec?.selector && selects({ matchLabels: spec.selector }, labels))
    .map(({ metadata }) => placeIn(SERVICES, namespace, metadata.name));
}

/** Its Services, and the registrations that call them. */
function frontsOf(look: Look, workload: Workload): string[] {
  const [own, apis, hooks] = look.all(
    () => servicesOf(look, workload),
    () => look.list(API_SERVICES, { optional: true }),
    () => allHooks(look),
  );
  const isOwn = (service: unknown): boolean => own?.includes(serviceAt(service)) ?? true;
  return [
    ...(own ?? [SERVICES.kind]),
    ...(hooks?.filter(({ webhook }) => isOwn(webhook.clientConfig.service)).map(({ item }) => placeOfItem(item)) ?? [
      MUTATING_WEBHOOKS.kind,
      VALIDATING_WEBHOOKS.kind,
    ]),
    ...(apis.ok
      ? apis.value
          .filter((api) => isOwn(fieldAt(api, 'spec', 'service')))
          .map(({ metadata }) => placeIn(API_SERVICES, undefined, metadata.name))
      : [API_SERVICES.kind]),
  ];
}

/**
 * The custom resources, among these, that a controller's credentials and settings come from: an ExternalSecret that
 * owns its Secret, a Certificate that renews it, and the store or issuer that they refer to.
 */
export function suppliersOf(look: Look, workload: Workload, members: readonly Item[]): Item[] {
  const custom = members.filter(({ type }) => isCustomGroup(type.group));
  if (custom.length === 0) return [];
  const { namespace } = workload;
  const needs = needsOf(look, workload);
  const specOf = (item: Item): unknown => fieldAt(look.peek(addressOf(item)), 'spec');
  const supplies = look
    .each([SECRETS, CONFIG_MAPS, SERVICE_ACCOUNTS], (type) => listType(look, type, namespace).items)
    .flat()
    .filter((item) => isIn(needs, item));
  const owners = uidsOf(look.each(supplies, (item) => ancestorsOf(look, item)).flat());
  const renews = (item: Item): boolean =>
    item.type.kind === 'Certificate' &&
    item.metadata.namespace === namespace &&
    needs.has(placeIn(SECRETS, namespace, textAt(specOf(item), 'secretName') ?? ''));
  const direct = look.each(custom, (item) => (owners.has(item.metadata.uid) || renews(item) ? [item] : [])).flat();
  const referred = look.each(direct, (supplier) => {
    const spec = specOf(supplier);
    const names = Object.keys(isRecord(spec) ? spec : {})
      .filter((key) => key.endsWith('Ref'))
      .map((key) => textAt(spec, key, 'name'));
    return custom.filter(
      ({ type, metadata }) =>
        type.group === supplier.type.group &&
        names.includes(metadata.name) &&
        (metadata.namespace ?? namespace) === namespace,
    );
  });
  return [...new Set([...direct, ...referred.flat()])];
}
