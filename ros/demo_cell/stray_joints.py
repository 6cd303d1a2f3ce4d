"""Publishes zeros for the named joints ten times a second, as a stray joint_state_publisher does."""

import argparse
import time

from sensor_msgs.msg import JointState

from graph import JOINTS_TOPIC, create_local_node


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("joints", nargs="+")
    joints: list[str] = parser.parse_args().joints
    node = create_local_node("stray_joints")
    publisher = node.create_publisher(JointState, JOINTS_TOPIC, 10)
    print("ready", flush=True)
    while True:
        publisher.publish(JointState(name=joints, position=[0.0] * len(joints)))
        time.sleep(0.1)


if __name__ == "__main__":
    main()
