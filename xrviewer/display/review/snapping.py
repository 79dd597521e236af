"""Snaps a point on a mesh to its nearest corner or sharp edge."""

from __future__ import annotations

import math
from weakref import WeakKeyDictionary

import numpy as np

from xrviewer.display.scene.mesh_tree import MeshTree
from xrviewer.shared.geometry.spatial import Array, Vector

_SHARP = math.cos(math.radians(25))
_features: WeakKeyDictionary[MeshTree, tuple[Array, Array]] = WeakKeyDictionary()


def snap(tree: MeshTree, matrix: Array, point: Vector, radius: float) -> tuple[Vector, str]:
    """Return a corner within `radius` [m] of a point, or else a point of an edge, or else the point, and which it is.

    `matrix` takes the mesh to the world, [4, 4].
    """
    if tree not in _features:
        _features[tree] = _find_features(tree.vertices[:, :3], tree.triangles)
    corners, edges = (each @ matrix[:3, :3].T + matrix[:3, 3] for each in _features[tree])
    spans = edges[:, 1] - edges[:, 0]
    shares = np.vecdot(point - edges[:, 0], spans) / np.vecdot(spans, spans).clip(1e-24)
    for kind, candidates in (("corner", corners), ("edge", edges[:, 0] + shares.clip(0, 1)[:, None] * spans)):
        if len(distances := np.linalg.norm(candidates - point, axis=1)) and distances.min() < radius:
            return candidates[distances.argmin()], kind
    return point, "surface"


def _find_features(vertices: Array, triangles: Array) -> tuple[Array, Array]:
    """Return a mesh's corners, [n, 3], and its edges that are sharp or have a face on only one side, [m, 2, 3]."""
    _, firsts, numbers = np.unique(
        (vertices + np.float32(0)).view("V12").ravel(), return_index=True, return_inverse=True
    )
    points, triangles = vertices[firsts].astype(float), numbers[triangles]
    normals = np.cross(*(points[triangles[:, 1:].T] - points[triangles[:, 0]]))
    sizes = np.linalg.norm(normals, axis=1)
    has_area = sizes > 1e-6 * np.median(sizes)
    triangles, normals = triangles[has_area], normals[has_area] / sizes[has_area, None]
    ends = np.sort(np.stack([triangles, np.roll(triangles, 1, axis=1)], axis=2).reshape(-1, 2))
    order = np.lexsort(ends.T)
    ends, normals = ends[order], normals[order // 3]
    is_smooth = (ends[1:] == ends[:-1]).all(axis=1) & (np.abs(np.vecdot(normals[1:], normals[:-1])) > _SHARP)
    edges = np.unique(ends[~(np.append(is_smooth, False) | np.append(False, is_smooth))[: len(ends)]], axis=0)
    # At a corner, sharp edges end, meet or turn. Along one that runs on, the two directions cancel.
    directions = points[edges[:, 1]] - points[edges[:, 0]]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    pull = np.zeros_like(points)
    np.add.at(pull, edges.T, np.stack([directions, -directions]))
    is_corner = (np.bincount(edges.ravel(), minlength=len(points)) > 2) | (np.vecdot(pull, pull) > 2 - 2 * _SHARP)
    return points[is_corner], points[edges]
