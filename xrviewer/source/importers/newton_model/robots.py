"""Turns a URDF file, or an MJCF file that MuJoCo refuses, into a Newton model with a floor."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from xrviewer.errors import SceneError
from xrviewer.scenes import locate
from xrviewer.shared.geometry.spatial import Pose
from xrviewer.shared.protocol.options import SceneOptions
from xrviewer.shared.protocol.physics import WORLD, lowest_point
from xrviewer.source.importers.loaded_scene import LoadedScene
from xrviewer.source.importers.urdf.document import parse_xml
from xrviewer.source.importers.urdf.robot import UrdfRobot
from xrviewer.source.physics.model import BuiltModel
from xrviewer.source.physics.runtime import newton, wp
from xrviewer.source.physics.solvers.adapter import SolverAdapter

from .reader import ImportedModel, read_model

_FORMATS = {"robot": "urdf", "mujoco": "mjcf"}
_LEAST_MASS, _LEAST_INERTIA = 1e-3, 1e-6  # For a link that only marks a frame.
_SUNK = 0.02  # [m]
_FLOOR_COLOUR = (0.47, 0.47, 0.475)


def read_robot(options: SceneOptions, generation: int) -> LoadedScene:
    """Read a URDF or MJCF file. It is simulated from the builder that its importer fills."""
    path = locate(options.scene)
    if options.variants or options.partition_by:
        raise SceneError(f"{path.name} has no variants or partitions. Leave out --variant and --partition-by.")
    kind, floating = _format_of(path), bool(options.make_dynamic)
    with warnings.catch_warnings(record=True, action="always") as caught:
        urdf = UrdfRobot(path) if kind == "urdf" else None
        unused = [_import(path, urdf, floating=floating)]
        authored = settled = _read(unused[0], options, generation)
        lowest = urdf.lowest if urdf else 0.0
        if _settle(unused[0], authored.loaded, lowest):
            settled = _read(unused[0], options, generation)
    notes = [str(each.message) for each in caught if issubclass(each.category, UserWarning)]
    notes += urdf.warnings if urdf else _omissions(unused[0])
    settled.loaded.document.warnings.extend(f"{path.name}: {note}" for note in dict.fromkeys(notes))

    def import_model(solver: type[SolverAdapter], device: str) -> BuiltModel:
        # Importing takes seconds, so the builder that was read serves the first model.
        if unused:
            builder = unused.pop()
        else:
            builder = _import(path, urdf, floating=floating)
            _settle(builder, authored.loaded, lowest)
        built = _build(builder, settled, solver, device)
        built.model.has_motors = urdf is not None  # A URDF does not say which joints are driven, so all of them are.
        return built

    return replace(settled.loaded, gprim_count=authored.loaded.gprim_count, import_model=import_model)


def _format_of(path: Path) -> str:
    if (tag := parse_xml(path).tag) not in _FORMATS:
        raise SceneError(f"{path} holds a <{tag}>. Give a URDF <robot> or an MJCF <mujoco>.")
    return _FORMATS[tag]


def _import(path: Path, urdf: UrdfRobot | None, *, floating: bool) -> Any:
    builder = newton.ModelBuilder()
    if urdf:
        urdf.add_to(builder, floating=floating)
    else:
        _add_mjcf(builder, path, floating=floating)
    for body in np.flatnonzero(np.array(builder.body_mass) <= 0):
        builder.body_mass[body], builder.body_inertia[body] = _LEAST_MASS, wp.mat33(np.eye(3) * _LEAST_INERTIA)
    return builder


def _add_mjcf(builder: Any, path: Path, *, floating: bool) -> None:
    try:
        builder.add_mjcf(str(path), floating=floating or None)
    except Exception as error:  # The importer meets a malformed file with errors of every kind.
        raise SceneError(f"Newton cannot import {path} ({type(error).__name__}: {error}). Correct the file.") from error
    _start_within_limits(builder)
    _anchor_loops(builder)


def _anchor_loops(builder: Any) -> None:
    """Make an equality to a fixed body, such as a mocap body, hang from a kinematic parent, as Steel needs."""
    parents, children, trees = builder.joint_parent, builder.joint_child, np.array(builder.joint_articulation)
    mounts = (joint for joint in np.flatnonzero(trees >= 0) if parents[joint] == WORLD)
    fixed = {children[joint] for joint in mounts if builder.joint_type[joint] == newton.JointType.FIXED}
    for loop in np.flatnonzero(trees < 0):
        if not builder.joint_enabled[loop]:
            parents[loop] = WORLD  # Steel refuses even an inactive weld between two moving bodies.
        elif parents[loop] != WORLD and children[loop] in fixed:
            parents[loop], children[loop] = children[loop], parents[loop]
            builder.joint_X_p[loop], builder.joint_X_c[loop] = builder.joint_X_c[loop], builder.joint_X_p[loop]
        if parents[loop] in fixed:
            builder.body_flags[parents[loop]] = int(newton.BodyFlags.KINEMATIC)


def _omissions(builder: Any) -> Iterator[str]:
    """Name what the file has and a solver may leave out."""
    values = {name: attribute.values or () for name, attribute in builder.custom_attributes.items()}
    if values.get("mujoco:tendon_type"):
        yield "tendons are not simulated"
    if max(builder.joint_mimic_joint, default=-1) >= 0:
        yield "mimic joints are simulated by Steel, but not by XPBD"
    if any(joint is not None and joint >= 0 for joint in values.get("mujoco:equality_constraint_joint1", ())):
        yield "joint equalities are simulated only by Steel, and only between two hinges or slides of one robot"


def _build(builder: Any, imported: ImportedModel, solver: type[SolverAdapter], device: str) -> BuiltModel:
    description, articulations = imported.loaded.description, imported.loaded.articulations
    builder.body_q[:] = [wp.transform(*body.pose.row.tolist()) for body in description.bodies]
    for shape, body in enumerate(builder.shape_body):
        if body != WORLD and builder.shape_type[shape] == newton.GeoType.MESH:
            builder.shape_type[shape] = newton.GeoType.CONVEX_MESH  # Triangle meshes that move are too slow to collide.
    solver.prepare_builder(builder)
    model = builder.finalize(device, skip_validation_joints=True)
    model.body_label, model.joint_label = [*imported.names.bodies], [*imported.names.joints]
    joints = {joint: index for joint, index in imported.joints.items() if not joint.closes_a_loop}
    links, shapes = np.arange(model.body_count), imported.physics.whole.shapes
    return BuiltModel(model, description, articulations, links, joints, free_joints={}, shapes=shapes)


def _start_within_limits(builder: Any) -> None:
    """Clamp each joint's start to its limits. Many exclude zero, and starting there would throw the robot."""
    for joint, kind in enumerate(builder.joint_type):
        if kind in (newton.JointType.REVOLUTE, newton.JointType.PRISMATIC, newton.JointType.D6):
            for number in range(sum(builder.joint_dof_dim[joint])):
                q, dof = builder.joint_q_start[joint] + number, builder.joint_qd_start[joint] + number
                lower, upper = builder.joint_limit_lower[dof], builder.joint_limit_upper[dof]
                builder.joint_q[q] = min(max(builder.joint_q[q], lower), upper)


def _settle(builder: Any, loaded: LoadedScene, lowest_drawn: float) -> bool:
    """Move what starts sunk in a plane out of it, and add a floor if there is none. Return True if either was done."""
    description, has_changed = loaded.description, False
    statics = [collider for collider in description.colliders if collider.body == WORLD]

    def height_over(plane: Pose, bodies: Collection[int]) -> float:
        parts = (collider for collider in description.colliders if collider.body in bodies)
        heights = (lowest_point(part, plane.inverse() @ description.bodies[part.body].pose) for part in parts)
        return min(heights, default=0.0)

    planes = [collider for collider in statics if collider.kind == "plane"]
    for plane, articulation in itertools.product(planes, (each for each in loaded.articulations if not each.anchored)):
        if (depth := -height_over(plane.pose, articulation.bodies)) > _SUNK:
            root, has_changed = articulation.bodies[0], True
            start = builder.joint_q_start[builder.joint_child.index(root)]
            builder.joint_q[start : start + 3] = builder.joint_q[start : start + 3] - depth * plane.pose.forward
            moved = f"{description.bodies[root].path} starts {depth:.2f} m deep in {plane.path}, so it is moved out"
            warnings.warn(moved, stacklevel=1)
    if all(collider.kind == "plane" and collider.pose.forward[2] > -0.1 for collider in statics):  # At most, walls.
        height = min(height_over(Pose(), range(loaded.body_count)), 0.0)
        height = lowest_drawn if lowest_drawn < height - _SUNK else height  # Not every link has a collider.
        builder.add_ground_plane(height=height, color=_FLOOR_COLOUR, label="the floor")
        has_changed = True
    return has_changed


def _read(builder: Any, options: SceneOptions, generation: int) -> ImportedModel:
    model = builder.finalize("cpu", skip_validation_joints=True)
    shown = model.shape_flags.numpy() & int(newton.ShapeFlags.VISIBLE) != 0
    return read_model(model, options, shown, generation)
