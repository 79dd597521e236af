"""The names over partitions. Only a few are shown, since a label for each would hide a fleet."""

from __future__ import annotations

import math

import numpy as np

from xrviewer.display.interactions.interactor import Interactor
from xrviewer.display.interactions.time_slices import TimeSlice
from xrviewer.display.renderers.overlay import Label, Overlay
from xrviewer.display.scene.layout import partition_under
from xrviewer.display.scene.ranking import FAULT_COLOUR, WORST_COLOUR
from xrviewer.display.scene.scene_view import SceneView
from xrviewer.shared.geometry.spatial import ZERO, Array, Vector, Z
from xrviewer.shared.protocol.scene import SHARED

_NEAREST, _CANDIDATES, _MOST_PINNED = 5, 24, 8
_LARGEST, _SMALLEST, _PIN = 0.03, 0.016, 0.06  # A line's height, and a pin's, over its distance.
_CHOOSING_SECONDS, _CHOOSING_METRES = 0.5, 0.3  # The choice stands until this much time or head travel has passed.


class PartitionLabels:
    """The labels of the nearest partitions, of those that are pointed at, and of the worst, which also get a pin."""

    def __init__(self, interactor: Interactor, *, is_scripted: bool) -> None:
        self._interactor, self._is_scripted = interactor, is_scripted
        self._nearest: list[int] = []
        self._pointed: list[int] = []
        self._updated = -math.inf
        self._boxes = np.empty((0, 2, 3))
        """Every partition's displayed box when the nearest were chosen."""
        self._chosen_for: tuple[Array | None, float, Vector] = None, 0.0, ZERO

    def add(self, overlay: Overlay, scene_view: SceneView) -> None:
        """Add the labels to an overlay. Inside a partition there is one only if that partition has diverged."""
        ranking, layout, head = scene_view.ranking, scene_view.layout, self._interactor.world_head.position
        if layout.is_overview:
            self._update(scene_view, head)
            pinned = ranking.ranked[: min(max(len(ranking.faults), 1), _MOST_PINNED)].tolist()
            pointed, nearest = self._pointed, self._nearest
        elif layout.partition in ranking.diverged:
            pinned, pointed, nearest = [layout.partition], [], []
        else:
            return
        worlds = list(dict.fromkeys([*pointed, *pinned, *nearest]))
        taken: list[_Footprint] = []
        for world, box in zip(worlds, layout.boxes(scene_view.extents, np.array(worlds)).tolist(), strict=True):
            is_chosen = world in pointed or world in pinned
            verdict = ranking.verdict(world) if is_chosen else ""
            text = scene_view.partitions[world] + (verdict and f": {verdict}")
            foot, distance, height = _placed(text, box, head.tolist(), is_large=is_chosen)
            if world in pinned:
                colour = FAULT_COLOUR if len(ranking.faults) else WORST_COLOUR
                tip, foot = foot, foot + _PIN * distance * Z
                overlay.segments(tip, foot, 0.0, (*colour, 1.0), end_radius=0.005 * distance)
            label = Label(text, foot + height * Z, height, on_top=is_chosen)
            if _takes_free_space(label, head, taken):
                overlay.labels.append(label)

    def _update(self, scene_view: SceneView, head: Vector) -> None:
        """Choose the partitions to label. A live display waits for a time slice, as a new label has to be lettered."""
        interactor = self._interactor
        is_urgent = self._is_scripted or self._chosen_for[0] is not scene_view.layout.offsets
        if is_urgent or interactor.time_slice.is_due(TimeSlice.LABELS, interactor.time - self._updated):
            self._choose(scene_view, head)
            self._pointed, self._updated = self._pointed_at(), interactor.time

    def _choose(self, scene_view: SceneView, head: Vector) -> None:
        """Find the nearest partitions whose labels do not overlap. It is work for every partition, so it is rare."""
        offsets, time, place = self._chosen_for
        interactor = self._interactor
        is_recent = offsets is scene_view.layout.offsets and 0 <= interactor.time - time < _CHOOSING_SECONDS
        if is_recent and math.dist(place, head) < _CHOOSING_METRES * interactor.rig.scale:
            return
        self._chosen_for = scene_view.layout.offsets, interactor.time, head
        self._boxes, self._nearest = scene_view.layout.boxes(scene_view.extents), []
        gaps = (self._boxes[:, 0] + self._boxes[:, 1]) / 2 - head
        taken: list[_Footprint] = []
        for world in np.vecdot(gaps, gaps).argsort()[:_CANDIDATES].tolist():
            name = scene_view.partitions[world]
            foot, _, height = _placed(name, self._boxes[world].tolist(), head.tolist(), is_large=False)
            if _takes_free_space(Label(name, foot + height * Z, height), head, taken):
                self._nearest.append(world)
            if len(self._nearest) == _NEAREST:
                break

    def _pointed_at(self) -> list[int]:
        """The partitions that the hands and the mouse point at. On a shared floor, that is the one standing there."""
        hits = (control.hover for control in (*self._interactor.hands, self._interactor.mouse) if control.hover)
        found = (partition_under(hit.point, self._boxes) if hit.partition == SHARED else hit.partition for hit in hits)
        return [world for world in found if world is not None]


_Footprint = tuple[float, float, float, float]
"""A label as the head sees it: its azimuth and elevation, and half its width and height [rad]."""


def _placed(text: str, box: list[list[float]], head: list[float], *, is_large: bool) -> tuple[Vector, float, float]:
    """The middle of a box's top, its distance from the head, and the height of a label's line there [m]."""
    (left, front, _), (right, back, top) = box
    foot = (left + right) / 2, (front + back) / 2, top
    distance = math.dist(foot, head)
    # A label shrinks with distance only as far as it must to stay over its own partition.
    fitting = math.inf if is_large else max(right - left, back - front) / _width(text)
    return np.array(foot), distance, min(max(fitting, _SMALLEST * distance), _LARGEST * distance)


def _width(text: str) -> float:
    """About how wide a label is, in line heights."""
    return 0.42 * len(text) + 1


def _takes_free_space(label: Label, head: Vector, taken: list[_Footprint]) -> bool:
    """Add a label's footprint to those that are taken, unless it overlaps one of them."""
    x, y, z = (label.position - head).tolist()
    azimuth, elevation = math.atan2(x, y), math.atan2(z, math.hypot(x, y))
    line = label.line_height / (math.hypot(x, y, z) or 1.0)
    width, height = line * _width(label.text) / 2, 0.75 * line
    for other_azimuth, other_elevation, other_width, other_height in taken:
        across = abs(math.remainder(azimuth - other_azimuth, math.tau)) * math.cos(elevation)
        if across < width + other_width and abs(elevation - other_elevation) < height + other_height:
            return False
    taken.append((azimuth, elevation, width, height))
    return True
