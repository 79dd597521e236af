"""Forward kinematics and Jacobians of a part of a robot, and damped least squares on them.

Newton's IK solves for a whole model, and compiles kernels for each new robot. A hand needs one step a frame for a few
joints. So this works outwards from the pose that the simulation has now, as a product of exponentials, which also
makes it the same for every solver and for a robot whose base moves.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from xrviewer.shared.geometry.spatial import Array, Vector, about, compose, rotate
from xrviewer.source.physics.engine import PhysicsEngine
from xrviewer.source.physics.joint_axes import JointAxis

_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).transpose(0, 2, 1)  # v @ this, summed, is the matrix of v x.


def axes_above(axes: Sequence[JointAxis], body: int) -> list[JointAxis]:
    """Return those of an articulation's axes that move a body, from the root outwards."""
    parents = {joint.child: joint.parent for joint in axes[0].articulation.tree} if axes else {}
    lineage = {body}
    while body in parents:
        lineage.add(body := parents[body])
    return [axis for axis in axes if axis.joint.child in lineage]


class Kinematics:
    """The motion of some points on a robot as a function of the positions of the `free` axes among those given."""

    def __init__(self, engine: PhysicsEngine, axes: list[JointAxis], points: list[tuple[int, Vector]]) -> None:
        """`axes` run from the root outwards. Each point is a body and a position in its frame."""
        self._engine, self._axes, self._points = engine, axes, points
        by_index = {axis.index: axis for axis in axes}
        self.free = [axis for axis in axes if axis.leader == axis.index or axis.leader not in by_index]
        """The axes that mimic none of the others."""
        self.lower, self.upper = np.array([(a.dof.lower, a.dof.upper) for a in self.free]).reshape(-1, 2).T
        self._coupling = np.array(
            [[1.0 if a is f else a.multiplier * (a.leader == f.index) for f in self.free] for a in axes]
        ).reshape(len(axes), len(self.free))
        self._is_angular = np.array([axis.dof.angular for axis in axes], bool)
        self._moves = np.array([[a in axes_above(axes, body) for a in axes] for body, _ in points], bool)
        self._tips = [int(np.flatnonzero(row).max(initial=-1)) for row in self._moves]
        self._parents = [
            max((n for n in range(number) if axes[n] in axes_above(axes, axis.joint.child)), default=-1)
            for number, axis in enumerate(axes)
        ]
        self.measure()

    def measure(self) -> None:
        """Take the simulation's present pose. `positions` then has the free axes', and `pivots` every axis's place."""
        engine, joint_q = self._engine, self._engine.state.joint_q.numpy()
        self.positions: Array = joint_q[[axis.coordinate for axis in self.free]].astype(float)
        self._directions, self.pivots = np.empty((2, len(self._axes), 3))
        joint = None
        for number, axis in reversed(list(enumerate(self._axes))):
            if axis.joint is not joint:
                joint = axis.joint
                frame = engine.pose(joint.child) @ joint.child_frame
                orientation = frame.orientation
            self._directions[number], self.pivots[number] = rotate(orientation, axis.dof.axis), frame.position
            if axis.dof.angular:  # A joint's earlier axes do not turn with its later ones.
                orientation = compose(orientation, about(axis.dof.axis, -float(joint_q[axis.coordinate])))
        self._frames = np.array([engine.pose(body).matrix for body, _ in self._points])
        self._frames[:, :3, 3] = [engine.pose(body).apply(point) for body, point in self._points]

    def evaluate(self, positions: Array) -> tuple[Array, Array]:
        """Return the points' frames in the world, [n, 4, 4], and their Jacobians, [n, 6, free], linear rows first."""
        changes, is_angular = self._coupling @ (positions - self.positions), self._is_angular[:, None]
        angles, crosses = (changes * self._is_angular)[:, None, None], np.tensordot(self._directions, _CROSS, 1)
        moves = np.tile(np.eye(4), (len(changes) + 1, 1, 1))  # The last stands for what no axis moves.
        turns = moves[:-1, :3, :3]
        turns += np.sin(angles) * crosses + (1 - np.cos(angles)) * crosses @ crosses
        slides = self._directions * changes[:, None] * ~is_angular
        moves[:-1, :3, 3] = self.pivots - np.matvec(turns, self.pivots) + slides
        for number, parent in enumerate(self._parents):
            moves[number] = moves[parent] @ moves[number]
        frames = moves[self._tips] @ self._frames
        directions, pivots = np.matvec(turns, self._directions), np.matvec(turns, self.pivots) + moves[:-1, :3, 3]
        linear = np.where(is_angular, np.cross(directions, frames[:, None, :3, 3] - pivots), directions)
        columns = np.concatenate([linear, np.broadcast_to(directions * is_angular, linear.shape)], axis=2)
        return frames, (columns * self._moves[:, :, None]).transpose(0, 2, 1) @ self._coupling

    def first_point_at(self, positions: Array) -> Array:
        """Return where the first point is, [n, 3], for each of many sets of the free axes' positions, [n, free]."""
        changes = self._coupling @ (positions - self.positions).T
        points = np.tile(self._frames[0, :3, 3:], len(positions))
        for number in reversed(np.flatnonzero(self._moves[0])):
            direction, change = self._directions[number], changes[number]
            if self._is_angular[number]:
                crossing = np.tensordot(direction, _CROSS, 1)
                sideways = crossing @ (points - self.pivots[number, :, None])
                points += np.sin(change) * sideways + (1 - np.cos(change)) * (crossing @ sideways)
            else:
                points += direction[:, None] * change
        return points.T

    def improved(self, positions: Array, jacobian: Array, errors: Array, damping: float) -> Array:
        """Return the positions after one step of damped least squares, within the joints' limits."""
        gradient = jacobian.T @ errors
        is_free = ~(((positions <= self.lower) & (gradient < 0)) | ((positions >= self.upper) & (gradient > 0)))
        usable = jacobian * is_free
        step = np.linalg.solve(usable.T @ usable + damping * np.eye(len(positions)), gradient * is_free)
        return np.asarray((positions + step).clip(self.lower, self.upper))
