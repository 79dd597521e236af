"""The visibility buffer, which every GPU takes, drawing into a real runtime's images."""

import numpy as np

from tests.display.headsets.monado import in_monados_root, monado
from tests.display.headsets.test_faults import seen_the_controls  # noqa: F401
from tests.display.headsets.test_monado import ROOM, showing
from tests.processes import screen, until, viewer
from tests.stages import RED, placed, prim

# The link "quality" names the samples and the scale. The file "drawn" says how each frame was drawn.
STEERED = """
import os, pathlib
from xrviewer.cli import app
from xrviewer.display.quality import AdaptiveQuality, Quality
from xrviewer.display.renderers.gl.visibility_buffer import VisibilityBuffer
from xrviewer.display.renderers.gl.renderer import GLRenderer
def quality(_):
    samples, scale = os.readlink("quality").split()
    return Quality(int(samples), float(scale))
AdaptiveQuality.quality = property(quality)
def defer(*arguments, real=VisibilityBuffer.draw):
    global way
    way = "visibility-buffer"
    real(*arguments)
def draw(renderer, request, target, samples, real=GLRenderer.draw):
    global way
    way = "forward"
    real(renderer, request, target, samples)
    with open("drawn", "a") as drawn:
        print(way, target.samples, target.size[0], file=drawn)
VisibilityBuffer.draw, GLRenderer.draw = defer, draw
app.main()
"""
# From the room's own camera, the poster's edge is 0.001 px from a column of samples, where rasterisers may differ.
CAMERA = prim("Camera", "Camera", placed((0.005, -2, 1.6), (90, 0, 0)))
QUALITIES = ((4, 1.0), (0, 1.0), (0, 0.5))
"""With MSAA a resolve fills the runtime's image. Without, the compute shader's own image is copied into it."""


def pictures(service, folder, scene, shading):
    """What the compositor shows at each quality."""

    def choose(samples, scale):
        (folder / "next").symlink_to(f"{samples} {scale}")
        (folder / "next").replace(folder / "quality")

    choose(*QUALITIES[0])
    environment = service.environment | {"XRVIEWER_SHADING": shading, "PYOPENGL_ERROR_CHECKING": "1"}
    with viewer(folder, scene, "--no-mirror", environment=environment, program=("-c", STEERED)) as view:
        until(lambda: view.physics and view.physics["frame"] > 90, "the box to come to rest")
        until(showing(service, RED), "the scene", 60)
        for samples, scale in QUALITIES:
            choose(samples, scale)
            line = f"{shading} {samples} {480 * scale:.0f}\n"
            until(lambda line=line: view.physics and (folder / "drawn").read_text().count(line) > 8, line, 120)
            yield screen(service.display).astype(int)
        view.interrupt()
    until(lambda: not showing(service, RED)(), "the picture to go", 30)


@in_monados_root
def test_the_compositor_shows_the_same_from_the_visibility_buffer_as_from_forward_shading(stage, tmp_path):
    with monado(tmp_path) as service:
        forward, visibility_buffer = (
            np.array(list(pictures(service, tmp_path, stage(CAMERA, *ROOM[1:]), each)))
            for each in ("forward", "visibility-buffer")
        )
        service.assert_valid()
    assert all(picture.std() > 10 for picture in visibility_buffer), "none is blank"
    assert ((np.abs(forward - visibility_buffer).max(axis=3) > 3).mean(axis=(1, 2)) < 0.002).all()
    assert (np.abs(np.diff(visibility_buffer, axis=0)).max(axis=(1, 2, 3)) > 30).all(), (
        "each quality has reached the compositor"
    )
