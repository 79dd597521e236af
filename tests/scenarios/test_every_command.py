"""A seeded state machine that sends every command, with good and bad arguments, between grabs."""

import itertools
import math
from collections import Counter
from random import Random

import numpy as np
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

import xrviewer
from tests.person import close
from tests.robots import arm_mjcf, arm_urdf
from tests.stages import BOX, DOOR, FLOOR, TABLE, body, cube, in_partition, prim
from xrviewer.shared.geometry.spatial import Pose, vector
from xrviewer.shared.protocol.messages import Input

NONSENSE = (None, "", "nothing", -1, 1e30, math.nan, math.inf, True, (), (1, "a"), (0, 0, 0), "a\0b")
LAMP = prim("Xform", "Lamp", cube("Shade", (2, 0, 1)), 'variantSet "v" = {\n"a" {\n}\n}', meta='variantSets = "v"')
TRAY = body("Tray", (-1, 0, 1), (0.3, 0.3, 0.02), "bool physics:kinematicEnabled = true")
SHOP = (
    FLOOR,
    TABLE,
    BOX,
    DOOR.replace("0.0, 1.1)", "2.0, 1.1)"),
    TRAY,
    LAMP,
    cube("Sign", (0, 3, 1), 1, in_partition("a")),
)
CORE = ("drive", "limp", "pose", "seek", "set", "step")
SLOW = {"open", "reload", "variant", "make_dynamic"}


def good_arguments(xr, scenes, new_file):
    """Arguments that each command may accept in the scene that is open."""
    timeline = xr._source.stage.timeline
    path, joint = timeline.header.scene.bodies.paths[-1], timeline.header.description.joints[-1]
    link = timeline.header.scene.bodies.paths[joint.child]
    slider = timeline.physics.drives.sliders(joint.child)[-1].dof
    controls = ("gravity_scale", 0), ("time_scale", 2), ("grip_strength", 60), ("substeps", 6), ("solver", 1)
    controls += (("solid_hands", 1),)
    return {
        **{name: [{}] for name in ("pause", "resume", "reset", "reload", "overview", "recentre", "worst")},
        "step": [{"frames": 6}, {"frames": -3}],
        "seek": [{"time": 0.03}],
        "save": [{"path": new_file}],
        "gizmo": [{"kind": "contacts", "mode": "all", "scale": 2}],
        "flick": [{"path": link, "direction": (0, 1, 0)}],
        "shake": [{"strength": 1}],
        "set": [{"control": control, "value": value} for control, value in controls],
        "select": [{"path": path}],
        "describe": [{"path": link}],
        "joint_state": [{"joint": joint.path}],
        "join": [{"person": "Ada"}],
        "enter": [{"partition": ""}],
        "walk": [{"partition": "a"}],
        "rank": [{"value": None, "highest": True}],
        "next_partition": [{"step": 1}],
        "open": [{"scene": str(scene)} for scene in scenes],
        "variant": [{"path": "/Lamp", "name": "v", "value": "a"}],
        "make_dynamic": [{"path": "/Lamp"}],
        "carry": [{"body": body, "jump": Pose(vector(0, 0, 0.2))} for body in (0, joint.child)],
        "joint": [{"path": link, "dof": slider, "value": 20}],
        "drive": [{"joint": joint.path, "value": -0.4}],
        "limp": [{"path": link, "limp": limp, "floating": True} for limp in (True, False)],
        "save_pose": [{"name": "home"}],
        "pose": [{"name": "home"}],
        "teleop": [{"hand": "left", "body": link}, {"hand": "left"}],
        "episode": [{"action": action} for action in ("start", "keep", "discard")],
        "scatter": [{"path": "/Box", "distance": 0.05, "degrees": 20}],
        **{name: [{}] for name in ("undo", "redo", "restore_edits", "discard_edits", "show_all")},
        **{name: [{"path": link}] for name in ("hide", "isolate", "reach", "show_reach")},
        **{name: [{"index": 0}] for name in ("remove_measurement", "remove_note", "go_to_note", "plot_measurement")},
        "move": [{"path": each, "position": (0.1, 2, 1.2), "orientation": (0, 0, 1, 1)} for each in (link, "/Table")],
        "set_physics": [{"path": link, "mass": 2, "friction": 0.2, "stiffness": 50, "damping": 5}],
        "measure": [{"a": link, "b": (0, 0, 3)}],
        "add_measurement": [{"measurement": (((0, 0, 0), link, 0), (None, link, 0))}],
        "note": [{"text": "Too near", "position": (0, 0, 1)}, {"text": "Loose", "path": link}],
        "add_note": [{"note": ("Loose", ((0, 0, 0),), (0, -2, 1.6, 1, 0, 0, 1), 0, 1, None, 0.02)}],
        "trajectory": [{"nodes": (0, 1)}],
        "section": [{"point": (0, 0, 1), "normal": (0, -1, 0)}, {}],
        "passthrough": [{"on": True}],
        "place_on_table": [{"scale": 1}],
        "world_scale": [{"scale": 1}],
        "refresh_rate": [{"hertz": 90}],
        "x_ray": [{"on": True}],
        "view_mode": [{"mode": "normals"}],
        "tool": [{"name": "grab"}],
        "save_layer": [{"path": f"{new_file}.usda"}],
        "write_layer": [{"path": f"{new_file}.usd", "readings": ((), ())}],
    }


def everything(xr):
    """All that a command could change, as values that compare equal."""
    source = xr._source.stage
    physics, control = source.timeline.physics, source.timeline.physics.engine.control
    arrays = physics.engine.state.body_q, physics.engine.model.joint_target_ke, control.joint_target_q
    waiting = len(source.timeline.impulses), source.timeline.steps_owed
    return xr.status(), source.timeline, physics.drives.state, waiting, [array.numpy().tobytes() for array in arrays]


def send(xr, name, arguments):
    """Sends a command with no time passing, and returns why it was rejected."""
    replies, session, source = [], xr._session, xr._source.stage
    session.client.command(name, replies.append, **arguments)
    inputs = [Input(source.generation, 0.0, source.peer.input.holds, session.client.take_commands())]
    for _ in range(10):
        if not replies:
            source.tick(xr._source.now(), 0, inputs)
            xr._source._frame, inputs = xr._source._frame + 1, []  # The link delivers what was sent a frame ago.
            session.receive(math.inf)
    return replies[0].reason


def check(xr, name, arguments):
    before = everything(xr)
    reason = send(xr, name, arguments)
    assert reason is None or everything(xr) == before, (name, arguments, reason)
    return reason


def test_every_argument_of_every_command_survives_nonsense(stand_in, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    xr = stand_in(*SHOP)
    commands = good_arguments(xr, ["nowhere.usda"], "new.mcap")
    assert set(commands) == {*xr._source.stage._handlers(), *xr._session.client._local}
    for name, (good, *_) in commands.items():
        assert check(xr, name, good | {"surplus": 1})
        for key, value in itertools.product(good, NONSENSE):
            check(xr, name, good | {key: value})
            xr.run(1 / 90)
            assert xr.status()["phase"] in ("running", "paused"), (name, key, value)
        xr.command("resume")


def test_any_order_of_commands_and_grabs_stays_finite_and_a_rejection_changes_nothing(stage, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "arm.urdf").write_text(arm_urdf())
    (tmp_path / "arm.xml").write_text(arm_mjcf(keys='<key name="home" qpos="-0.5"/>'))
    scenes, files, done = [stage(*SHOP), tmp_path / "arm.urdf", tmp_path / "arm.xml"], itertools.count(), Counter()

    class User(RuleBasedStateMachine):
        @initialize(scene=st.sampled_from(scenes))
        def arrive(self, scene):
            self.xr = xrviewer.simulate(scene)

        @rule(seed=st.integers(0, 2**32))
        def command(self, seed):
            random = Random(seed)
            for _ in range(4):
                commands = good_arguments(self.xr, scenes, f"{next(files)}.mcap")
                (name,) = random.choices(
                    list(commands), [0.2 if name in SLOW else 1 + 2 * (name in CORE) for name in commands]
                )
                arguments = random.choice(commands[name])
                if arguments and random.random() < 0.2:
                    arguments[random.choice(list(arguments))] = random.choice(NONSENSE)
                done[name] += check(self.xr, name, arguments) is None
                self.xr.run(2 / 90)

        @rule(number=st.integers(0, 5), is_left=st.booleans(), move=st.tuples(*[st.floats(-0.3, 0.3)] * 3))
        def grab(self, number, is_left, move):
            xr, view = self.xr, self.xr._session.scene_view
            xr.command("resume")
            hand = xr.left if is_left else xr.right
            close(hand, 0)
            hand.position = view.body_pose(number % len(view.replica.scene.bodies.paths)).position
            xr.run(1 / 90)
            close(hand)
            xr.run(1 / 90)
            hand.move_to(hand.position + move, 3 / 90)
            done["grab"] += hand.held is not None

        @invariant()
        def poses_are_finite(self):
            assert self.xr.status()["phase"] in ("running", "paused"), self.xr.status()["reason"]
            assert np.isfinite(self.xr._source.stage.sim_frame.poses).all()

        def teardown(self):
            if hasattr(self, "xr"):
                self.xr.close()

    quick = settings(
        max_examples=9,
        stateful_step_count=30,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(User, settings=quick)
    assert done["grab"] > 10 and all(done[name] for name in CORE)
