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
