import numpy as np
import pytest

from tests.person import close, hue, look, pixel_at
from tests.stages import BLUE, FLOOR, GREEN, RED, WEIGHTLESS, body, cube, marker, mesh, painted, prim
from xrviewer.display.renderers.gl.shading import VARIABLE, ShadingPath

FRONT = cube("Front", (0, -0.5, 1.5), (1, 0.1, 1), painted(RED))
BACK = cube("Back", (0, 1, 1.5), (2, 0.1, 2), painted(BLUE))
MIDDLE = (0, 0, 1.5)


@pytest.fixture(autouse=True, params=[each.value for each in ShadingPath])
def shading(request, monkeypatch):
    monkeypatch.setenv(VARIABLE, request.param)


def seen(xr, point=MIDDLE):
    return hue(pixel_at(xr, look(xr), point))


def pointed_at(xr):
    xr.right.position = (0, -1.5, 1.5)
    xr.right.point_at(MIDDLE)
    xr.right.trigger = 1
    xr.run(0.05)
    xr.right.trigger = 0
    xr.run(0.05)
    return xr.status()["selection"]


def test_a_section_hides_one_side_from_eyes_and_rays_until_it_ends(stand_in):
    xr = stand_in(FRONT, BACK)
    xr.command("section", point=(0, 0, 0), normal=(0, -3, 0))
    assert (seen(xr), pointed_at(xr)) == ("b", "/Back")
    xr.command("section", point=(0, -1, 0), normal=(0, 1, 0))
    assert (seen(xr, (0, 0, 1.3)), pointed_at(xr)) == (None, None)
    xr.command("section")
    assert (seen(xr), pointed_at(xr)) == ("r", "/Front")


def test_a_cut_face_is_filled_and_stops_a_ray_but_an_open_surface_gets_none(stand_in):
    corners = [(x, y, z) for y in (-0.3, 0.3) for x, z in ((0.7, 1.3), (1.1, 1.3), (1.1, 1.7), (0.7, 1.7))]
    tube = mesh("Tube", corners, [[i, (i + 1) % 4, (i + 1) % 4 + 4, i + 4] for i in range(4)], painted(RED))
    core = cube("Core", (0, 0.2, 1.5), 0.1, painted(RED))
    xr = stand_in(
        cube("Block", MIDDLE, 0.8, painted(GREEN)), core, tube, cube("Back", (0, 1, 1.5), (5, 0.1, 2), painted(BLUE))
    )
    xr.command("section", point=(0, 0, 0), normal=(0, -1, 0))
    assert (seen(xr), seen(xr, (0.3, 0, 1.8)), seen(xr, (0.8, 0, 1.5))) == ("g", "g", "b")
    assert pointed_at(xr) == "/Block"
    assert xr._session.interactor.hands[1].hover.point == pytest.approx(MIDDLE, abs=1e-5)


def test_what_is_cut_away_casts_no_shadow_and_cannot_be_grabbed(stand_in):
    roof = body("Roof", (0, 0, 1), (3, 3, 0.1))
    xr = stand_in(WEIGHTLESS, FLOOR, roof)
    shadowed = pixel_at(xr, look(xr, (0, -2, 0.6), (0, 0, 0)), (0, 0, 0))
    xr.command("section", point=(0, 0, 0.5), normal=(0, 0, 1))
    assert pixel_at(xr, look(xr, (0, -2, 0.6), (0, 0, 0)), (0, 0, 0)).sum() > shadowed.sum() + 60
    xr.right.position = (0, 0, 1.02)
    close(xr.right)
    xr.run(0.1)
    assert xr.right.held is None


def test_a_hand_places_the_plane_and_carries_it(stand_in, hands):
    xr = stand_in(FRONT, BACK, hands=hands)
    xr.command("tool", name="section")
    xr.right.position = (0, -1.5, 1.5)
    xr.right.point_at((0.05, 0, 1.5))
    xr.run(0.3)
    close(xr.right)
    xr.run(0.1)
    xr.right.move_to((0, -1.2, 1.5), 0.2)
    xr.run(0.3)
    close(xr.right, 0)
    xr.run(0.1)
    xr.right.move_to((0, -1.9, 1.5), 0.2)
    plane = xr._loop.review.section.plane
    assert plane.normal.tolist() == [0, -1, 0] and plane.point[1] == pytest.approx(-0.23, abs=0.02)
    assert seen(xr) == "b"


def test_prims_are_hidden_and_isolated_even_through_a_reload(stand_in):
    xr = stand_in(prim("Xform", "Group", FRONT), BACK)
    xr.command("hide", path="/Group")
    xr.command("reload")
    assert (seen(xr), pointed_at(xr)) == ("b", "/Back")
    xr.command("isolate", path="/Group/Front")
    assert (seen(xr), pointed_at(xr)) == ("r", "/Group/Front")
    xr.command("isolate", path="/Back")
    assert (seen(xr), pointed_at(xr)) == ("b", "/Back")
    xr.command("show_all")
    assert seen(xr) == "r"


def test_an_x_ray_shows_the_selection_through_the_rest(stand_in):
    xr = stand_in(FRONT, marker("Pip", MIDDLE, GREEN, 0.2))
    xr.command("select", path="/Pip")
    xr.command("x_ray")
    picture = look(xr)
    assert hue(pixel_at(xr, picture, MIDDLE)) == "g"
    assert (pixel_at(xr, picture, (0.4, -0.55, 1.7)) != pixel_at(xr, picture, (0.7, -0.55, 1.7))).any()
    xr.command("select", path="/Front")
    assert seen(xr) == "r"


def test_the_view_modes_show_depth_normals_wires_and_bodies(stand_in):
    xr = stand_in(WEIGHTLESS, body("A", (-0.5, 0.3, 1.5), 0.6), body("B", (0.5, 0.3, 1.5), 0.6))

    def pixels(mode, *points):
        assert xr.command("view_mode", mode=mode)["accepted"]
        return [pixel_at(xr, look(xr), point) for point in points]

    assert pixels("normals", (0.5, 0, 1.5))[0] == pytest.approx((128, 0, 128), abs=2)
    near, sky = pixels("depth", (0.25, 0, 1.5), (0, 0, 2.5))
    assert near == pytest.approx([128] * 3, abs=3) and not sky.any()
    assert np.abs(np.subtract(*pixels("bodies", (-0.5, 0, 1.5), (0.5, 0, 1.5)))).max() > 60
    face, *across_an_edge = pixels("wireframe", (0.5, 0, 1.7), *((0.5, 0, z) for z in np.linspace(1.17, 1.23, 9)))
    assert np.max(across_an_edge) > face.max() + 100
