"""Culls, simplifies and rasterises a scene's opaque instances in compute shaders.

A GPU's own rasteriser is slow with triangles of about a pixel, which is what distant robots are made of. And a GPU that
is built for compute, such as an H100, rasterises on a few of its cores but runs this on all of them.
"""

from __future__ import annotations

from functools import cache, partial

import numpy as np
from OpenGL import GL

from xrviewer.display.graphics.objects import Buffer, compute_program, has_extensions

from .gpu_scene import GpuScene

_GROUP_SIZE, _CLUSTER_SIZE = 128, 16  # As in raster_queues.glsl.
_MOST_GROUPS = 8192  # Enough to fill any GPU. Each group loops over its share of a queue.
_MOST_CLUSTERS = 1 << 23
_HEADER_BYTES, _CLUSTER_BYTES, _TILE_BYTES = 24, 8, 16
_DEPTHS, _IDS = 0, 1


class ComputeRasteriser:
    """The passes that leave, for each sample of the bound views, the nearest depth and the ID of its triangle.

    The samples are a storage buffer, laid out as in samples.glsl.
    """

    def __init__(self) -> None:
        self._clear, self._cull = compute_program("clear_samples.comp"), compute_program("cull.comp")
        # Without 64-bit atomics a depth and an ID cannot be written together, so a second pass finds whose depth won.
        defines = ["ONE_PASS"] if has_extensions("GL_ARB_gpu_shader_int64", "GL_NV_shader_atomic_int64") else []
        self._stages = (_DEPTHS,) if defines else (_DEPTHS, _IDS)
        self._rasterise = cache(partial(compute_program, "rasterise.comp", *defines))
        self._rasterise(), self._rasterise("TILES")
        self._samples, self._clusters, self._tiles, self._block = Buffer(), Buffer(), Buffer(), Buffer()

    def draw(
        self, scene: GpuScene, size: tuple[int, int], samples: int, *, is_shadow: bool = False, has_floor: bool = True
    ) -> None:
        """Rasterise the bound scene. `size` is that of all the views, side by side. A shadow has only depths."""
        pixels, instance_count = size[0] * size[1], len(scene.instances.keys)
        words = pixels if is_shadow else 2 * samples * pixels
        clusters = min(scene.instances.triangle_count // _CLUSTER_SIZE + instance_count, _MOST_CLUSTERS)
        tiles = max(pixels // 4, 1 << 16)
        self._samples.ensure(4 * words)
        self._clusters.ensure(_HEADER_BYTES + _CLUSTER_BYTES * clusters)
        self._tiles.ensure(_TILE_BYTES * tiles)
        self._block.fill(np.array([*size, samples, is_shadow, has_floor, 0, 0, 0], np.int32))
        GL.glBindBufferBase(GL.GL_UNIFORM_BUFFER, 2, self._block.name)
        for binding, buffer in ((8, self._samples), (11, self._clusters), (12, self._tiles), (14, self._samples)):
            GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, binding, buffer.name)
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 4, scene.filter.hidden.name)
        defines = ["SECTION"] if scene.filter.is_cut else []
        small, large = self._rasterise(*defines), self._rasterise("TILES", *defines)
        _dispatch(self._clear, words // 16)
        _dispatch(self._cull, instance_count)
        for stage in (_DEPTHS,) if is_shadow else self._stages:
            for program, threads in ((small, clusters * _CLUSTER_SIZE), (large, pixels // 16)):
                GL.glProgramUniform1i(program, 0, stage)
                _dispatch(program, threads)

    def triangles_drawn(self, view_count: int) -> int:
        """Wait for the GPU, and return how many triangles it was left with when it last drew this many views."""
        count = np.zeros(1, np.uint32)
        GL.glMemoryBarrier(GL.GL_BUFFER_UPDATE_BARRIER_BIT)
        GL.glGetNamedBufferSubData(self._clusters.name, 4 * view_count, 4, count)
        return int(count[0])


def _dispatch(program: int, threads: int) -> None:
    GL.glUseProgram(program)
    GL.glDispatchCompute(min(threads // _GROUP_SIZE + 1, _MOST_GROUPS), 1, 1)
    GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)
