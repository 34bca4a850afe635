name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  archive:
    strategy:
      # The other builds go on, so that only the failed one has to be run again before the draft is made.
      fail-fast: false
      matrix:
        include:
          # The container has an older glibc than any runner, so that the binary runs on more systems.
          - os: ubuntu-24.04
            container: rust:1.95-bullseye
          - os: ubuntu-24.04-arm
            container: rust:1.95-bullseye
          # A static C runtime, so that users need no redistributable.
          - os: windows-latest
            rustflags: -C target-feature=+crt-static
          - os: macos-latest
          - os: macos-26-intel
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install 1.95 --profile minimal
      - run: rustup default 1.95
      - run: scripts/package
        shell: bash
        env:
          RUSTFLAGS: ${{ matrix.rustflags }}
      # These two files are the same for every system, so one build supplies them.
      - if: matrix.os != 'ubuntu-24.04'
        run: rm dist/server.json dist/onputer-[0-9]*.tgz
        shell: bash
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.os }}
          path: dist/*
          if-no-files-found: error
  draft:
    if: github.ref_type == 'tag'
    needs: archive
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: sha256sum onputer-* server.json > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes onputer-* server.json SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
