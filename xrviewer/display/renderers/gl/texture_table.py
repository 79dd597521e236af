"""The textures that one compute shader can sample together, and the materials that it can therefore shade."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np
from OpenGL import GL

from xrviewer.display.graphics.objects import Buffer
from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.scene import SLOTS, Material, Wrap

from .surfaces import map_settings

_FIRST_UNIT = 12  # As in texture_maps.glsl.


def texture_unit_count() -> int:
    """How many textures the table can hold. Shadows, the sky and the effects take four of a shader's units."""
    return min(int(GL.glGetInteger(GL.GL_MAX_COMPUTE_TEXTURE_IMAGE_UNITS)), 32) - 4


class TextureTable:
    """A texture unit for each of a scene's textures, as far as the units go, and each material's settings for them.

    The materials that cover the most `triangles`, which is indexed by key, come first.
    """

    def __init__(self, materials: Mapping[int, Material], triangles: Array) -> None:
        self.materials: set[int] = set()
        """The keys of the materials that have all their textures here, and no cut-outs."""
        self.units: dict[tuple[int, tuple[Wrap, Wrap]], int] = {}
        """The number of the unit for each texture's key and wrapping."""
        settings, most = np.zeros((len(triangles), len(SLOTS), 16), np.float32), texture_unit_count()
        for key, material in sorted(materials.items(), key=lambda item: -triangles[item[0]]):
            needed = {name: (image.texture, image.wrap) for name, image in material.maps.items()}
            if material.cutout or len(self.units.keys() | needed.values()) > most:
                continue
            self.materials.add(key)
            if needed:
                settings[key] = map_settings(material)
                for name, texture in needed.items():
                    settings[key, SLOTS.index(name), -1] += self.units.setdefault(texture, len(self.units))
        self._settings, self._slots = Buffer(), Buffer()
        self._settings.fill(settings if self.units else settings[:1])
        self._slots.fill(np.packbits(settings[:, :, -1] > 0, axis=1, bitorder="little").astype(np.uint32))

    def bind(self, textures: Mapping[int, int], sampler: Callable[[tuple[Wrap, Wrap]], int]) -> None:
        """Bind the settings, the textures and their samplers. `textures` has OpenGL's name for each key."""
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 13, self._settings.name)
        GL.glBindBufferBase(GL.GL_SHADER_STORAGE_BUFFER, 15, self._slots.name)
        if self.units:
            GL.glBindTextures(_FIRST_UNIT, len(self.units), np.array([textures[k] for k, _ in self.units], np.uint32))
            GL.glBindSamplers(_FIRST_UNIT, len(self.units), np.array([sampler(w) for _, w in self.units], np.uint32))

    def close(self) -> None:
        """Delete the settings."""
        self._settings.close()
        self._slots.close()
