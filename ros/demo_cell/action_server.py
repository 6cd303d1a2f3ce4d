"""rclpy's action server, with a log of the requests it gets and ways to break the protocol.

The public callbacks never see a cancel request that matches no goal, and cannot choose a reply's code, so this
overrides the private request handlers of Jazzy's rclpy.
"""

import json
from typing import Any

from action_msgs.srv import CancelGoal
from beambot_interfaces.action import MTCExecution
from rclpy.action import ActionServer
from rclpy.node import Node

from event_log import EventLog
from graph import ACTION
from options import Options

UNDEFINED_CODE = 42
RESULT_SECONDS = 10

HeaderAndRequest = tuple[Any, Any]


class MisbehavingActionServer(ActionServer):
    def __init__(self, node: Node, options: Options, log: EventLog, **callbacks: Any) -> None:
        # Every status message lists every goal that is kept, which over thousands of quick goals slows both sides.
        super().__init__(node, MTCExecution, ACTION, result_timeout=RESULT_SECONDS, **callbacks)
        self._options = options
        self._event_log = log

    async def _execute_goal_request(self, request: HeaderAndRequest) -> None:
        goal = request[1].goal
        self._event_log.write("goal", goal=_parsed_or_raw(goal.full_json), dry_run=goal.dry_run)
        answer = super()._execute_goal_request
        if not self._options.accept_delay:
            await answer(request)
            return

        async def answer_late() -> None:
            self._node.destroy_timer(timer)
            await answer(request)

        timer = self._node.create_timer(self._options.accept_delay, answer_late)

    async def _execute_cancel_request(self, request: HeaderAndRequest) -> None:
        self._event_log.write("cancel")
        if self._options.bad_cancel_code:
            self._handle.send_cancel_response(request[0], CancelGoal.Response(return_code=UNDEFINED_CODE))
        elif self._options.cancel == "reject":
            # rclpy's own rejection has the code for success, and differs only in listing no goals.
            rejection = CancelGoal.Response(return_code=CancelGoal.Response.ERROR_REJECTED)
            self._handle.send_cancel_response(request[0], rejection)
        else:
            await super()._execute_cancel_request(request)

    async def _execute_get_result_request(self, request: HeaderAndRequest) -> None:
        if self._options.bad_status:
            # On the status topic this would take a second publisher, which looks like a second server.
            response = MTCExecution.Impl.GetResultService.Response(status=UNDEFINED_CODE)
            self._handle.send_result_response(request[0], response)
        else:
            await super()._execute_get_result_request(request)


def _parsed_or_raw(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
