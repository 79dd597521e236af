"""Reads the review that a saved layer holds. docs/review.md describes its prims."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from pxr import Usd

from xrviewer.errors import SceneError
from xrviewer.scenes import ROBOT_EXTENSIONS
from xrviewer.shared.protocol.review import MOST_ANNOTATIONS, Edit, Measurement, Note, Review, SavedPose

from .stage import Stage

ROOT = "/XRViewerReview"
POSE_ATTRIBUTES = {
    "joint_q": "jointPositions",
    "targets": "driveTargets",
    "ctrl": "controls",
    "hidden": "solverState",
    "mocap": "mocapPoses",
    "settled": "settledAxes",
}
"""The attribute for each of the arrays of a `SavedPose`."""


def read_review(stage: Stage) -> Review:
    """Return a stage's review, which is empty for most. A prim that is not as it was saved gets a warning."""

    def read_all(scope: str, read: Callable[[Stage, Usd.Prim], Any], kind: Any) -> tuple[Any, ...]:
        found, parent = [], stage.usd.GetPrimAtPath(f"{ROOT}/{scope}")
        for prim in parent.GetChildren() if parent else ():
            with stage.tolerating(prim.GetPath(), "it is left out of the review"):
                found.append(msgspec.convert(read(stage, prim), kind))
        if len(found) > MOST_ANNOTATIONS and kind in (Measurement, Note):
            stage.warn(parent.GetPath(), f"only its first {MOST_ANNOTATIONS} are shown")
            del found[MOST_ANNOTATIONS:]
        return tuple(found)

    return Review(
        read_all("Edits", _edit, Edit),
        read_all("Measurements", _measurement, Measurement),
        read_all("Notes", _note, Note),
        read_all("Poses", _pose, SavedPose),
    )


def reviewed_robot(stage: Stage) -> tuple[Path, bool] | None:
    """Return the URDF or MJCF file that a layer is over, and whether its base is free, if it is over one."""
    if not ((root := stage.usd.GetPrimAtPath(ROOT)) and (asset := stage.get(root, "robotFile"))):
        return None
    file = stage.path.parent / getattr(asset, "path", str(asset))
    if not (file.is_file() and file.suffix.lower() in ROBOT_EXTENSIONS):
        raise SceneError(f"{stage.path} is a review of {file}, which is no robot's file now. Correct its robotFile.")
    return file.resolve(), bool(stage.get(root, "makeDynamic"))


def _numbers(value: Any) -> tuple[float, ...] | None:
    return None if value is None else tuple(value)


def _pose_row(stage: Stage, prim: Usd.Prim, prefix: str) -> tuple[float, ...]:
    return *stage.get(prim, f"{prefix}position"), *stage.get(prim, f"{prefix}orientation")


def _anchor(stage: Stage, prim: Usd.Prim, prefix: str) -> list[Any]:
    point, path = _numbers(stage.get(prim, f"{prefix}point")), stage.get(prim, f"{prefix}prim")
    return [point, path, stage.get(prim, f"{prefix}copy", 0)]


def _measurement(stage: Stage, prim: Usd.Prim) -> list[Any]:
    return [_anchor(stage, prim, "a:"), _anchor(stage, prim, "b:")]


def _edit(stage: Stage, prim: Usd.Prim) -> dict[str, Any]:
    if prim.HasAttribute("position"):
        return {"type": "Move", "path": stage.get(prim, "prim"), "pose": _pose_row(stage, prim, "")}
    values = {name: stage.get(prim, name) for name in ("mass", "friction", "stiffness", "damping")}
    return {"type": "PhysicsEdit", "path": stage.get(prim, "prim"), **values}


def _note(stage: Stage, prim: Usd.Prim) -> list[Any]:
    picture = b""
    if asset := stage.get(prim, "picture"):
        try:
            picture = Path(getattr(asset, "resolvedPath", "")).read_bytes()
        except OSError:
            stage.warn(prim.GetPath(), f"its picture {asset} cannot be read")
    view = (stage.get(prim, f"view:{name}") for name in ("floor", "scale", "partition"))
    anchor, head = _anchor(stage, prim, "anchor:"), _pose_row(stage, prim, "view:")
    return [stage.get(prim, "text"), anchor, head, *view, stage.get(prim, "time"), picture]


def _pose(stage: Stage, prim: Usd.Prim) -> dict[str, Any]:
    arrays = {field: tuple(stage.get(prim, attribute, ())) for field, attribute in POSE_ATTRIBUTES.items()}
    return {"name": stage.get(prim, "name"), **arrays}
