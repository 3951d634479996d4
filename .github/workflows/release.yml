name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
      packages: write
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false

      - name: Check that the tag names this version
        run: |
          version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but Cargo.toml says $version"
            exit 1
          fi

      - name: Install the tools
        run: |
          rustup target add wasm32-unknown-unknown
          sudo apt-get update
          sudo apt-get install --yes skopeo

      - run: make test
      - run: make compatibility
      - run: make dist
      - run: make images

      - name: Push the images
        env:
          TOKEN: ${{ github.token }}
        run: |
          skopeo login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          make push REGISTRY="ghcr.io/${GITHUB_REPOSITORY_OWNER,,}"

      - name: Render the manifests with those digests
        run: |
          kubectl kustomize istio >dist/jwt-split.yaml
          for variant in per-connection native; do
            kubectl kustomize "istio/variants/$variant" >"dist/jwt-split-$variant.yaml"
          done
          for manifest in dist/jwt-split*.yaml; do
            dist/jwt-split check "$manifest"
          done

      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes \
            dist/jwt-split-*.tar.gz dist/*.wasm dist/*.so dist/SHA256SUMS \
            dist/jwt-split*.yaml istio/base/images.env istio/variants/native/*-patch.yaml \
            istio/config.schema.json
