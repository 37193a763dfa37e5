name: Release

on:
  push:
    tags: ['v*']

jobs:
  build:
    strategy:
      matrix:
        # The oldest systems on offer, so that the binaries run on the most machines.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable
      - run: make dist
      - name: Check that the tag names this version
        run: test "$(target/release/tapdeck --version)" = "tapdeck ${GITHUB_REF_NAME#v}"
      # That runner has no Chrome.
      - if: matrix.os != 'ubuntu-22.04-arm'
        run: make try-installs
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.os }}
          path: target/dist/*

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          path: archives
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" archives/* --draft --notes-file CHANGELOG.md
        env:
          GH_TOKEN: ${{ github.token }}
