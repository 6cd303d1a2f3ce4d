#!/bin/sh
# This is the `cellpilot` command of the package for Jazzy. It sources ROS 2 if the caller has not.
ros=/opt/ros/jazzy
if [ -z "${ROS_DISTRO:-}" ]; then
  # shellcheck source=/dev/null
  . "$ros/setup.sh"
elif [ "$ROS_DISTRO" != jazzy ]; then
  echo "This cellpilot is built for ROS 2 Jazzy, and $ROS_DISTRO is sourced. Build it from source for $ROS_DISTRO." >&2
  exit 2
fi
exec "$ros/lib/cellpilot/cellpilot" "$@"
