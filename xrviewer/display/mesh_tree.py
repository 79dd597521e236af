"""Rays at one mesh, through Embree. A large mesh's tree would take frames to build, so it grows leaf by leaf."""

from __future__ import annotations

from typing import Any

import numpy as np
from embreex import mesh_construction, rtcore, rtcore_scene

from xrviewer.interactions.spatial import Array

_DEVICE = rtcore.EmbreeDevice()
_LEAF, _BOXED = 1024, 32  # Triangles in a leaf, and in each of the boxes that say whether a ray comes near it.


class MeshTree:
    def __init__(self, vertices: Array, triangles: Array) -> None:
        self.vertices, self._triangles = vertices, triangles
        self._leaves: dict[int, Any] = {}
        self._boxes: tuple[Array, Array] | None = None
        if len(triangles) > _LEAF:
            corners = np.ascontiguousarray(vertices[:, :3].T).take(triangles.ravel(), axis=1)
            firsts = np.arange(0, triangles.size, 3 * _BOXED)
            low, high = (extreme.reduceat(corners, firsts, axis=1).T for extreme in (np.minimum, np.maximum))
            self._boxes = (low + high) / 2, (high - low) / 2 + 1e-5 * np.abs([low, high]).max()

    def intersect(self, starts: Array, steps: Array) -> tuple[Array, Array]:
        """For each ray: how many steps away the hit is, or infinity, and the outward normal there."""
        distances, normals = np.full(len(starts), np.inf), np.zeros((len(starts), 3))
        leaves = [0]
        if self._boxes:
            enter, leave = slabs(*self._boxes, starts, steps)
            boxes = np.flatnonzero((np.maximum(enter, 0) <= leave).any(axis=1))
            leaves = np.unique(boxes * _BOXED // _LEAF).tolist()
        for leaf in leaves:
            found = self._leaf(leaf).run(starts.astype(np.float32), steps.astype(np.float32), output=1)
            is_nearer = (found["primID"] >= 0) & (found["tfar"] < distances)
            distances[is_nearer], normals[is_nearer] = found["tfar"][is_nearer], found["Ng"][is_nearer]
        return distances, normals

    def _leaf(self, number: int) -> Any:
        if number not in self._leaves:
            used, local = np.unique(self._triangles[number * _LEAF : (number + 1) * _LEAF], return_inverse=True)
            leaf = self._leaves[number] = rtcore_scene.EmbreeScene(_DEVICE, robust=True)
            mesh_construction.TriangleMesh(leaf, self.vertices[used, :3], local.reshape(-1, 3).astype(np.int32))
        return self._leaves[number]


def slabs(centres: Array, halves: Array, starts: Array, steps: Array) -> tuple[Array, Array]:
    """After how many steps each ray's line enters each box, and leaves it: [boxes, rays]. A miss leaves first."""
    paces = 1 / np.where(steps == 0, 1e-30, steps)
    middles, spans = (centres[:, None] - starts) * paces, halves[:, None] * np.abs(paces)
    return (middles - spans).max(axis=2), (middles + spans).min(axis=2)
