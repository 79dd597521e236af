"""Recordings that releases made, which every later version must open whole. Between them they hold every type.

format-1-stage.mcap has a textured poster, a camera, a lamp, animation, mesh colliders and a driven door. A controller
lifts a box and teleports with it, commands are accepted and rejected, and a variant reopens the stage.
format-1-script.mcap is of a script with two worlds, which logs a mesh, points, lines and a value, and changes colours.
Those two are from 0.1.0, and these from 0.2.0.
format-1-episode.mcap has one episode, in which a hand teleoperates a lift whose gripper has a mimic joint.
format-1-handle.mcap is of a script that logs an image, a value for each world, and a handle that a hand drags.
"""

import json
import math
import re
from pathlib import Path

import h5py
import pytest
from mcap.reader import make_reader

import xrviewer
from xrviewer.shared.protocol.codec import from_json, to_json
from xrviewer.shared.protocol.messages import Input
from xrviewer.source.recording.format import TOPICS
from xrviewer.source.recording.reader import open_recording
from xrviewer.source.recording.schemas import json_schema

KINDS = "stage", "script", "episode", "handle"
FILES = STAGE, SCRIPT, EPISODE, HANDLE = [Path(__file__).with_name(f"format-1-{kind}.mcap") for kind in KINDS]


def stored_messages(path):
    with path.open("rb") as file:
        return [
            (each.topic, message.data) for _, each, message in make_reader(file, validate_crcs=True).iter_messages()
        ]


def differences(stored, rewritten, where=""):
    """Where `rewritten` lacks something that `stored` has. It may have more fields."""
    if isinstance(stored, dict) and isinstance(rewritten, dict):
        for name, value in stored.items():
            yield from differences(value, rewritten.get(name, "missing"), f"{where}.{name}")
    elif isinstance(stored, list) and isinstance(rewritten, list) and len(stored) == len(rewritten):
        for pair in zip(stored, rewritten, strict=True):
            yield from differences(*pair, f"{where}[]")
    elif stored != rewritten:
        yield where


def test_the_files_hold_every_type_of_the_format():
    seen, schemas = set(), json.dumps([*map(json_schema, TOPICS)])
    for _, data in (message for path in FILES for message in stored_messages(path)):
        json.loads(data, object_hook=lambda each: seen.add(each["type"]))
    assert seen == set(re.findall(r'"const": "(\w+)"', schemas))


@pytest.mark.parametrize("path", FILES, ids=KINDS)
def test_every_stored_value_is_read_and_would_be_written_the_same_way(path):
    kinds, found = {topic: kind for kind, topic in TOPICS.items()}, []
    for topic, data in stored_messages(path):
        found += differences(json.loads(data), json.loads(to_json(from_json(data, kinds[topic]))))
    assert found == [".commands[].arguments.items[][]"] * 2 * (path == STAGE), "but for the arguments below"


def test_arguments_that_were_stored_as_arrays_or_maps_are_read_as_tuples():
    reader = open_recording(STAGE)
    inputs = (message for frame in range(len(reader)) for message in reader.messages(Input, frame))
    *_, flick, shake, carry, _ = (command.arguments for message in inputs for command in message.commands)
    assert (flick["direction"], shake["strength"]) == ((0, 1, 1), (("a", (1, None)),))
    assert carry["jump"].position[:2] == pytest.approx((-2.055059, 0.029529), abs=1e-6)


def test_a_squeeze_that_a_script_gave_as_true_is_read_as_1():
    data = next(data for topic, data in stored_messages(STAGE) if topic == "/input" and b'"squeeze":1' in data)
    data = re.sub(rb'"squeeze":1[.0]*', b'"squeeze":true', data).replace(b'"focused":true', b'"focused":1')
    sample = from_json(data, Input).sample
    assert (repr(sample.devices[1].squeeze), sample.focused) == ("1.0", True)


def test_a_stages_recording_gives_what_was_recorded():
    recording = xrviewer.Recording(STAGE)
    events = {number: frame.events for number, frame in enumerate(recording) if frame.events}
    assert events == {4: ["flick"], 6: ["set"], 7: ["flick"], 37: ["carry"], 39: ["variant"]}
    assert (len(recording), recording[-1].generation, recording[-1].bodies) == (42, 2, ["/Box", "/Door", "/Wedge"])
    assert (recording[5].values(), recording[5].values("/Box")) == ({"reward": 0.5}, {"heat": math.inf})
    assert recording[30].held == ["/Box"]
    assert recording[30].body("/Box").position == pytest.approx((0, 0, 1.051125), abs=1e-6)
    assert recording[30].joint("/Hinge") == [pytest.approx((0.735055, 2.809166), abs=1e-6)]


def test_a_scripts_recording_gives_what_was_recorded():
    recording = xrviewer.Recording(SCRIPT)
    assert (len(recording), recording[-1].bodies) == (6, ["world_0/box", "world_1/box"])
    assert (recording[-1].time, recording[-1].values()["reward"]) == pytest.approx((0.1, 0.1))


def test_an_episodes_recording_gives_its_actions(cli, tmp_path):
    assert xrviewer.Recording(EPISODE)[-1].body("/Palm").position == pytest.approx((0, 0, 0.5317), abs=1e-6)
    assert cli("export", EPISODE, "demos.hdf5").returncode == 0
    with h5py.File(tmp_path / "demos.hdf5") as file:
        actions = file["data/demo_0/actions"][:]
    assert actions.shape == (10, 2) and actions[-1] == pytest.approx((0.039321, 0.03), abs=1e-6)


def test_a_recording_gives_the_values_of_each_world():
    assert xrviewer.Recording(HANDLE)[-1].world_values()["reward"].tolist() == [7, -7]


@pytest.mark.parametrize("path", FILES, ids=KINDS)
def test_they_replay_and_export(cli, path):
    replayed = cli("replay", path, "--headset", "simulated", "--no-mirror", "--eye-size", "64x64", "--frames", 5)
    assert (replayed.returncode, replayed.stderr) == (0, "")
    assert cli("export", path, "frame.usda", "--frame", 3).returncode == 0
