#!/usr/bin/env bash
# Pushes dist/images/* to $REGISTRY with skopeo, then pins their digests: the Wasm filters' in
# istio/base/images.env, and the native module's in the patches of istio/variants/native.
# SKOPEO_FLAGS adds options to `skopeo copy`, such as --dest-tls-verify=false.
set -euo pipefail
cd "$(dirname "$0")/../.."

fail() {
  echo "error: $1" >&2
  exit 1
}

registry=${REGISTRY:-}
registry=${registry#*://}
registry=${registry%/}
# With no dot or port in the host, skopeo would take it for a Docker Hub user and push there.
host='(localhost|[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+|[A-Za-z0-9.-]+:[0-9]+)'
[[ $registry =~ ^$host(/[a-z0-9._-]+)*$ ]] ||
  fail "set REGISTRY to a host and a lower-case path: make push REGISTRY=registry.example.com/mesh"
command -v skopeo >/dev/null || fail "pushing needs skopeo: install it from your system's packages"
read -ra flags <<<"${SKOPEO_FLAGS:-}"
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)

# Pushes the image $1, and prints its name with its digest.
push() {
  local digest repository=$registry/jwt-split-$1
  digest=$(grep -o 'sha256:[0-9a-f]*' "dist/images/$1/index.json") || fail "run: make images"
  # A tag for each build, since registries may delete an image whose tag has moved on.
  skopeo copy --quiet --preserve-digests ${flags[@]+"${flags[@]}"} \
    "oci:dist/images/$1" "docker://$repository:$version-${digest:7:12}" >&2 ||
    fail "cannot push $repository; if it wants a login, run: skopeo login ${registry%%/*}"
  echo "$repository@$digest"
}

# Nothing is pinned before the last push, so that a failed one leaves the old pins.
egress=$(push egress)
ingress=$(push ingress)
if [[ -d dist/images/native ]]; then
  native=$(push native)
  for patch in istio/variants/native/*-patch.yaml; do
    pinned=$(sed "s|[^\"]*/jwt-split-native@sha256:[0-9a-f]*|$native|" "$patch")
    echo "$pinned" >"$patch"
    echo "$patch: $native"
  done
fi
tee istio/base/images.env <<PINS
# Written by \`make push\`.
egress=oci://$egress
ingress=oci://$ingress
PINS
