"""Cuts the gprims into the meshes and instances that cross the link."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from xrviewer.shared.geometry import shapes
from xrviewer.shared.geometry.spatial import Array, pose_matrices
from xrviewer.shared.protocol.scene import SHARED, STATIC, Material, Mesh, Piece
from xrviewer.source.importers.loaded_scene import instance_pieces

from .frames import UNUSABLE, are_usable, square
from .gprims import Gprim, Gprims
from .stage import Stage
from .surface import Surface
from .walk import PlacedPrim

_Ids = tuple[Array | int, ...]
"""The mesh, material, node, partition and prim of a batch of instances. One that they all share is an int."""


@dataclass(frozen=True, eq=False)
class _Part:
    """One mesh that was cut from a surface, by material subset and by size."""

    mesh: Mesh
    subset: int | None
    vertices: Array
    """Which of the surface's vertices it has."""


class StageVisuals:
    """A stage's drawable prims as meshes and instances for the display."""

    def __init__(
        self,
        stage: Stage,
        gprims: Gprims,
        first_body: Mapping[PlacedPrim, tuple[int, int]],
        poses: Array,
        partitions: dict[str, int],
    ) -> None:
        """`first_body` gives, for each prim that a body carries, its first body and how many copies that has."""
        self.animated: list[Gprim] = []
        """The gprims that have nodes of their own, in the order of the nodes."""
        self.deforming: dict[Gprim, dict[int, Array]] = {}
        """For each deforming gprim, the surface's vertices that each mesh key has."""
        self._stage = stage
        self._paths = {gprim.placed.index: gprim.placed.path for gprim in gprims.drawn}
        self._materials = gprims.materials
        self._meshes: list[Mesh] = []
        self._parts: dict[tuple[object, ...], list[_Part]] = {}
        self._batches: list[tuple[_Ids, Array, Array]] = []
        """The ids, matrices and colours of the instances so far."""
        self._partition_index = partitions
        self._to_body = np.linalg.inv(square(pose_matrices(poses)))
        self._next_node = 1 + len(poses)
        for gprim in gprims.drawn:
            self._add(gprim, first_body.get(gprim.placed))

    def add_floor(self, height: float, size: float) -> None:
        """Add a floor with a grid, which reaches well beyond a scene of the given size [m]."""
        self._meshes.append(Mesh(len(self._meshes), *shapes.floor(), one_sided=True))
        materials = self._materials.materials
        materials.append(Material(len(materials), (0.19, 0.19, 0.195), roughness=0.9, is_floor=True))
        matrix = np.diag([max(size / 200, 1.0)] * 3 + [1.0])
        matrix[2, 3] = height
        ids = len(self._meshes) - 1, len(materials) - 1, STATIC, SHARED, -1
        self._batches.append((ids, matrix[None], np.ones((1, 4))))

    def pieces(self) -> Iterator[Piece]:
        """Yield the textures, materials, meshes and instances, in that order."""
        yield from self._materials.textures
        yield from self._materials.materials
        yield from self._meshes
        if not self._batches:
            return
        batch_ids, stacks, tints = zip(*self._batches, strict=True)
        counts, matrices, colours = np.array([*map(len, stacks)]), np.concatenate(stacks), np.concatenate(tints)
        ids = np.column_stack([_joined(column, counts) for column in zip(*batch_ids, strict=True)])
        usable = are_usable(matrices)
        for index in np.unique(ids[~usable, 4]).tolist():
            self._stage.warn(self._paths[index], f"{UNUSABLE}, so it is not drawn")
        matrices, colours = matrices[usable, :3].astype(np.float32), colours[usable].astype(np.float32)
        yield from instance_pieces(ids[usable], matrices, colours)

    def _add(self, gprim: Gprim, carrier: tuple[int, int] | None) -> None:
        placed, matrices = gprim.placed, gprim.matrices
        count = len(matrices)
        if not count or not len(gprim.surface.triangles):
            return
        numbers = [self._partition_index[name] for name in placed.partitions.tolist()]
        partitions = np.repeat(numbers, len(gprim.stamps)) if len(numbers) > 1 else numbers[0]
        nodes: Array | int = STATIC
        if carrier:
            bodies = carrier[0] + np.arange(count) // (count // carrier[1])
            nodes, matrices = 1 + bodies, self._to_body[bodies] @ matrices
        elif gprim.is_animated:
            nodes, matrices = self._next_node + np.arange(count), np.broadcast_to(np.eye(4), matrices.shape)
            self._next_node += count
            self.animated.append(gprim)
        parts = self._cut(gprim)
        for part in parts:
            paint = gprim.paint if part.subset is None else gprim.subsets[part.subset][1]
            tints = paint.tints if len(paint.tints) == count else np.broadcast_to(paint.tints, (count, 4))
            ids = part.mesh.key, paint.materials, nodes, partitions, placed.index
            self._batches.append((ids, matrices, tints))
        if gprim.moving_points:
            self.deforming[gprim] = {part.mesh.key: part.vertices for part in parts}

    def _cut(self, gprim: Gprim) -> list[_Part]:
        surface = gprim.surface
        key = (surface, *[faces.tobytes() for faces, _ in gprim.subsets])
        if key not in self._parts:
            owner = np.full(len(surface.triangles), -1)
            for number, (faces, _) in enumerate(gprim.subsets):
                owner[np.isin(np.asarray(surface.faces), faces)] = number
            self._parts[key] = [
                part
                for number in np.unique(owner).tolist()
                for part in self._cut_up(surface, surface.triangles[owner == number], None if number < 0 else number)
            ]
        return self._parts[key]

    def _cut_up(self, surface: Surface, triangles: Array, subset: int | None) -> Iterator[_Part]:
        for used, local in shapes.cut_up(surface.vertices, triangles):
            vertices = surface.vertices[used]
            if subset is not None:
                vertices[:, 8:] = 1  # Display colours give way to the subset's material.
            mesh = Mesh(len(self._meshes), vertices, local, surface.one_sided)
            self._meshes.append(mesh)
            yield _Part(mesh, subset, used)


def _joined(column: Sequence[Array | int], counts: Array) -> Array:
    """Join the batches' ids into one for each instance. A batch has one for all its `counts` instances, or an array."""
    ids = np.array([each if isinstance(each, int) else 0 for each in column], np.int32).repeat(counts)
    for each, end in zip(column, counts.cumsum().tolist(), strict=True):
        if not isinstance(each, int):
            ids[end - len(each) : end] = each
    return ids


def bounds(gprims: Iterable[Gprim], *, drawn: bool) -> Array:
    """The lowest and highest corner in the world, [2, 3], of what is drawn or else of the authored extents."""
    by_surface = defaultdict(list)
    for gprim in gprims:
        by_surface[gprim.surface].append(gprim.matrices)
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    for surface, stacks in by_surface.items():
        points, matrices = surface.positions if drawn else surface.extent, np.concatenate(stacks)
        matrices = matrices[are_usable(matrices)]
        if len(points) * len(matrices) > 200_000_000:  # A box per instance is then close enough, and quick.
            points = shapes.box_corners(points.min(axis=0), points.max(axis=0))
        step = max(1_000_000 // max(len(points), 1), 1)
        for start in range(0, len(matrices) if len(points) else 0, step):
            rows = matrices[start : start + step, :3].transpose(1, 0, 2).reshape(-1, 4)
            world = (rows[:, :3] @ points.T + rows[:, 3:]).reshape(3, -1)
            low, high = np.minimum(low, world.min(axis=1)), np.maximum(high, world.max(axis=1))
    return np.array([low, high]) if np.isfinite(low).all() else np.zeros((2, 3))
