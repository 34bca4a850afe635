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
      matrix:
        include:
          # An older glibc, so that the binary runs on more systems.
          - os: ubuntu-22.04
          - os: ubuntu-22.04-arm
          # A static C runtime, so that users need no redistributable.
          - os: windows-latest
            rustflags: -C target-feature=+crt-static
          - os: macos-latest
          - os: macos-15-intel
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal
      - run: rustup default 1.95
      - run: scripts/package
        shell: bash
        env:
          RUSTFLAGS: ${{ matrix.rustflags }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/*
  draft:
    if: github.ref_type == 'tag'
    needs: archive
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum onputer-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes onputer-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
