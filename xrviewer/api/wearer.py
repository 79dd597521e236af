"""A scripted user in a simulated headset, with the display in the same process."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from xrviewer.display.frame_loop import FrameLoop
from xrviewer.display.graphics.context import Context, open_context
from xrviewer.display.graphics.views import Frustum
from xrviewer.display.headsets.simulated import SimulatedHeadset
from xrviewer.display.interactions.comfort import Comfort
from xrviewer.display.quality import FrameStats
from xrviewer.display.review.review import Review
from xrviewer.display.session.session import Session
from xrviewer.errors import XRViewerError
from xrviewer.shared.geometry.spatial import Array, Pose, vector
from xrviewer.shared.link.connection import SourceConnection
from xrviewer.shared.protocol.input import Side
from xrviewer.shared.protocol.messages import FRAME, Reply
from xrviewer.shared.protocol.names import joint_values
from xrviewer.shared.protocol.options import RendererChoice, check_eye_size

from .bodies import BodyState
from .scripted_input import Hand, Head

if TYPE_CHECKING:
    from xrviewer.display.panels.headset_panel import HeadsetPanel

Fov = float | Sequence[Sequence[float]]


def scripted_headset(eye_size: tuple[int, int], fov: Fov = 90.0, ipd: float = 0.063) -> SimulatedHeadset:
    """Return a simulated headset whose frames a script runs. The arguments are as for `simulate`."""
    check_eye_size(eye_size)
    if isinstance(fov, int | float):
        left = right = Frustum.symmetric(math.radians(fov), eye_size[0] / eye_size[1])
    else:
        left, right = (Frustum(*(math.tan(math.radians(angle)) for angle in eye)) for eye in fov)
    return SimulatedHeadset(eye_size, (left, right), ipd, live=False)


def _make_panel(review: Review, stats: FrameStats) -> HeadsetPanel:
    from xrviewer.display.panels.headset_panel import HeadsetPanel  # noqa: PLC0415  Dear ImGui is slow to import.

    return HeadsetPanel(review, stats)


class Wearer:
    """A scripted user's head and two hands, as `simulate`, `attach` and `ViewerXR(headset="scripted")` give them."""

    def __init__(
        self,
        source: SourceConnection,
        headset: SimulatedHeadset,
        partition: str | None,
        hands: bool,
        renderer: RendererChoice,
    ) -> None:
        self._context: Context | None = None
        self._is_closed = False
        self._headset, self._source = headset, source
        self._session = Session(source, headset, Comfort(), partition, scripted=True)
        self._loop = FrameLoop(self._session, renderer, _make_panel)
        self._loop.review.notes.take_picture = self._photograph
        self._session.receive(math.inf)
        self.focused = True
        """Whether the application has input focus. Set it to False to mimic the headset's own menu coming up."""
        self.head = Head(self._session, headset)
        self.left, self.right = (
            Hand(
                self._session,
                headset,
                side,
                Pose(headset.head.position + vector(x, -0.4, -0.25)),
                self._await,
                bare=hands,
            )
            for side, x in zip(Side, (-0.2, 0.2), strict=True)
        )

    def close(self) -> None:
        """Release the graphics. A `Simulation` also finishes its recording.

        Afterwards `status`, `body` and `joint` give the last state, and whatever runs or draws raises XRViewerError.
        """
        self._is_closed = True
        self._source.close()
        if self._context:
            self._context.make_current()
            self._loop.drawer.close()
            self._context.close()
            self._context = None

    def command(self, name: str, /, **arguments: Any) -> dict[str, Any]:
        """Send a command, and return a dictionary of `accepted` and `reason`.

        This runs one frame or, with a link delay or a long `step`, as many as the reply takes.
        """
        reply = self._ask(name, **arguments)
        return {"accepted": reply.accepted, "reason": reply.reason}

    def status(self) -> dict[str, Any]:
        """Return the present status as plain data: the phase, time, counters, controls, telemetry and selection."""
        return self._loop.review.report(self._stage.status)

    def body(self, path: str) -> BodyState:
        """Return a rigid body's state as the source has it now. Raises KeyError unless `path` is a rigid body's."""
        sim_frame, index = self._stage.sim_frame, self._stage.timeline.inspector.body_index[path]
        return BodyState.of(sim_frame.poses, sim_frame.physics_state.twists, index)

    def joint(self, name: str) -> list[tuple[float, float]]:
        """Return the position and velocity of each of a joint's degrees of freedom, in metres or radians.

        `name` is the joint's path, or a name that only one joint has. Raises KeyError if there is no such joint.
        """
        return joint_values(self._stage.timeline.full_header.description, self._stage.sim_frame.physics_state, name)

    def eyes(self, overlays: bool = True) -> tuple[Array, Array]:
        """Draw and return the left and right images: sRGB uint8 [height, width, 3], top row first.

        The overlays are the hands, rays, highlights, labels and panels.
        """
        self._use_context()
        target = self._headset.acquire(1.0)
        self._loop.drawer.paint_eyes(self._headset.eyes, target, overlays=overlays)
        both = target.read()
        return both[:, : both.shape[1] // 2].copy(), both[:, both.shape[1] // 2 :].copy()

    @property
    def _stage(self) -> Any:
        """The `Source`, if it is in this process. Reading it makes this the simulation that `log_value` logs for."""
        stage = self._source.stage  # type: ignore[attr-defined]  # This module imports nothing of the source half.
        stage.logged.make_current()
        return stage

    def _ask(self, name: str, /, **arguments: Any) -> Reply:
        self._require_open()
        replies: list[Reply] = []
        self._session.client.command(name, replies.append, **arguments)
        self._frame()
        while not replies:
            self._frame()
        return replies[0]

    def _photograph(self, size: tuple[int, int]) -> Array:
        self._use_context()
        return self._loop.drawer.photograph(size)

    def _use_context(self) -> None:
        self._require_open()
        self._context = self._context or open_context(windowed=False)
        self._context.make_current()

    def _require_open(self) -> None:
        if self._is_closed:
            raise XRViewerError("This simulation has been closed. Use it inside its `with` block, or open another.")

    def _await(self, seconds: float) -> None:
        """Called when `Hand.move_to` starts. Does nothing here; `Simulation` overrides it to run the frames."""

    def _frame(self, seconds: float = FRAME) -> None:
        self._headset.devices = [self.left._device(seconds), self.right._device(seconds)]
        self._headset.focused, self._headset.frame_seconds = self.focused, seconds
        self._advance()

    def _advance(self) -> None:
        self._require_open()
        self._stage.logged.make_current()
        self._loop.frame()
        self._session.receive(math.inf)  # So that what is asked next reflects this frame.
