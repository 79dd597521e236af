"""A program that was written against a release works with every later one. Things are added, and never taken away."""

import json
from pathlib import Path

import pytest

import xrviewer
from tests.release.interface import command_line, python_interface
from tests.stages import BOX, DOOR, FLOOR, GREEN, RED, TABLE, cube, in_partition, painted, prim

RELEASED = json.loads(Path(__file__).with_name("interface.json").read_bytes())
STATUS_KEYS = {
    *("phase", "reason", "stage_generation", "last_accepted_ordinal", "time", "timeline", "is_replay", "paused"),
    *("body_count", "joint_count", "frames_simulated", "impulses_applied", "gestures_dropped", "control_hook_errors"),
    *("device", "controls", "telemetry", "unavailable", "partition", "selection"),
    *("poses", "progress", "distances", "people", "episodes_kept", "episode_time", "scattered", "passthrough"),
    *("ranking", "warnings", "tool", "measurements", "notes", "edits", "offered_edits"),
}
PAINTS = f'variantSet "paint" = {{\n"red" {{\n{painted(RED)}\n}}\n"green" {{\n{painted(GREEN)}\n}}\n}}'
SHOP = (
    *(FLOOR, TABLE, BOX, DOOR),
    prim("Cube", "Crate", "double size = 0.1", PAINTS, meta='prepend variantSets = "paint"'),
    *(cube(name, (x, 3, 0), 0.1, in_partition(name)) for x, name in enumerate(("east", "west"))),
)


def accepts_every_call_to(released, present):
    """Positional parameters keep their places, all keep their defaults, and new ones are optional."""
    old, new = ([each for each in version if each[1] == "POSITIONAL_OR_KEYWORD"] for version in (released, present))
    added = [each for each in present if each not in released]
    return (
        new[: len(old)] == old
        and all(each in present for each in released)
        and all(default is not None for _, _, default in added)
    )


def test_every_released_name_is_there_and_takes_the_same_calls():
    present = python_interface()
    assert [name for name in RELEASED["python"] if name not in present] == []
    signatures = {name: signature for name, signature in RELEASED["python"].items() if signature}
    assert [name for name, signature in signatures.items() if not accepts_every_call_to(signature, present[name])] == []


def test_every_released_option_is_there_with_its_default_and_its_choices():
    present = command_line()
    for name, released in RELEASED["command_line"].items():
        assert present[name]["default"] == released["default"], name
        assert set(present[name]["choices"]) >= set(released["choices"]), name


def test_the_scripted_person_keeps_its_attributes(stand_in):
    xr = stand_in(FLOOR)
    assert {"focused", "head", "left", "right"} <= set(dir(xr))
    assert {"bare", "tracked", "squeeze", "trigger", "stick", "primary", "menu", "pinch", "curl"} <= set(dir(xr.left))


def test_every_released_command_is_accepted_with_all_its_arguments(stand_in, stage, tmp_path):
    xr = stand_in(*SHOP, record=tmp_path / "all.mcap")
    commands = [
        ("pause", {}),
        ("step", {"frames": 2}),
        ("seek", {"time": 0.0}),
        ("resume", {"generation": 1}),
        ("save", {"path": str(tmp_path / "past.mcap")}),
        ("gizmo", {"kind": "contacts", "mode": "all", "scale": 2}),
        ("select", {"path": "/Box"}),
        ("describe", {"path": "/Box"}),
        ("flick", {"path": "/Box", "direction": (0, 0, 1)}),
        ("shake", {"strength": 0.5}),
        ("joint", {"path": "/Door", "dof": 6, "value": 10}),
        ("limp", {"path": "/Door", "limp": True}),
        *(("set", {"control": name, "value": 1}) for name in ("gravity_scale", "time_scale", "grip_strength", "graph")),
        ("set", {"control": "substeps", "value": 4}),
        ("set", {"control": "solver", "value": "Steel"}),
        ("enter", {"partition": "west"}),
        ("next_partition", {"step": 1}),
        ("overview", {}),
        ("walk", {"partition": "east"}),
        ("recentre", {}),
        ("passthrough", {"on": False}),
        ("world_scale", {"scale": 1}),
        ("drive", {"joint": "Hinge", "value": 0.1}),
        ("save_pose", {"name": "ajar"}),
        ("pose", {"name": "ajar"}),
        ("scatter", {"path": "/Box", "distance": 0.01, "degrees": 5}),
        ("teleop", {"hand": "right", "body": "Door", "gripper": [], "scale": 1}),
        ("episode", {"action": "start"}),
        ("flick", {"path": "/Box"}),
        *(("episode", {"action": action}) for action in ("keep", "start", "discard")),
        ("tool", {"name": "measure"}),
        ("measure", {"a": "/Box", "b": (0, 0, 2)}),
        *((name, {"index": 0}) for name in ("plot_measurement", "remove_measurement")),
        ("section", {"point": (0, 0, 0), "normal": (0, 1, 0)}),
        ("select", {"path": "/Box"}),
        ("x_ray", {"on": True}),
        *((name, {"path": "/Box"}) for name in ("hide", "isolate")),
        ("show_all", {}),
        ("view_mode", {"mode": "normals"}),
        ("show_reach", {"path": "/Door"}),
        ("note", {"text": "Too heavy", "position": (0, 0, 1), "path": "/Box"}),
        *((name, {"index": 0}) for name in ("go_to_note", "remove_note")),
        ("move", {"path": "/Box", "position": (0, 0, 1), "orientation": (0, 0, 0, 1)}),
        ("set_physics", {"path": "/Box", "mass": 2, "friction": 0.4}),
        ("set_physics", {"path": "/Hinge", "stiffness": 10, "damping": 1}),
        ("undo", {}),
        ("redo", {}),
        ("save_layer", {"path": str(tmp_path / "review.usda")}),
        ("reset", {}),
        ("variant", {"path": "/Crate", "name": "paint", "value": "green"}),
        ("make_dynamic", {"path": "/Crate"}),
        ("reload", {}),
        ("open", {"scene": str(stage(FLOOR))}),
    ]
    for name, arguments in commands:
        assert xr.command(name, **arguments) == {"accepted": True, "reason": None}, name


def test_status_keeps_its_keys_and_is_plain_data(stand_in):
    status = stand_in(FLOOR, BOX).status()
    assert set(status) >= STATUS_KEYS
    assert (type(status["phase"]), status["timeline"], status["unavailable"]) == (str, (0, 0), {})
    assert set(status["controls"][0]) >= {"name", "label", "kind", "min", "max", "step", "value", "unit", "choices"}
    assert set(status["telemetry"][0]) >= {"name", "label", "unit", "value"}
    assert {each["name"] for each in status["telemetry"]} >= {"realtime_factor", "step_cost_ms", "grip_force"}


def test_a_scripts_status_keeps_its_keys():
    with xrviewer.ViewerXR(headset="scripted") as viewer:
        status = viewer.xr.status()
    assert set(status) >= STATUS_KEYS
    assert {"reset", "solver", "joint", "open"} <= set(status["unavailable"])


def test_a_report_keeps_its_keys(cli, stage, tmp_path):
    options = "--headset", "simulated", "--no-mirror", "--eye-size", "32x32", "--frames", 3, "--report", "report.json"
    assert cli("view", stage(FLOOR), *options).returncode == 0
    report = json.loads((tmp_path / "report.json").read_bytes())
    assert set(report) >= STATUS_KEYS | {"headset", "renderer", "gl_device", "warnings", "frames", "on_time"}
    assert set(report["quality"]) >= {"samples", "scale"} and set(report["head"]) >= {"position", "orientation"}
    assert set(report["frame_work_ms"]) & set(report["frame_interval_ms"]) >= {"p50", "p99", "max"}


def test_inspect_keeps_its_keys(cli, stage):
    summary = json.loads(cli("inspect", stage(*SHOP), "--json").stdout)
    released = {"meters_per_unit": 1, "up_axis": "Z", "gprims": 7, "bodies": 2, "joints": 1}
    assert {key: summary[key] for key in released} == released
    assert (summary["partitions"], type(summary["warnings"])) == (["east", "west"], list)
    assert summary["size_m"][:2] == pytest.approx([40, 40])
