"""Adds to plain_arm.py what ros2_control has besides its actions: a list of controllers, their joints and a URDF."""

import argparse
from pathlib import Path

import rclpy
from controller_manager_msgs.msg import ControllerState
from controller_manager_msgs.srv import ListControllers
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from graph import DESCRIPTION_TOPIC, close_on_signals, create_local_node, spin_until
from plain_arm import JOINTS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("urdf", type=Path)
    parser.add_argument("--inactive", metavar="CONTROLLER", help="list this controller as inactive")
    options, closed = parser.parse_args(), close_on_signals()

    arm = create_local_node("joint_trajectory_controller", has_parameter_services=True)
    arm.declare_parameter("joints", JOINTS)
    gripper = create_local_node("gripper_controller", has_parameter_services=True)
    gripper.declare_parameter("joint", "finger_joint")

    def list_controllers(_: ListControllers.Request, response: ListControllers.Response) -> ListControllers.Response:
        for name in (arm.get_name(), gripper.get_name()):
            state = "inactive" if name == options.inactive else "active"
            response.controller.append(ControllerState(name=name, state=state))
        return response

    manager = create_local_node("controller_manager")
    manager.create_service(ListControllers, "~/list_controllers", list_controllers)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    manager.create_publisher(String, DESCRIPTION_TOPIC, latched).publish(String(data=options.urdf.read_text()))
    print("ready", flush=True)
    spin_until(closed, manager, arm, gripper)
    rclpy.shutdown()


if __name__ == "__main__":
    main()
