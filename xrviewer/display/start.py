"""Finds a place to stand: on the floor, in free space, facing the content."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from xrviewer.interactions.interactor import STANDING_EYE_HEIGHT
from xrviewer.interactions.queries import SceneQueries
from xrviewer.interactions.rig import along
from xrviewer.interactions.spatial import Array, Pose, Vector, Z, facing, length, vector
from xrviewer.interactions.teleport import has_head_room, is_walkable

from .layout import enclosing

_BEARINGS = np.radians([0, 25, -25, 60, -60, 90, -90, 135, -135, 180])
_LIFE_SIZES = (0.8, 60.0)  # Content smaller or larger than this [m] is first shown scaled to fit.


@dataclass(frozen=True, eq=False)
class Start:
    eye: Pose
    floor: float
    scale: float = 1.0
    """The rig's, if a standing person's eyes are to be at `eye`."""


def at_camera(camera: Pose, scene: SceneQueries) -> Start:
    ground = _ground_under(camera.position, scene)
    return Start(camera, camera.position[2] - STANDING_EYE_HEIGHT if ground is None else ground[2])


def facing_content(boxes: Array, scene: SceneQueries, *, of_bodies: bool) -> Start:
    """`boxes` bound what there is to look at, [n, 2, 3]."""
    low, high = enclosing(_without_ground(boxes))
    centre, size = (low + high) / 2, float((high - low).max())
    if not size:
        return Start(Pose(vector(0, -2, STANDING_EYE_HEIGHT), facing(vector(0, 1, -0.3))), 0.0)
    # A place to walk about in stays life size however large it is, and so does anything that can be picked up.
    is_place = len(boxes) > 20 or high[2] - low[2] < size / 10
    smallest, largest = _LIFE_SIZES
    scale = (
        1.0
        if of_bodies
        else size / smallest
        if size < smallest
        else size / 3
        if size > largest and not is_place
        else 1.0
    )
    height = STANDING_EYE_HEIGHT * scale
    if scale < 1:
        height *= 0.6  # Bending over it.
    candidates = []
    for closeness in (1.0, 0.5, 0.25, 0.1):
        for bearing in _BEARINGS:
            back = -along(bearing)
            depth, width = np.abs(back) @ (high - low), np.abs(back[[1, 0, 2]]) @ (high - low)
            reach = depth / 2 + max(
                0.6 * width, 0.7 * (high[2] - low[2]), 0.75 * (high[2] - max(low[2], 0) - height), 0.7 * scale
            )
            spot = centre + back * reach * closeness
            spot[2] = low[2] + height
            ground = _ground_under(spot, scene)
            eye = (vector(spot[0], spot[1], min(low[2], 0.0)) if ground is None else ground) + height * Z
            start = Start(Pose(eye, facing(centre - eye)), eye[2] - height, height / STANDING_EYE_HEIGHT)
            is_free = ground is not None and has_head_room(ground, height, scale, scene)
            if is_free and _sees(eye, low, high, scene):
                return start
            candidates.append((not is_free, len(candidates), start))
    return min(candidates)[2]


def over(box: Array, floor: float) -> Start:
    """Large enough to see all of `box` laid out like a model at one's feet."""
    size = float(np.ptp(box, axis=0)[:2].max())
    scale = max(size / 3.0, 1.0)
    centre = box.mean(axis=0)
    eye = vector(centre[0], box[0, 1] - max(0.75 * scale, 0.3 * size), floor + STANDING_EYE_HEIGHT * scale)
    return Start(Pose(eye, facing(centre - eye)), floor, scale)


def _without_ground(boxes: Array) -> Array:
    """A slab that is much wider than all that stands on it is not what the person came to see."""
    sizes = np.ptp(boxes, axis=1)
    is_slab = sizes[:, 2] < 0.12 * sizes[:, :2].min(axis=1)
    rest = np.ptp(enclosing(boxes[~is_slab]), axis=0).max()
    return boxes[~(is_slab & (sizes[:, :2].min(axis=1) > 1.5 * rest))] if rest else boxes


def _ground_under(point: Vector, scene: SceneQueries) -> Vector | None:
    hit = scene.cast(np.array([point, point - 1e4 * Z]))
    return hit.point if hit and is_walkable(hit) else None


def _sees(eye: Vector, low: Vector, high: Vector, scene: SceneQueries) -> bool:
    hit = scene.cast(np.array([eye, (low + high) / 2]))
    return hit is None or length(hit.point - hit.point.clip(low, high)) < 0.05 * math.dist(low, high)
