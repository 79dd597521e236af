"""Ray queries against what is visible: boxes in NumPy to find candidates, then Embree on each one's mesh."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
from embreex import mesh_construction, rtcore, rtcore_scene

from xrviewer.interactions.queries import Hit
from xrviewer.interactions.spatial import Array, Vector, unit

from .layout import Extents, Layout
from .replica import Replica

_DEVICE = rtcore.EmbreeDevice()
_AROUND = np.array([unit(np.array(v) - 1.0) for v in np.ndindex(3, 3, 3) if sum(c != 1 for c in v) in (1, 3)])


class Rays:
    def __init__(self, replica: Replica, extents: Extents, layout: Layout) -> None:
        self._replica = replica
        self._extents = extents
        self._trees: dict[int, tuple[Any, Array | None]] = {}
        self.show(layout)

    def show(self, layout: Layout) -> None:
        instances = self._replica.instances
        self._shown = np.flatnonzero(layout.visible[instances.partition])
        self._offsets = layout.offsets[instances.partition[self._shown]].astype(np.float32)
        self._nodes = instances.node[self._shown]
        self._moving = np.flatnonzero(self._nodes > 0)
        # The low corners, then the high ones, one axis to a row: comparisons along rows are the quickest.
        self._boxes = np.empty((2, 3, len(self._shown)), np.float32)
        self._refit(np.arange(len(self._shown)))
        self._moves = self._replica.moves

    def cast(self, path: Array, ignore: Collection[int] = ()) -> Hit | None:
        starts, steps = path[:-1], np.diff(path, axis=0)
        rows = self._within(path.min(axis=0), path.max(axis=0))
        if ignore:
            rows = rows[~np.isin(self._nodes[rows], [1 + body for body in ignore])]
        low, high = self._boxes[:, :, rows].transpose(0, 2, 1)[:, :, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            a, b = (low - 1e-5 - starts) / steps, (high + 1e-5 - starts) / steps
        enter, leave = np.fmin(a, b).max(axis=2).clip(0), np.fmax(a, b).min(axis=2).clip(None, 1)
        pair, segment = np.nonzero(enter <= leave)
        # The nearest boxes usually hold the answer, so a long line of instances is not searched to its end.
        order = np.argsort(segment + enter[pair, segment])
        best: tuple[float, int, Vector] | None = None
        for some in (order[start : start + 32] for start in range(0, len(order), 32)):
            if best and best[0] <= segment[some[0]] + enter[pair[some[0]], segment[some[0]]]:
                break
            fractions, normals = self._intersect(rows[pair[some]], starts[segment[some]], steps[segment[some]])
            progress = np.where(fractions <= 1, segment[some] + fractions, np.inf)
            if progress.min() < (best[0] if best else np.inf):
                first = progress.argmin()
                best = float(progress[first]), int(rows[pair[some[first]]]), normals[first]
        if best is None:
            return None
        index = min(int(best[0]), len(steps) - 1)
        lengths, fraction = np.linalg.norm(steps, axis=1), best[0] - index
        normal = unit(best[2] if best[2] @ steps[index] < 0 else -best[2])
        distance = lengths[:index].sum() + fraction * lengths[index]
        return self._hit(best[1], starts[index] + fraction * steps[index], normal, distance)

    def touch(self, point: Vector, reach: float) -> Hit | None:
        rows = self._within(point - reach, point + reach)
        rows = rows[(self._nodes[rows] > 0) & (self._nodes[rows] <= len(self._replica.poses))]
        if not len(rows):
            return None
        # Feelers go all round, and towards the nearest point and the middle of each candidate's box.
        low, high = self._boxes[:, :, rows].transpose(0, 2, 1)
        aimed = np.stack([point.clip(low, high), (low + high) / 2], axis=1) - point + 1e-9
        feelers = np.concatenate([np.broadcast_to(_AROUND, (len(rows), *_AROUND.shape)), aimed], axis=1)
        feelers /= np.linalg.norm(feelers, axis=2, keepdims=True)
        flat = feelers.reshape(-1, 3)
        distances, normals = self._intersect(rows.repeat(feelers.shape[1]), np.broadcast_to(point, flat.shape), flat)
        leaving = (np.einsum("ij,ij->i", normals, flat) > 0) & np.isfinite(distances)
        is_inside = leaving.reshape(len(rows), -1).all(axis=1)
        distances = distances.reshape(len(rows), -1)
        nearest = int(np.where(is_inside, -1 / (1 + distances.min(axis=1)), distances.min(axis=1)).argmin())
        feeler = distances[nearest].argmin()
        distance = 0.0 if is_inside[nearest] else distances[nearest, feeler]
        if distance > reach:
            return None
        return self._hit(
            rows[nearest], point + distance * feelers[nearest, feeler], -feelers[nearest, feeler], distance
        )

    def _hit(self, row: int, point: Vector, normal: Vector, distance: float) -> Hit:
        instance = self._shown[row]
        body = self._replica.body_of_node(int(self._nodes[row]))
        instances = self._replica.instances
        return Hit(
            point, normal, float(distance), int(instances.prim[instance]), body, int(instances.partition[instance])
        )

    def _refit(self, rows: Array) -> None:
        self._boxes[:, :, rows] = (self._extents.now(self._shown[rows]) + self._offsets[rows, None]).transpose(1, 2, 0)
        # A deforming mesh may have left its box.
        instances = self._replica.instances
        if self._replica.deformed:
            self._boxes[:, :, np.isin(instances.mesh[self._shown], list(self._replica.deformed))] = [[[-1e6]], [[1e6]]]

    def _within(self, low: Array, high: Array) -> Array:
        if self._moves != self._replica.moves:
            self._moves = self._replica.moves
            self._refit(self._moving)
        low, high = (low - 1e-4).astype(np.float32), (high + 1e-4).astype(np.float32)
        return np.flatnonzero(((self._boxes[0] <= high[:, None]) & (self._boxes[1] >= low[:, None])).all(axis=0))

    def _intersect(self, rows: Array, starts: Array, steps: Array) -> tuple[Array, Array]:
        """For each ray and its candidate: how many steps away the hit is, and the outward normal there."""
        instances, which = self._replica.instances, self._shown[rows]
        nodes, local = self._replica.nodes[self._nodes[rows]].astype(float), instances.matrix[which]
        linear = nodes[:, :, :3] @ local[:, :, :3]
        origins = np.einsum("nij,nj->ni", nodes[:, :, :3], local[:, :, 3]) + nodes[:, :, 3] + self._offsets[rows]
        is_shown = np.linalg.det(linear) != 0
        inverse = np.linalg.inv(np.where(is_shown[:, None, None], linear, np.eye(3)))
        starts = np.einsum("nij,nj->ni", inverse, starts - origins).astype(np.float32)
        steps = np.einsum("nij,nj->ni", inverse, steps).astype(np.float32)
        distances, normals = np.full(len(rows), np.inf), np.zeros((len(rows), 3))
        for mesh in set(instances.mesh[which].tolist()):
            some = np.flatnonzero((instances.mesh[which] == mesh) & is_shown)
            found = self._tree(mesh).run(starts[some], steps[some], output=1)
            hit = found["primID"] >= 0
            distances[some[hit]], normals[some[hit]] = found["tfar"][hit], found["Ng"][hit]
        return distances, np.einsum("nji,nj->ni", inverse, normals)

    def _tree(self, key: int) -> Any:
        moved = self._replica.deformed.get(key)
        if key not in self._trees or self._trees[key][1] is not moved:
            mesh, tree = self._replica.meshes[key], rtcore_scene.EmbreeScene(_DEVICE, robust=True)
            points = (mesh.vertices if moved is None else moved)[:, :3]
            mesh_construction.TriangleMesh(tree, np.ascontiguousarray(points), mesh.triangles.astype(np.int32))
            self._trees[key] = (tree, moved)
        return self._trees[key][0]
