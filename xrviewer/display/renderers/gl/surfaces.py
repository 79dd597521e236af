"""Picks the program for a batch, and binds its textures."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, partial

import numpy as np
from OpenGL import GL

from xrviewer.display.graphics.objects import create, program
from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.scene import SLOTS, Material, Wrap

_WRAPS = {
    "repeat": GL.GL_REPEAT,
    "mirror": GL.GL_MIRRORED_REPEAT,
    "clamp": GL.GL_CLAMP_TO_EDGE,
    "black": GL.GL_CLAMP_TO_BORDER,
}


class Surfaces:
    """The variants of the scene's shader program, each compiled on first use, and the texture samplers."""

    def __init__(self, anisotropy: float) -> None:
        self._program = cache(partial(program, "scene.vert"))
        self.sampler = cache(partial(_sampler, anisotropy))
        """Returns the sampler for a pair of wrapping modes."""

    def warm_up(self) -> None:
        """Compile the variants that most scenes need."""
        for defines in ((), ("FLOOR",), ("TEXTURED",)):
            self._use("scene.frag", *defines)
        self._use("highlight.frag")
        self._use(None, "DEPTH_ONLY")

    def use_for_colour(self, material: Material | None, textures: Mapping[int, int], *defines: str) -> None:
        """Bind the program and the textures that shade a material. None is any untextured one."""
        if material is None:
            self._use("scene.frag", *defines)
        elif material.is_floor:
            self._use("scene.frag", "FLOOR")
        else:
            self._use("scene.frag", "TEXTURED", *(["COATED"] if material.clearcoat else []), *defines)
            self._bind_maps(material, textures)

    def use_for_shadow(self, material: Material | None, textures: Mapping[int, int], *defines: str) -> None:
        """Bind the program that draws a material's depth, with its textures if it has cut-outs."""
        if material and material.cutout:
            self._use("cutout.frag", "TEXTURED")
            self._bind_maps(material, textures)
        else:
            self._use(None, "DEPTH_ONLY", *defines)

    def use_for_highlight(self, colour: tuple[float, ...], *defines: str) -> None:
        """Bind the program that draws a glow of a linear RGBA colour."""
        self._use("highlight.frag", *defines)
        GL.glUniform4f(0, *colour)

    def use_for_winding(self) -> None:
        """Bind the program that counts how many solids each pixel looks out of."""
        self._use("winding.frag")

    def _use(self, fragment: str | None, *defines: str) -> None:
        GL.glUseProgram(self._program(fragment, *defines))

    def _bind_maps(self, material: Material, textures: Mapping[int, int]) -> None:
        for name, image in material.maps.items():
            GL.glBindTextureUnit(SLOTS.index(name), textures[image.texture])
            GL.glBindSampler(SLOTS.index(name), self.sampler(image.wrap))
        GL.glUniformMatrix4fv(0, len(SLOTS), False, map_settings(material))


def map_settings(material: Material) -> Array:
    """The settings of a material's maps, as texture_maps.glsl reads them: float32 [slots, 16]."""
    settings = np.zeros((len(SLOTS), 16), np.float32)
    for name, image in material.maps.items():
        channel, uv = -1 if image.channel is None else image.channel, image.uv_transform
        settings[SLOTS.index(name)] = *image.scale, *image.bias, *uv[:3], channel, *uv[3:], 1
    return settings


def _sampler(anisotropy: float, wrap: tuple[Wrap, Wrap]) -> int:
    name = create(GL.glCreateSamplers)
    GL.glSamplerParameteri(name, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR_MIPMAP_LINEAR)
    GL.glSamplerParameteri(name, GL.GL_TEXTURE_WRAP_S, _WRAPS[wrap[0]])
    GL.glSamplerParameteri(name, GL.GL_TEXTURE_WRAP_T, _WRAPS[wrap[1]])
    if anisotropy > 1:
        GL.glSamplerParameterf(name, GL.GL_TEXTURE_MAX_ANISOTROPY, anisotropy)
    return name
