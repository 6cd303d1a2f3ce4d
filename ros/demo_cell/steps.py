"""What each kind of step needs and does. Knows nothing of ROS or time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from cell_file import Cell

Task = dict[str, Any]

NO_TOOL = "none"
PLANNER_HOME = [0.0, -90.0, 0.0, 0.0, 0.0, -180.0]
FUSED_TYPES = ("moveto", "end_effector")
DIRECTIONS = ("forward", "backward", "left", "right", "up", "down", "x", "-x", "y", "-y", "z", "-z")
PIPETTOR_OPERATIONS = ("SUCK", "EXPEL", "EJECT_TIP", "SET_LED")


class StepError(Exception):
    """Carries the result's error text."""


@dataclass(frozen=True)
class Effect:
    poses: list[str] = field(default_factory=list)
    """Named poses that the arm passes through. Cartesian motion needs kinematics, so it is not shown."""
    new_tool: str | None = None
    detects: bool = False


def group_steps(tasks: list[Task]) -> list[list[Task]]:
    groups: list[list[Task]] = []
    for task in tasks:
        if groups and _fuses(task) and _fuses(groups[-1][-1]):
            groups[-1].append(task)
        else:
            groups.append([task])
    return groups


def require_known_tool(name: Any, cell: Cell) -> str:
    if not isinstance(name, str) or name not in cell.tool_states:
        raise StepError(f"Unknown gripper: {name}")
    return name


def resolve_pose(name: str, goal_poses: dict[str, Any], cell: Cell) -> list[float]:
    degrees = goal_poses[name] if name in goal_poses else {"moveit_home": PLANNER_HOME, **cell.read_poses()}.get(name)
    if degrees is None:
        raise StepError(f"PLANNING_FAILED: no pose named '{name}'")
    if not _is_numbers(degrees, len(cell.arm_joints)):
        raise StepError(f"PLANNING_FAILED: pose '{name}' is not {len(cell.arm_joints)} numbers")
    return [float(angle) for angle in degrees]


def plan_step(task: Task, tool: str, cell: Cell) -> Effect:
    planner = _PLANNERS.get(str(task.get("task_type")))
    if planner is None:
        raise StepError(f"Unknown task type: {task.get('task_type')}")
    return planner(task, tool, cell)


def _moveto(task: Task, _tool: str, _cell: Cell) -> Effect:
    if task.get("direction") and task.get("distance"):
        if task["direction"] not in DIRECTIONS:
            raise StepError(f"PLANNING_FAILED: no direction named '{task['direction']}'")
        return Effect()
    if _is_numbers(task.get("cartesian_target"), 3, 6):
        return Effect()
    return Effect([str(task.get("target", ""))])


def _end_effector(task: Task, tool: str, cell: Cell) -> Effect:
    _require_fitted(require_known_tool(task.get("end_effector_type") or tool, cell), tool, task)
    action = task.get("end_effector_action")
    if action not in cell.tool_states[tool]:
        raise StepError(f"PLANNING_FAILED: '{tool}' has no state '{action}'")
    return Effect()


def _tool_exchange(task: Task, tool: str, cell: Cell) -> Effect:
    gripper = require_known_tool(task.get("gripper"), cell)
    match task.get("operation"):
        case "dock":
            needed, new_tool = gripper, NO_TOOL
        case "load":
            needed, new_tool = NO_TOOL, gripper
        case other:
            raise StepError(f"Unknown tool exchange operation: {other}")
    _require_fitted(needed, tool, task)
    return Effect(_named(task, "approach_pose"), new_tool=new_tool)


def _pipettor(task: Task, tool: str, _cell: Cell) -> Effect:
    _require_fitted("pipettor", tool, task)
    if task.get("operation") not in PIPETTOR_OPERATIONS:
        raise StepError(f"Unknown pipettor operation: {task.get('operation')}")
    return Effect()


def _scan(task: Task, _tool: str, _cell: Cell) -> Effect:
    return Effect([str(name) for name in task.get("scan_positions") or []], detects=True)


def _sample(task: Task, _tool: str, _cell: Cell) -> Effect:
    if task.get("use_vision", True):
        return Effect(_named(task, "scan_pose"), detects=True)
    approach, target = str(task.get("approach_pose", "")), str(task.get("target_pose", ""))
    return Effect([approach, target, approach])


def _spincoater(task: Task, tool: str, _cell: Cell) -> Effect:
    _require_fitted("epick", tool, task)
    key = "pickup_pose" if task["task_type"] == "pick_spincoater" else "place_pose"
    return Effect([str(task.get("scan_pose", "spincoater_scan")), str(task.get(key, "spincoater_place"))], detects=True)


def _vision_task(task: Task, _tool: str, _cell: Cell) -> Effect:
    return Effect(_named(task, "scan_pose", "target_pose", "retreat_pose"), detects=True)


_PLANNERS: dict[str, Callable[[Task, str, Cell], Effect]] = {
    "moveto": _moveto,
    "end_effector": _end_effector,
    "tool_exchange": _tool_exchange,
    "pipettor": _pipettor,
    "vision_moveto": _scan,
    "vision_scan": _scan,
    "pick_sample": _sample,
    "place_sample": _sample,
    "pick_spincoater": _spincoater,
    "place_spincoater": _spincoater,
    "vision_task": _vision_task,
}


def _fuses(task: Task) -> bool:
    return task.get("task_type") in FUSED_TYPES


def _named(task: Task, *keys: str) -> list[str]:
    return [str(task[key]) for key in keys if task.get(key)]


def _is_numbers(value: Any, *lengths: int) -> bool:
    return isinstance(value, list) and len(value) in lengths and all(isinstance(item, int | float) for item in value)


def _require_fitted(needed: str, fitted: str, task: Task) -> None:
    if fitted != needed:
        raise StepError(f"{task['task_type']} needs the tool '{needed}', but '{fitted}' is fitted")
