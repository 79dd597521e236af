"""Runs the display. Frames have a thread of their own, and the main thread only handles the window's events."""

from __future__ import annotations

import gc
import logging
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing
from functools import partial
from threading import Event, Thread

import numpy.ma  # noqa: F401  NumPy would import it in the first frame that calls `unique` or `median`.

from xrviewer.errors import GraphicsError
from xrviewer.shared.link.connection import SourceConnection
from xrviewer.shared.protocol.options import DisplaySettings

from .graphics import unchecked_gl  # noqa: F401  It must come before anything that imports OpenGL.

# isort: split
from .desktop.desktop import GuardedDesktop
from .frame_loop import FrameLoop
from .graphics.context import Context, has_display, open_context
from .graphics.objects import let_physics_go_first
from .graphics.x11 import why_no_window
from .headsets.choice import HeadsetSelector
from .mirror.window import Window
from .onboarding import Onboarding
from .outputs import RunOutputs
from .panels.headset_panel import HeadsetPanel
from .preferences import Preferences
from .quality import AdaptiveQuality
from .session.session import Session
from .warm_up import warm_up

log = logging.getLogger("xrviewer")

_WINDOW_SIZE = (1312, 720)
_LOADING_SECONDS = 0.002
_LAST_FRAME_SECONDS = 1.2  # After Ctrl-C. With the time that ending takes on a busy machine, that is within 2 s.
_LAST_OUTPUT_SECONDS = 20.0  # The same, if the last frame is to be saved.


def show(source: SourceConnection, settings: DisplaySettings) -> None:
    """Show a source's scene until the run ends. Call it on the main thread."""
    with ExitStack() as cleanup:
        # Python hands its lock over every 5 ms by default, which is half a frame.
        cleanup.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(0.0005)
        cleanup.callback(gc.unfreeze)
        needs_window = settings.mirror or settings.headset != "simulated"
        context = open_context(windowed=has_display() and needs_window)
        window = _open_window() if settings.mirror else None
        stopping, frames = Event(), Future[None]()
        run = partial(_show_frames, source, settings, context, window, stopping)
        # A daemon, so that a driver or a runtime that never returns cannot keep the program from ending.
        Thread(target=_resolve, args=(frames, run), name="frames", daemon=True).start()
        try:
            if window is None or not _run_window(window, frames):
                while not frames.done():
                    wait([frames], timeout=0.2)
            stopping.set()
            wait([frames])
        except KeyboardInterrupt:
            stopping.set()
            has_outputs = settings.report or settings.screenshot
            deadline = time.monotonic() + (_LAST_OUTPUT_SECONDS if has_outputs else _LAST_FRAME_SECONDS)
            source.close()
            if not wait([frames], timeout=deadline - time.monotonic()).done:
                raise
        if window:
            window.close()
        context.close()
        frames.result()


def _open_window() -> Window | None:
    if not has_display():
        log.info("%s", why_no_window())
        return None
    try:
        return Window("xrviewer", _WINDOW_SIZE)
    except GraphicsError as error:
        log.warning("%s", error)
        return None


def _run_window(window: Window, frames: Future[None]) -> bool:
    """Run the window until the user closes it or the frames end. Returns False if it fails before that."""
    try:
        window.run(lambda: not frames.done())
    except Exception as error:  # Whatever it is, the user in the headset must go on seeing.
        log.warning("The mirror has failed, and the headset carries on without it: %r", error)
        window.hide()
        return False
    return True


def _resolve(future: Future[None], run: Callable[[], None]) -> None:
    try:
        run()
        future.set_result(None)
    except BaseException as error:
        future.set_exception(error)


def _show_frames(
    source: SourceConnection, settings: DisplaySettings, context: Context, window: Window | None, stopping: Event
) -> None:
    with ExitStack() as cleanup:
        context.make_current()
        cleanup.callback(context.release)
        let_physics_go_first()
        headsets = cleanup.enter_context(closing(HeadsetSelector(settings.headset, settings.eye_size, context)))
        preferences = Preferences.load()
        session = Session(source, headsets.worn, preferences.comfort, settings.partition, scripted=False)
        if settings.passthrough:
            session.surroundings.ask_for_passthrough()
        loop = FrameLoop(session, settings.renderer, HeadsetPanel, _LOADING_SECONDS)
        cleanup.enter_context(closing(loop.drawer.pipeline))
        loop.drawer.adaptive_quality = AdaptiveQuality(session.client.renderer_controls)
        outputs = RunOutputs(loop, settings, stopping)
        # A run of so many frames is a measurement, not someone's first use.
        onboarding = Onboarding(loop, preferences, shows_controls=settings.frames is None)
        loop.listeners += [outputs, onboarding]
        if window:
            loop.listeners.append(guarded := GuardedDesktop(window, session, loop.drawer))
            if guarded.desktop:
                onboarding.show_controls_in_mirror(guarded.desktop.tabs)
        warm_up(loop)
        gc.collect()
        gc.freeze()  # Going through the libraries' objects again would cost several frames.
        while not outputs.is_done:
            outputs.is_ending = source.has_ended and (loop.drawer.shows_whole_scene or not settings.screenshot)
            if headsets.has_changed():
                session.navigation.switch_headset(headsets.worn)
                if settings.passthrough:
                    session.surroundings.ask_for_passthrough()
            loop.frame()
        preferences.save()
        outputs.save()
