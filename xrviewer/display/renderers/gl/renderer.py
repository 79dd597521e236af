"""Draws a scene: shadows, solid surfaces, the sky, then see-through surfaces from back to front."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from OpenGL import GL

from xrviewer.display.graphics.objects import is_software, program, vertex_array
from xrviewer.display.graphics.target import Target
from xrviewer.display.graphics.views import View, ViewBlock
from xrviewer.display.renderers.renderer import RenderRequest
from xrviewer.display.scene.scene_view import SceneView
from xrviewer.errors import GraphicsError
from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.scene import SLOTS

from .batches import DrawList
from .effects import Effects
from .filter_passes import FilterPasses
from .gpu_dynamic_geometry import GpuDynamicGeometry
from .gpu_layout import GpuLayout, displayed_boxes
from .gpu_levels import repeated_triangles
from .gpu_nodes import GpuNodes
from .gpu_scene import GpuScene
from .shading import ShadingPath, default_shading
from .shadows import Shadows
from .surfaces import Surfaces
from .visibility_buffer import VisibilityBuffer

log = logging.getLogger("xrviewer")

_SHADOW_SIDE = 2048
_CROWD = 500_000  # Repeated triangles.
_MANY_INSTANCES = 50_000


class GLRenderer:
    """The built-in `Renderer`, for any OpenGL 4.5 driver."""

    def __init__(self, shading: ShadingPath | None = None) -> None:
        """`shading` is how opaque surfaces are drawn. By default, `default_shading` chooses for each scene."""
        self._chosen_shading = shading
        self.shading = shading or default_shading()
        """How the present scene's opaque surfaces are drawn."""
        self.views = ViewBlock()
        self._surfaces = Surfaces(anisotropy=1 if is_software() else 8)
        self._dynamic_geometry = GpuDynamicGeometry(self._surfaces)
        self._shadows = Shadows(_SHADOW_SIDE)
        self._nodes, self._effects = GpuNodes(), Effects()
        self._sky = program("fullscreen.vert", "sky.frag")
        self._no_vertices = vertex_array()
        self._scene: GpuScene | None = None
        self._is_loaded = self._is_deferred = self._is_crowd = self._has_metal = self._can_wait = False
        self._layouts: list[GpuLayout] = []
        self._last_drawn: dict[int, tuple[int, bool]] = {}
        """By the number of views: how many triangles were drawn forward, and whether others were deferred."""

    def warm_up(self) -> None:
        """Compile the shaders that most scenes need. A driver that refuses the compute shaders draws forward."""
        self._surfaces.warm_up()
        if self.shading is ShadingPath.VISIBILITY_BUFFER and not is_software():
            try:
                self._visibility_buffer.warm_up()
            except GraphicsError as error:
                log.warning("%s Until then, scenes are drawn without levels of detail.", error)
                self.shading = self._chosen_shading = ShadingPath.FORWARD

    def load(self, scene_view: SceneView, seconds: float) -> bool:
        """Upload the scene, or changes to it, for about `seconds`. Returns whether a whole scene can be drawn.

        A crowd waits for its levels of detail, as it would take many frames' time without them.
        """
        deadline, self._can_wait = time.perf_counter() + seconds, seconds == math.inf
        if self._scene is None or self._scene.replica is not scene_view.replica:
            if self._scene:
                self._scene.close()
            self._scene, self._is_loaded = GpuScene(scene_view.replica, self._nodes), False
        scene, before = self._scene, self._scene.revision
        if not scene.load(seconds):
            return False
        if scene.revision != before:
            self._forget_layouts(keep=0)
            self._has_metal = any(each.metallic or "metallic" in each.maps for each in scene.replica.materials.values())
            self._is_crowd = repeated_triangles(scene.replica.instances.mesh, scene.mesh_table[:, 0] // 3) > _CROWD
            is_heavy = self._is_crowd or len(scene.replica.instances.mesh) > _MANY_INSTANCES
            self.shading = self._chosen_shading or default_shading(is_heavy=is_heavy)
            if self.shading is ShadingPath.VISIBILITY_BUFFER:
                scene.levels.follow(scene.replica.meshes)
        self._is_loaded |= scene.levels.load(deadline) or not self._is_crowd
        return self._is_loaded

    def draw(self, request: RenderRequest, target: Target, samples: int = 0) -> None:
        """Fill the target's colour and reversed depth. Until a scene is loaded, they are only cleared.

        The visibility buffer takes `samples` for each pixel, however many the target has.
        """
        scene, views = self._scene, len(request.views)
        if scene is None or not self._is_loaded:
            target.bind()
            GL.glClearColor(*((0, 0, 0, 0) if request.is_passthrough else (0.05, 0.055, 0.07, 1)))
            GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
            return
        self._is_deferred = self.shading is not ShadingPath.FORWARD and self._visibility_buffer.can_draw(scene, target)
        if request.has_effects and self._has_metal and not request.scene_view.filter.is_active:
            self._take_probe(scene, request)
        shown = self._bind(scene, request)
        with scene.filter.clipping():
            self._draw(scene, shown, request, target, samples)
        GL.glBindSamplers(0, len(SLOTS), None)
        forward = shown.solid, shown.back_to_front, self._dynamic_geometry
        self._last_drawn[views] = sum(part.triangle_count for part in forward), shown.is_deferred

    def triangles_drawn(self, view_count: int) -> int:
        """Wait for the GPU, and return how many triangles each view had when this many were last drawn."""
        forward, was_deferred = self._last_drawn.get(view_count, (0, False))
        return forward + (self._visibility_buffer.rasteriser.triangles_drawn(view_count) if was_deferred else 0)

    def highlight(
        self,
        request: RenderRequest,
        which: Array,
        colour: tuple[float, ...],
        *defines: str,
        setup: Callable[[], object] = object,
    ) -> None:
        """Blend a glow over some instances, using the views and the target that are bound.

        `defines` choose a variant of highlight.frag, whose uniforms `setup` gives.
        """
        if self._scene and self._is_loaded:
            highlighted = self._bind(self._scene, request).highlighted(which)
            self._surfaces.use_for_highlight(colour, *defines)
            setup()
            with self._scene.filter.clipping():
                highlighted.draw_all(len(request.views))

    @cached_property
    def _filter_passes(self) -> FilterPasses:
        return FilterPasses(self._surfaces)

    @cached_property
    def _visibility_buffer(self) -> VisibilityBuffer:
        return VisibilityBuffer(self._surfaces)

    def _draw(self, scene: GpuScene, shown: GpuLayout, request: RenderRequest, target: Target, samples: int) -> None:
        views = len(request.views)
        shown.sort(request)
        self._dynamic_geometry.update(scene.replica.dynamic_geometry)
        self._light(scene, shown, request)
        if request.has_effects:
            self._effects.turn_on(request, target.size, partial(self._draw_depth, scene, shown, has_floor=True))
        else:
            self._effects.turn_off()
        self.views.bind(request.views)
        if shown.is_deferred:
            self._visibility_buffer.draw(scene, target, samples, request.gaze)
        else:
            target.clear_depth()  # The sky covers whatever is left, so the colour needs no clearing.
            target.bind()
        shown.solid.cull(self.views.clip_from_world)
        self._draw_surfaces(scene, shown.solid, views)
        self._dynamic_geometry.draw_solid(views)
        if not shown.is_deferred:
            self._draw_sky(views)
        if request.scene_view.filter.is_active:
            self._filter_passes.draw(scene, shown, request, target)
        if len(shown.see_through) or self._dynamic_geometry:
            self._draw_see_through(scene, shown, request)

    def _bind(self, scene: GpuScene, request: RenderRequest) -> GpuLayout:
        layout, left_out = request.layout, request.scene_view.filtered.left_out
        shown = next((each for each in self._layouts if each.serves(layout, self._is_deferred, left_out)), None)
        if shown is None:
            self._forget_layouts(keep=1)  # The mirror may be showing another partition's camera.
            self._layouts.append(shown := GpuLayout(scene, layout, self._is_deferred, left_out))
            self._effects.probe.forget()
        scene.bind()
        scene.filter.bind(request)
        shown.lighting.bind_partitions(layout.tints)
        if shown.is_deferred:
            scene.levels.bind(scene.replica.deformed)
        return shown

    def _forget_layouts(self, keep: int) -> None:
        while len(self._layouts) > keep:
            self._layouts.pop(0).close()

    def _light(self, scene: GpuScene, shown: GpuLayout, request: RenderRequest) -> None:
        """Choose and bind the lights, and bring the main one's shadow maps up to date."""
        shown.lighting.choose(request.head.pose.position)
        cascades = []
        if light := shown.lighting.main:
            state = (shown, scene.replica.moves, request.scene_view.filter.section)
            draw = partial(self._draw_depth, scene, shown, size=(_SHADOW_SIDE, _SHADOW_SIDE), has_floor=False)
            cascades = self._shadows.update(light, request.head, state, draw)
        GL.glFlush()  # The GPU works on the shadows while the CPU prepares the eyes.
        shown.lighting.bind(cascades, self._shadows.texture)

    def _take_probe(self, scene: GpuScene, request: RenderRequest) -> None:
        def draw(view: View, target: Target) -> None:
            face = replace(request, views=[view], is_passthrough=False, has_effects=False, gaze=None)
            self._draw(scene, self._bind(scene, face), face, target, 0)

        self._bind(scene, request)  # A new layout makes it stale.
        self._effects.probe.update(request.head, draw, at_once=self._can_wait)

    def _draw_depth(
        self, scene: GpuScene, shown: GpuLayout, clip_from_world: Array, size: tuple[int, int], *, has_floor: bool
    ) -> None:
        scene.bind()
        if shown.is_deferred:
            self._visibility_buffer.draw_depth(scene, size, has_floor=has_floor)
        else:
            GL.glClear(GL.GL_DEPTH_BUFFER_BIT)
        shown.solid.cull(clip_from_world[None])
        for batch in shown.solid.batches(1):
            if has_floor or not batch.is_floor:
                self._surfaces.use_for_shadow(batch.material, scene.textures)
                shown.solid.draw(replace(batch, culls=False) if scene.filter.is_cut else batch, 1)
        if self._dynamic_geometry:
            self._dynamic_geometry.draw_casters()
            scene.bind()

    def _draw_surfaces(self, scene: GpuScene, surfaces: DrawList, view_count: int) -> None:
        for batch in surfaces.batches(view_count):
            self._surfaces.use_for_colour(batch.material, scene.textures)
            surfaces.draw(batch, view_count)

    def _draw_sky(self, view_count: int) -> None:
        GL.glUseProgram(self._sky)
        GL.glBindVertexArray(self._no_vertices)
        GL.glDrawArraysInstanced(GL.GL_TRIANGLE_STRIP, 0, 4, view_count)

    def _draw_see_through(self, scene: GpuScene, shown: GpuLayout, request: RenderRequest) -> None:
        which = shown.see_through
        centres = displayed_boxes(request, which).mean(axis=1)
        order = np.argsort(-np.linalg.norm(centres - request.views[0].pose.position, axis=1), kind="stable")
        scene.bind()
        GL.glEnable(GL.GL_BLEND)
        GL.glDepthMask(False)
        surfaces = shown.back_to_front.fill(which[order], keep_order=True)
        self._draw_surfaces(scene, surfaces, len(request.views))
        self._dynamic_geometry.draw_see_through(len(request.views))
        GL.glDepthMask(True)
        GL.glDisable(GL.GL_BLEND)
