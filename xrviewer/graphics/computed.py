"""Fills a target's colour from a compute shader."""

from __future__ import annotations

from OpenGL import GL

from .objects import blank_texture, compute_program
from .target import Target

_SIZES_KEPT = 2  # The eyes' and the mirror's.


class ComputedColour:
    def __init__(self, shader: str) -> None:
        """The shader has groups of 16 x 8, and stores encoded colours in image 1."""
        self.program = compute_program(shader)
        self._images: dict[tuple[int, int], int] = {}

    def fill(self, target: Target) -> None:
        """It goes by way of an image of our own, as a runtime's may not be one that a shader can store into."""
        width, height = size = target.size
        image = self._images[size] = self._images.pop(size, 0) or blank_texture(*size, GL.GL_RGBA8)
        if len(self._images) > _SIZES_KEPT:
            GL.glDeleteTextures([self._images.pop(next(iter(self._images)))])
        GL.glUseProgram(self.program)
        GL.glBindImageTexture(1, image, 0, False, 0, GL.GL_WRITE_ONLY, GL.GL_RGBA8)
        GL.glDispatchCompute(-(-width // 16), -(-height // 8), 1)
        GL.glMemoryBarrier(GL.GL_FRAMEBUFFER_BARRIER_BIT | GL.GL_TEXTURE_UPDATE_BARRIER_BIT)
        origin = GL.GL_TEXTURE_2D, 0, 0, 0, 0
        GL.glCopyImageSubData(image, *origin, target.colour, *origin, width, height, 1)
