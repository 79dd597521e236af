"""Someone who trains many worlds at once ranks them, goes to the worst, and walks among the rest."""

import numpy as np
import pytest

import xrviewer
from tests.display.panels.test_headset_panel import Ray, press, summon
from tests.person import aim_teleport, distance, let_go_of_teleport
from tests.source.script.scripts import box_model
from xrviewer.display.interactions.time_slices import TimeSlice

COUNT, WORST, BEST = 256, 137, 40


class Training:
    """Boxes on a 2 m grid, each with a reward."""

    def __init__(self, viewer):
        self.viewer, self.xr, self.frames, model = viewer, viewer.xr, 0, box_model(worlds=COUNT, colour=(0.5,) * 3)
        self.state, self.rewards = model.state(), np.random.default_rng(0).uniform(1, 9, COUNT)
        self.rewards[[WORST, BEST]] = 0, 10
        viewer.set_model(model)
        viewer.set_world_offsets((2, 2, 0))
        self.xr.run = self.run
        self.xr.left.tracked = self.xr.right.tracked = False
        self.run()

    def run(self, seconds=2 / 90):
        for _ in range(round(seconds * 90)):
            self.frames += 1
            self.viewer.begin_frame(self.frames / 90)
            self.viewer.log_state(self.state)
            xrviewer.log_value("reward", self.rewards, per="world")
            self.viewer.end_frame()

    def diverge(self, world):
        self.state.body_q.numpy()[world] = np.nan
        self.run()

    def place_of(self, world):
        return self.xr._session.scene_view.body_pose(world).position

    @property
    def labels(self):
        return [label.text for label in self.xr._loop.drawer.overlay(in_headset=True).labels]


@pytest.fixture
def training():
    with xrviewer.ViewerXR(headset="scripted", eye_size=(200, 200)) as viewer:
        yield Training(viewer)


def test_the_ranking_follows_the_values_either_way_until_it_is_ended(training):
    xr = training.xr
    assert xr.status()["ranking"] == [] and "Rank them" in xr.command("worst")["reason"]
    assert xr.command("rank", value="loss")["reason"] == "There is no per-world value 'loss'. There is: reward."
    assert xr.command("rank", value="reward")["accepted"]
    assert xr.status()["ranking"] == [f"world_{world}" for world in training.rewards.argsort()]
    training.rewards[3] = -1
    training.run()
    assert xr.status()["ranking"][:2] == ["world_3", f"world_{WORST}"]
    xr.command("rank", value="reward", highest=True)
    assert xr.status()["ranking"][0] == f"world_{BEST}"
    xr.command("rank")
    assert xr.status()["ranking"] == [] and xr._session.scene_view.layout.tints is None


def test_a_diverged_world_is_first_and_marked_and_the_others_go_on(training):
    xr = training.xr
    training.diverge(200)
    assert xr.status()["ranking"] == ["world_200"]
    assert {"world_200: diverged", "1 diverged"} <= set(training.labels)
    training.rewards[5] = np.nan
    training.state.body_q.numpy()[0, 2] = 3
    training.run()
    xr.command("rank", value="reward")
    assert xr.status()["ranking"][:3] == ["world_200", "world_5", f"world_{WORST}"]
    assert {"reward", "0", "10", "1 diverged, 1 not finite"} <= set(training.labels)
    assert training.place_of(0)[2] == pytest.approx(3)
    xr.command("enter", partition="world_200")
    assert "world_200: diverged" in training.labels and "reward" not in training.labels


def test_the_panel_sorts_the_worlds_and_one_press_goes_to_the_worst(training):
    xr, ray = training.xr, Ray(training.xr)
    xr.left.tracked = xr.right.tracked = True
    summon(xr)
    for label in ("Partitions", "Rank by", "reward", "Go to worst"):
        press(ray, label)
    assert xr.status()["partition"] == f"world_{WORST}"
    assert distance(xr.head.position[:2], training.place_of(WORST)[:2]) < 1.5
    assert xr.head.position[2] == pytest.approx(1.6, abs=0.01) and xr._session.scene_view.layout.visible.all()
    rows = [label for label in xr._loop.panel.ui.places if label.startswith("world_")]
    assert 3 < len(rows) < 12 and rows == xr.status()["ranking"][: len(rows)]

    ray.aim(xr._loop.panel.position_of(rows[1]), down=False)
    training.rewards = training.rewards[::-1].copy()
    press(ray, rows[1])
    assert xr.status()["partition"] == rows[1], "the rows hold still under the ray"


def test_a_walk_goes_on_through_teleports_and_down_the_ranking_until_the_overview(training):
    xr = training.xr
    above = xr.head.position
    xr.command("rank", value="reward")
    xr.command("walk", partition=f"world_{WORST}")
    xr.command("next_partition")
    assert xr.status()["partition"] == xr.status()["ranking"][1]
    xr.command("walk", partition="world_100")
    xr.right.tracked, spot = True, training.place_of(101) * (1, 1, 0) + (0.4, 0, 0)
    aim_teleport(xr, xr.right, spot)
    xr.right.position = spot + (0, 0, 1)
    xr.right.point_at(spot)
    training.run()
    let_go_of_teleport(xr, xr.right)
    assert distance(xr.head.position, spot + (0, 0, 1.6)) < 0.1
    assert xr.status()["partition"] == "world_101" and xr._session.scene_view.layout.visible.all()
    xr.command("overview")
    assert xr.head.position == pytest.approx(above)


@pytest.mark.parametrize("is_walking", [False, True])
def test_only_the_nearest_few_and_the_one_pointed_at_are_labelled(training, is_walking):
    xr = training.xr
    if is_walking:
        xr.command("walk", partition="world_100")
    by_distance = sorted(range(COUNT), key=lambda world: distance(training.place_of(world), xr.head.position))
    assert 2 < len(training.labels) <= 5 and f"world_{by_distance[0]}" in training.labels
    assert set(training.labels) <= {f"world_{world}" for world in by_distance[:24]}
    covered = (xr.eyes()[0] != xr.eyes(overlays=False)[0]).any(axis=2)
    assert covered.mean() < 0.02
    xr.right.tracked, far = True, by_distance[100]
    for miss in (0.0, 0.4):  # At the box, and at the floor beside it.
        xr.right.position = training.place_of(far) + (miss, 0, 6)
        xr.right.point_at(training.place_of(far) + (miss, 0, 0))
        training.run()
        assert f"world_{far}" in training.labels and len(training.labels) <= 6


def test_a_live_display_labels_a_world_that_is_pointed_at_in_the_labels_time_slice(training):
    xr, slices = training.xr, []
    xr._loop.drawer.feedback._partition_labels._is_scripted, xr.right.tracked = False, True
    for world in range(120, 124):
        assert f"world_{world}" not in training.labels
        xr.right.position = training.place_of(world) + (0, 0, 6)
        xr.right.point_at(training.place_of(world))
        for _ in range(4):
            xr.run(1 / 90)
            if f"world_{world}" in training.labels:
                slices.append(xr._session.interactor.time_slice)
                break
        xr.run((world % 3) / 90)
    assert slices == [TimeSlice.LABELS] * 4
