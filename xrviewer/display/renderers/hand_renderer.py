"""Draws the people in an overlay: models of heads and controllers, and the skins of bare hands."""

from __future__ import annotations

import numpy as np
from OpenGL import GL

from xrviewer.display.graphics.model import Model
from xrviewer.display.graphics.objects import Buffer, program, vertex_array
from xrviewer.shared.geometry import shapes

from .overlay import Overlay

_MOST_MODELS = 16
_QUARTER = np.linspace(0, np.pi / 2, 5)


class _GpuModel:
    """One model in GPU memory."""

    def __init__(self, model: Model) -> None:
        self._buffers, self._count, self._array = (Buffer(), Buffer()), model.triangles.size, vertex_array(3, 3, 2, 4)
        for buffer, data in zip(self._buffers, (model.vertices, model.triangles), strict=True):
            buffer.fill(data)
        GL.glVertexArrayVertexBuffer(self._array, 0, self._buffers[0].name, 0, 48)
        GL.glVertexArrayElementBuffer(self._array, self._buffers[1].name)

    def draw(self, instances: int) -> None:
        GL.glBindVertexArray(self._array)
        GL.glDrawElementsInstanced(GL.GL_TRIANGLES, self._count, GL.GL_UNSIGNED_INT, None, instances)

    def close(self) -> None:
        GL.glDeleteVertexArrays(1, [self._array])
        for buffer in self._buffers:
            buffer.close()


class HandRenderer:
    """The pass that draws an overlay's `models` and `skins`."""

    def __init__(self) -> None:
        self._place, self._wrap = program("model.vert", "model.frag"), program("skin.vert", "model.frag")
        self._models: dict[Model, _GpuModel] = {}
        caps = [
            (np.cos(a), np.sign(side) + np.sin(a), np.cos(a), np.sin(a))
            for side in (-1, 1)
            for a in _QUARTER - np.pi / 2 * (side < 0)
        ]
        barrel = [(1, z, 1, 0) for z in np.linspace(-1, 1, 12)[1:-1]]
        self._capsule = _GpuModel(Model(*shapes.lathe([*caps[:5], *barrel, *caps[5:]], 18)))
        self._bones = Buffer()

    def draw(self, overlay: Overlay, views: int) -> None:
        """Draw into the bound target."""
        for model, matrix, opacity in overlay.models:
            if model not in self._models:
                if len(self._models) >= _MOST_MODELS:
                    self._models.pop(next(iter(self._models))).close()
                self._models[model] = _GpuModel(model)
            GL.glUseProgram(self._place)
            GL.glUniformMatrix4fv(0, 1, True, matrix.astype(np.float32))
            GL.glUniform1f(1, opacity)
            self._models[model].draw(views)
        for skin in overlay.skins:
            self._bones.fill(skin.capsules)
            GL.glUseProgram(self._wrap)
            GL.glUniform1i(0, skin.palm_count)
            GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 4, self._bones.name)
            self._capsule.draw(len(skin.capsules) * views)
