"""Stand inside a USD stage, and pick up its bodies while Newton simulates them."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from .bodies import BodyState
from .errors import GraphicsError, HeadsetError, RecordingError, SceneError, XRViewerError
from .logged import log_value

if TYPE_CHECKING:
    from .recording.reading import Contact, RecordedFrame, Recording
    from .scripted import Hand, Head
    from .scripting.person import HandState, HeadState
    from .scripting.viewer import ViewerXR
    from .simulation import Simulation, simulate
    from .viewing import view
    from .wearer import Wearer

__all__ = [
    "BodyState",
    "Contact",
    "GraphicsError",
    "Hand",
    "HandState",
    "Head",
    "HeadState",
    "HeadsetError",
    "RecordedFrame",
    "Recording",
    "RecordingError",
    "SceneError",
    "Simulation",
    "ViewerXR",
    "Wearer",
    "XRViewerError",
    "log_value",
    "simulate",
    "view",
]

# The source process imports this package too, and must not load OpenGL.
_HOMES = {
    **dict.fromkeys(("Contact", "RecordedFrame", "Recording"), "recording.reading"),
    **dict.fromkeys(("Hand", "Head"), "scripted"),
    **dict.fromkeys(("Simulation", "simulate"), "simulation"),
    **dict.fromkeys(("HandState", "HeadState"), "scripting.person"),
    "ViewerXR": "scripting.viewer",
    "Wearer": "wearer",
    "view": "viewing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
