"""Checks cellpilot's straight lines against Pinocchio's kinematics, on real arms.

Each line is sampled as ros2_control's trajectory controller would follow it. Run this through benches/physics.sh.
"""

import json
import math
import os
import random
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ElementTree
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy
import pinocchio

LINES = 60
SPEED = 45.0
LINE_SPEED = 100.0
DIRECTIONS = {"forward": 0, "left": 1, "up": 2}
ROBOTS = next(Path(sys.prefix).rglob("example-robot-data/robots"))

# The lengths and ranges are those of an Epson T3-401S.
SCARA = """<robot name="scara">
<link name="base_link"/><link name="a"/><link name="b"/><link name="c"/><link name="tip"/>
<joint name="j1" type="revolute"><parent link="base_link"/><child link="a"/><origin xyz="0 0 0.2"/><axis xyz="0 0 1"/>
<limit lower="-2.304" upper="2.304" effort="1" velocity="6"/></joint>
<joint name="j2" type="revolute"><parent link="a"/><child link="b"/><origin xyz="0.225 0 0"/><axis xyz="0 0 1"/>
<limit lower="-2.461" upper="2.461" effort="1" velocity="6"/></joint>
<joint name="j3" type="prismatic"><parent link="b"/><child link="c"/><origin xyz="0.175 0 0"/><axis xyz="0 0 1"/>
<limit lower="-0.15" upper="0" effort="1" velocity="1"/></joint>
<joint name="j4" type="revolute"><parent link="c"/><child link="tip"/><axis xyz="0 0 1"/>
<limit lower="-6.283" upper="6.283" effort="1" velocity="6"/></joint></robot>"""


@dataclass(frozen=True)
class Robot:
    name: str
    urdf: str
    tip: str


def bare(path: str, rail_metres: float = 0.0) -> str:
    """The description without its meshes. Its first link hangs from `base_link`, by a rail if that has a length."""
    robot = ElementTree.parse(ROBOTS / path).getroot()
    children = {child.get("link") for child in robot.iter("child")}
    for link in robot.findall("link"):
        link[:] = []
    root = next(link.get("name") for link in robot.findall("link") if link.get("name") not in children)
    urdf = ElementTree.tostring(robot, encoding="unicode").replace('"base_link"', '"own_base"')
    mount = f"""<link name="base_link"/><joint name="rail" type="{"prismatic" if rail_metres else "fixed"}">
        <parent link="base_link"/><child link="{"own_base" if root == "base_link" else root}"/><axis xyz="0 1 0"/>
        <limit lower="0" upper="{rail_metres}" effort="1" velocity="1"/></joint></robot>"""
    return urdf.replace("</robot>", mount)


def cubic(start: dict[str, Any], end: dict[str, Any], span: float, t: float) -> Any:
    first, last, speed, last_speed = (numpy.array(p[key]) for key in ("positions", "velocities") for p in (start, end))
    return first + (last - first) * t * t * (3 - 2 * t) + (speed * (1 - t) - last_speed * t) * t * (1 - t) * span


def seconds_of(point: dict[str, Any]) -> float:
    return float(point["time_from_start"]["sec"] + point["time_from_start"]["nanosec"] / 1e9)


class Trial:
    def __init__(self, robot: Robot, program: str, folder: Path) -> None:
        self._program, self._folder = program, folder
        self._model = pinocchio.buildModelFromXML(robot.urdf)
        self._data, self._tip = self._model.createData(), self._model.getFrameId(robot.tip)
        chain = list(self._model.supports[self._model.frames[self._tip].parentJoint])[1:]
        self._indices = [self._model.joints[joint].idx_q for joint in chain]
        self._slides = numpy.array(["ModelP" in self._model.joints[joint].shortname() for joint in chain])
        self._low, self._high = (
            it[self._indices] for it in (self._model.lowerPositionLimit, self._model.upperPositionLimit)
        )
        joints = [self._model.names[joint] for joint in chain]
        cell = {"robot": {"arm_joints": joints, "urdf_file": "robot.urdf", "tip_frame": robot.tip}}
        (folder / "robot.urdf").write_text(robot.urdf)
        (folder / "cell.yaml").write_text(json.dumps(cell))
        arm = f"[arm]\naction = '/arm'\nspeed = {SPEED}\nline_speed = {LINE_SPEED}"
        (folder / "cellpilot.toml").write_text(f"cell = 'cell.yaml'\norchestrator = false\n{arm}")
        self.worst: Counter[str] = Counter()
        self.outcomes: Counter[str] = Counter()

    def _frame(self, joints: Any) -> Any:
        values = pinocchio.neutral(self._model)
        values[self._indices] = joints
        pinocchio.framesForwardKinematics(self._model, self._data, values)
        return self._data.oMf[self._tip].copy()

    def try_line(self, dice: random.Random) -> None:
        start = self._low + (self._high - self._low) * numpy.array([dice.uniform(0.15, 0.85) for _ in self._indices])
        direction, metres = dice.choice(list(DIRECTIONS)), dice.choice([0.001, 0.03, 0.06, 0.15])
        tasks = [
            {"task_type": "move", "pose": "start"},
            {"task_type": "shift", "direction": direction, "distance": metres},
        ]
        queue = self._folder / "queue.json"
        queue.write_text(
            json.dumps(
                {"poses": {"start": list(numpy.where(self._slides, start, numpy.degrees(start)))}, "tasks": tasks}
            )
        )
        command = [self._program, "--project", str(self._folder), "check", str(queue), "--json"]
        environment = {**os.environ, "CELLPILOT_HOME": str(self._folder / "home")}
        checked = json.loads(subprocess.run(command, capture_output=True, env=environment, check=False).stdout)
        errors = [finding["message"] for finding in checked["findings"] if finding["severity"] == "error"]
        if errors:
            self.outcomes[next(word for word in ("swing", "singularity", "reach") if word in errors[0])] += 1
        else:
            self.outcomes["solved"] += 1
            self._measure(
                checked["goal"]["calls"][1]["message"]["trajectory"]["points"], start, DIRECTIONS[direction], metres
            )

    def _measure(self, points: list[dict[str, Any]], start: Any, axis: int, metres: float) -> None:
        origin = self._frame(start)
        end = self._frame(points[-1]["positions"]).translation - origin.translation - numpy.eye(3)[axis] * metres
        for before, after in pairwise(points):
            span = seconds_of(after) - seconds_of(before)
            for t in numpy.linspace(0, 0.99, 12):
                joints, later = cubic(before, after, span, t), cubic(before, after, span, t + 0.01)
                frame, speeds = self._frame(joints), abs(later - joints) / (span * 0.01)
                assert (self._low - 1e-6 <= joints).all() and (joints <= self._high + 1e-6).all()
                self.worst |= Counter(
                    {
                        "mm aside": 1e3 * numpy.linalg.norm(numpy.delete(frame.translation - origin.translation, axis)),
                        "mm from the end": 1e3 * numpy.linalg.norm(end),
                        "degrees turned": math.degrees(
                            numpy.linalg.norm(pinocchio.log3(origin.rotation.T @ frame.rotation))
                        ),
                        "mm/s": 1e3
                        * numpy.linalg.norm(self._frame(later).translation - frame.translation)
                        / (span * 0.01),
                        "deg/s": math.degrees(speeds[~self._slides].max()),
                    }
                )


def main() -> None:
    robots = [
        Robot("UR5", bare("ur_description/urdf/ur5_joint_limited_robot.urdf"), "tool0"),
        Robot("Unitree Z1", bare("z1_description/urdf/z1.urdf"), "link06"),
        Robot("Franka Panda", bare("panda_description/urdf/panda.urdf"), "panda_hand_tcp"),
        Robot("xArm 7", bare("xarm_description/urdf/xarm7.urdf"), "link_eef"),
        Robot("UR10 on a rail", bare("ur_description/urdf/ur10_joint_limited_robot.urdf", 2.0), "tool0"),
        Robot("SCARA", SCARA, "tip"),
    ]
    for robot in robots:
        with tempfile.TemporaryDirectory() as folder:
            trial, dice = Trial(robot, sys.argv[1], Path(folder)), random.Random(1)
            for _ in range(LINES):
                trial.try_line(dice)
        worst = trial.worst
        figures = ", ".join(f"{value:.3f} {unit}" for unit, value in sorted(worst.items()))
        print(f"{robot.name}: {dict(trial.outcomes)}. At most {figures}")
        assert (
            trial.outcomes["solved"]
            and worst["mm aside"] < 0.5
            and worst["mm/s"] <= LINE_SPEED
            and worst["deg/s"] <= SPEED
        )


if __name__ == "__main__":
    main()
