#!/usr/bin/env bash
# Pushes dist/images/* to $REGISTRY with skopeo, then pins their digests in istio/base/images.env.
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

pins=("# Written by \`make push\`.")
for role in egress ingress; do
  digest=$(grep -o 'sha256:[0-9a-f]*' "dist/images/$role/index.json")
  repository=$registry/jwt-split-$role
  # A tag for each build, since registries may delete an image whose tag has moved on.
  skopeo copy --quiet --preserve-digests ${flags[@]+"${flags[@]}"} \
    "oci:dist/images/$role" "docker://$repository:$version-${digest:7:12}" ||
    fail "cannot push $repository; if it wants a login, run: skopeo login ${registry%%/*}"
  pins+=("$role=oci://$repository@$digest")
done

# Only now, so that a failed push leaves the old pins.
printf '%s\n' "${pins[@]}" | tee istio/base/images.env
