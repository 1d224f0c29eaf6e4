import type { V1APIService, V1ClusterRoleBinding, V1StorageClass } from '@kubernetes/client-node';
import { allWebhooks, type ConfiguredWebhook } from '../admission/webhooks.ts';
import { domainMatchesGroup, domainOf, identifyingWords, mentions } from '../controllers/names.ts';
import type { Notice, TargetResult } from '../findings/diagnosis.ts';
import type { Volume } from '../impact/volumes.ts';
import {
  API_SERVICES,
  CLUSTER_ROLE_BINDINGS,
  CRDS,
  isCustomGroup,
  NAMESPACES,
  STORAGE_CLASSES,
  VOLUMES,
} from '../k8s/builtin-types.ts';
import { isTerminating, type KubeObject, type Stored } from '../k8s/objects.ts';
import { itemOf, labelsOf, referenceTo, sameType, uniqueItems, type Item, type ResourceType } from '../k8s/resource.ts';
import type { DetailReader, Reader } from '../snapshot/reader.ts';
import { exemptionsOf } from '../steps/exemption.ts';
import { unique } from '../text/words.ts';

/** The cluster-scoped objects that belong to the software that was just removed. They are listed, and never changed. */
export function leftovers(read: Reader, detail: DetailReader, finished: readonly TargetResult[]): Notice[] {
  const namespaces = finished
    .filter(({ target }) => sameType(target.type, NAMESPACES))
    .map(({ target }) => target.name);
  const gone = finished.flatMap(({ findings }) => findings).filter(({ verdict }) => verdict === 'gone');
  const finalizers = unique(gone.flatMap((each) => each.finalizers ?? []));
  const isIn = (namespace: string | undefined): boolean => namespaces.includes(namespace ?? '');
  const isOwn = (group: string): boolean =>
    isCustomGroup(group) && finalizers.some((each) => domainMatchesGroup(domainOf(each), group));
  const isOwnDriver = (driver: string): boolean =>
    isOwn(driver.split('/')[0] ?? '') ||
    (finalizers.flatMap(identifyingWords).some((word) => mentions(driver, word)) &&
      namespaces.some((name) => driver.startsWith(`${name}.`)));
  const some =
    <T extends KubeObject>(type: ResourceType, wanted: (object: T) => boolean, form?: 'metadata'): (() => Item[]) =>
    () =>
      detail
        .list<T>(type, { form })
        .filter((object) => !isTerminating(object) && wanted(object))
        .map((object) => itemOf(type, object));
  if (namespaces.length + finalizers.length === 0) return [];

  const isOwnVolume = ({ spec }: Volume): boolean =>
    isIn(spec?.claimRef?.namespace) || isOwnDriver(spec?.csi?.driver ?? '');
  const isOwnClass = ({ provisioner, parameters = {} }: Stored<V1StorageClass>): boolean =>
    isOwnDriver(provisioner) ||
    Object.entries(parameters).some(([key, value]) => /namespace$|^clusterID$/.test(key) && isIn(value));
  const isOwnWebhook = ({ webhook }: ConfiguredWebhook): boolean =>
    isIn(webhook.clientConfig.service?.namespace) ||
    isOwn(webhook.name) ||
    exemptionsOf(webhook).some((each) => each.by === 'namespace' && isIn(each.namespace));
  const found = read.all(
    some(CRDS, ({ metadata }) => isOwn(metadata.name.replace(/^[^.]*\./, '')), 'metadata'),
    some(VOLUMES, isOwnVolume),
    some(STORAGE_CLASSES, isOwnClass),
    some<Stored<V1APIService>>(API_SERVICES, ({ spec }) => isIn(spec?.service?.namespace)),
    some<Stored<V1ClusterRoleBinding>>(CLUSTER_ROLE_BINDINGS, ({ subjects }) =>
      (subjects ?? []).some(({ namespace }) => isIn(namespace)),
    ),
    () => (allWebhooks(read) ?? []).filter(isOwnWebhook).map(({ item }) => item),
  );
  const items = uniqueItems(found.flat());
  const summary = `These related cluster-scoped objects still exist, and were not changed: ${labelsOf(items, 12)}.`;
  return items.length > 0 ? [{ code: 'left-at-cluster-scope', summary, affected: items.map(referenceTo) }] : [];
}
