name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24.18.1
      # The tests install Kubernetes, Krew and actionlint with micromamba.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # The runner comes with Docker's containerd, which Ubuntu's package conflicts with.
      - run: sudo apt-get remove --yes containerd.io || true
      - run: sudo env "PATH=$PATH" .ci/run

  # The end-to-end tests run only on Linux.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24.18.1
      - run: npm ci --ignore-scripts
      # As in a release, running node directly embeds Node's official build.
      - run: node scripts/build.ts
      - run: bash .github/start-binary.sh build/kubectl-unstick "v$(node -p 'require("./package.json").version')"
      - run: npm run test:unit
