import numpy as np
import pytest

from tests.person import close, distance, grab
from tests.stages import BODY as RIGID
from tests.stages import BOX, DOOR, FLOOR, TABLE, WEIGHTLESS, body, mesh, placed, prim, wall
from xrviewer.shared.geometry.spatial import X, Y, about, compose

NORTH = (0.5**0.5, 0, 0, 0.5**0.5)


@pytest.fixture
def solid(stand_in):
    def begin(*prims, **options):
        xr = stand_in(*prims, **options)
        assert xr.command("set", control="solid_hands", value=1)["accepted"]
        xr.right.orientation = NORTH
        return xr

    return begin


def sweep(xr, start, end, seconds=1.0):
    xr.right.position = start
    xr.run(0.1)
    xr.right.move_to(end, seconds)
    xr.run(0.5)


def top_speed(xr, path, seconds):
    return max(np.linalg.norm(xr.run(1 / 90) or xr.body(path).velocity) for _ in range(round(90 * seconds)))


def test_a_hand_passes_through_until_the_control_is_set(stand_in):
    xr = stand_in(TABLE, BOX)
    sweep(xr, (0, -0.3, 0.85), (0, 0.2, 0.85))
    assert distance(xr.body("/Box").position, (0, 0, 0.85)) < 0.001


@pytest.mark.parametrize("solver", ["steel", "xpbd", "mujoco"])
def test_an_open_hand_pushes_a_box_along_a_table_and_no_further(solid, hands, delay, solver):
    xr = solid(TABLE, body("Box", (0, 0, 0.85), (0.3, 0.1, 0.1)), hands=hands, link_delay=delay, solver=solver)
    sweep(xr, (0, -0.3, 0.84), (0, 0.2, 0.84), 2)  # Any faster, and the box slides on.
    assert xr.body("/Box").position[1:] == pytest.approx((0.265, 0.85), abs=0.04)


def test_it_sweeps_bodies_of_every_shape_and_of_any_mass_in_an_mjcf_file_too(solid, simulate, tmp_path):
    lines = "double radius = 0.05", "double height = 0.1"
    things = [
        prim(kind, kind, *lines, placed((x, 0, 1)), f"float physics:mass = {10.0**-x}", apis=RIGID)
        for x, kind in enumerate(("Sphere", "Capsule", "Cylinder", "Cone"))
    ]
    corners = [(-0.1, -0.05, -0.1), (0.1, -0.05, -0.1), (0, -0.05, 0.1), (0, 0.1, 0)]
    xr = solid(
        WEIGHTLESS,
        *things,
        mesh("Hull", corners, [[0, 1, 2], [0, 3, 1], [1, 3, 2], [2, 3, 0]], placed((4, 0, 1)), apis=RIGID),
    )
    for x, name in enumerate(("Sphere", "Capsule", "Cylinder", "Cone", "Hull")):
        sweep(xr, (x, -0.2, 1), (x, 0.05, 1))
        assert distance(xr.body(f"/{name}").position, (x, 0, 1)) > 0.1 and top_speed(xr, f"/{name}", 0.02) < 0.7, name
    ball = '<body name="ball" pos="0 0 1"><freejoint/><geom size=".05"/></body>'
    (tmp_path / "ball.xml").write_text(f'<mujoco><option gravity="0 0 0"/><worldbody>{ball}</worldbody></mujoco>')
    xr = simulate(tmp_path / "ball.xml")
    xr.command("set", control="solid_hands", value=1)
    xr.right.orientation = NORTH
    sweep(xr, (0, -0.2, 1), (0, 0.05, 1))
    assert xr._source.stage.sim_frame.poses[0, 1] > 0.1


def test_a_palm_or_a_controller_lifts_a_tile_and_carries_it(solid, hands):
    rails = [wall(f"Rail{n}", (x, 0, 0.99), (0.02, 0.3, 0.02)) for n, x in enumerate((-0.12, 0.12))]
    xr = solid(FLOOR, *rails, body("Tile", (0, 0, 1.01), (0.26, 0.2, 0.02), mass=0.3), hands=hands)
    if hands:  # Palm up, with the wrist as high as the curled fingers. The palm is behind the pinch point.
        xr.right.orientation = compose(about(X, np.radians(-12)), compose(about(Y, np.radians(175)), np.array(NORTH)))
    start = np.array((0.0, 0.06, 0.85) if hands else (0, 0.03, 0.85))
    sweep(xr, start, start + (0, 0, 0.35), 2)
    lifted = xr.body("/Tile").position
    xr.right.move_to(start + (0.3, 0, 0.35), 1.5)
    xr.run(1)
    assert lifted[2] > 1.12 and distance(xr.body("/Tile").position, lifted + (0.3, 0, 0)) < 0.03


def test_it_swings_a_door_but_cannot_push_with_over_a_hundred_newtons(solid):
    xr = solid(WEIGHTLESS, DOOR, body("Safe", (3, 0, 1), 1, mass=500))
    sweep(xr, (0.6, -0.2, 1.2), (0.6, 0.2, 1.2))
    assert xr.joint("Hinge")[0][0] > 0.3
    xr.right.position = (3, -0.53, 1)
    xr.run(0.1)
    speeds = [0.0]
    for step in range(1, 40):
        xr.right.move_to((3, -0.53 + 0.003 * step, 1), 1 / 90)
        speeds.append(xr.body("/Safe").velocity[1])
    assert 50 < np.diff(speeds).max() * 90 * 500 < 100.1


@pytest.mark.parametrize("depth", [0.0, 0.03, 0.05, 0.058])
def test_what_it_is_teleported_into_is_not_launched_and_is_solid_again_once_it_is_out(solid, hands, depth):
    xr = solid(TABLE, body("Box", (0, 0, 0.85), (0.3, 0.1, 0.1), mass=0.02), hands=hands)
    xr.run(0.2)
    xr.right.position = (0, -depth, 0.85)
    assert top_speed(xr, "/Box", 0.3) < 0.3
    xr.right.move_to((0, -0.3, 0.84), 0.3)
    assert distance(xr.body("/Box").position, (0, 0, 0.85)) < 0.02
    xr.right.move_to((0, 0.1, 0.84), 0.8)
    assert xr.body("/Box").position[1] > 0.1


def test_what_was_held_falls_out_of_the_hand_that_opens(solid, hands):
    xr = solid(TABLE, BOX, hands=hands)
    grab(xr, "/Box")
    xr.right.move_to((0, 0, 1.2), 0.5)
    xr.run(0.2)
    close(xr.right, 0)
    xr.run(1.5)
    assert distance(xr.body("/Box").position, (0, 0, 0.85)) < 0.01
