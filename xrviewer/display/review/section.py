"""The Section tool: a plane that a hand holds and places, and that cuts away all that is on one side of it."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from xrviewer.display.renderers.overlay import Overlay, Rgba
from xrviewer.display.scene.view_filter import Plane
from xrviewer.display.session.session import Session
from xrviewer.shared.geometry.spatial import Pose, Vector, facing, length, unit
from xrviewer.shared.protocol.commands import Rejected

from .tool import Commands, Pointer, point_of

_OUTLINE: Rgba = (1.0, 0.45, 0.1, 1.0)
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])
_SNAP = math.cos(math.radians(12))
_AHEAD, _INSIDE = 0.3, 0.02  # How far a new plane is from a hand that points at nothing, and behind a surface [m].


class SectionTool:
    """The tool that places the user's own section plane."""

    hint = "Press and hold to place the plane"

    def __init__(self, session: Session) -> None:
        self._session = session
        self._held: Pose | None = None
        """The plane's pose in the frame of the hand that holds it. It faces the side that stays."""

    @property
    def plane(self) -> Plane | None:
        """The section plane, if there is one."""
        return self._session.scene_view.filter.section

    @property
    def commands(self) -> Commands:
        """The handler of `section`."""
        return {"section": self._section}

    def use(self, pointer: Pointer | None) -> None:
        """Put the plane across the ray at what is pressed on, and carry it with the hand until that lets go."""
        if not (pointer and pointer.press.down):
            self._held = None
            return
        if pointer.press.pressed:
            distance = length(pointer.hit.point - pointer.aim.position) if pointer.hit else _AHEAD * pointer.scale
            self._held = Pose(np.array([0, 0, -distance - _INSIDE * pointer.scale]))
        if self._held:
            pose = pointer.aim @ self._held
            self._set(Plane(pose.position, _snapped(-pose.forward)))

    def put_down(self) -> None:
        """Leave the plane where it is."""
        self._held = None

    def draw_cursor(self, overlay: Overlay) -> None:
        """Add a square in the plane, with an arrow towards the side that is cut away."""
        if plane := self.plane:
            size, drawn = 0.2 * length(plane.point - self._session.interactor.world_head.position), Overlay()
            axes = Pose(orientation=facing(plane.normal)).matrix[:3, :2]
            drawn.line(plane.point + size * _SQUARE @ axes.T, -0.0018, _OUTLINE)
            drawn.segments(plane.point, plane.point + 0.4 * size * plane.normal, -0.004, _OUTLINE, end_radius=0.0)
            overlay.show_through(drawn)

    def _section(self, point: object = None, normal: object = None) -> None:
        if point is None and normal is None:
            self._set(None)
            return
        origin, direction = point_of(point, "point"), point_of(normal, "normal")
        if length(direction) < 1e-9:
            raise Rejected("normal must not be zero. It points to the side that is cut away.")
        self._set(Plane(origin, unit(direction)))

    def _set(self, plane: Plane | None) -> None:
        scene_view = self._session.scene_view
        scene_view.filter = replace(scene_view.filter, section=plane)


def _snapped(normal: Vector) -> Vector:
    """Return a unit vector, or the world's axis that it is nearly along. One that is nearly level is made level."""
    if np.abs(normal).max() > _SNAP:
        return np.asarray(normal.round() + 0.0)
    return unit(normal * (1, 1, 0)) if length(normal[:2]) > _SNAP else normal
