import { entry, type CatalogueEntry, type Owner } from './entry.ts';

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

export const STORAGE: readonly CatalogueEntry[] = [
  entry(ROOK, ['cephcluster.ceph.rook.io'], {
    leaves:
      "Without the cleanup, Ceph's data remains on the nodes' disks and in dataDirHostPath. The Ceph daemons are still deleted, even if volumes are in use.",
    destroys: 'The cleanup deletes the Ceph daemons. If cleanupPolicy.confirmation is set, it also erases the disks.',
    properFix:
      'Delete the claims first, then the pools, then the CephCluster, and its namespace last. Do not set cleanupPolicy.confirmation to fix this. It erases the disks.',
  }),
  entry(ROOK, ['ceph*.ceph.rook.io'], {
    leaves: "Without the cleanup, this resource's pools or other state remain in Ceph, with their data.",
    destroys: "The cleanup deletes this resource's Ceph pools and their data.",
    properFix:
      'First delete the claims and buckets that use this resource. Be careful with the annotation rook.io/force-deletion. It destroys the data in the resource.',
  }),
  entry(ROOK, ['ceph.rook.io/disaster-protection'], {
    leaves: "Removing the finalizer deletes Ceph's keys and monitor addresses. A backup is saved first.",
    destroys: "The cleanup deletes Ceph's keys and monitor addresses.",
    properFix: 'Delete the CephCluster while the Rook operator is running. Rook then removes this finalizer itself.',
  }),
  entry(BUCKETS, ['objectbucket.io/finalizer'], {
    leaves: 'Without the cleanup, the bucket and its data remain.',
    destroys: 'The cleanup deletes the bucket and its data.',
    properFix: 'To keep the bucket, set reclaimPolicy to Retain.',
  }),
  entry(LONGHORN, ['longhorn.io'], {
    kinds: ['Backup', 'BackupVolume', 'BackupBackingImage', 'SystemBackup'],
    leaves: 'Without the cleanup, the backup remains in the backup store, and you keep paying for it.',
    destroys: 'The cleanup deletes the backup from the backup store.',
    properFix: 'Get longhorn-manager running again, and check that it can reach its backup target.',
  }),
  entry(LONGHORN, ['longhorn.io'], {
    leaves: "Without the cleanup, Longhorn's replica data remains on the nodes' disks.",
    destroys: 'The cleanup deletes the Longhorn volumes and their replica data.',
    properFix:
      "Uninstalling Longhorn destroys its volumes. If you want that, set deleting-confirmation-flag to true and run Longhorn's uninstall Job.",
  }),
  entry(STRIMZI, ['strimzi.io/topic-operator'], {
    leaves: 'Without the cleanup, the topic remains in Kafka, if the Kafka cluster still exists.',
    destroys: 'The cleanup deletes the Kafka topic and its messages.',
    properFix: 'To keep the topic, annotate the KafkaTopic with strimzi.io/managed=false.',
  }),
  entry(PERCONA, ['percona.com/delete-pxc-pvc', 'percona.com/delete-proxysql-pvc'], {
    leaves: "Without the cleanup, the operator does not delete the database's claims.",
    destroys: "The cleanup deletes the database's claims and their data.",
    properFix: 'This finalizer is optional, and asks the operator to delete the data. To keep the data, remove it.',
  }),
  entry(PERCONA, ['percona.com/delete-backup'], {
    leaves: 'Without the cleanup, the database backup remains in its storage, and you keep paying for it.',
    destroys: 'The cleanup deletes the database backup from its storage.',
    properFix: 'Restore the storage credentials. To keep the database backup, skip the cleanup.',
  }),
  entry(PERCONA, ['percona.com/delete-pxc-pods-in-order', 'percona.com/delete-ssl'], {
    leaves: 'Without the cleanup, the database pods stop in any order, and the TLS objects may remain.',
    destroys: "The cleanup deletes the database's pods and TLS objects.",
    properFix: 'Get the Percona operator running again.',
  }),
  entry(CLICKHOUSE, ['finalizer.clickhouseinstallation.altinity.com'], {
    leaves: 'Without the cleanup, the ClickHouse claims, their data and other child objects may remain.',
    destroys: 'The cleanup deletes the ClickHouse child objects, including the claims and their data.',
    properFix: "To keep the data, set the volumes' reclaimPolicy to Retain.",
  }),
  entry(RABBITMQ, ['deletion.finalizers.rabbitmqclusters.rabbitmq.com'], {
    leaves: 'Nothing is left behind, but the RabbitMQ pods can get stuck in their preStop checks.',
    properFix: 'Get the RabbitMQ cluster operator running again.',
  }),
  entry(VICTORIA, ['apps.victoriametrics.com/finalizer'], {
    leaves: 'Without the cleanup, the child objects keep the same finalizer, so they also get stuck.',
    destroys: 'The cleanup deletes the child objects of this resource.',
    properFix: 'Delete the VictoriaMetrics resources before you delete the operator and its webhook.',
  }),
];
