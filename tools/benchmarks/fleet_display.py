"""The display of the fleet benchmark. It is the product's own, and a story times its two views."""

import os
import time
from pathlib import Path

import numpy as np

from xrviewer.display import __main__ as display
from xrviewer.display.interactions.panel_quad import PanelQuad

from .probe import attach_story, resident

FINDINGS = "XRVIEWER_BENCH_FINDINGS"
"""The variable that names the file for the findings. A picture of each view goes beside it."""
_FRAMES = int(os.environ.get("XRVIEWER_BENCH_FRAMES", 600))


def touring(probe):
    session = probe.session
    yield from probe.until(lambda: len(session.scene_view.replica.instances.mesh))
    yield
    yield from probe.until(lambda: probe.loop.drawer.shows_whole_scene)
    found = {"worst_arriving": max(probe.timings(1)["work"]), "shown_at": time.time(), "views": {}}
    if session.scene_view.partitions:
        found["views"]["overview"] = yield from _measure(probe, "overview")
        _walk_to_the_middle(session)
    found["views"]["life size"] = yield from _measure(probe, "life-size")
    return found | {"memory": resident()}


def _walk_to_the_middle(session):
    offsets = session.scene_view.layout.offsets[:-1]
    middle = np.linalg.norm(offsets - offsets.mean(axis=0), axis=1).argmin()
    session.client.command("walk", partition=session.scene_view.partitions[middle])


def _measure(probe, name):
    """Both rays sweep the crowd, and a panel is open to one side."""
    interactor, drawer = probe.session.interactor, probe.loop.drawer
    yield
    interactor.panel_quad = PanelQuad.in_front_of(interactor.head.moved(np.array([-0.35, 0.25, 0])))
    yield from probe.take_hold(None)
    for hand in (probe.left, probe.right):
        hand.point_at(probe.head._world.apply(np.array([0.1, 0, -1]) * np.linalg.norm(probe.head.position[2:]) * 2))
    yield from probe.drag(_FRAMES // 3)
    first, qualities, hovers = len(probe.frames), set(), []
    for _ in probe.drag(_FRAMES):
        qualities.add(str(drawer.quality))
        hovers.append(any(hand.hover for hand in interactor.hands))
        yield
    assert any(hovers), "no ray met anything"
    head = interactor.world_head
    found = probe.timings(first) | {
        "quality": " and ".join(sorted(qualities)),
        "triangles": drawer.pipeline.triangles_drawn(),
        "head": [head.position.tolist(), head.forward.tolist()],
    }
    probe.save_picture(Path(os.environ[FINDINGS]).with_suffix(f".{name}.jpg"))
    return found


if __name__ == "__main__":
    attach_story(touring, {}, time.time(), Path(os.environ[FINDINGS]).write_text)
    display.main()
