import math

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from tests.person import close, distance
from tests.stages import BOX, FLOOR, TABLE, WEIGHTLESS, body, cube, mesh, prim
from xrviewer.display.renderers.overlay import Overlay
from xrviewer.display.review.gap import Surface, least_gap

FRAME = 1 / 90


def distances(xr):
    return [each["distance"] for each in xr.status()["measurements"]]


def press_on(xr, point, standing_at=(0.3, -1.2, 1.5)):
    xr.right.position = standing_at
    xr.right.point_at(point)
    xr.run(0.3)
    close(xr.right)
    xr.run(3 * FRAME)
    close(xr.right, 0)
    xr.run(3 * FRAME)


@pytest.mark.parametrize("head", [(0, -1.5, 0.5), (0, -0.3, 2)], ids=["level", "from above"])
def test_a_short_measurements_label_does_not_cover_it(stand_in, head):
    xr, ends = stand_in(FLOOR), np.array([(-0.05, -0.03, 0.3), (0.05, 0.03, 0.36)])
    xr.head.position = head
    xr.head.look_at(ends.mean(axis=0))
    xr.command("measure", a=ends[0], b=ends[1])
    xr.run(FRAME)
    xr._loop.review.draw_marks(overlay := Overlay())
    (label,), to_head = overlay.labels, xr._session.interactor.world_head.inverse()
    bottom = to_head.apply(label.position)[1] - label.line_height * (0.25 + len(label.text.splitlines()) / 2)
    assert bottom > max(to_head.apply(end)[1] for end in ends)


def test_two_points_give_their_distance_along_each_axis(stand_in):
    xr = stand_in(FLOOR)
    assert xr.command("measure", a=(0, 0, 1), b=np.array([3, 4, 1]))["accepted"]
    (found,) = xr.status()["measurements"]
    assert (found["distance"], *found["offset"]) == pytest.approx((5, 3, 4, 0))


def test_a_gap_is_between_surfaces_even_where_two_edges_cross(stand_in):
    below, above = (
        cube("A", (0, 0, 1), (1, 0.2, 0.2), turn=(45, 0, 0)),
        cube("B", (0.1, 0.2, 1.3), (0.2, 1, 0.2), turn=(0, 45, 0)),
    )
    xr = stand_in(below, above)
    xr.command("measure", a="/A", b="/B")
    xr.command("measure", a=(0.2, 0, 0.5), b="/A")
    assert distances(xr) == pytest.approx([0.3 - 0.2 * math.sqrt(2), 0.5 - 0.1 * math.sqrt(2)], abs=1e-5)


def test_a_gap_is_live_and_a_point_on_a_body_stays_on_it(stand_in):
    xr = stand_in(FLOOR, body("Box", (0, 0, 2)))
    xr.command("pause")
    xr.command("measure", a="/Box", b="/Floor")
    xr.command("measure", a=(0.05, 0, xr.body("/Box").position[2]), b=(0.05, 0, 3))
    xr.command("resume")
    xr.run(0.4)
    height = xr.body("/Box").position[2]
    assert height < 1.4
    assert distances(xr) == pytest.approx([height - 0.05, 3 - height], abs=1e-4)
    xr.run(2)
    assert distances(xr)[0] < 0.002


def test_a_link_is_measured_to_the_rest_of_its_group_and_prims_that_cross_have_no_gap(stand_in):
    xr = stand_in(prim("Xform", "G", cube("A", (0, 0, 1)), cube("B", (0.104, 0, 1))), cube("C", (0.03, 0.03, 1.03)))
    xr.command("measure", a="/G", b="/G/B")
    xr.command("measure", a="/G", b="/C")
    assert distances(xr) == pytest.approx([0.004, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("ends", "words"),
    [
        (("/No", "/Box"), "no prim /No"),
        (("/Box", "/Box"), "same surfaces"),
        (("/Physics", "/Box"), "no visible surface"),
        (((1, 2), "/Box"), "three finite"),
    ],
)
def test_what_cannot_be_measured_says_why(stand_in, ends, words):
    xr = stand_in(WEIGHTLESS, BOX)
    assert words in xr.command("measure", a=ends[0], b=ends[1])["reason"]
    assert distances(xr) == []


@pytest.mark.parametrize("seed", range(4))
def test_the_gap_between_large_meshes_is_that_of_their_nearest_points(seed):
    random, ball = np.random.default_rng(seed), trimesh.creation.icosphere(4)
    solids, frames = [ball.copy().apply_scale(random.uniform(0.2, 0.6, 3)) for _ in range(2)], []
    for side in (-0.7, 0.7):
        frames.append(np.column_stack([Rotation.random(rng=random).as_matrix(), side + 0.1 * random.random(3)])[None])
    a, b = (Surface([(each.vertices, each.faces, np.eye(4)[:3])]) for each in solids)
    gap = least_gap(a, frames[0], b, frames[1])
    # Both are convex, so the planes across the nearest points separate them, and by just that distance.
    heights = [
        (each.vertices @ f[0, :, :3].T + f[0, :, 3]) @ (gap.b - gap.a) / gap.distance
        for each, f in zip(solids, frames, strict=True)
    ]
    assert heights[1].min() - heights[0].max() == pytest.approx(gap.distance, abs=1e-6)


def test_a_hand_snaps_to_a_corner_and_an_edge_but_not_to_a_faces_diagonal(stand_in, hands):
    xr = stand_in(FLOOR, TABLE, BOX, hands=hands)
    xr.command("tool", name="measure")
    for point in ((0.793, -0.393, 0.8), (0.3, -0.393, 0.8), (0.4, 0.205, 0.8), (0.4, -0.205, 0.8)):
        press_on(xr, point)
    first, second = (np.array(each["points"]) for each in xr.status()["measurements"])
    assert distance(first[0], (0.8, -0.4, 0.8)) < 1e-5
    assert first[1, 1:] == pytest.approx((-0.4, 0.8), abs=1e-5) and abs(first[1, 0] - 0.3) < 0.01
    assert np.abs(second[:, 1]) == pytest.approx(0.205, abs=0.003)


def test_the_tool_takes_the_main_hand_alone_and_its_button_returns_to_grabbing(stand_in):
    xr = stand_in(FLOOR, TABLE, BOX)
    xr.command("tool", name="measure")
    for hand in (xr.left, xr.right):
        hand.point_at((0, 0, 0.85))
        xr.run(FRAME)
        close(hand)
    xr.run(0.1)
    assert (xr.left.held, xr.right.held) == ("/Box", None)
    xr.right.primary = True
    xr.run(0.1)
    assert (xr.status()["tool"], xr.status()["impulses_applied"]) == ("grab", 0)


def test_a_plot_finds_the_closest_pass_between_its_samples(stand_in):
    bullet = body("Bullet", (-6, 0, 1), 0.02, "vector3f physics:velocity = (1.8, 0, 0)")
    xr = stand_in(WEIGHTLESS, bullet, mesh("Spike", [(0.01, 0, 1.014), (0, 0.05, 3), (0, -0.05, 3)], [[0, 1, 2]]))
    xr.command("measure", a="/Bullet", b="/Spike")
    xr.run(8)
    assert xr.command("plot_measurement", index=0)["accepted"]
    xr.run(0.1)
    closest = xr.status()["measurements"][0]["closest"]
    assert closest == pytest.approx({"time": 6.01 / 1.8, "distance": 0.004}, abs=0.012)
    xr.command("seek", time=closest["time"])
    assert [*distances(xr), closest["distance"]] == pytest.approx([0.004, 0.004], abs=1e-4)


def test_a_replay_can_be_measured_but_not_edited(stage, simulate, tmp_path):
    with simulate(stage(FLOOR, body("Box", (0, 0, 1))), record=tmp_path / "run.mcap") as xr:
        xr.run(0.2)
        xr.command("move", path="/Floor", position=(0, 0, 0.15))
        xr.run(1.5)
    xr = simulate(tmp_path / "run.mcap")
    xr.command("measure", a="/Floor", b=(0, 0, 3))
    assert distances(xr) == pytest.approx([3])
    xr.run(1)
    assert distances(xr) == pytest.approx([2.8])
    assert "recording" in xr.command("move", path="/Box", position=(0, 0, 1))["reason"]
