formatVersion: 1
controllers:
  - name: the bucket operator
    workloads: [vold]
    leases: [vold-leader]
    finalizers:
      - match: [acme.example/cleanup]
        kinds: [Bucket]
        leaves: Without the cleanup, the bucket and its files remain.
        destroys: The cleanup deletes the bucket and its files.
        properFix: Ask the storage team.
        usedBy:
          - { type: exports.acme.example, field: spec.bucket }
        needs:
          - { type: secrets, field: spec.login, advice: Restore the login from the vault. }
        protectedBy:
          - annotation: acme.example/locked
            value: 'true'
            warning: If you unlock the bucket, its files are deleted.
