"""A loaded scene with a review's edits applied to what is drawn and to its description. It needs no Newton."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from xrviewer.shared.geometry.spatial import Array, Pose, rotate, unit
from xrviewer.shared.protocol.commands import Rejected
from xrviewer.shared.protocol.physics import WORLD, Collider, Joint
from xrviewer.shared.protocol.review import Edit, Move, PhysicsEdit
from xrviewer.shared.protocol.scene import STATIC, Instances, Piece, PrimTreeChunk, Scene
from xrviewer.source.core.inspector import Inspector
from xrviewer.source.importers.loaded_scene import Animation, LoadedScene
from xrviewer.source.importers.usd import placement
from xrviewer.source.importers.usd.frames import rigid_part, square
from xrviewer.source.importers.usd.stage import Stage


def is_under(path: str, top: str) -> bool:
    """Say whether a path is `top`, a descendant of it, or a copy that it instances."""
    return path.startswith(top) and path[len(top) : len(top) + 1] in ("", "/", "[")


@dataclass(frozen=True, eq=False)
class EditedScene:
    """A scene after some edits. `then` makes the one after the next edit, which shares all that is unchanged."""

    authored: LoadedScene
    loaded: LoadedScene
    shifts: tuple[tuple[tuple[str, ...], Pose], ...] = ()
    """For each move, the paths of the subtrees that it took along, and the transform that it gave them."""
    physics: dict[str, PhysicsEdit] = field(default_factory=dict)
    """The edited values, by the path of the body, the collider or the joint that has them."""

    @cached_property
    def inspector(self) -> Inspector:
        """The lookup of the edited description's bodies."""
        return Inspector(self.loaded.description)

    def then(self, edit: Edit) -> EditedScene:
        """Return the scene after one more edit. Raises `Rejected` if that does not suit it."""
        if self.loaded.document.properties(edit.path) is None:
            raise Rejected(f"There is no prim {edit.path}.")
        return self._moved(edit) if isinstance(edit, Move) else self._with_physics(edit)

    def shift_of(self, path: str) -> Pose:
        """Return the transform from a prim's authored place to its edited one."""
        total = Pose()
        for tops, shift in self.shifts:
            total = shift @ total if any(is_under(path, top) for top in tops) else total
        return total

    def body_of(self, path: str) -> int | None:
        """Return the body that a prim's origin moves with. A robot file's group stands where its first body does."""
        if (body := self.inspector.body_at_or_above(path)) is not None or self._stage:
            return body
        return next((index for each, index in self.inspector.body_index.items() if is_under(each, path)), None)

    def origin(self, path: str) -> Pose:
        """Return the starting pose of a prim's origin. Raises `Rejected` if the prim cannot be moved."""
        body, stage, bodies = self.body_of(path), self._stage, self.authored.description.bodies
        if stage and (reason := placement.why_immovable(stage, path)):
            raise Rejected(reason)
        if body is not None and is_under(bodies[body].path, path):
            return self.loaded.description.bodies[body].pose
        if stage:
            frame = Pose() if body is None else placement.origin_of(stage, bodies[body].path)
            local = frame.inverse() @ placement.origin_of(stage, path)
        else:
            local = self._shape_pose(path)
        return self.shift_of(path) @ (local if body is None else bodies[body].pose @ local)

    def carried_by(self, path: str) -> set[int]:
        """Return the bodies that a move of a prim takes along: those in it or mounted on it, with their robots."""
        description, neighbours = self.loaded.description, defaultdict(list)
        pending = [index for index, body in enumerate(description.bodies) if is_under(body.path, path)]
        for joint in description.joints:
            if WORLD not in (joint.parent, joint.child):
                neighbours[joint.parent].append(joint.child)
                neighbours[joint.child].append(joint.parent)
            elif self._stage and any(is_under(end, path) for end in placement.ends_of(self._stage, joint.path)):
                pending.append(max(joint.parent, joint.child))
        found: set[int] = set()
        while pending:
            if (body := pending.pop()) not in found:
                found.add(body)
                pending += neighbours[body]
        return found

    def colliders_of(self, path: str) -> list[Collider]:
        """Return the colliders in a prim. Of a body, those of the bodies that are nested in it are left out."""
        body, colliders = self.inspector.body_index.get(path), self.loaded.description.colliders
        return [each for each in colliders if (is_under(each.path, path) if body is None else each.body == body)]

    def joint_of(self, path: str) -> Joint | None:
        """Return the hinge or slide at a path, or else the one that the body there hangs from."""
        joints = [joint for joint in self.loaded.description.joints if joint.kind in ("revolute", "prismatic")]
        body = self.inspector.body_index.get(path)
        return next((joint for joint in joints if path == joint.path or body == joint.child), None)

    @property
    def _stage(self) -> Stage | None:
        return document if isinstance(document := self.authored.document, Stage) else None

    def _prims_in(self, path: str) -> range:
        first = 0
        for chunk in (piece for piece in self.authored.pieces if isinstance(piece, PrimTreeChunk)):
            if path in chunk.paths:
                return range(first + (index := chunk.paths.index(path)), int(chunk.ends[index]))
            first += len(chunk.paths)
        return range(0)

    def _shape_pose(self, path: str) -> Pose:
        """Return the authored pose of a robot file's shape on its body, or of the first shape in a group."""
        for collider in self.authored.description.colliders:
            if is_under(collider.path, path):
                return collider.pose
        prims = self._prims_in(path)
        for piece in (piece for piece in self.authored.pieces if isinstance(piece, Instances)):
            if (is_inside := (piece.prim >= prims.start) & (piece.prim < prims.stop)).any():
                return rigid_part(square(piece.matrix[is_inside].astype(float))[0])[0]
        raise Rejected(f"{path} has no shape and no body, so there is nothing to move.")

    def _moved(self, move: Move) -> EditedScene:
        loaded, path, description = self.loaded, move.path, self.loaded.description
        if not (target := Pose(np.array(move.pose[:3]), unit(np.array(move.pose[3:])))).is_valid:
            raise Rejected("An orientation is a quaternion, (x, y, z, w), that is not zero.")
        shift, carried, bodies = target @ self.origin(path).inverse(), self.carried_by(path), description.bodies
        # What is only a part of a body moves within that body's frame.
        within = {WORLD: shift}
        if (owner := self.body_of(path)) is not None and owner not in carried:
            within[owner] = bodies[owner].pose.inverse() @ shift @ bodies[owner].pose
        description = replace(
            description,
            bodies=[replace(b, pose=shift @ b.pose) if index in carried else b for index, b in enumerate(bodies)],
            colliders=[
                replace(each, pose=within[each.body] @ each.pose)
                if each.body in within and is_under(each.path, path)
                else each
                for each in description.colliders
            ],
            joints=[_with_mount_moved(joint, carried, shift) for joint in description.joints],
        )
        prims = self._prims_in(path)
        pieces = [_with_instances_moved(piece, prims, within) for piece in loaded.pieces]
        animation = loaded.animation and _MovedAnimation(loaded.animation, self._nodes_in(prims), carried, shift)
        scene = _with_scene_moved(loaded.scene, path, carried, within)
        scene = replace(scene, animated=animation.nodes(0.0)) if animation else scene
        loaded = dataclasses.replace(loaded, scene=scene, pieces=pieces, animation=animation, description=description)
        tops = path, *(bodies[body].path for body in sorted(carried) if not is_under(bodies[body].path, path))
        return EditedScene(self.authored, loaded, (*self.shifts, (tops, shift)), self.physics)

    def _nodes_in(self, prims: range) -> list[int]:
        """Return the animated nodes of some prims, counted from the first of those."""
        first, inside, outside = 1 + len(self.loaded.scene.bodies.paths), set(), set()
        for piece in (piece for piece in self.loaded.pieces if isinstance(piece, Instances)):
            is_animated, is_inside = piece.node >= first, (piece.prim >= prims.start) & (piece.prim < prims.stop)
            inside.update((piece.node[is_animated & is_inside] - first).tolist())
            outside.update((piece.node[is_animated & ~is_inside] - first).tolist())
        if inside & outside:
            raise Rejected("It follows the animation of a prim above it. Move that.")
        return sorted(inside)

    def _with_physics(self, edit: PhysicsEdit) -> EditedScene:
        description, values = self.loaded.description, dict(self.physics)

        def keep(paths: Iterable[str], **changed: float | None) -> None:
            values.update({path: replace(values.get(path, PhysicsEdit(path)), **changed) for path in paths})

        if edit.mass is not None:
            if (index := self.inspector.body_at_or_above(edit.path)) is None or description.bodies[index].kinematic:
                raise Rejected(f"{edit.path} is not a dynamic body, so it has no mass to change.")
            body = description.bodies[index]
            inertia = body.inertia * edit.mass / body.mass if body.mass and body.inertia is not None else None
            weighed = replace(body, mass=edit.mass, inertia=inertia)
            description = replace(description, bodies=[weighed if b is body else b for b in description.bodies])
            keep([body.path], mass=edit.mass)
        if edit.friction is not None:
            if not (chosen := set(self.colliders_of(edit.path))):
                raise Rejected(f"{edit.path} has no collider, so it has no friction to change.")
            colliders = [replace(c, friction=edit.friction) if c in chosen else c for c in description.colliders]
            description = replace(description, colliders=colliders)
            keep(sorted({each.path for each in chosen}), friction=edit.friction)
        if edit.stiffness is not None and edit.damping is not None:
            if (joint := self.joint_of(edit.path)) is None:
                raise Rejected(f"{edit.path} is neither a hinge or slide nor the link of one, so it has no gains.")
            dof = replace(joint.dofs[0], stiffness=edit.stiffness, damping=edit.damping, per_unit_mass=False)
            joints = [replace(j, dofs=(dof,)) if j is joint else j for j in description.joints]
            description = replace(description, joints=joints)
            keep([joint.path], stiffness=edit.stiffness, damping=edit.damping)
        # A recording writes its header again when the scene is another object.
        loaded = dataclasses.replace(self.loaded, scene=replace(self.loaded.scene), description=description)
        return EditedScene(self.authored, loaded, self.shifts, values)


@dataclass(frozen=True, eq=False)
class _MovedAnimation:
    """An `Animation` in which some nodes and kinematic bodies have been moved."""

    original: Animation
    moved_nodes: list[int]
    moved_bodies: set[int]
    shift: Pose

    def nodes(self, seconds: float) -> Array:
        matrices = self.original.nodes(seconds).copy()
        moved = matrices[self.moved_nodes]
        is_shown = moved.any(axis=(1, 2), keepdims=True)
        matrices[self.moved_nodes] = self.shift.matrix[:3] @ square(moved) * is_shown
        return matrices

    def meshes(self, seconds: float) -> dict[int, Array]:
        return self.original.meshes(seconds)

    def kinematic_poses(self, seconds: float) -> dict[int, Array]:
        poses = self.original.kinematic_poses(seconds)
        return poses | {body: (self.shift @ Pose.from_row(poses[body])).row for body in self.moved_bodies & set(poses)}

    def loops_between(self, start: float, end: float) -> bool:
        return self.original.loops_between(start, end)


def _with_mount_moved(joint: Joint, carried: set[int], shift: Pose) -> Joint:
    if joint.parent == WORLD and joint.child in carried:
        return replace(joint, parent_frame=shift @ joint.parent_frame)
    if joint.child == WORLD and joint.parent in carried:
        return replace(joint, child_frame=shift @ joint.child_frame)
    return joint


def _with_instances_moved(piece: Piece, prims: range, within: dict[int, Pose]) -> Piece:
    """Return a piece with the instances of some prims moved, by a transform for each body that they may be on."""
    if not isinstance(piece, Instances):
        return piece
    is_inside = (piece.prim >= prims.start) & (piece.prim < prims.stop)
    for body, shift in within.items():
        if (chosen := is_inside & (piece.node == (STATIC if body == WORLD else 1 + body))).any():
            piece = replace(piece, matrix=piece.matrix.copy())
            piece.matrix[chosen] = shift.matrix[:3] @ square(piece.matrix[chosen])
    return piece


def _with_scene_moved(scene: Scene, path: str, carried: set[int], within: dict[int, Pose]) -> Scene:
    """Return a scene with some bodies' starting poses moved, and the lights and cameras in a prim."""
    shift, poses = within[WORLD], scene.bodies.poses.copy()
    for body in carried:
        poses[body] = (shift @ Pose.from_row(poses[body])).row
    lights = [
        replace(each, position=shift.apply(each.position), direction=rotate(shift.orientation, each.direction))
        if is_under(each.path, path)
        else each
        for each in scene.lights
    ]
    cameras = [
        replace(each, pose=within[mount] @ each.pose)
        if is_under(each.path, path) and (mount := WORLD if each.body is None else each.body) in within
        else each
        for each in scene.cameras
    ]
    return replace(scene, bodies=replace(scene.bodies, poses=poses), lights=lights, cameras=cameras)
