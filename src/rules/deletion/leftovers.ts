import type { V1APIService, V1ClusterRoleBinding, V1PersistentVolume, V1StorageClass } from '@kubernetes/client-node';
import { domainMatchesGroup, domainOf, mentions, tellingWords } from '../../controllers/names.ts';
import {
  API_SERVICES,
  CLUSTER_ROLE_BINDINGS,
  CRDS,
  isCustomGroup,
  NAMESPACES,
  STORAGE_CLASSES,
  VOLUMES,
} from '../../model/builtin-types.ts';
import type { Notice, Trace } from '../../model/cause.ts';
import { exemptionsOf } from '../../model/exemption.ts';
import type { Look } from '../../model/look.ts';
import { isMarked, type KubeObject, type Stored } from '../../model/objects.ts';
import { itemOf, label, referenceTo, sameType, type Item, type ResourceType } from '../../model/resource.ts';
import { listOf, unique, uniqueBy } from '../../model/words.ts';
import { allHooks } from './webhooks.ts';

/** What the software that has just departed left at cluster scope. It is listed, and never touched. */
export function leftovers(look: Look, finished: readonly Trace[]): Notice[] {
  const namespaces = finished
    .filter(({ target }) => sameType(target.type, NAMESPACES))
    .map(({ target }) => target.name);
  const finalizers = unique(
    finished.flatMap(({ causes }) =>
      causes.filter(({ verdict }) => verdict === 'gone').flatMap((cause) => cause.finalizers ?? []),
    ),
  );
  const isIn = (namespace: string | undefined): boolean => namespaces.includes(namespace ?? '');
  const isOwn = (group: string): boolean =>
    isCustomGroup(group) && finalizers.some((each) => domainMatchesGroup(domainOf(each), group));
  const isOwnDriver = (driver: string): boolean =>
    isOwn(driver.split('/')[0] ?? '') ||
    (finalizers.flatMap(tellingWords).some((word) => mentions(driver, word)) &&
      namespaces.some((name) => driver.startsWith(`${name}.`)));
  const some =
    <T extends KubeObject>(type: ResourceType, wanted: (object: T) => boolean, form?: 'metadata'): (() => Item[]) =>
    () =>
      look
        .glance<T>(type, { form })
        .filter((object) => !isMarked(object) && wanted(object))
        .map((object) => itemOf(type, object));
  if (namespaces.length + finalizers.length === 0) return [];

  const found = look.all(
    some(CRDS, ({ metadata }) => isOwn(metadata.name.replace(/^[^.]*\./, '')), 'metadata'),
    some<Stored<V1PersistentVolume>>(
      VOLUMES,
      ({ spec }) => isIn(spec?.claimRef?.namespace) || isOwnDriver(spec?.csi?.driver ?? ''),
    ),
    some<Stored<V1StorageClass>>(
      STORAGE_CLASSES,
      ({ provisioner, parameters }) =>
        isOwnDriver(provisioner) ||
        Object.entries(parameters ?? {}).some(([key, value]) => /namespace$|^clusterID$/.test(key) && isIn(value)),
    ),
    some<Stored<V1APIService>>(API_SERVICES, ({ spec }) => isIn(spec?.service?.namespace)),
    some<Stored<V1ClusterRoleBinding>>(CLUSTER_ROLE_BINDINGS, ({ subjects }) =>
      (subjects ?? []).some(({ namespace }) => isIn(namespace)),
    ),
    () =>
      (allHooks(look) ?? [])
        .filter(
          ({ webhook }) =>
            isIn(webhook.clientConfig.service?.namespace) ||
            isOwn(webhook.name) ||
            exemptionsOf(webhook).some((each) => each.by === 'namespace' && isIn(each.namespace)),
        )
        .map(({ item }) => item),
  );
  const items = uniqueBy(found.flat(), ({ metadata }) => metadata.uid);
  if (items.length === 0) return [];
  return [
    {
      code: 'left-at-cluster-scope',
      summary: `Left at cluster scope, and not touched: ${listOf(
        items.map((item) => label(item)),
        12,
      )}.`,
      affected: items.map(referenceTo),
    },
  ];
}
