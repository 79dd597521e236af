"""`view`: the display's process. Frames have a thread of their own, and the main thread only tends the window."""

from __future__ import annotations

import gc
import logging
import os
import sys
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing
from threading import Event, Thread
from typing import Any

from . import unchecked_gl  # noqa: F401
from .desk.guard import GuardedDesk
from .display.frame_loop import FrameLoop
from .display.habits import Habits
from .display.outputs import Outputs
from .display.pacing import Pacing
from .display.session import Session
from .errors import GraphicsError
from .graphics.context import Context, has_display, open_context
from .graphics.objects import let_physics_go_first
from .headsets.choice import Headsets
from .link.child import ChildSource
from .link.options import DisplaySettings, HeadsetChoice, RendererChoice, SceneOptions, display_settings, scene_options
from .link.source import Source
from .mirror.window import Window
from .preferences import Preferences
from .renderers.choice import check_renderer, make_painter
from .scenes import locate

log = logging.getLogger("xrviewer")

_WINDOW_SIZE = (1312, 720)
_LOADING_SECONDS = 0.002
_LAST_FRAME_SECONDS = 1.6  # After Ctrl-C.


def view(
    scene: str | os.PathLike[str] = "playground",
    *,
    headset: HeadsetChoice = "auto",
    renderer: RendererChoice = "auto",
    device: str | None = None,
    partition: str | None = None,
    mirror: bool = True,
    eye_size: tuple[int, int] | None = None,
    frames: int | None = None,
    screenshot: str | os.PathLike[str] | None = None,
    report: str | os.PathLike[str] | None = None,
    record: str | os.PathLike[str] | None = None,
    variant: str | Iterable[str] | Mapping[str, str] | None = None,
    make_dynamic: bool = False,
    partition_by: str | None = None,
    control_hook: str | None = None,
) -> None:
    """Shows a scene until the window is closed, the headset ends the session, or Ctrl-C. Call it on the main thread.

    The scene's options are those of `simulate`.

    Args:
        headset: "auto" uses OpenXR if a headset is there, and otherwise simulates one.
        mirror: Whether to open the desktop window.
        eye_size: The width and height of each eye's image [px]. By default, what the headset recommends.
        frames: Stops after this many, counted from the first that shows the whole scene.
        screenshot: A PNG file for the last frame's eyes, side by side.
        report: A JSON file for the last status and the frame timings.

    Raises:
        XRViewerError: The scene, the headset or the graphics cannot be used.
    """
    settings = display_settings(headset, renderer, partition, mirror, eye_size, frames, screenshot, report)
    options = scene_options(scene, variant, make_dynamic, partition_by, device, control_hook, record)
    locate(options.scene)
    open_and_show(options, settings)


def open_and_show(options: SceneOptions, settings: DisplaySettings) -> None:
    check_renderer(settings.renderer)
    with closing(ChildSource(options)) as source:
        show(source, settings)


def show(source: Source, settings: DisplaySettings) -> None:
    with ExitStack() as cleanup:
        # Python hands its lock over every 5 ms by default, which is half a frame.
        cleanup.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(0.0005)
        cleanup.callback(gc.unfreeze)
        needs_window = settings.mirror or settings.headset != "simulated"
        context = open_context(windowed=has_display() and needs_window)
        window = _open_window() if settings.mirror else None
        stopping, frames = Event(), Future[None]()
        # A daemon, so that a driver or a runtime that never returns cannot keep the program from ending.
        Thread(
            target=_run, args=(frames, source, settings, context, window, stopping), name="frames", daemon=True
        ).start()
        try:
            if window is None or not _tend(window, frames):
                while not frames.done():
                    wait([frames], timeout=0.2)
            stopping.set()
            wait([frames])
        except KeyboardInterrupt:
            stopping.set()
            deadline = time.monotonic() + _LAST_FRAME_SECONDS
            source.close()
            if not wait([frames], timeout=deadline - time.monotonic()).done:
                raise
        if window:
            window.close()
        context.close()
        frames.result()


def _open_window() -> Window | None:
    if not has_display():
        log.info("There is no display, so there is no mirror window.")
        return None
    try:
        return Window("xrviewer", _WINDOW_SIZE)
    except GraphicsError as error:
        log.warning("%s", error)
        return None


def _tend(window: Window, frames: Future[None]) -> bool:
    """Until the person closes it or the frames end. False if it fails before that."""
    try:
        window.run(lambda: not frames.done())
    except Exception as error:  # Whatever it is, the person in the headset must go on seeing.
        log.warning("The mirror has failed, and the headset carries on without it: %r", error)
        window.hide()
        return False
    return True


def _run(frames: Future[None], *arguments: Any) -> None:
    try:
        _show_frames(*arguments)
    except BaseException as error:
        frames.set_exception(error)
    else:
        frames.set_result(None)


def _show_frames(
    source: Source, settings: DisplaySettings, context: Context, window: Window | None, stopping: Event
) -> None:
    with ExitStack() as cleanup:
        context.make_current()
        cleanup.callback(context.release)
        let_physics_go_first()
        headsets = cleanup.enter_context(closing(Headsets(settings.headset, settings.eye_size, context)))
        preferences = Preferences.load()
        session = Session(source, headsets.worn, preferences.comfort, settings.partition, scripted=False)
        painter = cleanup.enter_context(closing(make_painter(settings.renderer, session)))
        loop = FrameLoop(session, lambda: painter, _LOADING_SECONDS)
        loop.pacing = Pacing(session.renderer_controls)
        outputs = Outputs(loop, settings.frames, settings.screenshot, settings.report)
        # A run of so many frames is a measurement, not someone's first use.
        habits = Habits(loop, preferences, teaches=settings.frames is None)
        loop.onlookers += [outputs, habits]
        if window:
            loop.onlookers.append(guarded := GuardedDesk(window, loop))
            if guarded.desk:
                habits.teach_at(guarded.desk.book)
        painter.warm_up()
        loop.panel.warm_up()
        gc.collect()
        gc.freeze()  # Going through the libraries' objects again would cost several frames.
        while not outputs.is_done:
            has_all = source.has_ended and (loop.shows_whole_scene or not settings.screenshot)
            outputs.is_ending = stopping.is_set() or has_all
            if headsets.has_changed():
                session.wear(headsets.worn)
            loop.frame()
        preferences.save()
        outputs.save()
