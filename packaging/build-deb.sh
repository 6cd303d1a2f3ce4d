#!/usr/bin/env bash
# Builds cellpilot_VERSION_ARCH.deb in the target folder, and prints its path. Needs dpkg-dev.
# Arguments go to `cargo build`, such as `--features ros`.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

[[ " $* " != *" --target"* ]] || { echo "The package is built for this machine, in CARGO_TARGET_DIR." >&2; exit 2; }
cargo build --locked --release "$@"
target=$(realpath "${CARGO_TARGET_DIR:-target}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root="$work/debian/cellpilot" share="$work/debian/cellpilot/usr/share"
program="$root/usr/bin/cellpilot" docs="$share/doc/cellpilot"

install -D "$target/release/cellpilot" "$program"
# The symbols stay, for a panic's backtrace in the log.
strip --strip-debug "$program"
install -Dm644 -t "$share/applications" packaging/cellpilot.desktop
install -Dm644 assets/icon.svg "$share/icons/hicolor/scalable/apps/cellpilot.svg"
install -Dm644 -t "$docs" README.md
cp -r docs examples "$docs"
tail -n +1 LICENSE-* assets/fonts/*-LICENSE.txt >"$docs/copyright"
"$program" completions bash | install -Dm644 /dev/stdin "$share/bash-completion/completions/cellpilot"
"$program" completions zsh | install -Dm644 /dev/stdin "$share/zsh/vendor-completions/_cellpilot"
"$program" completions fish | install -Dm644 /dev/stdin "$share/fish/vendor_completions.d/cellpilot.fish"

# dpkg-shlibdeps sees what is linked. ROS is left out, since it comes from a sourced workspace.
mkdir "$root/DEBIAN"
touch "$work/debian/control"
linked=$(cd "$work" && dpkg-shlibdeps -O --ignore-missing-info "$program" | sed 's/^shlibs:Depends=//')
# The window loads these as it opens.
loaded="libx11-6, libx11-xcb1, libxcursor1, libxi6, libxkbcommon0, libxkbcommon-x11-0, libwayland-client0, libfontconfig1"
loaded+=", libvulkan1, mesa-vulkan-drivers | vulkan-icd, ca-certificates"
version=$("$program" --version | cut -d' ' -f2) architecture=$(dpkg --print-architecture)

cat >"$root/DEBIAN/control" <<END
Package: cellpilot
Version: $version
Architecture: $architecture
Maintainer: cellpilot maintainers <maintainers@example.com>
Installed-Size: $(du -sk "$root" | cut -f1)
Depends: $linked, $loaded
Recommends: xdg-desktop-portal | zenity, fonts-noto-core
Suggests: fonts-noto-cjk
Section: science
Priority: optional
Description: operator console for robot cells
 An agent proposes a queue of steps. The operator checks and approves it,
 and it goes to the robot over ROS 2 or to a built-in simulator.
END
package="$target/cellpilot_${version}_$architecture.deb"
dpkg-deb --root-owner-group --build "$root" "$package" >&2
echo "$package"
