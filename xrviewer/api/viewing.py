"""`view`, which starts the source's process and runs the display in this one."""

from __future__ import annotations

import importlib
import os
import signal
import threading
from collections.abc import Iterable, Mapping
from contextlib import closing

from xrviewer.display.renderers.ovrtx.installation import check_renderer
from xrviewer.errors import SceneError, XRViewerError
from xrviewer.scenes import locate
from xrviewer.shared.link.child import ChildConnection
from xrviewer.shared.link.connection import SourceConnection
from xrviewer.shared.protocol.options import (
    DisplaySettings,
    HeadsetChoice,
    RendererChoice,
    SceneOptions,
    SolverChoice,
    display_settings,
    scene_options,
)

from .failed_start import discarding_recording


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
    solver: SolverChoice = "auto",
    pose: str | None = None,
    passthrough: bool = False,
) -> None:
    """Show a scene until the window is closed, the headset ends the session, or Ctrl-C. Call it on the main thread.

    The scene's options are those of `simulate`. Unlike there, a robot that has no drives holds its pose until it is
    made limp, and a keyframe called `home` is the start unless `pose` names another.

    Args:
        headset: "auto" uses OpenXR if a headset is there, and otherwise simulates one.
        mirror: Whether to open the desktop window.
        eye_size: The width and height of each eye's image [px]. By default, what the headset recommends.
        frames: The number of frames to stop after, counted from the first that shows the whole scene.
        screenshot: A PNG file for the last frame's eyes, side by side.
        report: A JSON file for the last status and the frame timings.
        passthrough: Whether to show the user's room in place of the sky and the ground.

    Raises:
        XRViewerError: The scene, the headset or the graphics cannot be used.
    """
    settings = display_settings(headset, renderer, partition, mirror, eye_size, frames, screenshot, report, passthrough)
    options = scene_options(
        scene, variant, make_dynamic, partition_by, device, control_hook, record, solver=solver, pose=pose, live=True
    )
    locate(options.scene)
    open_and_show(options, settings)


def open_and_show(options: SceneOptions, settings: DisplaySettings) -> None:
    """Start a source process for a scene or a recording, and show it until the display ends."""
    check_renderer(settings.renderer)

    def has_begun(error: XRViewerError) -> bool:
        # The scene is on show by the time that physics finds a device, a solver or a pose to be wrong.
        status = source.status
        return status.timeline[1] > 0 or status.stage_generation > (1 if isinstance(error, SceneError) else 0)

    with discarding_recording(options.record, has_begun), closing(source := ChildConnection(options)):
        run_display(source, settings)


def run_display(source: SourceConnection, settings: DisplaySettings) -> None:
    """Load the display's libraries, and show a source until the display ends."""
    _load_imgui()
    from xrviewer.display.showing import show  # noqa: PLC0415  The source reads the stage while OpenGL loads.

    show(source, settings)


def _load_imgui() -> None:
    """Import Dear ImGui with Ctrl-C put off until it has loaded, because its bindings abort on a KeyboardInterrupt."""
    importlib.import_module("xrviewer.display.graphics.unchecked_gl")  # It chooses the glfw that ImGui links against.
    if threading.current_thread() is threading.main_thread() and (handler := signal.getsignal(signal.SIGINT)):
        pressed: list[int] = []
        signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
        try:
            import imgui_bundle  # noqa: F401, PLC0415
        finally:
            signal.signal(signal.SIGINT, handler)
        if pressed:
            signal.raise_signal(signal.SIGINT)
