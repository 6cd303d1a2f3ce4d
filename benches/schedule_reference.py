"""Compares the scheduler with the optimum that OR-Tools' CP-SAT finds, for the same times, margins and order of starts.

    cargo bench --bench schedule -- --lists | python benches/schedule_reference.py

Where the solver runs out of time, the comparison is with its lower bound, which can only overstate the gap.
"""

import argparse
import json
import statistics
import sys
from collections import defaultdict
from itertools import pairwise
from typing import Any

from ortools.sat.python import cp_model


def solve(jobs: list[dict[str, Any]], horizon: int, seconds_allowed: float) -> tuple[float, float]:
    """Returns the length of the best schedule that was found, and a length that none can beat."""
    model, arm, first_starts = cp_model.CpModel(), [], []
    stays: dict[tuple[str, ...], list[cp_model.IntervalVar]] = defaultdict(list)
    length = model.new_int_var(0, horizon, "length")
    for job in jobs:
        times = [round(stretch["time"]["longest"]) for stretch in job["stretches"]]
        starts = [model.new_int_var(0, horizon, "") for _ in times]
        arm += [model.new_fixed_size_interval_var(start, time, "") for start, time in zip(starts, times, strict=True)]
        first_starts.append(starts[0])
        model.add(length >= starts[-1] + times[-1])
        for lag in job["lags"]:
            least, most = round(lag["least"]["longest"]), round(min(lag["most"], horizon))
            model.add_linear_constraint(starts[lag["to"]] - starts[lag["from"]], least, most)
        for claim in job["claims"]:
            first, last = (claim["spans"][0][end]["stretch"] for end in ("from", "to"))
            size = model.new_int_var(round(job["lags"][first]["least"]["longest"]) + times[last], horizon, "")
            stay = model.new_interval_var(starts[first], size, starts[last] + times[last], "")
            stays[tuple(claim["places"])].append(stay)
    model.add_no_overlap(arm)
    for places, intervals in stays.items():
        model.add_cumulative(intervals, [1] * len(intervals), len(places))
    for earlier, later in pairwise(first_starts):
        model.add(earlier < later)
    model.minimize(length)
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = seconds_allowed
    solver.parameters.num_workers = 8
    is_found = solver.solve(model) in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    return (solver.objective_value if is_found else horizon), solver.best_objective_bound


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="the solver's time for each list")
    options, gaps, proven = parser.parse_args(), [], 0
    for line in sys.stdin:
        case = json.loads(line)
        best, bound = solve(case["jobs"], 2 * round(case["seconds"]), options.seconds)
        gaps.append(100 * (case["seconds"] / bound - 1))
        proven += best == bound
        print(f"seed {case['seed']}: {case['seconds']:.0f} s, best {best:.0f}, bound {bound:.0f}", flush=True)
    mean, worst = statistics.mean(gaps), max(gaps)
    print(f"{len(gaps)} lists, {proven} proven optimal: {mean:.2f}% longer on average, {worst:.2f}% at worst")


if __name__ == "__main__":
    main()
