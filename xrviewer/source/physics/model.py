"""Builds a Newton model from a `PhysicsDescription`, with one world for each partition."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from xrviewer.shared.geometry.spatial import Array, Pose, cross, length, rotate
from xrviewer.shared.protocol.physics import WORLD, Body, Collider, Dof, Joint, PhysicsDescription, Polyhedron
from xrviewer.shared.protocol.scene import SHARED

from .articulations import Articulation
from .body_forces import BodyForces
from .limits import NO_LIMIT
from .runtime import newton, wp
from .solvers.adapter import SolverAdapter

_BARE_MASS, _BARE_RADIUS = 1.0, 0.05  # For a body with no collider and no authored mass.


@dataclass(frozen=True, eq=False)
class BuiltModel:
    """A `newton.Model`, with the scene's description and the indices that relate the two."""

    model: Any
    description: PhysicsDescription
    articulations: list[Articulation]
    links: Array
    """Newton's index for each of the description's bodies. Newton orders them by world."""
    joints: dict[Joint, int]
    """Newton's index for each joint in an articulation's tree."""
    free_joints: dict[int, int]
    """The index of the free joint of each root body that an animation may move."""
    shapes: Array
    """Newton's index for each of the description's colliders."""

    @cached_property
    def starts(self) -> Array:
        """Where each of Newton's joints begins in `joint_q` and in `joint_qd`, [joint_count + 1, 2]."""
        return np.stack([self.model.joint_q_start.numpy(), self.model.joint_qd_start.numpy()], axis=1)

    @cached_property
    def body_forces(self) -> BodyForces:
        """The forces that stand for the bodies' authored damping and gravity scales."""
        return BodyForces(self.model, [self.description.bodies[body] for body in np.argsort(self.links)])

    def place_at_start(self, state: Any) -> None:
        """Make a new state's bodies agree with its joints, and put in the joint state that the scene authors."""
        newton.eval_ik(self.model, state, state.joint_q, state.joint_qd)
        dofs = [dof for joint in self.description.joints for dof in joint.dofs]
        columns = np.array([(dof.position, dof.velocity) for dof in dofs], float).reshape(-1, 2).T  # None becomes NaN.
        for array, indices, authored in zip((state.joint_q, state.joint_qd), self.dof_indices(), columns, strict=True):
            if (given := (indices >= 0) & ~np.isnan(authored)).any():
                values = array.numpy()
                values[indices[given]] = authored[given]
                array.assign(values)
        newton.eval_fk(self.model, state.joint_q, state.joint_qd, state)

    def dof_indices(self) -> Array:
        """Return where each of the description's degrees of freedom is in `joint_q` and `joint_qd`, [2, n].

        A joint that closes a loop has no coordinates, and gets -1.
        """
        built = {(joint.path, frozenset((joint.parent, joint.child))): joint for joint in self.joints}
        rows = []
        for authored in self.description.joints:
            joint = built.get((authored.path, frozenset((authored.parent, authored.child))), authored)
            # Newton puts linear axes first, and a joint that was reversed has its axes in the opposite order.
            slots = np.argsort(np.argsort([dof.angular for dof in joint.dofs], kind="stable"))
            for slot in slots[:: 1 if joint.child == authored.child else -1]:
                rows.append(self.starts[self.joints[joint]] + slot if joint in self.joints else (-1, -1))
        return np.array(rows, int).reshape(-1, 2).T


def _transform(pose: Pose) -> Any:
    return wp.transform(*pose.row.tolist())


def _likeness(collider: Collider) -> object:
    placing = np.concatenate([collider.size, collider.pose.row]).round(9).astype(np.float32) + 0
    return collider.kind, collider.polyhedron, collider.density, placing.tobytes()


class DescriptionBuilder:
    """Fills a `newton.ModelBuilder` from a `PhysicsDescription`."""

    def __init__(self, description: PhysicsDescription) -> None:
        self._description = description
        self._builder = newton.ModelBuilder(gravity=tuple(description.gravity.tolist()))
        self._links = {WORLD: -1}
        self._shapes: dict[int, int] = {}
        self._joints: dict[Joint, int] = {}
        self._free_joints: dict[int, int] = {}
        self._meshes: dict[Polyhedron, Any] = {}
        self._weights: dict[object, tuple[Any, Any, Any]] = {}
        self._colliders: defaultdict[int, list[int]] = defaultdict(list)
        for index, collider in enumerate(description.colliders):
            self._colliders[collider.body].append(index)

    def build(self, articulations: list[Articulation], solver: type[SolverAdapter], device: str) -> BuiltModel:
        """Add every body, collider and joint, and finalize the model for a solver. Call it once."""
        description, builder = self._description, self._builder
        statics, moving = defaultdict(list), defaultdict(list)
        for index in self._colliders[WORLD]:
            statics[description.colliders[index].partition].append(index)
        for articulation in articulations:
            root = description.bodies[articulation.bodies[0]]
            # Outside every world, a shared platform can push the bodies of all of them.
            if root.partition == SHARED and root.kinematic and not articulation.tree:
                self._add_articulation(articulation)
            else:
                moving[root.partition].append(articulation)
        for index in statics.pop(SHARED, ()):
            self._add_shape(index)
        for partition in sorted({*statics, *moving}):
            builder.begin_world()
            for index in statics[partition]:
                self._add_shape(index)
            for articulation in moving[partition]:
                self._add_articulation(articulation)
            for joint in (joint for articulation in moving[partition] for joint in articulation.loops):
                self._add_joint(joint)
            builder.end_world()
        for a, b in description.filtered:
            builder.add_shape_collision_filter_pair(self._shapes[a], self._shapes[b])
        solver.prepare_builder(builder)
        model = builder.finalize(device, skip_validation_joints=True)  # It would refuse the joints that close loops.
        links = np.array([self._links[body] for body in range(len(description.bodies))])
        shapes = np.array([self._shapes[index] for index in range(len(description.colliders))], int)
        return BuiltModel(model, description, articulations, links, self._joints, self._free_joints, shapes)

    def _add_articulation(self, articulation: Articulation) -> None:
        root = articulation.bodies[0]
        for index in articulation.bodies:
            self._add_body(index)
        if articulation.mount is None:
            self._free_joints[root] = self._builder.add_joint_free(self._links[root])
        self._joints |= {joint: self._add_joint(joint) for joint in articulation.joints}
        free = [] if articulation.mount else [self._free_joints[root]]
        self._builder.add_articulation(free + [self._joints[joint] for joint in articulation.joints])
        by_path = {joint.path: self._joints[joint] for joint in articulation.joints}
        for joint in articulation.joints:
            if (mimic := joint.mimic) and mimic.leader in by_path:
                coefficients = mimic.offset, mimic.multiplier
                self._builder.set_joint_mimic(self._joints[joint], by_path[mimic.leader], coeffs=coefficients)
        if not all(self._description.bodies[index].self_collides for index in articulation.bodies):
            for a, b in itertools.combinations(articulation.bodies, 2):
                for pair in itertools.product(self._colliders[a], self._colliders[b]):
                    self._builder.add_shape_collision_filter_pair(*(self._shapes[index] for index in pair))

    def _add_body(self, index: int) -> None:
        body, builder = self._description.bodies[index], self._builder
        link = builder.add_link(xform=_transform(body.pose), label=body.path, is_kinematic=body.kinematic)
        self._links[index] = link
        # Adding up masses is most of what Newton's builder spends on a shape, so bodies that are alike share the sum.
        likeness = tuple(_likeness(self._description.colliders[collider]) for collider in self._colliders[index])
        for collider in self._colliders[index]:
            self._add_shape(collider, weighs=likeness not in self._weights)
        sums = builder.body_mass[link], builder.body_com[link], builder.body_inertia[link]
        self._set_mass(link, body, *self._weights.setdefault(likeness, sums))
        builder.body_qd[link] = wp.spatial_vector(*body.velocity.tolist(), *body.spin.tolist())

    def _set_mass(self, link: int, body: Body, shapes_mass: float, shapes_centre: Any, shapes_inertia: Any) -> None:
        """Give a link the mass properties that are authored, and otherwise those of its shapes."""
        builder, mass = self._builder, body.mass or shapes_mass or _BARE_MASS
        if body.inertia is not None:
            inertia = body.inertia
        elif shapes_mass:
            inertia = np.array(shapes_inertia).reshape(3, 3) * (mass / shapes_mass)
        else:
            inertia = np.eye(3) * 0.4 * mass * _BARE_RADIUS**2
        builder.body_mass[link], builder.body_inertia[link] = mass, wp.mat33(*inertia.ravel().tolist())
        builder.body_com[link] = shapes_centre if body.centre_of_mass is None else wp.vec3(*body.centre_of_mass)

    def _add_shape(self, index: int, *, weighs: bool = False) -> None:
        collider = self._description.colliders[index]
        config = newton.ModelBuilder.ShapeConfig(
            density=collider.density * weighs,
            mu=collider.friction,
            restitution=collider.restitution,
            collision_group=collider.group,
        )
        x, y, z = collider.size.tolist()
        geometry: dict[str, Any]
        match collider.kind:
            case "box":
                geometry = {"hx": x, "hy": y, "hz": z}
            case "sphere":
                geometry = {"radius": x}
            case "plane":
                geometry = {"width": 0.0, "length": 0.0}
            case "hull" | "mesh":
                geometry = {"mesh": self._mesh(collider)}
            case _:
                geometry = {"radius": x, "half_height": z}
        add = getattr(self._builder, "add_shape_" + collider.kind.replace("hull", "convex_hull"))
        link, xform = self._links[collider.body], _transform(collider.pose)
        self._shapes[index] = add(body=link, xform=xform, cfg=config, label=collider.path, **geometry)

    def _mesh(self, collider: Collider) -> Any:
        polyhedron = collider.polyhedron
        assert polyhedron
        if polyhedron not in self._meshes:
            indices = polyhedron.triangles.astype(np.int32).ravel()
            self._meshes[polyhedron] = newton.Mesh(polyhedron.points, indices, compute_inertia=collider.kind == "hull")
        return self._meshes[polyhedron]

    def _add_joint(self, joint: Joint) -> int:
        options: dict[str, Any] = {
            "parent": self._links[joint.parent],
            "child": self._links[joint.child],
            "parent_xform": _transform(joint.parent_frame),
            "child_xform": _transform(joint.child_frame),
            "label": joint.path,
            "collision_filter_parent": not joint.collides and joint.parent != WORLD,
        }
        match joint.kind:
            case "revolute" | "prismatic":
                options["axis"] = self._axis(joint, joint.dofs[0])
            case "distance":
                options |= {"min_distance": joint.dofs[0].lower, "max_distance": joint.dofs[0].upper}
            case "d6":
                options["linear_axes"] = [self._axis(joint, dof) for dof in joint.dofs if not dof.angular]
                options["angular_axes"] = [self._axis(joint, dof) for dof in joint.dofs if dof.angular]
        return int(getattr(self._builder, f"add_joint_{joint.kind}")(**options))

    def _axis(self, joint: Joint, dof: Dof) -> Any:
        gain = self._inertia_along(joint, dof) if dof.per_unit_mass else 1.0
        axis = newton.ModelBuilder.JointDofConfig(
            axis=wp.vec3(*dof.axis.tolist()),
            limit_lower=max(dof.lower, -newton.MAXVAL),
            limit_upper=min(dof.upper, newton.MAXVAL),
            target_qd=dof.target_velocity,
            target_ke=min(dof.stiffness * gain, 1e12),
            target_kd=min(dof.damping * gain, 1e12),
            effort_limit=dof.max_force if math.isfinite(dof.max_force) else 1e12,
            velocity_limit=min(dof.max_velocity, NO_LIMIT),
            armature=dof.armature,
            damping=dof.passive_damping,
            friction=dof.friction,
            stiffness=dof.spring_stiffness,
            rest_q=dof.spring_rest,
            actuator_mode=newton.JointTargetMode.POSITION_VELOCITY,
        )
        axis.target_q = dof.target  # The constructor would move a target beyond the limits to the middle of them.
        return axis

    def _inertia_along(self, joint: Joint, dof: Dof) -> float:
        builder, link = self._builder, self._links[joint.child]
        if not dof.angular:
            return float(builder.body_mass[link])
        axis = rotate(joint.child_frame.orientation, dof.axis)
        lever = length(cross(axis, np.array(builder.body_com[link]) - joint.child_frame.position))
        inertia = np.array(builder.body_inertia[link]).reshape(3, 3)
        return float(axis @ inertia @ axis + builder.body_mass[link] * lever**2)
