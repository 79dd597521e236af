"""Ray queries against what is visible: balls and then boxes in NumPy to find candidates, and Embree on their meshes."""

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
_ANYWHERE = 1e6  # [m]
_AROUND = np.array([unit(np.array(v) - 1.0) for v in np.ndindex(3, 3, 3) if sum(c != 1 for c in v) in (1, 3)])


def _from_chord(points: Array, way: Array) -> Array:
    """How far each of [3, n] points is from the segment that runs from the origin to `way`."""
    if way.any():
        points = points - way[:, None] * (np.einsum("i,in->n", way / (way @ way), points)).clip(0, 1)
    return np.asarray(np.sqrt(np.einsum("in,in->n", points, points)))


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
        # A ball about each body's origin holds its instance however it turns, so a move only shifts the ball.
        extents, body_count = self._extents, len(self._replica.poses)
        is_carried = (self._nodes > 0) & (self._nodes <= body_count)
        self._carried, self._animated = np.flatnonzero(is_carried), np.flatnonzero(self._nodes > body_count)
        self._carriers = self._nodes[self._carried] - 1
        self._carried_offsets = np.ascontiguousarray(self._offsets[self._carried].T)
        self._centres = np.empty((3, len(self._shown)), np.float32)  # One axis to a row is the quickest.
        self._radii = np.empty(len(self._shown), np.float32)
        self._fit(np.flatnonzero(self._nodes == 0))
        which = self._shown[self._carried]
        self._radii[self._carried] = np.linalg.norm(np.abs(extents.centres[which]) + extents.halves[which], axis=1)
        self._moves = -1

    def cast(self, path: Array, ignore: Collection[int] = ()) -> Hit | None:
        starts, steps = path[:-1], np.diff(path, axis=0)
        rows = self._near(path, 0.0)
        if ignore:
            rows = rows[~np.isin(self._nodes[rows], [1 + body for body in ignore])]
        low, high = self._boxes(rows)[:, :, None]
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
        rows = self._near(point[None], reach)
        rows = rows[(self._nodes[rows] > 0) & (self._nodes[rows] <= len(self._replica.poses))]
        if not len(rows):
            return None
        low, high = self._boxes(rows)
        is_near = (np.abs(point.clip(low, high) - point) <= reach + 1e-4).all(axis=1)
        if not is_near.any():
            return None
        rows, low, high = rows[is_near], low[is_near], high[is_near]
        # Feelers go all round, and towards the nearest point and the middle of each candidate's box.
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

    def _boxes(self, rows: Array) -> Array:
        """The low corners, then the high ones, [2, n, 3]."""
        boxes: Array = self._extents.now(self._shown[rows]) + self._offsets[rows, None]
        if self._replica.deformed:
            boxes[self._deforms(rows)] = [[-_ANYWHERE], [_ANYWHERE]]
        return boxes.transpose(1, 0, 2)

    def _deforms(self, rows: Array | slice) -> Array:
        """Such a mesh may have left its box."""
        return np.isin(self._replica.instances.mesh[self._shown[rows]], list(self._replica.deformed))

    def _fit(self, rows: Array) -> None:
        low, high = self._boxes(rows)
        self._centres[:, rows], self._radii[rows] = (low + high).T / 2, np.linalg.norm(high - low, axis=1) / 2

    def _near(self, path: Array, reach: float) -> Array:
        """The rows whose balls may come within `reach` of a polyline."""
        if self._moves != self._replica.moves:
            self._moves, poses = self._replica.moves, self._replica.poses
            for axis, centres in enumerate(self._centres):
                centres[self._carried] = poses[:, axis].take(self._carriers) + self._carried_offsets[axis]
            if len(self._animated):
                self._fit(self._animated)
            if self._replica.deformed:
                self._radii[self._deforms(slice(None))] = _ANYWHERE
        start, way = path[0].astype(np.float32), (path[-1] - path[0]).astype(np.float32)
        bulge = _from_chord((path - start).T, way).max() if len(path) > 2 else 0.0
        return np.flatnonzero(
            _from_chord(self._centres - start[:, None], way) <= self._radii * 1.001 + np.float32(reach + bulge + 1e-3)
        )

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
