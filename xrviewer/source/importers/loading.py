"""Reads a file with the reader that its name calls for."""

from __future__ import annotations

import dataclasses
import os
import re
from pathlib import Path

from msgspec.structs import replace

from xrviewer.scenes import ROBOT_EXTENSIONS, locate
from xrviewer.shared.protocol.options import SceneOptions

from .loaded_scene import LoadedScene
from .usd.reader import read_stage
from .usd.review import read_review, reviewed_robot
from .usd.stage import Stage


def load_scene(options: SceneOptions, generation: int = 1) -> LoadedScene:
    """Read a USD stage or a robot file, as its extension says."""
    if (path := locate(options.scene)).suffix.lower() not in ROBOT_EXTENSIONS:
        return _with_review(read_stage(options, generation))
    if options.variants or options.partition_by or not _is_mjcf(path):  # `read_robot` says why it refuses those.
        from .newton_model.robots import read_robot  # noqa: PLC0415  A stage is shown before Newton is imported.

        return read_robot(options, generation)
    from .mjcf.reader import read_mjcf  # noqa: PLC0415

    return read_mjcf(options, generation)


def _with_review(loaded: LoadedScene) -> LoadedScene:
    """Add the review that a stage holds. If that is of a robot's file, return the robot's scene in its place."""
    stage, options = loaded.document, loaded.scene.options
    assert isinstance(stage, Stage)
    review, robot = read_review(stage), reviewed_robot(stage)
    if robot is None:
        return dataclasses.replace(loaded, review=review)
    file, is_floating = robot
    robot_options = replace(options, scene=str(file), make_dynamic=options.make_dynamic or ("/",) * is_floating)
    loaded = load_scene(robot_options, loaded.scene.generation)
    loaded.document.note(stage.warnings)
    scene = replace(loaded.scene, options=replace(robot_options, scene=options.scene), name=stage.path.stem)
    return dataclasses.replace(loaded, scene=scene, review=review, layer=stage.path)


def _is_mjcf(path: Path) -> bool:
    """Look for the root's tag without parsing, since MuJoCo takes files that are not quite XML."""
    text = re.sub(rb"(?s)<!--.*?-->", b"", path.read_bytes()) if os.access(path, os.R_OK) and path.is_file() else b""
    return bool(re.match(rb"[^<]*(<[?!][^<]*)*<mujoco\b", text))
