"""A balance, a shaker, a lamp and a depth camera. The first two have types of their own, from vial_cell_msgs.

SIGUSR1 opens or shuts the shaker's lid.
"""

import argparse
import signal
import struct
import threading
import time
from pathlib import Path

import rclpy
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from std_msgs.msg import ColorRGBA
from vial_cell_msgs.action import Shake
from vial_cell_msgs.msg import ShakerStatus
from vial_cell_msgs.srv import Weigh

from event_log import EventLog
from graph import close_on_signals, create_local_node, spin_until

PERIOD_SECONDS = 0.05
CAPACITY_GRAMS = 200


class VialDevices:
    def __init__(self, node: Node, options: argparse.Namespace, log: EventLog, closed: threading.Event) -> None:
        self._grams: list[float] = options.grams
        self._clock_rate: float = options.clock_rate or 1.0
        self._log = log
        self._closed = closed
        self._began = time.monotonic()
        self._weighings = 0
        self._slots_shaking: set[int] = set()
        self._is_lid_open = False
        self._shaker = ActionServer(
            node,
            Shake,
            "shaker/run",
            self._shake,
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        node.create_service(Weigh, "balance/read", self._weigh)
        node.create_subscription(ColorRGBA, "lamp/colour", lambda colour: log.write("lamp", red=colour.r), 10)
        self._status = node.create_publisher(ShakerStatus, "shaker/status", 10)
        self._depth = node.create_publisher(Image, "camera/depth", 1)
        node.create_timer(options.status_period, self._publish)
        if options.clock_rate:
            self._clock = node.create_publisher(Clock, "/clock", 1)
            node.create_timer(PERIOD_SECONDS, self._publish_clock)
        signal.signal(signal.SIGUSR1, self._toggle_lid)

    def _seconds(self) -> float:
        return (time.monotonic() - self._began) * self._clock_rate

    def _toggle_lid(self, *_: object) -> None:
        self._is_lid_open = not self._is_lid_open

    def _publish_clock(self) -> None:
        message = Clock()
        message.clock.sec, message.clock.nanosec = divmod(int(self._seconds() * 1e9), 10**9)
        self._clock.publish(message)

    def _publish(self) -> None:
        state = ShakerStatus.SHAKING if self._slots_shaking else ShakerStatus.IDLE
        self._status.publish(
            ShakerStatus(state=ShakerStatus.LID_OPEN if self._is_lid_open else state, program="gentle")
        )
        # A depth camera marks a pixel that it could not measure as NaN.
        metres = struct.pack("<4f", 0.5, 1.0, 2.0, float("nan"))
        self._depth.publish(Image(width=2, height=2, step=8, encoding="32FC1", data=metres))

    def _weigh(self, _: Weigh.Request, response: Weigh.Response) -> Weigh.Response:
        response.grams = self._grams[self._weighings % len(self._grams)]
        response.state = Weigh.Response.OVERLOAD if response.grams > CAPACITY_GRAMS else Weigh.Response.STABLE
        self._weighings += 1
        self._log.write("weigh", grams=response.grams)
        return response

    def _shake(self, handle: ServerGoalHandle) -> Shake.Result:
        goal, began = handle.request, self._seconds()
        self._slots_shaking.add(goal.slot)
        self._log.write(
            "shake", slot=goal.slot, seconds=goal.seconds, mode=goal.mode, occupied=len(self._slots_shaking)
        )
        while (left := began + goal.seconds - self._seconds()) > 0 and not handle.is_cancel_requested:
            handle.publish_feedback(Shake.Feedback(phase=Shake.Feedback.PHASE_STEADY, seconds_left=left))
            if self._closed.wait(PERIOD_SECONDS):
                break
        self._slots_shaking.discard(goal.slot)
        if handle.is_cancel_requested:
            handle.canceled()
        elif left > 0:
            handle.abort()
        else:
            handle.succeed()
        return Shake.Result(seconds=self._seconds() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--namespace", default="")
    parser.add_argument("--grams", type=float, nargs="+", default=[10.0], help="what the balance reads, in turn")
    parser.add_argument("--status-period", type=float, default=0.1, metavar="SECONDS")
    parser.add_argument("--clock-rate", type=float, help="publish /clock at this share of real time, and go by it")
    parser.add_argument("--log", type=Path, metavar="FILE", help="append what happens, one JSON object a line")
    options = parser.parse_args()
    log, closed = EventLog(options.log), close_on_signals()
    node = create_local_node("vial_devices", namespace=options.namespace)
    VialDevices(node, options, log, closed)
    log.write("ready")
    print("ready", flush=True)
    spin_until(closed, node)
    rclpy.shutdown()


if __name__ == "__main__":
    main()
