#!/usr/bin/env bash
# Usage: istio/images/push.sh REGISTRY [PROXY_IMAGE]. The variables of those names do as well.
#   istio/images/push.sh registry.example.com/mesh registry.istio.io/release/proxyv2:1.31.0
#
# Pushes the Wasm modules' images with skopeo, and pins their digests for kustomize and the chart.
# Given Istio's proxy image, it also pushes that with the native module as one more layer, with crane.
# SKOPEO_FLAGS and CRANE_FLAGS add options, such as --dest-tls-verify=false and --insecure.
set -euo pipefail
cd "$(dirname "$0")/../.."

fail() {
  echo "error: $1" >&2
  exit 1
}

registry=${1:-${REGISTRY:-}} proxy=${2:-${PROXY_IMAGE:-}}
registry=${registry#*://}
registry=${registry%/}
# With no dot or port in the host, skopeo would take it for a Docker Hub user and push there.
host='(localhost|[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+|[A-Za-z0-9.-]+:[0-9]+)'
[[ $# -le 2 && $registry =~ ^$host(/[a-z0-9._-]+)*$ ]] ||
  fail "set REGISTRY, or the first argument, to a host and a lower-case path: $0 registry.example.com/mesh"
command -v skopeo >/dev/null || fail "pushing needs skopeo: install it from your system's packages"
[[ -z $proxy ]] || command -v crane >/dev/null ||
  fail "the native image needs crane: see https://github.com/google/go-containerregistry"
read -ra flags <<<"${SKOPEO_FLAGS:-}"
read -ra crane <<<"crane ${CRANE_FLAGS:-}"
version=$(sed -n 's/^appVersion: //p' istio/chart/Chart.yaml)

# The archive comes with its images. A checkout's may be missing or old, unless make is the caller.
if [[ -f filter-egress/Cargo.toml && -z ${MAKELEVEL:-} ]]; then
  make ${proxy:+cross-module} images >&2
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

# Pushes Istio's proxy image with the native module in it, and prints its name with its digest.
push_native() {
  local tag istio architecture layer config image images=() repository=$registry/jwt-split-proxyv2
  tag=${proxy%@*} && tag=${tag##*/}
  [[ $tag =~ :(([0-9]+\.[0-9]+)[.-][A-Za-z0-9._-]*)$ ]] ||
    fail "name the proxy image by a tag that starts with Istio's version, as in proxyv2:1.31.0"
  tag=${BASH_REMATCH[1]} istio=${BASH_REMATCH[2]}
  compgen -G "dist/images/native-$istio-*" >/dev/null ||
    fail "the native module was not built for Istio $istio, but as: $(cd dist/images && echo native-*)"

  for architecture in amd64 arm64; do
    # crane ignores the platform if the image has only one.
    config=$("${crane[@]}" config --platform "linux/$architecture" "$proxy" 2>&1) ||
      [[ $config == *"no child with platform"* ]] || fail "cannot read $proxy: $config"
    [[ $config =~ \"architecture\":\ *\"$architecture\" ]] || continue
    layer=dist/images/native-$istio-$architecture.tar
    [[ -f $layer ]] || fail "$layer is missing: run this in the unpacked release archive, or in a checkout"
    image=$("${crane[@]}" mutate --platform "linux/$architecture" "$proxy" --repo "$repository" \
      --append "$layer" --env ISTIO_META_JWT_SPLIT=native) ||
      fail "cannot push $repository; if it wants a login, run: crane auth login ${registry%%/*}"
    images+=("--manifest=$image")
  done
  ((${#images[@]})) || fail "$proxy is not for Linux on amd64 or arm64"
  # As above, a tag for each build.
  tag=$tag-$version-$(cksum <<<"${images[*]}" | cut -d' ' -f1)
  image=$("${crane[@]}" index append "${images[@]}" --tag "$repository:$tag") ||
    fail "cannot push $repository:$tag"
  echo "$repository:$tag@${image#*@}"
}

# Nothing is pinned before the last push, so that a failed one leaves the old pins.
[[ -z $proxy ]] || native=$(push_native)
egress=$(push egress)
ingress=$(push ingress)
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
[[ -z $proxy ]] || echo "For global.proxy.image or sidecar.istio.io/proxyImage: $native"
