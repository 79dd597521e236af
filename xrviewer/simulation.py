"""`simulate`: both halves in lock step, with a scripted headset and no display."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from .bodies import BodyState
from .display.frame_loop import FrameLoop
from .display.session import Session
from .errors import XRViewerError
from .graphics.context import Context, open_context
from .graphics.views import Frustum
from .headsets.simulated import SimulatedHeadset
from .interactions.comfort import Comfort
from .interactions.input import Side
from .interactions.spatial import Array, Pose, vector
from .link.messages import FRAME, Reply
from .link.options import SceneOptions, scene_options
from .renderers.choice import RendererChoice, check_renderer, make_painter
from .scripted import Hand, Head

Fov = float | Sequence[Sequence[float]]


class Simulation:
    """A scene and a scripted person in it. `simulate` makes one."""

    def __init__(
        self,
        options: SceneOptions,
        headset: SimulatedHeadset,
        partition: str | None,
        hands: bool,
        link_delay: int,
        renderer: RendererChoice,
    ) -> None:
        from .sources.lock_step import LockStepSource  # noqa: PLC0415  `view` keeps USD out of the display's process.

        self._context: Context | None = None
        self._headset = headset
        self._source = LockStepSource(options, link_delay)
        self._session = Session(self._source, headset, Comfort(), partition, scripted=True)
        self._loop = FrameLoop(self._session, lambda: make_painter(renderer, self._session, samples=4))
        try:
            self._session.receive(math.inf)
        except XRViewerError:
            self._source.close()
            raise
        self.focused = True
        """False is the headset's own menu coming up."""
        self.head = Head(self._session, headset)
        self.left, self.right = (
            Hand(self._session, side, Pose(headset.head.position + vector(x, -0.4, -0.25)), self._frame, bare=hands)
            for side, x in zip(Side, (-0.2, 0.2), strict=True)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._source.close()
        if self._context:
            self._context.make_current()
            self._loop.painter.close()
            self._context.close()
            self._context = None

    def run(self, seconds: float) -> None:
        """Runs round(90 x seconds) frames."""
        for _ in range(round(seconds / FRAME)):
            self._frame()

    def command(self, name: str, /, **arguments: Any) -> dict[str, Any]:
        """Runs one frame, or with a link delay as many as the answer takes. Returns `accepted` and `reason`."""
        replies: list[Reply] = []
        self._session.command(name, replies.append, **arguments)
        self._frame()
        while not replies:
            self._frame()
        return {"accepted": replies[0].accepted, "reason": replies[0].reason}

    def status(self) -> dict[str, Any]:
        return self._session.report(self._source.stage.status)

    def body(self, path: str) -> BodyState:
        """As the simulation has it now. Raises KeyError unless `path` is a rigid body's."""
        source = self._source.stage
        return BodyState.of(source.moment.poses, source.moment.detail.twists, source.body_index[path])

    def rerun(self, recording: str | os.PathLike[str]) -> None:
        """Does again, to this scene, all that the person in a recording did. It runs as many frames as that took."""
        from .recording.archive import Archive  # noqa: PLC0415
        from .rerun import recorded_input  # noqa: PLC0415

        session, headset = self._session, self._headset
        for message in recorded_input(Archive(recording)):
            assert message.sample and message.rig
            if message.partition != session.world.partition_name:
                session.command("enter", partition=message.partition)
            for command in message.commands:
                session.command(command.name, **command.arguments)
            session.interactor.rig, headset.head = message.rig, message.sample.head or headset.head
            headset.devices, headset.focused = list(message.sample.devices), message.sample.focused
            self._advance()

    def eyes(self, overlays: bool = True) -> tuple[Array, Array]:
        """The left and right images: sRGB uint8 [height, width, 3], top row first.

        Overlays are the hands, rays, highlights, labels and panels.
        """
        self._context = self._context or open_context(windowed=False)
        self._context.make_current()
        target = self._headset.acquire()
        self._loop.paint_eyes(self._headset.eyes, target, overlays=overlays)
        both = target.read()
        return both[:, : both.shape[1] // 2].copy(), both[:, both.shape[1] // 2 :].copy()

    def _frame(self) -> None:
        self._headset.devices, self._headset.focused = [self.left._device(), self.right._device()], self.focused
        self._advance()

    def _advance(self) -> None:
        self._loop.frame()
        self._session.receive(math.inf)  # So that what is asked next reflects this frame.


def simulate(
    scene: str | os.PathLike[str] = "playground",
    *,
    eye_size: tuple[int, int] = (320, 320),
    partition: str | None = None,
    hands: bool = False,
    record: str | os.PathLike[str] | None = None,
    variant: str | Iterable[str] | Mapping[str, str] | None = None,
    make_dynamic: bool = False,
    partition_by: str | None = None,
    device: str | None = None,
    control_hook: str | None = None,
    link_delay: int = 0,
    renderer: RendererChoice = "gl",
    fov: Fov = 90.0,
    ipd: float = 0.063,
) -> Simulation:
    """Opens a scene for a script to stand in. Returns once physics is running, or cannot run, with no time passed.

    Args:
        scene: A USD file, or the name of a built-in scene.
        eye_size: The width and height of each eye's image [px].
        partition: The one to start in. "" sees only what is shared.
        hands: Tracked hands in place of controllers.
        record: A new MCAP file to record into.
        variant: "SET=VALUE", several of those, or a mapping.
        make_dynamic: Gives bodies to what has no physics.
        partition_by: A pattern such as "/World/envs/*". Each prim that matches becomes a partition.
        device: A Warp device, such as "cpu" or "cuda:0". By default, whichever suits the scene.
        control_hook: "file.py:function", called as `function(model, state, control, frame_index, dt)`.
        link_delay: How many frames each message takes between the display and the source, either way.
        renderer: What draws the eyes, as for `view`.
        fov: The horizontal field of view [degrees] or, for each eye, its signed (left, right, up, down) angles.
        ipd: The distance between the eyes [m].

    Raises:
        SceneError: The scene or one of its options cannot be used.
    """
    if len(eye_size) != 2 or min(eye_size) < 1:
        raise ValueError(f"eye_size is a width and a height in pixels, not {eye_size!r}.")
    if isinstance(fov, int | float):
        left = right = Frustum.symmetric(math.radians(fov), eye_size[0] / eye_size[1])
    else:
        left, right = (Frustum(*(math.tan(math.radians(angle)) for angle in eye)) for eye in fov)
    check_renderer(renderer)
    headset = SimulatedHeadset(eye_size, (left, right), ipd, live=False)
    options = scene_options(scene, variant, make_dynamic, partition_by, device, control_hook, record)
    return Simulation(options, headset, partition, hands, link_delay, renderer)
