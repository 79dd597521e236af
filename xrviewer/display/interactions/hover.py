"""What one hand is at, or pointing at."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from xrviewer.shared.geometry.spatial import Pose, Vector, length
from xrviewer.shared.protocol.rig import Rig

from .grab import FAR_REACH, NEAR_REACH
from .hands import HandInput
from .queries import Hit, SceneQueries

_STEADY_MOVE, _STEADY_TURN = 0.01, 0.01  # The most that a steady hand moves [m] and turns [rad] in a frame.


class Hover:
    """The surface that one hand is at or pointing at.

    Searching the scene is the costliest thing that a hand does. So steady hands take turns at it, and a search waits
    until its result is read, which is usually for the overlay, when the GPU is already drawing the scene.
    """

    def __init__(self) -> None:
        self.found: Hit | None = None
        """The result of the last search that has been done."""
        self.found_near = False
        """Whether `found` is at the grip, not along the ray."""
        self._last_aim: Pose | None = None
        self._pending: tuple[SceneQueries, Vector, Pose, float] | None = None

    @property
    def hit(self) -> Hit | None:
        """The surface as of the last update."""
        if self._pending:
            (scene, grip, aim, scale), self._pending = self._pending, None
            near = scene.touch(grip, NEAR_REACH * scale)
            self.found = near or scene.cast(np.array([aim.position, aim.position + FAR_REACH * scale * aim.forward]))
            self.found_near = near is not None
        return self.found

    def clear(self) -> None:
        """Forget the hit, so that the next update searches."""
        self.found = self._last_aim = self._pending = None

    def update(self, hand: HandInput, rig: Rig, scene: SceneQueries, *, has_turn: bool) -> None:
        """Ask for a search of the scene, unless the hand is steady, presses nothing and does not have the turn."""
        before, aim = self._last_aim, rig.pose(hand.aim.pose)
        self._last_aim = aim
        if has_turn or hand.has_press or before is None or not _is_steady(before, aim, rig.scale):
            self._pending = scene, rig.point(hand.grip.pose.position), aim, rig.scale
        elif (hit := self.hit) and not self.found_near:  # The end of the ray keeps up with the hand.
            self.found = replace(hit, point=aim.position + hit.distance * aim.forward)


def _is_steady(before: Pose, now: Pose, scale: float) -> bool:
    moved, turned = length(now.position - before.position), 2 * length(now.orientation - before.orientation)
    return moved < _STEADY_MOVE * scale and turned < _STEADY_TURN
