"""Stand inside a USD stage, and pick up its bodies while Newton simulates them."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from .errors import GraphicsError, HeadsetError, SceneError, XRViewerError

if TYPE_CHECKING:
    from .scripted import Hand, Head
    from .simulation import BodyState, Simulation, simulate
    from .viewing import view

__all__ = [
    "BodyState",
    "GraphicsError",
    "Hand",
    "Head",
    "HeadsetError",
    "SceneError",
    "Simulation",
    "XRViewerError",
    "simulate",
    "view",
]

# The source process imports this package too, and must not load OpenGL.
_HOMES = {
    "Hand": "scripted",
    "Head": "scripted",
    "BodyState": "simulation",
    "Simulation": "simulation",
    "simulate": "simulation",
    "view": "viewing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
