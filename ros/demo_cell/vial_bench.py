"""Where the vial cell's places really are, and where each vial is. It is worked out from the arm's joints alone."""

import math
from collections.abc import Sequence

from event_log import EventLog

Point = tuple[float, float, float]

HOME_RADIANS = [math.radians(angle) for angle in (0.0, 7.423, 112.024, 0.0, 60.553, 0.0)]
VIAL_RADIUS = 0.008
OPEN_FINGER = 0.014
# The fingers find a vial, and a vial finds its socket, from this many metres away.
CATCH = 0.002
# A tool that is lower than this above a place is among the vials.
CLEARANCE = 0.035


def true_places(rack_shift: float = 0.0) -> dict[str, Point]:
    """Where the tool grips at each place, in metres. `rack_shift` moves the rack forward."""
    rack = {
        f"rack {'ABC'[row]}{column + 1}": (0.3 + 0.03 * row + rack_shift, -0.32 + 0.03 * column, 0.06)
        for row in range(3)
        for column in range(8)
    }
    others = {"balance": (0.4, 0.05, 0.09), "shaker 1": (0.3, 0.29, 0.08), "shaker 2": (0.3, 0.23, 0.08)}
    return {**rack, **others, "waste": (0.1, 0.36, 0.09)}


def tool_position(joints: Sequence[float]) -> Point:
    """The kinematics of examples/vial_cell/arm.urdf, whose joints turn about z, y, y, z, y and z."""
    x, y, z = 0.0, 0.0, 0.09
    for angle, axis, offset in reversed(list(zip(joints, "zyyzyz", (0.08, 0.14, 0.3, 0.12, 0.18, 0.06), strict=True))):
        cos, sin = math.cos(angle), math.sin(angle)
        x, y, z = (
            (x * cos - y * sin, x * sin + y * cos, z) if axis == "z" else (x * cos + z * sin, y, z * cos - x * sin)
        )
        z += offset
    return x, y, z


class Bench:
    """An arm that follows its commands exactly. Each vial is named after the place at which it began."""

    def __init__(self, places: dict[str, Point], missing: list[str], drop: int | None, log: EventLog) -> None:
        self.joints = list(HOME_RADIANS)
        self.finger = OPEN_FINGER
        self.vials = {name: name for name in places if name.startswith("rack") and name not in missing}
        self._places = places
        self._drop = drop
        self._carried = 0
        self._log = log

    def advance(self, joints: list[float], finger: float, _seconds: float) -> None:
        has_moved, self.joints = joints != self.joints, joints
        tool = tool_position(joints)
        held = next((vial for vial, place in self.vials.items() if place == "gripper"), None)
        nearest = min(self._places, key=lambda name: math.dist(self._places[name][:2], tool[:2]))
        aside, above = math.dist(self._places[nearest][:2], tool[:2]), tool[2] - self._places[nearest][2]
        here = nearest if math.hypot(aside, above) < CATCH else None
        there = next((vial for vial, place in self.vials.items() if place == here), None)
        if has_moved and above < CLEARANCE and aside < 0.02:
            self._log.write("among vials", aside=aside)
        if held and finger > VIAL_RADIUS:
            self.vials[held] = here if here and (here == "waste" or not there) else "floor"
        elif held and self._carried == self._drop and above > CLEARANCE:
            self.vials[held] = "floor"
        elif there and not held and finger < VIAL_RADIUS < self.finger:
            self.vials[there] = "gripper"
            self._carried += 1
        self.finger = max(finger, VIAL_RADIUS) if "gripper" in self.vials.values() else finger
