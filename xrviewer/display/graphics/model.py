"""A small coloured mesh that is no part of the scene, such as a controller."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from xrviewer.shared.geometry.spatial import Array


@dataclass(frozen=True, eq=False)
class Model:
    """A mesh whose arrays are laid out as a `Mesh`'s. Its colours are its vertices'."""

    vertices: Array
    triangles: Array

    @classmethod
    def of_parts(cls, parts: list[tuple[Array, Array]]) -> Model:
        """Join the vertices and triangles of several meshes."""
        firsts = np.cumsum([0, *(len(vertices) for vertices, _ in parts)])
        triangles = [each + first for (_, each), first in zip(parts, firsts, strict=False)]
        vertices = np.concatenate([vertices for vertices, _ in parts], dtype=np.float32)
        return cls(vertices, np.concatenate(triangles).astype(np.uint32))
