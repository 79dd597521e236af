"""A person teleoperates robots, most of which other people wrote."""

import numpy as np
import pytest

from tests.operators import Operator, panda_mjcf, panda_urdf, path_of, playground, real_mjcf, real_urdf
from tests.person import degrees_between, distance, pose
from xrviewer.shared.geometry.spatial import X, Z, about, unit, vector

CELLS = pytest.mark.parametrize("make", [playground, panda_urdf, panda_mjcf])


def joint_speeds(xr):
    return np.abs(xr._source.stage.sim_frame.physics_state.joints[:, 1])


@pytest.fixture
def panda(simulate, tmp_path):
    cell = panda_urdf(tmp_path)
    return Operator(cell.open(simulate), cell.link).squeeze()


@CELLS
def test_a_cube_is_picked_up_and_placed(simulate, tmp_path, make):
    cell = make(tmp_path)
    xr = cell.open(simulate)
    operator, way = Operator(xr, cell.link).squeeze(), (0.02, 0.12 if make is playground else -0.2, 0)
    start = xr.body(path_of(xr, cell.cube)).position
    assert operator.pick_and_place(cell, way) > 0.1
    assert distance(xr.body(path_of(xr, cell.cube)).position, start + way) < 0.01
    assert operator.hand.pulses


@CELLS
def test_a_link_trails_by_under_30_mm_and_settles_within_5_mm_and_2_degrees(simulate, tmp_path, make):
    cell = make(tmp_path)
    operator = Operator(cell.open(simulate), cell.link).squeeze()
    for _ in range(20):
        operator.move((0, 0.008, -0.006), speed=0.3)
        assert distance(operator.link.position, operator.target.position) < 0.03
    operator.move((-0.03, 0, 0), about(Z if make is playground else X, 0.4))
    operator.xr.run(1)
    assert distance(operator.link.position, operator.target.position) < 0.005
    assert degrees_between(operator.link.orientation, operator.target.orientation) < 2


def test_a_soft_arm_does_not_ring_after_a_sudden_move(simulate):
    operator = Operator(simulate(), "Hand").squeeze()
    operator.move((-0.06, 0, -0.06), speed=7)
    operator.xr.run(0.6)
    for _ in range(6):
        operator.xr.run(0.1)
        assert distance(operator.link.position, operator.target.position) < 0.007


def test_letting_go_is_a_clutch_and_a_lost_hand_moves_nothing(panda):
    xr, hand, start = panda.xr, panda.hand, panda.link.position
    panda.let_go()
    hand.move_to(hand.position + (0.3, 0, 0), 0.2)
    panda.squeeze()
    hand.tracked = False
    xr.run(0.1)
    hand.position, hand.tracked = hand.position + (0, 0.4, 0), True
    xr.run(0.5)
    assert distance(panda.link.position, start) < 0.002
    panda.move((0, 0, -0.1))
    xr.run(0.5)
    assert distance(panda.link.position, start + (0, 0, -0.1)) < 0.003


def test_out_of_reach_an_arm_stays_calm_under_a_ghost_and_comes_back(panda):
    xr = panda.xr
    panda.move((1.0, 0, 0), speed=0.5)
    xr.run(1.5)
    assert panda.link.position[0] > 0.7
    for _ in range(30):
        xr.run(1 / 90)
        assert joint_speeds(xr).max() < 0.15
    xr.head.position = panda.target.position + (0, -0.5, 0)
    xr.head.look_at(panda.target.position)
    shown, plain = (xr.eyes(overlays=each)[0][120:200, 120:200].astype(int) for each in (True, False))
    assert ((shown - plain)[..., 2] < -40).sum() > 50
    panda.move((-1.0, 0, 0), speed=0.5)
    xr.run(1.5)
    assert distance(panda.link.position, panda.target.position) < 0.005


def test_motion_can_be_scaled_down_and_the_trigger_closes_by_degrees(simulate):
    operator = Operator(simulate(), "Hand", scale=0.25).squeeze()
    start = operator.link.position
    operator.move((0, 0, -0.2))
    operator.close_gripper(0.5)
    assert distance(operator.link.position, start + (0, 0, -0.05)) < 0.003
    assert [operator.xr.joint(jaw)[0][0] for jaw in ("LeftJaw", "RightJaw")] == pytest.approx(
        [0.0165, -0.0165], abs=1e-3
    )


def test_a_bare_hand_clutches_with_three_fingers_and_closes_the_gripper_with_a_pinch(simulate):
    operator = Operator(simulate(hands=True), "Hand").squeeze()
    operator.move((0, 0, -0.1))
    operator.close_gripper(1)
    assert distance(operator.link.position, operator.target.position) < 0.005
    assert operator.xr.joint("LeftJaw")[0][0] > 0.03


@pytest.mark.parametrize("name", ["robot0:gripper_link", "robot0:mocap"])
def test_a_robot_that_is_welded_to_a_mocap_body_is_moved_by_that(simulate, name):
    xr = simulate(real_mjcf("fetch/pick_and_place.xml"))
    operator, mocap = Operator(xr, name), path_of(xr, "robot0:mocap")
    xr.run(0.5)
    before = [xr.body(path).position for path in (mocap, path_of(xr, "robot0:gripper_link"))]
    operator.squeeze().move((-0.15, 0.05, 0))
    xr.run(0.7)
    assert xr.body(mocap).position - before[0] == pytest.approx((-0.15, 0.05, 0), abs=0.002)
    assert xr.body(path_of(xr, "robot0:gripper_link")).position - before[1] == pytest.approx((-0.15, 0.05, 0), abs=0.01)
    opened = xr.joint("robot0:l_gripper_finger_joint")[0][0]
    operator.close_gripper(1)
    assert opened > 0.04 and xr.joint("robot0:l_gripper_finger_joint")[0][0] < 0.005


def test_two_hands_drive_two_arms_which_start_straight_at_their_limits(simulate):
    xr = simulate(real_urdf("baxter_description/urdf/baxter.urdf"))
    operators = [Operator(xr, f"{side}_wrist", side).squeeze() for side in ("left", "right")]
    for operator, side, inwards in zip(operators, (1, -1), (0.15, 0.18), strict=True):
        operator.move((-inwards, -inwards * side, -0.4), about(unit(vector(-side, 1, 0)), 0.8), speed=0.4)
    xr.run(1.5)
    for operator in operators:
        assert distance(operator.link.position, operator.target.position) < 0.005


@pytest.mark.parametrize(
    ("file", "palm", "thumb", "index", "reach", "touching", "last"),
    [
        (
            lambda: real_urdf("allegro_right_hand.urdf"),
            "palm_link",
            "link_15.0_tip",
            "link_3.0_tip",
            0,
            0.03,
            "joint_9.0",
        ),
        (
            lambda: real_mjcf("hand/reach.xml"),
            "robot0:palm",
            "robot0:thdistal",
            "robot0:ffdistal",
            0.026,
            0.018,
            "robot0:LFJ2",
        ),
    ],
    ids=["Allegro", "Shadow"],
)
def test_a_dexterous_hand_pinches_and_curls_as_the_tracked_fingers_do(
    simulate, file, palm, thumb, index, reach, touching, last
):
    xr = simulate(file(), hands=True)
    Operator(xr, palm)
    xr.run(1)

    def gap():
        return distance(*(pose(xr.body(path_of(xr, tip))).apply(reach * Z) for tip in (thumb, index)))

    opened, straight = gap(), xr.joint(last)[0][0]
    xr.right.pinch = 1
    xr.run(4)  # The friction in Allegro's file takes nearly all of its motors' effort.
    assert gap() < min(touching, 0.7 * opened) and abs(xr.joint(last)[0][0] - straight) < 0.3
    xr.right.curl = 1
    xr.run(1)
    assert xr.joint(last)[0][0] > straight + 0.5


def test_choosing_a_finger_or_a_lone_jaw_teleoperates_its_hand(simulate):
    for scene, finger, hand, joint in [
        ("playground", "LeftFinger", "Hand", "LeftJaw"),
        (real_urdf("urdf/z1.urdf"), "gripperMover", "gripperStator", "jointGripper"),
    ]:
        xr = simulate(scene)
        operator, bodies = Operator(xr, finger), xr._session.scene_view.replica.body_index
        assert xr._session.interactor.hands[1].teleop.body == bodies[path_of(xr, hand)]
        operator.close_gripper(0)
        opened = xr.joint(joint)[0][0]
        operator.close_gripper(1)
        assert abs(xr.joint(joint)[0][0] - opened) > 0.02


def test_what_cannot_be_teleoperated_is_refused_with_the_reason_and_teleoperation_ends(simulate):
    xr = simulate()
    for arguments, reason in [
        ({"body": "Die"}, "No joint moves /World/Die"),
        ({"body": "Hand", "hand": "third"}, "left or right"),
        ({"body": "Hand", "gripper": ["Thumb"]}, "Thumb"),
        ({"body": "Hand", "scale": 0}, "scale is from"),
    ]:
        assert reason in xr.command("teleop", **arguments)["reason"]
    operator = Operator(xr, "Hand", gripper=["LeftJaw"])
    operator.close_gripper(1)
    assert xr.joint("RightJaw")[0][0] == pytest.approx(0, abs=1e-3)
    xr.command("teleop", hand="right")
    start = operator.link.position
    operator.squeeze().move((0, 0, -0.1))
    assert distance(operator.link.position, start) < 0.002
