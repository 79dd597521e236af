"""What the mirror adds to the headset's frames has a bound, however large or slow the monitor is."""

import os
import shutil
import subprocess
from collections import deque
from types import SimpleNamespace

import pytest
from OpenGL import GL

from tests.conftest import missing
from tests.person import centre_of, where
from tests.processes import screen, until, viewer, x_server
from tests.stages import FLOOR, GREEN, RED, body, marker, painted, placed, prim
from xrviewer.display.desktop import desktop
from xrviewer.display.mirror.window import image_size
from xrviewer.display.quality import Quality

# Logs the swap interval, the size of each image that is read back, and what is selected.
INSTRUMENTED = """
import glfw
from xrviewer.cli import app
from xrviewer.display.desktop.desktop import Desktop
from xrviewer.display.mirror.readback import Readback
log, interval, begin = open("log", "w", buffering=1), glfw.swap_interval, Readback.begin
act = Desktop.before_input
glfw.swap_interval = lambda frames: print("interval", frames, file=log) or interval(frames)
Readback.begin = lambda self, target: print("read", *target.size, file=log) or begin(self, target)
Desktop.before_input = lambda self: print("selected", self._session.report()["selection"], file=log) or act(self)
app.main()
"""


@pytest.mark.parametrize(
    ("window", "image"),
    [
        ((1312, 720), (1312, 720)),
        ((1920, 1080), (1920, 1080)),
        ((2560, 1440), (1920, 1080)),
        ((7680, 4320), (1920, 1080)),
        ((2160, 3840), (1080, 1920)),
        ((5120, 1440), (2715, 763)),
        ((0, 0), (1, 1)),
    ],
)
def test_an_image_has_its_windows_shape_and_at_most_full_hds_pixels(window, image):
    assert image_size(window) == image


def test_a_4k_window_reads_back_full_hd_never_waits_for_vsync_and_takes_clicks_in_the_right_place(stage, tmp_path):
    if not all(map(shutil.which, ("Xvfb", "xdotool"))):
        missing("Xvfb or xdotool is not installed")

    def do(*arguments):
        return subprocess.run(["xdotool", *map(str, arguments)], env=environment, capture_output=True, text=True).stdout

    def logged(kind):
        lines = (tmp_path / "log").read_text().splitlines()[:-1]
        return [line.partition(" ")[2] for line in lines if line.startswith(kind)]

    def fills_the_screen():
        """The panel is 704 pixels wide, and the eye's 2880 are centred in the rest."""
        ball = where(screen(display), RED)
        return ball.any() and centre_of(ball) == pytest.approx((2272 + 1440 * 0.0315, 1080 - 1440 * 0.5), abs=6)

    camera = prim("Camera", "Camera", placed((0, -2, 1.6), (90, 0, 0)))
    box = body("Box", (0.7, 0, 0.3), 0.6, painted(GREEN))
    scene = stage(camera, FLOOR, box, marker("Ball", (0, -1, 2.1), RED, 0.02))
    with x_server("3840x2160") as display:
        environment = os.environ | {"DISPLAY": display}
        with viewer(tmp_path, scene, "--eye-size", "320x240", environment=environment, program=("-c", INSTRUMENTED)):
            window = until(lambda: do("search", "--onlyvisible", "--name", "^xrviewer$").strip(), "the window", 60)
            do("windowmove", window, 0, 0, "windowsize", window, 3840, 2160)
            until(fills_the_screen, "the picture to fill the screen", 90)
            do("mousemove", *map(round, centre_of(where(screen(display), GREEN))))
            frames = len(logged("selected"))
            until(lambda: len(logged("selected")) > frames + 5, "a few frames", 60)
            do("click", 1)
            until(lambda: "/Box" in logged("selected"), "the box to be selected", 60)
    for_window = [size for size in logged("read") if size != "320 180"]  # That is the video's, as wide as an eye.
    assert set(for_window) <= {"1312 720", "1920 1080"} and for_window[-1] == "1920 1080"
    assert logged("interval") == ["0"]


@pytest.fixture
def mirrored(stand_in):
    """A simulation with a mirror, whose window only collects images."""
    xr = stand_in(FLOOR, eye_size=(8, 8))
    xr.eyes()
    images = []
    window = SimpleNamespace(events=deque(), size=(552, 100), content_scale=1, is_visible=True, offer=images.append)
    xr._loop.listeners.append(mirror := desktop.Desktop(window, xr._session, xr._loop.drawer))
    return SimpleNamespace(xr=xr, desktop=mirror, window=window, images=images)


@pytest.mark.parametrize("rate", [72, 90, 144])
def test_at_most_60_images_are_made_each_second_and_none_while_nobody_watches(mirrored, monkeypatch, rate):
    clock = SimpleNamespace(now=desktop.time.perf_counter())
    monkeypatch.setattr(desktop, "time", SimpleNamespace(perf_counter=lambda: clock.now))

    def images_in_a_second():
        mirrored.images.clear()
        for _ in range(rate):
            clock.now += 1 / rate
            mirrored.xr.run(1 / 90)
            GL.glFinish()
        return len(mirrored.images)

    assert 30 <= images_in_a_second() <= 60
    mirrored.window.is_visible = False
    assert images_in_a_second() <= 1, "only the one that was already on its way"


def test_the_mirrors_own_camera_gives_up_resolution_with_the_headset(mirrored, monkeypatch):
    loop, sizes = mirrored.xr._loop, []
    monkeypatch.setattr(type(loop.drawer), "quality", Quality(0, 0.5))
    monkeypatch.setattr(loop.drawer, "paint", lambda request, overlay, target: sizes.append(target.size))
    until(lambda: mirrored.xr.run(1 / 90) or sizes, "an image", 30)
    assert sizes == [(100, 50)]


def test_the_panel_follows_the_windows_scale(mirrored):
    def panel_width():
        mirrored.images.clear()
        until(lambda: mirrored.xr.run(1 / 90) or len(mirrored.images) > 1, "a new image", 30)
        top_row = mirrored.images[-1][-1]
        return (top_row == top_row[0]).all(axis=1).sum()

    assert panel_width() == 352
    mirrored.window.content_scale = 1.5
    assert panel_width() == 528
