"""Reads an MJCF file into a `LoadedScene`."""

from __future__ import annotations

import copy
import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np
from msgspec import structs

from xrviewer.errors import SceneError
from xrviewer.scenes import locate
from xrviewer.shared.geometry.spatial import Pose
from xrviewer.shared.protocol.options import SceneOptions
from xrviewer.shared.protocol.physics import WORLD, PhysicsDescription
from xrviewer.shared.protocol.scene import Camera
from xrviewer.source.importers.loaded_scene import LoadedScene
from xrviewer.source.importers.newton_model.reader import read_model
from xrviewer.source.importers.newton_model.robots import read_robot
from xrviewer.source.physics.articulations import Articulation, mobilities
from xrviewer.source.physics.counting import counted
from xrviewer.source.physics.keyframe import Keyframe
from xrviewer.source.physics.mjcf.compiled import CompiledMjcf
from xrviewer.source.physics.model import BuiltModel
from xrviewer.source.physics.runtime import newton
from xrviewer.source.physics.solvers.adapter import SolverAdapter
from xrviewer.source.physics.solvers.mjcf import MjcfAdapter
from xrviewer.source.physics.solvers.steel import SteelAdapter
from xrviewer.source.physics.solvers.xpbd import XPBDAdapter

from . import omissions
from .document import FLOOR, MjcfDocument, cause_of
from .geoms import GeomBuilder
from .labels import MjcfLabels
from .links import LinkBuilder


class BuiltMjcf(BuiltModel):
    """The Newton model that stands for an MJCF file."""

    def place_at_start(self, state: Any) -> None:
        """Leave a new state as it is, since its bodies and its joints both come from MuJoCo's `qpos0`."""


def read_mjcf(options: SceneOptions, generation: int) -> LoadedScene:
    """Read an MJCF file. One that MuJoCo refuses is left to Newton's importer, which forgives more."""
    path = locate(options.scene)
    try:
        document = MjcfDocument(path, make_dynamic=bool(options.make_dynamic))
    except ValueError as error:
        return _read_refused(options, generation, cause_of(error))
    model, compiled, labels = document.model, CompiledMjcf(document.model), MjcfLabels(document)
    has_gravity = not model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_GRAVITY)
    builder = newton.ModelBuilder(gravity=tuple((model.opt.gravity * has_gravity).tolist()))
    with warnings.catch_warnings(action="ignore"):
        (links := LinkBuilder(builder, compiled, labels)).add_all()
        (geoms := GeomBuilder(builder, model, labels, links.poses)).add_all()
        SolverAdapter.prepare_builder(builder)
        drawn = builder.finalize("cpu", skip_validation_joints=True)
    drawn.mjcf = compiled
    shown = drawn.shape_flags.numpy() & int(newton.ShapeFlags.VISIBLE) != 0
    imported = read_model(drawn, options, shown, generation, geoms.looks)
    loaded, description = imported.loaded, imported.loaded.description
    scales = (1 - model.body_gravcomp[1:]).tolist()
    description.bodies = [structs.replace(b, gravity_scale=s) for b, s in zip(description.bodies, scales, strict=True)]
    articulations = _join_welded(description, loaded.articulations)
    loaded.scene.bodies.mobility[:] = mobilities(description, articulations)
    loaded.scene.cameras[:] = _cameras(model, imported.names.bodies)
    notes = [*document.warnings, *omissions.on_every_solver(model)]
    loaded.document.warnings.extend(f"{path.name}: {note}" for note in notes)
    left_out = omissions.without_mujoco(document.authored_xml, compiled, labels)

    def import_model(solver: type[SolverAdapter], device: str) -> BuiltModel:
        with warnings.catch_warnings(action="ignore"):
            built = builder.finalize(device, skip_validation_joints=True)
        built.mjcf, built.body_label, built.joint_label = compiled, [*imported.names.bodies], [*imported.names.joints]
        joints = {joint: index for joint, index in imported.joints.items() if not joint.closes_a_loop}
        links, shapes = np.arange(built.body_count), imported.physics.whole.shapes
        return BuiltMjcf(built, description, articulations, links, joints, free_joints={}, shapes=shapes)

    def warnings_on(solver: str) -> list[str]:
        return [line for what, examples in left_out.items() for line in counted(f"{solver} ignores {what}", examples)]

    return replace(
        loaded,
        articulations=articulations,
        gprim_count=loaded.gprim_count - builder.shape_label.count(FLOOR),
        import_model=import_model,
        keyframes=_keyframes(document, compiled, drawn.joint_target_q.numpy()),
        prefers=MjcfAdapter.name,
        omissions={solver.name: warnings_on(solver.name) for solver in (SteelAdapter, XPBDAdapter)},
        solvers=(MjcfAdapter, SteelAdapter, XPBDAdapter),
    )


def _read_refused(options: SceneOptions, generation: int, cause: str) -> LoadedScene:
    path = locate(options.scene)
    try:
        loaded = read_robot(options, generation)
    except SceneError:
        raise SceneError(f"MuJoCo cannot compile {path}: {cause}. Correct the file.") from None
    instead = "Newton's importer read it instead, so parts of it may be missing or move differently"
    loaded.document.warnings.insert(0, f"{path.name}: MuJoCo cannot compile it ({cause}). {instead}")
    return loaded


def _cameras(model: Any, body_paths: Sequence[str]) -> Iterator[Camera]:
    """Yield the cameras that are fixed to the world or to a body."""
    for index in np.flatnonzero(model.cam_mode == int(mujoco.mjtCamLight.mjCAMLIGHT_FIXED)).tolist():
        body, name = int(model.cam_bodyid[index]) - 1, model.camera(index).name or f"camera_{index}"
        pose, fov = Pose(model.cam_pos[index].copy(), np.roll(model.cam_quat[index], -1)), model.cam_fovy[index]
        path, mount = (f"/{name}", None) if body == WORLD else (f"{body_paths[body]}/{name}", body)
        yield Camera(path, pose, math.radians(fov), None, mount, is_sensor=True)


def _join_welded(description: PhysicsDescription, articulations: list[Articulation]) -> list[Articulation]:
    """Make one articulation of free ones that equalities join, so that they stay free and are carried together."""
    owners = {body: each for each in articulations for body in each.bodies}

    def is_free(body: int) -> bool:
        return body != WORLD and not owners[body].mount and not description.bodies[owners[body].bodies[0]].kinematic

    loops = [joint for each in articulations for joint in each.loops]
    for joint in loops:
        if is_free(joint.parent) and is_free(joint.child) and owners[joint.parent] is not owners[joint.child]:
            a, b = owners[joint.parent], owners[joint.child]
            joined = Articulation(a.bodies + b.bodies, None, a.tree + b.tree, a.loops + b.loops)
            owners |= dict.fromkeys(joined.bodies, joined)
    for joint in loops:
        if is_free(joint.parent) != is_free(joint.child):
            owners[joint.parent if is_free(joint.parent) else joint.child].anchored = True
    return list(dict.fromkeys(owners.values()))


def _keyframes(document: MjcfDocument, compiled: CompiledMjcf, rest_targets: Any) -> dict[str, Keyframe]:
    """Convert the file's keyframes. In one that has no controls, each servo holds its joint where it is."""
    model, coordinates, servos, keyframes = compiled.model, compiled.coordinates, compiled.positions, {}
    data = mujoco.MjData(model)
    for index, key in enumerate(document.spec.keys):
        if not key.name and (model.key_qpos[index] == model.qpos0).all():  # <size nkey> makes blank ones.
            continue
        mujoco.mj_resetDataKeyframe(model, data, index)
        body_q, body_qd = coordinates.read_bodies(model, data)
        joint_q, joint_qd = coordinates.read_joints(data, body_q, body_qd)
        targets, ctrl = copy.copy(rest_targets), data.ctrl.copy() if len(key.ctrl) else np.empty(0)
        slots = servos.coords if len(targets) == len(joint_q) else servos.dofs
        targets[slots] = servos.targets(ctrl) if len(ctrl) else joint_q[servos.coords]
        mocap = {link: body_q[link] for link in coordinates.mocap_links.tolist()}
        hidden = np.concatenate([data.act, data.qpos[coordinates.left_out]])
        keyframes[key.name or f"key_{index}"] = Keyframe(joint_q, joint_qd, targets, mocap, ctrl, hidden)
    return keyframes
