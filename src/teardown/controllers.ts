import type { V1RoleBinding, V1Service } from '@kubernetes/client-node';
import { search, TIES } from '../controllers/candidates.ts';
import { isBuiltIn, lookUp } from '../controllers/catalogue.ts';
import { managersOf } from '../controllers/names.ts';
import { allGrants, holderOf, isHeldBy } from '../controllers/rights.ts';
import type { Workload } from '../controllers/workloads.ts';
import { API_SERVICES, CLUSTER_ROLE_BINDINGS, isCustomGroup, ROLE_BINDINGS, SERVICES } from '../model/builtin-types.ts';
import { selects } from '../model/labels.ts';
import type { Look } from '../model/look.ts';
import { fieldAt, finalizersOf, isRecord, textAt, type Stored } from '../model/objects.ts';
import { placeOf, placeOfItem, typeName, type Item } from '../model/resource.ts';
import { uniqueBy } from '../model/words.ts';
import { ancestorsOf } from '../rules/deletion/owners.ts';
import { allHooks } from '../rules/deletion/webhooks.ts';

/** One operator serves every namespace, or each has its own. So many are looked up for each type. */
const NAMESPACES_TRIED = 25;

export const controllerFinalizers = (item: Item): string[] =>
  finalizersOf(item).filter((finalizer) => !isBuiltIn(finalizer, item.type.kind));

export interface Served {
  readonly items: readonly Item[];
  readonly controllers: readonly Workload[];
}

/** Groups objects by what they need of a controller, and finds it. A custom resource needs one with or without a finalizer. */
export function controllersOf(look: Look, items: readonly Item[]): Served[] {
  const pairs = items.flatMap((item) => {
    const finalizers = controllerFinalizers(item);
    return (finalizers.length === 0 && isCustomGroup(item.type.group) ? [`${item.type.group}/any`] : finalizers).map(
      (finalizer) => ({ item, finalizer }),
    );
  });
  return look.each(
    [...Map.groupBy(pairs, ({ item, finalizer }) => `${typeName(item.type)} ${finalizer}`).values()],
    (alike) => {
      const tried = uniqueBy(alike, ({ item }) => item.metadata.namespace).slice(0, NAMESPACES_TRIED);
      const found = look.each(tried, ({ item, finalizer }) =>
        look.once(`controllers ${item.metadata.uid} ${finalizer}`, () => {
          const { candidates } = search(look, {
            finalizer,
            item,
            managers: managersOf(item, finalizer),
            entry: lookUp(finalizer, item.type.kind),
          });
          return TIES.map((tie) => candidates.filter((each) => each.tie === tie)).find((tier) => tier.length > 0) ?? [];
        }),
      );
      return {
        items: alike.map(({ item }) => item),
        controllers: uniqueBy(
          found.flat().map(({ workload }) => workload),
          ({ item }) => item.metadata.uid,
        ),
      };
    },
  );
}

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

const RBAC = ROLE_BINDINGS.group;

/** The places of all that a controller needs to go on working: itself, its rights, its credentials and its webhooks. */
export function needsOf(look: Look, workload: Workload): ReadonlySet<string> {
  return look.once(`needs ${workload.item.metadata.uid}`, () => {
    const { item, object, namespace, serviceAccount } = workload;
    const [clusterBindings, bindings, services, apis, hooks] = look.all(
      () => look.glance<Stored<V1RoleBinding>>(CLUSTER_ROLE_BINDINGS),
      () => look.glance<Stored<V1RoleBinding>>(ROLE_BINDINGS),
      () => look.glance<Stored<V1Service>>(SERVICES, { namespace }),
      () => look.glance(API_SERVICES),
      () => allHooks(look) ?? [],
    );
    const rights = [...clusterBindings, ...bindings]
      .filter(({ metadata, subjects }) =>
        subjects?.some((subject) => isHeldBy({ holder: holderOf(subject, metadata.namespace) }, workload)),
      )
      .flatMap(({ metadata, roleRef }) => [
        placeOf(RBAC, metadata.namespace ? 'RoleBinding' : 'ClusterRoleBinding', metadata.namespace, metadata.name),
        placeOf(RBAC, roleRef.kind, roleRef.kind === 'Role' ? metadata.namespace : undefined, roleRef.name),
      ]);
    const labels = (fieldAt(object, 'spec', 'template', 'metadata', 'labels') ?? object.metadata.labels) as
      Record<string, string> | undefined;
    const own = services
      .filter(({ spec }) => spec?.selector && selects({ matchLabels: spec.selector }, labels))
      .map(({ metadata }) => metadata.name);
    const isOwn = (service: unknown): boolean =>
      textAt(service, 'namespace') === namespace && own.includes(textAt(service, 'name') ?? '');
    return new Set([
      placeOfItem(item),
      placeOf('', 'Namespace', undefined, namespace),
      placeOf('', 'ServiceAccount', namespace, serviceAccount),
      ...rights,
      ...usedBy(fieldAt(object, 'spec'), namespace),
      ...own.map((name) => placeOf('', 'Service', namespace, name)),
      ...hooks.filter(({ webhook }) => isOwn(webhook.clientConfig.service)).map((hook) => placeOfItem(hook.item)),
      ...apis
        .filter((api) => isOwn(fieldAt(api, 'spec', 'service')))
        .map(({ metadata }) => placeOf(API_SERVICES.group, API_SERVICES.kind, undefined, metadata.name)),
    ]);
  });
}

export const groupsWrittenBy = (look: Look, workload: Workload): string[] =>
  allGrants(look)
    .grants.filter((grant) => grant.writes.length > 0 && isHeldBy(grant, workload))
    .flatMap(({ writes }) => writes);

/** Installers that leave a label on what they install, in place of an owner reference. */
const INSTALLED_BY: readonly { kind: string; label: string }[] = [
  { kind: 'HelmRelease', label: 'helm.toolkit.fluxcd.io/name' },
  { kind: 'Kustomization', label: 'kustomize.toolkit.fluxcd.io/name' },
  { kind: 'Application', label: 'app.kubernetes.io/instance' },
  { kind: 'HelmChart', label: 'app.kubernetes.io/instance' },
  { kind: 'ClusterServiceVersion', label: 'olm.owner' },
];

/** The custom resources, among these, that a controller comes from. */
export function installersOf(look: Look, { item }: Workload, among: ReadonlyMap<string, readonly Item[]>): Item[] {
  const { labels = {}, annotations = {} } = item.metadata;
  const application = annotations['argocd.argoproj.io/tracking-id']?.split(':')[0];
  const named = [
    ...INSTALLED_BY.map(({ kind, label }) => `${kind}/${labels[label] ?? ''}`),
    `Application/${application ?? ''}`,
  ];
  const owners = ancestorsOf(look, item).flatMap(
    (owner) => among.get(kindAndName(owner))?.filter(({ metadata }) => metadata.uid === owner.metadata.uid) ?? [],
  );
  return [...owners, ...named.flatMap((key) => among.get(key) ?? [])].filter(({ type }) => isCustomGroup(type.group));
}

export const kindAndName = ({ type, metadata }: Item): string => `${type.kind}/${metadata.name}`;
