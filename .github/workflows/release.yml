# A tag such as v1.2.3 publishes. A run by hand only builds and tests. See release/README.md.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  compile:
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: x86_64-apple-darwin, runner: macos-15 }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-gnu, runner: ubuntu-24.04 }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - if: contains(matrix.target, 'linux')
        run: |
          python3 -m venv "$RUNNER_TEMP/zig"
          "$RUNNER_TEMP/zig/bin/pip" install -r release/requirements.txt
          echo "$RUNNER_TEMP/zig/bin" >>"$GITHUB_PATH"
      - if: contains(matrix.target, 'windows')
        run: sudo apt-get update -q && sudo apt-get install -qy gcc-mingw-w64-x86-64
      - run: |
          binary=$(release/compile "$TARGET")
          cp "$binary" "$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.target }}
          path: ${{ matrix.target }}

  pack:
    needs: compile
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/download-artifact@v5
        with: { pattern: binary-*, merge-multiple: true, path: binaries }
      - name: Pack
        run: |
          targets=()
          for binary in binaries/*; do targets+=("${binary##*/}=$binary"); done
          release/build --repository "$GITHUB_REPOSITORY" --out dist "${targets[@]}"
      - name: Check that the tag is the crate's version
        if: github.event_name == 'push'
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version dist/server.json)"
      - name: Install and pay
        run: |
          export CHAINGATE_SERVER_SCHEMA="$RUNNER_TEMP/server.schema.json"
          curl -fsSL -o "$CHAINGATE_SERVER_SCHEMA" "$(jq -r '.["\u0024schema"]' dist/server.json)"
          tests/release dist
      - uses: actions/upload-artifact@v4
        with: { name: dist, path: dist }

  demo:
    needs: pack
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04-arm, binary: Linux-aarch64/chaingate }
          - { runner: macos-15, binary: Darwin-arm64/chaingate }
          - { runner: macos-15-intel, binary: Darwin-x86_64/chaingate }
          - { runner: windows-2025, binary: Windows/chaingate.exe }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/download-artifact@v5
        with: { name: dist }
      - run: unzip -q chaingate.mcpb && "server/$BINARY" demo --yes
        env:
          BINARY: ${{ matrix.binary }}

  # Each place is a job of its own, so that one that fails can be run again alone.
  github:
    if: github.event_name == 'push'
    needs: demo
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with: { name: dist }
      - run: rm -r npm && gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}

  npm:
    needs: github
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with: { name: dist }
      - uses: actions/setup-node@v5
        with: { node-version: 24, registry-url: "https://registry.npmjs.org" }
      - name: Publish the binaries, then the package that needs them
        run: |
          for tarball in ./npm/chaingate-[a-z]*.tgz ./npm/chaingate-[0-9]*.tgz; do
            package=$(tar -xzOf "$tarball" package/package.json | jq -r '.name + "@" + .version')
            # One that is there already must be this very file, or the launcher would run someone else's.
            ours="sha512-$(openssl dgst -sha512 -binary "$tarball" | base64 -w0)"
            [[ "$(npm view "$package" dist.integrity 2>/dev/null)" == "$ours" ]] || npm publish --provenance --access public "$tarball"
          done
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}

  registry:
    needs: npm
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with: { name: dist }
      - run: |
          curl -fsSL -o publisher.tar.gz "https://github.com/modelcontextprotocol/registry/releases/download/$TAG/mcp-publisher_linux_amd64.tar.gz"
          sha256sum --check <<<"$SHA256  publisher.tar.gz"
          tar -xzf publisher.tar.gz mcp-publisher
          ./mcp-publisher login github-oidc
          ./mcp-publisher publish
        env:
          TAG: ${{ vars.MCP_PUBLISHER_TAG }}
          SHA256: ${{ vars.MCP_PUBLISHER_SHA256 }}
