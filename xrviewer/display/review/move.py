"""The Move tool: places any prim by hand or by axis handles, with snapping. A ghost shows where it will go."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from xrviewer.display.renderers.overlay import Overlay, Rgba
from xrviewer.display.session.session import Session
from xrviewer.shared.geometry.shapes import box_corners
from xrviewer.shared.geometry.spatial import (
    NO_ROTATION,
    Array,
    Pose,
    Vector,
    Z,
    about,
    compose,
    euler_of,
    from_euler,
    length,
    rotate,
    turn_between,
)
from xrviewer.shared.protocol.messages import PrimDescription, Reply

from .anchors import Anchors
from .axis_handles import AxisHandle, add_handles, handle_under
from .measure import along_axes
from .tool import Commands, Pointer, add_label

_GHOST: Rgba = (0.2, 0.9, 0.5, 0.75)
_REFRESH_SECONDS = 0.2
_CLICK_ANGLE, _CLICK_MOVE = 0.02, 0.01  # A press that turns [rad] and moves [m] less than this only selects.
_SETTLE = 0.08  # A prim settles on a surface that is this near to its underside [m].
_MOST_PARTS = 64  # The instances whose boxes stand for a prim's underside, the lowest first.


@dataclass
class Snapping:
    """What a move snaps to. A step of 0 is none."""

    grid: float = 0.01
    """[m]"""
    angle: float = 15.0
    """[degrees]"""
    onto_surfaces: bool = True


@dataclass(eq=False)
class _Drag:
    """A press that is moving the selection."""

    start: Pointer
    handle: AxisHandle | None
    origin: Pose | None = None
    """Where the prim's origin was displayed, once the source has said."""
    target: Pose | None = None


class MoveTool:
    """The tool that moves the selection. Its numbers can also be typed on the panel."""

    def __init__(self, session: Session, anchors: Anchors) -> None:
        self._session, self._anchors, self.snapping = session, anchors, Snapping()
        self._description = PrimDescription("", ())
        self._asked: tuple[object, float] | None = (None, 0.0)
        """What was last asked about and when, or None while the answer is awaited."""
        self._drag: _Drag | None = None
        self._pointed_at: AxisHandle | None = None

    @property
    def hint(self) -> str:
        """What to do next."""
        return self._session.client.status.unavailable.get("move") or "Drag a prim, or its arrows and rings"

    @property
    def commands(self) -> Commands:
        """None, as the source answers `move`."""
        return {}

    @property
    def description(self) -> PrimDescription | None:
        """The source's latest description of the selection."""
        return self._description if self._description.path == self._session.selection.path else None

    def use(self, pointer: Pointer | None) -> None:
        """Select what is pressed on, unless that is in the selection, and move it when the press ends."""
        drag, origin, head = self._drag, self._origin(), self._session.interactor.world_head.position
        if pointer is None:
            self.put_down()
        elif drag and pointer.press.down:
            drag.origin = drag.origin or origin
            drag.target = (drag.origin and self._target(drag, drag.origin, pointer)) or drag.target
        elif drag:
            self._drag = None
            if drag.target:
                position, path = drag.target.position - self._offset(), self._session.selection.path
                request = self._session.client.request_from_hands
                request("move", path=path, position=position, orientation=drag.target.orientation)
        else:
            self._pointed_at = handle_under(pointer, origin.position, head) if origin else None
            if pointer.press.pressed:
                self._begin(pointer)
        self._refresh()

    def put_down(self) -> None:
        """Drop the ghost, and move nothing."""
        self._drag = self._pointed_at = None

    def draw_cursor(self, overlay: Overlay) -> None:
        """Add the handles and, during a drag, the ghost with how far it has gone."""
        drag, origin, head = self._drag, self._origin(), self._session.interactor.world_head.position
        if origin and drag and drag.origin and drag.target:
            overlay.previews.append((self._session.selection.instances, _GHOST, drag.target @ origin.inverse()))
            degrees = math.degrees(length(turn_between(drag.origin.orientation, drag.target.orientation)))
            text = along_axes(drag.target.position - drag.origin.position)
            add_label(overlay, text + f"  {degrees:.0f}°" * (degrees > 0.5), drag.target.position, head)
            origin = drag.target
        if origin and (drag is None or drag.handle):
            add_handles(overlay, origin.position, head, self._pointed_at)

    def _begin(self, pointer: Pointer) -> None:
        selection, hit = self._session.selection, pointer.hit
        if not (self._pointed_at or (hit and hit.instance in selection.instances)):
            selection.path = self._session.scene_view.path_of(hit)
        self._drag = _Drag(pointer, self._pointed_at) if selection.path else None

    def _refresh(self) -> None:
        session = self._session
        subject = session.selection.path, session.review_state
        if (
            subject[0]
            and self._asked
            and (self._asked[0] != subject or session.clock() > self._asked[1] + _REFRESH_SECONDS)
        ):

            def arrive(reply: Reply) -> None:
                self._asked = subject, session.clock()
                self._description = (
                    reply.result if isinstance(reply.result, PrimDescription) else PrimDescription("", ())
                )

            self._asked = None
            session.client.request_from_hands("describe", arrive, path=subject[0])

    def _offset(self) -> Vector:
        scene_view, instances = self._session.scene_view, self._session.selection.instances
        return np.asarray(scene_view.layout.offsets[scene_view.replica.instances.partition[instances].max(initial=-1)])

    def _origin(self) -> Pose | None:
        """Where the selection's origin is displayed now, if it can be moved."""
        scene_view, description = self._session.scene_view, self.description
        if not (description and description.origin):
            return None
        body = scene_view.replica.body_index.get(description.path)
        return description.origin.moved(self._offset()) if body is None else scene_view.body_pose(body)

    def _target(self, drag: _Drag, origin: Pose, pointer: Pointer) -> Pose | None:
        start, snapping, step = drag.start, self.snapping, math.radians(self.snapping.angle)
        turned = length(turn_between(start.aim.orientation, pointer.aim.orientation))
        is_steady = (
            turned < _CLICK_ANGLE and length(pointer.aim.position - start.aim.position) < _CLICK_MOVE * start.scale
        )
        if is_steady and drag.target is None:
            return None
        if handle := drag.handle:
            before, now = handle.reading(start), handle.reading(pointer)
            if before is None or now is None:
                return None
            if handle.turns:
                return Pose(
                    origin.position,
                    compose(about(handle.axis, float(_rounded(now - before, step))), origin.orientation),
                )
            along = origin.position @ handle.axis
            return origin.moved((_rounded(along + now - before, snapping.grid) - along) * handle.axis)
        assert start.hit
        before_pose, now_pose = (each.grip if start.is_near else each.aim for each in (start, pointer))
        carry, turn = now_pose @ before_pose.inverse(), NO_ROTATION
        if start.is_near:  # Along a ray, a prim would tilt with every move of the hand, so only the rings turn it.
            turn = from_euler(_rounded(euler_of(carry.orientation), step))
        position = carry.apply(start.hit.point) + rotate(turn, origin.position - start.hit.point)
        target = Pose(_rounded(position, snapping.grid), compose(turn, origin.orientation))
        return self._settled(target, start.scale) if snapping.onto_surfaces else target

    def _settled(self, target: Pose, scale: float) -> Pose:
        """Raise or lower a target so that the selection rests on the highest surface near its underside, if any."""
        scene_view, instances, origin = self._session.scene_view, self._session.selection.instances, self._origin()
        if not (len(instances) and origin):
            return target
        shift, replica, reach = (target @ origin.inverse()).matrix, scene_view.replica, _SETTLE * scale
        lowest = instances[scene_view.extents.now(instances)[:, 0, 2].argsort()[:_MOST_PARTS]].tolist()
        placed = (
            (shift @ self._anchors.matrix(each), replica.trees[replica.instances.mesh.item(each)]) for each in lowest
        )
        corners = np.concatenate([box_corners(*tree.box) @ matrix[:3, :3].T + matrix[:3, 3] for matrix, tree in placed])
        low, high = corners.min(axis=0), corners.max(axis=0)
        feet = low + (high - low) * np.array([(0.5, 0.5, 0), *((x, y, 0) for x in (0.1, 0.9) for y in (0.1, 0.9))])
        heights = [
            height for foot in feet if (height := self._ground(foot + reach * Z, 2 * reach, instances)) is not None
        ]
        return target.moved((max(heights) - low[2]) * Z) if heights else target

    def _ground(self, above: Vector, depth: float, own: Array) -> float | None:
        """Return the height of the first surface within `depth` [m] below a point that is not the selection's own."""
        start, end = above, above - depth * Z
        while start[2] > end[2] and (hit := self._session.scene_view.rays.cast(np.array([start, end]))):
            if hit.instance not in own:
                return float(hit.point[2])
            start = hit.point - 1e-5 * Z if hit.distance > 1e-5 else start - 1e-3 * Z
        return None


def _rounded(value: Array | float, step: float) -> Array:
    return np.round(np.divide(value, step)) * step if step else np.asarray(value)
