#!/usr/bin/env bash
# Measures every figure in docs/contributor/performance.md. Needs Xvfb, and an otherwise idle machine.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=ros/env.sh
. ros/env.sh
export ROS_DOMAIN_ID="${ROS_DOMAIN_ID:-81}"
cargo bench --locked --features ros --bench queue --bench jobs --bench schedule --bench window --bench latency --bench serve --bench soak
