name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The container, and not the runner's image, decides how old a system the package runs on.
          - { os: ubuntu-latest, container: "rust:1.95-bookworm" }
          - { os: macos-latest }
          - { os: windows-latest }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95 && mkdir dist

      - name: Debian package
        if: runner.os == 'Linux'
        run: |
          cargo install --locked cargo-deb@3.8.0
          apt-get update && apt-get install -y lintian
          cp "$(packaging/build-deb.sh)" dist
          lintian --fail-on error,warning dist/*.deb

      - name: macOS application
        if: runner.os == 'macOS'
        run: |
          cargo install --locked cargo-bundle@0.12.0
          cargo build --locked --release
          cargo bundle --release --format osx --binary-path target/release/cellpilot
          ditto -c -k --keepParent target/release/bundle/osx/cellpilot.app dist/cellpilot-macos-arm64.zip

      - name: Windows program
        if: runner.os == 'Windows'
        env:
          # The program then needs no Visual C++ runtime.
          RUSTFLAGS: -C target-feature=+crt-static
          AWS_LC_SYS_PREBUILT_NASM: "1"
        run: |
          cargo build --locked --release
          7z a dist/cellpilot-windows-x86_64.zip ./target/release/cellpilot.exe README.md docs LICENSE-* ./assets/fonts/*-LICENSE.txt

      - name: Run a queue with the program that was packaged
        run: target/release/cellpilot run assets/demo/queues/sample_to_hotplate.json --yes --sim-speed 100
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ runner.os }}
          path: dist/*

  jazzy:
    runs-on: ubuntu-latest
    container: ros:jazzy-ros-base
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Debian package with ROS 2
        run: |
          apt-get update && apt-get install -y rustup libclang-dev dpkg-dev
          rustup toolchain install 1.95 --profile minimal && rustup default 1.95
          export PATH="$HOME/.cargo/bin:$PATH"
          cargo install --locked cargo-deb@3.8.0
          # shellcheck source=/dev/null
          . /opt/ros/jazzy/setup.bash
          mkdir dist && cp "$(packaging/build-deb.sh --ros)" dist
      - name: Install it, and run a queue
        run: |
          apt-get install -y ./dist/*.deb
          cellpilot run assets/demo/queues/sample_to_hotplate.json --yes --sim-speed 100
      - uses: actions/upload-artifact@v4
        with:
          name: Jazzy
          path: dist/*

  publish:
    if: github.ref_type == 'tag'
    needs: [package, jazzy]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
