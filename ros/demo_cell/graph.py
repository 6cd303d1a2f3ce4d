"""The cell's names on the ROS graph, and how to join that graph."""

import os

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

ACTION = "beambot_execution"
PAUSE_SERVICE = "beambot/pause"
RESUME_SERVICE = "beambot/resume"
CAPTURE_SERVICE = "/capture_2d"
DESCRIPTION_TOPIC = "/robot_description"
HOTPLATE_TOPIC = "/hotplate/temperature"
IMAGE_TOPIC = "/color/image_color"
JOINTS_TOPIC = "/joint_states"
STATE_TOPIC = "/beambot/execution_state"
TOOL_TOPIC = "/beambot/current_gripper"


def create_local_node(name: str, *, has_parameter_services: bool = False) -> Node:
    # These are a real cell's names, so discovery must not reach the network that one is on.
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ.pop("ROS_STATIC_PEERS", None)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    return Node(name, enable_rosout=False, start_parameter_services=has_parameter_services)
