name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

env:
  UNSTICK_DOWNLOAD_BASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download
  KREW_VERSION: v0.5.0

defaults:
  run:
    shell: bash

jobs:
  check:
    uses: ./.github/workflows/ci.yaml

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, os: linux, arch: amd64 }
          - { runner: ubuntu-24.04-arm, os: linux, arch: arm64 }
          # Node does not support single executables on Intel Macs, so a release can go without this archive.
          - { runner: macos-15-intel, os: darwin, arch: amd64, optional: true }
          - { runner: macos-15, os: darwin, arch: arm64 }
          - { runner: windows-2025, os: windows, arch: amd64 }
    runs-on: ${{ matrix.runner }}
    continue-on-error: ${{ matrix.optional == true }}
    timeout-minutes: 20
    env:
      PLATFORM: ${{ matrix.os }}_${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24.18.1
      - uses: azure/setup-kubectl@v4
      - run: npm ci --ignore-scripts
      # `npm run` would put the repackaged Node first on the PATH. Running node directly embeds Node's official build.
      # On macOS, pkg signs the result with codesign.
      - name: Build the archive
        run: node scripts/package.ts
      - name: Run the unpacked binary
        run: |
          mkdir unpacked
          if [ "$RUNNER_OS" = Windows ]; then
            7z x -ounpacked build/release/*_"$PLATFORM".zip
          else
            tar -xzf build/release/*_"$PLATFORM".tar.gz -C unpacked
          fi
          if [ "$RUNNER_OS" = macOS ]; then codesign --verify --verbose unpacked/kubectl-unstick; fi
          bash .github/start-binary.sh unpacked/kubectl-unstick "$GITHUB_REF_NAME"
      - name: Install the archive with Krew
        env:
          GH_TOKEN: ${{ github.token }}
          KREW_NO_UPGRADE_CHECK: '1'
        run: |
          gh release download "$KREW_VERSION" --repo kubernetes-sigs/krew --pattern "krew-$PLATFORM.tar.gz"
          tar -xzf "krew-$PLATFORM.tar.gz" -C unpacked
          archive=$(ls build/release/kubectl-unstick_*)
          "unpacked/krew-$PLATFORM" install --manifest=build/release/unstick.yaml --archive="$archive"
          PATH="$HOME/.krew/bin:$PATH" kubectl unstick --help
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.os }}-${{ matrix.arch }}
          path: build/release/kubectl-unstick_*
          if-no-files-found: error

  publish:
    needs: [check, build]
    # This also runs after a build has timed out. A build uploads its archive only if all of its checks have passed,
    # and scripts/package.ts fails if an archive that is not optional is missing.
    if: ${{ !cancelled() && needs.check.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24.18.1
      - run: npm ci --ignore-scripts
      - uses: actions/download-artifact@v4
        with:
          pattern: archive-*
          merge-multiple: true
          path: build/release
      - name: Write the checksums and the manifest
        run: node scripts/package.ts --all --manifest-only --optional darwin/amd64
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          flags=(--verify-tag --generate-notes)
          if [[ $GITHUB_REF_NAME == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" build/release/*
