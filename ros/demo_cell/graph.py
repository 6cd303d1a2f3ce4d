"""The cell's names on the ROS graph, and how to join that graph."""

import os
import signal
import threading

import rclpy
from rclpy.executors import MultiThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

ACTION = "beambot_execution"
PAUSE_SERVICE = "beambot/pause"
RESUME_SERVICE = "beambot/resume"
CAPTURE_SERVICE = "/capture_2d"
DESCRIPTION_TOPIC = "/robot_description"
GRIP_TOPIC = "/object_detection_status"
HOTPLATE_TOPIC = "/hotplate/temperature"
IMAGE_TOPIC = "/color/image_color"
JOINTS_TOPIC = "/joint_states"
STATE_TOPIC = "/beambot/execution_state"
TOOL_TOPIC = "/beambot/current_gripper"


def create_local_node(name: str, *, namespace: str = "", has_parameter_services: bool = False) -> Node:
    # These are a real cell's names, so discovery must not reach the network that one is on.
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ.pop("ROS_STATIC_PEERS", None)
    if not rclpy.ok():
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    return Node(name, namespace=namespace, enable_rosout=False, start_parameter_services=has_parameter_services)


def close_on_signals() -> threading.Event:
    """Returns an event that SIGINT and SIGTERM set."""
    closed = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: closed.set())
    return closed


def spin_until(closed: threading.Event, *nodes: Node) -> None:
    executor = MultiThreadedExecutor(num_threads=4)
    for node in nodes:
        executor.add_node(node)
    while not closed.is_set():
        executor.spin_once(timeout_sec=0.1)
    executor.shutdown()
