import { needsCleanup } from '../catalogue/catalogue.ts';
import { mentions } from '../controllers/names.ts';
import { isKind, isWorkload, PODS } from '../k8s/builtin-types.ts';
import { textAt, type KubeObject } from '../k8s/objects.ts';
import { keysUsedBy } from '../k8s/pods.ts';
import { addressOf, itemOf, keyOfItem, type Item } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { unique } from '../text/words.ts';
import { isCustom } from './containers.ts';
import { driversAmong } from './volumes.ts';

interface Mounts {
  readonly item: Item;
  /** The keys of the objects that its pods use. Undefined if that cannot be read. */
  readonly uses?: readonly string[];
}

/** What each member's pods mount. For a custom resource or a StatefulSet, only the running pods show this. */
export function mountsOf(
  read: Reader,
  members: readonly Item[],
  claims: ReadonlySet<string>,
  withAncestors: (item: Item) => Item[],
): Mounts[] {
  if (claims.size === 0) return [];
  const namespaces = unique(
    members.filter((item) => claims.has(keyOfItem(item))).map(({ metadata }) => metadata.namespace),
  );
  const [declared, running] = read.all(
    () =>
      read.each(members.filter(isWorkload), (item) => {
        const found = read.get(addressOf(item));
        // A workload that cannot be read may mount any claim, and deleting it early is harmless.
        return { item, uses: found.ok ? (found.value ? keysUsedBy(found.value) : []) : undefined };
      }),
    () =>
      read.flatMap(namespaces, (namespace) => {
        const pods = read.list(PODS, { namespace });
        if (!pods.ok)
          return members
            .filter((item) => item.metadata.namespace === namespace && isWorkload(item))
            .map((item) => ({ item, uses: undefined }));
        return read.flatMap<KubeObject, Mounts>(pods.value, (pod) =>
          withAncestors(itemOf(PODS, pod))
            .filter((item) => isWorkload(item) || isCustom(item))
            .map((item) => ({ item, uses: keysUsedBy(pod) })),
        );
      }),
  );
  return [...declared, ...running];
}

/** The keys of the claims that have a controller's finalizer, or whose volume a driver in the manifests must delete. */
export function claimsServed(members: readonly Item[], reclaimed: ReadonlySet<string>): Set<string> {
  const claims = members.filter((item) => isKind(item, 'PersistentVolumeClaim'));
  const drivers = driversAmong(members);
  const groups = unique(members.filter(isCustom).map(({ type }) => type.group.split('.').at(-2) ?? ''));
  const isServed = (item: Item): boolean => {
    const provisioner = textAt(item.metadata.annotations, 'volume.kubernetes.io/storage-provisioner') ?? '';
    return (
      needsCleanup(item) ||
      reclaimed.has(item.metadata.uid) ||
      drivers.has(provisioner) ||
      (provisioner !== '' && groups.some((word) => word !== 'k8s' && mentions(provisioner, word)))
    );
  };
  return new Set(claims.filter(isServed).map(keyOfItem));
}
