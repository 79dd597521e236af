"""Sorts instances into batches, each of which is one draw call."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass, replace

import numpy as np
from OpenGL import GL

from xrviewer.display.graphics.objects import Buffer
from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.scene import Material

from .culling import Culling
from .gpu_scene import GpuScene

_COMMAND_BYTES = 20
_WORTH_CULLING = 300_000  # Static triangles. Fewer cost the GPU less than culling costs the CPU.


@dataclass(frozen=True)
class Batch:
    """A run of a `DrawList`'s indirect commands that share a shader and state, and so are one draw call."""

    material: Material | None
    """The material of all its instances, if that needs textures or a shader of its own."""
    culls: bool
    """Whether back faces are culled."""
    first: int
    count: int

    @property
    def is_floor(self) -> bool:
        """Whether the batch is the added grid floor."""
        return self.material is not None and self.material.is_floor


class DrawList:
    """A list of instances in GPU memory, with the indirect commands that draw them."""

    def __init__(self, scene: GpuScene) -> None:
        self._scene = scene
        self._instances, self._commands = Buffer(), Buffer()
        self._batches: list[Batch] = []
        self._rows = np.empty((2, 0, 5), np.uint32)
        self._culling: Culling | None = None
        self._drawn = self._rows

    def fill(self, which: Array, boxes: Array | None = None, *, keep_order: bool = False) -> DrawList:
        """Make the list draw the instances `which`, and return it.

        Without `keep_order`, instances keep their order only among those of the same mesh and style. With a box around
        each, [n, 2, 3], the list can be culled.
        """
        replica, table = self._scene.replica, self._scene.mesh_table
        meshes, keys = replica.instances.mesh[which], self._scene.instances.keys[which]
        order = np.arange(len(which)) if keep_order else np.lexsort((meshes, keys))
        which, meshes, keys = which[order], meshes[order], keys[order]
        starts = np.flatnonzero(np.diff(meshes, prepend=-1) | np.diff(keys, prepend=-1))
        commands = np.empty((2, len(starts), 5), np.uint32)
        commands[:, :, [0, 2, 3]], commands[:, :, 4] = table[meshes[starts], :3], starts
        commands[:, :, 1] = np.diff(starts, append=len(which)) * [[1], [2]]  # For one view, then for two.
        firsts = np.flatnonzero(np.diff(keys[starts], prepend=-1))
        runs = np.stack([keys[starts][firsts], firsts, np.diff(firsts, append=len(starts))], axis=1).tolist()
        self._batches = [Batch(replica.materials.get(key // 2 - 1), bool(key % 2), *run) for key, *run in runs]
        self._rows, self._drawn, self._culling = commands, commands, None
        if boxes is not None and table[meshes, 0] @ (replica.instances.node[which] == 0) > 3 * _WORTH_CULLING:
            self._culling = Culling(replica, which, boxes.take(order, axis=0), starts)
        if len(which):
            self._instances.fill(which.astype(np.uint32))
            self._commands.fill(commands)
        return self

    def cull(self, clip_from_world: Array) -> None:
        """Leave out of draws, until the next call, what none of these views can see, [n, 4, 4]."""
        if self._culling:
            self._drawn = self._rows * self._culling.seen(clip_from_world)[:, None]
            self._commands.fill(self._drawn)

    @property
    def triangle_count(self) -> int:
        """How many triangles the list draws in each view, as it was last culled."""
        return int(self._drawn[0, :, :2].prod(axis=1, dtype=np.int64).sum()) // 3

    def batches(self, view_count: int) -> list[Batch]:
        """Bind the list and return its batches, each of which can then be passed to `draw`."""
        if self._batches:
            GL.glVertexArrayVertexBuffer(self._scene.vertex_array, 1, self._instances.name, 0, 4)
            GL.glVertexArrayBindingDivisor(self._scene.vertex_array, 1, view_count)
            GL.glBindBuffer(GL.GL_DRAW_INDIRECT_BUFFER, self._commands.name)
        return self._batches

    def draw(self, batch: Batch, view_count: int) -> None:
        """Draw one batch with the current program."""
        (GL.glEnable if batch.culls else GL.glDisable)(GL.GL_CULL_FACE)
        offset = ctypes.c_void_p((batch.first + (view_count - 1) * self._rows.shape[1]) * _COMMAND_BYTES)
        GL.glMultiDrawElementsIndirect(GL.GL_TRIANGLES, GL.GL_UNSIGNED_INT, offset, batch.count, 0)

    def draw_all(self, view_count: int, *, culls: bool = True) -> None:
        """Bind the list and draw all of it with the current program. Without `culls`, every back face is drawn."""
        for batch in self.batches(view_count):
            self.draw(batch if culls else replace(batch, culls=False), view_count)

    def close(self) -> None:
        """Delete the list's buffers."""
        self._instances.close()
        self._commands.close()
