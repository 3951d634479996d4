#!/usr/bin/env bash
# Usage: release/publish.sh ARCHIVE REGISTRY FOLDER [COSIGN_FLAG...]
#
# Pushes and signs the archive's images. Then fills the new FOLDER with the release's assets, their
# signed checksums and their provenance, which it takes from GitHub Actions' variables.
# With no flags, cosign signs as the workflow that runs it, through Sigstore's public services.
set -euo pipefail
shopt -s inherit_errexit
archive=$(realpath "$1") registry=$2 assets=$(realpath "$3")
signing=(--yes "${@:4}")

unpacked=$(mktemp -d)
trap 'rm -rf "$unpacked"' EXIT
tar --extract --file "$archive" --strip-components 1 --directory "$unpacked"
mkdir "$assets"

# Pushing pins the digests in istio/, so all that is made from it comes after.
cd "$unpacked"
istio/images/push.sh "$registry"
kubectl kustomize istio >"$assets/jwt-split.yaml"
./jwt-split check "$assets/jwt-split.yaml"
helm package istio/chart --destination "$assets"
cp "$archive" dist/*.{wasm,so} sbom/* licenses/* istio/config.schema.json istio/base/images.env "$assets"

for name in egress ingress; do
  repository=$registry/jwt-split-$name
  digest=$(jq --raw-output '.manifests[0].digest' "dist/images/$name/index.json")
  cosign sign "${signing[@]}" "$repository@$digest"
  cosign attest "${signing[@]}" --type cyclonedx --predicate "sbom/$name.wasm.cdx.json" \
    "$repository@$digest"
  echo "${digest#sha256:}  $repository" >>image-sums
done

cd "$assets"
sums=$(sha256sum -- *)
echo "$sums" >SHA256SUMS
cosign sign-blob "${signing[@]}" --bundle SHA256SUMS.sigstore.json SHA256SUMS

# One statement names every file and image, so it also vouches for a copy in another registry.
jq --null-input --raw-input '
  "\(env.GITHUB_SERVER_URL)/\(env.GITHUB_REPOSITORY)" as $repository | {
    _type: "https://in-toto.io/Statement/v1",
    subject: [inputs | split("  ") | {name: .[1], digest: {sha256: .[0]}}],
    predicateType: "https://slsa.dev/provenance/v1",
    predicate: {
      buildDefinition: {
        buildType: "https://actions.github.io/buildtypes/workflow/v1",
        externalParameters: {
          workflow: {$repository, ref: env.GITHUB_REF, path: ".github/workflows/release.yml"}
        },
        resolvedDependencies: [
          {uri: "git+\($repository)@\(env.GITHUB_REF)", digest: {gitCommit: env.GITHUB_SHA}}
        ]
      },
      runDetails: {
        builder: {id: "\(env.GITHUB_SERVER_URL)/\(env.GITHUB_WORKFLOW_REF)"},
        metadata: {
          invocationId: "\($repository)/actions/runs/\(env.GITHUB_RUN_ID)/attempts/\(env.GITHUB_RUN_ATTEMPT)"
        }
      }
    }
  }' SHA256SUMS "$unpacked/image-sums" >"$unpacked/provenance.json"
cosign attest-blob "${signing[@]}" --statement "$unpacked/provenance.json" \
  --bundle provenance.sigstore.json
