#!/usr/bin/env bash
# Checks stations against two independent programs: the lines against Pinocchio, and the grip against MuJoCo.
#
#   physics.sh CELLPILOT        CELLPILOT is a build with ROS
set -euo pipefail
program=$(realpath "$1")
cd "$(dirname "$0")/.."
# shellcheck source=ros/env.sh
. ros/env.sh
export ROS_DOMAIN_ID="${ROS_DOMAIN_ID:-81}"
tools="$CELLPILOT_CACHE/physics"
[ -x "$tools/bin/pip" ] || python3 -m venv "$tools"
"$tools/bin/pip" install -q mujoco==4.2.0 pin==4.1.0 example-robot-data==6.0.0

env -u PYTHONPATH "$tools/bin/python" benches/solver.py "$program"

work=$(mktemp -d)
trap 'kill "$node"; rm -rf "$work"' EXIT
cp -r examples/vial_cell "$work/cell"
cat >"$work/tour.json" <<'END'
{"parameters": {"vial": {"type": "place", "station": "rack"}},
 "tasks": [{"task_type": "transfer", "from": "$vial", "to": "balance", "on_failure": {"then": "skip_job"}},
           {"task_type": "transfer", "to": "$vial"}]}
END
printf 'sample,vial\nV1,A1\nV2,B3\nV3,C8\nV4,B4\nV5,A8\nV6,C1\n' >"$work/tour.csv"
PYTHONPATH=$(echo "$tools"/lib/python3*/site-packages)${PYTHONPATH:+:$PYTHONPATH} \
  python3 benches/vial_physics.py --speed 2 --missing "rack B3" --drop 4 --log "$work/log" &
node=$!
until grep -qs ready "$work/log"; do kill -0 "$node" && sleep 0.2; done
export CELLPILOT_HOME="$work/home"
"$program" --project "$work/cell" --ros run "$work/tour.json" --sheet "$work/tour.csv" --yes 2>&1 | grep -E '^(Run |Cause|[0-9]+ jobs)' || true
"$program" --project "$work/cell" --ros ledger | tee "$work/ledger"
echo "By the physics, these vials are not where they began:"
grep '"vials"' "$work/log" | tail -1 | python3 -c 'import json, sys; print({k: v for k, v in json.load(sys.stdin)["vials"].items() if k != v})' | tee "$work/truth"
grep -q "V4, at rack B4" "$work/ledger" && ! grep -q "V2, at" "$work/ledger" &&
  grep -q "V5, perhaps in the gripper" "$work/ledger" && grep -qx "{'rack A8': 'floor'}" "$work/truth"
