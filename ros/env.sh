# shellcheck shell=bash
# Source this in bash for a shell that can build with `--features ros` and run the demo cell.
# Discovery stays on this machine, so nothing started from this shell can find a real robot.

export CELLPILOT_CACHE="${CELLPILOT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/cellpilot}"

cellpilot_install_packages() {
  local wanted=(libclang-dev cmake g++ python3-dev python3-venv) as_root=()
  if ! command -v dpkg >/dev/null || dpkg -s "${wanted[@]}" >/dev/null 2>&1; then
    return 0
  fi
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -y -qq "${wanted[@]}" >/dev/null
}

cellpilot_use_ros() {
  local here overlay="$CELLPILOT_CACHE/overlay-${ROS_DISTRO:-}" packages
  here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
  if [ -z "${ROS_DISTRO:-}" ]; then
    # CMake refuses a build folder that was made for another checkout.
    rm -rf "$CELLPILOT_CACHE/jazzy/build"
    [ -d "$CELLPILOT_CACHE/jazzy/share/beambot_interfaces" ] ||
      "$here/jazzy-from-wheels.sh" "$CELLPILOT_CACHE/jazzy" "$here/beambot_interfaces" || return
    # shellcheck source=/dev/null
    . "$CELLPILOT_CACHE/jazzy/env.sh"
  elif ! python3 -c 'import beambot_interfaces' 2>/dev/null; then
    rm -rf "$overlay/build"
    cmake -S "$here/beambot_interfaces" -B "$overlay/build" --log-level=ERROR -Wno-dev -DBUILD_TESTING=OFF \
      -DCMAKE_INSTALL_PREFIX="$overlay" -DCMAKE_PREFIX_PATH="${AMENT_PREFIX_PATH//:/;}" \
      -DPython3_EXECUTABLE="$(command -v python3)" &&
      cmake --build "$overlay/build" >/dev/null && cmake --install "$overlay/build" >/dev/null || return
    packages=$(dirname "$(find "$overlay" -path '*-packages/beambot_interfaces' -print -quit)")
    export CMAKE_PREFIX_PATH="$overlay:${CMAKE_PREFIX_PATH:-$AMENT_PREFIX_PATH}"
    export AMENT_PREFIX_PATH="$overlay:$AMENT_PREFIX_PATH"
    export LD_LIBRARY_PATH="$overlay/lib:${LD_LIBRARY_PATH:-}" PYTHONPATH="$packages${PYTHONPATH:+:$PYTHONPATH}"
  fi
  export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
}

cellpilot_install_packages && cellpilot_use_ros
