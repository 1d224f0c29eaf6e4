import type { V1PersistentVolume, V1PersistentVolumeClaim, V1Pod, V1VolumeAttachment } from '@kubernetes/client-node';
import { CLAIMS, CRDS, PODS, VOLUME_ATTACHMENTS } from '../../model/builtin-types.ts';
import { preferredTypes } from '../../model/discovery.ts';
import type { Failure } from '../../model/failure.ts';
import type { Look } from '../../model/look.ts';
import { fieldAt, isMarked, textAt, type KubeObject, type Stored } from '../../model/objects.ts';
import { addressOf, itemOf, type Item, type ResourceType } from '../../model/resource.ts';
import { EMPTY, inventoryOf, listType, type Crd, type Inventory } from './inventory.ts';

export const CRD_CLEANUP = 'customresourcecleanup.apiextensions.k8s.io';
const CLAIM_PROTECTION = 'kubernetes.io/pvc-protection';
const SNAPSHOTS = 'snapshot.storage.k8s.io';

/** What a finalizer that guards other objects is waiting for. */
export interface Blockers extends Inventory {
  /** Whether Kubernetes deletes them by itself. */
  readonly cascade: boolean;
}

/** Undefined for a finalizer that waits for a controller's work rather than for other objects. */
export function blockersOf(look: Look, item: Item, finalizer: string): Blockers | undefined {
  const guards = (inventory: Inventory): Blockers => ({ ...inventory, cascade: false });
  const { name, namespace } = item.metadata;
  if (finalizer.startsWith('external-attacher/') && item.type.kind === 'PersistentVolume') {
    return guards(
      matching<Stored<V1VolumeAttachment>>(
        look,
        VOLUME_ATTACHMENTS,
        undefined,
        ({ spec }) => spec.source.persistentVolumeName === name,
      ),
    );
  }
  switch (finalizer) {
    case 'foregroundDeletion':
      return { ...dependentsOf(look, item, true), cascade: true };
    case CRD_CLEANUP:
      return { ...instancesOf(look, item), cascade: true };
    case CLAIM_PROTECTION:
      return guards(
        matching<Stored<V1Pod>>(
          look,
          PODS,
          namespace,
          (pod) => Boolean(pod.spec?.nodeName) && claimsOf(pod).includes(name),
        ),
      );
    // Nothing deletes the disk of a volume that is still bound.
    case 'kubernetes.io/pv-controller':
    case 'external-provisioner.volume.kubernetes.io/finalizer':
    case 'kubernetes.io/pv-protection': {
      if (item.type.kind !== 'PersistentVolume') return undefined;
      const volume = look.get<Stored<V1PersistentVolume>>(addressOf(item));
      if (!volume.ok) return guards(unlisted(item.type, volume.failure));
      const claim = volume.value?.spec?.claimRef;
      return guards(
        claim
          ? matching(look, CLAIMS, claim.namespace, ({ metadata }) =>
              claim.uid ? metadata.uid === claim.uid : metadata.name === claim.name,
            )
          : EMPTY,
      );
    }
    case 'resource.kubernetes.io/delete-protection': {
      const claim = look.get(addressOf(item));
      if (!claim.ok) return guards(unlisted(item.type, claim.failure));
      const users = fieldAt(claim.value, 'status', 'reservedFor');
      return guards(
        matching(
          look,
          PODS,
          namespace,
          ({ metadata }) => Array.isArray(users) && users.some((user) => textAt(user, 'uid') === metadata.uid),
        ),
      );
    }
    case 'provisioner.storage.kubernetes.io/cloning-protection':
    case 'provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection':
    case 'snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection':
      return guards(
        matching<Stored<V1PersistentVolumeClaim>>(
          look,
          CLAIMS,
          namespace,
          ({ spec, status }) =>
            status?.phase === 'Pending' && spec?.dataSource?.kind === item.type.kind && spec.dataSource.name === name,
        ),
      );
    case 'snapshot.storage.kubernetes.io/pvc-as-source-protection':
      return guards(
        matching(
          look,
          snapshotType(look, 'volumesnapshots'),
          namespace,
          (snapshot) =>
            textAt(snapshot, 'spec', 'source', 'persistentVolumeClaimName') === name &&
            fieldAt(snapshot, 'status', 'readyToUse') !== true,
        ),
      );
    case 'snapshot.storage.kubernetes.io/volumesnapshot-bound-protection':
      // Content that is not marked yet waits for the snapshot controller, so that is the one to look for.
      return guards(
        matching(
          look,
          snapshotType(look, 'volumesnapshotcontents'),
          undefined,
          (content) =>
            isMarked(content) &&
            textAt(content, 'spec', 'volumeSnapshotRef', 'name') === name &&
            textAt(content, 'spec', 'volumeSnapshotRef', 'namespace') === namespace,
        ),
      );
    default:
      return undefined;
  }
}

const unlisted = (type: ResourceType, failure: Failure): Inventory => ({ ...EMPTY, gaps: [{ type, failure }] });

export function claimsOf({ metadata, spec }: Stored<V1Pod>): string[] {
  return (spec?.volumes ?? []).flatMap(
    (volume) => volume.persistentVolumeClaim?.claimName ?? (volume.ephemeral ? `${metadata.name}-${volume.name}` : []),
  );
}

export function dependentsOf(look: Look, owner: Item, onlyBlocking: boolean): Inventory {
  const { namespace, uid } = owner.metadata;
  const around = inventoryOf(look, namespace);
  const byOwner = look.once(`owners ${namespace ?? ''}`, () => {
    const links = around.items.flatMap((item) =>
      (item.metadata.ownerReferences ?? []).map((reference) => ({ item, reference })),
    );
    return Map.groupBy(links, ({ reference }) => reference.uid);
  });
  const links = (byOwner.get(uid) ?? []).filter(({ reference }) => !onlyBlocking || reference.blockOwnerDeletion);
  return { ...around, items: links.map(({ item }) => item) };
}

function instancesOf(look: Look, item: Item): Inventory {
  const fact = look.get<Crd>({ type: CRDS, name: item.metadata.name });
  if (!fact.ok) return unlisted(CRDS, fact.failure);
  if (!fact.value) return EMPTY;
  const { group, names, scope, versions } = fact.value.spec;
  const version =
    versions.find((each) => each.served && each.storage) ?? versions.find((each) => each.served) ?? versions[0];
  return listType(look, {
    group,
    version: version?.name ?? '',
    plural: names.plural,
    kind: names.kind,
    namespaced: scope === 'Namespaced',
  });
}

const snapshotType = (look: Look, plural: string): ResourceType | undefined =>
  preferredTypes(look.discovery()).find((type) => type.group === SNAPSHOTS && type.plural === plural);

function matching<T extends KubeObject>(
  look: Look,
  type: ResourceType | undefined,
  namespace: string | undefined,
  wanted: (object: T) => boolean,
): Inventory {
  if (!type) return EMPTY;
  const fact = look.list<T>(type, { namespace });
  return fact.ok
    ? { ...EMPTY, items: fact.value.filter(wanted).map((object) => itemOf(type, object)) }
    : unlisted(type, fact.failure);
}
