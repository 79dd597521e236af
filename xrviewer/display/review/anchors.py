"""Ties points to the prims that they are on, and finds where they are now."""

from __future__ import annotations

from functools import lru_cache
from weakref import ref

import numpy as np

from xrviewer.display.scene.scene_view import SceneView
from xrviewer.display.session.navigation import Navigation
from xrviewer.shared.geometry.spatial import Array, Vector
from xrviewer.shared.protocol.review import Anchor

_ON_A_SURFACE = 0.001  # [m]


class Anchors:
    """The converter between anchors and displayed points of the current scene."""

    def __init__(self, navigation: Navigation) -> None:
        self._navigation = navigation
        self._found = lru_cache(1024)(lambda path: self.scene_view.replica.instances_of(path))
        self._revision = ref(self.scene_view.replica.contents)

    @property
    def scene_view(self) -> SceneView:
        """The current scene."""
        return self._navigation.scene_view

    def instances(self, anchor: Anchor) -> Array:
        """The indices of the instances that an anchor is on: one for a point, and all of a whole prim's."""
        if (revision := self.scene_view.replica.contents) is not self._revision():
            self._revision = ref(revision)
            self._found.cache_clear()
        found: Array = self._found(anchor.path or "")
        return found if anchor.point is None else found[anchor.copy : anchor.copy + 1]

    def name(self, anchor: Anchor) -> str:
        """What to call an anchor. A point on a body has the body's name, as a robot's meshes are seldom named well."""
        replica, path = self.scene_view.replica, anchor.path or "a point"
        if anchor.point is not None and len(found := self.instances(anchor)):
            body = replica.instances.node.item(found.item()) - 1
            path = replica.scene.bodies.paths[body] if 0 <= body < len(replica.scene.bodies.paths) else path
        return path.rpartition("/")[2]

    def is_shown(self, anchor: Anchor) -> bool:
        """Whether an anchor is in a partition that the user sees."""
        partitions = self.scene_view.replica.instances.partition[self.instances(anchor)]
        return anchor.path is None or bool(self.scene_view.layout.visible[partitions].any())

    def node_matrices(self, instances: Array) -> Array:
        """The matrices from some instances' nodes to where they are displayed now, [n, 3, 4]."""
        replica = self.scene_view.replica
        matrices = replica.interpolated.nodes_of(replica.instances.node[instances]).astype(float)
        matrices[:, :, 3] += self.scene_view.layout.offsets[replica.instances.partition[instances]]
        return matrices

    def matrix(self, instance: int) -> Array:
        """The matrix from an instance's mesh to where it is displayed now, [4, 4]."""
        parts = self.node_matrices(np.array([instance]))[0], self.scene_view.replica.instances.matrix[instance]
        outer, inner = (np.vstack([part, (0, 0, 0, 1)]) for part in parts)
        return np.asarray(outer @ inner)

    def position(self, anchor: Anchor) -> Vector | None:
        """Where an anchor's point is displayed now, or None if it has none or its prim is gone."""
        if anchor.point is None or (anchor.path is not None and not len(self.instances(anchor))):
            return None
        point = np.array(anchor.point)
        return point if anchor.path is None else self.matrix(self.instances(anchor).item())[:3] @ (*point, 1)

    def on(self, instance: int | None, point: Vector) -> Anchor:
        """An anchor at a displayed point, which follows an instance if there is one."""
        replica = self.scene_view.replica
        if instance is not None and (prim := replica.instances.prim.item(instance)) >= 0:
            matrix, path = self.matrix(instance), replica.paths[prim]
            if abs(np.linalg.det(matrix)) > 1e-18 and np.abs(local := np.linalg.solve(matrix, (*point, 1))).max() < 1e6:
                copy = int(self.instances(Anchor(None, path)).searchsorted(instance))
                return Anchor(tuple(local[:3].tolist()), path, copy)
        return Anchor(tuple(point.tolist()))

    def at(self, point: Vector) -> Anchor:
        """An anchor at a point, which follows the body that it is in, or the prim whose surface it is on."""
        probes = (np.array([point - step, point + step]) for step in _ON_A_SURFACE * np.eye(3))
        rays = self.scene_view.rays
        hit = rays.touch(point, _ON_A_SURFACE) or next(filter(None, map(rays.cast, probes)), None)
        return self.on(hit.instance if hit else None, point)
