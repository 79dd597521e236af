"""The mirror as a real window, under a real window manager, with real key and mouse events."""

import json
import os
import shutil
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pytest

from tests.conftest import missing
from tests.person import centre_of, where
from tests.processes import running, screen, until, viewer, x_server
from tests.stages import FLOOR, GREEN, RED, body, glowing, marker, painted, placed, poster, prim, wall

ROOM = (
    prim("Camera", "Camera", placed((0, -2, 1.6), (90, 0, 0))),
    FLOOR,
    wall("Stand", (0, -1, 0.55), (0.3, 0.3, 1.1)),
    body("Box", (0, -1, 1.2), 0.2, painted(GREEN)),
    marker("Ball", (0, -1.5, 1.8), RED, 0.04),
    poster("Grey", glowing((0.214,) * 3, "/Grey"), y=1),
)
PANEL = 352
# Logs each frame's time, and holds the main thread up for two seconds when asked.
INSTRUMENTED = """
import pathlib, time
from xrviewer.cli import app
from xrviewer.display.frame_loop import FrameLoop
from xrviewer.display.mirror.window import Window
frames, frame, present = open("frames", "w", buffering=1), FrameLoop.frame, Window._present
FrameLoop.frame = lambda loop: print(time.time(), file=frames) or frame(loop)
def stall(window, image):
    while pathlib.Path("stall").exists():
        pathlib.Path("stalled").touch()
        time.sleep(0.1)
    present(window, image)
Window._present = stall
app.main()
"""


class Mirror:
    def __init__(self, display, view):
        self.display, self.view = display, view
        self.window = until(
            lambda: self.do("search", "--onlyvisible", "--name", "^xrviewer$", check=False), "the window", 60
        )
        until(lambda: where(self.picture()[:, PANEL:], RED).any(), "the scene", 60)

    def do(self, *arguments, check=True):
        command = ["xdotool", *map(str, arguments)]
        return subprocess.run(
            command,
            env={"DISPLAY": self.display, "PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
            check=check,
        ).stdout.strip()

    def picture(self):
        return screen(self.display)

    def find(self, colour):
        """In the view, right of the panel."""
        mask = where(self.picture(), colour)
        mask[:, :PANEL] = False
        return mask

    def move(self, x, y):
        self.do("mousemove", round(x), round(y))
        self.settle()

    def frame_times(self):
        return [float(line) for line in (self.view.folder / "frames").read_text().splitlines()[:-1]]

    def settle(self):
        """Waits for frames, not for the clock, so that a busy machine only makes the test longer."""
        since = time.time() + 0.15
        until(lambda: sum(each > since for each in self.frame_times()) >= 5, "a few frames", 60)


@pytest.fixture
def open_desktop(stage, tmp_path):
    if not all(map(shutil.which, ("Xvfb", "xdotool", "openbox"))):
        missing("Xvfb, xdotool or openbox is not installed")
    borderless = tmp_path / "openbox.xml"
    borderless.write_text(
        '<openbox_config xmlns="http://openbox.org/3.4/rc">'
        '<applications><application class="*"><decor>no</decor></application></applications>'
        "<mouse/><keyboard/></openbox_config>"
    )

    @contextmanager
    def begin():
        with x_server("1312x720") as display:
            environment = os.environ | {"DISPLAY": display}
            with (
                running(["openbox", "--config-file", borderless], env=environment, stderr=subprocess.DEVNULL),
                viewer(
                    tmp_path,
                    stage(*ROOM),
                    "--eye-size",
                    "320x240",
                    environment=environment,
                    program=("-c", INSTRUMENTED),
                ) as view,
            ):
                yield Mirror(display, view)

    return begin


def test_it_shows_either_eye_or_both_in_true_colour_and_shape(open_desktop):
    with open_desktop() as desktop:
        assert desktop.picture()[340, PANEL + 380] == pytest.approx([128] * 3, abs=1)
        rows, columns = np.nonzero(desktop.find(RED))
        assert np.ptp(columns) == pytest.approx(np.ptp(rows), rel=0.12)
        left = columns.mean()
        desktop.do("key", "2")
        until(
            lambda: centre_of(desktop.find(RED))[0] == pytest.approx(left - 480 * 0.063 / 0.5, abs=3),
            "the right eye",
            20,
        )
        desktop.do("key", "3")
        until(lambda: np.ptp(np.nonzero(desktop.find(RED))[1]) > 400, "both eyes", 60)
        desktop.do("key", "1", "windowsize", desktop.window, 800, 700)

        def is_smaller_and_round():  # Both in one grab, as the window is redrawn several times on its way there.
            rows, columns = np.nonzero(desktop.find(RED))
            return 30 < np.ptp(columns) < 42 and np.ptp(columns) == pytest.approx(np.ptp(rows), rel=0.15)

        until(is_smaller_and_round, "a smaller picture", 60)
    assert "Simulating a headset. No OpenXR runtime" in desktop.view.output


def test_the_keyboard_and_mouse_drive_the_simulated_headset(open_desktop, tmp_path):
    with open_desktop() as desktop:
        view = desktop.view
        until(lambda: view.physics, "physics")
        desktop.settle()
        desktop.move(*centre_of(desktop.find(GREEN)))
        desktop.do("click", 1)
        desktop.settle()
        desktop.do("mousedown", 1)
        desktop.settle()
        desktop.move(PANEL + 480, 330)
        until(lambda: view.physics["position"][2] > 1.55, "the box to follow the mouse", 60)
        desktop.do("mouseup", 1)
        desktop.move(PANEL + 100, 560)
        desktop.do("keydown", "t")
        until(lambda: (np.diff(desktop.picture()[:, PANEL:, ::2].astype(int)) > 100).sum() > 500, "the arc", 60)
        desktop.do("keyup", "t")
        desktop.settle()
        for keys in (("key", "x"), ("keydown", "e"), ("keyup", "e", "key", "space", "key", "p")):
            desktop.do(*keys)
            desktop.settle()
        until(lambda: "paused" in view.output and list(tmp_path.glob("xrviewer-*.png")), "a pause and a screenshot", 60)
        report = view.interrupt()
    x, y, z = report["head"]["position"]
    assert x < -0.5 and y > -1.5 and z > 1.8
    assert report["head"]["orientation"][2] == pytest.approx(-np.sin(np.radians(15)) / 2**0.5, abs=0.01)
    assert (report["phase"], report["selection"]) == ("paused", "/Box")


def test_someone_at_the_mirror_sees_the_user_grabs_with_the_mouse_and_uses_the_panel(open_desktop, tmp_path):
    with open_desktop() as desktop:
        view = desktop.view
        until(lambda: view.physics, "physics")
        before = centre_of(desktop.find(GREEN))
        desktop.do("key", "5")
        until(lambda: np.abs(centre_of(desktop.find(GREEN)) - before).max() > 30, "the free camera", 60)
        desktop.settle()
        x, y = centre_of(desktop.find(GREEN))
        desktop.move(x, y)
        desktop.do("mousedown", 1)
        desktop.settle()
        desktop.move(x, y - 120)
        until(lambda: view.physics["position"][2] > 1.5, "the box to follow the mouse", 60)
        desktop.do("mouseup", 1)
        for place in ((50, 78), (30, 314)):  # The Comfort tab, then its Teleport and turn switch.
            desktop.move(*place)
            desktop.do("click", 1)
            desktop.settle()
        report = view.interrupt()
    assert report["head"]["position"] == pytest.approx([0, -2, 1.6])
    assert json.loads((tmp_path / "config" / "xrviewer" / "preferences.json").read_text())["locomotion"] is False


def test_frames_keep_coming_while_the_main_thread_is_blocked_or_the_window_minimised(open_desktop, tmp_path):
    def wait_for_frames(what):
        start = len(desktop.frame_times())
        until(lambda: len(desktop.frame_times()) > start + 30, what, 120)

    with open_desktop() as desktop:
        (tmp_path / "stall").touch()
        until((tmp_path / "stalled").exists, "the stall", 30)
        wait_for_frames("frames while the main thread is blocked")
        (tmp_path / "stall").unlink()
        desktop.do("windowminimize", "--sync", desktop.window)
        wait_for_frames("frames while minimised")
        desktop.do("windowactivate", "--sync", desktop.window)
        until(lambda: desktop.find(RED).any(), "the picture to come back", 30)
