"""Finds the least distance between two sets of triangles.

FCL finds it exactly, but holds Python's lock while it builds a tree. So each mesh is cut into small runs, and only the
runs whose boxes could hold the answer are ever given to it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import fcl
import numpy as np

from xrviewer.shared.geometry.spatial import Array, Vector

_RUN = 512  # Triangles.
_ROUNDING = 1e-6  # [m]


@dataclass(frozen=True, eq=False)
class Gap:
    """The nearest points of two things, in the world."""

    a: Vector
    b: Vector

    @property
    def distance(self) -> float:
        """How far apart the points are [m]."""
        return math.dist(self.a, self.b)


class Surface:
    """Triangles that are carried by some frames, such as bodies'."""

    def __init__(self, meshes: list[tuple[Array, Array, Array]]) -> None:
        """Each mesh has a frame of its own. It is vertices, triangles, and the matrix to that frame, [3, 4]."""
        self._meshes = meshes
        self._objects: dict[int, tuple[Array, Any]] = {}

    @classmethod
    def point(cls, position: Vector) -> Surface:
        """A surface that is one point."""
        return cls([(position + 1e-8 * np.eye(3), np.array([[0, 1, 2]]), np.eye(4)[:3])])

    def boxes(self, frames: Array) -> tuple[Array, Array]:
        """The centres and half sizes of the runs' boxes in the world, given each frame's matrix, [n, 3, 4]."""
        owners, _, centres, halves = self._runs
        turns = frames[owners, :, :3]
        return np.matvec(turns, centres) + frames[owners, :, 3], np.matvec(np.abs(turns), halves)

    def travel(self, frames: Array, others: Array) -> Array:
        """A bound on how far any point is from where `frames` put it, in each of `others`, [times, n, 3, 4]."""
        owners, _, centres, halves = self._runs
        radii = np.zeros(len(self._meshes))
        np.maximum.at(radii, owners, np.linalg.norm(np.abs(centres) + halves, axis=1))
        change = others - frames
        moves = np.linalg.norm(change[..., 3], axis=-1) + np.linalg.norm(change[..., :3], axis=(-2, -1)) * radii
        return np.asarray(moves.max(axis=1))

    def placed(self, run: int, frames: Array) -> Any:
        """FCL's object for a run, where its frame is."""
        owner, first = self._runs[0][run], self._runs[1][run]
        linear, (vertices, triangles, matrix) = frames[owner, :, :3], self._meshes[owner]
        # FCL's frames are rigid, so what an animation scales is stretched first.
        is_rigid = np.abs(linear.T @ linear - np.eye(3)).max() < 1e-5 and np.linalg.det(linear) > 0
        stretch = np.eye(3) if is_rigid else linear
        if run not in self._objects or (self._objects[run][0] != stretch).any():
            corners = (
                vertices[triangles[first : first + _RUN].ravel(), :3] @ matrix[:, :3].T + matrix[:, 3]
            ) @ stretch.T
            model = fcl.BVHModel()
            model.beginModel(len(corners), len(corners) // 3)
            model.addSubModel(corners, np.arange(len(corners)).reshape(-1, 3))
            model.endModel()
            self._objects[run] = stretch, fcl.CollisionObject(model)
        self._objects[run][1].setTransform(fcl.Transform(linear if is_rigid else np.eye(3), frames[owner, :, 3]))
        return self._objects[run][1]

    @cached_property
    def _runs(self) -> tuple[Array, Array, Array, Array]:
        """Each run's mesh and first triangle, and the centre and half size of its box in that mesh's frame."""
        parts = []
        for owner, (vertices, triangles, matrix) in enumerate(self._meshes):
            corners, firsts = (vertices[:, :3] @ matrix[:, :3].T)[triangles.ravel()], np.arange(0, len(triangles), _RUN)
            low, high = (extreme.reduceat(corners, 3 * firsts) + matrix[:, 3] for extreme in (np.minimum, np.maximum))
            parts.append((np.full(len(firsts), owner), firsts, (low + high) / 2, (high - low) / 2))
        owners, firsts, centres, halves = map(np.concatenate, zip(*parts, strict=True))
        return owners, firsts, centres, halves


def least_gap(a: Surface, frames_a: Array, b: Surface, frames_b: Array) -> Gap | None:
    """Return the nearest points of two surfaces, which are one point if they cross, or None if one is not shown."""
    (centres_a, halves_a), (centres_b, halves_b) = a.boxes(frames_a), b.boxes(frames_b)
    if len(centres_a) > len(centres_b):
        gap = least_gap(b, frames_b, a, frames_a)
        return gap and Gap(gap.b, gap.a)

    def bounds(run: int) -> Array:
        apart = np.abs(centres_b - centres_a[run]) - halves_b - halves_a[run]
        return np.where(halves_b.any(axis=1) & halves_a[run].any(), np.linalg.norm(apart.clip(0), axis=1), np.inf)

    nearest, least, best = np.array([bounds(run).min() for run in range(len(centres_a))]), math.inf, None
    for run in nearest.argsort().tolist():
        if nearest[run] >= least - _ROUNDING:
            break
        lower, placed = bounds(run), a.placed(run, frames_a)
        for other in lower.argsort().tolist():
            if lower[other] >= least - _ROUNDING:
                break
            request, result = fcl.DistanceRequest(enable_nearest_points=True), fcl.DistanceResult()
            if (distance := fcl.distance(placed, b.placed(other, frames_b), request, result)) < least:
                on_a, on_b = result.nearest_points
                least, best = max(distance, 0.0), Gap(on_a, on_b if distance > 0 else on_a)
    return best
