"""Makes a finished picture: the scene, its overlay, and anti-aliasing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from OpenGL import GL

from xrviewer.graphics.target import Target, fitted

from .gl.renderer import GLRenderer
from .overlay import Overlay
from .overlay_renderer import OverlayRenderer
from .renderer import Renderer, Shot

_SWITCHES = (GL.GL_DEPTH_TEST, GL.GL_FRAMEBUFFER_SRGB, GL.GL_CLIP_DISTANCE0)


class Painter:
    def __init__(self, samples: int) -> None:
        geometry = GLRenderer()
        self.renderer: Renderer = geometry
        self._samples = samples
        self._overlays = OverlayRenderer(geometry)
        self._multisampled: dict[int, Target] = {}

    @property
    def renderer_name(self) -> str:
        """Of the one that is drawing the eyes."""
        return "gl"

    def close(self) -> None:
        """What is left goes with the context."""
        for target in self._multisampled.values():
            target.close()

    def paint(self, shot: Shot, overlay: Overlay | None, target: Target) -> None:
        canvas, views = target, len(shot.views)
        if self._samples:
            canvas = self._multisampled[views] = fitted(self._multisampled.get(views), target.size, self._samples)
        with _our_state():
            self.renderer.draw(shot, canvas)
            if overlay:
                self._overlays.draw(overlay, shot)
            if canvas is not target:
                canvas.resolve(target)


@contextmanager
def _our_state() -> Iterator[None]:
    """The OpenXR runtime and Dear ImGui use this context too, and expect OpenGL's defaults."""
    GL.glClipControl(GL.GL_LOWER_LEFT, GL.GL_ZERO_TO_ONE)
    GL.glClearDepth(0.0)
    GL.glDepthFunc(GL.GL_GEQUAL)
    GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE_MINUS_SRC_ALPHA)
    for switch in _SWITCHES:
        GL.glEnable(switch)
    yield
    for switch in (*_SWITCHES, GL.GL_BLEND, GL.GL_CULL_FACE):
        GL.glDisable(switch)
    GL.glDepthMask(True)
    GL.glClipControl(GL.GL_LOWER_LEFT, GL.GL_NEGATIVE_ONE_TO_ONE)
