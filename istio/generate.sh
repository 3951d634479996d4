#!/usr/bin/env bash
# Writes the kustomize variants' EnvoyFilters from the chart, which is their one source.
set -euo pipefail
cd "$(dirname "$0")"

# The kustomizations put in the real images and configuration.
digest=sha256:$(printf '%064d' 0)
placeholders=registry=registry.invalid,digests.egress=$digest,digests.ingress=$digest

# Writes the file $2 of the variant $1, from the chart's template $4 (or else $2) with the values $3.
generate() {
  local manifest
  manifest=$(helm template chart --set "$placeholders,$3" --show-only "templates/${4:-$2}")
  {
    echo "# Written by istio/generate.sh from the chart."
    grep -v -e '^# Source:' -e '^$' <<<"$manifest"
  } >"variants/$1/$2"
}

generate recommended egress.yaml preset=recommended
generate recommended ingress.yaml preset=recommended
generate per-connection egress.yaml place=upstream
generate custom-authorizer ingress.yaml customAuthorizer=true
generate native egress.yaml runtime=native
generate native ingress.yaml runtime=native

cart=hpackTable.cart
generate hpack-table cart.yaml \
  "$cart.host=cart.shop.svc.cluster.local,$cart.port=7070,$cart.namespace=shop,$cart.labels.app=cart" \
  hpack-table.yaml
