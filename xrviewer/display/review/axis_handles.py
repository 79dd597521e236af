"""The three arrows and three rings by which a prim is moved along, and turned about, the world's axes."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from xrviewer.display.renderers.overlay import Overlay, Rgba
from xrviewer.shared.geometry.spatial import Array, Vector, length

from .measure import AXIS_COLOURS
from .tool import Pointer

_SIZE = 0.16  # An arrow's length over its distance from the head.
_PICK_ANGLE, _PICK_REACH = 0.014, 0.025  # [rad], [m]
_ACTIVE: Rgba = (1.0, 0.85, 0.1, 1.0)
_AXES = np.eye(3)
_ARC = np.linspace(0.12, math.pi / 2 - 0.12, 16)[:, None]
_SHAPES = np.array(
    [
        *(np.linspace(0.3, 1, len(_ARC))[:, None] * axis for axis in _AXES),
        *(0.7 * (np.cos(_ARC) * _AXES[axis - 2] + np.sin(_ARC) * _AXES[axis - 1]) for axis in range(3)),
    ]
)
"""The points of each arrow, and then of each quarter of a ring."""


@dataclass(frozen=True, eq=False)
class AxisHandle:
    """One arrow or ring at a prim's origin."""

    number: int
    centre: Vector
    is_touched: bool
    """Whether the hand is at it, rather than pointing at it."""

    @property
    def axis(self) -> Vector:
        """The world's axis that it moves along or turns about."""
        return np.asarray(_AXES[self.number % 3])

    @property
    def turns(self) -> bool:
        """Whether it is a ring."""
        return self.number >= 3

    def reading(self, pointer: Pointer) -> float | None:
        """How far along the axis [m] or round it [rad] the pointer is, or None if its ray cannot tell."""
        start = (pointer.grip if self.is_touched else pointer.aim).position - self.centre
        direction, slope = pointer.aim.forward, float(pointer.aim.forward @ self.axis)
        if not self.is_touched:
            if abs(slope) < 0.05 if self.turns else abs(slope) > 0.995:
                return None
            across = direction - slope * self.axis
            start = start - direction * (
                start @ self.axis / slope if self.turns else start @ across / (across @ across)
            )
        return (
            math.atan2(start[self.number % 3 - 1], start[self.number % 3 - 2])
            if self.turns
            else float(start @ self.axis)
        )


def handle_under(pointer: Pointer, centre: Vector, head: Vector) -> AxisHandle | None:
    """Return the handle that a hand is at, or else the one that it points at."""
    points = _points(centre, head)
    gaps = np.linalg.norm(points - pointer.grip.position, axis=2).min(axis=1)
    if gaps.min() < _PICK_REACH * pointer.scale and not pointer.is_mouse:
        return AxisHandle(int(gaps.argmin()), centre, is_touched=True)
    towards = points - pointer.aim.position
    cosines = (towards @ pointer.aim.forward / np.linalg.norm(towards, axis=2).clip(1e-9)).max(axis=1)
    return AxisHandle(int(cosines.argmax()), centre, False) if cosines.max() > math.cos(_PICK_ANGLE) else None


def add_handles(overlay: Overlay, centre: Vector, head: Vector, active: AxisHandle | None) -> None:
    """Add the handles at a point, with the one that is in use lit."""
    drawn = Overlay()
    for number, points in enumerate(_points(centre, head)):
        colour = _ACTIVE if active and active.number == number else AXIS_COLOURS[number % 3]
        if number < 3:
            drawn.segments(centre, points[-4], -0.0028, colour)
            drawn.segments(points[-4], points[-1], -0.009, colour, end_radius=-0.0005)
        else:
            drawn.line(points, -0.0025, colour)
    overlay.show_through(drawn)


def _points(centre: Vector, head: Vector) -> Array:
    """The handles' points, on the sides of the centre that face the head."""
    return np.asarray(centre + _SIZE * length(centre - head) * _SHAPES * np.where(head < centre, -1, 1))
