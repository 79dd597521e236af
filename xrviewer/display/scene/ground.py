"""Finds the ground of a scene, which gives way to the user's own floor or table in passthrough."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.scene import STATIC, Instances, Material

from .mesh_tree import MeshTree

_LEAST_WIDTH, _MOST_THICKNESS = 3.0, 0.1  # [m], and a share of the width.
_MOST_TRIANGLES = 512  # One with more is terrain, which is worth seeing.
_ABOVE_THE_LOWEST = 0.1  # [m]


def find_ground(instances: Instances, materials: Mapping[int, Material], trees: Mapping[int, MeshTree]) -> Array:
    """Say which instances are the added floor, or are the lowest of the static slabs that are wide and level."""
    is_ground = np.isin(instances.material, [key for key, material in materials.items() if material.is_floor])
    simple = {key: tree.box for key, tree in trees.items() if len(tree.triangles) <= _MOST_TRIANGLES}
    which = np.flatnonzero((instances.node == STATIC) & ~is_ground & np.isin(instances.mesh, list(simple)))
    boxes = np.zeros((max(simple, default=0) + 1, 2, 3), np.float32)
    boxes[list(simple)] = np.reshape(list(simple.values()), (-1, 2, 3))
    matrices, meshes = instances.matrix[which], instances.mesh[which]
    sizes = np.einsum("nij,nj->ni", np.abs(matrices[:, :, :3]), np.ptp(boxes, axis=1)[meshes])
    tops = np.vecdot(matrices[:, 2, :3], boxes.mean(axis=1)[meshes]) + matrices[:, 2, 3] + sizes[:, 2] / 2
    widths = np.minimum(sizes[:, 0], sizes[:, 1])
    is_slab = (widths >= _LEAST_WIDTH) & (sizes[:, 2] <= _MOST_THICKNESS * widths)
    # A slab that other things are under is a roof. The added floor, or the lowest slab, says where the ground is.
    level = min(tops[is_slab].min(initial=np.inf), instances.matrix[is_ground, 2, 3].min(initial=np.inf) + 0.25)
    is_ground[which[is_slab & (tops <= level + _ABOVE_THE_LOWEST)]] = True
    return is_ground
