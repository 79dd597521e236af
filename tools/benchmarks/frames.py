"""Frame times of the two-process product with a simulated headset, GPU work included. An argument sets the eye size."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from . import stages

_FRAMES = 1800


def main():
    size = sys.argv[1] if len(sys.argv) > 1 else "2064x2208"
    with tempfile.TemporaryDirectory() as name:
        report = Path(name) / "report.json"
        for scene in ("playground", "robot-cells", stages.boxes(Path(name), 1000)):
            options = f"--headset simulated --no-mirror --eye-size {size} --frames {_FRAMES}".split()
            subprocess.run(
                [sys.executable, "-m", "xrviewer", "view", scene, *options, "--report", report],
                check=True,
                stdout=subprocess.DEVNULL,
            )
            found = json.loads(report.read_text())
            work, pace = found["frame_work_ms"], found["telemetry"][0]["value"]
            physics = f"physics {found['phase']} on {found['device']} at {pace:.2f} x real time"
            print(f"{Path(scene).stem:>12} p50 {work['p50']:.1f} ms  p99 {work['p99']:.1f} ms  {physics}", flush=True)


if __name__ == "__main__":
    main()
