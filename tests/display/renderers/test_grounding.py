import numpy as np
import pytest

from tests.person import hue, look, pixel_at, pose
from tests.stages import GREEN, RED, cube, glowing, painted, placed, prim, surface, wall
from xrviewer.display.quality import Quality
from xrviewer.shared.geometry.spatial import unit

pytestmark = pytest.mark.usefixtures("shading")

DOME = prim("DomeLight", "Dome")
GREY = painted((0.5,) * 3)
GROUND = wall("Ground", (0, 0, -0.05), (20, 20, 0.1), GREY)
BLOCK = cube("Block", (0, 0, 0.15), 0.3, GREY)


def plainly(xr, monkeypatch):
    monkeypatch.setattr(type(xr._loop.drawer), "quality", Quality(4))


def test_the_ground_darkens_beside_a_block_and_nowhere_else(stand_in, monkeypatch):
    xr, places = stand_in(DOME, GROUND, BLOCK), [(0, -0.165, 0), (0, -0.22, 0), (0.7, -0.2, 0), (0, 0, 0.3)]
    with_effects = look(xr, (0, -0.8, 0.7), (0, 0, 0))
    plainly(xr, monkeypatch)
    plain = look(xr, (0, -0.8, 0.7), (0, 0, 0))
    beside, further, far, top = (pixel_at(xr, plain, at)[0] - pixel_at(xr, with_effects, at)[0] for at in places)
    assert beside > 15 and beside > further > 0 and abs(far) <= 1 and abs(top) <= 1


def test_it_is_the_same_in_both_eyes_and_steady_as_the_head_moves(stand_in):
    xr, seen = stand_in(DOME, GROUND, BLOCK, eye_size=(640, 640)), []
    places = [(x, -0.19, 0) for x in (-0.1, 0, 0.1)]
    for step in range(5):
        xr.head.position = (0.0013 * step, -0.8, 0.7 + 0.0007 * step)
        xr.head.look_at((0.003 * step, 0, 0))
        left, right = xr.eyes(overlays=False)
        across = 0.063 * unit(pose(xr.head).matrix[:3, 0])
        seen += [
            [pixel_at(xr, image, at - shift)[0] for at in np.array(places)]
            for image, shift in ((left, 0), (right, across))
        ]
    assert np.ptp(seen, axis=0).max() <= 4


def test_a_shadows_edge_is_softer(stand_in, monkeypatch):
    xr = stand_in(
        prim("DistantLight", "Sun", "float inputs:intensity = 3"), GROUND, cube("Roof", (1, 0, 1), (2, 2, 0.1))
    )

    def width():
        row = look(xr, (0, -0.1, 0.15), (0, 0, 0))[160, 100:220, 0].astype(int)
        return ((row > row.min() + 8) & (row < row.max() - 8)).sum()

    soft = width()
    plainly(xr, monkeypatch)
    assert soft > 1.5 * width() > 0


def test_metal_reflects_what_is_around_it_and_paint_does_not(stand_in):
    def ball(name, x, metallic):
        look = surface(
            "color3f inputs:diffuseColor = (1, 1, 1)",
            f"float inputs:metallic = {metallic}",
            "float inputs:roughness = 0.05",
            path=f"/{name}",
        )
        return prim("Sphere", name, "double radius = 0.4", placed((x, 0, 1.5)), look, apis=["MaterialBindingAPI"])

    sides = [
        cube(name, at, size, glowing(colour, f"/{name}"), apis=["MaterialBindingAPI"])
        for name, at, size, colour in (
            ("Back", (0, -4, 1.5), (6, 0.1, 3), RED),
            ("Roof", (0, -2, 4), (9, 9, 0.1), GREEN),
        )
    ]
    xr = stand_in(ball("Steel", -0.5, 1), ball("Paint", 0.5, 0), *sides)
    picture = look(xr)
    seen = [hue(pixel_at(xr, picture, at)) for at in ((-0.41, -0.39, 1.5), (-0.44, -0.3, 1.74), (0.41, -0.39, 1.5))]
    assert seen == ["r", "g", None]


def test_what_the_eyes_look_at_is_shaded_in_full_and_the_rest_in_blocks(stand_in, monkeypatch):
    monkeypatch.setenv("XRVIEWER_SHADING", "visibility-buffer")
    xr = stand_in(
        prim("SphereLight", "Lamp", "float inputs:radius = 0.01", placed((0, -0.3, 1.5))),
        cube("Wall", (0, 0.5, 1.5), (40, 1, 9)),
    )
    monkeypatch.setattr(type(xr._loop.drawer), "quality", Quality(0))
    full = look(xr)
    xr._headset.gaze = np.array([0, 0, -1.0])
    xr.run(1 / 90)
    foveated = look(xr)
    assert (foveated[120:200, 120:200] == full[120:200, 120:200]).all()
    edge = np.s_[140:180, 60:100]
    assert (
        (foveated[edge][:, ::2] == foveated[edge][:, 1::2]).mean()
        > 0.97
        > (full[edge][:, ::2] == full[edge][:, 1::2]).mean()
    )
    assert np.abs(foveated[edge].astype(int) - full[edge]).max() <= 3
