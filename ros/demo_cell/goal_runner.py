"""Works through a goal's steps, blocking for as long as they take."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from beambot_interfaces.action import MTCExecution

from arm import Arm
from cell_file import Cell
from event_log import EventLog
from fitted_tool import FittedTool
from options import Options
from run_control import GoalCanceledError, RunControl
from steps import StepError, Task, group_steps, plan_step, require_known_tool, resolve_pose
from vacuum import Vacuum

Status = Literal["succeeded", "aborted", "canceled"]

DETECTED_POSITION = [0.4, -0.1, 0.05]
DETECTED_ORIENTATION = [0.0, 0.0, 0.0, 1.0]


@dataclass
class Run:
    dry: bool
    send_feedback: Callable[[MTCExecution.Feedback], None]
    result: MTCExecution.Result = field(default_factory=MTCExecution.Result)
    poses: dict[str, Any] = field(default_factory=dict)
    tool: str = ""
    """Differs from the fitted tool only after a dry run's tool change."""


@dataclass
class GoalRunner:
    cell: Cell
    options: Options
    log: EventLog
    control: RunControl
    arm: Arm
    tool: FittedTool
    vacuum: Vacuum
    steps_started: int = 0

    def run(
        self, goal: MTCExecution.Goal, send_feedback: Callable[[MTCExecution.Feedback], None]
    ) -> tuple[Status, MTCExecution.Result]:
        run = Run(goal.dry_run, send_feedback)
        try:
            self._run_queue(run, _parse_queue(goal.full_json))
        except GoalCanceledError:
            self.arm.halt()
            run.result.error_message = "Canceled"
            return "canceled", run.result
        except Exception as error:
            # Nothing is validated ahead, so a malformed field can raise anything. It fails the goal, not the cell.
            run.result.error_message = str(error) if isinstance(error, StepError) else repr(error)
            return "aborted", run.result
        run.result.success = True
        run.result.total_steps = run.result.completed_steps
        return "succeeded", run.result

    def _run_queue(self, run: Run, queue: dict[str, Any]) -> None:
        run.poses = queue.get("poses") or {}
        run.tool = require_known_tool(queue.get("start_gripper"), self.cell)
        self.tool.believe(run.tool)
        run.send_feedback(MTCExecution.Feedback(status_message="Starting the planner", current_gripper=run.tool))
        self.arm.power_on()

        for group in group_steps(queue["tasks"]):
            self.control.checkpoint()
            feedback = _group_feedback(run, group, len(queue["tasks"]))
            run.send_feedback(feedback)
            for task in group:
                self.log.write("step", task=task)
                for _ in range(self.options.feedback_flood):
                    run.send_feedback(feedback)
                self._run_step(run, task)
            run.result.completed_steps += len(group)

    def _run_step(self, run: Run, task: Task) -> None:
        self.steps_started += 1
        if self.steps_started == self.options.fail_at:
            raise StepError(self.options.fail_with)
        self.vacuum.step_begins(self.steps_started)
        effect = plan_step(task, run.tool, self.cell)
        waypoints = [resolve_pose(name, run.poses, self.cell) for name in effect.poses]
        self._travel([] if run.dry else waypoints)
        if effect.detects and (tag := task.get("tag_id")) in self.options.missing_tag:
            raise StepError(f"DETECTION_FAILED: detector 'marker' found nothing (tag {tag}, timeout 10.0s)")
        self.vacuum.step_ends(task)
        if effect.detects:
            run.result.detected_position = DETECTED_POSITION
            run.result.detected_orientation = DETECTED_ORIENTATION
        if effect.new_tool is not None:
            run.tool = effect.new_tool
            if not run.dry:
                self.arm.fall_silent(self.options.tool_gap)
                self.tool.exchange(run.tool)

    def _travel(self, waypoints: list[list[float]]) -> None:
        if not waypoints:
            self.control.sleep(self.options.step_seconds)
        for degrees in waypoints:
            seconds = self.options.step_seconds / len(waypoints)
            self.arm.move_to(degrees, seconds)
            self.control.sleep(seconds)


def _parse_queue(full_json: str) -> dict[str, Any]:
    try:
        queue = json.loads(full_json)
    except ValueError as error:
        raise StepError(f"Invalid JSON: {error}") from error
    tasks = queue.get("tasks") if isinstance(queue, dict) else None
    if not isinstance(tasks, list) or not all(isinstance(task, dict) for task in tasks):
        raise StepError("Invalid JSON: 'tasks' must be a list of objects")
    return dict(queue)


def _group_feedback(run: Run, group: list[Task], total_steps: int) -> MTCExecution.Feedback:
    done = run.result.completed_steps
    action = str(group[0].get("task_type"))
    return MTCExecution.Feedback(
        current_step=done + 1,
        current_action=action,
        progress_percentage=100 * (done + len(group)) / total_steps,
        status_message=f"Executing {action}" if len(group) == 1 else f"Executing {len(group)} fused steps",
        current_gripper=run.tool,
    )
