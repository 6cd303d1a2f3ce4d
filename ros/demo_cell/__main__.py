"""A robot cell without a robot: serves a real cell's ROS 2 interface, with motion replaced by sleeps."""

import signal
import sys
import threading
from queue import SimpleQueue

import rclpy
from rclpy.executors import SingleThreadedExecutor

from cell_file import CellFileError, load_cell
from event_log import EventLog
from graph import create_local_node
from options import parse_options
from orchestrator import Orchestrator


def main() -> int:
    options = parse_options()
    try:
        cell = load_cell(options.cell)
        log = EventLog(options.log)
    except (CellFileError, OSError) as error:
        print(f"demo_cell: {error}", file=sys.stderr)
        return 2

    # Unlike an Event, a SimpleQueue is safe to use from a signal handler.
    exit_status: SimpleQueue[int] = SimpleQueue()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: exit_status.put(0))

    node = create_local_node("demo_cell")
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    orchestrator = Orchestrator(node, cell, options, log, request_exit=lambda: exit_status.put(0))
    leaving = threading.Event()
    leave = node.create_guard_condition(leaving.set)

    def spin() -> None:
        try:
            while not leaving.is_set():
                executor.spin_once()
        finally:
            # Only read when spinning ended before anything asked it to.
            exit_status.put(1)

    spinner = threading.Thread(target=spin)
    spinner.start()
    log.write("ready")
    status = exit_status.get()

    # Spinning stops first, so that a running goal gets no result.
    leave.trigger()
    spinner.join()
    orchestrator.close()
    executor.shutdown()
    node.destroy_node()
    rclpy.shutdown()
    return status


if __name__ == "__main__":
    sys.exit(main())
