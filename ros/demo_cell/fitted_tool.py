"""The tool that the cell believes is fitted, and the latched topic that says so."""

import threading

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from graph import TOOL_TOPIC
from options import Options


class FittedTool:
    def __init__(self, node: Node, options: Options) -> None:
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._publisher = node.create_publisher(String, TOOL_TOPIC, latched)
        self._delay = options.tool_delay
        self._withheld = False
        self._late_announcements: list[threading.Timer] = []
        self.name = options.tool
        self._announce(self.name)

    def believe(self, name: str) -> None:
        if name != self.name:
            self._drop_late_announcements()
            self.name = name
            self._announce(name)

    def exchange(self, name: str) -> None:
        self.name = name
        if self._delay is None:
            self._announce(name)
        else:
            self._withheld = True

    def goal_ended(self) -> None:
        if self._withheld and self._delay is not None:
            self._withheld = False
            timer = threading.Timer(self._delay, self._announce, [self.name])
            self._late_announcements.append(timer)
            timer.start()

    def close(self) -> None:
        self._drop_late_announcements()

    def _drop_late_announcements(self) -> None:
        while self._late_announcements:
            timer = self._late_announcements.pop()
            timer.cancel()
            timer.join()

    def _announce(self, name: str) -> None:
        self._publisher.publish(String(data=name))
