"""What a simulated frame costs with each solver while a hand carries a body. Arguments name the devices."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import xrviewer

from . import stages

_CARRIED = {"playground": "/World/Cube", "robot-cells": "/World/envs/env_0/Block"}


def measure(scene, device):
    with xrviewer.simulate(scene, device=device) as xr:
        path = _CARRIED.get(scene, "/Box3")
        controls = {control["name"]: control for control in xr.status()["controls"]}
        playback, costs = xr._source.stage.playback, []
        step = playback.step

        def timed(*arguments, **keywords):
            start, result = time.perf_counter(), step(*arguments, **keywords)
            costs.append(time.perf_counter() - start)
            return result

        playback.step = timed
        for solver in controls["solver"]["choices"][: 1 if xr.status()["body_count"] > 500 else 2]:
            xr.command("set", control="solver", value=solver)
            xr.right.squeeze = 0
            xr.command("reset")
            xr.right.position, xr.right.squeeze = xr.body(path).position, 1
            xr.run(0.1)
            costs.clear()
            xr.right.move_to(xr.right.position + (0, 0, 0.5), 1)
            miss = np.linalg.norm(xr.body(path).position - xr.right.position)
            p50, p99 = 1e3 * np.percentile(costs, [50, 99])
            setting = f"{xr.status()['device']} {solver} x{controls['substeps']['value']}"
            print(
                f"{Path(scene).stem:>12} {setting:>16} p50 {p50:6.1f} ms  p99 {p99:6.1f} ms  "
                f"{1e3 * miss:.1f} mm from the hand",
                flush=True,
            )


def main():
    with tempfile.TemporaryDirectory() as folder:
        for device in sys.argv[1:] or ["cpu"]:
            counts = (200, 1000) if device == "cpu" else (200, 1000, 10_000)
            for scene in (*_CARRIED, *(stages.boxes(Path(folder), count) for count in counts)):
                measure(scene, device)


if __name__ == "__main__":
    main()
