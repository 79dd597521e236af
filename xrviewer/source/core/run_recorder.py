"""Decides what goes into a recording, and when."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from xrviewer.errors import RecordingError
from xrviewer.shared.protocol.frames import RecordedEvent, SceneHeader, SimFrame
from xrviewer.shared.protocol.messages import Command, Input
from xrviewer.shared.protocol.scene import Piece, Scene
from xrviewer.source.recording.mcap_writer import McapWriter
from xrviewer.source.recording.settings import settings_of

from .timeline import Timeline

_QUERIES = ("describe", "joint_state", "trajectory", "reach")


class FrameWriter(Protocol):
    """Where a recording goes: a file, or the link to an attached display."""

    def begin_scene(self, header: SceneHeader, pieces: Iterable[Piece]) -> None:
        """Add a whole scene, to which the frames that follow belong."""

    def add(self, message: Struct) -> None:
        """Add an input or an event."""

    def add_frame(self, sim_frame: SimFrame) -> None:
        """Add the next frame."""


class RunRecorder:
    """A recorder of a source's scenes, frames, input and events. With no path and no other writer it does nothing."""

    def __init__(self, path: str | None, warn: Callable[[str], None]) -> None:
        self._file = McapWriter(path, warn) if path else None
        self._writers: dict[FrameWriter, Scene | None] = {self._file: None} if self._file else {}
        """The scene that each writer was last given."""
        self._closing = threading.Lock()

    @property
    def is_recording(self) -> bool:
        """Whether frames are being written."""
        return bool(self._writers)

    @property
    def why_not_recording(self) -> str | None:
        """Why what happens now would not be kept, or None if it would."""
        if self._file and self._file.error and len(self._writers) == 1:
            return f"The recording has stopped: {self._file.error.strerror}."
        return None if self._writers else "Episodes are kept in a recording. Start again with --record demos.mcap."

    def set_others(self, writers: Sequence[FrameWriter], timeline: Timeline | None) -> None:
        """Set the writers besides the file. The new ones are given the frame that a timeline shows, if there is one."""
        before = self._writers
        self._writers = {each: before.get(each) for each in (self._file, *writers) if each}
        if timeline and (new := [each for each in writers if each not in before]):
            self._write_frame(new, timeline, timeline.frame)

    def frame(self, timeline: Timeline, number: int | None = None) -> None:
        """Record a frame, by default the one that is shown.

        A new or changed scene is written whole with its first frame, by when physics has worked out its masses.
        """
        if self._writers:
            self._write_frame(self._writers, timeline, timeline.frame if number is None else number)

    def input(self, message: Input) -> None:
        """Record a display's input, without its keys or the commands with which panels poll."""
        if self._writers:
            commands = tuple(command for command in message.commands if command.name not in _QUERIES)
            self._add(replace(message, commands=commands, keys=(), solid_hands=()))

    def command(self, command: Command, reason: str | None, generation: int) -> None:
        """Record a command's outcome. `reason` is why it was rejected, or None."""
        if command.name not in _QUERIES:
            self._add(RecordedEvent(command.name, repr(command.arguments), reason, generation))
        if command.name == "episode" and self._file:
            self._file.sync()

    def divergence(self, reason: str, generation: int) -> None:
        """Record that the step after the last frame diverged."""
        self._add(RecordedEvent("diverged", "", reason, generation))

    def close(self, timeline: Timeline | None) -> OSError | None:
        """Finish the file, with the timeline's scene if that is not in it yet. Any thread may call this.

        Returns the error that stopped the writing, if one did. A file that got no frame is removed.
        """
        with self._closing:
            if (file := self._file) is None:
                return None
            if timeline and self._writers[file] is not timeline.header.scene:
                self._write_frame([file], timeline, timeline.frame)
            self._file, self._writers = None, {}
            file.close()
            if not file.frames_on_disk:
                file.path.unlink(missing_ok=True)
            return file.error

    def _write_frame(self, writers: Iterable[FrameWriter], timeline: Timeline, number: int) -> None:
        scenes, sim_frame = self._writers, replace(timeline.sim_frame(number), settings=settings_of(timeline.controls))
        for writer in writers:
            if scenes.get(writer) is not timeline.header.scene:
                scenes[writer] = timeline.header.scene
                writer.begin_scene(timeline.full_header, timeline.pieces)
            writer.add_frame(sim_frame)

    def _add(self, message: Struct) -> None:
        for writer, scene in self._writers.items():
            if scene:
                writer.add(message)


def save_timeline(timeline: Timeline, path: str) -> None:
    """Write all of a timeline's frames, and the input that they were simulated with, as a new recording.

    Raises `RecordingError`, and leaves no file, unless all of it was written.
    """
    if not (isinstance(path, str) and path.strip()) or "\0" in path:
        raise RecordingError(f"{path!r} is not a file's name. Give the path of a new file, such as run.mcap.")
    recorder = RunRecorder(path, warn=lambda _: None)
    for number in timeline.frames:
        if message := timeline.sim_frame(number).person:
            recorder.input(message)
        recorder.frame(timeline, number)
    if timeline.divergence:
        recorder.divergence(timeline.divergence, timeline.generation)
    if error := recorder.close(timeline):
        Path(path).unlink(missing_ok=True)
        raise RecordingError(f"{path} was not saved: {error.strerror}. Choose another place.")
