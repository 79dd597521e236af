"""Draws views of the scene, for the frame loop and the mirror alike."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from functools import cached_property

from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.options import RendererChoice

from .graphics.target import Target
from .graphics.views import Frustum, View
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
        self.paint(self.request(views), lambda: self.overlay(in_headset=True) if overlays else None, target)

    def request(self, views: Sequence[View]) -> RenderRequest:
        """A request to draw the user's scene and layout from these views, which are in the world."""
        scene_view, interactor = self._session.scene_view, self._session.interactor
        head = View(interactor.world_head, Frustum(-1, 1, 1, -1), interactor.rig.scale)
        return RenderRequest(scene_view, scene_view.layout, views, head, interactor.rig)

    def overlay(self, *, in_headset: bool) -> Overlay:
        """The hands, highlights, labels and panel to draw over the scene."""
        overlay = self.feedback.overlay(in_headset=in_headset)
        self.review.draw(overlay)
        if self._session.interactor.panel_quad:
            overlay.pictures.append(self._panel_picture())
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
