# Generated from plugin.yaml by `npm run manifest`. Do not edit.
# Each sha256 is a placeholder. `npm run package` writes the manifest that
# can be installed, with real checksums, to build/release/unstick.yaml.
# Not published: each uri is a placeholder, so install with --archive.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: unstick
spec:
  version: v0.1.0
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
  platforms:
    - selector:
        matchLabels:
          os: linux
          arch: amd64
      uri: https://not-published.invalid/v0.1.0/kubectl-unstick_v0.1.0_linux_amd64.tar.gz
      sha256: '0000000000000000000000000000000000000000000000000000000000000000'
      bin: kubectl-unstick
    - selector:
        matchLabels:
          os: linux
          arch: arm64
      uri: https://not-published.invalid/v0.1.0/kubectl-unstick_v0.1.0_linux_arm64.tar.gz
      sha256: '0000000000000000000000000000000000000000000000000000000000000000'
      bin: kubectl-unstick
    - selector:
        matchLabels:
          os: darwin
          arch: amd64
      uri: https://not-published.invalid/v0.1.0/kubectl-unstick_v0.1.0_darwin_amd64.tar.gz
      sha256: '0000000000000000000000000000000000000000000000000000000000000000'
      bin: kubectl-unstick
    - selector:
        matchLabels:
          os: darwin
          arch: arm64
      uri: https://not-published.invalid/v0.1.0/kubectl-unstick_v0.1.0_darwin_arm64.tar.gz
      sha256: '0000000000000000000000000000000000000000000000000000000000000000'
      bin: kubectl-unstick
    - selector:
        matchLabels:
          os: windows
          arch: amd64
      uri: https://not-published.invalid/v0.1.0/kubectl-unstick_v0.1.0_windows_amd64.zip
      sha256: '0000000000000000000000000000000000000000000000000000000000000000'
      bin: kubectl-unstick.exe
