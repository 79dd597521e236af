"""A cube map of the scene around the user, which metal reflects."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from OpenGL import GL

from xrviewer.display.graphics.objects import create
from xrviewer.display.graphics.target import Target
from xrviewer.display.graphics.views import Frustum, View
from xrviewer.shared.geometry.spatial import Pose, Vector, X, Y, Z, facing, length

_SIDE, _LEVELS = 128, 7
_FACES = ((X, -Y), (-X, -Y), (Y, Z), (-Y, -Z), (Z, -Y), (-Z, -Y))
"""Where each of OpenGL's faces looks, and its up."""
_STALE = 3.0  # Tracked metres. Taking it again more often would make reflections jump as the user walks.


class ReflectionProbe:
    """The cube map. It is taken again when the scene or the layout changes, or the user has gone elsewhere."""

    def __init__(self) -> None:
        self.texture = create(GL.glCreateTextures, GL.GL_TEXTURE_CUBE_MAP)
        GL.glTextureStorage2D(self.texture, _LEVELS, GL.GL_SRGB8_ALPHA8, _SIDE, _SIDE)
        GL.glTextureParameteri(self.texture, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR_MIPMAP_LINEAR)
        GL.glEnable(GL.GL_TEXTURE_CUBE_MAP_SEAMLESS)
        self.is_ready = False
        self._centre: Vector | None = None
        self._faces_drawn = 0

    def forget(self) -> None:
        """Reflect only the sky, until the probe has been taken again."""
        self.is_ready, self._centre = False, None

    def update(self, head: View, draw: Callable[[View, Target], None], *, at_once: bool) -> None:
        """Draw the next face that is due or, with `at_once`, all of them. They show together."""
        if self._centre is None or length(head.pose.position - self._centre) > _STALE * head.scale:
            self._centre, self._faces_drawn = head.pose.position, 0
        for face in range(self._faces_drawn, len(_FACES))[: None if at_once else 1]:
            draw(
                View(Pose(self._centre, facing(*_FACES[face])), Frustum(-1, 1, 1, -1), head.scale), self._targets[face]
            )
            self._faces_drawn += 1
            if self._faces_drawn == len(_FACES):
                self._gather()

    @cached_property
    def _targets(self) -> list[Target]:
        return [Target(_SIDE, _SIDE) for _ in _FACES]

    def _gather(self) -> None:
        for face, target in enumerate(self._targets):
            source = target.colour, GL.GL_TEXTURE_2D, 0, 0, 0, 0
            GL.glCopyImageSubData(*source, self.texture, GL.GL_TEXTURE_CUBE_MAP, 0, 0, 0, face, _SIDE, _SIDE, 1)
        GL.glGenerateTextureMipmap(self.texture)
        self.is_ready = True
