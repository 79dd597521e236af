"""The frame, from start to finish."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from xrviewer.shared.protocol.input import Controller
from xrviewer.shared.protocol.options import RendererChoice

from .graphics.target import Target
from .headsets.headset import Frame
from .quality import FrameStats
from .review.review import Review
from .session.session import Session
from .view_drawer import ViewDrawer

if TYPE_CHECKING:  # Dear ImGui is slow to import.
    from .panels.headset_panel import HeadsetPanel


class FrameListener(Protocol):
    """Something that takes part in every frame, such as the mirror."""

    def before_input(self) -> Controller | None:
        """Act before the headset's input is read. The mirror returns its mouse, as a third hand."""
        return None

    def after_drawing(self, frame: Frame, eyes: Target | None) -> None:
        """See the finished eye images, if there are any, before they go to the headset."""


class FrameLoop:
    """The display's main loop: receive, read the input, act, send, draw and submit."""

    def __init__(
        self,
        session: Session,
        renderer: RendererChoice,
        make_panel: Callable[[Review, FrameStats], HeadsetPanel],
        loading_seconds: float = math.inf,
    ) -> None:
        self.session, self._make_panel = session, make_panel
        self.review = Review(session)
        self.drawer = ViewDrawer(self.review, renderer, lambda: self.panel.picture(), loading_seconds)
        self.listeners: list[FrameListener] = []

    def frame(self) -> Frame:
        """Wait for the headset's next frame, and run it."""
        session, headset, drawer = self.session, self.session.headset, self.drawer
        headset.wait()
        started = time.perf_counter()
        session.receive(drawer.loading_seconds)
        mice = [listener.before_input() for listener in self.listeners]
        frame = headset.read()
        session.intents.handle(session.interactor.update(frame.input, mouse=next(filter(None, mice), None)))
        session.follow(frame)
        self.review.update()
        if session.interactor.panel_quad:
            self.panel.update()
        session.send(frame.input)
        eyes = None
        if frame.eyes:
            eyes = headset.acquire(drawer.quality.scale)
            with drawer.timing(started, frame.period):
                drawer.paint_eyes(frame.eyes, eyes)
        for listener in self.listeners:
            listener.after_drawing(frame, eyes)
        headset.submit(drawer.presentation())
        session.finish_sending()
        drawer.stats.costs.append(time.perf_counter() - started)
        return frame

    @cached_property
    def panel(self) -> HeadsetPanel:
        """The headset's panel. It is made on first use, so that a script that never opens it needs no Dear ImGui."""
        return self._make_panel(self.review, self.drawer.stats)
