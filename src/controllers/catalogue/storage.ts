import { NOTHING, type Entry, type Owner } from './entry.ts';

const ROOK: Owner = { name: 'the Rook operator', workloads: ['rook-ceph-operator', 'rook-operator'] };
const BUCKETS: Owner = { name: 'the bucket provisioner', workloads: ['rook-ceph-operator', 'noobaa-operator'] };
const LONGHORN: Owner = { name: "Longhorn's manager", workloads: ['longhorn-manager'] };
const STRIMZI: Owner = { name: "Strimzi's topic operator", workloads: ['entity-operator', 'topic-operator'] };
const PERCONA: Owner = {
  name: 'the Percona operator',
  workloads: ['percona-xtradb-cluster-operator', 'pxc-operator', 'percona-server-mongodb-operator'],
  leases: ['08db1feb.percona.com'],
};
const CLICKHOUSE: Owner = { name: 'the ClickHouse operator', workloads: ['clickhouse-operator'] };
const RABBITMQ: Owner = {
  name: 'the RabbitMQ cluster operator',
  workloads: ['rabbitmq-cluster-operator'],
  leases: ['rabbitmq-cluster-operator-leader-election'],
};
const VICTORIA: Owner = {
  name: 'the VictoriaMetrics operator',
  workloads: ['victoria-metrics-operator', 'vm-operator', 'victoriametrics-operator'],
  leases: ['57410f0d.victoriametrics.com'],
};

export const STORAGE: readonly Entry[] = [
  {
    match: ['cephcluster.ceph.rook.io'],
    owner: ROOK,
    leaves:
      "Ceph's data stays on the nodes' disks and in dataDirHostPath. Its daemons are deleted, even under volumes in use.",
    destroys: 'The Ceph daemons; with cleanupPolicy.confirmation set, the disks are wiped too.',
    wayOut:
      'Delete claims, then pools, then the CephCluster, and its namespace last. cleanupPolicy.confirmation wipes disks: it unblocks nothing.',
  },
  {
    match: ['ceph*.ceph.rook.io'],
    owner: ROOK,
    leaves: 'Its pools or other state stay in Ceph, with their data.',
    destroys: 'Its pools and their data.',
    wayOut:
      'Delete the claims and buckets that use it first. The annotation rook.io/force-deletion destroys its contents.',
  },
  {
    match: ['ceph.rook.io/disaster-protection'],
    owner: ROOK,
    leaves: "This loses the Ceph cluster's keys and monitor addresses, but for the copies saved first.",
    destroys: "The Ceph cluster's keys and monitor addresses.",
    wayOut: 'Delete the CephCluster while the operator runs, and it releases these itself.',
  },
  {
    match: ['objectbucket.io/finalizer'],
    owner: BUCKETS,
    leaves: 'The bucket stays, with its data.',
    destroys: 'The bucket and its data.',
    wayOut: 'To keep the bucket, set reclaimPolicy to Retain.',
  },
  {
    match: ['longhorn.io'],
    kinds: ['Backup', 'BackupVolume', 'BackupBackingImage', 'SystemBackup'],
    owner: LONGHORN,
    leaves: 'The backup stays in the backup store, with its cost.',
    destroys: 'The stored backup.',
    wayOut: "Restore Longhorn's manager and its backup target.",
  },
  {
    match: ['longhorn.io'],
    owner: LONGHORN,
    leaves: "Replica data stays on the nodes' disks.",
    destroys: 'The volumes and their replica data.',
    wayOut: "Set deleting-confirmation-flag to true and run Longhorn's uninstall Job, which destroys the volumes.",
  },
  {
    match: ['strimzi.io/topic-operator'],
    owner: STRIMZI,
    leaves: 'The topic stays in Kafka, if Kafka still exists.',
    destroys: 'The topic and its messages.',
    wayOut: 'To keep the topic, annotate it with strimzi.io/managed=false.',
  },
  {
    match: ['percona.com/delete-pxc-pvc', 'percona.com/delete-proxysql-pvc'],
    owner: PERCONA,
    leaves: "The database's claims are not deleted for it.",
    destroys: "The database's claims and their data.",
    wayOut: 'This finalizer is opt-in: removing it keeps the data.',
  },
  {
    match: ['percona.com/delete-backup'],
    owner: PERCONA,
    leaves: 'The backup stays in its storage, with its cost.',
    destroys: 'The stored backup.',
    wayOut: 'Restore the storage credentials, or go without and keep the backup.',
  },
  {
    match: ['percona.com/delete-pxc-pods-in-order', 'percona.com/delete-ssl'],
    owner: PERCONA,
    leaves: 'The pods stop in no order, and TLS objects may stay.',
    destroys: "The database's pods and TLS objects.",
    wayOut: 'Restore the operator.',
  },
  {
    match: ['finalizer.clickhouseinstallation.altinity.com'],
    owner: CLICKHOUSE,
    leaves: 'Its claims and other children may stay, with their data.',
    destroys: 'Its children, claims and their data included.',
    wayOut: "To keep the data, set the volumes' reclaimPolicy to Retain.",
  },
  {
    match: ['deletion.finalizers.rabbitmqclusters.rabbitmq.com'],
    owner: RABBITMQ,
    leaves: 'Nothing stays, but its pods can hang in their preStop checks.',
    destroys: NOTHING,
    wayOut: 'Restore the operator.',
  },
  {
    match: ['apps.victoriametrics.com/finalizer'],
    owner: VICTORIA,
    leaves: 'Its children keep the same finalizer, and stick in turn.',
    destroys: 'Its child objects.',
    wayOut: "Delete the operator's resources before the operator and its webhook.",
  },
];
