# A tag such as v0.1.0 makes a GitHub release with archives, checksums, installers, the Homebrew formula, wheels
# and npm tarballs. Sending the last three to their registries is left to a person.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  DIST_INSTALLER: https://github.com/axodotdev/cargo-dist/releases/download/v0.34.0/cargo-dist-installer.sh

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl, npm: linux-x64 }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, npm: linux-arm64 }
          - { runner: macos-15-intel, target: x86_64-apple-darwin, npm: darwin-x64 }
          - { runner: macos-15, target: aarch64-apple-darwin, npm: darwin-arm64 }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, npm: win32-x64 }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      NPM_PLATFORM: ${{ matrix.npm }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - run: cargo test --workspace --locked
      - name: Build the archive
        run: |
          rustup target add "$TARGET"
          curl --proto '=https' -LsSf "$DIST_INSTALLER" | sh
          packaging/name-repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          ~/.cargo/bin/dist build --tag "$GITHUB_REF_NAME" --artifacts local --target "$TARGET" \
            --output-format json > manifest.json
          mkdir -p out/npm
          mv manifest.json "out/$TARGET-dist-manifest.json"
          find target/distrib -maxdepth 1 -type f -name "trapline-$TARGET.*" -exec cp {} out \;
          program="target/$TARGET/dist/trapline"
          if [[ "$RUNNER_OS" == Windows ]]; then program+=.exe; fi
          cp "$program" "out/npm/$NPM_PLATFORM.bin"
          "$program" demo
      - name: Build the wheel
        run: |
          # A static binary suits every Linux.
          tags=()
          if [[ "$RUNNER_OS" == Linux ]]; then tags=(--compatibility manylinux2014 musllinux_1_2); fi
          pipx run maturin==1.16.0 build --locked --profile dist --target "$TARGET" --out out "${tags[@]}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: out

  release:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: target/distrib
          merge-multiple: true
      - name: Build the installers, with each archive's checksum in them
        run: |
          curl --proto '=https' -LsSf "$DIST_INSTALLER" | sh
          packaging/name-repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          ~/.cargo/bin/dist build --tag "$GITHUB_REF_NAME" --artifacts global
      - name: Pack for npm
        run: |
          binaries=()
          for binary in target/distrib/npm/*; do binaries+=("$(basename "${binary%.bin*}")=$binary"); done
          node packaging/npm/pack.mjs target/distrib "${binaries[@]}"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          rm -r target/distrib/npm target/distrib/*-dist-manifest.json
          early=false
          if [[ "$GITHUB_REF_NAME" == *-* ]]; then early=true; fi
          gh release create "$GITHUB_REF_NAME" --prerelease="$early" --generate-notes target/distrib/*
