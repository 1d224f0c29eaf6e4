# Edit the plugin's description here. The version comes from package.json.
# After a change, run `npm run manifest`, which writes krew-manifest.yaml.
name: unstick
shortDescription: Explain and safely fix anything that is stuck
description: |
  Explains why a deletion, a pod, a rollout, a Job, a claim, a Service, a node
  drain, a Helm release, a webhook or a custom resource is stuck. It follows
  the problem from object to object, and names the root cause and the evidence.

  Where it has a fix, it shows the plan and what would be lost. When you
  confirm, it saves a backup, makes the change and checks the result. It can
  also delete a namespace, a Helm release or a set of manifests in a safe order.

  It reads one cluster, several clusters, or a dump such as a support bundle.
caveats: |
  Flags go after the plugin's name: kubectl unstick --context NAME
  Without a command, or with `diff`, the plugin changes nothing.
  Before a fix, it asks you to confirm.
  To set up tab completion, see: kubectl unstick completion --help
# The project has no homepage yet. A `homepage` field here is copied to the Krew manifest.
platforms:
  - { os: linux, arch: amd64 }
  - { os: linux, arch: arm64 }
  - { os: darwin, arch: amd64 }
  - { os: darwin, arch: arm64 }
  - { os: windows, arch: amd64 }
