"""Sends one goal to a cell on this machine, as another client would, and prints how it ended."""

import argparse
import sys

import rclpy
from action_msgs.msg import GoalStatus
from beambot_interfaces.action import MTCExecution
from rclpy.action import ActionClient
from rclpy.node import Node

from graph import ACTION, create_local_node

DISCOVERY_SECONDS = 20.0
STATUS_NAMES = {
    GoalStatus.STATUS_SUCCEEDED: "succeeded",
    GoalStatus.STATUS_ABORTED: "aborted",
    GoalStatus.STATUS_CANCELED: "canceled",
}


def send_goal(node: Node, client: ActionClient, full_json: str) -> str:
    if not client.wait_for_server(DISCOVERY_SECONDS):
        sys.exit(f"no server offers {ACTION}")
    acceptance = client.send_goal_async(MTCExecution.Goal(full_json=full_json))
    rclpy.spin_until_future_complete(node, acceptance)
    if not acceptance.result().accepted:
        return "rejected"
    outcome = acceptance.result().get_result_async()
    rclpy.spin_until_future_complete(node, outcome)
    return STATUS_NAMES.get(outcome.result().status, "unknown")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", help="the goal's full_json")
    full_json = parser.parse_args().json
    node = create_local_node("other_client")
    client = ActionClient(node, MTCExecution, ACTION)
    try:
        print(send_goal(node, client, full_json))
    finally:
        client.destroy()
        node.destroy_node()
        rclpy.shutdown()


if __name__ == "__main__":
    main()
