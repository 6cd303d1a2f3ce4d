"""Stands in for the vial cell's arm and gripper controllers, and logs where the vials really are."""

import argparse
import bisect
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import rclpy
from control_msgs.action import FollowJointTrajectory, GripperCommand, ParallelGripperCommand
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, String
from trajectory_msgs.msg import JointTrajectory

from event_log import EventLog
from graph import DESCRIPTION_TOPIC, JOINTS_TOPIC, close_on_signals, create_local_node, spin_until
from vial_bench import Bench, Point, true_places

JOINTS = [f"joint_{number}" for number in range(1, 7)]
URDF = Path(__file__).resolve().parents[2] / "examples" / "vial_cell" / "arm.urdf"
PERIOD_SECONDS = 0.01
GRIP_SECONDS = 0.4
GOAL_TOLERANCE = 0.001


class World(Protocol):
    joints: list[float]
    finger: float
    vials: dict[str, str]

    def advance(self, joints: list[float], finger: float, seconds: float, /) -> None: ...


def sample(trajectory: JointTrajectory, seconds: float) -> list[float]:
    """A cubic between each two points, as ros2_control's controller makes of positions and velocities."""
    times = [point.time_from_start.sec + point.time_from_start.nanosec / 1e9 for point in trajectory.points]
    index = min(bisect.bisect_right(times, seconds), len(times) - 1)
    start, end, span = trajectory.points[index - 1], trajectory.points[index], times[index] - times[index - 1]
    t = min(1.0, (seconds - times[index - 1]) / span)
    return [
        start.positions[joint]
        + (end.positions[joint] - start.positions[joint]) * t * t * (3 - 2 * t)
        + (start.velocities[joint] * (1 - t) - end.velocities[joint] * t) * t * (1 - t) * span
        for joint in map(trajectory.joint_names.index, JOINTS)
    ]


class VialArm:
    def __init__(self, world: World, options: argparse.Namespace, log: EventLog, closed: threading.Event) -> None:
        self._world = world
        self._speed: float = options.speed
        self._log = log
        self._closed = closed
        self._seconds = 0.0
        self._joints, self._finger = list(world.joints), world.finger
        self._motion: tuple[JointTrajectory, float] | None = None
        arm = create_local_node("arm_controller", has_parameter_services=True)
        arm.declare_parameter("joints", JOINTS)
        gripper = create_local_node("gripper_controller", has_parameter_services=True)
        gripper.declare_parameter("joint", "finger_joint")
        self.nodes = [arm, gripper]
        shared: dict[str, Any] = {
            "callback_group": ReentrantCallbackGroup(),
            "cancel_callback": lambda _: CancelResponse.ACCEPT,
            "result_timeout": 10,
        }
        self._grip_type = ParallelGripperCommand if options.parallel else GripperCommand
        self._servers = [
            ActionServer(arm, FollowJointTrajectory, "~/follow_joint_trajectory", self._follow, **shared),
            ActionServer(gripper, self._grip_type, "~/gripper_cmd", self._grip, **shared),
        ]
        self._states = arm.create_publisher(JointState, JOINTS_TOPIC, 10)
        self._holding = gripper.create_publisher(Bool, "~/holding", 10)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        arm.create_publisher(String, DESCRIPTION_TOPIC, latched).publish(String(data=URDF.read_text()))

    def control_until_closed(self) -> None:
        logged: dict[str, str] = {}
        while not self._closed.wait(PERIOD_SECONDS):
            seconds = self._seconds + PERIOD_SECONDS * self._speed
            if motion := self._motion:
                self._joints = sample(motion[0], seconds - motion[1])
            self._world.advance(self._joints, self._finger, seconds - self._seconds)
            if self._world.vials != logged:
                logged = dict(self._world.vials)
                self._log.write("vials", vials=logged)
            positions = [*self._world.joints, self._world.finger]
            self._states.publish(JointState(name=[*JOINTS, "finger_joint"], position=positions))
            self._holding.publish(Bool(data=self._is_stalled()))
            self._seconds = seconds

    def _is_stalled(self) -> bool:
        return abs(self._world.finger - self._finger) > GOAL_TOLERANCE

    def _finish_after(self, seconds: float, handle: ServerGoalHandle) -> None:
        # The control loop may be in the middle of a round that knows nothing of this goal.
        end = self._seconds + seconds + PERIOD_SECONDS * self._speed * 1.5
        while self._seconds < end and not handle.is_cancel_requested and not self._closed.is_set():
            time.sleep(PERIOD_SECONDS / 2)
        self._motion = None
        if handle.is_cancel_requested:
            handle.canceled()
        elif self._closed.is_set():
            handle.abort()
        else:
            handle.succeed()

    def _follow(self, handle: ServerGoalHandle) -> FollowJointTrajectory.Result:
        trajectory = handle.request.trajectory
        end = trajectory.points[-1].time_from_start
        self._log.write("trajectory", points=len(trajectory.points))
        self._motion = (trajectory, self._seconds)
        self._finish_after(end.sec + end.nanosec / 1e9, handle)
        return FollowJointTrajectory.Result()

    def _grip(self, handle: ServerGoalHandle) -> Any:
        position = handle.request.command.position
        self._finger = position if self._grip_type is GripperCommand else position[0]
        self._log.write("grip", position=self._finger)
        self._finish_after(GRIP_SECONDS, handle)
        return self._grip_type.Result(stalled=self._is_stalled(), reached_goal=not self._is_stalled())


def main(make_world: Callable[[dict[str, Point], list[str], int | None, EventLog], World] = Bench) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", type=float, default=1.0, help="move this many times faster than is asked")
    parser.add_argument("--missing", action="append", default=[], metavar="PLACE", help="begin with no vial there")
    parser.add_argument("--drop", type=int, metavar="N", help="drop the Nth vial that is carried")
    parser.add_argument("--rack-shift", type=float, default=0.0, metavar="MM", help="move the rack forward")
    parser.add_argument("--parallel", action="store_true", help="serve ParallelGripperCommand")
    parser.add_argument("--log", type=Path, metavar="FILE", help="append what happens, one JSON object a line")
    options = parser.parse_args()
    log, closed = EventLog(options.log), close_on_signals()
    world = make_world(true_places(options.rack_shift / 1e3), options.missing, options.drop, log)
    arm = VialArm(world, options, log, closed)
    control = threading.Thread(target=arm.control_until_closed)
    control.start()
    log.write("ready")
    print("ready", flush=True)
    spin_until(closed, *arm.nodes)
    control.join()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
