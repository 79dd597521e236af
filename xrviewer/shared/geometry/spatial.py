"""Vectors, rotations and poses. Quaternions are (x, y, z, w), and a pose points along its local -Z."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from msgspec import Struct, field
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Vector = NDArray[np.float64]
Quaternion = NDArray[np.float64]
POSE_PARTS = ("x", "y", "z", "qx", "qy", "qz", "qw")
"""The names of the numbers in a pose's row."""


def vector(*components: float) -> Vector:
    """A float64 array of the given numbers."""
    return np.array(components, np.float64)


ZERO = vector(0, 0, 0)
X, Y, Z = vector(1, 0, 0), vector(0, 1, 0), vector(0, 0, 1)
NO_ROTATION = vector(0, 0, 0, 1)


# These work on Python floats: for three components, NumPy's own functions cost ten times as much.
def length(v: Array) -> float:
    """The length of a vector."""
    return math.hypot(*v.tolist())


def unit(v: Array) -> Vector:
    """`v` scaled to length 1. A zero vector stays zero."""
    return v / (length(v) or 1.0)


def limited(v: Array, limit: float) -> Vector:
    """`v`, shortened to `limit` if it is longer."""
    return v * (limit / max(length(v), limit))


def cross(a: Array, b: Array) -> Vector:
    """The cross product of two 3-vectors."""
    (ax, ay, az), (bx, by, bz) = a.tolist(), b.tolist()
    return vector(ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)


def compose(a: Quaternion, b: Quaternion) -> Quaternion:
    """The rotation `b`, then `a`."""
    (ax, ay, az, aw), (bx, by, bz, bw) = a.tolist(), b.tolist()
    return vector(
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def conjugate(q: Quaternion) -> Quaternion:
    """The inverse of a unit quaternion."""
    x, y, z, w = q.tolist()
    return vector(-x, -y, -z, w)


def rotate(q: Quaternion, v: Array) -> Vector:
    """The vector `v` turned by the rotation `q`."""
    (x, y, z, w), (vx, vy, vz) = q.tolist(), v.tolist()
    tx, ty, tz = 2 * (y * vz - z * vy), 2 * (z * vx - x * vz), 2 * (x * vy - y * vx)
    return vector(vx + w * tx + y * tz - z * ty, vy + w * ty + z * tx - x * tz, vz + w * tz + x * ty - y * tx)


def about(axis: Vector, angle: float) -> Quaternion:
    """A rotation of `angle` [rad] about the unit vector `axis`."""
    return vector(*(axis * math.sin(angle / 2)).tolist(), math.cos(angle / 2))


TO_Z_UP = {"X": about(Y, -math.pi / 2), "Y": about(X, math.pi / 2), "Z": NO_ROTATION}
"""The rotation into the world from a space with each up axis."""


def turn_between(start: Quaternion, end: Quaternion) -> Vector:
    """The shortest turn from one orientation to another, as axis times angle [rad]."""
    q = compose(end, conjugate(start))
    return unit(q[:3]) * math.copysign(2 * math.atan2(length(q[:3]), abs(q[3])), q[3])


def turned(orientation: Quaternion, turn: Vector, times: float = 1.0) -> Quaternion:
    """An orientation after some multiple of a turn in the world, which is an axis times an angle [rad]."""
    return compose(about(unit(turn), length(turn) * times), orientation)


def slerp(start: Quaternion, end: Quaternion, fraction: float) -> Quaternion:
    """The orientation a fraction of the way along the shortest turn between two others."""
    turn = turn_between(start, end)
    return turned(start, turn, fraction)


def swing(start: Vector, end: Vector) -> Quaternion:
    """The smallest rotation that takes the direction `start` to the direction `end`."""
    a, b = unit(start), unit(end)
    if a @ b < -1 + 1e-9:
        return about(unit(cross(a, X if abs(a[0]) < 0.9 else Y)), math.pi)
    return unit(vector(*cross(a, b).tolist(), 1 + float(a @ b)))


def quaternion_of(rotation: Array) -> Quaternion:
    """The quaternion of a 3x3 rotation matrix."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation.tolist()
    # Each row is the quaternion times one of its own components; the largest is the best conditioned.
    rows = (
        (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    return unit(vector(*rows[max(range(4), key=lambda i: rows[i][i])]))


def from_euler(angles: Array) -> Quaternion:
    """The rotation that turns about the fixed X, Y and Z axes in that order [rad]."""
    return compose(about(Z, angles[2]), compose(about(Y, angles[1]), about(X, angles[0])))


def euler_of(q: Quaternion) -> Vector:
    """The angles for which `from_euler` gives a rotation [rad]."""
    m = Pose(ZERO, q).matrix
    if (level := math.hypot(m[0, 0], m[1, 0])) < 1e-6:  # X and Z are then the same axis.
        return vector(0, math.copysign(math.pi / 2, -m[2, 0]), math.atan2(-m[0, 1], m[1, 1]))
    return vector(math.atan2(m[2, 1], m[2, 2]), math.atan2(-m[2, 0], level), math.atan2(m[1, 0], m[0, 0]))


def facing(direction: Vector, up: Vector = Z) -> Quaternion:
    """The orientation whose -Z is `direction` and whose +Y is as near `up` as it can be."""
    back = -unit(direction)
    right = cross(up, back)
    right = unit(right) if length(right) > 1e-9 else X
    return quaternion_of(np.column_stack([right, cross(back, right), back]))


def pose_matrices(poses: Array) -> Array:
    """Rows of (position, quaternion), [n, 7], as matrices for column vectors, [n, 3, 4]."""
    return np.array(_matrix_entries(*np.ascontiguousarray(poses.T))).T.reshape(-1, 3, 4)


def _matrix_entries(px: Any, py: Any, pz: Any, x: Any, y: Any, z: Any, w: Any) -> list[Any]:
    """A pose's 3x4 matrix, row by row. The arguments are numbers, or arrays of them."""
    x2, y2, z2 = x + x, y + y, z + z
    xx, yy, zz, xy, yz, xz, xw, yw, zw = x * x2, y * y2, z * z2, x * y2, y * z2, x * z2, w * x2, w * y2, w * z2
    return [
        *(1 - yy - zz, xy - zw, xz + yw, px),
        *(xy + zw, 1 - xx - zz, yz - xw, py),
        *(xz - yw, yz + xw, 1 - xx - yy, pz),
    ]


class Pose(Struct, frozen=True, eq=False, tag="Pose"):
    """A position [m] and an orientation. `a @ b` puts `b`, which is in `a`'s frame, into `a`'s parent space."""

    position: Vector = field(default_factory=ZERO.copy)
    orientation: Quaternion = field(default_factory=NO_ROTATION.copy)

    @classmethod
    def from_row(cls, row: ArrayLike) -> Pose:
        """The pose of seven numbers: the position, then the quaternion."""
        numbers = np.array(row, dtype=np.float64)
        return cls(numbers[:3], numbers[3:])

    @property
    def row(self) -> Vector:
        """The pose as seven numbers: the position, then the quaternion."""
        return np.concatenate([self.position, self.orientation])

    @property
    def forward(self) -> Vector:
        """The direction in which the pose points, its local -Z."""
        x, y, z, w = self.orientation.tolist()
        return vector(-2 * (x * z + y * w), 2 * (x * w - y * z), 2 * (x * x + y * y) - 1)

    @property
    def matrix(self) -> Array:
        """The pose as a matrix for column vectors, [4, 4]."""
        entries = _matrix_entries(*self.position.tolist(), *self.orientation.tolist())
        return vector(*entries, 0.0, 0.0, 0.0, 1.0).reshape(4, 4)

    @property
    def is_valid(self) -> bool:
        """Whether the position is finite and the quaternion has unit length."""
        return math.isfinite(length(self.position)) and abs(length(self.orientation) - 1) < 0.01

    def apply(self, point: Array) -> Vector:
        """A point of the pose's own frame, in its parent space."""
        return self.position + rotate(self.orientation, point)

    def inverse(self) -> Pose:
        """The pose that undoes this one."""
        back = conjugate(self.orientation)
        return Pose(-rotate(back, self.position), back)

    def moved(self, offset: Array) -> Pose:
        """The pose shifted by `offset` in its parent space."""
        return Pose(self.position + offset, self.orientation)

    def __matmul__(self, local: Pose) -> Pose:
        return Pose(self.apply(local.position), compose(self.orientation, local.orientation))


class Motion(Struct, frozen=True, eq=False, tag="Motion"):
    """A pose with its velocity [m/s] and angular velocity [rad/s], both in the pose's parent space."""

    pose: Pose
    velocity: Vector = field(default_factory=ZERO.copy)
    spin: Vector = field(default_factory=ZERO.copy)

    def attached(self, local: Pose) -> Motion:
        """The motion of something that is fixed at `local` in this one's frame."""
        return self.carrying(self.pose @ local)

    def carrying(self, pose: Pose) -> Motion:
        """The motion of something that is at `pose` now, and is fixed to this."""
        return Motion(pose, self.velocity + cross(self.spin, pose.position - self.pose.position), self.spin)

    def transformed(self, by: Pose) -> Motion:
        """The motion in another space, in which this one's parent space stands still at `by`."""
        return Motion(by @ self.pose, rotate(by.orientation, self.velocity), rotate(by.orientation, self.spin))
