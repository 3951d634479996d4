#!/usr/bin/env bash
# Usage: release/rehearse.sh ARCHIVE. It runs as root.
#
# Publishes the archive as the release workflow does, but to a registry on loopback, with a throwaway
# key and no transparency log. Then it follows SECURITY.md, for the release and for altered ones.
set -euo pipefail
# With only loopback, no default of any tool can reach an outside service.
if [[ -z ${JWT_SPLIT_ISOLATED:-} ]]; then
  JWT_SPLIT_ISOLATED=1 exec unshare --net "$0" "$@"
fi
ip link set lo up

source=$(realpath "$(dirname "$0")/..") archive=$(realpath "$1") scratch=$(mktemp -d)
trap 'jobs -p | xargs --no-run-if-empty kill; rm -rf "$scratch"' EXIT
cd "$scratch"
export HOME=$scratch COSIGN_PASSWORD=

fail() {
  echo "error: $1" >&2
  exit 1
}

host=localhost:5000
echo "{ version: 0.1, storage: { inmemory: {} }, http: { addr: '$host' } }" >registry.yml
docker-registry serve registry.yml &>registry.log &
timeout 30 sh -c 'until grep -q "listening on" registry.log; do sleep 0.1; done'
mkdir -p .config/containers
printf '[[registry]]\nlocation = "%s"\ninsecure = true\n' $host >.config/containers/registries.conf

# With no services named in these two, cosign asks for no certificate, log entry, time or TUF root.
cosign signing-config create --out services.json
cosign trusted-root create --out roots.json
cosign generate-key-pair --output-key-prefix ours
cosign generate-key-pair --output-key-prefix other

commit=$(printf %040d 1)
GITHUB_SERVER_URL=https://github.invalid GITHUB_REPOSITORY=owner/jwt-split GITHUB_SHA=$commit \
  GITHUB_REF=refs/tags/v0 GITHUB_RUN_ID=1 GITHUB_RUN_ATTEMPT=1 \
  GITHUB_WORKFLOW_REF=owner/jwt-split/.github/workflows/release.yml@refs/tags/v0 \
  "$source/release/publish.sh" "$archive" $host/owner assets \
  --key "$PWD/ours.key" --signing-config "$PWD/services.json" --trusted-root "$PWD/roots.json"

mkdir unpacked
tar --extract --file "$archive" --strip-components 1 --directory unpacked
unpacked/istio/images/push.sh $host/mesh

# Runs the commands under the heading $1 of SECURITY.md, trusting the key $2, for the image $3.
follow() (
  commands=$(sed -n "/^### $1/,/^#/p" "$source/SECURITY.md" | sed -n '/^`\{3\}/,//{//!p}')
  cd assets
  image=${3:-} bash -euo pipefail -c "signer=(\"\$@\"); $commands" - \
    --key "../$2.pub" --trusted-root ../roots.json --insecure-ignore-tlog
)

# Follows SECURITY.md, which must end in the error $1.
refuses() {
  if follow "${@:2}" &>refusal || ! grep --quiet "$1" refusal; then
    fail "expected \"$1\" from \"${*:2}\", but got: $(cat refusal)"
  fi
}

follow Files ours | tee verified
grep --quiet "$commit" verified || fail "the provenance does not name the commit"
refuses "failed to verify signature" Files other

for name in egress ingress; do
  image=jwt-split-$name@$(jq --raw-output '.manifests[0].digest' "unpacked/dist/images/$name/index.json")
  grep --quiet "$host/owner/$image" assets/*.yaml || fail "no manifest pins $image"
  follow "Published images" ours "$host/owner/$image" >/dev/null
  follow "Images in your" ours "$host/mesh/$image"
done
refuses "no matching" "Published images" other "$host/owner/$image"
refuses "failed to verify signature" "Images in your" other "$host/mesh/$image"

# The same module in another manifest is another image.
skopeo copy --quiet --format v2s2 "docker://$host/mesh/$image" docker://$host/mesh/altered:1
refuses "does not match any digest" "Images in your" ours $host/mesh/altered:1
echo >>assets/egress.wasm
refuses "egress.wasm: FAILED" Files ours
(cd assets && sha256sum egress.wasm >SHA256SUMS)
refuses "failed to verify signature" Files ours

# A panic's message names its crate, which shows some of what a file holds without asking cargo.
for file in unpacked/jwt-split unpacked/dist/*.{wasm,so}; do
  seen=$(grep --text --only-matching --perl-regexp \
    '(/registry/src/[^/]+|/rust/deps)/\K[\w-]+-\d+\.\d+\.\d+[^/]*' "$file" | sort --unique)
  listed=$(jq --raw-output '.components[] | "\(.name)-\(.version)"' "unpacked/sbom/${file##*/}.cdx.json")
  ! grep --invert-match --line-regexp --fixed-strings "$listed" <<<"$seen" ||
    fail "$file holds those crates, and its SBOM lacks them"
done
echo "The release verifies, and no altered one does."
