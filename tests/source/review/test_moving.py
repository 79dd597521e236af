import math

import numpy as np
import pytest

from tests.person import close, degrees_between, distance, hue, look, pixel_at
from tests.robots import arm_mjcf, arm_urdf
from tests.stages import BOX, DOOR, FLOOR, RED, TABLE, body, cube, joint, painted, prim, wall

SOLVERS = ["steel", "xpbd", "mujoco"]
QUARTER_TURN = (0, 0, math.sqrt(0.5), math.sqrt(0.5))
SHELF_MJCF = """<mujoco><worldbody><geom type="plane" size="5 5 1"/><geom name="shelf" type="box"
size=".3 .3 .1" pos="2 0 .1"/>
<body name="ball" pos="0 0 1"><freejoint/><geom type="box" size=".05 .05 .05" mass="1"/></body></worldbody></mujoco>"""


def do(xr, command, /, **arguments):
    reply = xr.command(command, **arguments)
    assert reply["accepted"], reply["reason"]


def path_of(xr, name):
    return next(path for path in xr._session.scene_view.replica.paths if path.endswith(name))


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_static_prims_collider_follows_it_and_undo_and_redo_do_too(stand_in, solver):
    xr = stand_in(FLOOR, wall("Shelf", (2, 0, 0.1), (0.6, 0.6, 0.2)), body("Box", (0, 0, 1)), solver=solver)

    def height_after_a_drop():
        do(xr, "reset")
        xr.run(1.5)
        return xr.body("/Box").position[2]

    do(xr, "move", path="/Shelf", position=(0, 0, 0.4))
    assert height_after_a_drop() == pytest.approx(0.55, abs=0.005)
    do(xr, "undo")
    assert height_after_a_drop() == pytest.approx(0.05, abs=0.005)
    do(xr, "redo")
    assert height_after_a_drop() == pytest.approx(0.55, abs=0.005)
    assert "no edit to redo" in xr.command("redo")["reason"]


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_geom_and_a_free_body_of_an_mjcf_file_move(simulate, tmp_path, solver):
    (tmp_path / "shelf.xml").write_text(SHELF_MJCF)
    xr = simulate(tmp_path / "shelf.xml", solver=solver)
    do(xr, "move", path=path_of(xr, "/shelf"), position=(-1, 1, 0.4))
    do(xr, "move", path=(ball := path_of(xr, "ball")), position=(-1, 1, 0.8))
    for _ in range(2):
        xr.run(1.5)
        assert distance(xr.body(ball).position, (-1, 1, 0.55)) < 0.005
        do(xr, "reset")


def test_a_paused_body_moves_at_once_and_starts_there_and_undo_puts_it_where_it_was(stand_in):
    xr = stand_in(FLOOR, body("Box", (0, 0, 1), 0.3, painted(RED)))
    xr.run(1.5)
    do(xr, "pause")
    rested = xr.body("/Box").position
    do(xr, "move", path="/Box", position=(0.5, 0, 1.5), orientation=(0, 0, 2, 2))
    assert distance(xr.body("/Box").position, (0.5, 0, 1.5)) < 1e-6 and xr.status()["paused"]
    assert degrees_between(xr.body("/Box").orientation, QUARTER_TURN) < 0.01
    assert hue(pixel_at(xr, look(xr), (0.5, 0, 1.5))) == "r"
    do(xr, "undo")
    assert distance(xr.body("/Box").position, rested) < 1e-6
    do(xr, "redo")
    do(xr, "reset")
    assert distance(xr.body("/Box").position, (0.5, 0, 1.5)) < 1e-6


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("kind", ["urdf", "xml"])
def test_a_robots_base_moves_with_its_joints_as_they_are(simulate, tmp_path, kind, solver):
    (file := tmp_path / f"arm.{kind}").write_text(arm_urdf() if kind == "urdf" else arm_mjcf())
    xr = simulate(file, solver=solver)
    base, link, hinge = ("/base", "/upper", "shoulder") if kind == "urdf" else ("/bar", "/bar", "lift")
    do(xr, "drive", joint=hinge, value=-0.5)
    xr.run(1.5)
    angle, before = xr.joint(hinge)[0][0], xr.body(path_of(xr, link)).position
    do(xr, "move", path=path_of(xr, base), position=xr.body(path_of(xr, base)).position + (1, 2, 0.5))
    xr.run(0.5)
    assert distance(xr.body(path_of(xr, link)).position, before + (1, 2, 0.5)) < 0.003
    assert xr.joint(hinge)[0][0] == pytest.approx(angle, abs=0.02)
    do(xr, "reset")
    assert distance(xr.body(path_of(xr, link)).position, (1, 2, 1.5)) < 0.003
    do(xr, "undo")
    assert distance(xr.body(path_of(xr, link)).position, (0, 0, 1)) < 0.003


def test_a_group_takes_its_bodies_lights_and_what_is_hinged_to_it_along(stand_in):
    lamp = prim(
        "SphereLight",
        "Lamp",
        "double3 xformOp:translate = (0, 0, 3)",
        'uniform token[] xformOpOrder = ["xformOp:translate"]',
    )
    lid = body("Lid", (0, 0.6, 0.82), (0.2, 0.2, 0.02))
    hinge = joint(
        "Revolute", "Hinge", "/Cell/Table", "/Lid", 'uniform token physics:axis = "Z"', at=((0, 0.75, 0.525), (0, 0, 0))
    )
    xr = stand_in(FLOOR, prim("Xform", "Cell", TABLE, BOX, lamp), lid, hinge)
    do(xr, "move", path="/Cell", position=(3, 0, 0), orientation=QUARTER_TURN)
    xr.run(1)
    assert distance(xr.body("/Cell/Box").position, (3, 0, 0.85)) < 0.003
    assert distance(xr.body("/Lid").position, (2.4, 0, 0.82)) < 0.003
    assert distance(xr._session.scene_view.replica.scene.lights[0].position, (3, 0, 3)) < 1e-6


def test_a_part_of_a_body_moves_within_it(stand_in):
    foot = wall("Foot", (0, 0, 0), (0.4, 0.4, 0.1))
    xr = stand_in(
        FLOOR,
        prim(
            "Xform",
            "Stool",
            "double3 xformOp:translate = (0, 0, 1)",
            'uniform token[] xformOpOrder = ["xformOp:translate"]',
            foot,
            apis=["PhysicsRigidBodyAPI"],
        ),
    )
    xr.run(0.2)
    do(xr, "pause")
    do(xr, "move", path="/Stool/Foot", position=xr.body("/Stool").position - (0, 0, 0.1))
    do(xr, "resume")
    xr.run(2)
    assert xr.body("/Stool").position[2] == pytest.approx(0.15, abs=0.005)


def test_an_animated_prim_moves_with_its_animation_and_its_child_says_why_it_cannot(stand_in):
    motion = (
        "double3 xformOp:translate.timeSamples = {0: (0, 0, 1), 240: (10, 0, 1)}",
        'uniform token[] xformOpOrder = ["xformOp:translate"]',
    )
    xr = stand_in(prim("Xform", "Cart", *motion, cube("Load", (0, 0, 0))), cube("Roof", (0, 0, 3.1), (40, 1, 0.1)))
    xr.command("measure", a="/Cart", b="/Roof")
    do(xr, "move", path="/Cart", position=(0, 0, 2))
    xr.run(1)
    (found,) = xr.status()["measurements"]
    assert found["distance"] == pytest.approx(1) and found["points"][0][0] == pytest.approx(1, abs=0.1)
    assert "animation of /Cart" in xr.command("move", path="/Cart/Load", position=(0, 0, 0))["reason"]


@pytest.mark.parametrize("kind", [*SOLVERS, "mjcf"])
def test_mass_and_friction_change_and_change_back(stand_in, simulate, tmp_path, kind):
    if kind == "mjcf":
        (tmp_path / "s.xml").write_text(
            SHELF_MJCF.replace("<worldbody>", '<option gravity="3 0 -9.81"/><worldbody>').replace(
                '"0 0 1"', '"0 3 .05"'
            )
        )
        xr = simulate(tmp_path / "s.xml")
        box, floor = path_of(xr, "ball"), xr._source.stage.timeline.header.description.colliders[0].path
    else:
        slope = prim(
            "PhysicsScene",
            "P",
            "vector3f physics:gravityDirection = (0.3, 0, -1)",
            "float physics:gravityMagnitude = 10.2",
        )
        xr, box, floor = stand_in(slope, FLOOR, body("Box", (0, 3, 0.05)), solver=kind), "/Box", "/Floor"

    def slide_and_weight():
        do(xr, "reset")
        xr.run(1)
        frames = map(xr._source.stage.timeline.sim_frame, range(10, 90))
        return xr.body(box).position[0], np.mean([abs(each.physics_state.contacts[:, 10].sum()) for each in frames])

    slide, weight = slide_and_weight()
    do(xr, "set_physics", path=box, mass=5, friction=0.01)
    do(xr, "set_physics", path=floor, friction=0.01)
    further, heavier = slide_and_weight()
    assert slide < 0.05 and further > 1.2 and heavier == pytest.approx(5 * weight, rel=0.1)
    do(xr, "undo")
    do(xr, "undo")
    assert slide_and_weight() == pytest.approx((slide, weight), abs=0.02, rel=0.02)


@pytest.mark.parametrize("kind", ["urdf", "xml"])
def test_a_drives_gains_set_how_far_it_sags(simulate, tmp_path, kind):
    (file := tmp_path / f"arm.{kind}").write_text(arm_urdf() if kind == "urdf" else arm_mjcf())
    xr, hinge = simulate(file), "elbow" if kind == "urdf" else "lift"
    do(xr, "set_physics", path=path_of(xr, "/shoulder" if kind == "urdf" else "/lift"), stiffness=5000, damping=100)
    do(xr, "set_physics", path=path_of(xr, "/fore" if kind == "urdf" else "/bar"), stiffness=20, damping=3)
    xr.run(3)
    assert xr.joint(hinge)[0][0] == pytest.approx(1.96 / 20, rel=0.05)


@pytest.mark.parametrize(
    ("command", "arguments", "words"),
    [
        ("move", {"path": "/No", "position": (0, 0, 0)}, "no prim /No"),
        ("move", {"path": "/Box"}, "Give a position"),
        ("move", {"path": "/Box", "position": (0, math.nan, 0)}, "finite"),
        ("move", {"path": "/Box", "orientation": (0, 0, 0, 0)}, "not zero"),
        ("move", {"path": "/Hinge", "position": (0, 0, 0)}, "has no place"),
        ("set_physics", {"path": "/Table", "mass": 2}, "not a dynamic body"),
        ("set_physics", {"path": "/Box", "mass": -2}, "mass"),
        ("set_physics", {"path": "/Box", "mass": 2, "stiffness": 2}, "no gains"),
        ("undo", {}, "no edit"),
    ],
)
def test_an_edit_that_cannot_be_made_says_why(stand_in, command, arguments, words):
    xr = stand_in(TABLE, BOX, DOOR.replace("0.0, 1.1)", "2.0, 1.1)"))
    assert words in xr.command(command, **arguments)["reason"]
    assert xr.status()["edits"] == 0


def drag(xr, start, end):
    xr.right.point_at(start)
    xr.run(0.3)
    close(xr.right)
    xr.run(0.1)
    xr.right.point_at(end)
    xr.run(0.4)
    close(xr.right, 0)
    xr.run(0.1)


def origin_of(xr, path):
    return xr._ask("describe", path=path).result.origin


def test_a_hand_drags_a_static_prim_onto_a_surface_and_then_by_its_handles(stand_in, hands, delay):
    xr = stand_in(FLOOR, TABLE, wall("Bin", (1.2, 0, 0.1), 0.2), body("Box", (5, 5, 1)), hands=hands, link_delay=delay)
    do(xr, "tool", name="move")
    do(xr, "pause")
    xr.right.position = (1.2, -1.5, 0.5)
    xr.right.point_at((1.2, 0, 0.1))
    xr.run(0.3)
    close(xr.right)
    xr.run(0.1)
    xr.right.move_to((0.303, -1.5, 1.34), 0.3)
    xr.run(0.4)
    close(xr.right, 0)
    xr.run(0.4)
    assert distance(origin_of(xr, "/Bin").position, (0.3, 0, 0.9)) < 1e-5

    def size():
        return 0.16 * distance(origin_of(xr, "/Bin").position, xr.head.position)

    drag(xr, (0.3 - 0.9 * size(), 0, 0.9), (0.098 - 0.9 * size(), 0, 0.93))
    assert distance(origin_of(xr, "/Bin").position, (0.1, 0, 0.9)) < 1e-5
    on_ring = [
        np.array([0.1, 0, 0.9]) + 0.7 * size() * np.array([math.cos(a), math.sin(a), 0]) for a in np.radians([225, 312])
    ]
    drag(xr, *on_ring)
    assert degrees_between(origin_of(xr, "/Bin").orientation, QUARTER_TURN) < 0.01
    assert xr.status()["edits"] == 3


def test_a_links_reach_is_where_its_joints_can_take_it_and_follows_the_base(simulate, tmp_path):
    tip = '<link name="tip"/><joint name="end" type="fixed"><parent link="fore"/><child link="tip"/>'
    tip += '<origin xyz="0.4 0 0"/></joint>'
    (tmp_path / "arm.urdf").write_text(arm_urdf().replace("</robot>", f"{tip}</robot>"))
    xr = simulate(tmp_path / "arm.urdf")
    xr.run(0.3)
    do(xr, "show_reach", path=path_of(xr, "/tip"))

    def reaches(*points):
        xr.run(0.05)
        reach = xr._loop.review.reach.reach
        cells = np.floor((np.array(points) - reach.corner) / reach.cell).astype(int).clip(0, len(reach.is_reached) - 1)
        return reach.is_reached[tuple(cells.T)].tolist()

    # With the elbow within 2 rad, the tip is from 0.43 to 0.8 m from the shoulder.
    assert reaches((0.77, 0, 1), (0, 0, 1.6), (0.86, 0, 1), (0.3, 0, 1), (0.6, 0.1, 1)) == [
        True,
        True,
        False,
        False,
        False,
    ]
    do(xr, "move", path=path_of(xr, "/base"), position=(1, 0, 0))
    assert reaches((1.77, 0, 1), (0, 0, 1.6)) == [True, False]
    assert "No hinge or slide" in xr.command("reach", path=path_of(xr, "/base"))["reason"]
