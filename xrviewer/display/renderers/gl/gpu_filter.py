"""A scene's view filter, as the shaders read it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from OpenGL import GL

from xrviewer.display.graphics.objects import Buffer
from xrviewer.display.renderers.renderer import RenderRequest
from xrviewer.display.scene.view_filter import VIEW_MODES


class GpuFilter:
    """The uniform block in view_filter.glsl, and the bits that tell cull.comp which instances are left out."""

    def __init__(self) -> None:
        self._block, self.hidden = Buffer(), Buffer()
        self._filled_with: object = None
        self.is_cut = False

    def bind(self, request: RenderRequest) -> None:
        """Bind the block for a request."""
        filtered = request.scene_view.filtered
        if self._filled_with != (wanted := (filtered, request.head.scale, request.is_passthrough)):
            self._filled_with, plane, left_out = wanted, filtered.filter.section, filtered.left_out
            self.is_cut, block = plane is not None, np.zeros(8, np.float32)
            block[:5] = *((*plane.normal, -plane.normal @ plane.point) if plane else (0, 0, 0, -1)), request.head.scale
            mode, is_x_ray = VIEW_MODES.index(filtered.filter.mode), filtered.filter.x_ray is not None
            block.view(np.int32)[5:] = mode, request.is_passthrough, is_x_ray
            self._block.fill(block)
            bits = np.packbits(np.zeros(0, bool) if left_out is None else left_out, bitorder="little")
            self.hidden.fill(np.pad(bits, (0, 4 - len(bits) % 4)))
        GL.glBindBufferBase(GL.GL_UNIFORM_BUFFER, 3, self._block.name)

    @contextmanager
    def clipping(self) -> Iterator[None]:
        """Have the driver's rasteriser cut the enclosed draws at the section plane, if there is one."""
        if not self.is_cut:
            yield
            return
        GL.glEnable(GL.GL_CLIP_DISTANCE1)
        try:
            yield
        finally:
            GL.glDisable(GL.GL_CLIP_DISTANCE1)

    def close(self) -> None:
        """Delete the buffers."""
        self._block.close()
        self.hidden.close()
