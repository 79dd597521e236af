import numpy as np
import pytest

from tests.operators import path_of, real_mjcf, real_urdf
from tests.person import distance
from tests.source.review.test_moving import QUARTER_TURN, do


@pytest.mark.parametrize(
    ("file", "base", "hand", "far"),
    [
        (lambda: real_urdf("panda_description/urdf/panda.urdf"), "panda_link0", "panda_hand", "panda_link1"),
        (
            lambda: real_mjcf("fetch/pick_and_place.xml"),
            "robot0:base_link",
            "robot0:gripper_link",
            "robot0:head_pan_link",
        ),
    ],
    ids=["Panda", "Fetch"],
)
def test_a_real_robot_is_measured_cut_moved_and_opened_again(simulate, tmp_path, file, base, hand, far):
    xr = simulate(file())
    base, hand = path_of(xr, base), path_of(xr, hand)
    do(xr, "pause")
    do(xr, "measure", a=hand, b=path_of(xr, far))
    do(xr, "show_reach", path=hand)
    gap, reach = xr.status()["measurements"][0]["distance"], xr._loop.review.reach.reach
    assert reach.is_reached[tuple(((xr.body(hand).position - reach.corner) / reach.cell).astype(int))]
    do(xr, "note", text="Here", position=xr.body(base).position + (0, 0, 0.06))
    anchor = xr._session.review_state.notes[0].anchor
    assert anchor.path != base and xr._loop.review.anchors.name(anchor) == base.rpartition("/")[2]
    do(xr, "section", point=xr.body(base).position + (0, 0, 0.06), normal=(0, 0, 1))
    assert len(xr._session.scene_view.filtered.cut_solids())
    do(xr, "move", path=base, position=(place := xr.body(base).position + (-2, 1, 0.1)), orientation=QUARTER_TURN)
    assert xr.status()["measurements"][0]["distance"] == pytest.approx(gap, abs=1e-4) and gap > 0.05
    do(xr, "save_layer", path=tmp_path / "review.usda")
    again = simulate(tmp_path / "review.usda")
    again.run(0.2)
    assert distance(again.body(base).position, place) < 0.01
    assert np.isfinite(again.status()["measurements"][0]["distance"])
