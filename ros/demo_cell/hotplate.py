"""Publishes the temperature of a hotplate that warms up from the start."""

import time

from rclpy.node import Node
from std_msgs.msg import Float64

from graph import HOTPLATE_TOPIC
from options import Options

ROOM_CELSIUS = 22.0
SET_CELSIUS = 85.0
PERIOD_SECONDS = 0.5


class Hotplate:
    def __init__(self, node: Node, options: Options) -> None:
        self._options = options
        self._started = time.monotonic()
        self._publisher = node.create_publisher(Float64, HOTPLATE_TOPIC, 10)
        node.create_timer(PERIOD_SECONDS, self._publish)

    def _publish(self) -> None:
        seconds = time.monotonic() - self._started
        if self._options.hotplate_stops_after is None or seconds < self._options.hotplate_stops_after:
            celsius = min(SET_CELSIUS, ROOM_CELSIUS + self._options.hotplate_rate * seconds)
            self._publisher.publish(Float64(data=celsius))
