# Storage systems and databases. docs/catalogue.md describes the fields.
formatVersion: 1
controllers:
  - name: the Rook operator
    workloads: [rook-ceph-operator, rook-operator]
    finalizers:
      - match: [cephcluster.ceph.rook.io]
        leaves: Without the cleanup, Ceph's data remains on the nodes' disks and in dataDirHostPath. The Ceph daemons are still deleted, even if volumes are in use.
        destroys: The cleanup deletes the Ceph daemons, and can delete the disk encryption keys from a key management service. If cleanupPolicy.confirmation is set, it also erases the disks.
        properFix: Delete the claims first, then the pools, then the CephCluster, and its namespace last. Do not set cleanupPolicy.confirmation to fix this. It erases the disks.
        source:
          repository: github.com/rook/rook
          path: pkg/operator/ceph/cluster/controller.go
          commit: '00efbde8a5e5a767d6ddf4b7bfdb61b16b85a698'
      - match: [ceph*.ceph.rook.io]
        leaves: Without the cleanup, this resource's pools or other state remain in Ceph, with their data.
        destroys: The cleanup deletes this resource's Ceph pools and their data.
        properFix: First delete the claims and buckets that use this resource. Be careful with the annotation rook.io/force-deletion. It destroys the data in the resource.
        source:
          repository: github.com/rook/rook
          path: pkg/operator/ceph/pool/controller.go
          commit: '0150966024ca07ff76c6dcf03b3fbe3ce94dd1c5'
      - match: [ceph.rook.io/disaster-protection]
        leaves: Removing the finalizer deletes Ceph's keys and monitor addresses. A backup is saved first.
        destroys: The cleanup deletes Ceph's keys and monitor addresses.
        properFix: Delete the CephCluster while the Rook operator is running. Rook then removes this finalizer itself.
        source:
          repository: github.com/rook/rook
          path: pkg/operator/ceph/cluster/controller.go
          commit: '00efbde8a5e5a767d6ddf4b7bfdb61b16b85a698'

  - name: the bucket provisioner
    workloads: [rook-ceph-operator, noobaa-operator]
    finalizers:
      - match: [objectbucket.io/finalizer]
        leaves: Without the cleanup, the bucket and its data remain, and its access keys stay valid.
        destroys: If the bucket was created for this claim and reclaimPolicy is Delete, the cleanup deletes the bucket and its data. Otherwise it only revokes access to the bucket.
        properFix: To keep the bucket, set reclaimPolicy to Retain on its ObjectBucket.
        source:
          repository: github.com/kube-object-storage/lib-bucket-provisioner
          path: pkg/provisioner/controller.go
          commit: '00153dd47f37043fb77849c48ccd74e8025d77c1'

  - name: Longhorn's manager
    workloads: [longhorn-manager]
    siblings: [longhorn-csi-plugin, longhorn-driver-deployer, csi-resizer]
    finalizers:
      - match: [longhorn.io]
        kinds: [Backup, BackupVolume, BackupBackingImage, SystemBackup]
        leaves: Without the cleanup, the backup remains in the backup store, and you keep paying for it.
        destroys: The cleanup deletes the backup from the backup store.
        properFix: Get longhorn-manager running again, and check that it can reach its backup target.
        source:
          repository: github.com/longhorn/longhorn-manager
          path: controller/backup_controller.go
          commit: '01fe64a4cb71a49d20e3979be593a90a5f630b10'
      - match: [longhorn.io]
        leaves: Without the cleanup, Longhorn's replica data remains on the nodes' disks.
        destroys: The cleanup deletes the Longhorn volumes and their replica data.
        properFix: Uninstalling Longhorn destroys its volumes. If you want that, set deleting-confirmation-flag to true and run Longhorn's uninstall Job.
        source:
          repository: github.com/longhorn/longhorn-manager
          path: controller/replica_controller.go
          commit: '003990aef2ff8267ff4a3b15ad9095d86912cb50'

  - name: Strimzi's topic operator
    workloads: [entity-operator, topic-operator]
    siblings: [strimzi-cluster-operator]
    finalizers:
      - match: [strimzi.io/topic-operator]
        leaves: Without the cleanup, the topic remains in Kafka, if the Kafka cluster still exists.
        destroys: The cleanup deletes the Kafka topic and its messages.
        properFix: To keep the topic, annotate the KafkaTopic with strimzi.io/managed=false.
        source:
          repository: github.com/strimzi/strimzi-kafka-operator
          path: topic-operator/src/main/java/io/strimzi/operator/topic/BatchingTopicController.java
          commit: '039681f2702a00d03dab3cf95e58b7a20d7feee4'

  - name: the Percona operator
    workloads: [percona-xtradb-cluster-operator, pxc-operator, percona-server-mongodb-operator]
    leases: [08db1feb.percona.com]
    finalizers:
      - match: [percona.com/delete-pxc-pvc, percona.com/delete-proxysql-pvc]
        leaves: Without the cleanup, the operator does not delete the database's claims.
        destroys: The cleanup deletes the database's claims and their data. For delete-pxc-pvc, it also deletes the Secrets with the database passwords.
        properFix: This finalizer is optional, and asks the operator to delete the data. To keep the data, remove it.
        source:
          repository: github.com/percona/percona-xtradb-cluster-operator
          path: pkg/controller/pxc/controller.go
          commit: '90eb4997c21a6c83794fa690db5c333e08ce5bb7'
      - match: [percona.com/delete-backup]
        groups: [pxc.percona.com, psmdb.percona.com]
        leaves: Without the cleanup, the database backup remains in its storage, and you keep paying for it.
        destroys: The cleanup deletes the database backup from its storage.
        properFix: Restore the storage credentials. To keep the database backup, skip the cleanup.
        source:
          repository: github.com/percona/percona-xtradb-cluster-operator
          path: pkg/controller/pxcbackup/controller.go
          commit: '365818b14e2985de5f98513a6abd4f0d80badc8a'
      - match: [percona.com/delete-pxc-pods-in-order, percona.com/delete-ssl]
        groups: [pxc.percona.com, psmdb.percona.com]
        leaves: Without the cleanup, the database pods stop in any order, and the TLS objects may remain.
        destroys: The cleanup deletes the database's pods and TLS objects.
        properFix: Get the Percona operator running again.
        source:
          repository: github.com/percona/percona-xtradb-cluster-operator
          path: pkg/controller/pxc/controller.go
          commit: '90eb4997c21a6c83794fa690db5c333e08ce5bb7'

  - name: the ClickHouse operator
    workloads: [clickhouse-operator]
    finalizers:
      - match: [finalizer.clickhouseinstallation.altinity.com]
        leaves: Without the cleanup, the ClickHouse claims, their data and the tables' entries in ZooKeeper may remain. Kubernetes still deletes the objects that this resource owns.
        destroys: The cleanup drops the tables and deletes the child objects, including the claims and their data. If the CRD is being deleted, it keeps all of them.
        properFix: To keep the data, set reclaimPolicy to Retain in the ClickHouseInstallation. Retain on the PersistentVolumes does not stop the operator from dropping the tables.
        source:
          repository: github.com/Altinity/clickhouse-operator
          path: pkg/controller/chi/worker-deleter.go
          commit: '00565b27edae0675f7715cac7ebfdabfc32962c4'

  - name: the RabbitMQ cluster operator
    workloads: [rabbitmq-cluster-operator]
    leases: [rabbitmq-cluster-operator-leader-election]
    finalizers:
      - match: [deletion.finalizers.rabbitmqclusters.rabbitmq.com]
        leaves: Nothing is left behind, but the RabbitMQ pods can get stuck in their preStop checks.
        destroys: The cleanup deletes RabbitMQ's StatefulSet, and lets its pods skip their preStop checks.
        properFix: Get the RabbitMQ cluster operator running again.
        source:
          repository: github.com/rabbitmq/cluster-operator
          path: controllers/reconcile_finalizer.go
          commit: '0572aa98f06e6fbb1473dc97f3a647f9a5817b25'

  - name: the VictoriaMetrics operator
    workloads: [victoria-metrics-operator, vm-operator, victoriametrics-operator]
    leases: [57410f0d.victoriametrics.com]
    finalizers:
      - match: [apps.victoriametrics.com/finalizer]
        leaves: Without the cleanup, child objects may remain. Before version 0.69.0 they have the same finalizer, so they also get stuck.
        destroys: The cleanup deletes the child objects of this resource.
        properFix: Delete the VictoriaMetrics resources before you delete the operator and its webhook.
        source: unchecked
