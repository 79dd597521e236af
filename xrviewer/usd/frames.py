"""Between USD's matrices and rigid poses."""

from __future__ import annotations

import numpy as np
from pxr import Gf

from xrviewer.interactions.spatial import NO_ROTATION, Array, Pose, Quaternion, length, quaternion_of, unit, vector

from .stage import BadPrim


def square(matrices: Array) -> Array:
    """[n, 3, 4] as [n, 4, 4]."""
    return np.concatenate([matrices, np.broadcast_to([[0, 0, 0, 1.0]], (len(matrices), 1, 4))], axis=1)


def are_usable(matrices: Array) -> Array:
    """Which of [n, 4, 4] are finite and not singular."""
    sound: Array = np.all(np.isfinite(matrices), axis=(1, 2))
    linear = matrices[sound, :3, :3]
    sound[sound] = np.abs(np.linalg.det(linear)) > 1e-9 * np.linalg.norm(linear, axis=1).prod(axis=1)
    return sound


def is_usable(matrix: Array) -> bool:
    return bool(are_usable(matrix[None])[0])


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
