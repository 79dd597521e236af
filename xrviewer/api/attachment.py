"""`attach`, which puts a scripted person into a served simulation, in real time."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

import numpy as np

from xrviewer.display.headsets.simulated import SimulatedHeadset
from xrviewer.errors import XRViewerError
from xrviewer.shared.link.remote.connection import RemoteConnection
from xrviewer.shared.protocol.messages import FRAME, Phase

from .attaching import connected
from .bodies import BodyState
from .wearer import Wearer, scripted_headset

_FEW_BODIES = 2048  # With more, velocities are not sent until `body` is first called.
_VELOCITY_SECONDS = 2.0
_LOST_SECONDS = 30.0  # A server that is loading can be silent for some time.
_MOST_MADE_UP = 0.25  # The most time that quick frames make up after slow ones [s].


class Attachment(Wearer):
    """A scripted person in a served simulation, as `attach` returns them. Frames run by the clock.

    Between calls their hands stay where they are, and keep what they hold.
    """

    def __init__(
        self, link: RemoteConnection, cleanup: ExitStack, headset: SimulatedHeadset, partition: str | None, hands: bool
    ) -> None:
        self._link, self._cleanup, self._due = link, cleanup, 0.0
        super().__init__(link, headset, partition, hands, "gl")
        self._await_scene()
        if len(self._session.scene_view.replica.poses) <= _FEW_BODIES:
            self._ask_for_velocities()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Leave the simulation, which goes on, and finish any recording."""
        super().close()
        self._cleanup.close()

    def run(self, seconds: float) -> None:
        """Run the display for some seconds of real time."""
        end = time.perf_counter() + seconds
        self._run_until(lambda: time.perf_counter() >= end)

    def status(self) -> dict[str, Any]:
        """Return the last status that has come, as plain data. While the link is down, its phase is `blocked`."""
        self._catch_up()
        return self._loop.review.report()

    def body(self, path: str) -> BodyState:
        """Return a rigid body's last state that has come. Raises KeyError unless `path` is a rigid body's."""
        if not (self._link.wants_physics_state or self._is_closed):
            self._ask_for_velocities()
        self._catch_up()
        replica = self._session.scene_view.replica
        twists = replica.physics_state.twists if replica.physics_state else np.zeros((len(replica.poses), 6))
        return BodyState.of(replica.poses, twists, replica.body_index[path])

    def joint(self, name: str) -> list[tuple[float, float]]:
        """Ask the server for a joint's state, as in `Wearer.joint`. Raises XRViewerError if it cannot answer now."""
        reply = self._ask("joint_state", joint=name)
        if isinstance(reply.result, tuple):
            return list(reply.result)
        is_unanswered = reply.status.phase is Phase.BLOCKED or reply.status.phase.is_pending
        raise (XRViewerError if is_unanswered else KeyError)(reply.reason)

    def _await(self, seconds: float) -> None:
        for _ in range(round(seconds / FRAME)):
            self._frame()

    def _advance(self) -> None:
        self._require_open()
        now = time.perf_counter()
        self._due = self._due + FRAME if now < self._due + _MOST_MADE_UP else now
        time.sleep(max(self._due - now, 0.0))
        self._loop.frame()
        self._catch_up()

    def _run_until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._frame()

    def _catch_up(self) -> None:
        self._session.receive(math.inf)

    def _await_scene(self) -> None:
        """Wait for the whole scene, and for a stage's physics. A script's first frame is the script's own affair."""
        heard = time.perf_counter()
        while True:
            replica, status = self._session.scene_view.replica, self._session.client.status
            is_shown = not status.phase.is_pending or (replica.scene.options.is_script and len(replica.instances.mesh))
            if replica.is_complete and replica.has_poses and is_shown:
                return
            if status.phase is not Phase.BLOCKED:
                heard = time.perf_counter()
            elif time.perf_counter() > heard + _LOST_SECONDS:
                raise XRViewerError(status.reason)
            self._frame()

    def _ask_for_velocities(self) -> None:
        self._link.wants_physics_state, end = True, time.perf_counter() + _VELOCITY_SECONDS

        def has_velocities() -> bool:
            state = self._session.scene_view.replica.physics_state
            return bool(state and state.has_velocities)

        self._run_until(lambda: has_velocities() or time.perf_counter() > end)


def attach(
    address: str,
    *,
    eye_size: tuple[int, int] = (320, 320),
    ssh: str | None = None,
    remote_xrviewer: str | None = None,
    watch: bool = False,
    person: str | None = None,
    partition: str | None = None,
    hands: bool = False,
    record: str | os.PathLike[str] | None = None,
) -> Attachment:
    """Put a scripted person into a served simulation. Returns once its scene is there.

    Args:
        address: "NAME" for a simulation on this machine, or "[USER@]HOST:NAME" for one that SSH reaches.
        eye_size: The width and height of each eye's image [px].
        ssh: The command to run in place of `ssh`, with any options.
        remote_xrviewer: The command that runs xrviewer on the host.
        watch: Whether to only watch. The server then refuses whatever would change the simulation.
        person: The name that the others see. By default it is the user's login name.
        partition: The partition to start in.
        hands: Whether to use tracked hands in place of controllers.
        record: A new MCAP file on this machine to record into.

    Raises:
        XRViewerError: The simulation cannot be reached.
    """
    headset = scripted_headset(eye_size)
    with ExitStack() as cleanup:
        options = {"ssh": ssh, "remote_xrviewer": remote_xrviewer, "watches": watch, "is_scripted": True}
        link = cleanup.enter_context(connected(address, person, record, **options))
        attachment = Attachment(link, rest := ExitStack(), headset, partition, hands)
        rest.push(cleanup.pop_all())
    return attachment
