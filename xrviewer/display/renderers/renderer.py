"""The seam between the frame loop and whatever draws the scene."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from xrviewer.display.graphics.target import Target
from xrviewer.display.graphics.views import View
from xrviewer.display.scene.layout import Layout
from xrviewer.display.scene.scene_view import SceneView
from xrviewer.shared.geometry.spatial import Vector
from xrviewer.shared.protocol.rig import Rig


@dataclass(frozen=True, eq=False)
class RenderRequest:
    """One picture to draw: a scene in a layout, from one or two views."""

    scene_view: SceneView
    layout: Layout
    views: Sequence[View]
    head: View
    """The headset user's view. Shadows, the choice of lights and draw order centre on it, even in the mirror."""
    rig: Rig
    """The user's rig. It differs from the last request's when they have teleported, turned or moved the world."""
    is_passthrough: bool = False
    """Whether to leave the picture clear where the user's room is to show: in place of the sky and the ground."""
    has_effects: bool = False
    """Whether to draw ambient occlusion, soft shadows and reflections of the scene."""
    gaze: Vector | None = None
    """The direction in which the user's eyes look, if the rest of the picture may be shaded coarsely."""


class Renderer(Protocol):
    """The interface of a rasteriser, which can draw any request."""

    def load(self, scene_view: SceneView, seconds: float) -> bool:
        """Spend about `seconds` on loading the scene, and return whether all of it can be drawn."""

    def draw(self, request: RenderRequest, target: Target) -> None:
        """Fill the target's colour and its reversed depth."""


class PathTracer(Protocol):
    """The interface of a renderer that draws the eyes whenever it can. GL is loaded with it, and draws the rest."""

    def load(self, scene_view: SceneView, seconds: float) -> bool:
        """Load the scene as a `Renderer` does. With no limit on `seconds`, `trace` waits as long as it takes too."""

    def trace(self, request: RenderRequest, target: Target) -> bool:
        """Fill the target as a `Renderer` does, or return False so that GL draws."""

    def close(self) -> None:
        """Shut the path tracer down."""
