name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  # Dependencies' build scripts run here, so this job can neither publish nor sign.
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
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

      - run: make test test-matrix
      - run: make baseline test TEST_FLAGS="--ignored upgrade::"
      - run: sudo apt-get update && sudo apt-get install --yes gcc-aarch64-linux-gnu
      - run: make dist

      - uses: actions/upload-artifact@v4
        with:
          name: archive
          path: dist/jwt-split-*.tar.gz
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
      id-token: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/download-artifact@v5
        with:
          name: archive

      # The runner comes with helm, jq, kubectl and skopeo.
      - uses: sigstore/cosign-installer@v4.0.0
        with:
          cosign-release: v3.0.4

      - name: Push and sign
        env:
          TOKEN: ${{ github.token }}
        run: |
          # skopeo reads this login too.
          cosign login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          release/publish.sh jwt-split-*.tar.gz "ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" assets

      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes assets/*
