"""Finds where solid hands are about to touch bodies."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from xrviewer.shared.geometry.spatial import Array, length, pose_matrices
from xrviewer.shared.protocol.input import SolidHand
from xrviewer.shared.protocol.messages import FRAME
from xrviewer.shared.protocol.physics import WORLD, Collider, PhysicsDescription
from xrviewer.shared.protocol.scene import SHARED

from .engine import PhysicsEngine
from .surface_distance import bounding_radius, surface_distance

_MARGIN = 0.01  # A ball that will come this near to a surface in a frame gets a contact [m].
_ARRIVED_INSIDE, _SUNK = 0.004, 0.015  # How deep a hand may first be found in a body, and a ball's centre go [m].
_JUMP = 0.05  # A hand that is this far from where its velocity led has been teleported [m].
_TOP_SPEED = 4.0  # [m/s]
_LONGEST_GUESS, _STALE = 0.04, 0.25  # How far a late hand is moved on, and when it is given up [s].
_CONTACTS_A_BODY = 8


class SolidHands:
    """The maker of each frame's hand contacts.

    A hand passes through a body that it finds itself inside, after a teleport or a grab, until it has come out again.
    """

    def __init__(self, engine: PhysicsEngine) -> None:
        self._engine = engine
        self._description: PhysicsDescription | None = None
        self._places: dict[int, Array] = {}
        self._is_solid: dict[tuple[int, int], bool] = {}
        """For each hand and body that were near each other in the last frame, whether the hand pushes it."""

    def before_step(self, hands: Sequence[SolidHand], description: PhysicsDescription, age: float, pace: float) -> None:
        """Set the contacts of the coming frame, which ends `age` [s] after the hands were measured."""
        places, was_solid, rows = self._places, self._is_solid, list[Array]()
        self._places, self._is_solid = {}, {}
        for hand in hands if age < _STALE else ():
            balls = hand.balls.astype(float)
            speed = max(float(np.linalg.norm(balls[:, 4:], axis=1).max()), 1e-9)
            balls[:, :3] += balls[:, 4:] * (min(max(age, 0.0), _LONGEST_GUESS) - FRAME * pace)
            balls[:, 4:] *= min(1 / pace, _TOP_SPEED / speed)
            place = self._places[hand.number] = balls[0, :3]
            has_jumped = length(place - places.get(hand.number, place + 1)) > _JUMP + 4 * FRAME * speed
            for body, contacts in self._contacts(balls, hand.partition, description).items():
                overlaps, key = contacts[:, -1], (hand.number, body)
                if has_jumped or not was_solid.get(key):
                    self._is_solid[key] = overlaps.max() <= (0 if key in was_solid else _ARRIVED_INSIDE)
                else:
                    self._is_solid[key] = (overlaps - contacts[:, 10]).max() < _SUNK
                if self._is_solid[key]:
                    rows.append(contacts[np.argsort(-overlaps)[:_CONTACTS_A_BODY], :-1])
        self._engine.hand_contacts.set(np.concatenate(rows) if rows else np.empty((0, 0)), self._engine.h)

    def _contacts(self, balls: Array, partition: int, description: PhysicsDescription) -> dict[int, Array]:
        """Return, by body, the rows of a `HandContact` with each one's overlap after it."""
        engine, found = self._engine, dict[int, list[Array]]()
        colliders, bodies, reaches, partitions = self._dynamic_colliders(description)
        middle = balls[:, :3].mean(axis=0)
        spread = (np.linalg.norm(balls[:, :3] - middle, axis=1) + balls[:, 3]).max() + _MARGIN + 2 * _TOP_SPEED * FRAME
        is_near = np.linalg.norm(engine.poses[bodies, :3] - middle, axis=1) < reaches + spread
        for index in np.flatnonzero(is_near & ((partitions == partition) | (partitions == SHARED))).tolist():
            collider, body = colliders[index], int(bodies[index])
            local = collider.pose.matrix[:3]
            world = pose_matrices(engine.poses[body, None])[0] @ collider.pose.matrix
            centres = (balls[:, :3] - world[:, 3]) @ world[:, :3]
            distances, normals = surface_distance(collider, centres)
            closing = np.linalg.norm(balls[:, 4:] - engine.twists[body, :3], axis=1)
            if (close := distances - balls[:, 3] < _MARGIN + 1.5 * FRAME * closing).any():
                points = (centres - distances[:, None] * normals) @ local[:, :3].T + local[:, 3]
                columns = np.full(len(balls), engine.links[body]), points, normals @ local[:, :3].T, balls
                found.setdefault(body, []).append(np.column_stack([*columns, balls[:, 3] - distances])[close])
        return {body: np.concatenate(parts) for body, parts in found.items()}

    def _dynamic_colliders(self, description: PhysicsDescription) -> tuple[list[Collider], Array, Array, Array]:
        """Return the dynamic bodies' colliders, and each one's body, reach from that body's origin, and partition."""
        if description is not self._description:
            owners = description.bodies
            colliders = [c for c in description.colliders if c.body != WORLD and not owners[c.body].kinematic]
            bodies, partitions = np.array([(c.body, owners[c.body].partition) for c in colliders], int).reshape(-1, 2).T
            reaches = np.array([length(each.pose.position) + bounding_radius(each) for each in colliders])
            self._description, self._colliders = description, (colliders, bodies, reaches, partitions)
        return self._colliders
