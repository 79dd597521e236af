"""Which renderer draws the eyes."""

from __future__ import annotations

from xrviewer.display.session import Session
from xrviewer.errors import GraphicsError
from xrviewer.link.options import RendererChoice

from .ovrtx.installation import what_is_missing
from .ovrtx.renderer import OVRTXRenderer
from .painter import Painter


def check_renderer(choice: RendererChoice) -> None:
    """Before anything is opened."""
    if choice not in ("auto", "ovrtx", "gl"):
        raise ValueError(f"There is no renderer {choice!r}.")
    if choice == "ovrtx" and (missing := what_is_missing()):
        raise GraphicsError(missing)


def make_painter(choice: RendererChoice, session: Session) -> Painter:
    """On the frame thread, with its context current."""
    if choice == "gl" or what_is_missing():
        return Painter()
    return Painter(lambda geometry: OVRTXRenderer(geometry, session))
