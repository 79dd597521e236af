import math
from dataclasses import replace

import pytest
from PIL import ImageFont

from tests.person import close, distance, grab, pose
from tests.stages import BOX, FLOOR, TABLE, body, cube, joint, prim
from xrviewer.display.interactions import panel_quad
from xrviewer.display.interactions.panel_quad import wrist_button
from xrviewer.display.panels.headset_panel import EM, PIXELS
from xrviewer.display.renderers.lettering import font_paths
from xrviewer.display.renderers.overlay import Label
from xrviewer.shared.geometry.spatial import Z


class Finger:
    """Works the panel by poking it."""

    def __init__(self, xr):
        self.xr = xr
        xr.right.point_at(xr.right.position + pose(xr.head).forward)

    def aim(self, point, down):
        interactor = self.xr._session.interactor
        self.xr.run(1 / 90)
        tip = interactor.rig.point(interactor.hands[1].hand.fingertip)
        outwards = -interactor.rig.pose(interactor.panel_quad.pose).forward
        self.xr.right.position += point + (-0.005 if down else 0.025) * outwards - tip
        self.xr.run(3 / 90)


class Ray:
    def __init__(self, xr):
        self.xr = xr

    def aim(self, point, down):
        self.xr.right.point_at(point)
        self.xr.right.trigger = self.xr.right.pinch = float(down)
        self.xr.run(3 / 90)


def summon(xr):
    if xr.left.bare:
        xr.run(1 / 90)
        interactor = xr._session.interactor
        resting = xr.right.position
        xr.right.position += interactor.rig.point(wrist_button(interactor.hands[0].hand)) - interactor.rig.point(
            interactor.hands[1].hand.fingertip
        )
        xr.run(0.05)
        xr.right.position = resting
    else:
        xr.left.menu = True
        xr.run(0.05)
        xr.left.menu = False
    xr.run(0.05)


def press(tool, label):
    point = tool.xr._loop.panel.position_of(label)
    for down in (False, True, False):
        tool.aim(point, down)


@pytest.fixture(params=["controller ray", "hand ray", "fingertip"])
def tool(request, stand_in):
    xr = stand_in(FLOOR, TABLE, BOX, hands=request.param != "controller ray", link_delay=3)
    assert xr._session.interactor.panel_quad is None
    summon(xr)
    return Finger(xr) if request.param == "fingertip" else Ray(xr)


@pytest.fixture
def ray_in(stand_in):
    def begin(*prims, tab, **options):
        xr = stand_in(*prims, **options)
        summon(xr)
        press(ray := Ray(xr), tab)
        return ray

    return begin


def control(xr, name):
    return next(each["value"] for each in xr.status()["controls"] if each["name"] == name)


def test_buttons_pause_and_reset(tool):
    press(tool, "Pause")
    tool.xr.run(0.1)
    assert tool.xr.status()["phase"] == "paused"
    press(tool, "Reset")
    tool.xr.run(0.1)
    assert tool.xr.status()["stage_generation"] == 2


@pytest.mark.parametrize(("label", "name", "last"), [("Gravity", "gravity_scale", 2), ("Substeps", "substeps", 32)])
def test_a_dragged_slider_is_not_overwritten_and_its_last_value_lands(tool, label, name, last):
    xr, client, shown = tool.xr, tool.xr._session.client, []
    points = [xr._loop.panel.position_of(label, across) for across in (0.55, 0.55, 0.7, 0.85, 0.999)]
    for number, point in enumerate(points):
        tool.aim(point, down=number > 0)
        shown.append(client.sliders.shown(name, next(c.value for c in client.status.controls if c.name == name)))
    tool.aim(points[-1], down=False)
    summon(xr)
    xr.run(0.2)
    assert shown == sorted(shown)
    assert len(set(shown)) == 5
    assert control(xr, name) == last


def test_the_panel_takes_the_hand_before_a_body_behind_it_and_can_be_moved(stand_in):
    xr = stand_in(FLOOR, TABLE, BOX)
    summon(xr)
    interactor = xr._session.interactor
    before = interactor.rig.point(interactor.panel_quad.pose.position)
    xr.right.position = before + 0.2 * (before - (0, 0, 0.85))
    xr.right.point_at((0, 0, 0.85))
    close(xr.right)
    xr.run(0.05)
    xr.right.move_to(xr.right.position + 0.4 * Z, 0.2)
    assert xr.right.held is None
    assert distance(interactor.rig.point(interactor.panel_quad.pose.position), before + 0.4 * Z) < 1e-6
    close(xr.right, 0)
    summon(xr)
    grab(xr, "/Box", xr.right.position)


def test_a_left_handed_user_has_the_button_on_the_right_wrist(stand_in):
    xr = stand_in(FLOOR, hands=True)
    interactor = xr._session.interactor
    interactor.comfort = replace(interactor.comfort, left_handed=True)
    summon(xr)
    assert interactor.panel_quad is None
    left, right = (each.hand for each in interactor.hands)
    xr.left.position += interactor.rig.point(wrist_button(right)) - interactor.rig.point(left.fingertip)
    xr.run(0.05)
    assert interactor.panel_quad


def test_text_is_at_least_one_and_a_half_degrees_tall():
    ascent, descent = ImageFont.truetype(font_paths()[0], 1000).getmetrics()
    em_metres = EM * 1000 / (ascent + descent) * panel_quad.SIZE[1] / PIXELS[1]
    assert math.degrees(em_metres / panel_quad.DISTANCE) >= 1.5


def test_selection_is_shared_with_the_tree_both_ways(ray_in):
    ray = ray_in(FLOOR, TABLE, prim("Xform", "Deep", prim("Xform", "Deeper", BOX)), tab="Prims")
    xr, places = ray.xr, lambda: ray.xr._loop.panel.ui.places
    plain = xr.eyes()[0]
    press(ray, "Floor")
    assert xr.status()["selection"] == "/Floor"
    assert xr.eyes()[0][-1, 0, 0] > plain[-1, 0, 0] + 15
    assert "Box" not in places()
    xr.command("select", path="/Deep/Deeper/Box")
    xr.run(0.4)
    assert "Box" in places()
    press(ray, "Flick")
    assert xr.status()["impulses_applied"] == 1


def test_partitions_are_searched_with_the_keys_and_entered(simulate):
    xr = simulate("robot-cells")
    xr.command("pause")
    summon(xr)
    for label in ("Partitions", "Search partitions", "3", "7", "Done", "env_37"):
        press(Ray(xr), label)
    assert xr.status()["partition"] == "env_37"


def test_a_joint_slider_moves_the_joint_and_a_limp_robot_falls(ray_in):
    drive = "float drive:angular:physics:stiffness = 50", "float drive:angular:physics:damping = 2"
    limits = "float physics:lowerLimit = -90", "float physics:upperLimit = 90"
    arm = prim(
        "Xform",
        "Arm",
        body("Link", (0, 0.5, 1), (0.05, 1, 0.05)),
        joint(
            "Revolute",
            "Shoulder",
            None,
            "/Arm/Link",
            *drive,
            *limits,
            at=((0, 0, 1), (0, -0.5, 0)),
            apis=("PhysicsDriveAPI:angular",),
        ),
    )
    ray = ray_in(FLOOR, arm, tab="Prims")
    press(ray, "Arm")
    ray.xr.run(0.4)
    point = ray.xr._loop.panel.position_of("Shoulder", 0.999)
    for down in (False, True, False):
        ray.aim(point, down)
    ray.xr.run(1)
    assert distance(ray.xr.body("/Arm/Link").position, (0, 0, 1.5)) < 0.01
    ray.xr.command("joint", path="/Arm", dof=0, value=0)
    ray.xr.run(0.5)
    press(ray, "Go limp")
    ray.xr.run(0.4)
    assert ray.xr.body("/Arm/Link").position[2] < 0.7


def test_a_variant_is_chosen_and_a_prim_made_dynamic_without_moving_the_person(ray_in):
    heights = "\n".join(f'"{name}" {{\n{cube("Lamp", (0, 0, z))}\n}}' for name, z in (("low", 1), ("high", 2)))
    ray = ray_in(
        FLOOR,
        prim(
            "Xform",
            "Room",
            f'variantSet "height" = {{\n{heights}\n}}',
            meta='variants = { string height = "low" }\nprepend variantSets = "height"',
        ),
        tab="Scene",
    )
    xr, head = ray.xr, ray.xr.head.position
    for label in ("height", "high", "Prims", "Lamp"):
        press(ray, label)
    xr.run(0.3)
    press(ray, "Make dynamic")
    assert xr.body("/Room/Lamp").position[2] == pytest.approx(2, abs=0.01)
    assert distance(xr.head.position, head) < 1e-9


def test_a_tree_of_100_000_prims_draws_only_the_rows_in_sight(ray_in):
    many = prim("Scope", "Many", *(f'def Scope "Prim{number}" {{\n}}' for number in range(100_000)))
    ray = ray_in(many, tab="Prims")
    ray.xr.command("select", path="/Many/Prim76543")
    ray.xr.run(0.1)
    rows = [label for label in ray.xr._loop.panel.ui.places if label[4:].isdigit()]
    assert "Prim76543" in rows
    assert len(rows) < 20
    for label in ("Search prims", *"99998", "Done"):
        press(ray, label)
    ray.xr.run(0.2)
    press(ray, "Next")
    assert ray.xr.status()["selection"] == "/Many/Prim99998"


def test_the_timeline_scrubs_and_a_gizmo_is_switched_on(ray_in):
    ray = ray_in(FLOOR, body("Box", (0, 0, 3)), tab="Run")
    xr = ray.xr
    xr.run(1)
    start = xr._loop.panel.position_of("Time", 0.02)
    for down in (False, True, False):
        ray.aim(start, down)
    assert (xr.status()["phase"], xr.body("/Box").position[2]) == ("paused", 3)
    for label in ("Step", "Step", "Back", "Gizmos", "Velocities all"):
        press(ray, label)
    assert xr.status()["frames_simulated"] == 1
    xr.eyes()
    assert len(xr._loop.drawer.overlay(in_headset=True).see_through[0]) == 2


@pytest.mark.parametrize(("ahead", "shows"), [(-0.1, False), (0.1, True)])
def test_a_label_that_shows_through_the_scene_covers_the_panel_only_from_in_front(stand_in, monkeypatch, ahead, shows):
    xr = stand_in(FLOOR, eye_size=(96, 96))
    summon(xr)
    xr.left.tracked = xr.right.tracked = False
    xr.run(0.05)
    interactor, before = xr._session.interactor, xr.eyes()[0]
    panel = interactor.rig.pose(interactor.panel_quad.pose)
    label = Label("world_7", panel.position - ahead * panel.forward, 0.03)
    monkeypatch.setattr(xr._loop.review, "draw", lambda overlay: overlay.labels.append(label))
    assert (xr.eyes()[0] != before).any() == shows
