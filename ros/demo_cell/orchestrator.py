"""Connects the cell's action, services and state topic to the parts that do the work."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from beambot_interfaces.action import MTCExecution
from rclpy.action import CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger

from action_server import MisbehavingActionServer
from arm import Arm
from camera import Camera
from cell_file import Cell
from event_log import EventLog
from fitted_tool import FittedTool
from goal_runner import GoalRunner
from graph import CAPTURE_SERVICE, DESCRIPTION_TOPIC, PAUSE_SERVICE, RESUME_SERVICE, STATE_TOPIC
from hotplate import Hotplate
from options import Options
from run_control import RunControl
from vacuum import Vacuum


class Orchestrator:
    def __init__(
        self, node: Node, cell: Cell, options: Options, log: EventLog, request_exit: Callable[[], None]
    ) -> None:
        self._node = node
        self._options = options
        self._log = log
        self._request_exit = request_exit
        state = node.create_publisher(String, STATE_TOPIC, 10)
        self._control = RunControl(options.cancel, lambda name: state.publish(String(data=name)), log)
        self._arm = Arm(node, cell.arm_joints, options)
        self._tool = FittedTool(node, options)
        self._runner = GoalRunner(cell, options, log, self._control, self._arm, self._tool, Vacuum(node, options))
        self._goal_thread = ThreadPoolExecutor(max_workers=1)
        self._serve_trigger(PAUSE_SERVICE, "pause", self._control.pause)
        self._serve_trigger(RESUME_SERVICE, "resume", self._control.resume)
        self._hotplate = Hotplate(node, options)
        self._camera = Camera(node, options)
        self._serve_trigger(CAPTURE_SERVICE, "capture", self._camera.capture)
        if options.description:
            latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            urdf = String(data=options.description.read_text(encoding="utf-8"))
            node.create_publisher(String, DESCRIPTION_TOPIC, latched).publish(urdf)
        self._server = MisbehavingActionServer(
            node,
            options,
            log,
            goal_callback=self._on_goal,
            cancel_callback=self._on_cancel,
            execute_callback=self._execute,
        )

    def close(self) -> None:
        self._control.close()
        self._goal_thread.shutdown()
        self._arm.close()
        self._camera.close()
        self._tool.close()
        self._server.destroy()

    def _serve_trigger(self, name: str, event: str, act: Callable[[], tuple[bool, str]]) -> None:
        def answer(_request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            self._log.write(event)
            response.success, response.message = act()
            return response

        self._node.create_service(Trigger, name, answer)

    def _on_goal(self, _goal: MTCExecution.Goal) -> GoalResponse:
        if self._options.reject_goals or self._control.busy:
            self._log.write("rejected")
            return GoalResponse.REJECT
        self._control.begin_goal()
        return GoalResponse.ACCEPT

    def _on_cancel(self, _handle: ServerGoalHandle) -> CancelResponse:
        self._control.cancel()
        return CancelResponse.ACCEPT

    async def _execute(self, handle: ServerGoalHandle) -> MTCExecution.Result:
        # Only the steps run on the goal's thread. Ending the goal here means that it cannot race with a request.
        work = self._goal_thread.submit(self._runner.run, handle.request, handle.publish_feedback)
        finished = Future(executor=self._node.executor)

        def finish(_work: object) -> None:
            finished.set_result(None)
            self._node.executor.wake()

        if self._options.exit_after_goal is None:
            work.add_done_callback(finish)
        else:
            exit_timer = threading.Timer(self._options.exit_after_goal, self._request_exit)
            exit_timer.daemon = True
            exit_timer.start()
        await finished

        status, result = work.result()
        self._log.write("result", status=status, completed=result.completed_steps)
        {"succeeded": handle.succeed, "aborted": handle.abort, "canceled": handle.canceled}[status]()
        self._control.end_goal()
        self._tool.goal_ended()
        return result
