#!/usr/bin/env bash
# Writes dist/images. Each Wasm module becomes an OCI image layout with one gzipped layer, which is
# the shape that istio-agent pulls. Each build of the native module becomes a layer for Istio's proxy
# image. The same module always gives the same digest.
set -euo pipefail
cd "$(dirname "$0")/../.."
# Either would add options of the user's own.
unset GZIP TAR_OPTIONS

tar=$(command -v gtar || command -v tar)
if [[ $("$tar" --version) != *GNU* ]]; then
  echo "error: reproducible images need GNU tar (on macOS: brew install gnu-tar)" >&2
  exit 1
fi
version=$(sed -n 's/^appVersion: //p' istio/chart/Chart.yaml)
# Those whose Envoy can load the native module. The chart matches the same.
istios=(1.31 1.32)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -c1-64
}

# Stores standard input as a blob of the image $1, and prints its descriptor with media type $2.
store() {
  local digest size
  cat >"$work/blob"
  digest=$(sha256 <"$work/blob")
  size=$(($(wc -c <"$work/blob")))
  mv "$work/blob" "$1/blobs/sha256/$digest"
  printf '{"mediaType":"application/vnd.oci.image.%s","digest":"sha256:%s","size":%d}' \
    "$2" "$digest" "$size"
}

# Prints OCI's name for the machine in the ELF header of the file $1.
architecture_of() {
  case $(od -An -tx1 -N20 "$1" | tr -d ' \n') in
    7f454c46*3e00) echo amd64 ;;
    7f454c46*b700) echo arm64 ;;
    *) return 1 ;;
  esac
}

# Prints a layer that holds the module $1 at the path $2.
layer() {
  local root
  root=$(mktemp -d "$work/XXXXXX")
  mkdir -p "$(dirname "$root/$2")"
  cp "$1" "$root/$2"
  "$tar" --create --format=ustar --mtime=@0 --owner=0 --group=0 --numeric-owner \
    --mode=a=,u+w,a+rX,a-s --directory "$root" "${2%%/*}"
}

# Builds the image of the Wasm module $1.
build() {
  local image=dist/images/$1 layer config manifest
  mkdir -p "$image/blobs/sha256"
  layer "dist/$1.wasm" plugin.wasm >"$work/layer.tar"
  layer=$(gzip -9 --no-name <"$work/layer.tar" | store "$image" layer.v1.tar+gzip)

  # The platform is a formality that registries expect. The module runs on any.
  config=$(store "$image" config.v1+json <<JSON
{
  "architecture": "amd64",
  "os": "linux",
  "config": {
    "Labels": {
      "org.opencontainers.image.title": "jwt-split-$1",
      "org.opencontainers.image.version": "$version",
      "org.opencontainers.image.licenses": "Apache-2.0"
    }
  },
  "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256 <"$work/layer.tar")"]}
}
JSON
  )
  manifest=$(store "$image" manifest.v1+json <<JSON
{
  "schemaVersion": 2,
  "mediaType": "application/vnd.oci.image.manifest.v1+json",
  "config": $config,
  "layers": [$layer]
}
JSON
  )
  echo "{\"schemaVersion\":2,\"manifests\":[$manifest]}" >"$image/index.json"
  echo '{"imageLayoutVersion":"1.0.0"}' >"$image/oci-layout"
  echo "$image $(grep -o 'sha256:[0-9a-f]*' "$image/index.json")"
}

rm -rf dist/images
build egress
build ingress

for module in dist/libjwt_split*.so; do
  if ! architecture=$(architecture_of "$module"); then
    echo "warning: $module gets no layer, since it is not for Linux on amd64 or arm64" >&2
    continue
  fi
  layer "$module" var/local/lib/jwt-split/libjwt_split.so >"$work/native.tar"
  for istio in "${istios[@]}"; do
    cp "$work/native.tar" "dist/images/native-$istio-$architecture.tar"
  done
done
