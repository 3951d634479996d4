#!/usr/bin/env bash
# Writes the resources of the kustomize folders from the chart, which is their one source.
set -euo pipefail
cd "$(dirname "$0")"

# The files in base/ put in the real images and configuration.
digest=sha256:$(printf '%064d' 0)
placeholders=registry=registry.invalid,digests.egress=$digest,digests.ingress=$digest
placeholders+=',config.covered_destinations={from-base}'

for preset in recommended plugins-only; do
  manifest=$(helm template chart --set "preset=$preset,$placeholders")
  {
    echo "# Written by istio/generate.sh from the chart. Its settings come from istio/base."
    grep -v -e '^# Source:' -e '^$' <<<"$manifest"
  } >"variants/$preset/resources.yaml"
done
