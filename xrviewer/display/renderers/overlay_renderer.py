"""Draws an `Overlay` over whatever drew the scene, tested against its depth."""

from __future__ import annotations

from functools import partial

import numpy as np
from OpenGL import GL

from xrviewer.display.graphics.objects import Buffer, create, image_texture, program, vertex_array
from xrviewer.shared.geometry.spatial import ZERO, Array, Pose, facing

from .gl.renderer import GLRenderer
from .gl.strokes import Strokes
from .hand_renderer import HandRenderer
from .lettering import LINE_PIXELS, render_text
from .overlay import Label, Overlay, Picture, Volume
from .renderer import RenderRequest

_HIGHLIGHT_LEAD = (2.0, 2.0**16)  # Two pixels of slope and, depth being a float, 0.4 to 0.8% of the distance.
_EVICT_EVERY = 45  # A label's texture is deleted if it was in none of this many draws.


class OverlayRenderer:
    """The pass that draws overlays. Highlights use the GL renderer's copy of the meshes."""

    def __init__(self, gl: GLRenderer) -> None:
        self._gl, self._hands = gl, HandRenderer()
        self._quad, self._fade = program("quad.vert", "quad.frag"), program("fullscreen.vert", "fade.frag")
        self._strokes, self._rows, self._no_vertices = Strokes(sides=12), Buffer(), vertex_array()
        self._label_textures: dict[str, tuple[int, int, int]] = {}
        self._in_use: set[str] = set()
        self._draws = self._volume_texture = 0
        self._uploaded_cells: Array | None = None

    def draw(self, overlay: Overlay, request: RenderRequest) -> None:
        """Draw an overlay into the bound target, which holds the scene's colour and depth."""
        views = len(request.views)
        self._evict_labels()
        self._gl.views.bind(request.views)
        GL.glEnable(GL.GL_BLEND)
        GL.glDepthMask(False)
        # A traced or simplified surface is not exactly on our triangles, and would hide a glow that was.
        GL.glEnable(GL.GL_POLYGON_OFFSET_FILL)
        GL.glPolygonOffset(*_HIGHLIGHT_LEAD)
        for which, colour in overlay.highlights:
            self._gl.highlight(request, which, colour)
        for which, colour, shift in overlay.previews:
            move = partial(GL.glUniformMatrix4fv, 1, 1, True, shift.matrix.astype(np.float32))
            self._gl.highlight(request, which, colour, "PREVIEW", setup=move)
        if volume := overlay.volume:
            self._gl.highlight(request, volume.instances, volume.colour, "VOLUME", setup=partial(self._bind, volume))
        GL.glDisable(GL.GL_POLYGON_OFFSET_FILL)
        GL.glEnable(GL.GL_CULL_FACE)
        GL.glBindVertexArray(self._no_vertices)
        GL.glDepthFunc(GL.GL_ALWAYS)
        self._draw_strokes(overlay.see_through, views)
        on_top, eye = [label for label in overlay.labels if label.on_top], request.views[0].pose.position
        beyond = [label for label in on_top if any(each.is_between(eye, label.position) for each in overlay.pictures)]
        self._draw_labels(beyond, request)
        GL.glDepthFunc(GL.GL_GEQUAL)
        GL.glDepthMask(True)
        self._draw_labels([label for label in overlay.labels if not label.on_top], request)
        # A panel must never be lost inside a table, so it covers the scene. Hands and rays are then tested against it.
        GL.glDepthFunc(GL.GL_ALWAYS)
        for picture in overlay.pictures:
            self.draw_picture(
                picture, views, (GL.GL_ZERO if picture.is_layer else GL.GL_ONE, GL.GL_ONE_MINUS_SRC_ALPHA)
            )
        GL.glDepthFunc(GL.GL_GEQUAL)
        self._hands.draw(overlay, views)
        self._draw_strokes(overlay.strokes, views)
        GL.glDepthFunc(GL.GL_ALWAYS)
        self._draw_labels([label for label in on_top if label not in beyond], request)
        if overlay.fade:
            GL.glDepthMask(False)
            GL.glUseProgram(self._fade)
            GL.glUniform1f(0, overlay.fade)
            GL.glDrawArraysInstanced(GL.GL_TRIANGLE_STRIP, 0, 4, views)

    def draw_picture(self, picture: Picture, views: int, blending: tuple[int, int]) -> None:
        """Draw a picture from the bound views, with these factors for itself and for what is there."""
        GL.glUseProgram(self._quad)
        GL.glBindVertexArray(self._no_vertices)
        GL.glBlendFunc(*blending)
        _draw_quad(picture.texture, picture.pose.matrix, picture.size, 0.03 * picture.size[1], views)
        GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE_MINUS_SRC_ALPHA)

    def _bind(self, volume: Volume) -> None:
        if (cells := volume.is_inside) is not self._uploaded_cells:
            GL.glDeleteTextures([self._volume_texture])
            self._uploaded_cells, self._volume_texture = cells, create(GL.glCreateTextures, GL.GL_TEXTURE_3D)
            GL.glTextureStorage3D(self._volume_texture, 1, GL.GL_R8, *cells.shape)
            GL.glTextureSubImage3D(
                self._volume_texture, 0, 0, 0, 0, *cells.shape, GL.GL_RED, GL.GL_FLOAT, cells.astype("f")
            )
            for wrap in (GL.GL_TEXTURE_WRAP_S, GL.GL_TEXTURE_WRAP_T, GL.GL_TEXTURE_WRAP_R):
                GL.glTextureParameteri(self._volume_texture, wrap, GL.GL_CLAMP_TO_BORDER)
        GL.glBindTextureUnit(0, self._volume_texture)
        GL.glUniform4f(1, *volume.corner, volume.cell * len(cells))

    def _evict_labels(self) -> None:
        self._draws += 1
        if self._draws % _EVICT_EVERY == 0:
            GL.glDeleteTextures(
                [self._label_textures.pop(text)[0] for text in self._label_textures.keys() - self._in_use]
            )
            self._in_use.clear()

    def _draw_strokes(self, strokes: list[Array], views: int) -> None:
        if count := sum(map(len, strokes)):
            self._rows.fill(np.concatenate(strokes))
            self._strokes.draw(self._rows, count, views)

    def _draw_labels(self, labels: list[Label], request: RenderRequest) -> None:
        if not labels:
            return
        GL.glUseProgram(self._quad)
        placement = Pose(ZERO, facing(sum((view.pose.forward for view in request.views), ZERO))).matrix.copy()
        for label in labels:
            if label.text not in self._label_textures:
                pixels = render_text(label.text)
                self._label_textures[label.text] = (image_texture(pixels, srgb=True), pixels.shape[1], pixels.shape[0])
            self._in_use.add(label.text)
            texture, width, height = self._label_textures[label.text]
            pixel, placement[:3, 3] = label.line_height / LINE_PIXELS, label.position
            _draw_quad(texture, placement, (width * pixel, height * pixel), 14 * pixel, len(request.views))


def _draw_quad(texture: int, placement: Array, size: tuple[float, float], corner: float, views: int) -> None:
    GL.glBindTextureUnit(0, texture)
    GL.glUniformMatrix4fv(0, 1, True, (placement * (*size, 1, 1)).astype(np.float32))
    GL.glUniform2f(1, size[0] / corner, size[1] / corner)
    GL.glDrawArraysInstanced(GL.GL_TRIANGLE_STRIP, 0, 4, views)
