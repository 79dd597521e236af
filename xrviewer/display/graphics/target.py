"""Render targets: sRGB colour and depth, with the views side by side."""

from __future__ import annotations

import copy

import numpy as np
from OpenGL import GL

from xrviewer.shared.geometry.spatial import Array

from .objects import blank_texture, create

Rectangle = tuple[int, int, int, int]
"""Left, bottom, width and height."""


class Target:
    """A framebuffer with a colour and a depth texture. It makes, and owns, whichever of them it is not given."""

    def __init__(
        self,
        width: int,
        height: int,
        samples: int = 0,
        levels: int = 1,
        *,
        colour: int = 0,
        depth: int = 0,
        colour_format: int = GL.GL_SRGB8_ALPHA8,
    ) -> None:
        self.size, self.samples = (width, height), samples
        self._owned: list[int] = []
        self.colour = colour or self._texture(colour_format, samples, levels)
        self.depth = depth or self._texture(GL.GL_DEPTH_COMPONENT32F, samples)
        self.framebuffer = create(GL.glCreateFramebuffers)
        self.attach(self.colour, self.depth)

    def attach(self, colour: int, depth: int) -> None:
        """Draw into other textures from now on, such as a swapchain's."""
        self.colour, self.depth = colour, depth
        GL.glNamedFramebufferTexture(self.framebuffer, GL.GL_COLOR_ATTACHMENT0, colour, 0)
        GL.glNamedFramebufferTexture(self.framebuffer, GL.GL_DEPTH_ATTACHMENT, depth, 0)

    def part(self, scale: float) -> Target:
        """A target for two views at a lower resolution, in the bottom left of the same images. Do not close it.

        It leaves an even number of rows over, so that a copy of it can be centred exactly.
        """
        if scale == 1:
            return self
        part = copy.copy(self)
        width, height = self.size
        margin = min(round(height * (1 - scale) / 2), (height - 1) // 2)
        part.size = (2 * max(round(width / 2 * scale), 1), height - 2 * margin)
        return part

    def clear_depth(self) -> None:
        """Clear the depth to the far plane."""
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self.framebuffer)
        GL.glEnable(GL.GL_SCISSOR_TEST)
        GL.glScissor(0, 0, *self.size)
        GL.glClear(GL.GL_DEPTH_BUFFER_BIT)
        GL.glDisable(GL.GL_SCISSOR_TEST)

    def bind(self) -> None:
        """Make this the framebuffer and the viewport of later draws."""
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self.framebuffer)
        GL.glViewport(0, 0, *self.size)

    def resolve(self, into: Target) -> None:
        """Resolve multisampled colour and depth into another target of the same size."""
        both, corners = GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT, (0, 0, *self.size)
        GL.glBlitNamedFramebuffer(self.framebuffer, into.framebuffer, *corners, *corners, both, GL.GL_NEAREST)

    def copy(self, part: Rectangle, into: Target, where: Rectangle) -> None:
        """Copy a rectangle of the colour into a rectangle of another target, scaling it to fit."""
        corners = [value for x, y, width, height in (part, where) for value in (x, y, x + width, y + height)]
        GL.glBlitNamedFramebuffer(self.framebuffer, into.framebuffer, *corners, GL.GL_COLOR_BUFFER_BIT, GL.GL_LINEAR)

    def clear(self, colour: tuple[float, ...]) -> None:
        """Fill the colour with one RGBA value."""
        GL.glClearNamedFramebufferfv(self.framebuffer, GL.GL_COLOR, 0, colour)

    def make_mipmaps(self) -> None:
        """Regenerate the colour texture's mipmaps."""
        GL.glGenerateTextureMipmap(self.colour)

    def read(self, channels: int = 3) -> Array:
        """Wait for the GPU and return the colour: sRGB uint8 [height, width, channels], top row first."""
        width, height = self.size
        GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, self.framebuffer)
        pixels = np.empty((height, width, 4), np.uint8)
        GL.glReadPixels(0, 0, width, height, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels)
        return pixels[::-1, :, :channels].copy()

    def close(self) -> None:
        """Delete the framebuffer and the textures that it made."""
        GL.glDeleteFramebuffers(1, [self.framebuffer])
        GL.glDeleteTextures(self._owned)

    def _texture(self, internal_format: int, samples: int, levels: int = 1) -> int:
        if samples:
            name = create(GL.glCreateTextures, GL.GL_TEXTURE_2D_MULTISAMPLE)
            GL.glTextureStorage2DMultisample(name, samples, internal_format, *self.size, True)
        else:
            name = blank_texture(*self.size, internal_format, levels)
        self._owned.append(name)
        return name


def fitted(target: Target | None, size: tuple[int, int], samples: int = 0, levels: int = 1) -> Target:
    """Return `target` if it has this size and sample count, or else close it and make one that has."""
    if target and (target.size, target.samples) == (size, samples):
        return target
    if target:
        target.close()
    return Target(*size, samples, levels)
