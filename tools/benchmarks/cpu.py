"""The frame thread's CPU time with 10,000 bodies and a panel open."""

import tempfile
from pathlib import Path

from . import stages
from .frames import dragging
from .probe import spread, tell


def main():
    with tempfile.TemporaryDirectory() as folder:
        scene, body = stages.boxes(Path(folder), 10_000), stages.front_box(10_000)
        for name, drags in (("both rays", False), ("a ray and a drag", True)):
            print(f"{name:>16} {spread(tell(dragging, scene, body=body, panel=True, drags=drags)['cpu'])}", flush=True)


if __name__ == "__main__":
    main()
