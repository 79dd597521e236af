"""The frames of a scene over time. Pause, step and seek act on these, whichever kind of source made them."""

from __future__ import annotations

from typing import Protocol

from msgspec.structs import replace

from xrviewer.shared.protocol.commands import Rejected
from xrviewer.shared.protocol.controls import Controls
from xrviewer.shared.protocol.frames import SceneHeader, SimFrame
from xrviewer.shared.protocol.messages import GRIP_COUNT, Input, Metric, Phase, Status
from xrviewer.shared.protocol.physics import PhysicsDescription
from xrviewer.shared.protocol.scene import Piece
from xrviewer.source.importers.loaded_scene import LoadedScene
from xrviewer.source.physics.grab_controller import GrabController
from xrviewer.source.physics.impulses import ImpulseQueue

from .inspector import Inspector
from .rewind_buffer import RewindBuffer

MOST_FRAMES_A_TICK = 4
"""The most frames that are simulated at once, whether to catch up with the clock or for the `step` command."""


class Timeline(Protocol):
    """A scene's numbered frames, and which of them is shown. Its methods raise `Rejected` for what cannot be done."""

    header: SceneHeader
    pieces: list[Piece]
    inspector: Inspector
    controls: Controls
    grabs: GrabController | None = None
    """What applies the users' holds, if bodies can be held."""
    generation: int = 0
    """The stage generation. Holds and commands that were meant for an earlier one are stale."""
    frame: int = 0
    """The number of the frame that is shown."""
    ordinal: int = 0
    """A count of the changes to what is shown, by which the display tells a new snapshot from a repeat."""
    jumps: int = 0
    """A count of the discontinuities, across which the display must not interpolate."""
    paused: bool = False
    divergence: str | None = None
    """What diverged in the step after the newest frame, if anything did."""

    @property
    def full_header(self) -> SceneHeader:
        """The header with the description of the whole scene's physics, which a script's `header` lacks."""
        return self.header

    @property
    def frames(self) -> range:
        """The numbers of the frames that can be shown."""

    @property
    def phase(self) -> tuple[Phase, str | None]:
        """The phase of the simulation, and the reason if it is not running."""

    @property
    def grip_forces(self) -> tuple[float, ...]:
        """The force of each grip [N]."""
        return self.grabs.forces if self.grabs else (0.0,) * GRIP_COUNT

    def sim_frame(self, frame: int) -> SimFrame:
        """Return a frame by its number."""

    def time_of(self, frame: int) -> float:
        """Return a frame's time on the clock that `seek` and the status use [s]."""

    def properties(self, path: str) -> list[tuple[str, str]] | None:
        """Return a prim's properties with its type first, or None if there is no such prim."""

    def complete(self, status: Status) -> Status:
        """Fill in the fields of a status that are particular to this kind of timeline."""

    def pause(self) -> None:
        """Stop time at the frame that is shown."""

    def resume(self) -> None:
        """Let time run on from the frame that is shown."""

    def seek(self, frame: int) -> None:
        """Pause and show one of `frames`."""

    def extend(self, count: int) -> None:
        """Pause at the newest frame, and ask for `count` more to be simulated."""


class LiveTimeline(Timeline):
    """The base of the timelines that are being simulated, whose recent frames are in a rewind buffer."""

    loaded: LoadedScene
    rewind_buffer: RewindBuffer
    impulses: ImpulseQueue | None = None
    """Where flicks and shakes wait for the next step."""
    steps_owed = 0
    """How many frames the `step` command has asked for that are not yet simulated."""

    @property
    def frames(self) -> range:
        """The numbers of the frames in the rewind buffer."""
        return self.rewind_buffer.frames

    @property
    def phase(self) -> tuple[Phase, str | None]:
        """The phase of a simulation that nothing but a pause has stopped."""
        return (Phase.PAUSED, "The simulation is paused.") if self.paused else (Phase.RUNNING, None)

    def sim_frame(self, frame: int) -> SimFrame:
        """Return a frame from the rewind buffer."""
        return self.rewind_buffer.sim_frame(frame)

    def time_of(self, frame: int) -> float:
        """Return a frame's simulated time [s]."""
        return self.rewind_buffer.sim_frame(frame).time

    def properties(self, path: str) -> list[tuple[str, str]] | None:
        """Return a prim's properties from the scene's document, or None if there is no such prim."""
        return self.loaded.document.properties(path)

    def pause(self) -> None:
        """Stop time, and forget any steps that are owed."""
        self.paused, self.steps_owed = True, 0

    def resume(self) -> None:
        """Let time run on, and forget any steps that are owed."""
        self.paused, self.steps_owed = False, 0

    def extend(self, count: int) -> None:
        """Pause, and add to `steps_owed`."""
        self.paused, self.steps_owed = True, self.steps_owed + count

    def jump_to(self, frame: int) -> None:
        """Show a frame at once, with no interpolation from the one before."""
        self.frame, self.ordinal, self.jumps = frame, self.ordinal + 1, self.jumps + 1

    def open_impulses(self) -> ImpulseQueue:
        """Return the queue for a flick or a shake. Raises `Rejected` unless bodies are being simulated."""
        if (reason := self.phase[1]) or self.impulses is None:
            raise Rejected(reason or "This model has no rigid bodies.")
        return self.impulses

    def _adopt(self, loaded: LoadedScene, description: PhysicsDescription) -> None:
        self.loaded, self.pieces = loaded, loaded.pieces
        self.header, self.inspector = loaded.header(description), Inspector(description)

    def _with_metrics(self, status: Status, *metrics: Metric) -> Status:
        """Add to a status these metrics, and what every simulation reports of the user's forces."""
        grip = Metric("grip_force", "Grip force", "N", max(self.grip_forces))
        dropped = 0 if self.impulses is None else self.impulses.dropped
        return replace(status, gestures_dropped=dropped, telemetry=(*metrics, grip, *status.telemetry))


def with_input(sim_frame: SimFrame, message: Input | None) -> SimFrame:
    """Return a frame that carries the input, if any, that it was simulated with."""
    person = message and replace(message, commands=(), keys=(), solid_hands=())
    return replace(sim_frame, holds=person.holds if person else (), person=person)
