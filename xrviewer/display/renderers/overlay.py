"""What is drawn over the scene, as plain data in world space."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from xrviewer.display.graphics.model import Model
from xrviewer.shared.geometry.spatial import Array, Pose, Vector

Rgba = tuple[float, float, float, float]


@dataclass(frozen=True, eq=False)
class Label:
    """Text at a point in the world, which faces the viewer."""

    text: str
    position: Vector
    line_height: float
    """The height of one line [m]."""
    on_top: bool = True
    """Whether it shows through whatever is in front of it, except a panel."""


@dataclass(frozen=True, eq=False)
class Picture:
    """An OpenGL texture on a rectangle in the world, such as the panel. `size` is its width and height [m]."""

    texture: int
    pose: Pose
    size: tuple[float, float]
    is_layer: bool = False
    """Whether the headset shows it itself, behind the eyes' images, which are then left clear where it is."""

    def is_between(self, first: Vector, second: Vector) -> bool:
        """Whether the rectangle's plane is between two points."""
        normal, centre = self.pose.forward, self.pose.position
        return bool((normal @ (first - centre)) * (normal @ (second - centre)) < 0)


@dataclass(frozen=True, eq=False)
class Skin:
    """A bare hand, as capsules that one surface is wrapped around."""

    capsules: Array
    """Rows as in `Overlay.strokes`. The first `palm_count` blend into one shape, and the rest are fingers."""
    palm_count: int


@dataclass(frozen=True, eq=False)
class Volume:
    """A region of the world, in which the surfaces of some instances are tinted."""

    instances: Array
    corner: Vector
    cell: float
    is_inside: Array
    """For each cubic cell of side `cell` [m] from the lowest `corner` on: bool [n, n, n]."""
    colour: Rgba


@dataclass(eq=False)
class Overlay:
    """Everything that one frame draws over the scene: strokes, labels, pictures, highlights and a fade."""

    strokes: list[Array] = field(default_factory=list)
    """Rows of a start and its radius, an end and its radius, and a colour. A negative radius is an angle [rad]."""
    see_through: list[Array] = field(default_factory=list)
    """Strokes that show through whatever is in front of them."""
    models: list[tuple[Model, Array, float]] = field(default_factory=list)
    """A model, its matrix to the world, [4, 4], and its opacity."""
    skins: list[Skin] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    highlights: list[tuple[Array, Rgba]] = field(default_factory=list)
    """The indices of some instances, and the colour that they glow."""
    previews: list[tuple[Array, Rgba, Pose]] = field(default_factory=list)
    """Like highlights, but drawn where a transform would take the instances."""
    volume: Volume | None = None
    fade: float = 0.0
    """How far the view is faded to black, from 0 to 1."""

    def segments(
        self, starts: Array, ends: Array, radius: float | Array, colour: Rgba, end_radius: float | Array | None = None
    ) -> None:
        """Add a capsule from each start to each end, [n, 3]. With `end_radius` they taper."""
        rows = np.empty((ends.size // 3, 12), np.float32)
        rows[:, :3], rows[:, 3], rows[:, 4:7], rows[:, 8:] = starts, radius, ends, colour
        rows[:, 7] = radius if end_radius is None else end_radius
        self.strokes.append(rows)

    def line(self, points: Array, radius: float, colour: Rgba) -> None:
        """Add a polyline through some points, [n, 3]."""
        self.segments(points[:-1], points[1:], radius, colour)

    def show_through(self, other: Overlay) -> None:
        """Add another overlay's strokes so that they show through the scene."""
        self.see_through += other.strokes

    def ball(self, centre: Vector, radius: float, colour: Rgba) -> None:
        """Add a sphere."""
        self.segments(centre, centre, radius, colour)
