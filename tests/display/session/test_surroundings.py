import numpy as np
import pytest
from PIL import Image

from tests.display.panels.test_headset_panel import Ray, press, summon
from tests.person import distance, look, pixel_at
from tests.stages import BOX, FLOOR, RED, TABLE, cube, painted, placed, prim, surface

CAMERA = prim("Camera", "Camera", placed((0, -2, 1.6), (70, 0, 0)))
SUN = prim("DistantLight", "Sun", "float inputs:intensity = 3")
FLOATING = cube("Block", (0, 0, 1), 0.5, painted(RED))
TINT = "color3f inputs:diffuseColor = (0, 0, 0)", "color3f inputs:emissiveColor = (0, 1, 0)"
TINTED = surface(*TINT, "float inputs:opacity = 0.25", path="/Glass")
GLASS = cube("Glass", (1, 0, 1.8), (0.5, 0.01, 0.5), TINTED, apis=["MaterialBindingAPI"])


@pytest.mark.parametrize("shading", ["forward", "visibility-buffer"])
@pytest.mark.parametrize("ground", [(), (FLOOR,)], ids=["the added floor", "its own floor"])
def test_in_passthrough_only_the_content_and_its_shadows_cover_the_room(stand_in, monkeypatch, shading, ground):
    monkeypatch.setenv("XRVIEWER_SHADING", shading)
    xr = stand_in(SUN, FLOATING, GLASS, *ground)

    def rgba(*points):
        look(xr, at=(0, 0, 1))
        image = xr._headset.acquire(1.0).read(4)[:, :320]
        return [pixel_at(xr, image, point) for point in points]

    places = (0, 0, 2.3), (-1.2, 0, 0), (0, -0.25, 1), (0, 0, 0), (1, 0, 1.8)
    assert [pixel[3] for pixel in rgba(*places)] == [255] * 5
    assert xr.command("passthrough")["accepted"] and xr.status()["passthrough"]
    sky, floor, block, shadow, glass = rgba(*places)
    assert not (sky.any() or floor.any() or shadow[:3].any()) and block[3] == 255 and 100 < shadow[3] < 160
    assert (glass[1] / 255) ** 2.2 == pytest.approx(glass[3] / 255, abs=0.03) and glass[3] in range(60, 116)


def test_a_screenshot_in_passthrough_has_plain_alpha(cli, stage, tmp_path):
    options = (
        "--headset",
        "simulated",
        "--no-mirror",
        "--eye-size",
        "200x200",
        "--frames",
        2,
        "--screenshot",
        "eyes.png",
    )
    assert cli("view", stage(CAMERA, SUN, FLOATING, GLASS), "--passthrough", *options).returncode == 0
    image = np.asarray(Image.open(tmp_path / "eyes.png"))
    is_glass = (image[..., 1] > 100) & (image[..., 3] > 50) & (image[..., 0] < 100)
    assert image.shape == (200, 400, 4) and image[0, 0, 3] == 0 and image[100, 100, 3] == 255
    assert np.median(image[is_glass], axis=0)[1] > 245 and np.median(image[is_glass], axis=0)[3] < 120


def test_the_scene_goes_on_the_table_under_the_other_hand_and_stays_there_at_any_scale(stand_in):
    xr = stand_in(FLOOR, TABLE, BOX)
    summon(xr)
    xr.left.position = (-0.3, -1.5, 0.745)
    press(ray := Ray(xr), "Comfort")
    press(ray, "Passthrough")
    press(ray, "Put it on a table")
    assert xr.status()["passthrough"] and xr._session.interactor.rig.scale == pytest.approx(2)
    for scale in (2, 10, 0.5):
        xr.command("world_scale", scale=scale)
        assert distance(xr.left.position, (0, 0, 0.025 * scale)) < 1e-5
