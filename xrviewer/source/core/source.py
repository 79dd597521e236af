"""The base of the three kinds of source: a stage, a script and a replay."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from typing import Any

from xrviewer.errors import RecordingError
from xrviewer.shared.protocol.commands import Rejected, access_needed, dispatch, refusal
from xrviewer.shared.protocol.frames import SimFrame
from xrviewer.shared.protocol.messages import (
    GRIP_COUNT,
    Access,
    Command,
    Input,
    Message,
    Metric,
    Notice,
    Phase,
    Reply,
    Snapshot,
    Status,
)
from xrviewer.shared.protocol.scene import SceneComplete
from xrviewer.shared.protocol.script_ui import ScriptUi

from .commands import Handlers
from .logged import LoggedValues
from .peer import Peer
from .review import Annotations
from .run_recorder import FrameWriter, RunRecorder
from .timeline import MOST_FRAMES_A_TICK, LiveTimeline, Timeline


class Source(ABC):
    """The display's counterpart, which sends it a timeline's scene and snapshots, and answers its commands.

    A subclass supplies the timeline, decides when it advances, and names its command handlers.
    """

    timeline: Timeline | None = None
    """The timeline that is shown, or None until a scene has opened."""
    script_ui = ScriptUi()

    def __init__(
        self,
        send: Callable[[Message], None],
        record: str | None = None,
        generation: int = 0,
        grip_count: int = GRIP_COUNT,
    ) -> None:
        """Start with no scene. `record` is a new file to record into, and `generation` is the last that was used."""
        self.peer = Peer(send)
        self.grip_count = grip_count
        """How many hands can hold bodies at once."""
        self._recorder = RunRecorder(record, self.warn)
        self._first_generation = generation
        self.logged = LoggedValues(self._world_count)
        self.review = Annotations(self.peer.send)

    @property
    def generation(self) -> int:
        """The present stage generation."""
        return self.timeline.generation if self.timeline else self._first_generation

    @property
    def sim_frame(self) -> SimFrame:
        """The frame that is shown. A scene must be open."""
        assert self.timeline
        return self.timeline.sim_frame(self.timeline.frame)

    @property
    def status(self) -> Status:
        """The present state, as snapshots and replies report it."""
        if (timeline := self.timeline) is None:
            return Status(*self._phase(), self.generation)
        logged = self.sim_frame.physics_state.values.get("", {})
        status = Status(
            *self._phase(),
            timeline.generation,
            timeline.ordinal,
            time=timeline.time_of(timeline.frame),
            timeline=(timeline.time_of(timeline.frames[0]), timeline.time_of(timeline.frames[-1])),
            paused=timeline.paused,
            body_count=timeline.header.body_count,
            joint_count=timeline.header.joint_count,
            frames_simulated=timeline.frame,
            controls=timeline.controls.declared,
            telemetry=tuple(Metric(name, name, "", value) for name, value in logged.items()),
            unavailable=self._unavailable(),
        )
        return timeline.complete(status)

    def publish(self, stamp: float) -> None:
        """Send a snapshot of the frame that is shown. `stamp` is when it was due, on the link's clock [s]."""
        if (timeline := self.timeline) is None:
            self.peer.send(Snapshot(self.status))
            return
        status, sim_frame = self.status, self.sim_frame
        snapshot = Snapshot(
            status,
            sim_frame.poses,
            sim_frame.animated,
            sim_frame.deformed,
            grip_forces=timeline.grip_forces,
            stamp=stamp,
            jumps=timeline.jumps,
            physics_state=sim_frame.physics_state if self.peer.input.wants_physics_state else None,
            person=sim_frame.person if status.is_replay else None,
            dynamic_geometry=sim_frame.dynamic_geometry,
            world_values=sim_frame.world_values,
            diverged_worlds=sim_frame.diverged_worlds,
            script_ui=self.script_ui,
        )
        self.peer.send(snapshot)

    def refusals(self, access: Access) -> dict[str, str]:
        """Return why a person with some access may not use some commands or grab, as in `Status.unavailable`."""
        needs = {name: access_needed(handler) for name, handler in (self._handlers() if self.timeline else {}).items()}
        needs |= {"grab": "change", "open": "files"}
        return {name: reason for name, needed in needs.items() if (reason := refusal(needed, access))}

    def record_into(self, writers: Sequence[FrameWriter]) -> None:
        """Record into these writers from now on, besides any file. A new one begins with the frame that is shown."""
        is_settled = self.timeline and not self._phase()[0].is_pending
        self._recorder.set_others(writers, self.timeline if is_settled else None)

    def warn(self, text: str, *, is_urgent: bool = True) -> None:
        """Add to the user's list of warnings. An urgent one is also shown in the headset."""
        self.peer.send(Notice(text, is_urgent))

    def close(self) -> None:
        """Finish the recording, if there is one. Any thread may call this."""
        self.logged.close()
        self._recorder.close(self.timeline)

    @abstractmethod
    def _handlers(self) -> Handlers:
        """Return the command handlers. One that starts a job returns a `Future` of the reason for failing, or None."""

    def _unavailable(self) -> dict[str, str]:
        """Return why this source refuses some commands and controls, by their names."""
        return {}

    def _world_count(self) -> int:
        return max(len(self.timeline.header.scene.partitions), 1) if self.timeline else 1

    def _phase(self) -> tuple[Phase, str | None]:
        return self.timeline.phase if self.timeline else (Phase.UNAVAILABLE, "No scene is open.")

    def _send_scene(self, timeline: Timeline) -> None:
        for message in (timeline.header.scene, *timeline.pieces, SceneComplete(), self.review.state):
            self.peer.send(message)

    def _receive(self, inputs: Iterable[Input]) -> None:
        """Keep and record the display's input, and answer the commands in it."""
        for self.peer.input in inputs:
            self._recorder.input(self.peer.input)
            for command in self.peer.input.commands:
                self._answer(command)

    def _dispatch(self, command: Command) -> Any:
        subject = str(command.arguments.get("control")) if command.name == "set" else command.name
        if reason := self._unavailable().get(subject):
            raise Rejected(reason)
        result = dispatch(self._handlers(), command, self.generation)
        if command.name == "step" and command.from_hands and isinstance(timeline := self.timeline, LiveTimeline):
            # A stick that is held over asks again on every frame, and time must stop when it is let go.
            timeline.steps_owed = min(timeline.steps_owed, MOST_FRAMES_A_TICK)
        return result

    def _answer(self, command: Command) -> None:
        def reply(reason: str | None, result: Any = None) -> None:
            self._recorder.command(command, reason, self.generation)
            self.peer.send(Reply(command.request, reason, self.status, result))

        try:
            if isinstance(result := self._dispatch(command), Future):
                result.add_done_callback(lambda outcome: reply(outcome.result()))
            else:
                reply(None, result)
        except (Rejected, RecordingError) as error:
            reply(str(error))
