"""Serves a stage or a replay to the displays that attach to it."""

from __future__ import annotations

import gc
import logging
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

from xrviewer.errors import SceneError
from xrviewer.shared.link.remote.limits import SHARED_GRIPS
from xrviewer.shared.protocol.messages import Input, Message, Notice, OpenFailed, Phase, Snapshot
from xrviewer.shared.protocol.options import SceneOptions

from . import loop
from .choice import SourceSwitch
from .serving.server import Server

log = logging.getLogger("xrviewer")


class _Reporter:
    """A filter between a source and its server, which prints what a display would and catches a failure to start."""

    def __init__(self, server: Server, ended: Event) -> None:
        self.failure: str | None = None
        self._server, self._ended = server, ended
        self._has_begun, self._progress = False, ""

    def send(self, message: Message) -> None:
        match message:
            case OpenFailed(reason):
                if not self._has_begun:  # Later, the status has the reason and the others go on.
                    self.failure = reason
                    self._ended.set()
                return
            case Notice(text, is_withdrawn=False):
                log.warning("%s", text)
            case Snapshot(status) if status.phase not in (Phase.READY, Phase.PAUSED):
                self._has_begun |= status.stage_generation > 0 and not status.phase.is_pending
                if (progress := status.summary) != self._progress:
                    log.info("%s", progress)
                    self._progress = progress
        self._server.send(message)


def serve(options: SceneOptions, name: str, ended: Event, *, allows_files: bool) -> None:
    """Simulate a scene under a name until `ended` is set. Raises `XRViewerError` if it cannot start."""
    gc.set_threshold(100_000)  # At the usual 700, collecting takes a fifth of the time that physics needs to start.
    with closing(server := Server(name, allows_files=allows_files)):
        log.info("%s", server.invitation)
        reporter = _Reporter(server, ended)
        switch = SourceSwitch(options, reporter.send, ThreadPoolExecutor(max_workers=1), grip_count=SHARED_GRIPS)

        def receive(_: float) -> Iterator[Input]:
            yield server.exchange(switch.source, time.perf_counter())

        with closing(switch):
            loop.run(switch, receive, ended)
        if reporter.failure:
            server.send(OpenFailed(reporter.failure))
            raise SceneError(reporter.failure)
