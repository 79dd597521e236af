"""A scene's meshes, materials, instances and nodes in GPU memory."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from OpenGL import GL

from xrviewer.display.graphics.objects import Buffer, upload_texture, vertex_array
from xrviewer.display.scene.replica import SceneReplica
from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.scene import Material, Mesh, Piece, Texture, mesh_bytes

from .gpu_filter import GpuFilter
from .gpu_instances import GpuInstances
from .gpu_levels import GpuLevels
from .gpu_nodes import GpuNodes
from .texture_table import TextureTable

VERTEX_BYTES = 48
_LEAST_FULL = 0.75  # When less than this share of the mesh buffers is still in use, they are packed into smaller ones.


class GpuScene:
    """The GPU's copy of one `SceneReplica`, which follows its revisions.

    Meshes and textures are uploaded as they arrive, beside those that they will replace. The tables that draws use
    switch to them all at once, and what is no longer needed is then freed.
    """

    def __init__(self, replica: SceneReplica, nodes: GpuNodes) -> None:
        self.replica, self._nodes = replica, nodes
        nodes.begin(replica.interpolated)
        self.revision = 0
        """The replica's revision that can be drawn, or 0 until the first is all uploaded."""
        self.textures: dict[int, int] = {}
        """OpenGL's name for each texture, by key."""
        self.mesh_table = np.zeros((0, 5), np.int64)
        """By key: index count, first index, first vertex, whether it is one-sided, whether it is see-through."""
        self.instances, self.texture_table = GpuInstances(replica), TextureTable({}, np.zeros(1))
        self.levels, self.filter = GpuLevels(), GpuFilter()
        self.vertex_array = vertex_array(3, 3, 2, 4)
        GL.glEnableVertexArrayAttrib(self.vertex_array, 4)
        GL.glVertexArrayAttribIFormat(self.vertex_array, 4, 1, GL.GL_UNSIGNED_INT, 0)
        GL.glVertexArrayAttribBinding(self.vertex_array, 4, 1)
        self.vertices, self.indices, self._colours, self._materials = Buffer(), Buffer(), Buffer(), Buffer()
        for buffer, size in zip((self.vertices, self.indices), replica.scene.mesh_bytes, strict=True):
            buffer.reserve(size)
        self._meshes: dict[Mesh, list[int]] = {}
        """The row of `mesh_table` for every mesh that is uploaded, in the buffers' order."""
        self._textures: dict[Texture, _GpuTexture] = {}
        self._uploaded_colours: Array | None = None
        self._loading: Iterator[bool] = iter(())
        self._loading_revision = self._moves = -1

    def load(self, seconds: float) -> bool:
        """Upload pieces for about `seconds`, and return whether there is a whole scene to draw.

        What is left of a completed change is uploaded however long that takes, so that the picture agrees with rays.
        """
        revision, deadline = self.replica.revision, time.perf_counter() + seconds
        if self._loading_revision != revision:
            self._loading_revision, self._loading = revision, self._load_revision()
        while next(self._loading) and (0 < self.revision < revision or time.perf_counter() < deadline):
            pass
        return self.revision > 0

    def bind(self) -> None:
        """Upload whatever has moved since the last call, and bind the vertex array and the tables."""
        if self._moves != self.replica.moves:
            self._upload_moves()
        GL.glBindVertexArray(self.vertex_array)
        tables = self.instances.table, self._nodes.matrices, self._materials, self._colours, self.vertices, self.indices
        for binding, table in zip((0, 1, 2, 5, 6, 7), tables, strict=True):
            GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, binding, table.name)

    def close(self) -> None:
        """Free all its GPU memory."""
        self._loading = iter(())  # The generator refers back to this, which would keep the scene until a collection.
        for buffer in (self.vertices, self.indices, self.instances.table, self._colours, self._materials):
            buffer.close()
        self.texture_table.close()
        self.levels.close()
        self.filter.close()
        GL.glDeleteTextures([texture.name for texture in self._textures.values()])
        GL.glDeleteVertexArrays(1, [self.vertex_array])

    def _upload_moves(self) -> None:
        replica, self._moves = self.replica, self.replica.moves
        self._nodes.move(replica.interpolated)
        for key, moved in replica.deformed.items():
            vertices = np.hstack([moved, replica.meshes[key].vertices[:, 6:]])
            self.vertices.write(self.mesh_table.item(key, 2) * VERTEX_BYTES, vertices)
        if (colours := replica.colours) is not self._uploaded_colours:
            self._uploaded_colours = colours
            self._colours.fill(np.asarray(colours, np.float32))

    def _load_revision(self) -> Iterator[bool]:
        """Upload the present revision, then the next one's arrivals. Yields True after each step, False when idle."""
        replica = self.replica
        if replica.is_complete:
            for piece in itertools.chain[Piece](replica.meshes.values(), replica.textures.values()):
                yield from self._upload(piece)
            self._free_unused()
            yield from self._fill_tables()
        for number in itertools.count():
            while number == len(replica.arrivals):
                yield False
            yield from self._upload(replica.arrivals[number])

    def _upload(self, piece: Piece) -> Iterator[bool]:
        if isinstance(piece, Mesh) and piece not in self._meshes:
            firsts = self.indices.append(piece.triangles) // 4, self.vertices.append(piece.vertices) // VERTEX_BYTES
            self._meshes[piece] = [piece.triangles.size, *firsts, piece.one_sided, piece.vertices[:, 11].min() < 1]
            self._attach_buffers()
            yield True
        elif isinstance(piece, Texture):
            if piece not in self._textures:
                self._textures[piece] = _GpuTexture(piece)
            for _ in self._textures[piece].steps:
                yield True

    def _attach_buffers(self) -> None:
        """Point the vertex array at the buffers, which get new names when they are resized."""
        GL.glVertexArrayVertexBuffer(self.vertex_array, 0, self.vertices.name, 0, VERTEX_BYTES)
        GL.glVertexArrayElementBuffer(self.vertex_array, self.indices.name)

    def _free_unused(self) -> None:
        """Free the meshes and textures that the present revision does not have."""
        unused = self._textures.keys() - self.replica.textures.values()
        GL.glDeleteTextures([self._textures.pop(texture).name for texture in unused])
        meshes = self._meshes = {m: row for m, row in self._meshes.items() if self.replica.meshes.get(m.key) is m}
        vertex_bytes, index_bytes = mesh_bytes(meshes)
        if vertex_bytes + index_bytes < _LEAST_FULL * (self.vertices.used + self.indices.used):
            self.indices.reserve(index_bytes, [(4 * row[1], m.triangles.nbytes) for m, row in meshes.items()])
            self.vertices.reserve(vertex_bytes, [(VERTEX_BYTES * r[2], m.vertices.nbytes) for m, r in meshes.items()])
            first_index = first_vertex = 0
            for mesh, row in meshes.items():
                row[1:3] = first_index, first_vertex
                first_index, first_vertex = first_index + mesh.triangles.size, first_vertex + len(mesh.vertices)
            self._attach_buffers()

    def _fill_tables(self) -> Iterator[bool]:
        replica, instances = self.replica, self.replica.instances
        self.textures = {piece.key: texture.name for piece, texture in self._textures.items()}
        self.mesh_table = _by_key({mesh.key: row for mesh, row in self._meshes.items()}, 5, np.int64)
        materials = _by_key({key: material_row(each) for key, each in replica.materials.items()}, 16, np.float32)
        self._materials.fill(materials)
        self.texture_table.close()
        self.instances.table.close()
        index_counts = np.bincount(instances.material, self.mesh_table[:, 0][instances.mesh], len(materials))
        self.instances, self.texture_table = GpuInstances(replica), TextureTable(replica.materials, index_counts)
        opaque = {piece.key for piece, texture in self._textures.items() if texture.is_opaque}
        yield from self.instances.upload(self.mesh_table, opaque, self.texture_table.materials)
        self._upload_moves()  # The first frame that draws the scene has enough else to do.
        yield True
        self.revision = replica.revision


class _GpuTexture:
    """One texture in GPU memory. It is whole once `steps` has been run to its end."""

    def __init__(self, texture: Texture) -> None:
        pixels, stride = texture.pixels, max(4, max(texture.pixels.shape) // 512)
        self.is_opaque = pixels[::stride, ::stride, 3].min() == (255 if pixels.dtype == np.uint8 else 1)
        self.steps = upload_texture(pixels, srgb=texture.srgb)
        self.name = next(self.steps)


def material_row(m: Material) -> tuple[float, ...]:
    """A material's 16 floats, as instances.glsl reads them."""
    rest = m.metallic, m.clearcoat, m.clearcoat_roughness, m.occlusion
    return (*m.colour, m.opacity, *m.emission, m.cutout, *m.specular, m.roughness, *rest)


def _by_key(rows: Mapping[int, Sequence[float]], width: int, kind: type) -> Array:
    table: Array = np.zeros((max(rows, default=0) + 1, width), kind)
    table[list(rows)] = np.reshape(list(rows.values()), (-1, width))
    return table
