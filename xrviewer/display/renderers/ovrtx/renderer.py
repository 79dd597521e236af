"""Decides, frame by frame, whether OVRTX draws the eyes, and tells the user when it does not."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING

from xrviewer.display.graphics.target import Target
from xrviewer.display.renderers.renderer import Renderer, RenderRequest
from xrviewer.display.scene.scene_view import SceneView
from xrviewer.shared.protocol.controls import Controls
from xrviewer.shared.protocol.scene import Scene

from .cuts import CutDetector
from .eye_pass import EyePass
from .installation import summarise
from .loader_thread import LoaderThread
from .quality import CONTROLS, TraceQuality
from .trace_request import COMPILE_SECONDS, TraceRequest

if TYPE_CHECKING:
    from .readback import TraceReadback
    from .tracer import Tracer

log = logging.getLogger("xrviewer")

_STEP_TIMEOUT = 0.25  # How long a frame waits for its step [s]. The compositor reprojects meanwhile.
_MAX_LATE = 3  # Steps in a row.
_STARTING = "OVRTX is starting, and GL draws until it is ready. A first run compiles shaders for a few minutes."


class OVRTXRenderer:
    """The `PathTracer` that draws both eyes with OVRTX. `gl` is the GL renderer that draws when it cannot.

    It declares its quality settings in `controls`. `notify` shows the user a passing message, `warn` adds one to the
    scene's lasting warnings, and `clock` gives the frame's time [s].
    """

    def __init__(
        self,
        gl: Renderer,
        controls: Controls,
        notify: Callable[[str], None],
        clock: Callable[[], float],
        warn: Callable[[str], None],
    ) -> None:
        self._gl, self._controls, self._say, self._clock, self._warn = gl, controls, notify, clock, warn
        self._loader, self._pass, self._cuts = LoaderThread(), EyePass(), CutDetector()
        self._readback: TraceReadback | None = None
        self._scene: Scene | None = None
        self._ready: Future[Tracer] | None = None
        self._quality = TraceQuality()
        self._failure: str | None = None
        self._late = 0
        self._waits = False
        self._time = 0.0
        self._notified: str | None = None

    def load(self, scene_view: SceneView, seconds: float) -> bool:
        """Follow a change of scene, load GL's copy for up to `seconds`, and return whether loading is over."""
        if scene_view.replica.scene is not self._scene:
            self._loader.clear()
            self._scene, self._ready, self._failure, self._late = scene_view.replica.scene, None, None, 0
        self._waits = math.isinf(seconds)
        is_settled = bool(self._waits or self._fallback_reason(scene_view) or (self._ready and self._ready.done()))
        return self._gl.load(scene_view, seconds) and is_settled

    def trace(self, render_request: RenderRequest, target: Target) -> bool:
        """Draw both eyes into `target`, or return False so that GL does. No error from OVRTX is raised."""
        if not render_request.scene_view.replica.is_complete:
            return False
        self._cuts.update(render_request)
        reason = "GL draws in passthrough, which OVRTX cannot." if render_request.is_passthrough else None
        if reason := reason or self._fallback_reason(render_request.scene_view):
            self._notify(reason)
            return False
        try:
            return self._trace(render_request, target)
        except Exception as error:  # Whatever it is, the user must go on seeing.
            self._failure = f"OVRTX failed, so GL draws: {summarise(error)}. `xrviewer doctor` checks it."
        # Only now has the traceback let go of OVRTX's results.
        self._ready = None
        self._loader.clear()
        self._controls.withdraw(*CONTROLS)
        self._warn(self._failure)
        self._notify(self._failure, logging.WARNING)
        return False

    def close(self) -> None:
        """Release the textures, and shut OVRTX down."""
        if self._readback:
            self._readback.close()
        self._loader.close()

    def _fallback_reason(self, scene_view: SceneView) -> str | None:
        stage = scene_view.replica.scene.stage
        if stage is None:
            return "OVRTX needs a USD stage, and this scene has none, so GL draws it."
        if stage.obstacle:
            return f"GL draws this stage, because {stage.obstacle}, and OVRTX cannot move those."
        if scene_view.filter.is_active and not self._failure:
            return "GL draws sections, X-rays, hidden prims and other views of the picture, which OVRTX cannot."
        if scene_view.has_moves and not self._failure:
            return "GL draws while prims are moved. OVRTX draws them once you save the layer and open it."
        if scene_view.layout.is_overview and not self._failure:
            return "GL draws the overview, because OVRTX shows one partition at a time."
        return self._failure

    def _trace(self, render_request: RenderRequest, target: Target) -> bool:
        request, scene = self._request(render_request), render_request.scene_view.replica.scene
        eye_size = (target.size[0] // 2, target.size[1])
        if self._ready is None or (request.quality != self._quality and self._ready.done()):
            if self._ready is None:
                self._notify(_STARTING)
            else:
                self._ready.result()
            # Another render mode has other shaders to compile.
            self._ready, self._quality, self._late = self._loader.prepare(scene, request, eye_size), request.quality, 0
        if not (self._waits or self._ready.done()):
            return False
        tracer = self._ready.result()
        if self._late >= _MAX_LATE:
            self._notify(
                f"OVRTX takes over {_STEP_TIMEOUT} s a frame, so GL draws. Choose another render mode or quality."
            )
            return False
        traced = tracer.step(request, COMPILE_SECONDS if self._waits else _STEP_TIMEOUT)
        if traced is None:
            self._ready, self._late = self._loader.prepare(scene, request, eye_size), self._late + 1
            return False
        if self._readback is None:
            from .readback import TraceReadback  # noqa: PLC0415  It needs OVRTX, which has loaded by now.

            self._readback = TraceReadback()
        self._readback.upload(traced.variables)
        self._pass.draw(self._readback.textures, traced, render_request.views, target)
        self._late = 0
        self._notify("OVRTX is drawing.")
        return True

    def _request(self, render_request: RenderRequest) -> TraceRequest:
        scene_view, controls, now = render_request.scene_view, self._controls, self._clock()
        if CONTROLS[0].name not in controls:
            controls.declare(*CONTROLS)
        elapsed, self._time = min(max(now - self._time, 0.001), _STEP_TIMEOUT), now
        return TraceRequest(
            render_request.views,
            scene_view.replica.poses,
            scene_view.partition_name,
            scene_view.status.time,
            elapsed,
            self._cuts.count,
            TraceQuality.chosen(controls),
        )

    def _notify(self, text: str, level: int = logging.INFO) -> None:
        if text != self._notified:
            self._notified = text
            self._say(text)
            log.log(level, "%s", text)
