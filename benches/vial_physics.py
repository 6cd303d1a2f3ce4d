"""The vial cell's stand-in arm, with MuJoCo's physics in place of its ideal bench. Vials are held by friction alone."""

import math
import sys
from pathlib import Path

import mujoco

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "ros" / "demo_cell"))

import vial_arm
from event_log import EventLog
from vial_bench import HOME_RADIANS, OPEN_FINGER, VIAL_RADIUS, Point

STEP_SECONDS = 0.002
# The tool grips a vial this far above its foot.
GRIP_HEIGHT = 0.03
SOCKET_RADIUS = 0.0095
BIN_RADIUS = 0.04
GRIPPY = 0.6
SLIPPERY = 0.002
LINKS = zip("zyyzyz", (0.08, 0.14, 0.3, 0.12, 0.18, 0.06), strict=True)


def socket(name: str, place: Point) -> str:
    """A floor and four walls. The bin is wide and deep, so vials fall into it."""
    x, y, z = place
    radius, floor, wall = (BIN_RADIUS, 0.002, 0.025) if name == "waste" else (SOCKET_RADIUS, z - GRIP_HEIGHT, 0.006)
    walls = (
        f'<geom type="box" size="{0.001 if dx else radius} {0.001 if dy else radius} {wall}" '
        f'pos="{x + dx * (radius + 0.001)} {y + dy * (radius + 0.001)} {floor + wall}"/>'
        for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1))
    )
    return f'<geom type="box" size="{radius} {radius} {floor / 2}" pos="{x} {y} {floor / 2}"/>{"".join(walls)}'


def jaw(side: int) -> str:
    """Two pads in a V, since a vial rolls out from between flat ones."""
    return "".join(
        f'<geom type="box" size="0.003 0.001 0.03" pos="{pad * 0.0058} {side * -0.0011} 0.025" '
        f'euler="0 0 {-40 * pad * side}" priority="1" condim="4" contype="2" conaffinity="0"/>'
        for pad in (1, -1)
    )


def scene(places: dict[str, Point], vials: list[str]) -> str:
    arm = "".join(
        f'<body pos="0 0 {height}" gravcomp="1"><inertial pos="0 0 0" mass="0.5" diaginertia="0.01 0.01 0.01"/>'
        f'<joint name="j{index}" axis="{"0 0 1" if axis == "z" else "0 1 0"}" armature="0.1"/>'
        for index, (axis, height) in enumerate(LINKS)
    )
    fingers = "".join(
        f'<body name="f{side}" pos="0 0 0.04" gravcomp="1">'
        f'<joint name="f{side}" type="slide" axis="0 {side} 0" armature="0.5"/>{jaw(side)}</body>'
        for side in (1, -1)
    )
    bodies = "".join(
        f'<body name="{name}" pos="{places[name][0]} {places[name][1]} {places[name][2] - 0.01}"><freejoint/>'
        f'<geom type="cylinder" size="{VIAL_RADIUS} 0.02" mass="0.01" conaffinity="3"/></body>'
        for name in vials
    )
    motors = "".join(f'<position joint="j{index}" kp="40000" kv="400"/>' for index in range(6))
    return f"""<mujoco>
        <option timestep="{STEP_SECONDS}" integrator="implicitfast" cone="elliptic" impratio="50"/>
        <default><geom solref="0.005 1" solimp="0.95 0.99 0.001"/></default>
        <worldbody><geom type="plane" size="1 1 1"/>{"".join(socket(*place) for place in places.items())}
        {arm}<site name="tool" pos="0 0 0.09"/>{fingers}{"</body>" * 6}{bodies}</worldbody>
        <equality><joint joint1="f1" joint2="f-1"/></equality>
        <actuator>{motors}<position joint="f1" kp="500" kv="30"/><position joint="f-1" kp="500" kv="30"/></actuator>
        </mujoco>"""


class Physics:
    def __init__(self, places: dict[str, Point], missing: list[str], drop: int | None, _log: EventLog) -> None:
        self.vials = {name: name for name in places if name.startswith("rack") and name not in missing}
        self.joints, self.finger = list(HOME_RADIANS), OPEN_FINGER
        self._places, self._drop = places, drop
        self._carried: set[str] = set()
        self._model = mujoco.MjModel.from_xml_string(scene(places, list(self.vials)))
        self._data = mujoco.MjData(self._model)
        self._data.qpos[:8] = self._data.ctrl[:] = [*self.joints, self.finger, self.finger]

    def advance(self, joints: list[float], finger: float, seconds: float) -> None:
        start, steps = self._data.ctrl.copy(), round(seconds / STEP_SECONDS)
        for step in range(steps):
            self._data.ctrl[:] = start + ([*joints, finger, finger] - start) * (step + 1) / steps
            mujoco.mj_step(self._model, self._data)
        self.joints, self.finger = self._data.qpos[:6].tolist(), float(self._data.qpos[6])
        self.vials = {name: self._place_of(name, is_closed=finger < VIAL_RADIUS) for name in self.vials}
        self._carried |= {name for name, place in self.vials.items() if place == "gripper"}
        # A drop is not scripted: the fingers become slippery on the way, and gravity does the rest.
        is_slippery = len(self._carried) == self._drop and self._data.site("tool").xpos[1] > -0.06
        self._model.geom_friction[self._model.geom_priority == 1, 0] = SLIPPERY if is_slippery else GRIPPY

    def _place_of(self, vial: str, *, is_closed: bool) -> str:
        x, y, z = self._data.body(vial).xpos
        if is_closed and math.dist((x, y, z + 0.01), self._data.site("tool").xpos) < 0.01:
            return "gripper"
        for name, place in self._places.items():
            in_bin = name == "waste" and max(abs(x - place[0]), abs(y - place[1])) < BIN_RADIUS
            if in_bin or math.dist((x, y, z + 0.01), place) < 0.004:
                return name
        return "floor"


if __name__ == "__main__":
    vial_arm.main(Physics)
