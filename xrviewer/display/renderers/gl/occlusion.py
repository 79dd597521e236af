"""Ambient occlusion, from one depth map that is drawn from between the eyes.

Screen-space occlusion for each eye would differ between them, which is seen as a shimmer, and would cost twice as much.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from OpenGL import GL

from xrviewer.display.graphics.objects import blank_texture, compute_program, create
from xrviewer.display.graphics.views import NEAR, Frustum, View, ViewBlock
from xrviewer.shared.geometry.spatial import Array, Pose, length, slerp

_REACH = 0.25  # How far a surface darkens another, in tracked metres.
_MARGIN = 1.08  # What is just out of sight still darkens what is in it.
_SHARE, _LEAST_SIDE, _MOST_SIDE = 0.5, 32, 1024  # Of an eye's width and height; [px].
_ENDLESS = 1e9


class OcclusionMap:
    """A texture of the occlusion and the depth of what some views see."""

    def __init__(self) -> None:
        self._size, self._textures = (0, 0), [0, 0, 0]
        self._framebuffer, self._view = create(GL.glCreateFramebuffers), ViewBlock()
        GL.glNamedFramebufferDrawBuffer(self._framebuffer, GL.GL_NONE)
        self._passes = compute_program("occlusion.comp"), compute_program("occlusion.comp", "BLUR")

    @property
    def texture(self) -> int:
        """The finished map."""
        return self._textures[-1]

    def update(
        self, views: Sequence[View], size: tuple[int, int], draw: Callable[[Array, tuple[int, int]], None]
    ) -> tuple[Array, float]:
        """Make the map, and return `occlusion_from_world` and `disparity`. The arguments are as for `Effects`."""
        first, last, scale = views[0].pose, views[-1].pose, views[0].scale
        pose = Pose((first.position + last.position) / 2, slerp(first.orientation, last.orientation, 0.5))
        right = _MARGIN * max(max(-each.frustum.left, each.frustum.right) for each in views)
        up = _MARGIN * max(max(-each.frustum.down, each.frustum.up) for each in views)
        width, height = (
            min(max(round(_SHARE * side), _LEAST_SIDE), _MOST_SIDE) for side in (size[0] / len(views), size[1])
        )
        self._fit((width, height))
        clip_from_world = Frustum(-right, right, up, -up).projection(NEAR * scale, _ENDLESS) @ pose.inverse().matrix
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self._framebuffer)
        GL.glViewport(0, 0, width, height)
        self._view.bind_matrix(clip_from_world)
        draw(clip_from_world, self._size)
        GL.glBindSampler(0, 0)
        GL.glProgramUniform4f(self._passes[0], 0, right, up, NEAR * scale, _REACH * scale)
        for program, source, result in zip(self._passes, self._textures, self._textures[1:], strict=False):
            GL.glUseProgram(program)
            GL.glBindTextureUnit(0, source)
            GL.glBindImageTexture(0, result, 0, False, 0, GL.GL_WRITE_ONLY, GL.GL_RG32F)
            GL.glDispatchCompute(-(-width // 8), -(-height // 8), 1)
            GL.glMemoryBarrier(GL.GL_TEXTURE_FETCH_BARRIER_BIT)
        return np.asarray(clip_from_world), length(first.position - pose.position) * width / (2 * right)

    def _fit(self, size: tuple[int, int]) -> None:
        if size != self._size:
            GL.glDeleteTextures(self._textures)
            formats = GL.GL_DEPTH_COMPONENT32F, GL.GL_RG32F, GL.GL_RG32F
            self._size, self._textures = size, [blank_texture(*size, each) for each in formats]
            GL.glNamedFramebufferTexture(self._framebuffer, GL.GL_DEPTH_ATTACHMENT, self._textures[0], 0)
