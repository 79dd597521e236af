"""A Newton script that is served. It runs on a thread of the test's own, so that the test can look at it."""

import socket
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest

import xrviewer
from tests.person import distance, grab
from tests.processes import until
from tests.remote import wait
from xrviewer.source.physics.runtime import newton, wp
from xrviewer.source.script.state_reader import StateReader


class Training:
    """Weightless boxes, one in each of four worlds."""

    def __init__(self, **options):
        world, builder = (newton.ModelBuilder(gravity=(0, 0, 0)) for _ in range(2))
        box = world.add_body(xform=wp.transform((0, 0, 1), wp.quat_identity()), label="box")
        world.add_shape_box(box, hx=0.1, hy=0.1, hz=0.1)
        builder.replicate(world, 4)
        self.model = builder.finalize()
        self.solver, self.states = newton.solvers.SolverSemiImplicit(self.model), [self.model.state() for _ in "ab"]
        self.viewer, self.steps, self.frame_seconds = xrviewer.ViewerXR(serve="train", **options), 0, 1 / 60
        self.viewer.set_model(self.model)
        self.viewer.set_world_offsets((2, 2, 0))
        self.time = 0.0

    def frame(self):
        if self.viewer.should_step():
            for _ in range(4):
                self.states[0].clear_forces()
                self.viewer.apply_forces(self.states[0])
                self.solver.step(*self.states, None, None, 1 / 240)
                self.states.reverse()
            self.steps, self.time = self.steps + 1, self.time + self.frame_seconds
        self.viewer.begin_frame(self.time)
        self.viewer.log_state(self.states[0])
        xrviewer.log_value("reward", [3, 1, 2, self.steps], per="world")
        self.viewer.end_frame()


@contextmanager
def training(**options):
    script, is_over = Training(**options), threading.Event()

    def run():
        while not is_over.wait(0.002):
            script.frame()

    with script.viewer:
        script.frame()
        (thread := threading.Thread(target=run)).start()
        try:
            yield script
        finally:
            is_over.set()
            thread.join()


def test_with_nobody_attached_nothing_is_read_and_nothing_waits(monkeypatch):
    script = Training()
    with script.viewer:
        script.frame()
        script.frame_seconds = 1000.0
        monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("it was paced"))
        monkeypatch.setattr(StateReader, "read_state", lambda *_, **__: pytest.fail("its state was read"))
        for _ in range(20):
            script.frame()
        assert script.steps == 21 and script.viewer.is_running() and script.viewer.head is None


def test_someone_who_comes_late_sees_the_present_ranks_the_worlds_and_moves_a_body(attach):
    with training() as script:
        until(lambda: script.steps > 20, "some steps")
        xr = attach("train")
        wait(xr, lambda: xr.status()["time"] > 20 / 60, "the present")
        assert xr.command("rank", value="reward")["accepted"]
        assert xr.status()["ranking"] == ["world_1", "world_2", "world_0", "world_3"]
        assert xr.command("enter", partition="world_1")["accepted"]
        view = xr._session.scene_view
        path, start = view.replica.scene.bodies.paths[1], view.body_pose(1).position
        grab(xr, path, aim=start)
        xr.right.move_to(start + (0, 0, 0.3), 0.3)
        wait(xr, lambda: distance(xr.body(path).position, (0, 0, 1.3)) < 0.005, "the box to follow")
        assert script.viewer.right.held == path


def test_what_was_logged_while_nobody_looked_is_shown_as_it_was_last_logged(attach):
    script = Training()
    with script.viewer as viewer:
        script.frame()
        viewer.log_points("dot", wp.array([[9, 9, 9]], dtype=wp.vec3), 0.1, wp.array([[1, 0, 0]], dtype=wp.vec3))
        for x in range(5):
            viewer.log_points("dot", wp.array([[x, 0, 0]], dtype=wp.vec3), 0.1)
            script.frame()
        with pytest.raises(ValueError, match="4 worlds"):
            xrviewer.log_value("wrong", [1, 2], per="world")
        xr = attach("train")
        replica = xr._session.scene_view.replica
        wait(xr, lambda: script.frame() or replica.dynamic_geometry, "the dot")
        (dot,) = replica.dynamic_geometry.values()
        assert dot.balls[0, 0] == 4 and dot.colours[0].tolist() == [1, 0, 0, 1]


def test_a_pause_ends_with_the_last_person_who_could_lift_it(attach):
    with training() as script:
        ada, bo, watcher = attach("train"), attach("train"), attach("train", watch=True)
        wait(ada, lambda: ada.status()["timeline"][1] > ada.status()["timeline"][0], "a past")
        assert ada.command("seek", time=0)["accepted"]
        ada.close()
        wait(bo, lambda: bo.status()["people"] == 2, "her to leave")
        steps = script.steps
        bo.run(0.3)
        assert bo.status()["paused"] and script.steps == steps
        bo.close()
        wait(watcher, lambda: script.steps > steps + 5 and not watcher.status()["paused"], "the script to go on")


def test_a_script_that_starts_paused_waits_for_its_first_person(attach, capsys):
    with training(paused=True) as script:
        assert f"xrviewer attach {socket.gethostname()}:train" in capsys.readouterr().out
        xr = attach("train")
        xr.run(0.2)
        assert script.steps == 0 and xr.command("resume")["accepted"]
        wait(xr, lambda: script.steps > 2, "it to start")


def test_a_divergence_does_not_pause_a_script_that_nobody_can_resume(tmp_path):
    script = Training(record=tmp_path / "run.mcap")
    with script.viewer:
        script.frame()
        script.states[0].body_q.numpy()[:] = np.nan
        for _ in range(4):
            script.frame()
    assert script.steps == 5 and len(xrviewer.Recording(tmp_path / "run.mcap")) == 5
