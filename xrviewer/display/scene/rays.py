"""Ray queries against what is visible: boxes in NumPy to find candidates, and then their meshes."""

from __future__ import annotations

from collections.abc import Collection
from functools import lru_cache

import numpy as np

from xrviewer.display.interactions.queries import Hit
from xrviewer.shared.geometry.spatial import Array, Vector, length, unit

from .broad_phase import BroadPhase
from .extents import Extents
from .layout import Layout
from .mesh_tree import MeshTree
from .view_filter import FilteredScene, ViewFilter

_RESTING = 0.001  # A body may sink this far [m] into what it rests on.
_AROUND = np.array([unit(np.array(v) - 1.0) for v in np.ndindex(3, 3, 3) if sum(c != 1 for c in v) in (1, 3)])
_MOST_TOUCHED = 16  # Bodies that a touch tries, the nearest first.


class RayCaster:
    """Ray and touch queries against the visible instances of one revision of a scene, in displayed positions."""

    def __init__(self, extents: Extents, layout: Layout) -> None:
        self._replica, self._revision, self._layout = extents.replica, extents.revision, layout
        self._instances = instances = extents.revision.instances
        self._body_count = len(extents.replica.scene.bodies.paths)
        self.broad_phase = BroadPhase(extents, layout)
        self.filtered = FilteredScene(extents, layout, ViewFilter())
        """What is hidden or cut away, which rays pass through."""
        self._deformed: dict[int, MeshTree] = {}
        # A hand stays on the same few instances for many frames.
        self._inverse_of = lru_cache(maxsize=256)(lambda instance: _inverse(instances.matrix[instance]))

    def show(self, layout: Layout) -> None:
        """Switch to another layout."""
        self._layout, self.filtered = layout, self.filtered.following(layout, self.filtered.filter)
        self.broad_phase.show(layout)

    def cast(self, path: Array, ignore: Collection[int] = ()) -> Hit | None:
        """The first hit along a polyline, [points, 3], passing through the bodies in `ignore`."""
        starts, steps = path[:-1], path[1:] - path[:-1]
        best: tuple[float, int, Vector] | None = None
        # Progress counts segments along the path. The nearest boxes usually hold the answer, and end the search.
        for crossings, beyond in self.broad_phase.along(path):
            for progress, instance, segment in crossings:
                if best and best[0] <= progress:
                    break
                if (body := self._body(instance)) is not None and body in ignore:
                    continue
                only = slice(segment, segment + 1)
                (fraction,), (normal,) = self._intersect(instance, starts[only], steps[only])
                if fraction <= 1 and (best is None or segment + fraction < best[0]):
                    best = segment + float(fraction), instance, normal
            if best and best[0] <= beyond:
                break
        if best is None:
            return None
        index = min(int(best[0]), len(steps) - 1)
        step = (best[0] - index) * steps[index]
        normal = unit(best[2] if best[2] @ steps[index] < 0 else -best[2])
        return self._hit(best[1], starts[index] + step, normal, sum(map(length, steps[:index])) + length(step))

    def touch(self, point: Vector, reach: float) -> Hit | None:
        """The nearest surface of a body within `reach` [m] of a point, with nothing else in between.

        A point inside a body is at distance 0.
        """
        found, centres, halves = self.broad_phase.bodies_near(point, reach + 1e-4)
        if not (instances := found.tolist()):
            return None
        nearest = point.clip(centres - halves, centres + halves) - point
        gaps = np.linalg.norm(nearest, axis=1)
        best: tuple[float, Hit] | None = None
        for n in (n for n in gaps.argsort()[:_MOST_TOUCHED].tolist() if gaps[n] <= reach + 1e-4):
            # Probe rays go all round, and towards the nearest point and the middle of the box.
            probes = np.vstack([_AROUND, unit(nearest[n] + 1e-9), unit(centres[n] - point + 1e-9)])
            distances, normals = self._intersect(instances[n], np.broadcast_to(point, probes.shape), probes)
            is_inside = np.isfinite(distances).all() and ((normals * probes).sum(axis=1) > 0).all()
            probe, distance = probes[distances.argmin()], 0.0 if is_inside else float(distances.min())
            rank = -1 / (1 + distances.min()) if is_inside else distance
            if distance <= reach and (best is None or rank < best[0]) and self._is_clear(point, probe, distance):
                best = rank, self._hit(instances[n], point + distance * probe, -probe, distance)
        return best[1] if best else None

    def _is_clear(self, start: Vector, direction: Vector, distance: float) -> bool:
        """Whether nothing that is fixed lies between a point and the surface that is `distance` [m] from it."""
        if distance <= _RESTING:
            return True
        path = np.array([start, start + (distance - _RESTING) * direction])
        # A body that is in the way is nearer, and so is touched instead.
        return self.cast(path, ignore=range(self._body_count)) is None

    def _body(self, instance: int) -> int | None:
        node: int = self._instances.node.item(instance)
        return node - 1 if 0 < node <= self._body_count else None

    def _hit(self, instance: int, point: Vector, normal: Vector, distance: float) -> Hit:
        prim, partition = self._instances.prim.item(instance), self._instances.partition.item(instance)
        return Hit(point, normal, distance, prim, self._body(instance), partition, instance=instance)

    def _intersect(self, instance: int, starts: Array, steps: Array) -> tuple[Array, Array]:
        """For each ray at one instance: how many steps away the hit is, and the outward normal there."""
        hidden, plane = self.filtered.hidden, self.filtered.filter.section
        if hidden is not None and hidden[instance]:
            return np.full(len(starts), np.inf), np.zeros_like(starts)
        if plane is None or self.filtered.is_floor(instance):
            return self._intersect_whole(instance, starts, steps)
        beyond, approach = (starts - plane.point) @ plane.normal, -(steps @ plane.normal)
        skipped = np.where(beyond > 0, beyond / np.maximum(approach, 1e-12), 0.0).clip(max=1e6)
        distances, normals = self._intersect_whole(instance, starts + skipped[:, None] * steps, steps)
        is_leaving = (beyond > 0) & np.isfinite(distances) & (np.vecdot(normals, steps) > 0)
        if is_leaving.any() and self.filtered.solids.are_closed(np.array([instance]))[0]:  # It met the cut face.
            distances, normals = (
                np.where(is_leaving, 0.0, distances),
                np.where(is_leaving[:, None], plane.normal, normals),
            )
        is_kept = beyond - approach * np.nan_to_num(distances := distances + skipped, posinf=0) <= 1e-6
        return np.where(is_kept, distances, np.inf), normals

    def _intersect_whole(self, instance: int, starts: Array, steps: Array) -> tuple[Array, Array]:
        poses, node = self._replica.interpolated, self._instances.node.item(instance)
        to_mesh = self._inverse_of(instance)
        if (body := self._body(instance)) is not None:
            to_mesh = to_mesh @ poses.pose_of(body).inverse().matrix
        elif node:
            to_mesh = to_mesh @ _inverse(poses.animated[node - 1 - self._body_count])
        if not to_mesh[3, 3]:
            return np.full(len(starts), np.inf), np.zeros_like(starts)
        turn, tree = to_mesh[:3, :3], self._tree(self._instances.mesh.item(instance))
        starts = starts - self._layout.offsets[self._instances.partition.item(instance)]
        distances, normals = tree.intersect(starts @ turn.T + to_mesh[:3, 3], steps @ turn.T)
        return distances, normals @ turn

    def _tree(self, key: int) -> MeshTree:
        if (vertices := self._replica.deformed.get(key)) is None:
            return self._revision.trees[key]
        if key not in self._deformed or self._deformed[key].vertices is not vertices:
            self._deformed[key] = MeshTree(vertices, self._revision.trees[key].triangles)
        return self._deformed[key]


def _inverse(matrix: Array) -> Array:
    """Invert a [3, 4] matrix into a [4, 4] one. A hidden node has been scaled to nothing, and gets zeros."""
    try:
        return np.linalg.inv(np.vstack([matrix, (0.0, 0.0, 0.0, 1.0)]))
    except np.linalg.LinAlgError:
        return np.zeros((4, 4))
