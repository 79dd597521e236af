import errno
import json
import os
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest
from mcap.reader import make_reader
from mcap.writer import Writer
from PIL import Image
from pxr import Usd, UsdGeom

import xrviewer
from tests.person import aim_teleport, close, distance, grab, let_go_of_teleport, look, where
from tests.processes import until, viewer
from tests.replays import replaying
from tests.source.importers.usd.test_physics import workshop
from tests.stages import BOX, FLOOR, RED, TABLE, body, painted
from xrviewer.display.session.session import Session
from xrviewer.source.export.exporting import export

FORMAT_1 = Path(__file__).with_name("format-1.mcap")
"""As released: a red 1 kg box is lifted 0.3 m off a table, beside a door. Every later version must open it."""
RED_BOX = body("Box", (0, 0, 0.85), 0.1, painted(RED))
PATHS = ("/Thrown", "/Slider", "/Bob")


@pytest.fixture
def session(stand_in, tmp_path, hands):
    """A grab, a lift, a teleport with the box and a drop. Gives the file, and the box's state on every frame."""
    xr, live = stand_in(FLOOR, TABLE, RED_BOX, record=tmp_path / "run.mcap", hands=hands), {}
    send = Session.send
    xr._session.send = lambda sample: (
        send(xr._session, sample),
        live.setdefault(xr.status()["frames_simulated"], xr.body("/Box")),
    )
    xr.run(0.2)
    grab(xr, "/Box", (0, -1.5, 1.2))
    xr.right.move_to((0, -1.5, 1.6), 0.3)
    aim_teleport(xr, xr.left, (-3, -2, 0))
    let_go_of_teleport(xr, xr.left)
    close(xr.right, 0)
    xr.run(0.6)
    xr.command("flick", path="/Box")
    xr.run(0.1)
    xr.close()
    return tmp_path / "run.mcap", live


def test_recorded_and_replayed_poses_equal_the_live_ones_exactly(session):
    path, live = session
    recording = xrviewer.Recording(path)
    assert len(recording) == len(live) + 1
    with replaying(path) as replay:
        for frame, box in live.items():
            replay.run(1 / 90)
            for copy in (recording[frame].body("/Box"), replay.body("/Box")):
                assert all((getattr(copy, part) == getattr(box, part)).all() for part in vars(box))
        assert replay.status()["reason"] == "The recording has ended."
    assert recording[-1].time == pytest.approx(len(live) / 90)
    assert recording[40].held == ["/Box"]
    assert [event for frame in recording for event in frame.events] == ["carry", "flick"]


def test_a_resting_kilogram_shows_its_weight(session):
    contacts = xrviewer.Recording(session[0])[15].contacts
    assert {(contact.body0, contact.body1) for contact in contacts} == {("/Box", None)}
    assert sum(contact.force for contact in contacts) == pytest.approx((0, 0, 9.81), abs=0.02 * 9.81)


def test_recorded_input_drives_a_new_simulation_to_the_same_end(session, stand_in):
    path, live = session
    xr = stand_in(FLOOR, TABLE, RED_BOX)
    xr.rerun(path)
    assert xr.body("/Box").position[0] < -1
    assert distance(xr.body("/Box").position, live[max(live)].position) < 1e-4
    assert xr.status()["impulses_applied"] == 1


def test_a_replay_shows_the_person_and_gizmos_and_can_be_scrubbed_but_not_changed():
    with replaying(FORMAT_1) as xr:
        xr.left.tracked = xr.right.tracked = False
        xr.command("gizmo", kind="contacts", mode="all")
        xr.command("seek", time=0.15)
        overlay = xr._loop.drawer.overlay(in_headset=False)
        assert min(np.linalg.norm(matrix[:3, 3] - (0, -2, 1.6)) for _, matrix, _ in overlay.models) < 0.01, "the head"
        assert len(overlay.see_through[0]) == 4
        assert where(look(xr, (0, -1, 1), (0, 0, 0.85)), RED)[160, 160]
        assert "recording" in xr.command("flick", path="/Box")["reason"]
        xr.command("seek", time=99)
        assert xr.body("/Box").position[2] == pytest.approx(1.15, abs=0.002)


def test_format_1_opens_whole():
    recording = xrviewer.Recording(FORMAT_1)
    last = recording[-1]
    assert (len(recording), last.bodies, last.held, last.values()) == (74, ["/Box", "/Door"], ["/Box"], {"answer": 42})
    assert last.body("/Box").position == pytest.approx((0, 0, 1.15), abs=0.002)
    assert last.joint("/Hinge") == [pytest.approx((0, 0), abs=0.001)]
    assert sum(len(frame.contacts) for frame in recording) > 50


def test_resets_and_stage_changes_are_recorded_and_replayed(stand_in, stage, tmp_path):
    with stand_in(FLOOR, TABLE, BOX, record=tmp_path / "run.mcap") as xr:
        for name, arguments in (("reset", {}), ("open", {"scene": stage(FLOOR, body("Other", (1, 0, 1)))})):
            xr.run(0.1)
            xr.command(name, **arguments)
        xr.run(0.1)
    recording = xrviewer.Recording(tmp_path / "run.mcap")
    assert [(frame.generation, frame.bodies) for frame in recording if frame.time == 0] == [
        (1, ["/Box"]),
        (2, ["/Box"]),
        (3, ["/Other"]),
    ]
    with replaying(tmp_path / "run.mcap") as replay:
        replay.run(1)
        assert replay._session.scene_view.replica.scene.bodies.paths == ["/Other"]
        replay.command("reset")
        assert replay.body("/Box").position[2] == pytest.approx(0.85)


def test_other_mcap_tools_can_decode_it():
    with FORMAT_1.open("rb") as file:
        messages = list(make_reader(file, validate_crcs=True).iter_messages())
    assert {(schema.encoding, channel.message_encoding) for schema, channel, _ in messages} == {("jsonschema", "json")}
    for schema, _, message in messages:
        assert set(json.loads(message.data, parse_constant=pytest.fail)) - {"type"} == set(
            json.loads(schema.data)["properties"]
        )


def test_cut_at_any_byte_after_its_scene_it_opens_and_loses_under_a_second(stand_in, tmp_path):
    with stand_in(FLOOR, TABLE, BOX, record=tmp_path / "run.mcap") as xr:
        xr.run(2)
    data, lengths = (tmp_path / "run.mcap").read_bytes(), []
    for size in [*range(0, len(data), 97), len(data)]:
        (tmp_path / "cut.mcap").write_bytes(data[:size])
        try:
            recording = xrviewer.Recording(tmp_path / "cut.mcap")
            lengths.append(len(recording))
            assert recording[-1].time == pytest.approx((len(recording) - 1) / 90)
        except xrviewer.RecordingError:
            assert not lengths
    assert lengths == sorted(lengths) and lengths[-1] == 181
    assert max(lengths[0], *np.diff(lengths)) <= 21


def test_killed_outright_it_loses_under_a_second(stage, tmp_path):
    options = "--headset", "simulated", "--no-mirror", "--eye-size", "32x32", "--record", tmp_path / "run.mcap"
    with viewer(tmp_path, stage(FLOOR, TABLE, BOX), *options, environment=os.environ) as view:
        until(lambda: view.physics and view.physics["frame"] > 150, "two seconds of physics")
        psutil.Process(view.physics["pid"]).kill()
        until(lambda: "Reset restarts it" in view.output, "the loss to be shown", 30)
        assert view.physics["frame"] - len(xrviewer.Recording(tmp_path / "run.mcap")) < 90


def test_a_full_disk_stops_the_recording_and_not_the_viewer(stand_in, tmp_path, monkeypatch):
    xr = stand_in(FLOOR, TABLE, BOX, record=tmp_path / "run.mcap")
    xr.run(1.5)
    is_full = threading.Event()

    def full(_):
        is_full.set()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Writer, "flush", full)
    assert is_full.wait(30)
    xr.run(1.5)
    assert xr.status()["frames_simulated"] == 270
    assert "Recording stopped: No space left" in xr._session.notifications.warnings[0]
    assert 80 < len(xrviewer.Recording(tmp_path / "run.mcap")) < 140


def test_a_recording_never_overwrites_and_leaves_nothing_if_no_scene_opens(stand_in, tmp_path):
    (tmp_path / "precious.mcap").write_text("mine")
    with pytest.raises(xrviewer.RecordingError, match="already exists"):
        stand_in(FLOOR, record=tmp_path / "precious.mcap")
    assert (tmp_path / "precious.mcap").read_text() == "mine"
    with pytest.raises(xrviewer.SceneError):
        xrviewer.simulate("nowhere.usda", record=tmp_path / "run.mcap")
    assert not (tmp_path / "run.mcap").exists()


def foreign(path):
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start()
        writer.finish()


def damaged(path):
    data = bytearray(FORMAT_1.read_bytes())
    data[300:310] = bytes(10)
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.write_text("hello"), "not an MCAP file"),
        (foreign, "not a recording of xrviewer's"),
        (damaged, "is corrupt"),
        (
            lambda path: path.write_bytes(
                FORMAT_1.read_bytes().replace(b"format\x01\0\0\x001", b"format\x01\0\0\x009")
            ),
            "format 9",
        ),
    ],
)
def test_a_file_that_cannot_be_replayed_gets_one_message(cli, tmp_path, make, cause):
    make(tmp_path / "bad.mcap")
    result = cli("replay", "bad.mcap", "--headset", "simulated", "--frames", 1)
    (message,) = result.stderr.splitlines()
    assert result.returncode == 1 and cause in message


def test_the_command_line_replays_and_exports(cli, tmp_path):
    result = cli(
        "replay", FORMAT_1, "--headset", "simulated", "--eye-size", "200x200", "--frames", 3, "--screenshot", "eyes.png"
    )
    assert (result.returncode, result.stderr) == (0, "") and "Physics is running" not in result.stdout
    assert where(np.asarray(Image.open(tmp_path / "eyes.png")), RED).any()
    assert cli("export", FORMAT_1, "out.usdc").returncode == 0
    assert "already exists" in cli("export", FORMAT_1, "out.usdc").stderr
    assert "from 0 to 73" in cli("export", FORMAT_1, "frame.usda", "--frame", 74).stderr


@pytest.fixture(params=[(1, "Z"), (0.01, "Y")], ids=str)
def thrown(request, stage, simulate, tmp_path):
    metres, up = request.param
    with simulate(stage(*workshop(metres, up, 1), up=up, metres=metres), record=tmp_path / "run.mcap") as xr:
        xr.run(0.6)
    return tmp_path / "run.mcap", metres, up


@pytest.mark.parametrize("baked", [False, True])
def test_an_export_puts_each_body_where_it_was_recorded(thrown, simulate, tmp_path, baked):
    path, metres, up = thrown
    export(path, tmp_path / "out.usda", baked=baked)
    exported, recording = Usd.Stage.Open(str(tmp_path / "out.usda")), xrviewer.Recording(path)
    assert (UsdGeom.GetStageUpAxis(exported), UsdGeom.GetStageMetersPerUnit(exported)) == (up, metres)
    for number, frame in enumerate(recording):
        for name in PATHS:
            x, y, z = (
                UsdGeom.XformCache(number).GetLocalToWorldTransform(exported.GetPrimAtPath(name)).ExtractTranslation()
                * metres
            )
            assert distance((x, -z, y) if up == "Y" else (x, y, z), frame.body(name).position) < 1e-4
    played = simulate(tmp_path / "out.usda")
    played.run(0.5)
    with replaying(path) as replay:
        replay.command("seek", time=0.5)
        boxes = [where(look(xr, (0, -2, 1), (0, 0, 0.3)), RED) for xr in (played, replay)]
    assert boxes[0].sum() > 100 and (boxes[0] != boxes[1]).sum() < 10


def test_an_exported_frame_carries_on_moving_as_the_recording_did(thrown, simulate, tmp_path):
    export(thrown[0], tmp_path / "frame.usda", frame=18)
    xr, recording = simulate(tmp_path / "frame.usda"), xrviewer.Recording(thrown[0])
    for frame, tolerance in ((18, 1e-4), (45, 0.002)):
        xr.run(frame / 90 - 0.2)
        assert max(distance(xr.body(name).position, recording[frame].body(name).position) for name in PATHS) < tolerance
    assert not xr._session.notifications.warnings
