import math

import numpy as np
import pytest

from tests.person import close, degrees_between, distance, grab, pose
from tests.stages import BOX, DOOR, FLOOR, TABLE, WEIGHTLESS, body, joint, wall
from xrviewer.shared.geometry.spatial import X, Y, about, compose, unit

CARRIED = {
    "10 g": (body("Box", (0, 0, 0.815), 0.03, mass=0.01), (0, 0, 0.815)),
    "1 kg": (BOX, (0, 0, 0.85)),
    "50 kg": (body("Box", (0, 0, 1), 0.4, mass=50), (0.15, -0.18, 1.1)),
    "rod by its end": (body("Box", (0, 0, 0.815), (1, 0.03, 0.03)), (0.49, 0, 0.815)),
}


@pytest.mark.parametrize("what", CARRIED)
def test_a_held_body_settles_on_the_hand_and_keeps_up_with_it(stand_in, what, hands, delay):
    prim, point = CARRIED[what]
    xr = stand_in(FLOOR, TABLE, prim, hands=hands, link_delay=delay)
    xr.run(0.2)
    rest = xr.body("/Box")
    grab(xr, "/Box", aim=point)
    assert distance(xr.body("/Box").position, rest.position) < 0.001
    in_hand = pose(xr.right).inverse() @ pose(rest)

    xr.right.move_to((0, -0.6, 1.7), 0.5, orientation=compose(about(unit(X + Y), 0.8), xr.right.orientation))
    xr.run(0.5)
    wanted, box = pose(xr.right) @ in_hand, xr.body("/Box")
    assert distance(box.position, wanted.position) < 0.005
    assert degrees_between(box.orientation, wanted.orientation) < 2

    xr.right.move_to(xr.right.position + (0.4, 0, 0), 0.2)
    assert distance(xr.body("/Box").position, (pose(xr.right) @ in_hand).position) <= 0.015


def test_a_far_grab_leaves_the_body_where_it_is_and_then_lifts_it(stand_in, hands, delay):
    xr = stand_in(FLOOR, TABLE, BOX, hands=hands, link_delay=delay)
    grab(xr, "/Box", (0.2, -1.5, 1.2))
    assert distance(xr.body("/Box").position, (0, 0, 0.85)) < 0.001
    xr.right.move_to((0.2, -1.5, 1.7), 0.5)
    xr.run(0.3)
    assert distance(xr.body("/Box").position, (0, 0, 1.35)) < 0.005


@pytest.mark.parametrize("velocity", [(3, 0, 0), (0, 4, 2), (-1, 0.5, 1)])
def test_a_throw_leaves_with_the_hands_velocity(stand_in, velocity, hands, delay):
    xr = stand_in(FLOOR, TABLE, BOX, hands=hands, link_delay=delay)
    grab(xr, "/Box")
    xr.right.move_to((0, 0, 1.4), 0.3)
    xr.right.move_to(xr.right.position + 0.2 * np.array(velocity), 0.2)
    close(xr.right, 0)
    xr.run((1 + delay) / 90)
    thrown = xr.body("/Box").velocity + (0, 0, 9.81 / 90)
    assert xr.right.held is None
    assert np.linalg.norm(thrown) == pytest.approx(np.linalg.norm(velocity), rel=0.1)
    assert math.degrees(math.acos(min(unit(thrown) @ unit(np.array(velocity, float)), 1))) < 5


@pytest.mark.parametrize("seconds", [0.02, 0.15, 0.5])
@pytest.mark.parametrize(("size", "mass"), [(0.03, 0.01), (0.1, 1), (0.3, 50)])
def test_a_body_dragged_hard_into_a_thin_wall_stays_on_its_side(stand_in, seconds, size, mass, delay):
    xr = stand_in(
        FLOOR, wall("Wall", (0.8, 0, 2), (0.02, 6, 4)), body("Box", (0, 0, size / 2), size, mass=mass), link_delay=delay
    )
    grab(xr, "/Box")
    xr.right.move_to((0, 0, 1.2), 0.3)
    xr.right.move_to((2, 0, 1.2), seconds)
    xr.run(1)
    assert xr.body("/Box").position[0] == pytest.approx(0.79 - size / 2, abs=0.005)


def test_jerking_the_lightest_link_of_a_robot_drags_the_whole_chain(stand_in, hands, delay):
    links = [
        body(f"Link{n}", (0.25 * n, 0, 0.1), (0.2, w, w), mass=m)
        for n, (m, w) in enumerate([(30, 0.2), (4, 0.1), (0.95, 0.06), (0.05, 0.03)])
    ]
    joints = [
        joint(
            "Revolute",
            f"Joint{n}",
            f"/Link{n}",
            f"/Link{n + 1}",
            f'uniform token physics:axis = "{axis}"',
            at=((0.625, 0, 0), (-0.625, 0, 0)),
        )
        for n, axis in enumerate("YZY")
    ]
    xr = stand_in(FLOOR, *links, *joints, hands=hands, link_delay=delay)
    xr.run(0.5)
    grab(xr, "/Link3")
    xr.right.position += (0.6, 0, 0.8)
    for _ in range(180):
        xr.run(1 / 90)
        assert np.linalg.norm(xr.body("/Link3").velocity) < 15
    assert xr.status()["phase"] == "running"
    assert distance(xr.body("/Link3").position, xr.right.position) < 0.1
    assert xr.body("/Link0").position[0] > 0.3


def test_a_door_follows_the_hand_around_its_hinge(stand_in, hands, delay):
    xr = stand_in(FLOOR, DOOR, hands=hands, link_delay=delay)
    grab(xr, "/Door", aim=(0.7, 0, 1.1))
    xr.right.move_to((0.5, -0.6, 1.3), 0.5)
    xr.right.move_to((0, -0.8, 1.3), 0.5)
    xr.run(0.5)
    assert distance(xr.body("/Door").position, (0, -0.4, 1.1)) < 0.01


def test_the_playgrounds_drawer_slides_to_its_stop_and_its_arm_bends(simulate):
    xr = simulate("playground")
    grab(xr, "/World/Drawer", aim=(0.45, -0.475, 0.76))
    xr.right.move_to((0.6, -1.1, 0.9), 0.6)
    xr.run(0.3)
    assert distance(xr.body("/World/Drawer").position, (0.45, -0.56, 0.76)) < 0.005
    palm = np.array([0, 0, -0.055])
    grab(xr, "/World/Arm/Hand", hand=xr.left, aim=pose(xr.body("/World/Arm/Hand")).apply(palm))
    xr.left.move_to(xr.left.position + (0, -0.15, 0.1), 0.5)
    xr.run(0.5)
    assert distance(pose(xr.body("/World/Arm/Hand")).apply(palm), xr.left.position) < 0.06


def test_two_hands_steer_a_rod_and_hand_it_over(stand_in, hands, delay):
    xr = stand_in(FLOOR, TABLE, body("Rod", (0, 0, 0.815), (1, 0.03, 0.03)), hands=hands, link_delay=delay)
    grab(xr, "/Rod", hand=xr.left, aim=(-0.4, 0, 0.815))
    xr.left.move_to((-0.4, 0, 1.2), 0.3)
    xr.run(0.3)
    grab(xr, "/Rod", aim=(0.4, 0, 1.2))
    xr.right.move_to(xr.left.position + 0.8 * unit(np.array([1, 0, 1.0])), 0.5)
    xr.run(0.4)
    steered = xr.body("/Rod")
    assert distance(pose(steered).apply(0.4 * X), xr.right.position) < 0.005
    close(xr.left, 0)
    xr.run(0.4)
    assert (xr.left.held, xr.right.held) == (None, "/Rod")
    assert distance(xr.body("/Rod").position, steered.position) < 0.005
    assert degrees_between(xr.body("/Rod").orientation, steered.orientation) < 2


def test_the_stick_reels_a_body_in_and_out_without_teleporting(stand_in):
    xr = stand_in(FLOOR, TABLE, BOX)
    head = xr.head.position
    grab(xr, "/Box", (0, -1.5, 1.4))
    xr.right.stick = (0, -1)
    xr.run(1.5)
    assert distance(xr.body("/Box").position, xr.right.position) < 0.16
    xr.right.stick = (0, 1)
    xr.run(0.5)
    assert distance(xr.body("/Box").position, xr.right.position) > 0.8
    close(xr.right, 0)
    xr.run(0.1)
    xr.right.stick = (0, 0)
    xr.run(0.1)
    assert distance(xr.head.position, head) < 1e-9


def test_a_near_body_wins_over_one_along_the_ray_and_a_wall_blocks_the_ray(stand_in, hands):
    xr = stand_in(
        FLOOR, TABLE, BOX, body("Far", (0.6, 0, 0.85)), wall("Pane", (-0.5, -0.5, 1), (0.5, 0.02, 1)), hands=hands
    )
    grab(xr, "/Box", (0.08, 0, 0.86), aim=(0.6, 0, 0.85))
    xr.left.position = (-1, -1, 1)
    xr.left.point_at((0, 0, 0.85))
    close(xr.left)
    xr.run(0.1)
    assert xr.left.held is None


def test_the_grip_reports_the_weight_that_it_carries(stand_in):
    xr = stand_in(FLOOR, TABLE, body("Box", (0, 0, 0.85), mass=2))
    grab(xr, "/Box")
    xr.right.move_to((0, 0, 1.3), 0.3)
    xr.run(0.4)
    force = next(reading for reading in xr.status()["telemetry"] if reading["name"] == "grip_force")
    assert force["value"] == pytest.approx(2 * 9.81, rel=0.02)
    assert "20 N" in [label.text for label in xr._loop.drawer.overlay(in_headset=True).labels]


def test_hover_grab_and_impact_are_each_felt_once(stand_in):
    xr = stand_in(FLOOR, TABLE, BOX, wall("Wall", (0.6, 0, 2), (0.02, 2, 2)))
    pulses = xr._headset.pulses
    grab(xr, "/Box")
    hover, grip = pulses
    assert hover.strength < grip.strength
    xr.right.move_to((0, 0, 1.4), 0.3)
    xr.run(0.2)
    assert len(pulses) == 2
    xr.right.move_to((0.7, 0, 1.4), 0.35)
    xr.run(0.3)
    assert len(pulses) == 3


@pytest.mark.parametrize("frames", [1, 2, 3, 4])
def test_a_squeeze_takes_what_the_ray_is_on_now_even_if_the_hand_has_hardly_moved(stand_in, frames):
    """Steady hands take turns at searching the scene, so most of these squeezes come out of turn."""
    xr = stand_in(WEIGHTLESS, body("Left", (-0.25, 8, 1), 0.5), body("Right", (0.25, 8, 1), 0.5))
    xr.right.position = (0, -2, 1)
    xr.right.point_at((-0.02, 8, 1))
    xr.run(frames / 90)
    xr.right.point_at((0.02, 8, 1))
    xr.right.squeeze = 1
    xr.run(1 / 90)
    assert xr.right.held == "/Right"


@pytest.mark.parametrize("frames", [1, 2, 3, 4])
def test_what_a_hand_points_at_is_known_at_once_if_it_swings_and_three_frames_later_if_it_creeps(stand_in, frames):
    xr = stand_in(WEIGHTLESS, body("Left", (-0.25, 8, 1), 0.5), body("Right", (0.25, 8, 1), 0.5))
    xr.right.position, found = (0, -2, 1), []
    xr.run(frames / 90)
    for x, wait in ((-0.02, 1), (0.02, 4), (-0.3, 1)):
        xr.right.point_at((x, 8, 1))
        xr.run(wait / 90)
        found.append(xr._session.scene_view.path_of(xr._session.interactor.hands[1].hover))
    assert found == ["/Left", "/Right", "/Left"]
