"""Draws what a view filter adds to the opaque scene: a section's cut faces, wireframes, and an X-ray's ghosts."""

from __future__ import annotations

from OpenGL import GL

from xrviewer.display.graphics.objects import program, vertex_array
from xrviewer.display.graphics.target import Target
from xrviewer.display.renderers.renderer import RenderRequest

from .batches import DrawList
from .gpu_layout import GpuLayout
from .gpu_scene import GpuScene
from .surfaces import Surfaces

_GHOST = (0.4, 0.6, 0.95, 0.14)
_WIRE = (0.75, 0.9, 1.0, 1.0)
_WIRE_LEAD = (1.0, 2.0**12)


class FilterPasses:
    """The passes of a view filter. A cut face is wherever a pixel sees more back faces than front ones."""

    def __init__(self, surfaces: Surfaces) -> None:
        self._surfaces, self._no_vertices = surfaces, vertex_array()
        self._cut_face = program("fullscreen.vert", "cut_face.frag")
        self._windings: dict[int, Target] = {}
        """By the number of views."""

    def draw(self, scene: GpuScene, shown: GpuLayout, request: RenderRequest, target: Target) -> None:
        """Draw into a target that has the opaque scene."""
        filtered, views = request.scene_view.filtered, len(request.views)
        scene.bind()
        GL.glEnable(GL.GL_BLEND)
        if len(cut := filtered.cut_solids()):
            self._fill_cut_faces(shown.highlighted(cut), target, views)
            scene.bind()
        GL.glDepthMask(False)
        if filtered.filter.mode == "wireframe":
            self._draw_wires(shown.highlighted(filtered.examined_solid), views)
        if len(filtered.ghosts):
            self._surfaces.use_for_highlight(_GHOST, "GHOST")
            shown.highlighted(filtered.ghosts).draw_all(views)
        GL.glDepthMask(True)
        GL.glDisable(GL.GL_BLEND)

    def _fill_cut_faces(self, solids: DrawList, target: Target, views: int) -> None:
        if (windings := self._windings.get(views)) is None or windings.size != target.size:
            if windings:
                windings.close()
            windings = self._windings[views] = Target(*target.size, colour_format=GL.GL_RGBA16F)
        windings.clear((0, 0, 0, 0))
        windings.bind()
        GL.glDisable(GL.GL_DEPTH_TEST)
        GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE)
        self._surfaces.use_for_winding()
        solids.draw_all(views, culls=False)
        GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE_MINUS_SRC_ALPHA)
        GL.glEnable(GL.GL_DEPTH_TEST)
        target.bind()
        GL.glUseProgram(self._cut_face)
        GL.glBindSampler(0, 0)
        GL.glBindTextureUnit(0, windings.colour)
        GL.glBindVertexArray(self._no_vertices)
        GL.glDrawArraysInstanced(GL.GL_TRIANGLE_STRIP, 0, 4, views)

    def _draw_wires(self, instances: DrawList, views: int) -> None:
        GL.glPolygonMode(GL.GL_FRONT_AND_BACK, GL.GL_LINE)
        GL.glEnable(GL.GL_POLYGON_OFFSET_LINE)
        GL.glPolygonOffset(*_WIRE_LEAD)
        self._surfaces.use_for_highlight(_WIRE, "FLAT_GLOW")
        instances.draw_all(views)
        GL.glDisable(GL.GL_POLYGON_OFFSET_LINE)
        GL.glPolygonMode(GL.GL_FRONT_AND_BACK, GL.GL_FILL)
