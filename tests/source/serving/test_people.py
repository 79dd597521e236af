"""Several people in one served stage."""

import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import xrviewer
from tests.person import close, distance, grab, pixel_at
from tests.remote import python_server, wait
from xrviewer.display.session.avatars import colour_of
from xrviewer.display.session.feedback import HandFeedback

HOLDER = """
import xrviewer
with xrviewer.attach("shop", person="Holder") as xr:
    xr.right.position = xr.body("/Box").position
    xr.run(0.1)
    xr.right.squeeze = 1
    xr.run(0.1)
    xr.right.move_to((0, 0, 1.4), 0.3)
    print("holding")
    while xr.right.held:
        xr.run(0.1)
    print("let go")
    xr.run(100)
"""


def height(xr, path="/Box"):
    return xr.body(path).position[2]


def labels(xr):
    return {label.text: label.position for label in HandFeedback(xr._session).overlay(in_headset=True).labels}


def test_an_attached_person_lifts_a_box_drives_a_joint_and_rewinds(shop, attach, hands):
    xr = attach("shop", hands=hands)
    assert (xr.status()["phase"], xr.status()["people"]) == ("running", 1)
    grab(xr, "/Box")
    xr.right.move_to((0, 0, 1.3), 0.4)
    wait(xr, lambda: distance(xr.body("/Box").position, (0, 0, 1.3)) < 0.005, "the box to follow")
    assert xr.command("drive", joint="Hinge", value=0.5)["accepted"]
    wait(xr, lambda: abs(xr.joint("Hinge")[0][0] - 0.5) < 0.02, "the door to open")
    with pytest.raises(KeyError, match="Elbow"):
        xr.joint("Elbow")
    assert xr.command("seek", time=0)["accepted"]
    wait(xr, lambda: abs(height(xr) - 0.85) < 1e-3 and xr.right.held is None, "the past")


def test_gizmos_and_the_prims_tab_get_their_data(shop, attach):
    xr, replies = attach("shop"), []
    assert xr.command("gizmo", kind="contacts", mode="all")["accepted"]
    replica = xr._session.scene_view.replica
    wait(xr, lambda: replica.debug_geometry and len(replica.physics_state.contacts), "contacts")
    on_table = replica.physics_state.contacts[:, 4].round(2) == 0.8
    assert np.abs(replica.physics_state.contacts[on_table, 10].sum()) == pytest.approx(9.81, rel=0.1)
    xr._session.client.command("describe", replies.append, path="/Box")
    wait(xr, lambda: replies, "the description")
    assert dict(replies[0].result.properties)["body"] == "dynamic, 1 kg"


def test_four_people_see_each_others_heads_names_and_rays(shop, attach):
    ada, *others = (attach("shop", person=name) for name in ("Ada", "Bo", "Cy", "Bo"))
    ada.head.position = (0, -3, 1.6)
    ada.head.look_at((0, 0, 1.6))
    for x, other in zip((-1, 0, 1), others, strict=True):
        other.head.position = (x, -1.5, 1.6)
        other.head.look_at((x, 0, 1.6))
        other.right.position = (x + 0.2, -1.3, 1.2)
        other.right.point_at((0, 0, 0.85))
        other.run(0.1)
    wait(ada, lambda: distance(labels(ada).get("Bo 2", (9, 9, 9))[:2], (1, -1.5)) < 0.01, "the last to get there")
    ada.run(0.3)
    assert ada.status()["people"] == 4
    assert [labels(ada)[name][0] for name in ("Bo", "Cy")] == pytest.approx([-1, 0], abs=0.01)
    image = ada.eyes()[0]
    for x, name in zip((-1, 0, 1), ("Bo", "Cy", "Bo 2"), strict=True):
        assert pixel_at(ada, image, (x, -1.6, 1.65)).argmax() == np.argmax(colour_of(name)[:3]), name
    ends = np.concatenate(HandFeedback(ada._session).overlay(in_headset=True).strokes)
    for name in ("Bo", "Cy"):
        own = ends[np.isclose(ends[:, 8:], colour_of(name)).all(axis=1)]
        assert np.linalg.norm(own[:, 4:7] - (0, 0, 0.85), axis=1).min() < 0.09, "the ray ends on the box"


def test_two_people_hold_one_body_between_them(shop, attach):
    ada, bo = attach("shop"), attach("shop")
    grab(ada, "/Box")
    grab(bo, "/Box")
    with ThreadPoolExecutor() as both:
        list(both.map(lambda xr, x: xr.right.move_to((x, 0, 1.3), 0.4), (ada, bo), (-0.02, 0.02)))
    wait(ada, lambda: distance(ada.body("/Box").position, (0, 0, 1.3)) < 0.005, "the box to hang between them")
    close(ada.right, 0)
    wait(ada, lambda: distance(ada.body("/Box").position, (0.02, 0, 1.3)) < 0.005, "the box to go to the other")


def test_partition_and_selection_are_each_persons_own_and_one_can_join_another(shop, attach):
    ada, bo = attach("shop", person="Ada", partition="east"), attach("shop", person="Bo", partition="west")
    assert bo.command("select", path="/Box")["accepted"]
    bo.head.position = (-3, -1, 1.6)
    bo.head.look_at((-3, 0, 1.6))
    bo.run(0.1)
    ada.run(0.5)
    assert (ada.status()["partition"], ada.status()["selection"]) == ("east", None)
    assert "Bo" not in labels(ada), "he is in a partition that she does not see"
    assert ada.command("join", person="Cy")["reason"] == "'Cy' is not attached. These are: Bo."
    assert ada.command("join", person="Bo")["accepted"]
    assert ada.status()["partition"] == "west" and "Bo" in labels(ada)
    assert ada.head.position[:2] == pytest.approx((-2.1, -1), abs=0.01)


def test_pause_and_reset_are_shared_and_say_who_did_it(shop, attach):
    ada, bo = attach("shop", person="Ada"), attach("shop", person="Bo")
    assert bo.command("pause")["accepted"]
    wait(ada, lambda: ada.status()["reason"] == "Bo paused the simulation.", "the pause")
    generation = ada.status()["stage_generation"]
    assert ada.command("reset")["accepted"]
    wait(bo, lambda: bo._session.notifications.current == "Ada reset the simulation.", "the word")
    wait(bo, lambda: bo.status()["stage_generation"] == generation + 1, "the reset")


def test_the_server_refuses_a_watchers_commands_and_holds(shop, attach, monkeypatch):
    xr = attach("shop", watch=True)
    commands = {"pause": {}, "reset": {}, "shake": {}, "set": {"control": "gravity_scale", "value": 0}, "reload": {}}
    for name, arguments in commands.items():
        assert "only watching" in xr.command(name, **arguments)["reason"], name
    assert xr.command("describe", path="/Box")["accepted"] and "grab" in xr.status()["unavailable"]
    monkeypatch.setattr(type(xr._session.scene_view), "refusal", lambda *_: None)  # A display that does not obey.
    grab(xr, "/Box")
    xr.right.move_to((0, 0, 1.4), 0.4)
    xr.run(0.4)
    assert height(xr) == pytest.approx(0.85, abs=1e-3)


def test_an_attached_person_cannot_use_the_servers_files(shop, attach, tmp_path, stage):
    xr = attach("shop")
    for name, arguments in (
        ("save", {"path": tmp_path / "new.mcap"}),
        ("open", {"scene": stage()}),
        ("open", {"scene": tmp_path / "old.mcap"}),
    ):
        assert "--allow-files" in xr.command(name, **arguments)["reason"]
    assert not (tmp_path / "new.mcap").exists() and xr.command("reload")["accepted"]


def test_a_recording_is_written_on_the_viewers_side_and_has_everyones_holds(shop, attach, tmp_path):
    ada = attach("shop")
    with xrviewer.attach("shop", watch=True, record=tmp_path / "run.mcap") as watcher:
        grab(ada, "/Box")
        ada.right.move_to((0, 0, 1.3), 0.4)
        wait(watcher, lambda: height(watcher) > 1.29, "the box to rise")
        watcher.run(0.3)
    recording = xrviewer.Recording(tmp_path / "run.mcap")
    assert recording[-1].held == ["/Box"] and recording[-1].body("/Box").position[2] > 1.29
    assert np.diff([frame.time for frame in recording]) == pytest.approx(1 / 90, abs=1e-6), "no frame is missing"


@pytest.mark.parametrize("fault", ["SIGSTOP", "SIGKILL"])
def test_a_stalled_or_killed_viewer_lets_go_and_the_others_go_on(shop, attach, tmp_path, fault):
    xr = attach("shop")
    with python_server(tmp_path, "-c", HOLDER, ready="holding") as holder:
        wait(xr, lambda: height(xr) > 1.39, "the box to rise")
        holder.process.send_signal(signal.Signals[fault])
        xr.command("pause")
        stopped_at = xr.status()["time"]
        xr.command("resume")
        wait(xr, lambda: height(xr) < 1, "the box to fall")
        xr.command("seek", time=stopped_at + 0.5)
        wait(xr, lambda: xr.status()["paused"], "the past")
        xr.run(0.2)
        assert height(xr) < 1.395, "half a second later it had been dropped"
        if fault == "SIGSTOP":
            holder.process.send_signal(signal.SIGCONT)
            holder.wait_for("let go")
