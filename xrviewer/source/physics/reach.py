"""Finds where a robot's link can go, by sampling its joints' ranges."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from xrviewer.shared.geometry.spatial import ZERO, Array, length
from xrviewer.shared.protocol.review import Reach

from .engine import PhysicsEngine
from .joint_axes import JointAxis
from .teleop.kinematics import Kinematics

_SAMPLES, _CELLS, _MARGIN = 200_000, 49, 2  # With an odd count, a flat region lies in the middle of its cells.
_ENDLESS_SLIDE = 1.0  # How far each way a slide with no limits is taken to go [m].
_AT_A_LIMIT = 0.05  # The share of the samples at each end of a range, where the edge of the reach often lies.
_ON_THE_AXIS = 1e-3  # [m]


def reach_of(engine: PhysicsEngine, axes: list[JointAxis], body: int) -> Reach:
    """Return the cells that a body's origin can be in, from where its robot's base is now. Nothing collides.

    `axes` are those that move it. If its origin is on the axis of its only hinge, its centre of mass stands in.
    """
    points = _sample(Kinematics(engine, axes, [(body, ZERO)]))
    if length(np.ptp(points, axis=0)) < _ON_THE_AXIS:
        points = _sample(Kinematics(engine, axes, [(body, engine.centres_of_mass[body])]))
    low, high = points.min(axis=0), points.max(axis=0)
    cell = max(float((high - low).max()), _ON_THE_AXIS) / (_CELLS - 2 * _MARGIN)
    corner = (low + high - _CELLS * cell) / 2
    is_reached = np.zeros((_CELLS,) * 3, bool)
    is_reached[tuple(((points - corner) / cell).astype(int).T)] = True
    return Reach(tuple(corner.tolist()), cell, is_reached | ndimage.binary_closing(is_reached))


def _sample(kinematics: Kinematics) -> Array:
    half = np.array([np.pi if axis.dof.angular else _ENDLESS_SLIDE for axis in kinematics.free])
    low = np.where(np.isfinite(kinematics.lower), kinematics.lower, kinematics.positions - half)
    high = np.where(np.isfinite(kinematics.upper), kinematics.upper, kinematics.positions + half)
    shares = np.random.default_rng(0).uniform(-_AT_A_LIMIT, 1 + _AT_A_LIMIT, (_SAMPLES, len(half))).clip(0, 1)
    return kinematics.first_point_at(low + shares * (high - low))
