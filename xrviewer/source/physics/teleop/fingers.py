"""Finds the fingers at the end of an arm."""

from __future__ import annotations

import re
from dataclasses import dataclass

from xrviewer.shared.geometry.spatial import Vector, length
from xrviewer.source.physics.engine import PhysicsEngine
from xrviewer.source.physics.joint_axes import JointAxis

from .kinematics import axes_above

_LONGEST = 0.3  # Anything longer is a limb [m].
_JAW = re.compile("grip|jaw|finger|claw", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Finger:
    """A branch of a robot's tree: its axes from the palm outwards, and its tip as a body and a point in its frame."""

    axes: list[JointAxis]
    tip: tuple[int, Vector]


def finger_of(engine: PhysicsEngine, axes: list[JointAxis]) -> Finger:
    """Return the finger that has these axes. Its tip is on whatever is fixed furthest out on the last of them."""
    joint = axes[-1].joint
    pivot, centres = joint.child_frame.position, engine.centres_of_mass
    tips = [(joint.child, pivot + 2 * (centres[joint.child] - pivot))]
    for each in axes[0].articulation.tree:
        if each.kind == "fixed" and any(each.parent == body for body, _ in tips):
            tips.append((each.child, centres[each.child]))
    origin = engine.pose(joint.child).apply(pivot)
    return Finger(axes, max(tips, key=lambda tip: length(engine.pose(tip[0]).apply(tip[1]) - origin)))


def find_fingers(engine: PhysicsEngine, axes: list[JointAxis], body: int) -> list[Finger]:
    """Return the short branches at the first fork beyond the joints that move a body, given its robot's axes.

    With no fork, the last joint is a finger if its name says so.
    """
    chains = {axis: axes_above(axes[: number + 1], axis.joint.child) for number, axis in enumerate(axes)}
    trunk = axes_above(axes, body)
    while len(onward := [axis for axis, chain in chains.items() if chain[:-1] == trunk]) == 1:
        trunk = [*trunk, *onward]
    if not onward:
        is_jaw = trunk and trunk != axes_above(axes, body) and _JAW.search(trunk[-1].label)
        return [finger_of(engine, trunk[-1:])] if is_jaw else []
    fingers = [finger_of(engine, [axis for axis, chain in chains.items() if base in chain]) for base in onward]
    return [finger for finger in fingers if _length(engine, finger) < _LONGEST]


def palm_of(engine: PhysicsEngine, axes: list[JointAxis], body: int) -> int:
    """Return the link at the end of the arm if a body is part of one of its fingers, or else the body itself."""
    for axis in axes_above(axes, body)[1:]:
        fingers = find_fingers(engine, axes, axis.joint.parent)
        # A torso's only short branch is a neck.
        if any(finger.axes[0] is axis for finger in fingers) and (len(fingers) > 1 or _JAW.search(axis.label)):
            return axis.joint.parent
    return body


def _length(engine: PhysicsEngine, finger: Finger) -> float:
    joint, (body, point) = finger.axes[0].joint, finger.tip
    return length(engine.pose(body).apply(point) - engine.pose(joint.child).apply(joint.child_frame.position))
