"""Which renderer draws the eyes."""

from __future__ import annotations

from typing import Literal

from xrviewer.display.session import Session
from xrviewer.errors import GraphicsError

from .painter import Painter

RendererChoice = Literal["auto", "ovrtx", "gl"]


def check_renderer(choice: RendererChoice) -> None:
    """Before anything is opened."""
    if choice not in ("auto", "ovrtx", "gl"):
        raise ValueError(f"There is no renderer {choice!r}.")
    if choice == "ovrtx":
        raise GraphicsError("This version of xrviewer has no OVRTX back end. Use --renderer gl.")


def make_painter(choice: RendererChoice, session: Session, samples: int) -> Painter:
    """On the frame thread, with its context current."""
    return Painter(samples)
