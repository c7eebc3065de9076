# The action's install.sh, the formula and Cargo.toml's table for cargo-binstall rely on the names of these files.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  build:
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      matrix:
        include:
          # With musl, one binary runs on every distribution.
          - { platform: linux-amd64, runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { platform: darwin-amd64, runner: macos-15-intel, target: x86_64-apple-darwin }
          - { platform: darwin-arm64, runner: macos-15, target: aarch64-apple-darwin }
    env:
      PLATFORM: ${{ matrix.platform }}
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install musl
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq -y musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >> "$GITHUB_ENV"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: cargo build --locked --release --features testcontainers --target "$TARGET"
      - name: Install the wheel packer
        run: |
          python3 -m venv "$RUNNER_TEMP/python"
          "$RUNNER_TEMP/python/bin/pip" install wheel
          echo "$RUNNER_TEMP/python/bin" >> "$GITHUB_PATH"
      - name: Build the image
        if: runner.os == 'Linux'
        run: |
          sudo apt-get install -qq -y debootstrap debian-archive-keyring
          sudo packaging/image "target/$TARGET/release/kubecompat" "kubecompat:$GITHUB_REF_NAME"
          docker run --rm --network none "kubecompat:$GITHUB_REF_NAME" --version
          mkdir dist
          docker save "kubecompat:$GITHUB_REF_NAME" | gzip > "dist/kubecompat-image-$GITHUB_REF_NAME-$PLATFORM.tgz"
      - name: Pack
        id: pack
        run: |
          built=$("target/$TARGET/release/kubecompat" --version)
          if [ "$built" != "kubecompat ${GITHUB_REF_NAME#v}" ]; then
            echo "::error::the tag is $GITHUB_REF_NAME, and Cargo.toml makes $built"
            exit 1
          fi
          packaging/pack "target/$TARGET/release/kubecompat" "${GITHUB_REF_NAME#v}" "$PLATFORM" dist
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.platform }}
          path: dist
          if-no-files-found: error
          overwrite: true

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - name: Write the checksums and the Homebrew formula
        id: sums
        working-directory: dist
        run: |
          sums=$(sha256sum -- *)
          echo "$sums" > SHA256SUMS
          ../packaging/formula SHA256SUMS "${GITHUB_REF_NAME#v}" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" > kubecompat.rb
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          flags=(--verify-tag --generate-notes)
          if [[ $GITHUB_REF_NAME == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" dist/*
