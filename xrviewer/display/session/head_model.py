"""The head, wearing a headset, that stands for a person."""

from __future__ import annotations

from functools import cache

import numpy as np

from xrviewer.display.graphics.model import Model
from xrviewer.shared.geometry import shapes
from xrviewer.shared.geometry.spatial import Array

_SHELL, _GLASS, _STRAP = (0.72, 0.74, 0.78, 1.0), (0.02, 0.023, 0.03, 1.0), (0.06, 0.065, 0.08, 1.0)
_ROUND, _BOXY = 1.0, 0.5


@cache
def head_model(colour: tuple[float, ...]) -> Model:
    """A head of a colour, in the frame of a tracked head: from between the eyes it looks along -Z, with Y up."""
    return Model.of_parts(
        [
            _superellipsoid((0, -0.012, 0.07), (0.078, 0.112, 0.096), (_ROUND, 0.9), colour),
            _superellipsoid((0, 0.003, 0.07), (0.082, 0.014, 0.1), (_ROUND, 0.2), _STRAP),
            _superellipsoid((0, 0, -0.012), (0.086, 0.043, 0.05), (_BOXY, _BOXY), _SHELL),
            _superellipsoid((0, 0, -0.04), (0.078, 0.035, 0.027), (_BOXY, _BOXY), _GLASS),
        ]
    )


def _superellipsoid(
    centre: tuple[float, ...], halves: tuple[float, ...], powers: tuple[float, float], colour: tuple[float, ...]
) -> shapes.Shape:
    """A solid about Y. `powers` shape its plan and its profile, from 1 for an ellipse towards 0 for a rectangle."""
    vertices, triangles = shapes.sphere(sides=48)
    longitude, latitude = 2 * np.pi * vertices[:, 6], np.arcsin(vertices[:, 2].clip(-1, 1))

    def surface(plan: float, profile: float) -> Array:
        ring = _signed_power(np.cos(latitude), profile)
        x, z = (ring * _signed_power(each, plan) for each in (np.sin(longitude), np.cos(longitude)))
        return np.column_stack([x, _signed_power(np.sin(latitude), profile), z])

    normals = surface(2 - powers[0], 2 - powers[1]) / halves
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return shapes.pack(surface(*powers) * halves + centre, normals, 0, colour), triangles


def _signed_power(values: Array, power: float) -> Array:
    return np.asarray(np.sign(values) * np.abs(values) ** power)
