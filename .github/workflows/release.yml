# A tag such as v1.2.3 makes a draft release of the agent. Run by hand, this only builds and tries it.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal \
            --target aarch64-unknown-linux-gnu,x86_64-pc-windows-gnu
          rustup default 1.95
      - name: Build
        run: |
          agent/build-static.sh
          agent/cross/cargo.sh arm64 build --release --bin trustbench-agent
          agent/cross/cargo.sh windows build --release --bin trustbench-agent
      - name: Name the files
        run: |
          mkdir dist && cd dist
          built=../agent/target
          cp $built/release/trustbench-agent trustbench-agent-linux-x86_64
          cp $built/cross/aarch64-unknown-linux-gnu/release/trustbench-agent trustbench-agent-linux-aarch64
          cp $built/cross/x86_64-pc-windows-gnu/release/trustbench-agent.exe trustbench-agent-windows-x86_64.exe
          cp ../agent/packaging/windows/install-task.ps1 .
          if readelf --program-headers trustbench-agent-linux-* | grep INTERP; then
            echo "A Linux agent is not static" && exit 1
          fi
      - name: Package
        run: |
          scripts/apt-install rpmbuild:rpm
          for agent in dist/trustbench-agent-linux-*; do
            agent/packaging/build.sh deb "$agent" dist
            agent/packaging/build.sh rpm "$agent" dist
          done
      - uses: anchore/sbom-action/download-syft@v0
      - name: Write the bills of materials
        run: scripts/sbom dist
      - name: Take checksums
        working-directory: dist
        run: sha256sum -- * >SHA256SUMS
      - uses: actions/upload-artifact@v4
        with:
          name: agent
          path: dist

  try:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, file: trustbench-agent-linux-x86_64 }
          - { runner: ubuntu-24.04-arm, file: trustbench-agent-linux-aarch64 }
          - { runner: windows-2022, file: trustbench-agent-windows-x86_64.exe }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: agent
      - name: Complete a quick run on the real system
        shell: bash
        env:
          FILE: ${{ matrix.file }}
        run: |
          chmod +x "$FILE"
          "./$FILE" run --profile quick
      - name: Install the deb
        if: runner.os == 'Linux'
        run: |
          sudo dpkg --install trustbench-agent_*_"$(dpkg --print-architecture)".deb
          trustbench-agent --version
          systemd-analyze verify trustbench-agent.service
          sudo dpkg --purge trustbench-agent

  publish:
    if: github.ref_type == 'tag'
    needs: try
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: agent
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum --check SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes -- *
