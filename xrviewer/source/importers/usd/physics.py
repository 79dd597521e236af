"""Reads a stage's physics into a `PhysicsDescription`. What cannot be simulated is named in a warning and left out."""

from __future__ import annotations

from collections import defaultdict

import numpy as np
from msgspec.structs import replace
from pxr import Usd, UsdGeom, UsdPhysics

from xrviewer.errors import SceneError
from xrviewer.shared.geometry.spatial import ZERO, Pose, Vector, Z, length, unit, vector
from xrviewer.shared.protocol.physics import WORLD, Collider, PhysicsDescription, lowest_point
from xrviewer.shared.protocol.scene import SHARED

from .audit import audit
from .bodies import RigidBodies
from .colliders import Colliders
from .filtering import PairFilters, apply_groups, filter_pairs
from .gprims import Gprim, Gprims
from .joint_reader import JointReader
from .joint_state import posed_bodies
from .make_dynamic import loose_objects, overlapping_pairs
from .masses import MASS_ATTRIBUTES, MassProperties, weigh_body, weigh_collider, weigh_part
from .mimics import add_mimics
from .stage import Stage
from .visuals import bounds
from .walk import PlacedPrim


class PhysicsReader:
    """Reads a stage's bodies, colliders, joints and collision filters into `description`.

    `rigid` keeps each body at its prim's transform, and `description` has it where the authored joint state puts it.
    """

    def __init__(
        self,
        stage: Stage,
        placed: list[PlacedPrim],
        gprims: Gprims,
        partitions: dict[str, int],
        make_dynamic: tuple[str, ...],
    ) -> None:
        self._stage, self._placed = stage, placed
        self._by_path = {each.path: each for each in placed}
        self._partition_index = partitions
        self._colliders_of: defaultdict[int, list[int]] = defaultdict(list)
        self._weighed: dict[tuple[PlacedPrim, int], list[Collider]] = {}
        """The colliders of each copy of each prim on a dynamic body."""
        self.rigid = RigidBodies(stage, placed, partitions, promoted=())
        reader, colliding = Colliders(stage, gprims.meshes), [each for each in placed if self._collides(each)]
        statics = (each for each in colliding if each not in self.rigid.owner)
        is_simulated = self.rigid.bodies or make_dynamic
        self.has_ground = any(not is_simulated or self._is_sound(reader, each) for each in statics)
        promoted = self._promote(make_dynamic, gprims.drawn, set(colliding))
        if promoted:
            self.rigid = RigidBodies(stage, placed, partitions, promoted)
            # What is drawn then collides too, or the new bodies would fall through their own table.
            colliding += [
                each
                for each in (gprim.placed for gprim in gprims.drawn)
                if not self._collides(each)
                and (self.rigid.owner[each] in promoted if each in self.rigid.owner else not self.has_ground)
            ]
        self.description = description = PhysicsDescription(list(self.rigid.bodies))
        self.joint_count = sum(len(each.matrices) for each in placed if each.is_a(UsdPhysics.Joint))
        if self.rigid.bodies:
            self._read_scene()
            self._read_colliders(reader, colliding)
            self._read_masses()
            joints = JointReader(stage, self._by_path, self.rigid)
            joints.read(placed)
            description.joints = joints.joints
            add_mimics(stage, description)
            self._read_filters(joints.ends, promoted, gprims.drawn)
            description.bodies = posed_bodies(description)
            self._warn()
        audit(stage, placed)

    def add_floor(self, height: float) -> None:
        """Add an endless level plane at a height [m]."""
        self.description.colliders.append(Collider("the floor", "plane", WORLD, Pose(height * Z)))

    def lowest_collider(self) -> float:
        """Return the height of the lowest point of any collider [m], or 0 if there is none."""
        poses = {WORLD: Pose()} | {index: body.pose for index, body in enumerate(self.description.bodies)}
        return min((lowest_point(each, poses[each.body]) for each in self.description.colliders), default=0.0)

    def _collides(self, placed: PlacedPrim) -> bool:
        """A CollisionAPI on a group, as importers write it, covers the geometry in the group."""
        if not placed.is_a(UsdGeom.Gprim):
            return False
        owner: PlacedPrim | None = placed
        while owner and not owner.has(UsdPhysics.CollisionAPI):
            is_last = owner.has(UsdPhysics.RigidBodyAPI)
            owner = None if is_last or (owner.parent and owner.parent.is_a(UsdGeom.Gprim)) else owner.parent
        return owner is not None and bool(self._stage.get(owner.prim, "physics:collisionEnabled"))

    def _is_sound(self, reader: Colliders, placed: PlacedPrim) -> bool:
        """Say whether a static prim makes a collider. A faulty one must not pass for the ground."""
        with self._stage.tolerating(placed.path, "it does not collide"):
            return bool(reader.read(placed, placed.matrices[0], WORLD, moves=False))
        return False

    def _promote(self, paths: tuple[str, ...], gprims: list[Gprim], colliding: set[PlacedPrim]) -> set[PlacedPrim]:
        promoted = set()
        for path in paths:
            if path == "/":
                idle = [g for g in gprims if g.placed not in self.rigid.owner and g.placed not in colliding]
                promoted |= set(loose_objects(self._placed, idle))
            elif path in self._by_path:
                promoted.add(self._by_path[path])
            else:
                raise SceneError(f"There is no prim {path} to make dynamic.")
        return promoted

    def _read_scene(self) -> None:
        stage, scenes = self._stage, [each.prim for each in self._placed if each.kind == "PhysicsScene"]
        for other in scenes[1:]:
            stage.omit(other.GetPath(), f"every body is simulated in the first physics scene, {scenes[0].GetPath()}")
        for scene in scenes[:1]:
            with stage.tolerating(scene.GetPath(), "the Earth's gravity is used"):
                self.description.gravity = _gravity(stage, scene)
            if stage.get(scene, "mjc:compiler:angle") == "radian":
                stage.mjc_angle = 1.0

    def _read_colliders(self, reader: Colliders, colliding: list[PlacedPrim]) -> None:
        colliders = self.description.colliders
        for placed in colliding:
            for copy, matrix in enumerate(placed.matrices):
                index, partition, moves = WORLD, self._partition_index[placed.partitions[copy]], False
                if (found := self.rigid.body_of(placed, copy)) is not None:
                    index, body = found, self.rigid.bodies[found]
                    matrix, partition, moves = body.pose.inverse().matrix @ matrix, body.partition, not body.kinematic
                with self._stage.tolerating(placed.path, "it does not collide"):
                    shapes = reader.read(placed, matrix, index, moves=moves)
                    self._weighed[placed, copy] = shapes if moves else []
                    self._colliders_of[placed.index] += range(len(colliders), len(colliders) + len(shapes))
                    colliders += [replace(shape, partition=partition) for shape in shapes]

    def _read_masses(self) -> None:
        """Give each dynamic body the mass properties that are authored on the prims below it."""
        bodies, owners = self.description.bodies, self.rigid.owner
        parts = (each for each, owner in owners.items() if each is not owner)
        for owner in dict.fromkeys(owners[each] for each in parts if not MASS_ATTRIBUTES.isdisjoint(each.authored)):
            for copy, index in enumerate(self.rigid.copies_of(owner)):
                with self._stage.tolerating(owner.path, "the masses of its parts are ignored"):
                    if not bodies[index].kinematic and (masses := self._masses_in(owner, copy, bodies[index].pose)):
                        bodies[index] = weigh_body(bodies[index], masses)

    def _masses_in(self, placed: PlacedPrim, copy: int, body: Pose) -> list[MassProperties]:
        """Return the masses of what one copy of a prim holds, in the frame of its body, which is at `body`."""
        masses, index = list(map(weigh_collider, self._weighed.get((placed, copy), ()))), placed.index + 1
        while index < placed.end:
            child = self._placed[index]
            index, count = child.end, len(child.matrices) // len(placed.matrices)
            for own in range(copy * count, (copy + 1) * count) if child not in self.rigid.first else ():
                inside = self._masses_in(child, own, body)
                if MASS_ATTRIBUTES.isdisjoint(child.authored):
                    masses += inside
                elif inside:
                    matrix = body.inverse().matrix @ child.matrices[own]
                    masses.append(weigh_part(self._stage, child.prim, matrix, inside))
                elif self._stage.amount(child.prim, "physics:mass"):
                    self._stage.omit(child.path, "it is no body and holds no collider, so its mass is ignored")
        return masses

    def _read_filters(
        self, joints: dict[PlacedPrim, list[PlacedPrim | None]], promoted: set[PlacedPrim], gprims: list[Gprim]
    ) -> None:
        groups = [each.prim for each in self._placed if each.kind == "PhysicsCollisionGroup"]
        apply_groups(self._stage, groups, self.description)
        PairFilters(self._stage, self._placed, self.rigid, joints, self._colliders_of, self.description).apply()
        # New bodies that were modelled cutting into each other would otherwise fly apart.
        parts = [g for g in gprims if self.rigid.owner.get(g.placed) in promoted and len(g.matrices) == 1]
        if parts:
            for a, b in overlapping_pairs(np.array([bounds([g], drawn=True) for g in parts])):
                filter_pairs(self.description, *(self._colliders_of[parts[n].placed.index] for n in (a, b)))

    def _warn(self) -> None:
        description, warn = self.description, self._stage.omit
        held = {each.body for each in description.colliders}
        held |= {body for joint in description.joints for body in (joint.parent, joint.child)}
        for index, body in enumerate(description.bodies):
            if index not in held and not body.kinematic:
                warn(body.path, "it has no collider, so it falls through everything")
            if body.partition == SHARED and not body.kinematic and len(self._partition_index) > 1:
                warn(body.path, "a dynamic body in no partition touches only shared geometry")


def _gravity(stage: Stage, scene: Usd.Prim) -> Vector:
    direction = stage.rotation[:3, :3] @ vector(*stage.get(scene, "physics:gravityDirection", ZERO))
    magnitude = 9.81  # A negative one asks for the Earth's.
    if not stage.get(scene, "physics:gravityMagnitude") < 0:
        magnitude = stage.amount(scene, "physics:gravityMagnitude", magnitude / stage.metres) * stage.metres
    down = unit(direction) if 0 < length(direction) < np.inf else -Z
    is_on = stage.get(scene, "newton:gravityEnabled", True) and stage.get(scene, "mjc:flag:gravity", True)
    return down * magnitude * bool(is_on)
