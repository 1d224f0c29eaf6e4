import type { V1PersistentVolume } from '@kubernetes/client-node';
import { CLAIMS, uidsOf, VOLUME_ATTACHMENTS, VOLUMES } from '../k8s/builtin-types.ts';
import { isTerminating, textAt, type Stored } from '../k8s/objects.ts';
import { addressOf, sameType, type Item, type ResourceType } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';

export type Volume = Stored<V1PersistentVolume>;

export interface Deletion {
  /** The objects that will be deleted. */
  readonly items: readonly Item[];
  /** The namespaces that will be emptied, and whose claims are not among `items`. */
  readonly namespaces: readonly string[];
}

/** The volumes whose data a deletion destroys. A failed read is passed on, because the answer is then incomplete. */
export function volumesDestroyedBy(read: Reader, { items, namespaces }: Deletion): Volume[] {
  const ofType = (type: ResourceType): Item[] => items.filter((item) => sameType(item.type, type));
  const [claims, own] = [uidsOf(ofType(CLAIMS)), uidsOf(ofType(VOLUMES).filter((item) => !isTerminating(item)))];
  // A provisioner deletes a Released volume only after it is detached.
  const detached = read.each(ofType(VOLUME_ATTACHMENTS), (item) => {
    const attachment = read.get(addressOf(item));
    return attachment.ok && textAt(attachment.value, 'spec', 'source', 'persistentVolumeName');
  });
  if (claims.size + own.size + detached.length + namespaces.length === 0) return [];
  const volumes = read.list<Volume>(VOLUMES);
  const isReleased = ({ metadata, spec, status }: Volume): boolean =>
    claims.has(spec?.claimRef?.uid ?? '') ||
    namespaces.includes(spec?.claimRef?.namespace ?? '') ||
    (status?.phase === 'Released' && (own.has(metadata.uid) || detached.includes(metadata.name)));
  return volumes.ok
    ? volumes.value.filter((each) => each.spec?.persistentVolumeReclaimPolicy !== 'Retain' && isReleased(each))
    : [];
}

export const describeVolume = ({ metadata, spec }: Volume): string =>
  `persistentvolume/${metadata.name} (${[spec?.capacity?.storage, `claim ${spec?.claimRef?.name ?? ''}`].filter(Boolean).join(', ')})`;
