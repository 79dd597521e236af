"""Decides what goes into a recording, and when. With no file it does nothing."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace

from xrviewer.link.messages import Command, Input
from xrviewer.recording.format import Occurrence
from xrviewer.recording.recorder import Recorder

from .playback import Playback


class Journal:
    def __init__(self, path: str | os.PathLike[str] | None, warn: Callable[[str], None]) -> None:
        self._recorder = Recorder(path, warn) if path else None
        self._written: Playback | None = None

    def frame(self, playback: Playback, number: int | None = None) -> None:
        """A stage is written with its first frame, when physics has worked out its masses."""
        if self._recorder:
            if self._written is not playback:
                self._written = playback
                self._recorder.begin_stage(playback.setting, playback.content.pieces)
            self._recorder.add_frame(playback.history.moment(playback.frames if number is None else number))

    def input(self, message: Input) -> None:
        if self._recorder and self._written:
            self._recorder.add(replace(message, commands=tuple(c for c in message.commands if c.name != "describe")))

    def command(self, command: Command, reason: str | None, generation: int) -> None:
        if command.name != "describe":
            self.occurrence(Occurrence(command.name, repr(command.arguments), reason, generation))

    def occurrence(self, occurrence: Occurrence) -> None:
        if self._recorder and self._written:
            self._recorder.add(occurrence)

    def close(self, playback: Playback | None) -> None:
        if playback and self._written is not playback:
            self.frame(playback)
        if self._recorder:
            recorder, self._recorder = self._recorder, None
            recorder.close()
            if self._written is None:  # No scene ever opened.
                recorder.path.unlink()


def save_history(playback: Playback, path: str, warn: Callable[[str], None]) -> None:
    journal = Journal(path, warn)
    for number in range(playback.history.first, playback.history.last + 1):
        if person := playback.history.moment(number).person:
            journal.input(person)
        journal.frame(playback, number)
    journal.close(playback)
