"""The pretend camera: colour bars, on request or as a stream."""

import threading

from rclpy.node import Node
from sensor_msgs.msg import Image

from graph import IMAGE_TOPIC
from options import Options

WIDTH, HEIGHT = 640, 480
ROW_PADDING = 8
BARS = [(230, 70, 60), (70, 190, 110), (60, 120, 240), (235, 235, 235)]


class Camera:
    def __init__(self, node: Node, options: Options) -> None:
        self._clock = node.get_clock()
        self._encoding = options.camera_encoding
        self._publisher = node.create_publisher(Image, IMAGE_TOPIC, 1)
        self._frames = 0
        self._closed = threading.Event()
        self._stream = threading.Thread(target=self._publish_until_closed, args=[options.camera_rate])
        self._stream.start()

    def capture(self) -> tuple[bool, str]:
        row = b"".join(self._pixel(*colour) * (WIDTH // len(BARS)) for colour in BARS) + bytes(ROW_PADDING)
        # A dark band moves down, so that one frame can be told from the next.
        self._frames += 1
        above = self._frames * 8 % (HEIGHT - 8)
        message = Image(width=WIDTH, height=HEIGHT, encoding=self._encoding, step=len(row))
        message.data.frombytes(row * above + bytes(len(row) * 8) + row * (HEIGHT - above - 8))
        message.header.stamp = self._clock.now().to_msg()
        self._publisher.publish(message)
        return True, ""

    def close(self) -> None:
        self._closed.set()
        self._stream.join()

    def _pixel(self, red: int, green: int, blue: int) -> bytes:
        parts = {"r": red, "g": green, "b": blue, "a": 255}
        order = self._encoding.removesuffix("8")
        return bytes(parts[name] for name in order) if set(order) <= set(parts) else bytes([green])

    def _publish_until_closed(self, rate: float | None) -> None:
        while rate is not None and not self._closed.wait(1 / rate):
            self.capture()
