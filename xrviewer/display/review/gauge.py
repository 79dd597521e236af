"""Reads one measurement in the current scene: now, and along the timeline."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.review import Anchor, Measurement, Trajectory

from .anchors import Anchors
from .gap import Gap, Surface, least_gap

_PLOTTED = 90  # Evenly spaced frames.
_PRECISION = 5e-5  # How much nearer than the closest pass that is found another may be [m].
_MOST_SEARCHED = 600  # Frames.


@dataclass(frozen=True, eq=False)
class GapPlot:
    """A measurement along the timeline."""

    distances: Array
    """The least that was found in each equal part of the timeline [m]."""
    closest_time: float
    closest_distance: float


class Gauge:
    """A measurement's two surfaces in one revision of a scene. `read` and `plot` may run on another thread."""

    def __init__(self, measurement: Measurement, anchors: Anchors) -> None:
        self._anchors, self._ends = anchors, (measurement.a, measurement.b)
        a, b = map(anchors.instances, self._ends)
        if measurement.a.point is None and measurement.b.point is None:  # From a link to the rest of its robot, say.
            a, b = (np.setdiff1d(a, b), b) if len(a) > len(b) else (a, np.setdiff1d(b, a))
        self._instances = a, b
        self.exists = all(len(each) or end.path is None for each, end in zip(self._instances, self._ends, strict=True))
        """Whether both ends are in the scene."""
        self._deformed = anchors.scene_view.replica.deformed
        self._surfaces = self._make_surfaces()
        self.gap: Gap | None = None
        """What was last read."""
        self._read_at: list[Array] | None = None

    @property
    def nodes(self) -> Array:
        """The nodes that carry the ends, in rising order, with the world's first."""
        return np.union1d(0, self._anchors.scene_view.replica.instances.node[np.concatenate(self._instances)])

    def frames_if_moved(self) -> list[Array] | None:
        """Return what `read` needs, unless nothing has moved since this last did. Call it on the frame thread."""
        if not self.exists:
            return None
        replica = self._anchors.scene_view.replica
        frames = [self._anchors.node_matrices(each) if len(each) else np.eye(4)[None, :3] for each in self._instances]
        meshes = replica.instances.mesh[np.concatenate(self._instances)]
        if (
            replica.deformed
            and replica.deformed is not self._deformed
            and np.isin(meshes, list(replica.deformed)).any()
        ):
            self._deformed, self._surfaces = replica.deformed, self._make_surfaces()
        elif self._read_at and all(map(np.array_equal, frames, self._read_at)):
            return None
        self._read_at = frames
        return frames

    def read(self, frames: list[Array]) -> None:
        """Set `gap`."""
        self.gap = self._gap(*frames)

    def frames_along(self, trajectory: Trajectory) -> list[Array]:
        """Return what `plot` needs, given the trajectory of `nodes`. Call it on the frame thread."""
        scene_view, frames = self._anchors.scene_view, []
        for instances in self._instances:
            nodes, partitions = (
                each[instances] for each in (scene_view.replica.instances.node, scene_view.replica.instances.partition)
            )
            matrices = trajectory.matrices[:, self.nodes.searchsorted(nodes) if len(nodes) else [0]].astype(float)
            matrices[..., 3] += scene_view.layout.offsets[partitions] if len(nodes) else 0
            frames.append(matrices)
        return frames

    def plot(self, times: Array, frames: list[Array]) -> GapPlot | None:
        """Measure at evenly spaced times, and at every other at which the ends could have been nearer still."""
        distances, lower = np.full(len(times), np.inf), np.zeros(len(times))

        def measure(index: int) -> None:
            if gap := self._gap(frames[0][index], frames[1][index]):
                travel = sum(each.travel(own[index], own) for each, own in zip(self._surfaces, frames, strict=True))
                distances[index], lower[:] = gap.distance, np.maximum(lower, gap.distance - travel)
            lower[index] = np.inf

        firsts = np.unique(np.linspace(0, len(times) - 1, _PLOTTED).astype(int))
        for index in firsts.tolist():
            measure(index)
        for _ in range(_MOST_SEARCHED):
            if lower.min() < distances.min() - _PRECISION:
                measure(int(lower.argmin()))
        closest = int((distances <= distances.min() + _PRECISION / 10).argmax())
        if not np.isfinite(distances[closest]):
            return None
        return GapPlot(np.minimum.reduceat(distances, firsts), float(times[closest]), float(distances[closest]))

    def _gap(self, frames_a: Array, frames_b: Array) -> Gap | None:
        if all(end.point is not None for end in self._ends):
            (a,), (b,) = (each.boxes(own)[0] for each, own in zip(self._surfaces, (frames_a, frames_b), strict=True))
            return Gap(a, b)
        return least_gap(self._surfaces[0], frames_a, self._surfaces[1], frames_b)

    def _make_surfaces(self) -> list[Surface]:
        return [*map(self._surface, self._ends, self._instances)] if self.exists else []

    def _surface(self, anchor: Anchor, instances: Array) -> Surface:
        replica = self._anchors.scene_view.replica
        matrices, keys = replica.instances.matrix[instances].astype(float), replica.instances.mesh[instances].tolist()
        if anchor.point is not None:
            return Surface.point(matrices[0] @ (*anchor.point, 1) if len(instances) else np.array(anchor.point))
        trees = [replica.trees[key] for key in keys]
        vertices = [replica.deformed.get(key, tree.vertices) for key, tree in zip(keys, trees, strict=True)]
        return Surface(list(zip(vertices, (tree.triangles for tree in trees), matrices, strict=True)))
