"""The lighting that grounds a scene, and that a slow GPU goes without: ambient occlusion and reflections."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from OpenGL import GL

from xrviewer.display.graphics.objects import Buffer
from xrviewer.display.renderers.renderer import RenderRequest
from xrviewer.shared.geometry.spatial import Array

from .occlusion import OcclusionMap
from .reflection_probe import ReflectionProbe

_OCCLUSION_UNIT, _PROBE_UNIT = 10, 11  # As in effects.glsl.


class Effects:
    """The uniform block and the textures in effects.glsl."""

    def __init__(self) -> None:
        self.probe = ReflectionProbe()
        self._maps = {views: OcclusionMap() for views in (1, 2)}  # The mirror's camera has another size than the eyes.
        self._block, self._none = Buffer(), Buffer()
        self._none.fill(np.zeros(20, np.float32))

    def turn_off(self) -> None:
        """Bind the block for plain lighting."""
        GL.glBindBufferBase(GL.GL_UNIFORM_BUFFER, 4, self._none.name)

    def turn_on(
        self, request: RenderRequest, size: tuple[int, int], draw: Callable[[Array, tuple[int, int]], None]
    ) -> None:
        """Find the occlusion for a request whose views have this size together, and bind all that shaders need.

        `draw` fills the bound depth map, given its matrix from the world to clip space and its size.
        """
        occlusion, block = self._maps[len(request.views)], np.zeros((5, 4), np.float32)
        block[:4], block[4, 2] = occlusion.update(request.views, size, draw)
        block.view(np.int32)[4, :2] = True, self.probe.is_ready
        self._block.fill(block)
        GL.glBindBufferBase(GL.GL_UNIFORM_BUFFER, 4, self._block.name)
        GL.glBindTextureUnit(_OCCLUSION_UNIT, occlusion.texture)
        GL.glBindTextureUnit(_PROBE_UNIT, self.probe.texture)
