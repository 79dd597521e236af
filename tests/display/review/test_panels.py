from collections import deque
from types import SimpleNamespace

import pytest

from tests.display.panels.test_headset_panel import Finger, Ray, press, summon
from tests.person import close, distance
from tests.stages import BOX, FLOOR, TABLE
from xrviewer.display.desktop.desktop import Desktop
from xrviewer.display.mirror.events import Cursor, Key, Typed


def test_a_note_is_placed_by_hand_and_typed_in_the_headset(stand_in, hands):
    xr = stand_in(FLOOR, TABLE, BOX, hands=hands, link_delay=3)
    xr.command("tool", name="note")
    xr.right.point_at((0.3, -0.4, 0.5))
    xr.run(0.3)
    close(xr.right)
    xr.run(0.1)
    close(xr.right, 0)
    xr.run(0.1)
    tool = Finger(xr) if hands else Ray(xr)
    for key in (*"lowx", "Delete", "Space", "4", "Done"):
        press(tool, key)
    xr.run(0.2)
    (note,) = xr.status()["notes"]
    assert (note["text"], note["path"]) == ("Low 4", "/Table") and distance(note["position"], (0.3, -0.4, 0.5)) < 0.02


def test_the_review_page_edits_undoes_and_saves(stand_in, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    xr = stand_in(FLOOR, TABLE, BOX)
    xr.command("select", path="/Box")
    summon(xr)
    ray = Ray(xr)
    for label in ("Review", "Normals", "Move", "Position, m X", ".", "5", "Done"):
        press(ray, label)
    assert (
        xr.body("/Box").position[0] == pytest.approx(0.5, abs=0.001) and xr._session.scene_view.filter.mode == "normals"
    )
    press(ray, "Undo")
    assert xr.body("/Box").position[0] == pytest.approx(0, abs=0.001)
    for label in ("Redo", "Save layer"):
        press(ray, label)
    (layer,) = tmp_path.glob("*-review-*.usda")
    assert "(0.5, " in layer.read_text()


@pytest.fixture
def desk(stand_in):
    """A simulation with a mirror, and a function that posts each of some events to it and waits for its picture."""
    xr, images = stand_in(FLOOR, TABLE, BOX, eye_size=(64, 64)), deque(maxlen=1)
    xr.head.look_at((0, 0, 0.85))
    xr.eyes()
    window = SimpleNamespace(events=deque(), size=(752, 500), content_scale=1, is_visible=True, offer=images.append)
    xr._loop.listeners.append(desktop := Desktop(window, xr._session, xr._loop.drawer))

    def post(*events):
        for event in events:
            window.events.append(event)
            for _ in range(2):
                images.clear()
                while not images:
                    xr.run(1 / 90)

    return xr, desktop, post


def tap(name):
    return Key(name, True), Key(name, False)


def test_the_mouse_moves_a_prim_and_the_keyboard_types_its_place_and_undoes(desk):
    xr, desktop, post = desk
    post(
        *tap("v"),
        *tap("v"),
        *tap("v"),
        Cursor(552, 250),
        Key("mouse0", True, 0),
        Cursor(600, 250),
        Key("mouse0", False, 1),
    )
    assert (xr.status()["tool"], xr.status()["edits"]) == ("move", 1)
    assert xr.body("/Box").position[0] > 0.15 and xr.body("/Box").position[2] == pytest.approx(0.85, abs=0.002)
    xr.run(0.3)
    left, top, right, bottom = desktop._ui.places["Position, m X"]
    post(Cursor((left + right) / 2, (top + bottom) / 2), *tap("mouse0"), *map(Typed, "-0,4"), *tap("enter"))
    assert xr.body("/Box").position[0] == pytest.approx(-0.4, abs=0.001)
    heading = xr._session.interactor.rig.yaw
    post(Key("left_control", True), *tap("z"), *tap("z"), Key("left_control", False))
    assert xr.body("/Box").position[0] == pytest.approx(0, abs=0.001) and xr._session.interactor.rig.yaw == heading


def test_one_click_places_one_note_whose_text_is_typed_at_the_desk(desk):
    xr, _, post = desk
    xr.command("tool", name="note")
    post(
        Cursor(552, 250),
        *tap("mouse0"),
        Cursor(550, 250),
        *map(Typed, "r ü"),
        Key("r", True),
        Key("r", False),
        *tap("enter"),
    )
    assert [(note["text"], note["path"]) for note in xr.status()["notes"]] == [("r ü", "/Box")]
    assert xr._session.interactor.panel_quad is None and xr.status()["stage_generation"] == 1
