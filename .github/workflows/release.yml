# Builds the npm packages, and installs those very files on each platform. The result is the
# artifact `npm`. Publishing it is a separate step, in docs/install.md.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  pack:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
      - name: The tag names the version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(node --print 'require("./node/package.json").version')"
      - run: sudo apt-get update && sudo apt-get install --yes libc6-dev-arm64-cross
      - run: PATH=$RUNNER_TEMP/bin:$PATH scripts/pack
      - uses: actions/upload-artifact@v4
        with:
          name: npm
          path: target/npm
          if-no-files-found: error

  install:
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: actions/download-artifact@v5
        with:
          name: npm
          path: target/npm
      - run: node --test node/test/release/install.test.js

  alpine:
    needs: pack
    runs-on: ubuntu-24.04
    container: node:24-alpine
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: npm
      - run: npm install --global ./treeseal-*-linux-x64.tgz
      - run: treeseal exec npm --package npm -- --version
