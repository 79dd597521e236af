"""Draws opaque surfaces by finding which triangle is at each sample, and then shading only those.

No shading is spent on what is hidden, and the cost of anti-aliasing falls only on pixels that have several triangles.
"""

from __future__ import annotations

from functools import cache, partial

from OpenGL import GL

from xrviewer.display.graphics.objects import compute_program, program, vertex_array
from xrviewer.display.graphics.target import Target
from xrviewer.shared.geometry.spatial import Vector

from .compute_rasteriser import ComputeRasteriser
from .gpu_scene import GpuScene
from .surfaces import Surfaces
from .texture_table import texture_unit_count

_SAMPLE_BYTES = 8
# A large work group limits the registers that a compiler may give each thread, so that many threads run at once. With
# 128 threads, shading took from 0.8 to 2.7 ms on an H100, depending on details of the shader that seem irrelevant.
_GROUP = 16, 64


class VisibilityBuffer:
    """The passes that rasterise triangle IDs, shade each pixel from its IDs, and copy the result into a target."""

    def __init__(self, surfaces: Surfaces) -> None:
        self.rasteriser, self._surfaces = ComputeRasteriser(), surfaces
        self._largest_buffer = int(GL.glGetInteger64v(GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE))
        sizes = f"TEXTURE_UNITS {texture_unit_count()}", f"GROUP_WIDTH {_GROUP[0]}", f"GROUP_HEIGHT {_GROUP[1]}"
        self._shade = cache(partial(compute_program, "visibility_shade.comp", *sizes, "COATED"))
        self._copy = program("viewport.vert", "copy_samples.frag")
        self._copy_multisampled = program("viewport.vert", "copy_samples.frag", "MULTISAMPLED")
        self._copy_depth = program("viewport.vert", "copy_samples.frag", "DEPTH_ONLY")
        self._no_vertices = vertex_array()

    def warm_up(self) -> None:
        """Compile the shaders for scenes with and without textures."""
        self._shade()
        self._shade("TEXTURED")

    def can_draw(self, scene: GpuScene, target: Target) -> bool:
        """Whether the scene and the target are within the driver's limits, and a triangle's ID fits in 32 bits."""
        buffers = scene.vertices, scene.indices, scene.levels.triangles, scene.instances.table
        fits = max(buffer.used for buffer in buffers) <= self._largest_buffer
        return fits and scene.instances.triangle_count < 2**32 and self._most_samples(target) > 0

    def draw(self, scene: GpuScene, target: Target, samples: int, gaze: Vector | None) -> None:
        """Fill the target's colour and depth with the deferred instances and the sky, from `samples` a pixel.

        They are resolved here unless the target has as many. With a `gaze` in the world, the rest is shaded coarsely.
        """
        samples = next(count for count in (4, 2, 1) if count <= min(max(samples, 1), self._most_samples(target)))
        self.rasteriser.draw(scene, target.size, samples)
        scene.texture_table.bind(scene.textures, self._surfaces.sampler)
        GL.glUseProgram(
            self._shade(*["TEXTURED"] * bool(scene.texture_table.units), *["FOVEATED"] * (gaze is not None))
        )
        if gaze is not None:
            GL.glUniform3f(1, *gaze)
        GL.glUniform1i(0, resolves := samples != target.samples)
        width, height = target.size
        GL.glDispatchCompute(-(-width // _GROUP[0]), -(-height // _GROUP[1]), 1)
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)
        target.bind()
        GL.glDisable(GL.GL_FRAMEBUFFER_SRGB)  # The colours are already encoded.
        self._cover_viewport(self._copy if resolves else self._copy_multisampled, scene)
        GL.glEnable(GL.GL_FRAMEBUFFER_SRGB)

    def draw_depth(self, scene: GpuScene, size: tuple[int, int], *, has_floor: bool) -> None:
        """Fill the bound depth map, such as a shadow map, with the deferred instances' depth."""
        self.rasteriser.draw(scene, size, 1, is_shadow=True, has_floor=has_floor)
        self._cover_viewport(self._copy_depth, scene)

    def _most_samples(self, target: Target) -> int:
        return self._largest_buffer // (_SAMPLE_BYTES * target.size[0] * target.size[1])

    def _cover_viewport(self, copy: int, scene: GpuScene) -> None:
        GL.glUseProgram(copy)
        GL.glBindVertexArray(self._no_vertices)
        GL.glDepthFunc(GL.GL_ALWAYS)
        GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)
        GL.glDepthFunc(GL.GL_GEQUAL)
        GL.glBindVertexArray(scene.vertex_array)
        GL.glMemoryBarrier(GL.GL_SHADER_STORAGE_BARRIER_BIT)  # The next pass overwrites the samples.
