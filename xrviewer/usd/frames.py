"""Between USD's matrices and rigid poses."""

from __future__ import annotations

import numpy as np
from pxr import Gf

from xrviewer.interactions.spatial import NO_ROTATION, Array, Pose, Quaternion, length, quaternion_of, unit, vector

from .stage import BadPrim


def is_usable(matrix: Array) -> bool:
    linear = matrix[:3, :3]
    return bool(np.isfinite(matrix).all() and abs(np.linalg.det(linear)) > 1e-9 * np.linalg.norm(linear, axis=0).prod())


def usable(matrix: Array) -> Array:
    if not is_usable(matrix):
        raise BadPrim("its transform is singular or not finite")
    return matrix


def rigid_part(matrix: Array) -> tuple[Pose, Array]:
    """The nearest pose, and the 3x3 stretch that comes before it. A mirror image is a stretch of negative X."""
    linear = np.nan_to_num(matrix[:3, :3])
    left, _, right = np.linalg.svd(linear * (-1 if np.linalg.det(linear) < 0 else 1, 1, 1))
    rotation = left @ right
    return Pose(np.nan_to_num(matrix[:3, 3]), quaternion_of(rotation)), rotation.T @ linear


def quaternion(authored: Gf.Quatf | None) -> Quaternion:
    """USD's fallback for some quaternions is zero, which means none."""
    q = NO_ROTATION if authored is None else vector(*authored.GetImaginary(), authored.GetReal())
    return unit(q) if length(q) > 1e-6 else NO_ROTATION
