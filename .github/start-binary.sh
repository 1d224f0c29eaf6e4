#!/bin/bash
# Usage: start-binary.sh BINARY VERSION
# Checks that the binary starts, has that version, prints its help, and fails properly without a kubeconfig.
set -euo pipefail

"$1" version | grep -F "kubectl-unstick $2 ("
"$1" --help | grep -F 'Usage: kubectl unstick'
status=0
message=$(KUBECONFIG=none "$1" scan 2>&1) || status=$?
echo "$message" | grep -F 'found no kubeconfig'
test "$status" = 2
