"""Eyes and cameras. Depth is reversed, 1 near and 0 far, which gives a float buffer the same precision everywhere."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from OpenGL import GL

from xrviewer.interactions.spatial import Array, Pose, Vector, rotate, unit, vector

from .objects import Buffer

NEAR, FAR = 0.03, 20_000.0
"""In tracked metres."""


@dataclass(frozen=True)
class Frustum:
    """Tangents of the angles to each edge. Left and down are normally negative."""

    left: float
    right: float
    up: float
    down: float

    @classmethod
    def symmetric(cls, horizontal_fov: float, aspect: float) -> Frustum:
        half = math.tan(horizontal_fov / 2)
        return cls(-half, half, half / aspect, -half / aspect)

    def projection(self, near: float, far: float) -> Array:
        width, height = self.right - self.left, self.up - self.down
        return np.array(
            [
                [2 / width, 0, (self.right + self.left) / width, 0],
                [0, 2 / height, (self.up + self.down) / height, 0],
                [0, 0, near / (far - near), near * far / (far - near)],
                [0, 0, -1, 0],
            ]
        )


@dataclass(frozen=True, eq=False)
class View:
    pose: Pose
    frustum: Frustum
    scale: float = 1.0
    """World metres per tracked metre."""

    @property
    def clip_from_world(self) -> Array:
        matrix: Array = self.frustum.projection(NEAR * self.scale, FAR * self.scale) @ self.pose.inverse().matrix
        return matrix

    def direction(self, u: float, v: float) -> Vector:
        """Through a point of the image, from (0, 0) at the top left to (1, 1)."""
        f = self.frustum
        return unit(
            rotate(self.pose.orientation, vector(f.left + u * (f.right - f.left), f.up + v * (f.down - f.up), -1))
        )


class ViewBlock:
    """The uniform block in views.glsl. It is filled again only when it is given other views."""

    def __init__(self) -> None:
        self._buffer = Buffer()
        self._filled_with: object = None

    def bind(self, views: Sequence[View]) -> None:
        if views is not self._filled_with:
            block = _block([view.clip_from_world for view in views])
            for number, view in enumerate(views):
                f = view.frustum
                spread = [
                    [(f.right - f.left) / 2, 0, (f.right + f.left) / 2],
                    [0, (f.up - f.down) / 2, (f.up + f.down) / 2],
                    [0, 0, -1],
                ]
                block[8 + 4 * number : 11 + 4 * number, :3] = view.pose.matrix[:3, :3] @ spread
                block[16 + number, :3] = view.pose.position
            self._fill(views, block)
        GL.glBindBufferBase(GL.GL_UNIFORM_BUFFER, 0, self._buffer.name)

    def bind_matrix(self, clip_from_world: Array) -> None:
        """One view, for depth alone."""
        if clip_from_world is not self._filled_with:
            self._fill(clip_from_world, _block([clip_from_world]))
        GL.glBindBufferBase(GL.GL_UNIFORM_BUFFER, 0, self._buffer.name)

    def _fill(self, source: object, block: Array) -> None:
        self._filled_with = source
        self._buffer.fill(block)


def _block(clip_from_world: Sequence[Array]) -> Array:
    block = np.zeros((19, 4), np.float32)
    block[: 4 * len(clip_from_world)] = np.concatenate(clip_from_world)
    block[18].view(np.int32)[0] = len(clip_from_world)
    return block
