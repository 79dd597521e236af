"""How load time and memory grow: from the file to a first picture, both halves in one fresh process."""

import subprocess
import sys
import tempfile
from pathlib import Path

from . import stages

_MEASURE = """
import re, sys, time, xrviewer.api.lock_step
simulate, start = xrviewer.simulate, time.perf_counter()
xr = simulate(sys.argv[1], eye_size=(32, 32))
read = time.perf_counter() - start
xr.eyes()
peak = int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024
print(read, time.perf_counter() - start, peak)
"""


def measure(path):
    output = subprocess.run(
        [sys.executable, "-c", _MEASURE, path], stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    read, seconds, megabytes = map(float, output.split())
    print(f"{path.stem:>20} {seconds:6.1f} s {megabytes:6.0f} MB, read in {read:.1f} s", flush=True)
    return seconds, megabytes


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for make, size in (
            (lambda n: stages.boxes(folder, n, physics=False), 10_000),
            (lambda n: stages.terrain(folder, n), 1_000_000),
        ):
            small, large = measure(make(size)), measure(make(10 * size))
            print(f"{'growth':>20} {large[0] / small[0]:6.1f} x {large[1] / small[1]:6.1f} x")


if __name__ == "__main__":
    main()
