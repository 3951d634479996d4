#!/usr/bin/env bash
# Wraps dist/ROLE.wasm in an OCI image layout, dist/images/ROLE, of the shape that istio-agent
# pulls: one gzipped tar layer holding plugin.wasm. The same module always gives the same digest.
set -euo pipefail
cd "$(dirname "$0")/../.."
# Either would add options of the user's own.
unset GZIP TAR_OPTIONS

tar=$(command -v gtar || command -v tar)
if [[ $("$tar" --version) != *GNU* ]]; then
  echo "error: reproducible images need GNU tar (on macOS: brew install gnu-tar)" >&2
  exit 1
fi
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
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

for role in egress ingress; do
  image=dist/images/$role
  cp -p "dist/$role.wasm" "$work/plugin.wasm"
  rm -rf "$image"
  mkdir -p "$image/blobs/sha256"

  "$tar" --create --format=ustar --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=0644 \
    --file "$work/layer.tar" --directory "$work" plugin.wasm
  layer=$(gzip -9 --no-name <"$work/layer.tar" | store "$image" layer.v1.tar+gzip)

  # The platform is a formality that registries expect. The module runs on any.
  config=$(store "$image" config.v1+json <<JSON
{
  "architecture": "amd64",
  "os": "linux",
  "config": {
    "Labels": {
      "org.opencontainers.image.title": "jwt-split-$role",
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
done
