"""The parts of a cell file, and of its pose registry, that the demo cell needs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml


class CellFileError(Exception):
    pass


@dataclass(frozen=True)
class Cell:
    arm_joints: list[str]
    tool_states: dict[str, list[str]]
    pose_files: list[Path]
    """Where the registry may lie, in order of preference."""

    def read_poses(self) -> dict[str, Any]:
        """Reads afresh each time, since the console edits the registry while the cell runs."""
        return next((_read_mapping(path) for path in self.pose_files if path.is_file()), {})


def load_cell(path: Path) -> Cell:
    content = _read_mapping(path)
    try:
        arm_joints = [str(joint) for joint in content["robot"]["arm_joints"]]
        tool_states = {
            str(name): list(((tool or {}).get("states") or {}).values()) for name, tool in content["grippers"].items()
        }
    except (AttributeError, KeyError, TypeError) as error:
        raise CellFileError(f"{path} needs a list robot.arm_joints and a map grippers") from error
    poses_file = content.get("poses_file")
    return Cell(arm_joints, tool_states, [base / poses_file for base in _base_folders(path)] if poses_file else [])


def _base_folders(cell_path: Path) -> list[Path]:
    folders = cell_path.resolve().parents
    workspaces = [folder for folder in folders if (folder / "src").is_dir()]
    return [folders[0], *workspaces[:1]]


def _read_mapping(path: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise CellFileError(f"cannot read {path}: {error}") from error
    if not isinstance(content, dict):
        raise CellFileError(f"{path} does not hold a map")
    return content
