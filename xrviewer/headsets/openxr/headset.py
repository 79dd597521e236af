"""An OpenXR headset that outlives its runtime: frames go on while it is away, and it reconnects by itself."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import xr

from xrviewer.errors import HeadsetError
from xrviewer.graphics.context import Context
from xrviewer.graphics.target import Target
from xrviewer.headsets.headset import Frame
from xrviewer.headsets.simulated import Metronome
from xrviewer.interactions.input import InputSample
from xrviewer.interactions.intents import Pulse
from xrviewer.interactions.spatial import Pose

from .lookout import Lookout
from .session import Session

log = logging.getLogger("xrviewer")

_LOST = (xr.InstanceLostError, xr.SessionLostError, xr.SessionLossPending, xr.RuntimeFailureError)


class OpenXRHeadset:
    def __init__(self, context: Context, eye_size: tuple[int, int] | None) -> None:
        self._context, self._eye_size = context, eye_size
        session = self._connect()
        self.name = f"{session.runtime.headset} ({session.runtime.name})"
        self._session: Session | None = session
        self._is_lost = self._has_begun = False
        self._lookout = Lookout(context)
        self._clock_offset = 0.0
        self._idle = Metronome()

    def wait(self) -> None:
        self._reconnect()
        self._has_begun = False
        if self._session:
            with self._watching_for_loss():
                self._has_begun = self._session.wait()
        if not self._has_begun:
            self._idle.wait()

    def read(self) -> Frame:
        if self._session and self._has_begun:
            with self._watching_for_loss():
                frame = self._session.read()
                self._clock_offset = frame.input.time - time.perf_counter()
                return frame
        nobody = InputSample(time.perf_counter() + self._clock_offset, None, (None, None), focused=False)
        return Frame(nobody, (), is_last=bool(self._session and self._session.state == xr.SessionState.EXITING))

    def acquire(self, scale: float) -> Target:
        assert self._session
        with self._watching_for_loss():
            self._session.acquire(scale)
        return self._session.target.part(scale)

    def submit(self) -> None:
        if self._session and not self._is_lost:
            with self._watching_for_loss():
                self._session.submit()

    def pulse(self, pulse: Pulse) -> None:
        if self._session:
            with self._watching_for_loss():
                self._session.controllers.pulse(pulse)

    def pose_head(self, head: Pose) -> bool:
        return False

    def close(self) -> None:
        self._lookout.close()
        if self._session:
            self._session.close()
        self._session = None

    def _connect(self) -> Session:
        try:
            session = Session(self._context, self._eye_size)
        except xr.XrException as error:
            raise HeadsetError(
                f"The OpenXR runtime would not start a session ({type(error).__name__}). "
                "Check that it uses the same GPU as xrviewer, and that no other application has the headset."
            ) from error
        finally:
            self._context.make_current()
        self.eye_size = (session.target.size[0] // 2, session.target.size[1])
        return session

    def _reconnect(self) -> None:
        if self._is_lost:
            log.warning("The OpenXR runtime has gone. The simulation goes on, and the headset will reconnect.")
            self.close()
            self._is_lost = False
        if self._session is None and self._lookout.sees_a_headset():
            with suppress(HeadsetError):
                self._session = self._connect()

    @contextmanager
    def _watching_for_loss(self) -> Iterator[None]:
        try:
            yield
        except _LOST:
            self._is_lost = True
