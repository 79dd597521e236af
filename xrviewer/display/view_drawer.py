"""Draws views of the scene, for the frame loop and the mirror alike."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from functools import cached_property

from xrviewer.shared.geometry.spatial import Array, rotate
from xrviewer.shared.protocol.options import RendererChoice

from .graphics.target import Rectangle, Target
from .graphics.views import Frustum, View
from .headsets.headset import PanelLayer, Presentation
from .quality import LEVELS, AdaptiveQuality, FrameStats, Quality
from .renderers.choice import make_pipeline
from .renderers.overlay import Overlay, Picture
from .renderers.pipeline import RenderPipeline
from .renderers.renderer import RenderRequest
from .review.review import Review
from .session.feedback import HandFeedback

_PHOTOGRAPH_FOV = 1.3  # [rad]


class ViewDrawer:
    """The drawing of a session's scene and overlay from any viewpoint, at the current quality.

    `panel_picture` is called only while the headset's panel is open.
    """

    def __init__(
        self, review: Review, renderer: RendererChoice, panel_picture: Callable[[], Picture], loading_seconds: float
    ) -> None:
        self.review, self._renderer, self._panel_picture = review, renderer, panel_picture
        self._session = session = review.session
        review.notes.take_picture = self.photograph
        self.loading_seconds = loading_seconds
        """How much of a frame may go on each stage of taking in a scene [s]."""
        self.feedback, self.stats = HandFeedback(session), FrameStats()
        self.adaptive_quality: AdaptiveQuality | None = None
        """With None, everything is drawn at the best quality."""
        self.shows_whole_scene = False
        self.uses_layers = True
        """Whether the panel may be left out of the eyes' images, for the headset to show."""
        self._layer: Picture | None = None

    @cached_property
    def pipeline(self) -> RenderPipeline:
        """The render pipeline. It is made on first use, so that a script that never draws needs no OpenGL."""
        session, controls = self._session, self._session.client.renderer_controls
        notify, warn = session.notifications.notify, session.notifications.warnings.append
        return make_pipeline(self._renderer, controls, notify, session.clock, warn)

    @property
    def quality(self) -> Quality:
        """The quality to draw at. OVRTX has controls of its own, and always fills the whole image."""
        adaptive = self.adaptive_quality
        return adaptive.quality if adaptive and self.pipeline.renderer_name == "gl" else LEVELS[0]

    def timing(self, started: float, period: float) -> AbstractContextManager[None]:
        """Time the enclosed drawing, for a frame whose work began at `started` [s], so that the quality can adapt."""
        if self.adaptive_quality and self.pipeline.renderer_name == "gl":
            return self.adaptive_quality.timing(started, period, has_scene=self.shows_whole_scene)
        return nullcontext()

    def paint_eyes(self, eyes: Sequence[View], target: Target, *, overlays: bool = True) -> None:
        """Draw the eyes, which are given in tracking space, side by side."""
        rig = self._session.interactor.rig
        views = [View(rig.pose(eye.pose), eye.frustum, rig.scale) for eye in eyes]
        gaze = self._session.gaze if self._session.interactor.comfort.foveation else None
        request, self._layer = (
            replace(self.request(views), gaze=None if gaze is None else rotate(rig.rotation, gaze)),
            None,
        )
        request = replace(request, is_passthrough=self._session.surroundings.is_passthrough)
        self.paint(request, self._eyes_overlay if overlays else lambda: None, target)

    def presentation(self) -> Presentation:
        """How the headset is to show the eyes that were last painted."""
        interactor, panel = self._session.interactor, None
        if self._layer and (quad := interactor.panel_quad):
            panel = PanelLayer(self._layer.texture, quad.pose, quad.size)
        return Presentation(self._session.surroundings.is_passthrough, panel, interactor.comfort.refresh_rate)

    def fill_in_panel(self, eye: View, target: Target, area: Rectangle) -> None:
        """Add the panel to a copy of an eye's image, if it was left out of that. The eye is in tracking space."""
        if self._layer:
            rig = self._session.interactor.rig
            self.pipeline.paint_behind(self._layer, View(rig.pose(eye.pose), eye.frustum, rig.scale), target, area)

    def request(self, views: Sequence[View]) -> RenderRequest:
        """A request to draw the user's scene and layout from these views, which are in the world."""
        scene_view, interactor = self._session.scene_view, self._session.interactor
        head = View(interactor.world_head, Frustum(-1, 1, 1, -1), interactor.rig.scale)
        return RenderRequest(
            scene_view, scene_view.layout, views, head, interactor.rig, has_effects=self.quality.effects
        )

    def overlay(self, *, in_headset: bool) -> Overlay:
        """The hands, highlights, labels and panel to draw over the scene."""
        overlay = self.feedback.overlay(in_headset=in_headset)
        self.review.draw(overlay)
        if self._session.interactor.panel_quad:
            picture = self._panel_picture()
            if in_headset and self.uses_layers and self._session.headset.extras.has_layers:
                picture = self._layer = replace(picture, is_layer=True)
            overlay.pictures.append(picture)
        return overlay

    def paint(self, request: RenderRequest, overlay: Callable[[], Overlay | None], target: Target) -> None:
        """Upload some more of the scene, if need be, and draw a request with its overlay."""
        self.shows_whole_scene = self.pipeline.renderer.load(self._session.scene_view, self.loading_seconds)
        self.stats.quality = self.quality
        self.pipeline.paint(request, overlay, target, self.stats.quality.samples)

    def photograph(self, size: tuple[int, int]) -> Array:
        """Draw and return what the user is looking at, with the review's marks and without their hands or panel."""
        interactor, target, marks = self._session.interactor, Target(*size), Overlay()
        self.review.draw_marks(marks)
        view = View(interactor.world_head, Frustum.symmetric(_PHOTOGRAPH_FOV, size[0] / size[1]), interactor.rig.scale)
        with closing(target):
            self.paint(self.request([view]), lambda: marks, target)
            return target.read()

    def close(self) -> None:
        """Release the pipeline, if it was ever made."""
        if "pipeline" in vars(self):
            self.pipeline.close()

    def _eyes_overlay(self) -> Overlay:
        with self.adaptive_quality.untimed() if self.adaptive_quality else nullcontext():
            return self.overlay(in_headset=True)
