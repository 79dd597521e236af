"""Chooses the kind of source that a file needs, and changes to another kind when the user opens such a file."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from pathlib import Path

from msgspec.structs import replace

from xrviewer.errors import RecordingError
from xrviewer.scenes import RECORDING_EXTENSIONS
from xrviewer.shared.protocol.commands import Rejected, dispatch
from xrviewer.shared.protocol.messages import GRIP_COUNT, Command, Input, Message, OpenFailed, Reply
from xrviewer.shared.protocol.options import SceneOptions

from .replay.source import ReplaySource
from .stage.source import StageSource


class SourceSwitch:
    """The holder of the present source, a stage's or a replay's. It answers the `open` commands that need another."""

    def __init__(
        self,
        options: SceneOptions,
        send: Callable[[Message], None],
        worker: Executor,
        generation: int = 0,
        grip_count: int = GRIP_COUNT,
    ) -> None:
        """Open a scene or a recording. `generation` is the last one used."""
        self._options, self._send, self._worker, self._grip_count = options, send, worker, grip_count
        self._failures: list[OpenFailed] | None = None  # While another source is being tried, it cannot end the run.
        self.source = self._open(options, generation)

    def tick(self, now: float, elapsed_frames: int, inputs: Iterable[Input]) -> None:
        """Change the source if a command calls for that, and tick it with the rest of the input."""
        rest = [replace(each, commands=tuple(c for c in each.commands if not self._takes(c, now))) for each in inputs]
        self.source.tick(now, elapsed_frames, rest)

    def close(self) -> None:
        """Close the present source. Any thread may call this."""
        self.source.close()

    def _open(self, options: SceneOptions, generation: int) -> StageSource | ReplaySource:
        if not (options.recorded_in or _is_recording(options.scene)):
            return StageSource(options, self._forward, self._worker, generation, self._grip_count)
        if options.record:
            raise RecordingError(f"{options.scene} is a recording, and cannot be recorded again. Leave out --record.")
        return ReplaySource(replace(options, scene=options.recorded_in or options.scene), self._send, generation)

    def _forward(self, message: Message) -> None:
        if isinstance(message, OpenFailed) and self._failures is not None:
            self._failures.append(message)
        else:
            self._send(message)

    def _takes(self, command: Command, now: float) -> bool:
        """Answer a command if it opens a recording, or opens anything in place of one. Return whether it did."""
        is_ours = isinstance(self.source, ReplaySource) or _is_recording(str(command.arguments.get("scene")))
        if command.name != "open" or not is_ours:
            return False
        reason = None
        try:
            dispatch({"open": lambda scene: self._switch(str(scene), now)}, command, self.source.generation)
        except (Rejected, RecordingError) as error:
            reason = str(error)
        self._send(Reply(command.request, reason, self.source.status))
        return True

    def _switch(self, scene: str, now: float) -> None:
        """Open a file with a new source, and wait until it is read. If it cannot be, the present source goes on."""
        if (status := self.source.status).phase.is_pending:
            raise Rejected(f"Not yet. {status.reason}")
        first = self._options
        options = SceneOptions(scene, device=first.device, powered=first.powered, solid_hands=first.solid_hands)
        self._failures = failures = list[OpenFailed]()
        try:
            source = self._open(options, self.source.generation)
            if isinstance(source, StageSource):
                self._worker.submit(lambda: None).result()  # The worker's jobs end in order.
                source.tick(now, 0, ())
        finally:
            self._failures = None
        if source.timeline is None:
            source.close()
            raise Rejected(failures[0].reason)
        self.source.close()
        self.source = source


def _is_recording(scene: str) -> bool:
    return Path(scene).suffix.lower() in RECORDING_EXTENSIONS
