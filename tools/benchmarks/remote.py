"""A served fleet, attached to through a real sshd over 50 Mbit/s, with a round trip of 80 ms and 20 ms of jitter.

    tools/bench remote [anymal|g1] [COUNT]

The script shows 60 frames a second, and a dot at the user's right hand, which times the way from hand to picture.
"""

import itertools
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import xrviewer
from tests import remote

from .probe import EYE_SIZE, spread

_RATE, _SECONDS, _LINK = 60, 10, (0.08, 0.02, 50e6)


def script(robot, count):
    from . import fleet_model  # noqa: PLC0415  The display needs no Newton.

    waving, costs = fleet_model.Waving(model := fleet_model.build(robot, int(count))), []
    states, rewards = [model.state() for _ in range(12)], np.zeros(model.world_count)
    for state in states:  # Played to and fro, they leave the cores to the link and the display.
        waving.step()
        state.assign(waving.state)
    viewer = xrviewer.ViewerXR(serve="fleet", realtime=False)
    viewer.set_model(model)
    viewer.set_world_offsets(fleet_model.SPACING)

    def show(frame, state):
        start = time.perf_counter()
        viewer.apply_forces(state)
        viewer.begin_frame(frame / _RATE)
        viewer.log_state(state)
        xrviewer.log_value("reward", rewards, per="world")
        if viewer.right:
            viewer.log_points("hand", viewer.right.position[None], 0.02)
        viewer.end_frame()
        return time.perf_counter() - start

    # A core that has just slept has cold caches, which a script that trains at full speed does not pay for.
    unpaced, due = np.median([show(0, states[0]) for _ in range(100)]), time.perf_counter()
    for frame, state in enumerate(itertools.cycle(states + states[-2:0:-1])):
        costs.append(show(frame, state))
        if frame % (2 * _RATE) == 0 and frame:
            cost = f"{1e3 * np.median(costs[-_RATE:]):.3f} ms"
            print(f"attended: {cost}" if viewer.right else f"alone: {cost}, or {1e3 * unpaced:.3f} ms with no sleep")
        due = max(due + 1 / _RATE, time.perf_counter() - 0.05)
        time.sleep(max(due - time.perf_counter(), 0))


def update_rates(xr):
    """How often each world's poses come [Hz], and the bytes that come in a second."""
    decoder, counts = xr._link._decoder, np.zeros(len(xr._session.scene_view.partitions) + 1)
    decode, before = decoder.decode, xr._link.bytes_received

    def counting(message):
        if (worlds := getattr(message, "worlds", None)) is not None:
            counts[worlds] += 1
        return decode(message)

    decoder.decode = counting
    xr.run(_SECONDS)
    return counts[:-1] / _SECONDS, (xr._link.bytes_received - before) / _SECONDS


def delays(xr):
    """The time from a jump of the hand until the dot is past halfway, in the scene as a live display poses it [s]."""
    replica = xr._session.scene_view.replica
    for sign in (1, -1) * 15:
        target, start = xr.right.position[2] + 0.2 * sign, time.perf_counter()
        xr.right.position += (0, 0, 0.2 * sign)
        while True:
            xr._frame()
            replica.pose_at(time.perf_counter())
            if abs(replica.dynamic_geometry["hand"].balls[0, 2] - target) < 0.1:
                break
        yield time.perf_counter() - start
        xr.run(0.2)


def remote_xrviewer():
    return f"PYTHONPATH={shlex.quote(os.environ['PYTHONPATH'])} {remote.XRVIEWER}"


def attach_command(ssh):
    """From launch to exit, for one frame of the whole scene, with nothing in any cache."""
    options = "--headset", "simulated", "--no-mirror", "--eye-size", "{}x{}".format(*EYE_SIZE), "--frames", "1"
    command = "xrviewer", "attach", "server:fleet", "--ssh", ssh, "--remote-xrviewer", remote_xrviewer(), *options
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", *command], env=os.environ | {"XDG_CACHE_HOME": cache}, check=True)
        print(f"  xrviewer attach: it has shown the scene and ended after {time.perf_counter() - start:.1f} s")


def visit(ssh, title):
    """A scripted person, who unlike the command compiles no shader and uploads nothing until the scene is there."""
    start = time.perf_counter()
    xr = xrviewer.attach("server:fleet", ssh=ssh, remote_xrviewer=remote_xrviewer(), eye_size=(64, 64))
    print(f"  {title}: the scene is there after {time.perf_counter() - start:.1f} s", end="")
    print(f" and {xr._link.bytes_received / 1e6:.1f} MB", end="")
    xr.eyes()
    print(f", and drawn after {time.perf_counter() - start:.1f} s", flush=True)
    return xr


def measure(sshd):
    attach_command(sshd.ssh(*_LINK))
    visit(sshd.ssh(*_LINK), "first attach").close()
    with visit(sshd.ssh(*_LINK), "second attach") as xr:
        xr._link.wants_physics_state, view = False, xr._session.scene_view
        offsets = view.layout.offsets[:-1]
        xr.command("walk", partition=view.partitions[np.linalg.norm(offsets - offsets.mean(0), axis=1).argmin()])
        xr.run(5)
        rates, bytes_a_second = update_rates(xr)
        distances = np.linalg.norm((offsets - xr.head.position)[:, :2], axis=1)
        for near, far in itertools.pairwise((0, 7.5, 15, 30, 1000)):
            if len(some := rates[(near <= distances) & (distances < far)]):
                print(f"  {near} to {far} m: median {np.median(some):.1f} Hz, least {some.min():.1f} Hz")
        print(f"  {bytes_a_second / 1e6:.2f} MB a second; hand to picture {spread(list(delays(xr)))}")


def main(robot="anymal", count="4096"):
    with tempfile.TemporaryDirectory() as name:
        folder, code = Path(name), f"from {__spec__.name} import script; script({robot!r}, {count})"
        os.environ |= {"XRVIEWER_SOCKETS": name, "PYTHONPATH": os.pathsep.join(sys.path)}
        with remote.sshd(folder) as sshd, remote.python_server(folder, "-c", code, ready="alone") as server:
            print(f"{count} of {robot}\n  the script pays a frame, {server.output.splitlines()[-1]}")
            os.environ["XDG_CACHE_HOME"] = name
            try:
                measure(sshd)
            except Exception as error:
                error.add_note(f"The server said:\n{server.output}sshd said:\n{(folder / 'sshd.log').read_text()}")
                raise
            print(f"  the script pays a frame, {server.output.splitlines()[-1]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
