"""The balls that stand for an open hand or a controller, when it is to push bodies."""

from __future__ import annotations

import numpy as np

from xrviewer.shared.geometry.spatial import Vector, length
from xrviewer.shared.protocol.input import Side, SolidHand, TrackedHand
from xrviewer.shared.protocol.rig import Rig

from .hand_control import HandControl

_CONTROLLER = np.array(
    [
        *((x, -0.008, z, 0.018) for x in (-0.016, 0.016) for z in (0.014, 0.046)),
        (0, -0.035, 0.07, 0.019),
        (0, -0.058, 0.105, 0.017),
    ]
)
"""Centres in the frame of its aim, and radii [m]. Its top is flat, so that it can carry things."""
_HELD_APART = 0.15  # The mouse aims from the eye, further than this from its controller, and pushes nothing [m].


def solid_hand(control: HandControl, side: Side, rig: Rig, offset: Vector, partition: int) -> SolidHand | None:
    """Return a hand's balls in the world, less a partition's display offset, or None if it is closed or busy."""
    hand = control.hand
    if not (hand and hand.tracked) or hand.grab.down or control.teleop or control.has_tool or control.touch.point:
        return None
    if isinstance(hand.device, TrackedHand):
        centres, radii = hand.device.joints[:, :3], hand.device.radii
    elif length(hand.aim.pose.position - hand.grip.pose.position) < _HELD_APART:
        centres = _CONTROLLER[:, :3] @ hand.aim.pose.matrix[:3, :3].T + hand.aim.pose.position
        radii = _CONTROLLER[:, 3]
    else:
        return None
    motion, centres = rig.motion(hand.grip), rig.points(centres)
    velocities = motion.velocity + np.cross(motion.spin, centres - motion.pose.position)
    return SolidHand(side.value, partition, np.column_stack([centres - offset, radii * rig.scale, velocities]))
