import { NOTHING, type Entry, type Owner } from './entry.ts';

const KCM: Owner = { name: 'kube-controller-manager', workloads: [], builtIn: true };
const API_SERVER: Owner = { name: 'kube-apiserver', workloads: [], builtIn: true };
const CLOUD: Owner = {
  name: "the cloud's service controller",
  workloads: ['cloud-controller-manager', 'cloud-provider'],
  leases: ['cloud-controller-manager'],
  outOfSight: 'on-a-cloud',
};
const PROVISIONER: Owner = { name: 'the CSI provisioner', workloads: ['csi-provisioner', 'external-provisioner'] };
const ATTACHER: Owner = {
  name: 'the CSI attacher',
  workloads: ['csi-attacher', 'external-attacher'],
  outOfSight: 'on-a-cloud',
};
const SNAPSHOTS: Owner = {
  name: 'the snapshot controller',
  workloads: ['snapshot-controller'],
  leases: ['snapshot-controller-leader'],
  outOfSight: 'on-a-cloud',
};
const SNAPSHOTTER: Owner = { name: 'the CSI snapshotter', workloads: ['csi-snapshotter'], outOfSight: 'on-a-cloud' };
const GATEWAY: Owner = { name: "the GatewayClass's controller", workloads: [] };

export const KUBERNETES: readonly Entry[] = [
  {
    match: ['kubernetes'],
    owner: KCM,
    leaves: 'Everything in the namespace stays in etcd, and returns when the name is used again.',
    destroys: 'Everything in the namespace.',
    wayOut: 'Clear what is still in the namespace.',
    forced: true,
  },
  {
    match: ['foregroundDeletion'],
    owner: KCM,
    leaves: 'The owner goes before its dependents, which are then deleted in the background.',
    destroys: 'The dependents of the object.',
    wayOut: 'Clear the dependent that blocks it.',
    forced: true,
  },
  {
    match: ['orphan'],
    owner: KCM,
    leaves: 'The garbage collector deletes the dependents that were meant to be kept.',
    destroys: NOTHING,
    wayOut: 'Repair the garbage collector, or take the ownerReferences off the dependents first.',
    forced: true,
  },
  {
    match: ['customresourcecleanup.apiextensions.k8s.io'],
    owner: API_SERVER,
    leaves: 'The instances stay hidden in etcd, and return with the CRD.',
    destroys: 'Every instance of the CRD.',
    wayOut: 'Clear the instances in every namespace.',
    forced: true,
  },
  {
    match: ['kubernetes.io/pvc-protection'],
    owner: KCM,
    leaves: 'The volume can be reclaimed while a pod still writes to it.',
    destroys: "The claim, and its volume's data unless the volume is set to Retain.",
    wayOut: 'Delete the pods that use the claim, finished ones too.',
    forced: true,
  },
  {
    match: ['kubernetes.io/pv-protection'],
    owner: KCM,
    leaves: 'A bound claim becomes Lost, and the disk may stay behind.',
    destroys: NOTHING,
    wayOut: 'Delete the claim first.',
    forced: true,
  },
  {
    match: ['kubernetes.io/vac-protection'],
    owner: KCM,
    leaves: 'Volumes and claims are left naming a class that does not exist.',
    destroys: NOTHING,
    wayOut: 'Move its volumes and claims to another class.',
    forced: true,
  },
  {
    match: ['kubernetes.io/pv-controller'],
    owner: KCM,
    leaves: 'The disk stays at its provider, with its data and its cost.',
    destroys: 'The disk and its data.',
    wayOut: 'Repair the volume plugin, or set the volume to Retain.',
    forced: true,
  },
  {
    match: ['batch.kubernetes.io/job-tracking'],
    owner: KCM,
    leaves: 'A Job that still runs miscounts this pod.',
    destroys: NOTHING,
    wayOut: "Mend whatever refuses the Job controller's updates to the pod.",
  },
  {
    match: ['service.kubernetes.io/load-balancer-cleanup'],
    owner: CLOUD,
    leaves: 'A load balancer made for this Service stays, and goes on being billed.',
    destroys: 'The load balancer and its address.',
    wayOut: "Mend the cloud controller's credentials, or lift the load balancer's deletion protection.",
  },
  {
    match: ['networking.k8s.io/service-cidr-finalizer'],
    owner: KCM,
    leaves: 'Services keep addresses that no range covers.',
    destroys: NOTHING,
    wayOut: 'Delete the Services with addresses in the range, or add a range that covers them.',
    forced: true,
  },
  {
    match: ['resource.kubernetes.io/delete-protection'],
    owner: KCM,
    leaves: 'A device can be handed out again while a pod still has it.',
    destroys: 'The allocation of the device.',
    wayOut: 'Delete the pods that use the claim.',
    forced: true,
  },
  {
    match: ['scheduling.k8s.io/podgroup-protection'],
    owner: KCM,
    leaves: 'Pods are left naming a group that does not exist.',
    destroys: NOTHING,
    wayOut: 'Delete the pods of the group.',
    forced: true,
  },
  {
    match: ['external-provisioner.volume.kubernetes.io/finalizer'],
    owner: PROVISIONER,
    leaves: 'The volume stays in the storage system, with its data and its cost.',
    destroys: 'The volume and its data.',
    wayOut: 'Restore the CSI driver, or set the volume to Retain.',
  },
  {
    match: ['external-attacher/*'],
    owner: ATTACHER,
    leaves: 'The disk may stay attached to its node.',
    destroys: 'The attachment, but no data.',
    wayOut: 'Confirm at the storage system that the disk is detached; clear the attachment before the volume.',
  },
  {
    match: ['provisioner.storage.kubernetes.io/cloning-protection'],
    owner: PROVISIONER,
    leaves: 'A clone that is under way loses its source.',
    destroys: NOTHING,
    wayOut: 'Let the clone finish, or delete it.',
  },
  {
    match: ['provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection'],
    owner: PROVISIONER,
    leaves: 'A restore that is under way loses its snapshot.',
    destroys: NOTHING,
    wayOut: 'Make sure that no Pending claim restores from the snapshot.',
  },
  {
    match: ['snapshot.storage.kubernetes.io/pvc-as-source-protection'],
    owner: SNAPSHOTS,
    leaves: 'A snapshot that is not ready yet loses its source.',
    destroys: NOTHING,
    wayOut: 'Delete the snapshots of this claim that will never be ready.',
  },
  {
    match: ['snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection'],
    owner: SNAPSHOTS,
    leaves: 'A restore that is under way loses its snapshot.',
    destroys: NOTHING,
    wayOut: 'Settle the Pending claim that restores from it.',
  },
  {
    match: ['snapshot.storage.kubernetes.io/volumesnapshot-bound-protection'],
    owner: SNAPSHOTS,
    leaves: 'The VolumeSnapshotContent and the stored snapshot stay.',
    destroys: 'The stored snapshot.',
    wayOut: "To keep the snapshot, set its content's deletionPolicy to Retain.",
  },
  {
    match: ['snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection'],
    owner: SNAPSHOTTER,
    leaves: 'The snapshot stays in the storage system, with its cost.',
    destroys: 'The stored snapshot.',
    wayOut: 'Restore csi-snapshotter, or set deletionPolicy to Retain.',
  },
  {
    match: ['snapshot.storage.kubernetes.io/volumesnapshot-in-group-protection'],
    owner: SNAPSHOTS,
    leaves: 'Its group snapshot is left with a member missing.',
    destroys: NOTHING,
    wayOut: 'Delete the group snapshot instead.',
  },
  {
    match: [
      'groupsnapshot.storage.kubernetes.io/volumegroupsnapshot-bound-protection',
      'groupsnapshot.storage.kubernetes.io/volumegroupsnapshotcontent-bound-protection',
    ],
    owner: SNAPSHOTS,
    leaves: 'The group snapshot stays in the storage system, with its cost.',
    destroys: 'The stored group snapshot.',
    wayOut: "To keep it, set its content's deletionPolicy to Retain.",
  },
  {
    match: ['gateway-exists-finalizer.gateway.networking.k8s.io'],
    owner: GATEWAY,
    leaves: 'Gateways are left naming a class that does not exist.',
    destroys: NOTHING,
    wayOut: 'Delete the Gateways of this class first.',
  },
];
