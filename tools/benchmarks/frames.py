"""Frame times at the default quality, GPU work included, while a hand drags a body. Arguments choose the scenes."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from xrviewer.interactions.board import Board

from . import stages
from .probe import FRAME, spread, tell

_SETTLING = 270  # Frames.


def dragging(probe, body, quality="Auto", panel=False, drags=True, frames=900):
    session = probe.session
    session.command("set", control="quality", value=quality)
    yield from probe.until_ready()
    yield from probe.take_hold(body)
    if panel:
        # Off to one side, and clear of both rays.
        session.interactor.board = Board.in_front_of(session.interactor.head.moved(np.array([-0.35, 0.25, 0])))
    probe.right.squeeze *= drags
    yield from probe.drag(_SETTLING)
    first, time, qualities = len(probe.frames), session.status.time, set()
    for _ in probe.drag(frames):
        qualities.add(str(probe.loop.quality))
        yield
    assert bool(probe.right.held) == bool(body and drags)
    assert all(hand.hover for hand in session.interactor.hands[: 2 - drags]) or not panel, "a ray met nothing"
    found = probe.timings(first)
    pace = (session.status.time - time) / (probe.frames[-1][0] - probe.frames[first - 1][0])
    found |= {
        "quality": " and ".join(sorted(qualities)),
        "pace": pace,
        "device": session.status.device,
        "memory": probe.memory(),
    }
    return found | {"latency": (yield from _latency(probe)) if probe.right.held else []}


def _latency(probe):
    """How many frames after the hand jumps the body is first drawn elsewhere."""
    world, counts = probe.session.world, []
    body = world.replica.body_index[probe.right.held]
    probe.right.position = probe.right.position + (0, 0, 0.3)
    for step in (0.05, -0.05) * 4:
        yield from range(round(0.3 / FRAME))
        before, frames = world.body_pose(body).position, 0
        probe.right.position = probe.right.position + (0, 0, step)
        while np.linalg.norm(world.body_pose(body).position - before) < 0.002:
            frames += 1
            yield
        counts.append(frames)
    return counts


def scenes(folder):
    """By name, the scene and the body to drag."""
    found = {name: (name, body) for name, body in stages.CARRIED.items()}
    found |= {f"{count}-boxes": (stages.boxes(folder, count), stages.front_box(count)) for count in (1000, 10_000)}
    instancer = sorted(Path(os.environ.get("XRVIEWER_CORPUS", "")).glob("instancer_scene/scenes/*.usd*"))
    return found | ({"instancer_scene": (instancer[0], None)} if instancer else {})


def describe(found):
    physics = f"physics on {found['device']} at {found['pace']:.3f} x" if found["device"] else "no physics"
    latency = f"  hand to picture {min(found['latency'])} to {max(found['latency'])} frames" if found["latency"] else ""
    return (
        f"{spread(found['work'])}  {found['quality']}  CPU {1e3 * np.median(found['cpu']):.2f} ms  {physics}{latency}"
        f"  {sum(found['memory']):.0f} MB"
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name, (scene, body) in scenes(Path(folder)).items():
            if name in sys.argv[1:] or not sys.argv[1:]:
                print(f"{name:>16} {describe(tell(dragging, scene, body=body))}", flush=True)


if __name__ == "__main__":
    main()
