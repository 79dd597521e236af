"""Which way of shading the GL renderer takes."""

import pytest
from OpenGL import GL

from tests.stages import FLOOR
from xrviewer import GraphicsError
from xrviewer.display.renderers.gl.renderer import GLRenderer
from xrviewer.display.renderers.gl.shading import ShadingPath, default_shading
from xrviewer.display.renderers.gl.visibility_buffer import VisibilityBuffer


def test_the_environment_chooses_what_draws(stand_in, monkeypatch, shading):
    draws, draw = [], VisibilityBuffer.draw
    monkeypatch.setattr(VisibilityBuffer, "draw", lambda *arguments: draws.append(draw(*arguments)))
    stand_in(FLOOR, eye_size=(16, 16)).eyes()
    assert bool(draws) == (shading == "visibility-buffer")


def test_the_argument_wins_over_the_environment(stand_in, shading):
    stand_in(FLOOR, eye_size=(16, 16)).eyes()  # For its OpenGL context.
    assert [GLRenderer(each).shading for each in ShadingPath] == list(ShadingPath)


def test_by_default_only_a_software_driver_shades_forward_and_only_a_light_scene(stand_in, monkeypatch):
    monkeypatch.delenv("XRVIEWER_SHADING", raising=False)
    stand_in(FLOOR, eye_size=(16, 16)).eyes()
    assert (default_shading() is ShadingPath.FORWARD) == (b"llvmpipe" in GL.glGetString(GL.GL_RENDERER))
    assert default_shading(is_heavy=True) is ShadingPath.VISIBILITY_BUFFER


def test_an_unknown_name_is_refused_with_the_choices(stand_in, monkeypatch):
    stand_in(FLOOR, eye_size=(16, 16)).eyes()
    monkeypatch.setenv("XRVIEWER_SHADING", "phong")
    with pytest.raises(GraphicsError, match=r"XRVIEWER_SHADING=phong .* forward or visibility-buffer"):
        GLRenderer()


def test_a_driver_that_refuses_a_compute_shader_draws_forward_and_says_so(stand_in, monkeypatch, caplog):
    def refuse(name, *_):
        raise GraphicsError(f"The driver refused {name}.")

    monkeypatch.setenv("XRVIEWER_SHADING", "visibility-buffer")
    monkeypatch.setattr("xrviewer.display.renderers.gl.renderer.is_software", lambda: False)
    monkeypatch.setattr("xrviewer.display.renderers.gl.compute_rasteriser.compute_program", refuse)
    xr = stand_in(FLOOR, eye_size=(16, 16))
    with pytest.raises(GraphicsError):
        xr.eyes()
    xr._loop.drawer.pipeline.warm_up()
    assert xr.eyes()[0].any()
    assert "without levels of detail" in caplog.text
