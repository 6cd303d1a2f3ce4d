"""The command line."""

import argparse
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

CancelMode = Literal["honour", "ignore", "reject", "interrupt"]

DEFAULT_CELL = Path(__file__).resolve().parents[2] / "assets" / "demo" / "cell.yaml"


@dataclass(frozen=True)
class Options:
    cell: Path
    step_seconds: float
    joint_rate: float
    best_effort: bool
    joints_from_start: bool
    tool: str
    tool_gap: float
    tool_delay: float | None
    camera_encoding: str
    camera_rate: float | None
    hotplate_rate: float
    hotplate_stops_after: float | None
    description: Path | None
    log: Path | None
    accept_delay: float
    reject_goals: bool
    cancel: CancelMode
    fail_at: int | None
    fail_with: str
    missing_tag: list[int]
    grip_sensor: bool
    empty_tag: list[int]
    drop_at: int | None
    feedback_flood: int
    joints_stop_after: float | None
    foreign_joints: bool
    bad_status: bool
    bad_cancel_code: bool
    exit_after_goal: float | None


def seconds(text: str) -> float:
    value = float(text)
    if not 0 <= value < math.inf:
        raise ValueError(text)
    # Timers overflow at some length, and a year is as good as never.
    return min(value, 365 * 24 * 3600)


def rate(text: str) -> float:
    value = float(text)
    if not 0 < value < math.inf:
        raise ValueError(text)
    return value


def parse_options() -> Options:
    parser = argparse.ArgumentParser(prog="demo_cell", description="A robot cell with motion replaced by sleeps.")
    add = parser.add_argument
    add("--cell", type=Path, default=DEFAULT_CELL, metavar="FILE", help="the cell file (default: the demo cell)")
    add("--step-seconds", type=seconds, default=1.5, metavar="S", help="how long a step takes (default: 1.5)")
    add("--joint-rate", type=rate, default=100.0, metavar="HZ", help="joint states a second (default: 100)")
    add("--best-effort", action="store_true", help="publish joint states best-effort")
    add("--joints-from-start", action="store_true", help="publish joint states before the first goal")
    add("--tool", default="unknown", metavar="NAME", help="the tool published at start (default: unknown)")
    add("--tool-gap", type=seconds, default=5.0, metavar="S", help="joint silence after a tool change (default: 5)")
    add("--tool-delay", type=seconds, metavar="S", help="publish a changed tool this long after the goal's result")
    add("--camera-encoding", default="rgb8", metavar="NAME", help="of its frames (default: rgb8)")
    add("--camera-rate", type=rate, metavar="HZ", help="stream frames, besides those asked for")
    add("--hotplate-rate", type=rate, default=5.0, metavar="K", help="degrees that it warms a second (default: 5)")
    add("--grip-sensor", action="store_true", help="publish whether the vacuum cup holds a sample")
    add("--description", type=Path, metavar="FILE", help="publish this URDF as the robot's description")
    add("--log", type=Path, metavar="FILE", help="append what happens, one JSON object a line")

    add = parser.add_argument_group("misbehaviour").add_argument
    add("--accept-delay", type=seconds, default=0.0, metavar="S", help="answer goal requests this late")
    add("--reject-goals", action="store_true", help="reject every goal")
    add(
        "--cancel",
        choices=get_args(CancelMode),
        default="honour",
        help="honour: before each group, as a real cell (default); ignore: accept and carry on; "
        "reject: refuse; interrupt: end mid-step",
    )
    add("--fail-at", type=int, metavar="N", help="fail the Nth step since start-up, counting from 1")
    add("--fail-with", default="EXECUTION_FAILED", metavar="TEXT", help="its error text (default: EXECUTION_FAILED)")
    add("--missing-tag", type=int, action="append", default=[], metavar="N", help="never detect this tag")
    add("--empty-tag", type=int, action="append", default=[], metavar="N", help="pick nothing at this tag")
    add("--drop-at", type=int, metavar="N", help="drop the sample as the Nth step since start-up begins")
    add("--hotplate-stops-after", type=seconds, metavar="S", help="publish no temperature after this long")
    add("--feedback-flood", type=int, default=0, metavar="N", help="send N extra feedback messages a step")
    add("--joints-stop-after", type=seconds, metavar="S", help="go silent this long after joint states begin")
    add("--foreign-joints", action="store_true", help="interleave messages that hold only other joints")
    add("--bad-status", action="store_true", help="answer result requests at once, with an undefined goal status")
    add("--bad-cancel-code", action="store_true", help="answer cancel requests with an undefined return code")
    add("--exit-after-goal", type=seconds, metavar="S", help="shut down this long into a goal, sending no result")
    return Options(**vars(parser.parse_args()))
