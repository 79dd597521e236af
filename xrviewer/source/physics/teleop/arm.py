"""Moves a link towards a target through the drives of the joints above it."""

from __future__ import annotations

from collections.abc import Container

import numpy as np

from xrviewer.shared.geometry.spatial import (
    ZERO,
    Array,
    Pose,
    length,
    limited,
    quaternion_of,
    turn_between,
    turned,
)
from xrviewer.shared.protocol.messages import FRAME
from xrviewer.source.physics.engine import PhysicsEngine
from xrviewer.source.physics.joint_axes import JointAxis
from xrviewer.source.physics.joint_drives import JointDrives
from xrviewer.source.physics.joint_loads import JointLoads

from .kinematics import Kinematics

# The link is aimed no further than this from where it is, so a blocked or stretched arm stays calm [m], [rad].
_MOST_LEAD, _MOST_TURN = 0.03, 0.3
_LEVER = 0.04  # What a radian of error weighs, so that position wins on an arm that cannot have both [m].
_LEAST_DAMPING, _DAMPING_A_METRE = 2e-4, 0.3  # It grows with the error, as an unreachable target would cause chatter.
_ITERATIONS = 3
_STUCK, _RESTART = 0.01, 0.4  # With more error [m], joints at their limits are also tried this far inside [rad].
_SMOOTHING = 0.03  # Of the joints' wanted velocities [s].
_LONGEST_LAG = 0.25  # [s]
_TRIM_RATE = 4.0  # How fast a steady error, as from friction or a payload, is taken up [1/s].
_QUICK = 0.2  # That rate is halved at this speed of the joints [rad/s].
_SETTLING = 0.3  # The time constant with which a speed is forgotten [s].


class Arm:
    """The controller of one link's pose. Its drives' targets lead the wanted pose by what their lag and sag will be."""

    def __init__(self, engine: PhysicsEngine, drives: JointDrives, axes: list[JointAxis], body: int) -> None:
        self._engine, self._drives, self._body = engine, drives, body
        self._kinematics = Kinematics(engine, axes, [(body, ZERO)])
        self.axes = self._kinematics.free
        self._is_moving = False
        self._detour: Array | None = None

    def rest(self) -> None:
        """Leave the drives' targets as they are, and start from the pose that the arm has when it next follows."""
        self._is_moving, self._detour = False, None

    def follow(self, target: Pose, frozen: Container[JointAxis]) -> None:
        """Set the drives' targets for the coming frame. The `frozen` axes belong to another arm too, and stay still."""
        kinematics, axes = self._kinematics, self.axes
        self._drives.add_servos(axes)
        kinematics.measure()
        stiffness, damping, targets = self._drives.gains_and_targets(axes)
        loads = JointLoads(self._engine, axes[0].articulation)
        sag = np.array([loads.holding(axis) for axis in axes]) / stiffness
        if not self._is_moving:
            self._wanted, self._velocities = kinematics.positions, np.zeros(len(axes))
            self._recent_speed = 0.0
            self._trim, self._is_moving = targets - kinematics.positions - sag, True
        is_ours = np.array([axis not in frozen for axis in axes])
        change = self._solve(self._within_reach(target), is_ours) - self._wanted
        change /= max((np.abs(change) / [FRAME * axis.top_speed for axis in axes]).max(), 1.0)
        most_trim = np.array([loads.greatest(axis) + axis.friction for axis in axes]) / stiffness
        self._integrate(self._wanted - kinematics.positions, most_trim)
        self._wanted = self._wanted + change
        self._velocities += (change / FRAME - self._velocities) * FRAME / (FRAME + _SMOOTHING)
        lead = np.minimum(damping / stiffness, _LONGEST_LAG) * self._velocities
        rows = zip(axes, (self._wanted + lead + sag + self._trim).tolist(), strict=True)
        self._drives.steer({axis: value for axis, value in rows if axis not in frozen})

    def _integrate(self, errors: Array, most_trim: Array) -> None:
        """Take up steady errors. The error just after a quick move is the arm's inertia, and would cause windup."""
        self._recent_speed = max(length(self._velocities), self._recent_speed * (1 - FRAME / _SETTLING))
        rate = _TRIM_RATE / (1 + (self._recent_speed / _QUICK) ** 2)
        self._trim = (self._trim + rate * FRAME * errors).clip(-most_trim, most_trim)

    def _within_reach(self, target: Pose) -> Pose:
        now = self._engine.pose(self._body)
        turn = limited(turn_between(now.orientation, target.orientation), _MOST_TURN)
        position = now.position + limited(target.position - now.position, _MOST_LEAD)
        return Pose(position, turned(now.orientation, turn))

    def _solve(self, aim: Pose, is_ours: Array) -> Array:
        """A joint at its limit can be a local minimum, as a straight elbow is. So a start inside it is tried too."""
        (positions, miss), kinematics = self._descend(self._wanted, aim, is_ours), self._kinematics
        inwards = is_ours * ((positions <= kinematics.lower) * 1.0 - (positions >= kinematics.upper))
        start, self._detour = self._detour, None
        if miss > _STUCK and (start is not None or inwards.any()):
            start = (
                (positions + _RESTART * inwards).clip(kinematics.lower, kinematics.upper) if start is None else start
            )
            other, other_miss = self._descend(start, aim, is_ours, 4 * _ITERATIONS)
            if other_miss < miss / 2:
                positions = self._detour = other
        return positions

    def _descend(self, positions: Array, aim: Pose, is_ours: Array, steps: int = _ITERATIONS) -> tuple[Array, float]:
        """Return better positions, and their error before the last step [m]."""
        weights = np.repeat([1, _LEVER], 3)
        for _ in range(steps):
            (frame,), (jacobian,) = self._kinematics.evaluate(positions)
            turn = turn_between(quaternion_of(frame[:3, :3]), aim.orientation)
            errors = weights * np.concatenate([aim.position - frame[:3, 3], turn])
            damping = _LEAST_DAMPING + _DAMPING_A_METRE * length(errors[:3])
            positions = self._kinematics.improved(positions, weights[:, None] * jacobian * is_ours, errors, damping)
        return positions, length(errors)
