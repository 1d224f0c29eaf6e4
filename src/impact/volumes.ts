import type { V1PersistentVolume } from '@kubernetes/client-node';
import { CLAIMS, uidsOf, VOLUME_ATTACHMENTS, VOLUMES } from '../k8s/builtin-types.ts';
import { textAt, type Stored } from '../k8s/objects.ts';
import { addressOf, sameType, type Item } from '../k8s/resource.ts';
import type { Reader, Tracked } from '../snapshot/reader.ts';
import { unique } from '../text/words.ts';
import { namespacesBelow, ownedAmong } from './owners.ts';

export type Volume = Stored<V1PersistentVolume>;

export interface Deletion {
  /** The objects that will be deleted. */
  readonly items: readonly Item[];
  /** The objects whose dependents the garbage collector will delete. */
  readonly owners: readonly Item[];
  /** The namespaces that will be emptied, and whose claims are not among `items`. */
  readonly namespaces: readonly string[];
}

/** The volumes whose data a deletion destroys. The answer is only complete if no read failed. */
export function volumesDestroyedBy(read: Reader, { items, owners, namespaces }: Deletion): Tracked<Volume[]> {
  return read.track(() => {
    const homes = unique(owners.map(({ metadata }) => metadata.namespace));
    const claims = items.filter(({ type }) => sameType(type, CLAIMS));
    const [owned, below, attachments] = read.all(
      // A cluster-scoped object can own claims in any namespace.
      () =>
        read.flatMap(
          homes.includes(undefined) ? [undefined] : homes,
          (home) => ownedAmong(read, CLAIMS, home, [...owners, ...claims]).items,
        ),
      () => namespacesBelow(read, owners).items,
      () =>
        read.each(
          items.filter(({ type }) => sameType(type, VOLUME_ATTACHMENTS)),
          (item) => read.get(addressOf(item)),
        ),
    );
    const emptied = [...namespaces, ...below.map(({ metadata }) => metadata.name)];
    // A provisioner deletes a Released volume only after it is detached.
    const detached = attachments.map((each) => each.ok && textAt(each.value, 'spec', 'source', 'persistentVolumeName'));
    if (claims.length + owned.length + detached.length + emptied.length === 0) return [];
    const [volumes, uids] = [read.list<Volume>(VOLUMES), uidsOf([...claims, ...owned])];
    const isReleased = ({ metadata, spec, status }: Volume): boolean =>
      uids.has(spec?.claimRef?.uid ?? '') ||
      emptied.includes(spec?.claimRef?.namespace ?? '') ||
      (status?.phase === 'Released' && detached.includes(metadata.name));
    return volumes.ok
      ? volumes.value.filter((each) => each.spec?.persistentVolumeReclaimPolicy !== 'Retain' && isReleased(each))
      : [];
  });
}
