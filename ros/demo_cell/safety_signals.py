"""Publishes a latched door, an air pressure and a speed scaling, from a node with the usual parameter services.

SIGUSR1 drops the pressure for 50 ms. SIGUSR2 presses or releases the emergency stop, which a Universal Robots driver
shows by publishing a speed scaling of 0 in place of 100.
"""

import signal
import time

import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Bool, Float64

from graph import create_local_node

DIP_SECONDS = 0.05


class SafetySignals:
    def __init__(self) -> None:
        self.node = create_local_node("safety_signals", has_parameter_services=True)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._door = self.node.create_publisher(Bool, "/door/shut", latched)
        self._door.publish(Bool(data=True))
        self._pressure = self.node.create_publisher(Float64, "/air/pressure", 10)
        self._scaling = self.node.create_publisher(Float64, "/speed_scaling", 10)
        self._dips_asked = 0
        self._dips_begun = 0
        self._dip_ends = 0.0
        self._is_stopped = False
        self.node.create_timer(0.02, self._publish)
        signal.signal(signal.SIGUSR1, self._dip)
        signal.signal(signal.SIGUSR2, self._toggle_stop)

    def _dip(self, *_: object) -> None:
        self._dips_asked += 1

    def _toggle_stop(self, *_: object) -> None:
        self._is_stopped = not self._is_stopped

    def _publish(self) -> None:
        now = time.monotonic()
        if self._dips_begun < self._dips_asked:
            self._dips_begun = self._dips_asked
            self._dip_ends = now + DIP_SECONDS
        # A real gauge never gives the same reading twice.
        self._pressure.publish(Float64(data=(2.0 if now < self._dip_ends else 6.0) + now % 0.1))
        self._scaling.publish(Float64(data=0.0 if self._is_stopped else 100.0))


def main() -> None:
    signals = SafetySignals()
    print("ready", flush=True)
    rclpy.spin(signals.node)


if __name__ == "__main__":
    main()
