"""Shades plain surfaces in a compute shader, once a pixel, from an image that only says which triangle is there.

No shading is spent on what is hidden or on the borders of small triangles. And a GPU that is built for compute, such as
an H100, rasterises on a few of its cores but runs this on all of them.
"""

from __future__ import annotations

from collections.abc import Iterable

from OpenGL import GL

from xrviewer.graphics.objects import blank_texture, compute_program, program
from xrviewer.graphics.target import Target

from .batches import Batch, DrawList
from .gpu_scene import GpuScene


class Deferred:
    def __init__(self) -> None:
        self._identify = {
            is_floor: program("scene.vert", "identity.frag", "DEPTH_ONLY", "IDENTIFIED", *["FLOOR"] * is_floor)
            for is_floor in (False, True)
        }
        self._shade = compute_program("identified.comp")
        self._largest_buffer = int(GL.glGetInteger64v(GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE))
        self._images: dict[int, tuple[Target, int]] = {}

    def can_draw(self, scene: GpuScene) -> bool:
        """An instance's number and a triangle's must fit in one word."""
        count = len(scene.replica.instances.mesh)
        return count.bit_length() + scene.triangle_bits <= 32 and scene.vertices.used <= self._largest_buffer

    def draw(self, scene: GpuScene, surfaces: DrawList, batches: Iterable[Batch], target: Target, views: int) -> None:
        """Fills all of the target's colour, with the sky behind. Its depth must be clear."""
        identities, colours = self._images_for(target, views)
        identities.attach(identities.colour, target.depth)
        identities.bind()
        for batch in batches:
            GL.glUseProgram(self._identify[batch.material is not None])
            GL.glUniform1ui(0, scene.triangle_bits)
            surfaces.draw(batch, views)
        GL.glUseProgram(self._shade)
        GL.glUniform1ui(0, scene.triangle_bits)
        GL.glBindImageTexture(0, identities.colour, 0, False, 0, GL.GL_READ_WRITE, GL.GL_R32UI)
        GL.glBindImageTexture(1, colours, 0, False, 0, GL.GL_WRITE_ONLY, GL.GL_RGBA8)
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 6, scene.vertices.name)
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 7, scene.indices.name)
        width, height = target.size
        GL.glDispatchCompute(-(-width // 16), -(-height // 8), 1)
        GL.glMemoryBarrier(GL.GL_FRAMEBUFFER_BARRIER_BIT | GL.GL_TEXTURE_UPDATE_BARRIER_BIT)
        # A shader cannot store into an sRGB image, least of all a runtime's.
        origin = GL.GL_TEXTURE_2D, 0, 0, 0, 0
        GL.glCopyImageSubData(colours, *origin, target.colour, *origin, width, height, 1)
        target.bind()

    def _images_for(self, target: Target, views: int) -> tuple[Target, int]:
        """The mirror's camera has a pair of its own."""
        if views in self._images and self._images[views][0].size != target.size:
            identities, colours = self._images.pop(views)
            identities.close()
            GL.glDeleteTextures([identities.colour, colours])
        if views not in self._images:
            words = blank_texture(*target.size, GL.GL_R32UI)
            for name in (GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER):
                GL.glTextureParameteri(words, name, GL.GL_NEAREST)
            GL.glClearTexImage(words, 0, GL.GL_RED_INTEGER, GL.GL_UNSIGNED_INT, None)
            self._images[views] = (
                Target(*target.size, colour=words, depth=target.depth),
                blank_texture(*target.size, GL.GL_RGBA8),
            )
        return self._images[views]
