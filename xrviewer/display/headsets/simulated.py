"""A simulated headset, which a script or the keyboard and mouse move."""

from __future__ import annotations

import time
from collections import deque

from OpenGL import GL

from xrviewer.display.graphics.target import Target, fitted
from xrviewer.display.graphics.views import Frustum, View
from xrviewer.display.interactions.interactor import STANDING_EYE_HEIGHT
from xrviewer.shared.geometry.spatial import Pose, Vector, X, Y
from xrviewer.shared.protocol.input import Device, InputSample, Pulse
from xrviewer.shared.protocol.messages import FRAME

from .headset import PLAIN, Extras, Frame, Presentation


class FramePacer:
    """A timer that holds a loop to the frame rate. Time that was lost is not made up in a burst."""

    def __init__(self) -> None:
        self._due = 0.0

    def wait(self) -> float:
        """Sleep until the next frame is due, and return that time [s]."""
        self._due = max(self._due + FRAME, time.perf_counter())
        time.sleep(max(self._due - time.perf_counter(), 0.0))
        return self._due


class SimulatedHeadset:
    """A `Headset` whose head and devices are set by the program.

    A `live` one runs by the clock and wants every frame drawn. Otherwise each frame is `frame_seconds` long.
    """

    name = "simulated"
    extras = Extras()

    def __init__(
        self, eye_size: tuple[int, int], frusta: tuple[Frustum, Frustum], ipd: float = 0.063, *, live: bool
    ) -> None:
        self.head = Pose(STANDING_EYE_HEIGHT * Y)
        self.devices: list[Device | None] = [None, None]
        self.focused = True
        self.gaze: Vector | None = None
        self.frame_seconds = FRAME
        self.pulses: deque[Pulse] = deque(maxlen=256)
        self.eye_size, self._frusta, self._ipd = eye_size, frusta, ipd
        self._pacer = FramePacer() if live else None
        self._now = 0.0
        self._target: Target | None = None

    @property
    def eyes(self) -> tuple[View, ...]:
        """The left and right views, in tracking space."""
        sides = zip((-0.5, 0.5), self._frusta, strict=True)
        return tuple(View(self.head @ Pose(side * self._ipd * X), frustum) for side, frustum in sides)

    def wait(self) -> None:
        """Advance to the next frame, sleeping until it is due if the headset is live."""
        self._now = self._pacer.wait() if self._pacer else self._now + self.frame_seconds

    def read(self) -> Frame:
        """This frame's input and eye views."""
        sample = InputSample(self._now, self.head, (self.devices[0], self.devices[1]), self.focused)
        return Frame(sample, self.eyes if self._pacer else (), gaze=self.gaze)

    def acquire(self, scale: float) -> Target:
        """The target for this frame's eyes, side by side, at a share of the full width and height."""
        self._target = fitted(self._target, (2 * self.eye_size[0], self.eye_size[1]))
        return self._target.part(scale)

    def submit(self, presentation: Presentation = PLAIN) -> None:
        """End the frame. A live headset waits for the GPU."""
        if self._pacer:
            GL.glFinish()  # As a compositor would, so that frames cannot pile up behind a slow GPU.

    def pulse(self, pulse: Pulse) -> None:
        """Record a vibration in `pulses`."""
        self.pulses.append(pulse)

    def pose_head(self, head: Pose) -> bool:
        """Put the head at a pose in tracking space, and return True."""
        self.head = head
        return True

    def close(self) -> None:
        """Release the headset and its images."""
        if self._target:
            self._target.close()
