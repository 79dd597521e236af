"""What interactions may ask of the scene. All of it is about what is visible, where it is shown."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from xrviewer.shared.geometry.spatial import Array, Pose, Vector
from xrviewer.shared.protocol.scene import Mobility


@dataclass(frozen=True, eq=False)
class Hit:
    """A point on a surface that a query found, in the world."""

    point: Vector
    normal: Vector
    """The unit normal of the side that was hit."""
    distance: float
    """The distance along the path that was cast [m]."""
    prim: int
    body: int | None = None
    partition: int = -1
    dragged: str | None = None
    """The name of a script's handle, cloth or particles, which a hand can drag although it is no body."""
    instance: int | None = None


class SceneQueries(Protocol):
    """The questions that interactions ask of the scene."""

    def cast(self, path: Array, ignore: Collection[int] = ()) -> Hit | None:
        """The first hit along a polyline, [n, 3], passing through the bodies in `ignore`."""

    def touch(self, point: Vector, reach: float) -> Hit | None:
        """The nearest body whose surface is within `reach` of `point` with no wall between, or which contains it."""

    def body_pose(self, body: int) -> Pose:
        """A body's pose in the world, where it is shown."""

    def mobility(self, body: int) -> Mobility:
        """Whether a body is free, anchored or kinematic."""

    def refusal(self, body: int) -> str | None:
        """Why `body` cannot be grabbed now, or None if it can."""
