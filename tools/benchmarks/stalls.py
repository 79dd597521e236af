"""The share of frames that are on time while the source is busy. `start cold` has it for compiling."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from . import stages
from .probe import EYE_SIZE, spread, tell

_HOOK = """
import time
def hook(*_):
    end = time.perf_counter() + 0.1
    while time.perf_counter() < end: pass
"""
_SCRIPT = """
import time, xrviewer
from tests.source.script.scripts import Script, box_model
viewer = xrviewer.ViewerXR(headset="simulated", mirror=False, eye_size={size}, num_frames=100, report={report!r})
script = Script(viewer, box_model(worlds=16, at=5))
while viewer.is_running():
    end = time.perf_counter() + 0.2
    while time.perf_counter() < end: pass
    script.run()
"""


def opening(probe, scene):
    yield from probe.until_ready()
    yield from range(180)
    first, generation = len(probe.frames), probe.session.client.status.stage_generation
    probe.session.client.command("open", scene=scene)
    yield from probe.until(lambda: probe.session.scene_view.replica.scene.generation > generation)
    yield
    yield from probe.until_ready()
    loading = probe.timings(first)
    yield from range(90)
    first = len(probe.frames)
    yield from range(270)
    return {"loading": loading, "then showing": probe.timings(first)}


def crawling(probe):
    yield from probe.until_ready()
    yield from probe.take_hold(stages.CARRIED["playground"])
    first = len(probe.frames)
    yield from probe.drag(900)
    return probe.timings(first)


def main():
    def show(name, found):
        figures = f"{found['on_time']:.1%} of {len(found['work'])} frames on time  {spread(found['work'])}"
        print(f"{name:>33} {figures}  worst {1e3 * max(found['work']):.0f} ms  {found['quality']}", flush=True)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        large = {
            "100,000 prims": stages.boxes(folder, 100_000, physics=False),
            "10,000,000 triangles": stages.terrain(folder, 10**7),
        }
        for title, scene in large.items():
            for part, found in tell(opening, "playground", scene=str(scene)).items():
                show(f"{part} {title}", found)
        (folder / "slow.py").write_text(_HOOK)
        show(
            "physics at 100 ms a step",
            tell(crawling, "playground", view={"control_hook": f"{folder / 'slow.py'}:hook"}),
        )
        script = _SCRIPT.format(size=EYE_SIZE, report=str(folder / "report.json"))
        subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)
        report = json.loads((folder / "report.json").read_text())
        interval = "between frames p50 {p50:.2f} ms  p99 {p99:.2f} ms".format(**report["frame_interval_ms"])
        print("        a script at 200 ms a step {on_time:.1%} of {frames} frames on time ".format(**report), interval)


if __name__ == "__main__":
    main()
