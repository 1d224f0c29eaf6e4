# The CSI sidecars and the snapshot controller. docs/catalogue.md describes the fields.
formatVersion: 1
controllers:
  - name: the CSI provisioner
    workloads: [csi-provisioner, external-provisioner]
    runsOutside:
      onCloud: ['*']
    finalizers:
      - match: [external-provisioner.volume.kubernetes.io/finalizer]
        leaves: Without the cleanup, the volume and its data remain in the storage system, and you keep paying for them.
        destroys: The cleanup deletes the volume and its data.
        properFix: Get the CSI driver running again, or set the volume's reclaim policy to Retain.
        instance:
          annotation: pv.kubernetes.io/provisioned-by
        verb:
          name: patch
          sinceVersion: 5.0.0
        source:
          repository: github.com/kubernetes-sigs/sig-storage-lib-external-provisioner
          path: controller/controller.go
          commit: '0019a22fc26ac9e4350f609a7b5bafc61ed534ec'
      - match: [provisioner.storage.kubernetes.io/cloning-protection]
        leaves: If the finalizer is removed, a clone that is still being made loses its source claim.
        properFix: Wait for the clone to finish, or delete the clone.
        source:
          repository: github.com/kubernetes-csi/external-provisioner
          path: pkg/controller/clone_controller.go
          commit: '07cb3e7d14c31cb6d5665845f8e7219d21c9eba0'
      - match: [provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection]
        leaves: If the finalizer is removed, a restore that is still running loses its snapshot.
        properFix: Check that no Pending claim is being restored from the snapshot.
        source: unchecked

  - name: the CSI attacher
    workloads: [csi-attacher, external-attacher]
    runsOutside:
      onCloud: ['*']
    finalizers:
      - match: [external-attacher/*]
        leaves: Without the cleanup, the disk may stay attached to its node.
        destroys: The cleanup detaches the disk from its node. No data is deleted.
        properFix: Check in the storage system that the disk is detached. Delete the VolumeAttachment before the volume.
        instance:
          finalizerAfter: /
        source:
          repository: github.com/kubernetes-csi/external-attacher
          path: pkg/controller/csi_handler.go
          commit: '0f546a951a9e799598b14ee8aefa8516aa655d32'

  - name: the snapshot controller
    workloads: [snapshot-controller]
    leases: [snapshot-controller-leader]
    runsOutside:
      onCloud: ['*']
    finalizers:
      - match: [snapshot.storage.kubernetes.io/pvc-as-source-protection]
        leaves: If the finalizer is removed, a snapshot that is not ready yet loses its source claim.
        properFix: Delete the snapshots of this claim that will never become ready.
        source:
          repository: github.com/kubernetes-csi/external-snapshotter
          path: pkg/common-controller/snapshot_controller.go
          commit: '04848c755aaa121f696f7fa553bfcfe5864914bc'
      - match: [snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection]
        leaves: If the finalizer is removed, a restore that is still running loses its snapshot.
        properFix: Fix or delete the Pending claim that is being restored from the snapshot.
        source:
          repository: github.com/kubernetes-csi/external-snapshotter
          path: pkg/common-controller/snapshot_controller.go
          commit: '04848c755aaa121f696f7fa553bfcfe5864914bc'
      - match: [snapshot.storage.kubernetes.io/volumesnapshot-bound-protection]
        leaves: Without the cleanup, the VolumeSnapshotContent remains, and so does the snapshot in the storage system.
        destroys: If deletionPolicy is Delete, the cleanup deletes the VolumeSnapshotContent and the snapshot in the storage system.
        properFix: To keep the snapshot, set deletionPolicy to Retain on its VolumeSnapshotContent.
        source:
          repository: github.com/kubernetes-csi/external-snapshotter
          path: pkg/common-controller/snapshot_controller.go
          commit: '04848c755aaa121f696f7fa553bfcfe5864914bc'
      - match: [snapshot.storage.kubernetes.io/volumesnapshot-in-group-protection]
        leaves: If the finalizer is removed, the group snapshot that includes this snapshot becomes incomplete.
        properFix: Delete the whole group snapshot, and not this one snapshot.
        source: unchecked
      - match: [groupsnapshot.storage.kubernetes.io/volumegroupsnapshot-bound-protection]
        leaves: Without the cleanup, the group snapshot remains in the storage system, and you keep paying for it.
        destroys: The cleanup deletes the VolumeSnapshots of the group. If deletionPolicy is Delete, it also deletes the group snapshot in the storage system.
        properFix: To keep the group snapshot, set deletionPolicy to Retain on its VolumeGroupSnapshotContent.
        source:
          repository: github.com/kubernetes-csi/external-snapshotter
          path: pkg/common-controller/groupsnapshot_controller_helper.go
          commit: '023d38d52c84cf0c072db87a412e835859836f7c'

  - name: the CSI snapshotter
    workloads: [csi-snapshotter]
    runsOutside:
      onCloud: ['*']
    finalizers:
      - match: [snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection]
        leaves: Without the cleanup, the snapshot remains in the storage system, and you keep paying for it.
        destroys: If deletionPolicy is Delete, the cleanup deletes the snapshot in the storage system.
        properFix: Get csi-snapshotter running again, or set deletionPolicy to Retain to keep the snapshot.
        source:
          repository: github.com/kubernetes-csi/external-snapshotter
          path: pkg/sidecar-controller/snapshot_controller.go
          commit: '0189c77f5aa3e489250e2c8cc6f926d05bfe3f73'
      - match: [groupsnapshot.storage.kubernetes.io/volumegroupsnapshotcontent-bound-protection]
        leaves: Without the cleanup, the group snapshot remains in the storage system, and you keep paying for it.
        destroys: If deletionPolicy is Delete, the cleanup deletes the group snapshot and all its snapshots in the storage system.
        properFix: To keep the group snapshot, set deletionPolicy to Retain on its VolumeGroupSnapshotContent.
        source:
          repository: github.com/kubernetes-csi/external-snapshotter
          path: pkg/sidecar-controller/groupsnapshot_helper.go
          commit: '01d5449241ff0719152b973a629983474900c761'
