import type { V1Service, V1ServiceAccount } from '@kubernetes/client-node';
import { allWebhooks } from '../admission/webhooks.ts';
import { allGrants, grantsOf } from '../controllers/rights.ts';
import { wordsPassedTo } from '../controllers/settings.ts';
import type { WorkloadProfile } from '../controllers/workloads.ts';
import { ancestorsOf } from '../impact/owners.ts';
import {
  API_SERVICES,
  CLAIMS,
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
  uidsOf,
  VALIDATING_WEBHOOKS,
} from '../k8s/builtin-types.ts';
import { selects } from '../k8s/labels.ts';
import { fieldAt, isRecord, textAt, type Stored } from '../k8s/objects.ts';
import { keysUsedBy, templateOf } from '../k8s/pods.ts';
import { addressOf, keyOf, keyOfItem, type Item, type ResourceType } from '../k8s/resource.ts';
import { listType } from '../snapshot/inventory.ts';
import type { Reader } from '../snapshot/reader.ts';
import { unique } from '../text/words.ts';

/** Object keys. A kind alone means every object of that kind, and is used when a read failed. */
export type Needs = ReadonlySet<string>;

export const isIn = (needs: Needs, item: Item): boolean => needs.has(keyOfItem(item)) || needs.has(item.type.kind);

const keyIn = ({ group, kind }: ResourceType, namespace: string | undefined, name: string): string =>
  keyOf(group, kind, namespace, name);

/** The key of the Service that a webhook, a conversion webhook or an APIService calls. */
export const serviceAt = (reference: unknown): string =>
  keyIn(SERVICES, textAt(reference, 'namespace'), textAt(reference, 'name') ?? '');

/** Everything that a controller needs to keep working: its workload, permissions, credentials and webhooks. */
export function needsOf(read: Reader, workload: WorkloadProfile): Needs {
  return read.once(`needs ${workload.item.metadata.uid}`, () => {
    const { item, namespace, serviceAccount } = workload;
    const { spec } = templateOf(workload.object);
    const [rights, services, account] = read.all(
      () => rightsOf(read, workload),
      () => servicesAndCallersOf(read, workload),
      () => read.get<Stored<V1ServiceAccount>>({ type: SERVICE_ACCOUNTS, namespace, name: serviceAccount }),
    );
    return new Set([
      keyOfItem(item),
      keyOf('', 'Namespace', undefined, namespace),
      keyIn(SERVICE_ACCOUNTS, namespace, serviceAccount),
      keyOf('scheduling.k8s.io', 'PriorityClass', undefined, spec?.priorityClassName ?? ''),
      keyOf('node.k8s.io', 'RuntimeClass', undefined, spec?.runtimeClassName ?? ''),
      ...keysUsedBy(workload.object),
      ...claimsOfReplicas(read, workload),
      ...(account.ok
        ? (account.value?.imagePullSecrets ?? []).map(({ name = '' }) => keyIn(SECRETS, namespace, name))
        : [SECRETS.kind]),
      ...settingsNamed(wordsOf(workload), namespace),
      ...servicesCalledBy(workload),
      ...rights,
      ...services,
    ]);
  });
}

/** The claims that a StatefulSet has made from its templates. */
function claimsOfReplicas(read: Reader, { object, namespace }: WorkloadProfile): string[] {
  const templates = fieldAt(object, 'spec', 'volumeClaimTemplates');
  if (!Array.isArray(templates)) return [];
  const prefixes = templates.map((each) => `${textAt(each, 'metadata', 'name') ?? ''}-${object.metadata.name}-`);
  const { items, gaps } = listType(read, CLAIMS, namespace);
  const own = items.filter(({ metadata }) => prefixes.some((prefix) => metadata.name.startsWith(prefix)));
  return gaps.length > 0 ? [CLAIMS.kind] : own.map(keyOfItem);
}

const wordsOf = ({ object }: WorkloadProfile): string[] =>
  (templateOf(object).spec?.containers ?? []).flatMap(wordsPassedTo);

/** The keys of the Services that a workload's arguments and variables could name, as `name` or `name.namespace`. */
export const servicesCalledBy = (workload: WorkloadProfile): string[] =>
  wordsOf(workload).map((word) => {
    const [name = '', namespace = workload.namespace] = word.split('.');
    return keyIn(SERVICES, namespace, name);
  });

const settingsNamed = (names: readonly string[], namespace: string): string[] =>
  names.flatMap((name) => [CONFIG_MAPS, SECRETS].map((type) => keyIn(type, namespace, name)));

function rightsOf(read: Reader, workload: WorkloadProfile): string[] {
  const keys = grantsOf(read, workload).flatMap(({ binding, role, roleKeys, rules, scope = '' }) => [
    keyOfItem(binding),
    ...roleKeys,
    // A Role can name the ConfigMaps and Secrets that the workload reads.
    ...settingsNamed(role.startsWith('role/') ? rules.flatMap(({ resourceNames }) => resourceNames ?? []) : [], scope),
  ]);
  if (allGrants(read).complete) return keys;
  const settings = allGrants(read, workload.namespace).complete ? [] : [CONFIG_MAPS, SECRETS];
  return [
    ...keys,
    ...[CLUSTER_ROLE_BINDINGS, ROLE_BINDINGS, CLUSTER_ROLES, ROLES, ...settings].map(({ kind }) => kind),
  ];
}

/** The keys of the Services that select a workload's pods, or undefined if Services cannot be read. */
export function servicesOf(read: Reader, workload: WorkloadProfile): string[] | undefined {
  const { namespace } = workload;
  const services = read.list<Stored<V1Service>>(SERVICES, { namespace });
  const labels = templateOf(workload.object).metadata?.labels;
  if (!services.ok) return undefined;
  return services.value
    .filter(({ spec }) => spec?.selector && selects({ matchLabels: spec.selector }, labels))
    .map(({ metadata }) => keyIn(SERVICES, namespace, metadata.name));
}

/** A workload's Services, and the webhook configurations and APIServices that call them. */
function servicesAndCallersOf(read: Reader, workload: WorkloadProfile): string[] {
  const [own, apis, hooks] = read.all(
    () => servicesOf(read, workload),
    () => read.list(API_SERVICES),
    () => allWebhooks(read),
  );
  const isOwn = (service: unknown): boolean => own?.includes(serviceAt(service)) ?? true;
  return [
    ...(own ?? [SERVICES.kind]),
    ...(hooks?.filter(({ webhook }) => isOwn(webhook.clientConfig.service)).map(({ item }) => keyOfItem(item)) ?? [
      MUTATING_WEBHOOKS.kind,
      VALIDATING_WEBHOOKS.kind,
    ]),
    ...(apis.ok
      ? apis.value
          .filter((api) => isOwn(fieldAt(api, 'spec', 'service')))
          .map(({ metadata }) => keyIn(API_SERVICES, undefined, metadata.name))
      : [API_SERVICES.kind]),
  ];
}

/**
 * The custom resources, among these, that a controller's credentials and settings come from: an ExternalSecret that
 * owns its Secret, a Certificate that renews it, and the store or issuer that they refer to.
 */
export function suppliersOf(read: Reader, workload: WorkloadProfile, members: readonly Item[]): Item[] {
  const custom = members.filter(({ type }) => isCustomGroup(type.group));
  if (custom.length === 0) return [];
  const needs = needsOf(read, workload);
  const { value, unseen } = read.track(() => suppliersAmong(read, custom, needs, workload.namespace));
  return unseen.length > 0 ? custom : value;
}

function suppliersAmong(read: Reader, custom: readonly Item[], needs: Needs, namespace: string): Item[] {
  const specOf = (item: Item): unknown => {
    const found = read.get(addressOf(item));
    return found.ok && fieldAt(found.value, 'spec');
  };
  const settings = read
    .flatMap([SECRETS, CONFIG_MAPS, SERVICE_ACCOUNTS], (type) => listType(read, type, namespace).items)
    .filter((item) => isIn(needs, item));
  const owners = uidsOf(read.flatMap(settings, (item) => ancestorsOf(read, item)));
  const renews = (item: Item): boolean =>
    item.type.kind === 'Certificate' &&
    item.metadata.namespace === namespace &&
    needs.has(keyIn(SECRETS, namespace, textAt(specOf(item), 'secretName') ?? ''));
  const direct = read.filter(custom, (item) => owners.has(item.metadata.uid) || renews(item));
  const referred = read.flatMap(direct, (supplier) => {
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
  return unique([...direct, ...referred]);
}
