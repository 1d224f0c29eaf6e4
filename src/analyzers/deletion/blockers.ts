import type { V1PersistentVolume, V1VolumeAttachment } from '@kubernetes/client-node';
import type { Edges } from '../../graph/graph.ts';
import { dependentsOf } from '../../impact/owners.ts';
import { CLAIMS, CRD_CLEANUP, CRDS, PODS, VOLUME_ATTACHMENTS, VOLUMES } from '../../k8s/builtin-types.ts';
import { preferredTypes } from '../../k8s/discovery.ts';
import { fieldAt, isTerminating, textAt, type KubeObject, type Stored } from '../../k8s/objects.ts';
import { claimsOf, type Claim, type Pod } from '../../k8s/pods.ts';
import { addressOf, itemOf, type Item, type ResourceType } from '../../k8s/resource.ts';
import { EMPTY, listType, unlisted, type Crd, type Inventory } from '../../snapshot/inventory.ts';
import type { Reader } from '../../snapshot/reader.ts';

const SNAPSHOTS = 'snapshot.storage.k8s.io';

/** The objects that a finalizer waits for. Undefined if it waits for a controller's cleanup instead. */
export function blockersOf(read: Reader, item: Item, finalizer: string): Edges | undefined {
  if (finalizer === 'foregroundDeletion') return { ...dependentsOf(read, item, true), why: 'owns' };
  if (finalizer === CRD_CLEANUP) return { ...instancesOf(read, item), why: 'owns' };
  const users = usersOf(read, item, finalizer);
  return users && { ...users, why: 'guarded-by' };
}

/** For a finalizer that protects an object while it is in use: the objects that use it. */
function usersOf(read: Reader, item: Item, finalizer: string): Inventory | undefined {
  const { name, namespace } = item.metadata;
  const isVolume = item.type.kind === VOLUMES.kind;
  if (finalizer.startsWith('external-attacher/') && isVolume) {
    const attaches = ({ spec }: Stored<V1VolumeAttachment>): boolean => spec.source.persistentVolumeName === name;
    return matching(read, VOLUME_ATTACHMENTS, undefined, attaches);
  }
  switch (finalizer) {
    case 'kubernetes.io/pvc-protection':
      return matching<Pod>(read, PODS, namespace, (pod) => Boolean(pod.spec?.nodeName) && claimsOf(pod).includes(name));
    // The disk of a volume is not deleted while the volume is bound.
    case 'kubernetes.io/pv-controller':
    case 'external-provisioner.volume.kubernetes.io/finalizer':
    case 'kubernetes.io/pv-protection': {
      if (!isVolume) return undefined;
      const volume = read.get<Stored<V1PersistentVolume>>(addressOf(item));
      if (!volume.ok) return unlisted(item.type, volume.failure);
      const claim = volume.value?.spec?.claimRef;
      if (!claim) return EMPTY;
      const key = claim.uid ? 'uid' : 'name';
      return matching(read, CLAIMS, claim.namespace, ({ metadata }) => metadata[key] === claim[key]);
    }
    case 'resource.kubernetes.io/delete-protection': {
      const claim = read.get(addressOf(item));
      if (!claim.ok) return unlisted(item.type, claim.failure);
      const users = fieldAt(claim.value, 'status', 'reservedFor');
      const uids = Array.isArray(users) ? users.map((user) => textAt(user, 'uid')) : [];
      return matching(read, PODS, namespace, ({ metadata }) => uids.includes(metadata.uid));
    }
    case 'provisioner.storage.kubernetes.io/cloning-protection':
    case 'provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection':
    case 'snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection': {
      const isCopying = ({ spec, status }: Claim): boolean =>
        status?.phase === 'Pending' && spec?.dataSource?.kind === item.type.kind && spec.dataSource.name === name;
      return matching(read, CLAIMS, namespace, isCopying);
    }
    case 'snapshot.storage.kubernetes.io/pvc-as-source-protection': {
      const isCopying = (snapshot: KubeObject): boolean =>
        textAt(snapshot, 'spec', 'source', 'persistentVolumeClaimName') === name &&
        fieldAt(snapshot, 'status', 'readyToUse') !== true;
      return matching(read, snapshotType(read, 'volumesnapshots'), namespace, isCopying);
    }
    case 'snapshot.storage.kubernetes.io/volumesnapshot-bound-protection': {
      // Content that is not Terminating yet waits for the snapshot controller, so that controller is the cause.
      const isBound = (content: KubeObject): boolean =>
        isTerminating(content) &&
        textAt(content, 'spec', 'volumeSnapshotRef', 'name') === name &&
        textAt(content, 'spec', 'volumeSnapshotRef', 'namespace') === namespace;
      return matching(read, snapshotType(read, 'volumesnapshotcontents'), undefined, isBound);
    }
    default:
      return undefined;
  }
}

function instancesOf(read: Reader, item: Item): Inventory {
  const crd = read.get<Crd>({ type: CRDS, name: item.metadata.name });
  if (!crd.ok) return unlisted(CRDS, crd.failure);
  if (!crd.value) return EMPTY;
  const { group, names, scope, versions } = crd.value.spec;
  const served = versions.filter((each) => each.served);
  const version = (served.find(({ storage }) => storage) ?? served[0] ?? versions[0])?.name ?? '';
  return listType(read, { group, version, plural: names.plural, kind: names.kind, namespaced: scope === 'Namespaced' });
}

const snapshotType = (read: Reader, plural: string): ResourceType | undefined =>
  preferredTypes(read.discovery()).find((type) => type.group === SNAPSHOTS && type.plural === plural);

function matching<T extends KubeObject>(
  read: Reader,
  type: ResourceType | undefined,
  namespace: string | undefined,
  wanted: (object: T) => boolean,
): Inventory {
  if (!type) return EMPTY;
  const listed = read.list<T>(type, { namespace });
  return listed.ok
    ? { ...EMPTY, items: listed.value.filter(wanted).map((object) => itemOf(type, object)) }
    : unlisted(type, listed.failure);
}
