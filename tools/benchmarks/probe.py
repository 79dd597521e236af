"""Runs the two-process product at a headset's resolution, with a story that works the simulated headset.

A story is a generator function. It is given the `Probe`, is resumed once a frame, and returns its findings.
"""

import importlib
import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

EYE_SIZE = tuple(map(int, os.environ.get("XRVIEWER_BENCH_EYE_SIZE", "2064x2208").split("x")))
FRAME = 1 / 90


def tell(story, scene, /, *, environment=(), view=(), **arguments):
    """In a fresh process. `view` has options for `xrviewer.view`."""
    name = f"{sys.modules[story.__module__].__spec__.name}:{story.__name__}"
    request = json.dumps([name, str(scene), dict(view), arguments, time.time()])
    command = [sys.executable, "-m", __spec__.name, request]
    result = subprocess.run(command, stdout=subprocess.PIPE, env=os.environ | dict(environment), check=True)
    return json.loads(result.stdout.splitlines()[-1])


def spread(seconds):
    return "p50 {:5.2f} ms  p99 {:5.2f} ms".format(*1e3 * np.percentile(seconds, [50, 99]))


def resident(process="self"):
    """A process's resident memory [MB]."""
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


class Probe:
    def __init__(self, loop, launched):
        from xrviewer.api.scripted_input import Hand, Head  # noqa: PLC0415
        from xrviewer.shared.geometry.spatial import Pose  # noqa: PLC0415
        from xrviewer.shared.protocol.input import Side  # noqa: PLC0415  Only the product's own process loads it.

        self.loop, self.session, self.launched = loop, loop.session, launched
        headset = self.session.headset
        self.head = Head(self.session, headset)
        self.left, self.right = (Hand(self.session, headset, side, Pose(), lambda _: None, bare=False) for side in Side)
        self.left.tracked = self.right.tracked = False
        self.frames = []
        """When each was due and when the GPU had finished it, and the frame thread's CPU time for it [s]."""
        wait, submit = headset.wait, headset.submit

        def waited():
            wait()
            self._began = time.thread_time()

        def submitted(presentation):
            cpu = time.thread_time() - self._began  # Before the wait for the GPU, in which a driver spins.
            submit(presentation)
            self.frames.append((headset._now, time.perf_counter(), cpu))

        headset.wait, headset.submit = waited, submitted

    def until(self, condition):
        while not condition():
            assert self.session.client.status.phase != "blocked", self.session.client.status.reason
            yield

    def until_ready(self):
        """The whole scene shows, and physics runs if it has any."""
        status = lambda: self.session.client.status  # noqa: E731
        yield from self.until(
            lambda: self.loop.drawer.shows_whole_scene and status().stage_generation and not status().phase.is_pending
        )

    def take_hold(self, path):
        """Both hands are before the head. The right one grabs along its ray, if there is a body to grab."""
        scene_view, scale = self.session.scene_view, self.session.interactor.rig.scale
        target = (
            scene_view.body_pose(scene_view.replica.body_index[path]).position
            if path
            else self.head._world.apply(np.array([0, -1, -3]))
        )
        for hand, x in ((self.left, -0.2), (self.right, 0.2)):
            hand.tracked, hand.position = True, self.head._world.apply(scale * np.array([x, -0.3, -0.3]))
            hand.point_at(target + (x - 0.2, 0, 0))
        yield
        self.right.squeeze = float(bool(path))
        yield
        yield
        assert self.right.held or not path, "the hand missed"

    def drag(self, frames):
        """The right hand goes round in a circle, and the head sways."""
        hand, head, scale = self.right.position, self.head.position, self.session.interactor.rig.scale
        for frame in range(frames):
            angle = 2 * math.pi * (frame + 9) / 180
            if frame % 9 == 0:
                offset = 0.15 * scale * np.array([math.sin(angle), 0, 1 - math.cos(angle)])
                self.right.move_to(hand + offset, 9 * FRAME)
            self.head.position = head + (0.05 * scale * math.sin(angle), 0, 0)
            yield

    def timings(self, since=0):
        due, done, cpu = np.array(self.frames[since:]).T
        return {
            "work": (done - due).tolist(),
            "cpu": cpu.tolist(),
            # A frame that takes three periods has cost the headset three, even if it is the last.
            "on_time": float(np.sum(done - due <= FRAME) / max(math.ceil((done[-1] - due[0]) / FRAME), len(due))),
            "quality": str(self.loop.drawer.quality),
        }

    def save_picture(self, path):
        """Of the left eye."""
        headset = self.session.headset
        self.loop.drawer.paint_eyes(headset.eyes, target := headset.acquire(1.0))
        Image.fromarray(np.hsplit(target.read(), 2)[0]).save(path)

    def memory(self):
        """Resident, of both processes [MB]."""
        return [resident(), resident(self.session.client.connection._child._process.pid)]


def attach_story(story, arguments, launched, deliver=print):
    """Has the display that this process will run tell a story, and pass its findings to `deliver` as JSON."""
    from xrviewer.display import showing  # noqa: PLC0415  Only the product's own process loads it.

    class Telling(showing.RunOutputs):
        def __init__(self, loop, *others):
            super().__init__(loop, *others)
            self._probe = Probe(loop, launched)
            self._story = story(self._probe, **arguments)

        def before_input(self):
            probe, start = self._probe, time.thread_time()
            try:
                next(self._story)
            except StopIteration as end:
                deliver(json.dumps(end.value))
                self.is_ending = True
            probe.session.headset.devices = [probe.left._device(FRAME), probe.right._device(FRAME)]
            probe._began += time.thread_time() - start  # The story is no part of the product.

    showing.RunOutputs = Telling


def main():
    name, scene, view, arguments, launched = json.loads(sys.argv[1])
    from xrviewer.api import viewing  # noqa: PLC0415

    def connect(options, real=viewing.ChildConnection):
        source = real(options)  # As in the product, the source is started before the display is imported.
        story = getattr(importlib.import_module(name.partition(":")[0]), name.partition(":")[2])
        attach_story(story, arguments, launched)
        return source

    with patch.object(viewing, "ChildConnection", connect):
        viewing.view(scene, **{"headset": "simulated", "renderer": "gl", "mirror": False, "eye_size": EYE_SIZE} | view)


if __name__ == "__main__":
    main()
