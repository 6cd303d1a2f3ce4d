"""Stands in for the controllers of examples/ros2_control_arm: a trajectory action, a gripper action and a door."""

import argparse
import math
import threading
import time
from pathlib import Path
from typing import Any

import rclpy
from control_msgs.action import FollowJointTrajectory, GripperCommand
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool

from event_log import EventLog
from graph import JOINTS_TOPIC, close_on_signals, create_local_node, spin_until

JOINTS = [f"joint_{number}" for number in range(1, 7)]
HOME_DEGREES = [0, 0, 60, 0, 90, 0]
PERIOD_SECONDS = 0.01
FAULTS = ["abort", "hang", "error-code", "short", "jammed-door", "slow-door", "no-door", "no-joints", "joints-stop"]


class PlainArm:
    def __init__(self, node: Node, fault: str | None, log: EventLog, closed: threading.Event) -> None:
        self._fault = fault
        self._log = log
        self._closed = closed
        self._positions = [math.radians(angle) for angle in HOME_DEGREES]
        group = ReentrantCallbackGroup()
        shared: dict[str, Any] = {"callback_group": group, "cancel_callback": lambda _: CancelResponse.ACCEPT}
        trajectories = "/joint_trajectory_controller/follow_joint_trajectory"
        self._servers = [
            ActionServer(node, FollowJointTrajectory, trajectories, self._follow, **shared),
            ActionServer(node, GripperCommand, "/gripper_controller/gripper_cmd", self._grip, **shared),
        ]
        if fault != "no-door":
            node.create_service(SetBool, "/door/set_open", self._set_door, callback_group=group)
        self._publisher = node.create_publisher(JointState, JOINTS_TOPIC, 10)

    def publish_until_closed(self) -> None:
        while not self._closed.wait(PERIOD_SECONDS):
            if self._fault != "no-joints":
                self._publisher.publish(JointState(name=JOINTS, position=self._positions))

    def _follow(self, handle: ServerGoalHandle) -> FollowJointTrajectory.Result:
        trajectory = handle.request.trajectory
        point = trajectory.points[-1]
        seconds = point.time_from_start.sec + point.time_from_start.nanosec / 1e9
        targets = dict(zip(trajectory.joint_names, point.positions, strict=True))
        way = [(start, targets[name]) for name, start in zip(JOINTS, self._positions, strict=True)]
        first, stamp = list(trajectory.points[0].positions), trajectory.header.stamp.sec
        self._log.write("trajectory", targets=targets, seconds=seconds, first=first, stamp=stamp)
        if self._fault == "joints-stop":
            self._fault = "no-joints"
        began = time.monotonic()
        share = 0.0
        while (share < 1 or self._fault == "hang") and not self._closed.wait(PERIOD_SECONDS):
            share = min(1.0, (time.monotonic() - began) / seconds)
            if handle.is_cancel_requested:
                self._log.write("cancelled", share=share)
                handle.canceled()
                return FollowJointTrajectory.Result()
            if self._fault == "abort" and share > 0.5:
                handle.abort()
                return FollowJointTrajectory.Result(error_code=-4, error_string="path tolerance violated")
            # A controller with no goal tolerance reports success even if the arm has fallen behind.
            eased = share * share * (3 - 2 * share) * (0.9 if self._fault == "short" else 1)
            self._positions = [start + (end - start) * eased for start, end in way]
        if self._closed.is_set():
            handle.abort()
        else:
            handle.succeed()
        return FollowJointTrajectory.Result(error_code=-5 if self._fault == "error-code" else 0)

    def _grip(self, handle: ServerGoalHandle) -> GripperCommand.Result:
        command = handle.request.command
        self._log.write("grip", position=command.position, max_effort=command.max_effort)
        self._closed.wait(0.2)
        handle.succeed()
        return GripperCommand.Result(position=command.position, reached_goal=True)

    def _set_door(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._log.write("door", data=request.data)
        self._closed.wait(4 if self._fault == "slow-door" else 0.2)
        response.success = self._fault != "jammed-door"
        response.message = "" if response.success else "the door is jammed"
        return response


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fault", choices=FAULTS, help="misbehave in this way")
    parser.add_argument("--log", type=Path, metavar="FILE", help="append what happens, one JSON object a line")
    options = parser.parse_args()
    log, closed = EventLog(options.log), close_on_signals()
    node = create_local_node("plain_arm")
    publisher = threading.Thread(target=PlainArm(node, options.fault, log, closed).publish_until_closed)
    publisher.start()
    log.write("ready")
    spin_until(closed, node)
    publisher.join()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
