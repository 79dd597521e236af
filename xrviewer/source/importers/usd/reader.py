"""Reads a whole USD stage into a `LoadedScene`."""

from __future__ import annotations

import gc
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from pxr import UsdGeom

from xrviewer.errors import SceneError
from xrviewer.shared.geometry.spatial import ZERO, Array
from xrviewer.shared.protocol.options import SceneOptions
from xrviewer.shared.protocol.scene import SHARED, Bodies, Camera, Scene, VariantSet, mesh_bytes
from xrviewer.source.importers.loaded_scene import LoadedScene, prim_tree
from xrviewer.source.physics.articulations import find_articulations, mobilities

from .animation import UsdAnimation
from .bodies import RigidBodies
from .frames import is_usable, rigid_part
from .gprims import Gprim, Gprims
from .lights import read_lights
from .override_layer import OverrideLayer
from .physics import PhysicsReader
from .stage import Stage, quiet
from .visuals import StageVisuals, bounds
from .walk import PlacedPrim, walk

_SHOW_ALL = "omni:rtx:scenePartitioning:showAllPartitionsByDefault"


def read_stage(options: SceneOptions, generation: int = 1) -> LoadedScene:
    """Read the stage that the options name. Raise `SceneError` if it cannot be shown at all."""
    try:
        with quiet(), _no_collections(), np.errstate(all="ignore"):
            return _read(Stage(options), options, generation)
    except RecursionError:
        raise SceneError(f"{options.scene} nests its prims too deeply. Flatten its hierarchy.") from None


@contextmanager
def _no_collections() -> Iterator[None]:
    """Pause the garbage collector, which would go through every prim's objects again and again as they are made."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _read(stage: Stage, options: SceneOptions, generation: int) -> LoadedScene:
    placed = walk(stage, options.partition_by)
    partitions = sorted({name for each in placed for name in each.partitions} - {""}, key=_natural_order)
    numbers = {"": SHARED} | {name: number for number, name in enumerate(partitions)}
    gprims = Gprims(stage, placed)
    physics = PhysicsReader(stage, placed, gprims, numbers, options.make_dynamic)
    rigid, description = physics.rigid, physics.description
    poses, start = (np.array([b.pose.row for b in each]).reshape(-1, 7) for each in (rigid.bodies, description.bodies))
    origins = {each: (rigid.first[owner], len(owner.matrices)) for each, owner in rigid.owner.items()}
    visuals = StageVisuals(stage, gprims, origins, poses, numbers)

    visible = [gprim for gprim in gprims.drawn if gprim.placed.is_visible(stage.start)]
    size = np.ptp(bounds(visible, drawn=False), axis=0)
    overrides = OverrideLayer(stage)
    if not physics.has_ground:
        height = min(0.0, bounds(visible, drawn=True)[0, 2], physics.lowest_collider())
        physics.add_floor(height)
        visuals.add_floor(height, size.max())
        overrides.add_floor(height, size.max())

    articulations = find_articulations(description)
    driven = {each: first for each, first in rigid.first.items() if each.motion and rigid.bodies[first].kinematic}
    animation = UsdAnimation(stage, visuals, driven)
    illumination = read_lights(stage, placed, numbers, _places(visible, partitions))
    overrides.light(illumination)
    if options.partition_by:
        overrides.mark_partitions(placed)
    paths, types = [each.path for each in placed], [each.kind for each in placed]
    pieces = [*prim_tree(paths, types, np.array([each.end for each in placed], np.int32)), *visuals.pieces()]
    scene = Scene(
        generation,
        name=stage.path.stem,
        options=options,
        bodies=Bodies(
            [body.path for body in rigid.bodies],
            start.astype(np.float32),
            mobilities(description, articulations),
            np.array([body.partition for body in rigid.bodies], np.int32),
        ),
        animated=animation.nodes(0.0),
        partitions=partitions,
        shows_all_by_default=any(stage.get(p.prim, _SHOW_ALL) for p in placed if p.kind == "RenderSettings"),
        lights=illumination.lights,
        skies=illumination.skies,
        cameras=_cameras(stage, placed, rigid, partitions),
        variants=_variants(placed),
        piece_count=len(pieces),
        mesh_bytes=mesh_bytes(pieces),
        stage=overrides.stage_file(list(rigid.first), poses, visible, animation.duration),
    )
    counts = gprims.count, rigid.authored or len(rigid.bodies), physics.joint_count
    authored_size = np.abs(size @ stage.rotation[:3, :3])
    return LoadedScene(stage, scene, pieces, animation or None, description, articulations, *counts, authored_size)


def _natural_order(name: str) -> list[str]:
    """Return a sort key that puts env_2 before env_10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _places(gprims: list[Gprim], partitions: list[str]) -> dict[int, Array]:
    """The middles of up to about a hundred of each partition's gprims."""
    if not gprims:
        return {SHARED: ZERO[None]}
    by_partition: defaultdict[str, list[Gprim]] = defaultdict(list)
    for gprim in gprims:
        by_partition[gprim.placed.partitions[0]].append(gprim)
    members = {index: by_partition[name] or gprims for index, name in enumerate(partitions)} or {SHARED: gprims}
    return {
        index: np.array([bounds([gprim], drawn=False).mean(axis=0) for gprim in some[:: len(some) // 100 + 1]])
        for index, some in members.items()
    }


def _cameras(stage: Stage, placed: list[PlacedPrim], rigid: RigidBodies, partitions: list[str]) -> list[Camera]:
    cameras = []
    for each in (each for each in placed if each.is_a(UsdGeom.Camera) and is_usable(each.matrices[0])):
        if each.prim.GetName().startswith("OmniverseKit_"):  # An editor's own viewports.
            continue
        pose, body = rigid_part(each.matrices[0])[0], rigid.body_of(each, 0)
        selector = stage.get(each.prim, "omni:scenePartition", each.partitions[0])
        if selector and selector not in partitions:
            stage.warn(each.path, f"it selects the partition {selector!r}, which nothing belongs to")
        pose = pose if body is None else rigid.bodies[body].pose.inverse() @ pose
        partition = partitions.index(selector) if selector in partitions else None
        with stage.tolerating(each.path, "this camera is left out"):
            fov = 2 * math.atan2(stage.get(each.prim, "verticalAperture") / 2, stage.get(each.prim, "focalLength"))
            cameras.append(Camera(each.path, pose, fov, partition, body))
    return cameras


def _variants(placed: list[PlacedPrim]) -> list[VariantSet]:
    owners = (each for each in placed if each.prim.HasVariantSets() and not each.prim.IsInstanceProxy())
    sets = ((each, each.prim.GetVariantSet(name)) for each in owners for name in each.prim.GetVariantSets().GetNames())
    return [VariantSet(p.path, v.GetName(), tuple(v.GetVariantNames()), v.GetVariantSelection()) for p, v in sets]
