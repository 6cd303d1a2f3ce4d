#!/usr/bin/env bash
# Builds a Debian package in the target folder, and prints its path. Needs dpkg-dev and cargo-deb.
# With --ros it builds ros-jazzy-cellpilot, for the sourced Jazzy. Cargo.toml describes both packages.
set -euo pipefail
cd "$(dirname "$0")/.."

case "$*,${ROS_DISTRO:-}" in
  ,*) features=() variant=() ;;
  --ros,jazzy) features=(--features ros) variant=(--variant jazzy) ;;
  *) echo "Usage: build-deb.sh [--ros]. With --ros, source ROS 2 Jazzy first." >&2; exit 2 ;;
esac
command -v cargo-deb >/dev/null || { echo "Install the packager first: cargo install --locked cargo-deb" >&2; exit 2; }
cargo build --locked --release "${features[@]}"
target=$(realpath "${CARGO_TARGET_DIR:-target}") files=target/package-files
program="$target/release/cellpilot"

mkdir -p "$files"
: >"$files/empty"
for shell in bash zsh fish; do "$program" completions "$shell" >"$files/$shell"; done
{
  echo "Or, at your option, the Apache License 2.0: /usr/share/common-licenses/Apache-2.0"
  tail -n +1 LICENSE-MIT assets/fonts/*-LICENSE.txt
} >"$files/copyright"
gzip -9n >"$files/changelog.gz" <<END
cellpilot ($("$program" --version | cut -d' ' -f2)) unstable; urgency=medium

  * The project's commit history lists the changes.

 -- cellpilot maintainers <maintainers@example.com>  $(date -R -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
END
# The symbols stay, for a panic's backtrace in the log.
cargo deb --no-build --no-strip --quiet "${variant[@]}" --output "$target/"
