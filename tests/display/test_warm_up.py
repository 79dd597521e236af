"""What a live display draws before its first frame."""

import numpy as np
import pytest

from tests.stages import BOX, FLOOR
from xrviewer.display import warm_up
from xrviewer.display.renderers.gl.renderer import GLRenderer


@pytest.mark.parametrize("shading", ["forward", "visibility-buffer"])
def test_it_draws_a_cube_with_a_glow_and_leaves_no_trace_in_the_scenes_picture(stand_in, monkeypatch, shading):
    monkeypatch.setenv("XRVIEWER_SHADING", shading)
    monkeypatch.setattr(warm_up, "is_software", lambda: False)
    xr, glows, highlight = stand_in(FLOOR, BOX, eye_size=(48, 48)), [], GLRenderer.highlight
    before = xr.eyes()
    monkeypatch.setattr(GLRenderer, "highlight", lambda *arguments: glows.append(highlight(*arguments)))
    warm_up.warm_up(xr._loop)
    assert xr._loop.drawer.pipeline._geometry.triangles_drawn(1) == 12 and len(glows) == 1
    assert np.array_equal(xr.eyes(), before)
