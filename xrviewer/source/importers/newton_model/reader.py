"""Reads a whole Newton model into a `LoadedScene`."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from xrviewer.shared.geometry.spatial import Array, unit, vector
from xrviewer.shared.protocol.options import SceneOptions
from xrviewer.shared.protocol.physics import Joint, PhysicsDescription
from xrviewer.shared.protocol.scene import SHARED, Bodies, Scene, mesh_bytes
from xrviewer.source.importers import skies
from xrviewer.source.importers.loaded_scene import LoadedScene
from xrviewer.source.physics.articulations import find_articulations, mobilities
from xrviewer.source.physics.runtime import newton

from .axes import Axes
from .kinematics import starting_poses
from .paths import ModelPaths
from .physics import ModelPhysics, partitions_of
from .visuals import Look, ModelVisuals

# As in ViewerGL the sky looks dark, which Newton's pale colours are chosen for. It lights them as daylight does.
_DUSK = skies.gradient(64, vector(0.02, 0.022, 0.035), vector(0.025, 0.032, 0.055), vector(0.05, 0.2, 0.5))
_SKY = replace(skies.daylight(), image=skies.sky(_DUSK).image)
# The sun stands where ViewerGL's does, as scripts choose their cameras by it. The other light fills in.
_LIGHTS = [
    replace(skies.SUN, direction=unit(vector(-0.2, 0.3, -0.8))),
    replace(skies.SUN, direction=unit(vector(-0.7, -0.6, -0.2)), colour=vector(0.3, 0.3, 0.3)),
]


@dataclass
class ModelDocument:
    """The `SceneDocument` of a Newton model, whose prims have only a type."""

    path: Path
    up_axis: str
    names: ModelPaths
    warnings: list[str] = field(default_factory=list)
    metres: float = 1.0

    def warnings_since(self, count: int) -> list[str]:
        """Return the warnings after the first `count`."""
        return self.warnings[count:]

    def note(self, warnings: list[str]) -> None:
        """Add to the warnings."""
        self.warnings += warnings

    def properties(self, path: str) -> list[tuple[str, str]] | None:
        """Return a prim's type, or None if there is no such prim."""
        return [("type", kind)] if (kind := self.names.type_of(path)) else None


@dataclass(frozen=True, eq=False)
class ImportedModel:
    """The scene that was read from a Newton model, with what relates it to that model."""

    loaded: LoadedScene
    names: ModelPaths
    drawing: ModelVisuals
    physics: ModelPhysics

    @property
    def joints(self) -> dict[Joint, int]:
        """Newton's index for each of the whole description's joints."""
        whole = self.physics.whole
        return dict(zip(whole.description.joints, whole.joints.tolist(), strict=True))


def read_model(
    model: Any, options: SceneOptions, shown: Array, generation: int, looks: dict[int, Look] | None = None
) -> ImportedModel:
    """Read a Z-up model whole, to be simulated. The arguments are as for `read_appearance`."""
    imported = read_appearance(model, options, Axes(), shown, generation, looks)
    loaded, description = imported.loaded, imported.physics.whole.description
    articulations = find_articulations(description, keep_loops=True)
    loaded.scene.bodies.mobility[:] = mobilities(description, articulations)
    corners = imported.drawing.corners(loaded.scene.bodies.poses)
    size = np.ptp(corners, axis=0) if len(corners) else loaded.size
    loaded = dataclasses.replace(loaded, description=description, articulations=articulations, size=size)
    return dataclasses.replace(imported, loaded=loaded)


def read_appearance(
    model: Any,
    options: SceneOptions,
    axes: Axes,
    shown: Array,
    generation: int = 1,
    looks: dict[int, Look] | None = None,
) -> ImportedModel:
    """Read what the display needs of a model. The scene's description, articulations and size are left empty.

    `shown` marks the shapes to draw, and `looks` is as in `ModelVisuals`.
    """
    names = ModelPaths(model)
    document = ModelDocument(Path(options.scene).absolute(), "Y" if axes.up == "Y" else "Z", names)
    if (model.shape_type.numpy() == newton.GeoType.GAUSSIAN).any():
        document.warnings.append("Gaussian splats are not drawn")
    poses = axes.poses(starting_poses(model))
    physics = ModelPhysics(model, names, axes, poses)
    drawing = ModelVisuals(model, names, axes, shown, partitions_of(model, model.shape_world), looks)
    pieces = [*names.prim_tree, *drawing.pieces]
    scene = Scene(
        generation,
        name=document.path.stem,
        options=options,
        bodies=Bodies(names.bodies, poses, physics.mobilities(), physics.partitions),
        animated=np.empty((0, 3, 4), np.float32),
        partitions=[f"world_{world}" for world in range(model.world_count)] if model.world_count > 1 else [],
        shows_all_by_default=False,
        lights=_LIGHTS,
        skies={SHARED: _SKY},
        cameras=[],
        variants=[],
        piece_count=len(pieces),
        mesh_bytes=mesh_bytes(pieces),
    )
    counts = int(shown.sum()), model.body_count, physics.joint_count
    loaded = LoadedScene(document, scene, pieces, None, PhysicsDescription(), [], *counts, np.zeros(3))
    return ImportedModel(loaded, names, drawing, physics)
