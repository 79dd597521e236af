"""What xdotool cannot send, and what the mirror's own cameras see. The window's events are posted by hand."""

from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest

from tests.operators import Operator
from tests.person import centre_of, degrees_between, distance, where
from tests.stages import BLUE, FLOOR, GREEN, RED, body, in_partition, marker, placed, prim
from xrviewer.display.desktop.desktop import Desktop
from xrviewer.display.mirror.events import Cursor, Dropped, Key, Wheel


@pytest.fixture
def desktop_of():
    def begin(xr):
        xr.eyes()
        images = deque(maxlen=1)
        window = SimpleNamespace(
            events=deque([Key("tab", True)]), size=(320, 240), content_scale=1, is_visible=True, offer=images.append
        )
        xr._loop.listeners.append(desktop := Desktop(window, xr._session, xr._loop.drawer))

        def show(*events):
            window.events += events
            images.clear()
            for _ in range(2):  # The first may have been drawn before the events.
                while not images:
                    xr.run(1 / 90)
                image = images.pop()
            return image[::-1, :, :3]

        return desktop, show

    return begin


def test_a_dropped_file_is_opened(stand_in, stage, desktop_of):
    xr = stand_in(FLOOR)
    _, show = desktop_of(xr)
    show(Dropped(str(stage(FLOOR, body("Dropped", (0, 0, 0.05)), name="my file.usda"))))
    assert xr.body("/Dropped").position[2] == pytest.approx(0.05, abs=0.001)


def test_each_of_the_stages_cameras_shows_its_own_partition(stand_in, desktop_of):
    def room(name, colour):
        lens = "float focalLength = 10", "float verticalAperture = 20", f'custom token omni:scenePartition = "{name}"'
        camera = prim("Camera", "Camera", placed((0, -2, 1.5), (90, 0, 0)), *lens)
        return prim(
            "Xform", name, in_partition(name), camera, marker("Ball", (0.5, 0, 2), colour, 0.1, parent=f"/{name}")
        )

    xr = stand_in(room("a", RED), room("b", GREEN))
    _, show = desktop_of(xr)
    for key, seen, unseen in (("6", RED, GREEN), ("7", GREEN, RED)):
        image = show(Key(key, True))
        assert centre_of(where(image, seen)) == pytest.approx((190, 90), abs=1)
        assert not where(image, unseen).any()
    assert xr.status()["partition"] == "a"


def test_the_spectator_glides_after_the_head_and_the_free_camera_shows_it(stand_in, desktop_of):
    xr = stand_in(FLOOR, marker("Ball", (0, 0, 1.6), BLUE, 0.1))
    desktop, show = desktop_of(xr)
    show(Key("4", True))
    desktop.cameras.update(desktop._keys, 10.0)
    start = desktop.cameras.view(1.0)[0].pose.position
    xr.head.position += (1, 0, 0)
    desktop.cameras.update(desktop._keys, 0.25)
    assert desktop.cameras.view(1.0)[0].pose.position[0] - start[0] == pytest.approx(1 - np.exp(-1))

    with_head = show(Key("5", True))
    xr.head.position += (0, 0, 50)
    assert (np.abs(show().astype(int) - with_head).max(axis=2) > 30).sum() > 100


def test_a_teleoperated_link_follows_the_cursor_and_the_wheel_and_f_closes_its_gripper(simulate, desktop_of):
    xr = simulate(eye_size=(32, 32))
    operator = Operator(xr, "Hand")
    xr.head.position = operator.link.position + (0, -1, 0)
    xr.head.look_at(operator.link.position)
    desktop, show = desktop_of(xr)

    def after(*events):
        for event in events:
            show(event)
        desktop._window.is_visible = False  # Drawing is slow.
        xr.run(0.7)
        desktop._window.is_visible = True
        return operator.link

    start = after(Cursor(160, 120), Key("mouse0", True))
    dragged, ray = after(Cursor(150, 130)), desktop._picture.ray(150, 130)
    assert distance(dragged.position, start.position) > 0.04
    assert distance(dragged.position, ray.position + ray.forward * distance(start.position, ray.position)) < 0.01
    assert degrees_between(dragged.orientation, start.orientation) < 2
    pulled = after(Wheel(-2))
    assert pulled.position[1] - dragged.position[1] == pytest.approx(-0.04, abs=0.005)
    turned = after(Key("left_shift", True), Wheel(3))
    assert degrees_between(turned.orientation, pulled.orientation) > 10
    assert distance(turned.position, pulled.position) < 0.005

    opened = xr.joint("LeftJaw")[0][0]
    assert distance(after(Key("mouse0", False), Cursor(200, 60), Key("f", True)).position, turned.position) < 0.005
    assert abs(xr.joint("LeftJaw")[0][0] - opened) > 0.01


def test_a_closed_gripper_stays_closed_as_the_cursor_crosses_the_headsets_panel(simulate, desktop_of):
    xr = simulate(eye_size=(32, 32))
    Operator(xr, "Hand")
    desktop, show = desktop_of(xr)
    control, seen = xr._session.interactor.hands[1], []
    show(Cursor(2, 2), Key("f", True), Key("f", False), Key("m", True))
    desktop._window.is_visible = False  # Drawing is slow.
    for cursor in (Cursor(2, 2), Cursor(160, 140), Cursor(2, 2)):
        desktop._window.events.append(cursor)
        for _ in range(4):
            xr.run(1 / 90)
            seen.append((control.touch.point is not None, control.teleop.hold.steering.closure))
    assert set(seen) == {(False, 1.0), (True, 1.0)}
