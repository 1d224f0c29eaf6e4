# The one description of the plugin that is edited by hand. Its version is that of package.json.
# After a change, run `npm run manifest`, which writes krew-manifest.yaml.
name: unstick
shortDescription: Explain and safely fix stuck deletions and pods
description: |
  Says why a namespace or any other object will not finish deleting, or why
  pods will not start or stop, with one root cause and its evidence.

  It shows the smallest fix as the exact requests that it would send, sends
  them once you agree, and checks that the thing is really gone. It also
  tears down a set of manifests in an order that does not hang or leak.
caveats: |
  Flags go after the plugin's name: kubectl unstick --context NAME
  Alone, or with `diff`, it changes nothing. A fix asks first.
  To set up tab completion, see: kubectl unstick completion --help
# homepage: none yet. Once there is one, it goes into the Krew manifest from here.
platforms:
  - { os: linux, arch: amd64 }
  - { os: linux, arch: arm64 }
  - { os: darwin, arch: amd64 }
  - { os: darwin, arch: arm64 }
  - { os: windows, arch: amd64 }
