"""Composes the mirror's picture."""

from __future__ import annotations

import math
from dataclasses import replace

from xrviewer.display.graphics.target import Rectangle, Target, fitted
from xrviewer.display.graphics.views import View
from xrviewer.display.headsets.headset import Frame
from xrviewer.display.interactions.interactor import Interactor
from xrviewer.display.view_drawer import ViewDrawer
from xrviewer.shared.geometry.spatial import Pose, Y, facing, rotate

from .cameras import BOTH, LEFT, RIGHT, Cameras

_EYES = {LEFT: (0,), RIGHT: (1,), BOTH: (0, 1)}
_BARS = (0.0, 0.0, 0.0, 1.0)


class MirrorPicture:
    """The mirror's picture of the scene. It remembers which view is under each part of it, for picking."""

    def __init__(self, drawer: ViewDrawer, interactor: Interactor, cameras: Cameras) -> None:
        self._drawer, self._interactor, self._cameras = drawer, interactor, cameras
        self._target: Target | None = None
        self._own_view: Target | None = None
        self._panes: list[tuple[Rectangle, View | int]] = []
        self._eyes: tuple[View, ...] = ()

    def compose(self, frame: Frame, eyes: Target | None, size: tuple[int, int], left: int) -> Target:
        """Draw the chosen view into an image of the window's size, to the right of `left` [px]."""
        target = self._target = fitted(self._target, size)
        target.clear(_BARS)
        area = (left, 0, max(size[0] - left, 1), size[1])
        if eyes and self._cameras.chosen in _EYES:
            self._show_eyes(frame, eyes, _EYES[self._cameras.chosen], target, area)
        else:
            self._show_camera(target, area)
        return target

    def ray(self, x: float, y: float) -> Pose | None:
        """The world ray from the eye or the camera through a point of the window [px], if a view is there."""
        if not (self._panes and self._target):
            return None
        (left, bottom, width, height), view = self._panes[-1] if x >= self._panes[-1][0][0] else self._panes[0]
        if isinstance(view, int):  # An eye goes where the head has gone since it was drawn.
            view = replace(
                self._eyes[view], pose=self._interactor.rig.pose(self._interactor.head @ self._eyes[view].pose)
            )
        direction = view.direction((x - left) / width, 1 - (self._target.size[1] - y - bottom) / height)
        return Pose(view.pose.position, facing(direction, rotate(view.pose.orientation, Y)))

    def _show_eyes(self, frame: Frame, eyes: Target, which: tuple[int, ...], target: Target, area: Rectangle) -> None:
        to_head = self._interactor.head.inverse()
        self._eyes = tuple(replace(eye, pose=to_head @ eye.pose) for eye in frame.eyes)
        # An eye's pixels need not be square, so its shape comes from its frustum.
        frustum = frame.eyes[which[0]].frustum
        aspect = (frustum.right - frustum.left) / (frustum.up - frustum.down)
        width = round(min(area[2] / len(which), area[3] * aspect))
        height = round(width / aspect)
        left, bottom = area[0] + (area[2] - width * len(which)) // 2, (area[3] - height) // 2
        self._panes = []
        eye_width, eye_height = eyes.size[0] // 2, eyes.size[1]
        for number, eye in enumerate(which):
            pane = (left + number * width, bottom, max(width, 1), max(height, 1))
            self._panes.append((pane, eye))
            eyes.copy((eye * eye_width, 0, eye_width, eye_height), target, pane)
            self._drawer.fill_in_panel(frame.eyes[eye], target, pane)

    def _show_camera(self, target: Target, area: Rectangle) -> None:
        view, layout = self._cameras.view(area[2] / area[3])
        scale = self._drawer.quality.scale  # What the headset has had to give up, the mirror gives up too.
        own = self._own_view = fitted(self._own_view, (math.ceil(scale * area[2]), math.ceil(scale * area[3])))
        request = self._drawer.request([view])
        is_shared = layout is request.layout
        overlay = self._drawer.overlay(in_headset=False) if is_shared else None
        if overlay and not self._cameras.follows_user:
            self._drawer.feedback.add_head(overlay, view.pose.position)
        self._drawer.paint(replace(request, layout=layout), lambda: overlay, own)
        own.copy((0, 0, *own.size), target, area)
        self._panes = [(area, view)] if is_shared else []
