import { entry, type CatalogueEntry, type Owner } from './entry.ts';

const KCM: Owner = { name: 'kube-controller-manager', workloads: [], builtIn: true };
const API_SERVER: Owner = { name: 'kube-apiserver', workloads: [], builtIn: true };
const CLOUD: Owner = {
  name: "the cloud's service controller",
  workloads: ['cloud-controller-manager', 'cloud-provider'],
  leases: ['cloud-controller-manager'],
  runsExternally: 'on-a-cloud',
};
const PROVISIONER: Owner = { name: 'the CSI provisioner', workloads: ['csi-provisioner', 'external-provisioner'] };
const ATTACHER: Owner = {
  name: 'the CSI attacher',
  workloads: ['csi-attacher', 'external-attacher'],
  runsExternally: 'on-a-cloud',
};
const SNAPSHOTS: Owner = {
  name: 'the snapshot controller',
  workloads: ['snapshot-controller'],
  leases: ['snapshot-controller-leader'],
  runsExternally: 'on-a-cloud',
};
const SNAPSHOTTER: Owner = {
  name: 'the CSI snapshotter',
  workloads: ['csi-snapshotter'],
  runsExternally: 'on-a-cloud',
};
const GATEWAY: Owner = { name: "the GatewayClass's controller", workloads: [] };

export const KUBERNETES: readonly CatalogueEntry[] = [
  entry(KCM, ['kubernetes'], {
    leaves:
      "If the finalizer is removed, the namespace's objects stay in etcd. They reappear if a namespace with the same name is created.",
    destroys: 'The cleanup deletes everything in the namespace.',
    properFix: 'Finish deleting the objects that are still in the namespace.',
    forced: true,
  }),
  entry(KCM, ['foregroundDeletion'], {
    leaves:
      'If the finalizer is removed, the object is deleted first. Its dependents are then deleted in the background.',
    destroys: 'The cleanup deletes the dependents of the object.',
    properFix: 'Finish deleting the dependent that blocks the object.',
    forced: true,
  }),
  entry(KCM, ['orphan'], {
    leaves: 'If the finalizer is removed, the garbage collector deletes the dependents that were meant to be kept.',
    properFix: 'Fix the garbage collector, or first remove the ownerReferences from the dependents.',
    forced: true,
  }),
  entry(API_SERVER, ['customresourcecleanup.apiextensions.k8s.io'], {
    leaves:
      'If the finalizer is removed, the custom resources stay in etcd. They reappear if the CRD is created again.',
    destroys: 'The cleanup deletes every custom resource of this CRD.',
    properFix: 'Finish deleting the custom resources of this CRD in every namespace.',
    forced: true,
  }),
  entry(KCM, ['kubernetes.io/pvc-protection'], {
    leaves: 'If the finalizer is removed, the volume can be reclaimed while a pod still writes to it.',
    destroys: 'The claim is deleted. So is the data in its volume, unless the reclaim policy is Retain.',
    properFix: 'Delete the pods that use the claim, including pods that have finished.',
    forced: true,
  }),
  entry(KCM, ['kubernetes.io/pv-protection'], {
    leaves: 'If the finalizer is removed, a claim that is bound to the volume becomes Lost. The disk may remain.',
    properFix: 'Delete the claim that is bound to the volume first.',
    forced: true,
  }),
  entry(KCM, ['kubernetes.io/vac-protection'], {
    leaves: 'If the finalizer is removed, volumes and claims refer to a VolumeAttributesClass that does not exist.',
    properFix: 'Move the volumes and claims that use this class to another VolumeAttributesClass.',
    forced: true,
  }),
  entry(KCM, ['kubernetes.io/pv-controller'], {
    leaves: 'Without the cleanup, the disk and its data remain at the provider, and you keep paying for them.',
    destroys: 'The cleanup deletes the disk and its data.',
    properFix: "Fix the volume plugin, or set the volume's reclaim policy to Retain.",
    forced: true,
  }),
  entry(KCM, ['batch.kubernetes.io/job-tracking'], {
    leaves: 'If the finalizer is removed while the Job still runs, the Job does not count this pod correctly.',
    properFix: "Fix the webhook or policy that rejects the Job controller's updates to the pod.",
  }),
  entry(CLOUD, ['service.kubernetes.io/load-balancer-cleanup'], {
    leaves: 'Without the cleanup, any load balancer of this Service remains, and you keep paying for it.',
    destroys: 'The cleanup deletes the load balancer and releases its address.',
    properFix: "Fix the cloud controller's credentials, or turn off the load balancer's deletion protection.",
  }),
  entry(KCM, ['networking.k8s.io/service-cidr-finalizer'], {
    leaves: 'If the finalizer is removed, some Services keep IP addresses that are in no ServiceCIDR.',
    properFix: 'Delete the Services that have addresses in this range, or add a ServiceCIDR that covers them.',
    forced: true,
  }),
  entry(KCM, ['resource.kubernetes.io/delete-protection'], {
    leaves: 'If the finalizer is removed, a device can be given to another pod while it is still in use.',
    destroys: 'The cleanup releases the device that was allocated to the claim.',
    properFix: 'Delete the pods that use the ResourceClaim.',
    forced: true,
  }),
  entry(KCM, ['scheduling.k8s.io/podgroup-protection'], {
    leaves: 'If the finalizer is removed, pods refer to a PodGroup that does not exist.',
    properFix: 'Delete the pods of the PodGroup.',
    forced: true,
  }),
  entry(PROVISIONER, ['external-provisioner.volume.kubernetes.io/finalizer'], {
    leaves: 'Without the cleanup, the volume and its data remain in the storage system, and you keep paying for them.',
    destroys: 'The cleanup deletes the volume and its data.',
    properFix: "Get the CSI driver running again, or set the volume's reclaim policy to Retain.",
  }),
  entry(ATTACHER, ['external-attacher/*'], {
    leaves: 'Without the cleanup, the disk may stay attached to its node.',
    destroys: 'The cleanup detaches the disk from its node. No data is deleted.',
    properFix: 'Check in the storage system that the disk is detached. Delete the VolumeAttachment before the volume.',
  }),
  entry(PROVISIONER, ['provisioner.storage.kubernetes.io/cloning-protection'], {
    leaves: 'If the finalizer is removed, a clone that is still being made loses its source claim.',
    properFix: 'Wait for the clone to finish, or delete the clone.',
  }),
  entry(PROVISIONER, ['provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection'], {
    leaves: 'If the finalizer is removed, a restore that is still running loses its snapshot.',
    properFix: 'Check that no Pending claim is being restored from the snapshot.',
  }),
  entry(SNAPSHOTS, ['snapshot.storage.kubernetes.io/pvc-as-source-protection'], {
    leaves: 'If the finalizer is removed, a snapshot that is not ready yet loses its source claim.',
    properFix: 'Delete the snapshots of this claim that will never become ready.',
  }),
  entry(SNAPSHOTS, ['snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection'], {
    leaves: 'If the finalizer is removed, a restore that is still running loses its snapshot.',
    properFix: 'Fix or delete the Pending claim that is being restored from the snapshot.',
  }),
  entry(SNAPSHOTS, ['snapshot.storage.kubernetes.io/volumesnapshot-bound-protection'], {
    leaves: 'Without the cleanup, the VolumeSnapshotContent remains, and so does the snapshot in the storage system.',
    destroys: 'The cleanup deletes the snapshot in the storage system.',
    properFix: 'To keep the snapshot, set deletionPolicy to Retain on its VolumeSnapshotContent.',
  }),
  entry(SNAPSHOTTER, ['snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection'], {
    leaves: 'Without the cleanup, the snapshot remains in the storage system, and you keep paying for it.',
    destroys: 'The cleanup deletes the snapshot in the storage system.',
    properFix: 'Get csi-snapshotter running again, or set deletionPolicy to Retain to keep the snapshot.',
  }),
  entry(SNAPSHOTS, ['snapshot.storage.kubernetes.io/volumesnapshot-in-group-protection'], {
    leaves: 'If the finalizer is removed, the group snapshot that includes this snapshot becomes incomplete.',
    properFix: 'Delete the whole group snapshot, and not this one snapshot.',
  }),
  entry(
    SNAPSHOTS,
    [
      'groupsnapshot.storage.kubernetes.io/volumegroupsnapshot-bound-protection',
      'groupsnapshot.storage.kubernetes.io/volumegroupsnapshotcontent-bound-protection',
    ],
    {
      leaves: 'Without the cleanup, the group snapshot remains in the storage system, and you keep paying for it.',
      destroys: 'The cleanup deletes the group snapshot in the storage system.',
      properFix: 'To keep the group snapshot, set deletionPolicy to Retain on its VolumeGroupSnapshotContent.',
    },
  ),
  entry(GATEWAY, ['gateway-exists-finalizer.gateway.networking.k8s.io'], {
    leaves: 'If the finalizer is removed, Gateways refer to a GatewayClass that does not exist.',
    properFix: 'Delete the Gateways of this class first.',
  }),
];
