"""A model's bodies, colliders and joints as a `PhysicsDescription`, of all its worlds or of a few."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from xrviewer.shared.geometry import shapes
from xrviewer.shared.geometry.spatial import Array, Pose, Vector, X, swing, vector
from xrviewer.shared.protocol.physics import WORLD, Body, Collider, Dof, Joint, PhysicsDescription, Polyhedron
from xrviewer.shared.protocol.scene import Mobility
from xrviewer.source.physics.limits import NO_LIMIT
from xrviewer.source.physics.runtime import newton

from . import surfaces
from .axes import Axes
from .paths import ModelPaths

_Shape, _Joint = newton.GeoType, newton.JointType


def partitions_of(model: Any, worlds: Any) -> Array:
    """Convert world indices to partitions. A model of one world has no partitions."""
    return np.where(model.world_count > 1, worlds.numpy(), -1).astype(np.int32)


@dataclass(frozen=True, eq=False)
class ModelPart:
    """The description of some of a model's worlds, which numbers its bodies from 0, and where they are in the whole."""

    description: PhysicsDescription
    bodies: Array
    """The model's index of each of the description's bodies, in rising order."""
    joints: Array
    """The model's index of each of its joints."""
    dof_rows: Array
    """The row in the whole model's `PhysicsState.joints` of each of its degrees of freedom."""
    shapes: Array
    """The model's index of each of its colliders."""


class ModelPhysics:
    """A reader of a model's physics. Describing takes Python for each body, so a world is described only on request."""

    def __init__(self, model: Any, names: ModelPaths, axes: Axes, poses: Array) -> None:
        """`poses` are the bodies' starting poses in the world, [body_count, 7]."""
        self._model, self._names, self._axes, self._poses = model, names, axes, poses
        self.gravity: Vector = axes.vectors(model.gravity.numpy()[0]).astype(float)
        self.partitions = partitions_of(model, model.body_world)
        """Each body's partition."""
        body = self._body = _Columns(model, "body")
        joint = self._joint = _Columns(model, "joint")
        self._shape = _Columns(model, "shape")
        self._is_kinematic = (body.mass == 0) | (body.flags & int(newton.BodyFlags.KINEMATIC) != 0)
        self._is_described = (joint.type != _Joint.FREE) & joint.enabled.astype(bool)
        counts = np.where(joint.type == _Joint.DISTANCE, 1, joint.dof_dim.reshape(-1, 2).sum(axis=1))
        self._dof_counts = counts * (self._is_described & ~np.isin(joint.type, (_Joint.FIXED, _Joint.BALL, _Joint.ROD)))
        self._dof_joints = np.arange(model.joint_count).repeat(self._dof_counts)

    @property
    def joint_count(self) -> int:
        """How many joints the whole description has. It leaves out those that are free or disabled."""
        return int(self._is_described.sum())

    @property
    def centres_of_mass(self) -> Array:
        """Each body's centre of mass in its own frame [m], [body_count, 3]."""
        return np.asarray(self._body.com).reshape(-1, 3)

    @cached_property
    def whole(self) -> ModelPart:
        """The description of every world. Its bodies keep their numbers."""
        return self.describe(None)

    def dof_indices(self) -> tuple[Array, Array]:
        """Return where each of the whole description's degrees of freedom is in `joint_q` and in `joint_qd`."""
        joints = self._dof_joints
        numbers = np.arange(len(joints)) - joints.searchsorted(joints)
        return self._joint.q_start[joints] + numbers, self._joint.qd_start[joints] + numbers

    def mobilities(self) -> Array:
        """Return each body's `Mobility`, as the articulations of the whole description would give it."""
        groups, ends = self._groups, self._ends(is_tether=True)
        tethered = groups[ends[:, groups[ends[0]] != groups[ends[1]]]]
        anchored = np.concatenate([groups[-1:], groups[:-1][self._is_kinematic], tethered.ravel()])
        mobility = np.where(np.isin(groups[:-1], anchored), Mobility.ANCHORED, Mobility.FREE)
        return np.where(self._is_kinematic, Mobility.KINEMATIC, mobility).astype(np.int8)

    def jointed_to(self, body: int) -> list[int]:
        """Return a body and all the others that joints connect it to, directly or through the world."""
        return np.flatnonzero(self._groups[:-1] == self._groups[body]).tolist()

    def describe(self, worlds: Sequence[int] | None) -> ModelPart:
        """Describe some worlds and what belongs to none, or with None every world.

        A drive's damping there includes the passive damping. Only the whole lists the colliders that are filtered.
        """
        shape, joint = self._shape, self._joint

        def chosen(partitions: Array) -> Array:
            return np.ones(len(partitions), bool) if worlds is None else np.isin(partitions, [*worlds, -1])

        has_body = np.append(chosen(self.partitions), True)  # Index -1 is the world.
        bodies = np.flatnonzero(has_body[:-1])
        numbers = dict(zip([*bodies.tolist(), WORLD], [*range(len(bodies)), WORLD], strict=True))
        joints = np.flatnonzero(self._is_described & has_body[joint.parent] & has_body[joint.child])
        partitions = partitions_of(self._model, self._model.shape_world)
        collides = (shape.flags & int(newton.ShapeFlags.COLLIDE_SHAPES) != 0) & (shape.collision_group != 0)
        shapes = np.flatnonzero(collides & has_body[shape.body] & chosen(partitions))
        colliders = dict(self._colliders(shapes, partitions, numbers))
        place = {shape: index for index, shape in enumerate(colliders)}
        pairs = self._model.shape_collision_filter_pairs_array().tolist() if worlds is None else ()
        description = PhysicsDescription(
            list(self._bodies(bodies)),
            list(colliders.values()),
            list(self._joints(joints, numbers)),
            {(place[a], place[b]) for a, b in pairs if a in place and b in place},
            self.gravity,
        )
        dof_rows = np.flatnonzero(np.isin(self._dof_joints, joints))
        return ModelPart(description, bodies, joints, dof_rows, np.array(list(colliders), int))

    @cached_property
    def _groups(self) -> Array:
        """A number for each body and then for the world, which is equal for those that joints connect."""
        ends, count = self._ends(is_tether=False), self._model.body_count + 1
        graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(count, count))
        return np.asarray(connected_components(graph, directed=False)[1])

    def _ends(self, *, is_tether: bool) -> Array:
        """Return the parents and children of the distance joints, or of the others, [2, n]. The world comes last."""
        joint = self._joint
        chosen = self._is_described & ((joint.type == _Joint.DISTANCE) == is_tether)
        return np.asarray(np.stack([joint.parent, joint.child])[:, chosen] % (self._model.body_count + 1))

    def _bodies(self, indices: Array) -> Iterator[Body]:
        body = self._body
        for i, twist in zip(indices.tolist(), self._axes.vectors(body.qd[indices]).astype(float), strict=True):
            weight = float(body.mass[i]), body.com[i].astype(float), body.inertia[i].astype(float)
            pose, partition, is_kinematic = (
                Pose.from_row(self._poses[i]),
                int(self.partitions[i]),
                self._is_kinematic[i],
            )
            yield Body(self._names.bodies[i], pose, partition, bool(is_kinematic), *weight, twist[:3], twist[3:])

    def _colliders(self, indices: Array, partitions: Array, numbers: dict[int, int]) -> Iterator[tuple[int, Collider]]:
        shape, sources = self._shape, {id(self._model.shape_source[i]): self._model.shape_source[i] for i in indices}

        @cache
        def polyhedron(kind: int, source: int, *scale: float) -> Polyhedron:
            if kind == _Shape.ELLIPSOID:
                vertices, triangles = shapes.sphere(sides=12)
                return Polyhedron(vertices[:, :3] * scale, triangles)
            mesh = surfaces.terrain(sources[source]) if kind == _Shape.HFIELD else sources[source]
            return Polyhedron(mesh.vertices * (1.0 if kind == _Shape.HFIELD else scale), mesh.indices.reshape(-1, 3))

        for i in indices.tolist():
            kind, body, (x, y, z) = _Shape(shape.type[i]), numbers[shape.body[i]], shape.scale[i].tolist()
            pose = (self._axes.to_world if body == WORLD else Pose()) @ Pose.from_row(shape.transform[i])
            name: Any = kind.name.lower()
            size, solid = vector(x, y, z) if kind == _Shape.BOX else vector(x, x, y * (kind != _Shape.SPHERE)), None
            if kind in (_Shape.ELLIPSOID, _Shape.HFIELD, _Shape.MESH, _Shape.CONVEX_MESH):
                # Triangle meshes that move are too slow to collide.
                name = "mesh" if kind in (_Shape.HFIELD, _Shape.MESH) and body == WORLD else "hull"
                solid = polyhedron(kind, id(self._model.shape_source[i]), x, y, z)
            elif kind in (_Shape.NONE, _Shape.GAUSSIAN):
                continue
            surface = float(shape.material_mu[i]), float(shape.material_restitution[i]), int(shape.collision_group[i])
            yield (
                i,
                Collider(self._names.shapes[i], name, body, pose, size, solid, int(partitions[i]), 1000.0, *surface),
            )

    def _joints(self, indices: Array, numbers: dict[int, int]) -> Iterator[Joint]:
        joint = self._joint
        for i in indices.tolist():
            kind: Any = "ball" if joint.type[i] == _Joint.ROD else _Joint(joint.type[i]).name.lower()
            parent, child = numbers[joint.parent[i]], numbers[joint.child[i]]
            dofs = tuple(self._dof(i, number) for number in range(self._dof_counts[i]))
            to_parent = self._axes.to_world if parent == WORLD else Pose()
            frames = to_parent @ Pose.from_row(joint.X_p[i]), Pose.from_row(joint.X_c[i])
            if kind in ("revolute", "prismatic"):  # USD, which a recording is exported to, has no slanted axes.
                turn = Pose(orientation=swing(X, dofs[0].axis))
                frames, dofs = (frames[0] @ turn, frames[1] @ turn), (replace(dofs[0], axis=X),)
            yield Joint(
                self._names.joints[i], kind, parent, child, *frames, dofs, False, bool(joint.articulation[i] < 0)
            )

    def _dof(self, index: int, number: int) -> Dof:
        model, joint = self._model, self._joint
        target_start = joint.q_start if len(joint.target_q) == model.joint_coord_count else joint.qd_start
        i = joint.qd_start[index] + number
        lower, upper = float(joint.limit_lower[i]), float(joint.limit_upper[i])
        # A joint's path gets a number if a link has the same name, so its only axis keeps the name.
        label = model.joint_label[index].rpartition("/")[2] if sum(joint.dof_dim[index]) == 1 else ""
        return Dof(
            joint.axis[i].astype(float),
            bool(number >= joint.dof_dim[index, 0]),
            lower if lower > -newton.MAXVAL / 2 else -math.inf,
            upper if upper < newton.MAXVAL / 2 else math.inf,
            stiffness=float(joint.target_ke[i]),
            damping=float(joint.target_kd[i] + joint.damping[i]),
            target=float(joint.target_q[target_start[index] + number]),
            target_velocity=float(joint.target_qd[i]),
            max_force=float(joint.effort_limit[i]),
            armature=float(joint.armature[i]),
            max_velocity=float(joint.velocity_limit[i]) if joint.velocity_limit[i] < NO_LIMIT else math.inf,
            name=model.mjcf.dof_names[i] if hasattr(model, "mjcf") else label,
        )


class _Columns:
    """Host copies of the arrays of a model that share a prefix, such as `body_`. Each is read at its first use."""

    def __init__(self, model: Any, prefix: str) -> None:
        self._model, self._prefix = model, prefix

    def __getattr__(self, name: str) -> Any:
        column = vars(self)[name] = getattr(self._model, f"{self._prefix}_{name}").numpy()
        return column
