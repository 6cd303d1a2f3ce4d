"""Publishes what the vacuum cup holds, as the ePick's driver does."""

from epick_msgs.msg import ObjectDetectionStatus
from rclpy.node import Node

from graph import GRIP_TOPIC
from options import Options
from steps import Task

HOLDING = 1
EMPTY = 3
PERIOD_SECONDS = 0.02


class Vacuum:
    def __init__(self, node: Node, options: Options) -> None:
        self._options = options
        self._status = EMPTY
        if options.grip_sensor:
            publisher = node.create_publisher(ObjectDetectionStatus, GRIP_TOPIC, 10)
            node.create_timer(PERIOD_SECONDS, lambda: publisher.publish(ObjectDetectionStatus(status=self._status)))

    def step_begins(self, number: int) -> None:
        if number == self._options.drop_at:
            self._status = EMPTY

    def step_ends(self, task: Task) -> None:
        if task.get("task_type") in ("pick_sample", "place_sample"):
            is_held = task["task_type"] == "pick_sample" and task.get("tag_id") not in self._options.empty_tag
            self._status = HOLDING if is_held else EMPTY
