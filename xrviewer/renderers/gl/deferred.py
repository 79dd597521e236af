"""Shades plain surfaces in a compute shader, once a pixel, from an image that only says which triangle is there.

No shading is spent on what is hidden or on the borders of small triangles. And a GPU that is built for compute, such as
an H100, rasterises on a few of its cores but runs this on all of them.
"""

from __future__ import annotations

from collections.abc import Iterable

from OpenGL import GL

from xrviewer.graphics.computed import ComputedColour
from xrviewer.graphics.objects import blank_texture, program
from xrviewer.graphics.target import Target

from .batches import Batch, DrawList
from .gpu_scene import GpuScene


class Deferred:
    def __init__(self) -> None:
        self._identify = {
            is_floor: program("scene.vert", "identity.frag", "DEPTH_ONLY", "IDENTIFIED", *["FLOOR"] * is_floor)
            for is_floor in (False, True)
        }
        self._shading = ComputedColour("identified.comp")
        self._largest_buffer = int(GL.glGetInteger64v(GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE))
        self._identities: dict[int, Target] = {}

    def can_draw(self, scene: GpuScene) -> bool:
        """An instance's number and a triangle's must fit in one word."""
        count = len(scene.replica.instances.mesh)
        return count.bit_length() + scene.triangle_bits <= 32 and scene.vertices.used <= self._largest_buffer

    def draw(self, scene: GpuScene, surfaces: DrawList, batches: Iterable[Batch], target: Target, views: int) -> None:
        """Fills all of the target's colour, with the sky behind. Its depth must be clear."""
        identities = self._identities_for(target, views)
        identities.attach(identities.colour, target.depth)
        identities.bind()
        for batch in batches:
            GL.glUseProgram(self._identify[batch.material is not None])
            GL.glUniform1ui(0, scene.triangle_bits)
            surfaces.draw(batch, views)
        GL.glProgramUniform1ui(self._shading.program, 0, scene.triangle_bits)
        GL.glBindImageTexture(0, identities.colour, 0, False, 0, GL.GL_READ_WRITE, GL.GL_R32UI)
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 6, scene.vertices.name)
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 7, scene.indices.name)
        self._shading.fill(target)
        target.bind()

    def _identities_for(self, target: Target, views: int) -> Target:
        """The mirror's camera has its own."""
        if views in self._identities and self._identities[views].size != target.size:
            old = self._identities.pop(views)
            old.close()
            GL.glDeleteTextures([old.colour])
        if views not in self._identities:
            words = blank_texture(*target.size, GL.GL_R32UI)
            for name in (GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER):
                GL.glTextureParameteri(words, name, GL.GL_NEAREST)
            GL.glClearTexImage(words, 0, GL.GL_RED_INTEGER, GL.GL_UNSIGNED_INT, None)
            self._identities[views] = Target(*target.size, colour=words, depth=target.depth)
        return self._identities[views]
