#!/usr/bin/env bash
# Usage: istio/images/push.sh REGISTRY, such as registry.example.com/mesh. $REGISTRY does as well.
#
# Pushes dist/images/* with skopeo, then pins their digests: the Wasm filters' for kustomize and for
# the chart, and the native module's in the patches of istio/variants/native.
# SKOPEO_FLAGS adds options to `skopeo copy`, such as --dest-tls-verify=false.
set -euo pipefail
cd "$(dirname "$0")/../.."

fail() {
  echo "error: $1" >&2
  exit 1
}

registry=${1:-${REGISTRY:-}}
registry=${registry#*://}
registry=${registry%/}
# With no dot or port in the host, skopeo would take it for a Docker Hub user and push there.
host='(localhost|[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+|[A-Za-z0-9.-]+:[0-9]+)'
[[ $# -le 1 && $registry =~ ^$host(/[a-z0-9._-]+)*$ ]] ||
  fail "set REGISTRY, or the one argument, to a host and a lower-case path: $0 registry.example.com/mesh"
command -v skopeo >/dev/null || fail "pushing needs skopeo: install it from your system's packages"
read -ra flags <<<"${SKOPEO_FLAGS:-}"
version=$(sed -n 's/^appVersion: //p' istio/chart/Chart.yaml)

# The archive comes with its images. A checkout's may be missing or old, unless make is the caller.
if [[ -f filter-egress/Cargo.toml && -z ${MAKELEVEL:-} ]]; then
  make images >&2
fi

# Copies the image $1 to the name $2.
copy() {
  skopeo copy --quiet --preserve-digests ${flags[@]+"${flags[@]}"} "oci:dist/images/$1" "docker://$2" >&2
}

# Pushes the image $1, and prints its name with its digest.
push() {
  local digest repository=$registry/jwt-split-$1
  digest=$(grep -so 'sha256:[0-9a-f]*' "dist/images/$1/index.json") ||
    fail "dist/images/$1 is missing: run this in the unpacked release archive, or in a checkout"
  # A tag for each build, since registries may delete an image whose tag has moved on.
  copy "$1" "$repository:$version-${digest:7:12}" ||
    fail "cannot push $repository; if it wants a login, run: skopeo login ${registry%%/*}
If it has no TLS, set SKOPEO_FLAGS=--dest-tls-verify=false"
  # For a chart with no pins. A registry may forbid moving a tag, which no pin depends on.
  copy "$1" "$repository:$version" || echo "warning: the tag $repository:$version was not moved" >&2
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
cat >istio/base/images.env <<PINS
# Written by istio/images/push.sh.
egress=oci://$egress
ingress=oci://$ingress
PINS
cat >istio/chart/pins.yaml <<PINS
# Written by istio/images/push.sh.
registry: "$registry"
digests:
  egress: ${egress#*@}
  ingress: ${ingress#*@}
PINS
for image in "$egress" "$ingress"; do
  echo "istio/base/images.env, istio/chart/pins.yaml: $image"
done
