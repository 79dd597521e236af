"""Checks of what the types leave open: the arrays' shapes, and indices that native code would follow."""

from __future__ import annotations

import math
from typing import Any, TypeVar

import numpy as np
from msgspec.structs import replace

from xrviewer.shared.geometry.spatial import Array, Motion, Pose
from xrviewer.shared.protocol import dynamic_geometry as drawn
from xrviewer.shared.protocol.input import JOINT_COUNT, Controller, Device, Drag, Hold, InputSample, SolidHand
from xrviewer.shared.protocol.messages import GRIP_COUNT, Input, Person, Snapshot
from xrviewer.shared.protocol.rig import Rig
from xrviewer.shared.protocol.scene import SHARED, Instances, Mesh, Piece, PrimTreeChunk, Scene, Texture

from .channel import LinkError

_Placed = TypeVar("_Placed", Input, Person)
_FARTHEST = 1e6  # No position [m] or velocity [m/s] of a person's is larger.


def require(condition: object, what: str) -> None:
    """Raise `LinkError` unless a condition on something that was sent holds."""
    if not condition:
        raise LinkError(f"It sent {what} that is not well formed")


def has_shape(array: Array | None, *shape: int | None) -> bool:
    """Whether an array has a shape, in which None is any length."""
    sizes = () if array is None else array.shape
    return len(sizes) == len(shape) and all(wanted in (None, size) for wanted, size in zip(shape, sizes, strict=True))


def are_indices(array: Array, stop: int, start: int = 0) -> bool:
    """Whether an array has only integers from `start` up to `stop`."""
    return array.dtype.kind in "iu" and (not array.size or start <= int(array.min()) <= int(array.max()) < stop)


def check_scene(scene: Scene) -> None:
    """Raise `LinkError` unless a scene's arrays agree with one another."""
    bodies, count, worlds = scene.bodies, len(scene.bodies.paths), len(scene.partitions)
    rows = (
        has_shape(bodies.poses, count, 7) and has_shape(bodies.mobility, count) and has_shape(bodies.partition, count)
    )
    require(rows and are_indices(bodies.partition, worlds, SHARED), "a list of bodies")
    has_offsets = scene.offsets is None or has_shape(scene.offsets, worlds, 3)
    require(has_offsets and has_shape(scene.animated, None, 3, 4) and min(scene.mesh_bytes) >= 0, "a scene")
    skies = (has_shape(sky.image, None, None, 4) and has_shape(sky.harmonics, 9, 3) for sky in scene.skies.values())
    require(all(skies), "a sky")


def check_piece(piece: Piece, scene: Scene) -> None:
    """Raise `LinkError` unless a piece's arrays agree with one another and with its scene."""
    match piece:
        case Mesh():
            require(_is_mesh(piece.vertices, piece.triangles), "a mesh")
        case Texture():
            require(_is_image(piece.pixels), "a texture")
        case PrimTreeChunk():
            require(has_shape(piece.ends, len(piece.paths)) and len(piece.types) == len(piece.paths), "a prim tree")
        case Instances():
            count, nodes = piece.mesh.size, 1 + len(scene.bodies.paths) + len(scene.animated)
            columns = piece.mesh, piece.material, piece.node, piece.partition, piece.prim
            require(
                all(has_shape(column, count) and are_indices(column, 2**31, -1) for column in columns)
                and has_shape(piece.matrix, count, 3, 4)
                and has_shape(piece.colour, count, 4)
                and are_indices(piece.node, nodes)
                and are_indices(piece.partition, len(scene.partitions), SHARED),
                "a batch of instances",
            )


def check_snapshot(snapshot: Snapshot, scene: Scene) -> None:
    """Raise `LinkError` unless a snapshot, whose dynamic geometry is restored, fits its scene."""
    worlds, state = len(scene.partitions), snapshot.physics_state
    require(
        math.isfinite(snapshot.stamp)
        and len(snapshot.grip_forces) == GRIP_COUNT
        and (snapshot.animated is None or snapshot.animated.shape == scene.animated.shape)
        and all(has_shape(points, None, 6) for points in snapshot.deformed.values())
        and all(has_shape(values, worlds) for values in snapshot.world_values.values())
        and all(0 <= world < worlds for world in snapshot.diverged_worlds)
        and all(is_pose(handle.pose) for handle in snapshot.script_ui.handles)
        and all(abs(limit) < 1e30 for widget in snapshot.script_ui.widgets for limit in widget.limits)
        and all(map(_is_drawable, snapshot.dynamic_geometry.values())),
        "a snapshot",
    )
    if state:
        require(has_shape(state.contacts, None, 11), "a list of contacts")
        require(are_indices(state.contacts[:, :2].astype(int), len(scene.bodies.paths), -1), "a list of contacts")


def is_pose(pose: Pose) -> bool:
    """Whether a pose has a position within reach and a unit quaternion."""
    return _are_vectors(pose.position) and _is_bounded(pose.orientation, 4) and pose.is_valid


def is_hold(hold: Hold) -> bool:
    """Whether a hold's anchor and target can be given to the physics."""
    if steering := hold.steering:
        tips = steering.fingertips
        if not (0 <= steering.closure <= 1 and (tips is None or (_is_bounded(tips, 5, 4) and abs(tips).max() < 10))):
            return False
    return _are_vectors(hold.anchor) and _is_motion(hold.target)


def is_drag(drag: Drag) -> bool:
    """Whether a drag's start and target can be given to a script."""
    return _are_vectors(drag.start) and is_pose(drag.target)


def is_solid_hand(hand: SolidHand) -> bool:
    """Whether a hand's balls can be given to the physics."""
    count = len(hand.balls) if hand.balls.ndim else 0
    return 0 < count <= JOINT_COUNT and _is_bounded(hand.balls, count, 7) and abs(hand.partition) < 2**31


def sound_person(person: _Placed) -> _Placed:
    """Return an input or a person without whatever in its raw input, rig and rays could not be drawn."""
    left, right = (ray if 0 < ray < _FARTHEST else 0.0 for ray in person.rays)
    return replace(person, sample=_sound_sample(person.sample), rig=_sound_rig(person.rig), rays=(left, right))


def _sound_rig(rig: Rig | None) -> Rig | None:
    """Return a rig, or None if it is no transform."""
    numbers = (rig.yaw, rig.scale, rig.lift) if rig else ()
    is_sound = rig and _are_vectors(rig.position) and all(abs(each) < _FARTHEST for each in numbers)
    return rig if rig and is_sound and rig.scale > 1 / _FARTHEST else None


def _sound_sample(sample: InputSample | None) -> InputSample | None:
    """Return raw input with None for whatever is no pose. A runtime gives such values when it loses tracking."""
    if sample is None or not math.isfinite(sample.time):
        return None
    left, right = (device if device and _is_device(device) else None for device in sample.devices)
    return replace(sample, head=sample.head if sample.head and is_pose(sample.head) else None, devices=(left, right))


def _is_device(device: Device) -> bool:
    if isinstance(device, Controller):
        measured = (each for each in (device.velocity, device.spin) if each is not None)
        buttons = all(abs(each) <= 2 for each in (device.squeeze, device.trigger, *(device.stick or ())))
        return buttons and is_pose(device.aim) and is_pose(device.grip) and _are_vectors(*measured)
    joints = _is_bounded(device.joints, JOINT_COUNT, 7) and _is_bounded(device.radii, JOINT_COUNT)
    return joints and (device.aim is None or _is_motion(device.aim))


def _is_motion(motion: Motion) -> bool:
    return is_pose(motion.pose) and _are_vectors(motion.velocity, motion.spin)


def _are_vectors(*arrays: Array) -> bool:
    return all(_is_bounded(each, 3) for each in arrays)


def _is_bounded(array: Array, *shape: int) -> bool:
    is_numbers = array.shape == shape and array.dtype in (np.float32, np.float64)
    return is_numbers and sum(map(abs, array.ravel().tolist())) < _FARTHEST  # NaN fails too.


def _is_mesh(vertices: Array, triangles: Array) -> bool:
    has_shapes = has_shape(vertices, None, 12) and has_shape(triangles, None, 3)
    return has_shapes and vertices.itemsize == triangles.itemsize == 4 and are_indices(triangles, len(vertices))


def _is_image(pixels: Array) -> bool:
    return has_shape(pixels, None, None, 4) and pixels.dtype in (np.uint8, np.float16)


def _is_drawable(drawable: Any) -> bool:
    match drawable:
        case drawn.MeshBatch(vertices, triangles, matrices, colours, texture=texture):
            is_placed = has_shape(matrices, None, 3, 4) and has_shape(colours, len(matrices), 4)
            return is_placed and _is_mesh(vertices, triangles) and (texture is None or _is_image(texture))
        case drawn.PointBatch(balls, colours):
            return has_shape(balls, None, 4) and has_shape(colours, len(balls), 4)
        case drawn.LineBatch(strokes):
            return has_shape(strokes, None, 12)
        case drawn.LoggedImage(pixels):
            return has_shape(pixels, None, None, 4) and pixels.dtype == np.uint8 and pixels.size > 0
    return has_shape(drawable.colours, None, 4)
