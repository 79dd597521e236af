"""A ball around each instance, which finds the few that a query can touch among very many."""

from __future__ import annotations

import numpy as np

from xrviewer.interactions.spatial import Array, length, unit

_ROUNDING = 2e-6  # Of a squared distance from the origin, which is the most that float32 loses of it here.


class Balls:
    def __init__(self, count: int) -> None:
        self.radii = np.zeros(count, np.float32)
        self._rows = np.zeros((4, count), np.float32)  # With one axis to a row, a query is one matrix product.
        self.centres = self._rows[:3]

    def settle(self) -> None:
        """Call it after changing the centres or the radii."""
        np.einsum("in,in->n", self.centres, self.centres, out=self._rows[3])
        self._rows[3] *= np.float32(1 - _ROUNDING)

    def near(self, path: Array, reach: float = 0.0) -> Array:
        """Those that may come within `reach` of a polyline, or of one point."""
        start, way = path[0], path[-1] - path[0]
        ahead, span = unit(way), length(way)
        if len(path) > 2:
            offsets = path - start
            reach += np.linalg.norm(offsets - np.outer((offsets @ ahead).clip(0, span), ahead), axis=1).max()
        along, squared = np.array([[*ahead, 0], [*(-2 * start), 1]], np.float32) @ self._rows
        if span:  # Takes away what going along the chord to its nearest point gains.
            along -= np.float32(start @ ahead)
            nearest = along.clip(0, np.float32(span))
            squared -= nearest * (along + along - nearest)
        limits = self.radii + np.float32(reach + 1e-3)
        return np.flatnonzero(squared <= limits * limits - np.float32((1 - _ROUNDING) * (start @ start)))
