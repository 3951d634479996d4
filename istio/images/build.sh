#!/usr/bin/env bash
# Wraps each module in an OCI image layout under dist/images: one gzipped tar layer with one file,
# which is the shape that istio-agent pulls. The same module always gives the same digest.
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

# Builds the image $1, which holds the module $2 under the name $3, for the architecture $4.
build() {
  local image=dist/images/$1 layer config manifest
  cp -p "$2" "$work/$3"
  rm -rf "$image"
  mkdir -p "$image/blobs/sha256"

  "$tar" --create --format=ustar --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=0644 \
    --file "$work/layer.tar" --directory "$work" "$3"
  layer=$(gzip -9 --no-name <"$work/layer.tar" | store "$image" layer.v1.tar+gzip)

  config=$(store "$image" config.v1+json <<JSON
{
  "architecture": "$4",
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

# For Wasm the platform is a formality that registries expect. The module runs on any.
build egress dist/egress.wasm plugin.wasm amd64
build ingress dist/ingress.wasm plugin.wasm amd64

if architecture=$(architecture_of dist/libjwt_split.so); then
  build native dist/libjwt_split.so libjwt_split.so "$architecture"
else
  rm -rf dist/images/native
  echo "warning: no native image, since dist/libjwt_split.so is not for Linux on amd64 or arm64" >&2
fi
