"""Driving, posing and teaching a robot."""

import math

import numpy as np
import pytest
from typer.testing import CliRunner

import xrviewer
from tests.display.panels.test_headset_panel import Ray, press, summon
from tests.operators import real_urdf
from tests.person import close, grab
from tests.robots import arm_mjcf, arm_urdf
from tests.stages import BOX, DOOR, FLOOR, TABLE, body, cube, joint, prim
from xrviewer.api import viewing
from xrviewer.api.simulation import Simulation
from xrviewer.api.wearer import scripted_headset
from xrviewer.cli.app import app
from xrviewer.shared.protocol.options import SceneOptions

ACCEPTED = {"accepted": True, "reason": None}
HOME = '<key name="home" qpos="-0.5" ctrl="-0.5"/><key name="raised" qpos="-1"/>'


@pytest.fixture
def write(tmp_path):
    def write(text):
        path = tmp_path / ("arm.urdf" if text.startswith("<robot") else "arm.xml")
        path.write_text(text)
        return path

    return write


@pytest.fixture
def viewed():
    """A simulation with the options that `view` gives its source."""
    opened = []

    def begin(path, **options):
        options = SceneOptions(str(path), powered=True, **options)
        opened.append(Simulation(options, scripted_headset((64, 64)), None, False, 0, "gl"))
        return opened[-1]

    yield begin
    for xr in opened:
        xr.close()


def angles(xr, *names):
    return [xr.joint(name)[0][0] for name in names or ("shoulder", "elbow")]


def path_of(xr, name):
    return next(path for path in xr._session.scene_view.replica.scene.bodies.paths if path.endswith(name))


def test_a_urdf_falls_in_simulate_until_a_drive_powers_all_of_it(simulate, write):
    xr = simulate(write(arm_urdf()))
    xr.run(0.3)
    assert angles(xr)[0] > 0.5
    xr.command("reset")
    assert xr.command("drive", joint="elbow", value=-1) == ACCEPTED
    xr.run(1)
    assert angles(xr) == pytest.approx([0, -1], abs=0.005)
    assert xr.joint("arm/elbow") == xr.joint("elbow") == [pytest.approx((-1, 0), abs=0.005)]


def test_the_command_line_asks_its_source_for_a_powered_robot_with_the_solver_and_the_pose(write, monkeypatch):
    asked = []
    monkeypatch.setattr(viewing, "open_and_show", lambda options, _: asked.append(options))
    CliRunner().invoke(app, ["view", str(path := write(arm_urdf())), "--solver", "xpbd", "--pose", "ready"])
    assert asked == [SceneOptions(str(path), solver="xpbd", pose="ready", powered=True, solid_hands=True)]
    with pytest.raises(xrviewer.SceneError, match="no solver 'bullet'"):
        xrviewer.view(path, solver="bullet")


def test_in_view_a_urdf_holds_its_pose_until_it_is_limp_and_again_after_a_reset(viewed, write):
    xr = viewed(write(arm_urdf()))
    for _ in range(2):
        xr.run(0.5)
        assert angles(xr) == pytest.approx([0, 0], abs=1e-3)
        xr.command("limp", path="arm")
        xr.run(0.3)
        assert angles(xr)[0] > 0.5
        xr.command("reset")


def test_in_view_a_door_stays_free_and_a_hooks_robot_is_left_to_it(viewed, write, stage, tmp_path):
    xr = viewed(stage(FLOOR, DOOR))
    xr.command("flick", path="/Door", direction=(0, 1, 0))
    xr.run(0.3)
    assert angles(xr, "Hinge")[0] > 0.3
    (tmp_path / "hook.py").write_text("def hook(*_): pass")
    xr = viewed(write(arm_urdf()), control_hook=f"{tmp_path / 'hook.py'}:hook")
    xr.run(0.3)
    assert angles(xr)[0] > 0.5


def test_an_effort_limit_is_kept_if_it_holds_the_pose_and_else_raised_with_a_warning(viewed, write):
    xr = viewed(write(arm_urdf(effort=1)))
    xr.run(0.5)
    assert angles(xr) == pytest.approx([0, 0], abs=1e-3)
    assert [each for each in xr.status()["warnings"] if "effort limit" in each and "arm/shoulder" in each]
    xr = viewed(write(arm_urdf(effort=9)))
    xr.run(0.5)
    assert angles(xr) == pytest.approx([0, 0], abs=1e-3) and xr.status()["warnings"] == []
    xr.command("set", control="gravity_scale", value=2)
    xr.run(0.5)
    assert angles(xr)[0] > 0.5


def test_a_joint_that_shares_its_name_with_a_link_is_driven_by_that_name(simulate, write):
    xr = simulate(write(arm_urdf().replace('"elbow"', '"fore"')))
    assert xr.command("drive", joint="fore", value=-0.5) == ACCEPTED
    xr.run(1.5)
    assert xr.joint("fore")[0][0] == pytest.approx(-0.5, abs=0.02)


def test_a_mimic_joint_is_driven_through_its_leader(simulate, write):
    xr = simulate(write(arm_urdf(elbow='<mimic joint="shoulder" multiplier="-2"/>')))
    xr.command("drive", joint="elbow", value=1)
    xr.run(1)
    assert angles(xr) == pytest.approx([-0.5, 1], abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"joint": "Hing", "value": 0}, "no joint 'Hing'. The scene has: Hinge"),
        ({"joint": "Hinge", "value": 0}, "2 joints are called 'Hinge'. Give a path: /A/Hinge, /B/Hinge"),
        ({"joint": "Weld", "value": 0}, "is a fixed joint"),
        ({"joint": "A/Hinge", "value": math.nan}, "must be a number"),
        ({"joint": "A/Hinge", "value": math.inf}, "cannot go to inf"),
        ({"joint": "A/Hinge", "value": (1, 2)}, "is one number, not (1, 2)"),
        ({"joint": None, "value": 0}, "no joint None"),
    ],
)
def test_a_drive_that_cannot_be_done_says_why(stand_in, arguments, reason):
    def door(name, x):
        return prim("Xform", name, body("Door", (x, 0, 1)), joint("Revolute", "Hinge", None, f"/{name}/Door"))

    xr = stand_in(door("A", 0), door("B", 1), BOX, joint("Fixed", "Weld", None, "/Box"))
    assert reason in xr.command("drive", **arguments)["reason"]
    with pytest.raises(KeyError, match="2 joints are called"):
        xr.joint("Hinge")


@pytest.mark.parametrize(("robot", "name", "link"), [(arm_urdf(), "shoulder", "upper"), (arm_mjcf(), "lift", "bar")])
def test_a_robot_that_is_taught_by_hand_floats_and_then_holds_the_new_pose(viewed, write, robot, name, link):
    xr = viewed(write(robot))
    path = path_of(xr, link)
    xr.command("limp", path=path, floating=True)
    xr.run(0.5)
    assert angles(xr, name) == pytest.approx([0], abs=0.01)
    grab(xr, path, aim=(0.3, 0, 1))
    xr.right.move_to((0.3 * math.cos(0.6), 0, 1 + 0.3 * math.sin(0.6)), 0.5)
    xr.run(0.7)
    close(xr.right, 0)
    xr.run(0.5)
    taught = angles(xr, name)
    assert taught == pytest.approx([-0.6], abs=0.05)
    xr.command("limp", path=path, limp=False)
    xr.run(1)
    assert angles(xr, name) == pytest.approx(taught, abs=0.002)


def test_a_soft_drive_holds_the_pose_that_it_fell_to_without_sagging(stand_in):
    drive = "float drive:angular:physics:stiffness = 0.5", "float drive:angular:physics:damping = 0.1"
    ends = {"at": ((0, 0, 1), (0, -0.5, 0)), "apis": ("PhysicsDriveAPI:angular",)}
    xr = stand_in(body("Link", (0, 0.5, 1), (0.05, 1, 0.05)), joint("Revolute", "Hip", None, "/Link", *drive, **ends))
    xr.command("limp", path="/Link")
    xr.run(0.25)
    fallen = angles(xr, "Hip")
    xr.command("limp", path="/Link", limp=False)
    xr.run(2)
    assert fallen[0] < -0.3 and angles(xr, "Hip") == pytest.approx(fallen, abs=0.01)


def test_a_saved_pose_is_jumped_to_and_held_and_outlives_a_reset_and_a_reload(simulate, write):
    xr = simulate(write(arm_urdf()))
    xr.run(0.2)
    xr.command("pause")
    saved, time = angles(xr), xr.status()["time"]
    assert xr.command("save_pose", name="falling") == ACCEPTED
    assert xr.command("save_pose", name="")["reason"].startswith("A pose's name is")
    assert "The scene has: falling" in xr.command("pose", name="fall")["reason"]
    xr.command("step", frames=10)
    assert xr.command("pose", name="falling") == ACCEPTED
    assert (angles(xr), xr.status()["time"]) == (pytest.approx(saved), pytest.approx(time + 10 / 90))
    for command in ("resume", "reset", "reload"):
        xr.command(command)
        xr.command("pose", name="falling")
        xr.run(0.5)
        assert (angles(xr), xr.status()["poses"]) == (pytest.approx(saved, abs=2e-3), ["falling"])


def test_view_starts_at_home_and_simulate_only_in_the_pose_that_it_is_given(viewed, simulate, write):
    path = write(arm_mjcf(keys=HOME))
    for xr, start in ((viewed(path), -0.5), (simulate(path), 0), (simulate(path, pose="raised"), -1)):
        assert (angles(xr, "lift"), xr.status()["poses"]) == (pytest.approx([start]), ["home", "raised"])
        xr.run(0.5)
        assert angles(xr, "lift") == pytest.approx([start], abs=0.012)  # The servo sags by 1.96 / 200.
        xr.command("drive", joint="lift", value=0.3)
        xr.run(0.7)
        assert angles(xr, "lift") == pytest.approx([0.3], abs=0.012)
        xr.command("pause")
        xr.command("reset")
        assert angles(xr, "lift") == pytest.approx([start])
    with pytest.raises(xrviewer.SceneError, match=r"no keyframe 'hom'\. Choose from: home, raised"):
        simulate(path, pose="hom")


@pytest.mark.parametrize(("gear", "holds"), [(3, True), (1, False)])
def test_an_mjcf_motor_holds_a_target_with_no_more_than_its_own_strength(simulate, write, gear, holds):
    xr = simulate(write(arm_mjcf(f'<motor joint="lift" gear="{gear}" ctrlrange="-1 1"/>')))
    xr.command("drive", joint="lift", value=0)
    xr.run(0.7)
    assert angles(xr, "lift")[0] == pytest.approx(0, abs=0.005) if holds else angles(xr, "lift")[0] > 0.5


@pytest.mark.parametrize("robot", [arm_urdf(), arm_mjcf()])
def test_rewinding_undoes_later_commands_and_keeps_earlier_ones(simulate, write, robot):
    xr, name = simulate(write(robot)), "lift" if "lift" in robot else "shoulder"
    xr.command("drive", joint=name, value=-1)
    xr.run(0.5 - 1 / 90)
    first = angles(xr, name)
    xr.command("limp", path=path_of(xr, "bar" if "lift" in robot else "upper"))
    xr.run(0.5)
    assert angles(xr, name)[0] > first[0] + 0.3
    xr.command("seek", time=0.1)
    xr.command("step", frames=-1)
    xr.command("resume")
    xr.run(0.5 - 9 / 90)
    assert angles(xr, name) == pytest.approx(first, abs=1e-4)


@pytest.mark.parametrize("robot", [arm_urdf(), arm_mjcf()])
def test_targets_and_limpness_outlast_a_change_of_solver(simulate, write, robot):
    xr, name = simulate(write(robot), solver="steel"), "lift" if "lift" in robot else "shoulder"
    xr.command("drive", joint=name, value=-0.5)
    for solver in ("mujoco", "steel"):
        assert xr.command("set", control="solver", value=solver) == ACCEPTED
        xr.run(0.7)
        assert angles(xr, name) == pytest.approx([-0.5], abs=0.012)
    xr.command("limp", path=path_of(xr, "bar" if "lift" in robot else "upper"))
    xr.command("set", control="solver", value="mujoco")
    xr.run(0.3)
    assert angles(xr, name)[0] > -0.2


@pytest.mark.parametrize(
    ("file", "floats", "name", "target"),
    [
        ("panda_description/urdf/panda.urdf", False, "panda_joint2", 0.4),
        ("allegro_hand_description/urdf/allegro_right_hand.urdf", False, "joint_3.0", 0.2),
        ("solo_description/robots/solo12.urdf", True, "FL_KFE", 0.05),
    ],
)
def test_a_real_robot_holds_its_pose_calmly_and_goes_where_it_is_driven(viewed, file, floats, name, target):
    xr = viewed(real_urdf(file), make_dynamic=("/",) * floats)
    start = xr._source.stage.sim_frame.physics_state.joints[:, 0]
    xr.run(1)
    joints = xr._source.stage.sim_frame.physics_state.joints
    assert np.abs(joints[:, 0] - start).max() < 0.005 and np.abs(joints[:, 1]).max() < 0.01
    xr.command("drive", joint=name, value=target)
    xr.run(1)
    assert xr.joint(name) == [pytest.approx((target, 0), abs=0.01)]


def test_a_replay_refuses_to_drive_and_pose_and_reads_joints_by_name(simulate, write, tmp_path):
    with xrviewer.simulate(write(arm_urdf()), record=tmp_path / "run.mcap") as xr:
        xr.run(0.1)
    assert xrviewer.Recording(tmp_path / "run.mcap")[-1].joint("elbow") == xr.joint("elbow")
    options = SceneOptions(recorded_in=str(tmp_path / "run.mcap"))
    with Simulation(options, scripted_headset((64, 64)), None, False, 0, "gl") as replay:
        for name in ("drive", "pose", "save_pose"):
            assert "This is a recording" in replay.command(name)["reason"]
    with xrviewer.ViewerXR(headset="scripted") as viewer:
        for name in ("drive", "pose", "save_pose"):
            assert "The script owns" in viewer.xr.command(name)["reason"]


def test_make_dynamic_keeps_what_was_moved_and_driven_until_a_reset(stand_in):
    xr = stand_in(
        FLOOR,
        TABLE,
        BOX,
        DOOR.replace("(0.4, 0.0, 1.1)", "(0.4, 3, 1.1)").replace("(0.0, 0.0, 1.1)", "(0, 3, 1.1)"),
        cube("Lamp", (2, 0, 1)),
    )
    grab(xr, "/Box")
    xr.right.move_to((0.5, 0, 0.85), 0.3)
    xr.command("drive", joint="Hinge", value=4)
    xr.run(0.3)
    close(xr.right, 0)
    xr.run(0.9)
    box, door = xr.body("/Box").position, angles(xr, "Hinge")
    assert xr.command("make_dynamic", path="/Lamp") == ACCEPTED
    assert (xr.body("/Box").position, angles(xr, "Hinge")) == (
        pytest.approx(box, abs=1e-3),
        pytest.approx(door, abs=0.05),
    )
    xr.run(1)
    assert box[0] > 0.45 and xr.body("/Box").position == pytest.approx(box, abs=1e-3)
    assert angles(xr, "Hinge") == pytest.approx([4], abs=0.01) and xr.body("/Lamp").position[2] < 0.1
    xr.command("reset")
    assert xr.body("/Box").position == pytest.approx([0, 0, 0.85], abs=1e-3)


def test_an_mjcf_joint_that_shares_its_body_is_read_and_driven_by_its_own_name(simulate, write):
    joints = '<joint name="pan" axis="0 0 1"/><joint name="tilt" axis="0 1 0"/>'
    head = f'<body name="head" pos="0 0 1">{joints}<geom type="box" size="0.1 0.2 0.3"/></body>'
    xr = simulate(write(f"<mujoco><worldbody>{head}</worldbody></mujoco>"))
    for name, value in (("tilt", 0.3), ("pan", -0.6)):
        assert xr.command("drive", joint=name, value=value) == ACCEPTED
    xr.run(0.6)
    assert xr.joint("pan") + xr.joint("tilt") == [pytest.approx(each, abs=0.01) for each in ((-0.6, 0), (0.3, 0))]


@pytest.mark.parametrize("actuator", ['tendon="grip"', 'joint="left"', 'joint="right"'])
def test_either_finger_of_an_mjcf_gripper_is_driven_through_its_one_actuator(simulate, write, actuator):
    finger = '<body pos="0 {1} 1"><joint name="{0}" type="slide" axis="0 {1} 0" damping="5"/><geom size="0.02"/></body>'
    fingers = finger.format("left", 0.1) + finger.format("right", -0.1)
    tendon = '<fixed name="grip"><joint joint="left" coef="0.5"/><joint joint="right" coef="0.5"/></fixed>'
    rest = f'<tendon>{tendon}</tendon><equality><joint joint1="left" joint2="right"/></equality>'
    servo = f'<actuator><position {actuator} kp="200"/></actuator>'
    xr = simulate(write(f"<mujoco><worldbody><body>{fingers}</body></worldbody>{rest}{servo}</mujoco>"))
    for name, value in (("left", 0.04), ("right", 0.01)):
        xr.command("drive", joint=name, value=value)
        xr.run(0.5)
        assert angles(xr, "left", "right") == pytest.approx([value] * 2, abs=1e-3)
        assert xr._source.stage.runner.physics.engine.control.mujoco.ctrl.numpy() == pytest.approx([value])


def test_the_panels_save_a_pose_float_a_robot_and_go_back_to_the_pose(viewed, write):
    xr = viewed(write(arm_urdf()))
    summon(xr)
    ray = Ray(xr)
    for label in ("Run", "Save this pose"):
        press(ray, label)
    assert xr.status()["poses"] == ["pose 1"]
    xr.command("drive", joint="elbow", value=-1)
    xr.command("select", path="arm")
    press(ray, "Prims")
    xr.run(0.5)
    press(ray, "Weightless")
    xr.command("flick", path="arm/fore")
    xr.run(1)
    assert xr.joint("shoulder")[0][1] == pytest.approx(0, abs=0.01) and -0.6 < angles(xr)[0] < -0.01
    for label in ("Run", "Pose", "pose 1"):
        press(ray, label)
    assert angles(xr) == pytest.approx([0, 0], abs=2e-3)


def test_the_warnings_follow_the_solver(simulate, write):
    xr = simulate(write(arm_urdf(elbow='<mimic joint="shoulder"/>')), solver="steel")
    xr.run(0.05)
    start = xr.status()["warnings"]
    xr.command("set", control="solver", value="xpbd")
    assert [each for each in xr.status()["warnings"] if "XPBD" in each and "mimic" in each and each not in start]
    assert "XPBD" in xr._session.notifications.current
    xr.command("set", control="solver", value="steel")
    assert xr.status()["warnings"] == start
