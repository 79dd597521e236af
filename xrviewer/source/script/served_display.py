"""The display of a script that is served, which is whoever is attached."""

from __future__ import annotations

import time

from xrviewer.shared.protocol.messages import Input, Message
from xrviewer.source.serving.server import Server

from .displays import PacedDisplay
from .source import ScriptSource


class ServedDisplay(PacedDisplay):
    """A script's server. It paces and pauses the script only while someone who takes part is attached."""

    def __init__(self, name: str, *, realtime: bool, allows_files: bool) -> None:
        super().__init__(realtime=realtime)
        self.server, self.is_open = Server(name, allows_files=allows_files), True
        self._has_been_joined = False
        print(self.server.invitation, flush=True)  # noqa: T201  A script has seldom set up logging.

    @property
    def is_watched(self) -> bool:
        """Whether anyone is attached."""
        return bool(self.server.clients)

    def send(self, message: Message) -> None:
        """Send a message to those whom it concerns, without waiting."""
        self.server.send(message)

    def frame(self, source: ScriptSource, seconds: float) -> None:
        """Show the source's frame, and lift a pause that nobody is left to lift."""
        super().frame(source, seconds)
        timeline, is_joined = source.timeline, any(client.takes_part for client in self.server.clients)
        self._has_been_joined |= is_joined
        # A script that starts paused has asked to wait for its first person.
        if not is_joined and timeline.paused and (self._has_been_joined or timeline.divergence):
            timeline.jump_to(timeline.frames[-1])
            timeline.resume()

    def close(self) -> None:
        """Say goodbye to everyone, and give up the name."""
        self.is_open = False
        self.server.close()

    @property
    def _is_paced(self) -> bool:
        return super()._is_paced and bool(self.server.players)

    def _receive(self, source: ScriptSource) -> list[Input]:
        return [self.server.exchange(source, time.perf_counter())]
