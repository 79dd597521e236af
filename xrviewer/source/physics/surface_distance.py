"""The distance from points to a convex collider's surface."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.physics import Collider, Polyhedron

_STEP = 1e-5  # [m]
_PROBES = np.vstack([np.zeros(3), _STEP * np.eye(3), -_STEP * np.eye(3)])


def bounding_radius(collider: Collider) -> float:
    """Return the radius of a ball about a collider's origin that holds it [m]."""
    if collider.polyhedron:
        return _hull(collider.polyhedron)[1]
    return float(collider.size[0] + collider.size[2] if collider.kind == "capsule" else np.linalg.norm(collider.size))


def surface_distance(collider: Collider, points: Array) -> tuple[Array, Array]:
    """Return the signed distance of each of some points in a collider's frame, [n, 3], and the outward normal."""
    distances = _distances(collider, points[:, None] + _PROBES)
    normals = distances[:, 1:4] - distances[:, 4:]
    return distances[:, 0], normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)


def _distances(collider: Collider, points: Array) -> Array:
    (radius, _, half), heights, across = collider.size, points[..., 2], np.linalg.norm(points[..., :2], axis=-1)
    if collider.polyhedron:  # Beyond an edge this is too small, which only makes the edge a little sharper.
        planes = _hull(collider.polyhedron)[0]
        return np.asarray((points @ planes[:, :3].T + planes[:, 3]).max(axis=-1))
    match collider.kind:
        case "sphere" | "capsule":
            beyond = np.abs(heights) - (half if collider.kind == "capsule" else 0)
            return np.asarray(np.hypot(across, beyond.clip(0)) - radius)
        case "cone":
            side = (2 * half * across + radius * (heights - half)) / np.hypot(2 * half, radius)
            return np.asarray(np.maximum(side, np.abs(heights) - half))
        case "cylinder":
            outside = np.stack([across - radius, np.abs(heights) - half], axis=-1)
        case _:
            outside = np.abs(points) - collider.size
    return np.asarray(np.linalg.norm(outside.clip(0), axis=-1) + outside.max(axis=-1).clip(max=0))


@lru_cache(maxsize=4096)
def _hull(polyhedron: Polyhedron) -> tuple[Array, float]:
    """Return the planes of a polyhedron's convex hull, [n, 4], and its bounding radius."""
    radius = float(np.linalg.norm(polyhedron.points, axis=1).max())
    try:
        return np.unique(ConvexHull(polyhedron.points).equations.round(7), axis=0), radius
    except QhullError:  # It is flat, and nothing touches it.
        return np.array([[0, 0, 0, 1e9]]), radius
