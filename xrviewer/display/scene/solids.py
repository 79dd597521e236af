"""Finds which instances make up closed surfaces, as only those have an inside for a section to fill.

A surface may be in several instances: a large mesh comes in parts, and a robot's link has one for each material. So
their vertices cannot be matched. But over any closed surface the area vectors add up to nothing, and their outer
products with the positions add up to the volume times the identity. Those sums can be added across instances.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from xrviewer.shared.geometry.spatial import Array

from .replica import SceneRevision

_TOLERANCE = 0.03
_MOST_TRIANGLES = 2_000_000  # Adding up more would hold a frame up for too long, so such a surface counts as open.
_UNKNOWN, _OPEN, _CLOSED = range(3)


class Solids:
    """The closed surfaces of one revision of a scene. Each is looked into when it is first asked about."""

    def __init__(self, revision: SceneRevision) -> None:
        self._revision, self._instances = revision, revision.instances
        self._sums: dict[int, Array] = {}

    @cached_property
    def owners(self) -> Array:
        """For each instance, a number that it shares with all that it may form a surface with: its node's or prim's."""
        return np.where(self._instances.node > 0, self._instances.node, -2 - self._instances.prim)

    def are_closed(self, which: Array) -> Array:
        """Say whether each of some instances is a closed surface or a part of one."""
        if len(unknown := which[self._states[which] == _UNKNOWN]):
            together = np.flatnonzero(np.isin(self.owners, self.owners[unknown]))
            self._states[together] = _OPEN
            for groups in (self._instances.prim, self.owners):
                self._close(together := together[self._states[together] == _OPEN], groups[together])
        return np.asarray(self._states[which] == _CLOSED)

    @cached_property
    def _states(self) -> Array:
        return np.full(len(self._instances.mesh), _UNKNOWN, np.int8)

    def _close(self, which: Array, groups: Array) -> None:
        """Mark the instances of each group whose sums are those of a closed surface."""
        _, groups = np.unique(groups, return_inverse=True)
        meshes = self._instances.mesh[which].tolist()
        counts = np.bincount(groups, [len(self._revision.meshes[key].triangles) for key in meshes])
        is_small = counts[groups] <= _MOST_TRIANGLES
        which, groups, matrices = which[is_small], groups[is_small], self._instances.matrix[which[is_small]]
        if not len(which):
            return
        sums, columns = np.array([*map(self._sums_of, self._instances.mesh[which].tolist())]), matrices[:, :, :3].mT
        cofactors = np.cross(np.roll(columns, -1, axis=1), np.roll(columns, -2, axis=1)).mT
        areas = np.matvec(cofactors, sums[:, :, 3])
        origins = np.zeros((len(counts), 3))
        origins[groups] = matrices[:, :, 3]  # Any one member's will do.
        centred = matrices[:, :, 3] - origins[groups]
        moments = cofactors @ sums[:, :, :3] @ columns + areas[:, :, None] * centred[:, None]
        totals = np.zeros((len(counts), 3, 4))
        np.add.at(totals, groups, np.concatenate([moments, areas[:, :, None]], axis=2))
        volumes = np.trace(totals[:, :, :3], axis1=1, axis2=2) / 3
        skew = np.abs(totals[:, :, :3] - volumes[:, None, None] * np.eye(3)).max(axis=(1, 2))
        leaks = np.linalg.norm(totals[:, :, 3], axis=1)
        is_closed = (skew < _TOLERANCE * np.abs(volumes)) & (leaks < _TOLERANCE * np.abs(volumes) ** (2 / 3))
        self._states[which[is_closed[groups]]] = _CLOSED

    def _sums_of(self, key: int) -> Array:
        """Return a mesh's sum of each triangle's area vector times its centre and 1, [3, 4]."""
        if key not in self._sums:
            mesh = self._revision.meshes[key]
            a, b, c = mesh.vertices[:, :3].astype(float)[mesh.triangles.T]
            self._sums[key] = np.cross(b - a, c - a).T / 2 @ np.column_stack([(a + b + c) / 3, np.ones(len(a))])
        return self._sums[key]
