"""Converts Newton's meshes, colours and textures to the protocol's."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from xrviewer.shared.geometry import shapes
from xrviewer.shared.geometry.polygons import area_vectors, smooth_normals
from xrviewer.shared.geometry.spatial import Array
from xrviewer.source.physics.runtime import newton

_CREASE = 0.8  # The cosine of the angle between a face and its corner's normal, beyond which the corner is sharp.


def linear(colours: ArrayLike, opacities: ArrayLike = 1.0) -> Array:
    """Convert Newton's sRGB colours to linear RGBA, [n, 4]."""
    rgb = np.nan_to_num(np.reshape(colours, (-1, 3))).clip(0, 1) ** 2.2
    return np.column_stack([rgb, np.broadcast_to(np.clip(opacities, 0, 1), len(rgb))]).astype(np.float32)


def pixels(texture: Any) -> Array | None:
    """Load a texture, given as a file's name or an image, in the layout of `Texture.pixels`."""
    if (image := newton.utils.load_texture(texture)) is None:
        return None
    image = newton.utils.normalize_texture(image, flip_vertical=True, require_channels=True)
    return np.pad(image, ((0, 0), (0, 0), (0, 4 - image.shape[2])), constant_values=255)


def digest(array: Array | None) -> Hashable:
    """Return a key that only arrays with equal content share."""
    return None if array is None else (array.shape, array.dtype.str, hashlib.sha256(array.ravel().data).digest())


def unit_normals(points: Array, triangles: Array) -> Array:
    """Return a smooth unit normal for each point, [n, 3]."""
    normals = smooth_normals(points, triangles)
    return np.asarray(normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-30))


def shape_of(mesh: Any) -> shapes.Shape:
    """Convert a `newton.Mesh`. If it has no normals, its curves are smoothed and its creases kept."""
    points, triangles, normals = mesh.vertices, mesh.indices.reshape(-1, 3).astype(np.uint32), mesh.normals
    if normals is None:
        normals, areas = unit_normals(points, triangles), area_vectors(points, triangles)
        agreement = np.einsum("ijk,ik->ij", normals[triangles], areas)
        normals[triangles[agreement < _CREASE * np.linalg.norm(areas, axis=1, keepdims=True)]] = 0
    return shapes.pack(points, normals, 0.0 if mesh.uvs is None else mesh.uvs), triangles


def terrain(field: Any) -> Any:
    """Convert a `newton.Heightfield` to a `newton.Mesh`."""
    heights = field.min_z + field.data * (field.max_z - field.min_z)
    return newton.Mesh.create_heightfield(
        heights.T, extent_x=2 * field.hx, extent_y=2 * field.hy, ground_z=field.min_z, compute_inertia=False
    )
