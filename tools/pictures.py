"""Makes the pictures in docs/pictures. Run it from the checkout's root, as `python -m tools.pictures [NAME]`."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from PIL import Image

import xrviewer
from tests import operators
from tests.operators import Operator
from tests.person import grab
from tests.processes import screen, until, viewer, x_server
from tests.remote import serving
from tests.replays import replaying
from tools.benchmarks import fleet_model

FOLDER = Path("docs/pictures")


def save(name, image):
    Image.fromarray(image).save(FOLDER / f"{name}.jpg", quality=90, subsampling=0)


def playground():
    """The README's moving picture: a bare hand sweeps the dominoes, a ray lifts the cube, and time is rewound."""
    with xrviewer.simulate("playground", eye_size=(960, 520), fov=80) as xr:
        pictures, cube = [], xr.body("/World/Cube").position

        def film(count, each_picture):
            for share in np.linspace(0, 1, count + 1)[1:]:
                each_picture(share * share * (3 - 2 * share))
                pictures.append(Image.fromarray(xr.eyes()[0]))

        def move(hand, end, count):
            start = hand.position
            film(count, lambda share: hand.move_to(start + share * (end - start), 6 / 90))

        xr.command("set", control="solid_hands", value=1)
        xr.head.position = (0.05, -1.15, 1.48)
        xr.head.look_at((0.05, 0, 1.02))
        xr.left.bare, xr.left.position, xr.right.position = True, (-0.3, -0.2, 1.0), (0.3, -0.7, 1.2)
        xr.left.point_at((0.2, -0.3, 0.95))
        xr.right.point_at(cube)
        xr.run(0.2)
        move(xr.left, np.array((-0.07, -0.27, 0.985)), 10)
        move(xr.left, np.array((-0.3, -0.42, 1.08)), 10)
        xr.right.squeeze = 1
        move(xr.right, np.array((0.27, -0.8, 1.29)), 10)
        move(xr.right, np.array((-0.17, -0.8, 1.26)), 8)
        xr.right.squeeze = 0
        move(xr.right, np.array((0.3, -0.7, 1.2)), 16)
        end = xr.status()["time"]
        film(20, lambda share: xr.command("seek", time=end + share * (0.2 - end)))
        pictures[0].save(FOLDER / "playground.webp", save_all=True, append_images=pictures[1:], duration=67, quality=70)


def review():
    with xrviewer.simulate("playground", eye_size=(1400, 760), fov=75) as xr:
        xr.left.tracked = xr.right.tracked = False
        xr.head.position = (0.05, -1.45, 1.55)
        xr.head.look_at((0.0, 0, 1.15))
        xr.command("measure", a="/World/Cube", b="/World/Tray")
        xr.command("measure", a=xr.body("/World/Cube").position, b=xr.body("/World/Globe").position)
        xr.command("note", text="The arm cannot reach this cabinet", path="/World/Cabinet")
        xr.command("show_reach", path="/World/Arm/Hand")
        xr.run(0.1)
        save("review", xr.eyes()[0])


def section():
    with xrviewer.simulate("playground", eye_size=(700, 520), fov=62) as xr:
        drawer = xr.body("/World/Drawer").position
        xr.left.tracked, xr.right.tracked, xr.head.position = False, False, (0.75, -1.3, 1.3)
        xr.head.look_at(drawer + (-0.1, 0, 0.12))
        xr.command("section", point=(0, 0.1, 0), normal=(0, -1, 0))
        cut = xr.eyes()[0]
        xr.command("section")
        xr.command("select", path="/World/Drawer")
        xr.command("x_ray")
        save("section", np.hstack([cut, xr.eyes()[0]]))


def examples():
    names = "basic_urdf", "cloth_hanging", "domino_spiral", "basic_joints"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "tools.examples", folder, *names], check=True)
        pairs = [np.asarray(Image.open(f"{folder}/{name}.png").resize((720, 360))) for name in names]
    save("examples", np.vstack([np.hstack(pairs[:2]), np.hstack(pairs[2:])]))


def panel():
    with xrviewer.simulate("playground", eye_size=(1200, 860), fov=80) as xr:
        xr.head.look_at(xr.head.position + (0, 1, -0.3))
        xr.left.menu = True
        xr.run(0.05)
        xr.command("select", path="/World/Arm")
        xr._loop.panel.tabs.tab = "Prims"
        xr.run(0.5)
        xr.right.position = xr.head.position + (0.22, 0.36, -0.27)
        xr.right.point_at(xr._loop.panel.position_of("Elbow", 0.75))
        xr.left.tracked = False
        xr.run(0.4)
        save("panel", xr.eyes()[0])


def teleoperation():
    with (
        tempfile.TemporaryDirectory() as folder,
        xrviewer.simulate("playground", eye_size=(1400, 760), fov=92, record=f"{folder}/demos.mcap") as xr,
    ):
        xr.head.position, xr.left.tracked = (0.62, -0.8, 1.4), False
        xr.head.look_at((0.0, 0, 1.3))
        xr._session.interactor.toggle_panel()
        xr.run(0.05)
        xr._loop.panel.tabs.tab = "Teleop"
        xr.head.look_at((0.36, 0, 1.1))
        xr.right.position = (0.85, -0.45, 1.4)
        xr.right.point_at((2, 0, 1))
        operator = Operator(xr, "Hand").squeeze()
        xr.command("select", path="/World/Die")
        xr.command("scatter", path="Die", distance=0.05, degrees=30)
        xr.command("episode", action="start")
        operator.pick_up(operators.playground(folder))
        operator.move((0.06, 0, 0.03), speed=1)
        save("teleoperation", xr.eyes()[0])


def gizmos():
    with xrviewer.simulate("playground", eye_size=(1400, 760), fov=70) as xr:
        xr.left.tracked = xr.right.tracked = False
        xr.head.position = (0.27, -1.2, 1.5)
        xr.head.look_at((0.3, 0, 1.03))
        for kind, scale in (("contacts", 1), ("joints", 1), ("shapes", 0.5)):
            xr.command("gizmo", kind=kind, mode="selected" if kind == "shapes" else "all", scale=scale)
        xr.command("select", path="/World/Arm")
        xr.run(0.4)
        save("gizmos", xr.eyes()[0])


def overview(scene):
    with xrviewer.simulate(scene, eye_size=(1400, 700), fov=92) as xr:
        xr.left.tracked = xr.right.tracked = False
        xr.command("overview")
        xr.head.look_at((0, -3 if scene == "robot-cells" else 0, 0))
        xr.run(0.1)
        save(f"overview-{scene}", xr.eyes()[0])


def ranking():
    waving = fleet_model.Waving(model := fleet_model.build("anymal", 144))
    rewards = np.random.default_rng(0).normal(5, 1, model.world_count)
    with xrviewer.ViewerXR(headset="scripted", eye_size=(1400, 800)) as script:
        script.set_model(model)
        script.set_world_offsets(fleet_model.SPACING)
        script.xr.left.tracked = script.xr.right.tracked = False
        for frame in range(3):
            script.begin_frame(5.0 * frame)
            script.log_state(waving.state)
            xrviewer.log_value("reward", rewards, per="world")
            script.end_frame()
            waving.state.body_q.numpy()[model.body_count // model.world_count * 100] = np.nan
        script.xr.command("rank", value="reward")
        save("ranking", script.xr.eyes()[0])


def people():
    with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
        os.environ["XRVIEWER_SOCKETS"] = folder
        cleanup.enter_context(serving(Path(folder), "playground", "bench"))
        ada, bo, xr = (
            cleanup.enter_context(xrviewer.attach("bench", person=name, eye_size=(1400, 760), hands=name == "Ada"))
            for name in ("Ada", "Bo", "Cy")
        )
        xr.head.position, xr.left.tracked, xr.right.tracked = (0, -1.5, 1.55), False, False
        xr.head.look_at((0, 0, 1.25))
        for other, x in ((ada, -0.5), (bo, 0.55)):
            other.head.position, other.left.position = (x, -0.55, 1.55), (x - 0.2, -0.5, 1.15)
            other.head.look_at((-0.1, -0.5, 1.35))
        grab(ada, "/World/Cube")
        ada.right.move_to((-0.1, -0.3, 1.3), 0.6)
        bo.right.position = (0.6, -0.6, 1.2)
        bo.right.point_at(ada.right.position)
        for each in (ada, bo, xr):
            each.run(2)
        save("people", xr.eyes()[0])


def comparison():
    """It needs XRVIEWER_CASES, as the tests of real .ovd files do."""
    cases = Path(os.environ["XRVIEWER_CASES"], "ovd")
    with tempfile.TemporaryDirectory() as folder:
        with xrviewer.simulate(cases / "falling.usda", record=f"{folder}/newton.mcap") as xr:
            xr.run(2)
        with replaying(cases / "falling.ovd", (1400, 500), against=f"{folder}/newton.mcap") as xr:
            xr.left.tracked = xr.right.tracked = False
            xr.head.position = (0.9, -2.4, 1.2)
            xr.head.look_at((0.9, 0, 0.2))
            xr.command("seek", time=1.2)
            save("comparison", xr.eyes(overlays=False)[0])


def mirror():
    with tempfile.TemporaryDirectory() as folder, x_server("1312x720") as display:
        environment = os.environ | {"DISPLAY": display, "XDG_CONFIG_HOME": folder}
        with viewer(Path(folder), "playground", "--eye-size", "960x720", environment=environment) as view:
            until(lambda: view.physics, "physics")
            for step in (
                "mousemove 228 45",
                "click 1",
                "mousemove 842 376",
                "mousedown 1",
                "mousemove 930 300",
                "sleep 6",
            ):
                subprocess.run(["xdotool", *step.split()], env=environment, check=True)
                time.sleep(1.5)
            save("mirror", screen(display))


def overviews():
    overview("partitions")
    overview("robot-cells")


if __name__ == "__main__":
    makers = playground, review, section, panel, teleoperation, gizmos, overviews, ranking, people, comparison
    for make in (*makers, mirror, examples):
        if make.__name__ in sys.argv[1:] or not sys.argv[1:]:
            make()
