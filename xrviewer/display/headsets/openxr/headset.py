"""An OpenXR headset that outlives its runtime: frames go on while it is away, and it reconnects by itself."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import xr

from xrviewer.display.graphics.context import Context, EGLContext
from xrviewer.display.graphics.target import Target
from xrviewer.display.headsets.headset import PLAIN, Extras, Frame, Presentation
from xrviewer.display.headsets.simulated import FramePacer
from xrviewer.errors import HeadsetError
from xrviewer.shared.geometry.spatial import Pose
from xrviewer.shared.protocol.input import InputSample, Pulse

from .gpu import has_several_gpus
from .probe import HeadsetProbe
from .results import LOST, result_name
from .runtime import Runtime
from .session import OpenXRSession

log = logging.getLogger("xrviewer")


class OpenXRHeadset:
    """The `Headset` of the active OpenXR runtime."""

    def __init__(self, context: Context, eye_size: tuple[int, int] | None) -> None:
        self._context, self._eye_size = context, eye_size
        session = self._connect()
        self.name = f"{session.runtime.headset} ({session.runtime.name})"
        self._session: OpenXRSession | None = session
        self._has_begun = False
        self._loss: str | None = None
        """The result with which the runtime said that it had gone."""
        self._probe = HeadsetProbe(context)
        self._clock_offset = 0.0
        self._idle = FramePacer()

    @property
    def extras(self) -> Extras:
        """What the runtime offers."""
        return self._session.extras if self._session else Extras("Passthrough is not available: the runtime has gone.")

    def wait(self) -> None:
        """Block until the next frame, reconnecting first if the runtime has come back."""
        self._reconnect()
        self._has_begun = False
        if self._session:
            with self._watching_for_loss():
                self._has_begun = self._session.wait()
        if not self._has_begun:
            self._idle.wait()

    def read(self) -> Frame:
        """This frame's input and eye views. While the runtime is away there is no head and no picture."""
        if self._session and self._has_begun:
            with self._watching_for_loss():
                frame = self._session.read()
                self._clock_offset = frame.input.time - time.perf_counter()
                return frame
        nobody = InputSample(time.perf_counter() + self._clock_offset, None, (None, None), focused=False)
        return Frame(nobody, (), is_last=bool(self._session and self._session.state == xr.SessionState.EXITING))

    def acquire(self, scale: float) -> Target:
        """The target for this frame's eyes, side by side, at a share of the full width and height."""
        assert self._session
        with self._watching_for_loss():
            self._session.acquire(scale)
        return self._session.target.part(scale)

    def submit(self, presentation: Presentation = PLAIN) -> None:
        """End the frame, and show the eyes if they were drawn."""
        if self._session and not self._loss:
            with self._watching_for_loss():
                self._session.submit(presentation)

    def pulse(self, pulse: Pulse) -> None:
        """Vibrate a controller."""
        if self._session:
            with self._watching_for_loss():
                self._session.controllers.pulse(pulse)

    def pose_head(self, head: Pose) -> bool:
        """Return False, since a real head cannot be moved."""
        return False

    def close(self) -> None:
        """End the session and disconnect from the runtime."""
        self._probe.close()
        if self._session:
            self._session.close()
            self._session.runtime.close()
            self._context.make_current()
        self._session = None

    def _connect(self) -> OpenXRSession:
        runtime = Runtime(needs_egl=isinstance(self._context, EGLContext))
        try:
            self._context.make_current()
            # A runtime on Linux may take a context on the wrong GPU, and then crash or show nothing.
            if has_several_gpus() and runtime.gpu and (mismatch := runtime.gpu.mismatch()):
                log.warning("%s", mismatch)
            session = OpenXRSession(runtime, self._context, self._eye_size)
        except BaseException:
            runtime.close()
            raise
        finally:
            self._context.make_current()
        self.eye_size = (session.target.size[0] // 2, session.target.size[1])
        return session

    def _reconnect(self) -> None:
        if self._loss:
            log.warning(
                "The OpenXR runtime has gone (%s). The simulation goes on, and the headset will reconnect.", self._loss
            )
            self.close()
            self._loss = None
        if self._session is None and self._probe.sees_a_headset():
            with suppress(HeadsetError):
                self._session = self._connect()

    @contextmanager
    def _watching_for_loss(self) -> Iterator[None]:
        try:
            yield
        except (*LOST, xr.RuntimeFailureError) as error:
            self._loss = self._loss or result_name(error)
        except xr.XrException as error:
            raise HeadsetError(
                f"The OpenXR runtime refused a call ({result_name(error)}). "
                "Please report this, with the output of xrviewer doctor."
            ) from error
