"""Ray queries against what is visible: balls and then boxes in NumPy to find candidates, and Embree on their meshes."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from xrviewer.interactions.queries import Hit
from xrviewer.interactions.spatial import Array, Vector, length, unit

from .balls import Balls
from .layout import Extents, Layout
from .mesh_tree import MeshTree, slabs
from .replica import Replica

_ANYWHERE = 1e6  # [m]
_AROUND = np.array([unit(np.array(v) - 1.0) for v in np.ndindex(3, 3, 3) if sum(c != 1 for c in v) in (1, 3)])
_MOST_FELT = 16  # Bodies that a touch tries, the nearest first.


class Rays:
    def __init__(self, replica: Replica, extents: Extents, layout: Layout) -> None:
        self._replica = replica
        self._extents = extents
        self._deformed: dict[int, MeshTree] = {}
        self.show(layout)

    def show(self, layout: Layout) -> None:
        """Each row is a visible instance. Those that bodies carry come first."""
        instances, extents, body_count = self._replica.instances, self._extents, len(self._replica.poses)
        is_visible = layout.visible[instances.partition]
        is_carried = (instances.node > 0) & (instances.node <= body_count)
        carried = np.flatnonzero(is_visible & is_carried)
        self._shown = np.concatenate([carried, np.flatnonzero(is_visible & ~is_carried)])
        self._offsets = layout.offsets[instances.partition[self._shown]].astype(np.float32)
        self._nodes = instances.node[self._shown]
        self._animated = np.flatnonzero(self._nodes > body_count)
        self._balls = Balls(len(self._shown))
        self._fit(np.flatnonzero(self._nodes == 0))
        # A ball about a body's origin holds its instance however it turns, so a move only shifts the ball.
        self._carriers, self._carried_offsets = instances.node[carried] - 1, self._offsets[: len(carried)].T.copy()
        reaches = np.abs(extents.centres[carried]) + extents.halves[carried]
        self._balls.radii[: len(carried)] = np.linalg.norm(reaches, axis=1)
        self._moves = -1

    def cast(self, path: Array, ignore: Collection[int] = ()) -> Hit | None:
        starts, steps, rows = path[:-1], path[1:] - path[:-1], self._near(path)
        if ignore:
            rows = rows[~np.isin(self._nodes[rows], [1 + body for body in ignore])]
        if not len(rows):
            return None
        centres, halves = self._boxes(rows)
        enter, leave = slabs(centres, halves + 1e-5, starts, steps)
        enter, leave = np.maximum(enter, 0), np.minimum(leave, 1)
        pairs, segments = (enter <= leave).nonzero()
        # Progress counts segments along the path. The nearest boxes usually hold the answer, and end the search.
        best: tuple[float, int, Vector] | None = None
        candidates = zip(
            (segments + enter[pairs, segments]).tolist(), rows[pairs].tolist(), segments.tolist(), strict=True
        )
        for progress, row, segment in sorted(candidates):
            if best and best[0] <= progress:
                break
            (fraction,), (normal,) = self._intersect(row, starts[segment : segment + 1], steps[segment : segment + 1])
            if fraction <= 1 and (best is None or segment + fraction < best[0]):
                best = segment + float(fraction), row, normal
        if best is None:
            return None
        index = min(int(best[0]), len(steps) - 1)
        step = (best[0] - index) * steps[index]
        normal = unit(best[2] if best[2] @ steps[index] < 0 else -best[2])
        return self._hit(best[1], starts[index] + step, normal, sum(map(length, steps[:index])) + length(step))

    def touch(self, point: Vector, reach: float) -> Hit | None:
        rows = self._near(point[None], reach)
        if not len(rows := rows[rows < len(self._carriers)]):
            return None
        centres, halves = self._boxes(rows)
        nearest = point.clip(centres - halves, centres + halves) - point
        gaps = np.linalg.norm(nearest, axis=1)
        best: tuple[float, Hit] | None = None
        for n in (n for n in gaps.argsort()[:_MOST_FELT].tolist() if gaps[n] <= reach + 1e-4):
            # Feelers go all round, and towards the nearest point and the middle of the box.
            feelers = np.vstack([_AROUND, unit(nearest[n] + 1e-9), unit(centres[n] - point + 1e-9)])
            distances, normals = self._intersect(rows[n], np.broadcast_to(point, feelers.shape), feelers)
            is_inside = np.isfinite(distances).all() and ((normals * feelers).sum(axis=1) > 0).all()
            feeler, distance = feelers[distances.argmin()], 0.0 if is_inside else float(distances.min())
            rank = -1 / (1 + distances.min()) if is_inside else distance
            if distance <= reach and (best is None or rank < best[0]):
                best = rank, self._hit(rows[n], point + distance * feeler, -feeler, distance)
        return best[1] if best else None

    def _hit(self, row: int, point: Vector, normal: Vector, distance: float) -> Hit:
        instance, instances = self._shown[row], self._replica.instances
        body = self._replica.body_of_node(int(self._nodes[row]))
        return Hit(point, normal, distance, int(instances.prim[instance]), body, int(instances.partition[instance]))

    def _boxes(self, rows: Array) -> tuple[Array, Array]:
        """Their centres and half sizes."""
        centres, halves = self._extents.centres_and_halves(self._shown[rows])
        if self._replica.deformed:
            halves[self._deforms(rows)] = _ANYWHERE
        return centres + self._offsets[rows], halves

    def _deforms(self, rows: Array | slice) -> Array:
        """Such a mesh may have left its box."""
        return np.isin(self._replica.instances.mesh[self._shown[rows]], list(self._replica.deformed))

    def _fit(self, rows: Array) -> None:
        centres, halves = self._boxes(rows)
        self._balls.centres[:, rows], self._balls.radii[rows] = centres.T, 1.001 * np.linalg.norm(halves, axis=1)

    def _near(self, path: Array, reach: float = 0.0) -> Array:
        if self._moves != self._replica.moves:
            self._moves, positions = self._replica.moves, self._replica.poses.take(self._carriers, axis=0)[:, :3]
            np.add(positions.T, self._carried_offsets, out=self._balls.centres[:, : len(positions)])
            if len(self._animated):
                self._fit(self._animated)
            if self._replica.deformed:
                self._balls.radii[self._deforms(slice(None))] = _ANYWHERE
            self._balls.settle()
        return self._balls.near(path, reach)

    def _intersect(self, row: int, starts: Array, steps: Array) -> tuple[Array, Array]:
        """For each ray at one instance: how many steps away the hit is, and the outward normal there."""
        instances, instance = self._replica.instances, self._shown[row]
        node = self._replica.nodes[self._nodes[row]].astype(float)
        placed = node[:, :3] @ instances.matrix[instance]
        try:
            to_mesh = np.linalg.inv(placed[:, :3])
        except np.linalg.LinAlgError:  # It is hidden.
            return np.full(len(starts), np.inf), np.zeros_like(starts)
        origin = placed[:, 3] + node[:, 3] + self._offsets[row]
        distances, normals = self._tree(int(instances.mesh[instance])).intersect(
            (starts - origin) @ to_mesh.T, steps @ to_mesh.T
        )
        return distances, normals @ to_mesh

    def _tree(self, key: int) -> MeshTree:
        if (vertices := self._replica.deformed.get(key)) is None:
            return self._replica.trees[key]
        if key not in self._deformed or self._deformed[key].vertices is not vertices:
            self._deformed[key] = MeshTree(vertices, self._replica.meshes[key].triangles)
        return self._deformed[key]
