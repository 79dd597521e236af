"""Reads a file with the reader that its name calls for."""

from __future__ import annotations

from xrviewer.content import Content
from xrviewer.link.options import SceneOptions
from xrviewer.scenes import ROBOT_EXTENSIONS, locate
from xrviewer.usd.reader import read_stage


def read_content(options: SceneOptions, generation: int = 1) -> Content:
    if locate(options.scene).suffix.lower() not in ROBOT_EXTENSIONS:
        return read_stage(options, generation)
    from xrviewer.models.robots import read_robot  # noqa: PLC0415  A stage is shown before Newton is imported.

    return read_robot(options, generation)
