name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  # rust-version in Cargo.toml.
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --no-install-recommends --yes bash-completion fish git-crypt git-lfs rclone restic zsh
      - if: runner.os == 'macOS'
        # The tests' own scripts use GNU's options. The build job below runs the product with Apple's tools.
        run: |
          brew install coreutils findutils fish git-crypt git-lfs gnu-sed rclone restic
          for tools in coreutils findutils gnu-sed; do echo "$(brew --prefix "$tools")/libexec/gnubin"; done >>"$GITHUB_PATH"
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets --all-features -- -D warnings
      - run: cargo test --locked --no-fail-fast

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-latest
            system: unknown-linux-gnu
          - os: macos-latest
            system: apple-darwin
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      SYSTEM: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "x86_64-$SYSTEM,aarch64-$SYSTEM"
      - if: runner.os == 'Linux'
        run: |
          python3 -m venv "$RUNNER_TEMP/zig"
          "$RUNNER_TEMP/zig/bin/pip" install --requirement packaging/requirements.txt
          echo "$RUNNER_TEMP/zig/bin" >>"$GITHUB_PATH"
      - run: packaging/build
      - name: Install the archive, and use it from the system's bash
        run: .ci/shell /bin/bash target/dist/*-"$(rustc --print host-tuple)".tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: |
            target/dist/*.tar.gz
            target/dist/*.deb
          if-no-files-found: error

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [test, build]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - name: Compare Cargo.toml with the tag and the repository
        run: |
          source packaging/common.sh
          [[ v$version == "$GITHUB_REF_NAME" ]] ||
            fail "Cargo.toml has version $version" "tag it as v$version"
          [[ $(package_value repository) == "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" ]] ||
            fail 'Cargo.toml does not name this repository' "set repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\""
      - uses: actions/download-artifact@v5
        with:
          path: target/dist
          merge-multiple: true
      - run: packaging/index
      - name: Make a draft of the release
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes target/dist/*
        env:
          GH_TOKEN: ${{ github.token }}
