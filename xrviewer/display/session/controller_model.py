"""The controller that is drawn where the runtime offers no model of its own, and where its buttons are."""

from __future__ import annotations

from functools import cache

import numpy as np

from xrviewer.display.graphics.model import Model
from xrviewer.shared.geometry import shapes
from xrviewer.shared.geometry.spatial import Array, Pose, Vector, X, Y, Z, swing, unit, vector
from xrviewer.shared.protocol.input import Side

_SHELL, _FACE, _KEYS = (0.72, 0.74, 0.78), (0.025, 0.028, 0.035), (0.16, 0.17, 0.2)
_RIGHT_BUTTONS = {
    "stick": vector(0.009, 0.019, 0.017),
    "primary": vector(-0.008, 0.007, 0.041),
    "menu": vector(-0.016, 0.007, 0.024),
    "trigger": vector(0, -0.027, 0.008),
    "squeeze": vector(-0.016, -0.036, 0.062),
}


def buttons(side: Side) -> dict[str, Vector]:
    """Where each button is in the frame of the controller's aim, by the name of its field in `Controller`."""
    return {name: place * _mirror(side) for name, place in _RIGHT_BUTTONS.items()}


@cache
def controller_model(side: Side) -> Model:
    """A controller with a stick, two buttons, a trigger and a grip. It aims along -Z from its nose, with Y up."""
    at, centre = buttons(side), vector(0, 0.005, 0.03)
    return Model.of_parts(
        [
            _along(_puck(0.032, 0.019, 0.003, 0.016), centre, Y, _SHELL),
            _along(_puck(0.029, 0.002, 0.001, 0.001), centre + 0.001 * Y, Y, _FACE),
            _between(vector(0, -0.016, 0.04), 0.0195, vector(0, -0.058, 0.105), 0.0165, _SHELL),
            _between(at["stick"] - 0.013 * Y, 0.005, at["stick"] - 0.004 * Y, 0.003, _FACE),
            _along(_puck(0.0085, 0.004, 0.002, 0.002), at["stick"], Y, _KEYS),
            *(
                _along(_puck(0.0055, 0.004, 0.0015, 0.001), at[name] + 0.002 * Y, Y, _KEYS)
                for name in ("primary", "menu")
            ),
            _between(at["trigger"] + vector(0, 0.013, 0.005), 0.008, at["trigger"] + 0.004 * Z, 0.006, _KEYS),
            _between(
                at["squeeze"] + vector(0, 0.006, -0.008), 0.0065, at["squeeze"] - vector(0, 0.005, -0.008), 0.006, _KEYS
            ),
        ]
    )


def _mirror(side: Side) -> Vector:
    return Y + Z + (X if side is Side.RIGHT else -X)


def _puck(radius: float, height: float, top_edge: float, bottom_edge: float) -> tuple[Array, Array]:
    """A disc that hangs down from the origin, with its edges rounded by these radii."""
    quarter = np.linspace(0, np.pi / 2, 6)
    edges = (bottom_edge, bottom_edge - height, quarter - np.pi / 2), (top_edge, -top_edge, quarter)
    rim = [
        (radius - r + r * np.cos(a), z + r * np.sin(a), np.cos(a), np.sin(a)) for r, z, angles in edges for a in angles
    ]
    return shapes.lathe([(0, -height, 0, -1), *rim, (0, 0, 0, 1)], 28)


def _between(start: Vector, first: float, end: Vector, last: float, colour: tuple[float, ...]) -> tuple[Array, Array]:
    capsule = shapes.capsule(first, last, float(np.linalg.norm(end - start)), 20)
    return _along(capsule, (start + end) / 2, unit(end - start), colour)


def _along(shape: tuple[Array, Array], origin: Vector, axis: Vector, colour: tuple[float, ...]) -> tuple[Array, Array]:
    (vertices, triangles), turn = shape, Pose(origin, swing(Z, axis)).matrix[:3, :3]
    return shapes.pack(vertices[:, :3] @ turn.T + origin, vertices[:, 3:6] @ turn.T, 0, (*colour, 1)), triangles
