"""The spectator's camera, which follows a head smoothly and keeps the horizon level."""

from __future__ import annotations

import math

from xrviewer.shared.geometry.spatial import Pose, Y, facing, slerp

FOV = math.radians(85)
_SMOOTHING = 0.25  # [s]


def followed(camera: Pose | None, head: Pose, dt: float) -> Pose:
    """Return the camera's pose `dt` seconds later.

    Both are in tracking space. That lets a teleport cut, where a glide would make those who watch ill.
    """
    before, blend = camera or head, 1 - math.exp(-dt / _SMOOTHING)
    orientation = slerp(before.orientation, facing(head.forward, Y), blend)
    return Pose(before.position + blend * (head.position - before.position), orientation)
