"""The bounds and the levels of detail of a scene's meshes in GPU memory. They are made on another thread."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from OpenGL import GL

from xrviewer.display.graphics.objects import Buffer
from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.scene import Mesh

from .simplification import MOST_LEVELS, LevelOfDetail, levels_of_detail

_WORTH_SIMPLIFYING = 128  # Triangles.
_TRIANGLE_BYTES = 16
_Prepared = tuple[Array, list[LevelOfDetail]]


class GpuLevels:
    """The table of meshes in raster_queues.glsl, and the simplified triangles that it refers to.

    Until a mesh's own row is ready, and while it deforms, it is never culled and is drawn in full.
    """

    def __init__(self) -> None:
        self.triangles, self._table = Buffer(), Buffer()
        self._worker = ThreadPoolExecutor(1, "levels of detail")
        self._waiting: deque[tuple[Mesh, Future[_Prepared]]] = deque()
        self._rows: dict[Mesh, Array | None] = {}
        self._meshes: Mapping[int, Mesh] = {}
        self._deforming: set[int] = set()

    def follow(self, meshes: Mapping[int, Mesh]) -> None:
        """Switch to a revision's meshes, by key, and start to prepare those that are new."""
        if any(meshes.get(mesh.key) is not mesh for mesh in self._rows):
            self._drop_unused(meshes)
        for mesh in meshes.values():
            if mesh not in self._rows:
                self._rows[mesh] = None
                self._waiting.append((mesh, self._worker.submit(_prepare, mesh)))
        self._meshes = meshes
        self._fill_table()

    def load(self, deadline: float) -> bool:
        """Upload what is ready until a time on `perf_counter`, and return whether that was all. With inf, it waits."""
        while self._waiting and (self._waiting[0][1].done() or deadline == math.inf):
            mesh, prepared = self._waiting.popleft()
            if mesh in self._rows:
                self._rows[mesh] = self._upload(mesh, *prepared.result())
                self._table.write(mesh.key * _ANYWHERE.nbytes, self._row(mesh))
            if time.perf_counter() > deadline:
                break
        return not self._waiting

    def bind(self, deforming: Collection[int]) -> None:
        """Bind the table and the triangles. `deforming` has the keys of the meshes whose vertices are moving."""
        if self._deforming != set(deforming):
            self._deforming = set(deforming)
            self._fill_table()
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 9, self._table.name)
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 10, self.triangles.name)

    def close(self) -> None:
        """Stop the worker and delete the buffers."""
        self._worker.shutdown(wait=False, cancel_futures=True)
        self._table.close()
        self.triangles.close()

    def _upload(self, mesh: Mesh, sphere: Array, levels: list[LevelOfDetail]) -> Array:
        row = _in_full(mesh)
        row[0] = sphere
        for entry, level in zip(row[2:], levels, strict=False):
            entry[0] = level.error
            entry.view(np.uint32)[1:3] = self.triangles.append(level.triangles) // _TRIANGLE_BYTES, len(level.triangles)
        return row

    def _drop_unused(self, meshes: Mapping[int, Mesh]) -> None:
        """Forget the meshes that have gone, and pack the others' triangles."""
        self._rows = {mesh: row for mesh, row in self._rows.items() if meshes.get(mesh.key) is mesh}
        ranges, used = [], 0
        for entry in (entry for row in self._rows.values() if row is not None for entry in row.view(np.uint32)[2:]):
            if count := int(entry[2]):
                ranges.append((int(entry[1]) * _TRIANGLE_BYTES, count * _TRIANGLE_BYTES))
                entry[1], used = used, used + count
        self.triangles.reserve(used * _TRIANGLE_BYTES, ranges)

    def _fill_table(self) -> None:
        table = np.zeros((max(self._meshes, default=0) + 1, *_ANYWHERE.shape), np.float32)
        for key, mesh in self._meshes.items():
            table[key] = self._row(mesh)
        self._table.fill(table)

    def _row(self, mesh: Mesh) -> Array:
        row = self._rows[mesh]
        return _in_full(mesh) if row is None or mesh.key in self._deforming else row


_ANYWHERE = np.zeros((2 + MOST_LEVELS, 4), np.float32)
_ANYWHERE[0, 3] = -1


def repeated_triangles(mesh_of_instance: Array, triangle_counts: Array) -> int:
    """The number of triangles in the second and later instances of the meshes that get levels of detail."""
    repeats = (np.bincount(mesh_of_instance, minlength=len(triangle_counts)) - 1).clip(0)
    return int(repeats @ (triangle_counts * (triangle_counts >= _WORTH_SIMPLIFYING)))


def _in_full(mesh: Mesh) -> Array:
    """The row of a mesh that has no bounds and no simpler levels."""
    row = _ANYWHERE.copy()
    row.view(np.uint32)[1, 2] = len(mesh.triangles)
    return row


def _prepare(mesh: Mesh) -> _Prepared:
    """A sphere around a mesh, as its centre and radius, and its levels of detail."""
    axes = np.ascontiguousarray(mesh.vertices[:, :3].T)
    centre = (axes.min(axis=1) + axes.max(axis=1)) / 2
    sphere = np.append(centre, np.sqrt(np.square(axes - centre[:, None]).sum(axis=0).max()))
    return sphere, levels_of_detail(axes.T, mesh.triangles) if len(mesh.triangles) >= _WORTH_SIMPLIFYING else []
