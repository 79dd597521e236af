"""Our whole frame with 4x MSAA and physics running, beside Newton's ViewerGL drawing the same two views and no more."""

import math
import tempfile
import time
from pathlib import Path

import numpy as np

from . import stages
from .frames import dragging
from .probe import EYE_SIZE, spread, tell


def viewer_gl(count):
    import pyglet  # noqa: PLC0415

    pyglet.options["headless"] = True
    from xrviewer.physics.runtime import newton, wp  # noqa: PLC0415

    builder = newton.ModelBuilder()
    builder.add_ground_plane()
    for at in stages.box_positions(count):
        builder.add_shape_box(builder.add_body(xform=wp.transform(at, wp.quat_identity())), hx=0.1, hy=0.1, hz=0.1)
    viewer = newton.viewer.ViewerGL(*EYE_SIZE, headless=True)
    viewer.set_model(model := builder.finalize())
    viewer.camera.fov = 2 * math.degrees(math.atan(EYE_SIZE[1] / EYE_SIZE[0]))
    state, times = model.state(), []
    for frame in range(35):
        start = time.perf_counter()
        viewer.begin_frame(frame / 90)
        viewer.log_state(state)
        for x in (-0.0315, 0.0315):
            viewer.set_camera(wp.vec3(x, -2, 1.7), pitch=-20, yaw=90)
            viewer.end_frame()
        pyglet.gl.glFinish()
        times.append(time.perf_counter() - start)
    viewer.close()
    return times[5:]


def main():
    with tempfile.TemporaryDirectory() as folder:
        for count in (1000, 10_000):
            scene, body = stages.boxes(Path(folder), count), stages.front_box(count)
            ours, theirs = tell(dragging, scene, body=body, quality="4x MSAA", frames=300)["work"], viewer_gl(count)
            share = np.median(ours) / np.median(theirs)
            print(f"{count:>6} boxes  ours {spread(ours)}  ViewerGL {spread(theirs)}  share {share:.3f}", flush=True)


if __name__ == "__main__":
    main()
