"""`view`: the display's process. Frames have a thread of their own, and the main thread only tends the window."""

from __future__ import annotations

import logging
import math
import os
import sys
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from threading import Event

from .display.frame_loop import FrameLoop
from .display.outputs import Outputs
from .display.session import Session
from .errors import HeadsetError
from .graphics.context import Context, has_display, open_context
from .graphics.objects import is_software, let_physics_go_first
from .graphics.views import Frustum
from .headsets.headset import Headset
from .headsets.simulated import SimulatedHeadset
from .link.child import ChildSource
from .link.options import DisplaySettings, HeadsetChoice, RendererChoice, SceneOptions, display_settings, scene_options
from .link.source import Source
from .mirror.window import Window
from .preferences import Preferences
from .renderers.choice import check_renderer, make_painter
from .scenes import locate

log = logging.getLogger("xrviewer")

_WINDOW_SIZE = (1312, 720)
_LOADING_SECONDS = 0.003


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
        needs_window = settings.mirror or settings.headset != "simulated"
        context = cleanup.enter_context(closing(open_context(windowed=has_display() and needs_window)))
        window = None
        if settings.mirror and has_display():
            window = cleanup.enter_context(closing(Window("xrviewer", _WINDOW_SIZE)))
        elif settings.mirror:
            log.info("There is no display, so there is no mirror window.")
        stopping = Event()
        frames = cleanup.enter_context(ThreadPoolExecutor(1, "frames")).submit(
            _run, source, settings, context, window, stopping
        )
        cleanup.callback(stopping.set)
        with suppress(KeyboardInterrupt):
            if window:
                window.run(lambda: not frames.done())
            while not (window or frames.done()):
                wait([frames], timeout=0.2)
        stopping.set()
        frames.result()


def _run(source: Source, settings: DisplaySettings, context: Context, window: Window | None, stopping: Event) -> None:
    with ExitStack() as cleanup:
        context.make_current()
        cleanup.callback(context.release)
        let_physics_go_first()
        headset = cleanup.enter_context(closing(_choose_headset(settings, context)))
        preferences = Preferences.load()
        session = Session(source, headset, preferences.comfort, settings.partition, scripted=False)
        painter = cleanup.enter_context(closing(make_painter(settings.renderer, session, 0 if is_software() else 4)))
        loop = FrameLoop(session, lambda: painter, _LOADING_SECONDS)
        outputs = Outputs(loop, settings.frames, settings.screenshot, settings.report)
        loop.onlookers.append(outputs)
        # A run of so many frames is a measurement, not someone's first use.
        teaches = not preferences.has_seen_controls and settings.frames is None
        if window:
            from .desk.desk import Desk  # noqa: PLC0415  Dear ImGui is slow to import.

            loop.onlookers.append(desk := Desk(window, loop))
            desk.book.tab = "Controls" if teaches else "Run"
            preferences.has_seen_controls |= teaches and isinstance(headset, SimulatedHeadset)
        while not outputs.is_done:
            outputs.is_ending = stopping.is_set() or (
                source.has_ended and (loop.shows_whole_scene or not settings.screenshot)
            )
            frame = loop.frame()
            if (
                teaches
                and session.world.replica.is_complete
                and frame.input.focused
                and not isinstance(headset, SimulatedHeadset)
            ):
                teaches, preferences.has_seen_controls, loop.panel.book.tab = False, True, "Controls"
                session.interactor.toggle_board()
            if session.interactor.comfort is not preferences.comfort:
                preferences.comfort = session.interactor.comfort
                preferences.save()
        preferences.save()
        outputs.save()


def _choose_headset(settings: DisplaySettings, context: Context) -> Headset:
    if settings.headset != "simulated":
        from .headsets.openxr.headset import OpenXRHeadset  # noqa: PLC0415  pyopenxr is slow to import.

        try:
            headset = OpenXRHeadset(context, settings.eye_size)
        except HeadsetError as error:
            if settings.headset == "openxr":
                raise
            log.info("Simulating a headset. %s", error)
        else:
            log.info("Using %s.", headset.name)
            return headset
    width, height = settings.eye_size or ((640, 480) if is_software() else (1280, 960))
    frustum = Frustum.symmetric(math.radians(90), width / height)
    return SimulatedHeadset((width, height), (frustum, frustum), live=True)
