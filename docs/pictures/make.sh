#!/usr/bin/env bash
# Goes through the tutorial in the real window, and saves the manual's pictures. Needs Xvfb, xdotool and ImageMagick.
#   docs/pictures/make.sh PROGRAM [light]
# It uses only the keyboard, and waits for fixed times, so look at each picture afterwards.
set -euo pipefail
program=$(realpath "$1")
cd "${PICTURES:-$(dirname "$0")}"

CELLPILOT_HOME=$(mktemp -d)
export CELLPILOT_HOME
unset ANTHROPIC_API_KEY OPENAI_API_KEY GEMINI_API_KEY BEAMBOT_BEAMLINE_CONFIG WAYLAND_DISPLAY
is_light=false
[ "${2:-}" != light ] || is_light=true
echo "{\"is_light\": $is_light, \"is_muted\": true, \"shift_names\": [\"Night shift\"]}" >"$CELLPILOT_HOME/window.json"

Xvfb -displayfd 3 -screen 0 1280x720x24 3>"$CELLPILOT_HOME/display" 2>/dev/null &
started=($!)
# shellcheck disable=SC2154
trap 'for id in "${started[@]}"; do kill "$id" && wait "$id"; done; rm -rf "$CELLPILOT_HOME"' EXIT
until [ -s "$CELLPILOT_HOME/display" ]; do sleep 0.1; done
DISPLAY=:$(cat "$CELLPILOT_HOME/display")
export DISPLAY
"$program" --sim-speed 3 &
started=($! "${started[@]}")
xdotool search --sync --onlyvisible --name cellpilot windowfocus sleep 4

press() { xdotool key "$1" sleep "${2:-1.5}"; }
choose() { press ctrl+p && xdotool type "$1" && sleep 1 && press Return; }
save() { xdotool mousemove 640 705 sleep 0.6 && import -window root -strip "PNG24:$1.png"; }

# Ctrl+R goes to the button that takes the work a stage further.
go_on() { press ctrl+r 0.8 && press space "${1:-2}"; }

xdotool type "Move to rack_scan, then move 20 mm backward"
press Return 2
save approve
go_on && go_on 5

choose "new queue" && go_on
go_on
save sheet
go_on && go_on
save approve-jobs
go_on

choose fail
go_on 6
save failure
go_on && press ctrl+r && press Tab && press space
go_on && go_on && go_on 14

go_on && go_on && go_on 28
save night
sleep 110
choose "show the samples"
save samples
choose "hand-over"
save report
