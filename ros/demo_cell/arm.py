"""The pretend arm: where it is, published as joint states."""

import math
import random
import threading
import time
from dataclasses import dataclass

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from graph import JOINTS_TOPIC
from options import Options
from steps import PLANNER_HOME

FOREIGN_JOINTS = {"left_finger_joint": 0.01, "right_finger_joint": 0.02}
MAX_CATCH_UP_SECONDS = 0.05


@dataclass(frozen=True)
class Motion:
    start: list[float]
    end: list[float]
    start_time: float = 0.0
    seconds: float = 0.0

    def degrees_now(self) -> list[float]:
        elapsed = time.monotonic() - self.start_time
        if elapsed >= self.seconds:
            return self.end
        eased = (1 - math.cos(math.pi * elapsed / self.seconds)) / 2
        return [start + (end - start) * eased for start, end in zip(self.start, self.end, strict=True)]


class Arm:
    def __init__(self, node: Node, joints: list[str], options: Options) -> None:
        self._joints = joints
        self._options = options
        self._clock = node.get_clock()
        reliability = ReliabilityPolicy.BEST_EFFORT if options.best_effort else ReliabilityPolicy.RELIABLE
        self._publisher = node.create_publisher(JointState, JOINTS_TOPIC, QoSProfile(depth=10, reliability=reliability))
        home = PLANNER_HOME if len(joints) == len(PLANNER_HOME) else [0.0] * len(joints)
        self._motion = Motion(home, home)
        self._silent_until = 0.0
        self._closed = threading.Event()
        # At 500 Hz, a timer would keep the executor too busy to answer a cancel promptly.
        self._stream = threading.Thread(target=self._publish_until_closed)
        if options.joints_from_start:
            self.power_on()

    def power_on(self) -> None:
        if self._stream.ident is None:
            self._stream.start()

    def move_to(self, degrees: list[float], seconds: float) -> None:
        self._motion = Motion(self._motion.degrees_now(), degrees, time.monotonic(), seconds)

    def halt(self) -> None:
        self.move_to(self._motion.degrees_now(), 0.0)

    def fall_silent(self, seconds: float) -> None:
        self._silent_until = time.monotonic() + seconds

    def close(self) -> None:
        self._closed.set()
        if self._stream.is_alive():
            self._stream.join()

    def _publish_until_closed(self) -> None:
        due = time.monotonic()
        stop_after = self._options.joints_stop_after
        stop_time = math.inf if stop_after is None else due + stop_after
        while not self._closed.wait(max(0.0, due - time.monotonic())) and (now := time.monotonic()) < stop_time:
            if now >= self._silent_until:
                self._publish(dict(zip(self._joints, map(math.radians, self._motion.degrees_now()), strict=True)))
                if self._options.foreign_joints:
                    self._publish(FOREIGN_JOINTS)
            due = max(due + 1 / self._options.joint_rate, now - MAX_CATCH_UP_SECONDS)

    def _publish(self, positions: dict[str, float]) -> None:
        names = random.sample(list(positions), len(positions))
        message = JointState(name=names, position=[positions[name] for name in names])
        message.header.stamp = self._clock.now().to_msg()
        self._publisher.publish(message)
