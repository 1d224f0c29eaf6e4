# Edit the plugin's description here. The version comes from package.json.
# After a change, run `npm run manifest`, which writes krew-manifest.yaml.
name: unstick
shortDescription: Explain and safely fix anything that is stuck
description: |
  Explains why a deletion, a pod, a rollout, a Job, a claim, a Service, a node
  drain, a Helm release or a custom resource is stuck. It names the root cause
  and the evidence.

  It shows the smallest fix as the exact requests that it would send. When you
  confirm, it sends them and checks the result. It can also delete the objects
  of a set of manifests in an order that does not hang or leave things behind.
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
