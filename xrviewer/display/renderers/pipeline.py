"""Makes a finished picture: the scene, its overlay, and anti-aliasing."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from OpenGL import GL

from xrviewer.display.graphics.target import Rectangle, Target, fitted
from xrviewer.display.graphics.views import View

from .gl.renderer import GLRenderer
from .gl.shading import ShadingPath
from .overlay import Overlay, Picture
from .overlay_renderer import OverlayRenderer
from .renderer import PathTracer, Renderer, RenderRequest

_SWITCHES = (GL.GL_DEPTH_TEST, GL.GL_FRAMEBUFFER_SRGB, GL.GL_CLIP_DISTANCE0)


class RenderPipeline:
    """The passes of one picture: the scene from GL or a path tracer, then the overlay, then the MSAA resolve."""

    def __init__(self, make_tracer: Callable[[Renderer], PathTracer] | None = None) -> None:
        self._geometry = geometry = GLRenderer()
        self._tracer = make_tracer(geometry) if make_tracer else None
        self._eyes_are_traced = False
        self.renderer: Renderer | PathTracer = self._tracer or geometry
        self._overlays = OverlayRenderer(geometry)
        self._multisampled: dict[int, Target] = {}

    @property
    def renderer_name(self) -> str:
        """The name of the renderer that last drew the eyes: "gl" or "ovrtx"."""
        return "ovrtx" if self._eyes_are_traced else "gl"

    def triangles_drawn(self) -> int | None:
        """Wait for the GPU, and return how many triangles each eye last had. It is None if the eyes were traced."""
        return None if self._eyes_are_traced else self._geometry.triangles_drawn(2)

    def warm_up(self) -> None:
        """Compile the shaders that most scenes need, so that the first frames are not late."""
        self._geometry.warm_up()

    def close(self) -> None:
        """Shut the path tracer down and free the MSAA targets. Everything else is freed with the context."""
        if self._tracer:
            self._tracer.close()
        for target in self._multisampled.values():
            target.close()

    def paint(
        self, request: RenderRequest, overlay: Callable[[], Overlay | None], target: Target, samples: int
    ) -> None:
        """Draw the scene and its overlay into `target`. `overlay` is called once the GPU is at work on the scene."""
        views, canvas, is_traced = len(request.views), target, False
        with _our_state():
            if self._tracer and views == 2:  # A single view is the mirror's own camera.
                is_traced = self._eyes_are_traced = self._tracer.trace(request, target)
            if not is_traced:
                # The visibility buffer smooths its own edges. Only 4x pays for a multisampled canvas for the rest.
                if samples > (0 if self._geometry.shading is ShadingPath.FORWARD else 2):
                    canvas = self._multisampled[views] = fitted(self._multisampled.get(views), target.size, samples)
                elif views in self._multisampled:
                    self._multisampled.pop(views).close()
                self._geometry.draw(request, canvas, samples)
            GL.glFlush()
            over = overlay()
            for switch in _SWITCHES:  # Drawing a panel turns them off.
                GL.glEnable(switch)
            if over:
                canvas.bind()
                self._overlays.draw(over, request)
            if canvas is not target:
                canvas.resolve(target)
            GL.glFlush()

    def paint_unseen(self, request: RenderRequest, overlay: Overlay) -> None:
        """Load a request's scene into GL alone, and draw its one view into a small target that is thrown away."""
        self._geometry.load(request.scene_view, math.inf)
        with closing(Target(64, 64)) as target:
            self.paint(request, lambda: overlay, target, 2)

    def paint_behind(self, picture: Picture, view: View, target: Target, area: Rectangle) -> None:
        """Draw a picture wherever an area of a target is clear, as a compositor does with a layer behind the eyes."""
        with _our_state():
            target.bind()
            GL.glViewport(*area)
            GL.glDisable(GL.GL_DEPTH_TEST)
            GL.glEnable(GL.GL_BLEND)
            self._geometry.views.bind([view])
            self._overlays.draw_picture(picture, 1, (GL.GL_ONE_MINUS_DST_ALPHA, GL.GL_ONE))


@contextmanager
def _our_state() -> Iterator[None]:
    """Set the OpenGL state that our passes assume, and restore the defaults, which the OpenXR runtime expects."""
    GL.glClipControl(GL.GL_LOWER_LEFT, GL.GL_ZERO_TO_ONE)
    GL.glClearDepth(0.0)
    GL.glDepthFunc(GL.GL_GEQUAL)
    GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE_MINUS_SRC_ALPHA)
    for switch in _SWITCHES:
        GL.glEnable(switch)
    for switch in (GL.GL_SCISSOR_TEST, GL.GL_BLEND):
        GL.glDisable(switch)
    try:
        yield
    finally:
        for switch in (*_SWITCHES, GL.GL_BLEND, GL.GL_CULL_FACE):
            GL.glDisable(switch)
        GL.glDepthMask(True)
        GL.glClipControl(GL.GL_LOWER_LEFT, GL.GL_NEGATIVE_ONE_TO_ONE)
