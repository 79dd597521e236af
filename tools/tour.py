"""Picks a cube off the playground's bench, teleports with it, and saves what both eyes see."""

from pathlib import Path

import numpy as np
from PIL import Image

import xrviewer

CUBE = "/World/Cube"


def main():
    print("Starting physics. A first run compiles kernels, which takes a minute or two.", flush=True)
    with xrviewer.simulate("playground", eye_size=(800, 700), fov=80) as xr:
        xr.right.position = (0.22, -0.95, 1.3)
        xr.right.point_at(xr.body(CUBE).position)
        xr.right.squeeze = 1.0
        xr.run(0.2)
        xr.right.move_to((0.22, -0.95, 1.5), seconds=0.5)
        xr.run(0.2)
        print(f"Holding {xr.right.held}, {xr.body(CUBE).position[2]:.2f} m up.")

        xr.left.position = (-0.15, -1.3, 1.2)
        xr.left.point_at((-0.2, -1.7, 0))
        xr.left.stick = (0, 1)
        xr.run(0.2)
        xr.left.stick = (0, 0)
        xr.run(0.4)
        print("Teleported to ({:.2f}, {:.2f}), and it came along.".format(*xr.head.position[:2]))

        path = Path("xrviewer-tour.png").absolute()
        Image.fromarray(np.hstack(xr.eyes())).save(path)
        print(f"Saved both eyes in {path}")


if __name__ == "__main__":
    main()
