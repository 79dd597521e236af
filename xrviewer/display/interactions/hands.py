"""Turns a controller or a tracked hand into the one `HandInput` that all gestures read."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from xrviewer.shared.geometry.spatial import Motion, Pose, Vector, length, turn_between
from xrviewer.shared.protocol.input import Button, Controller, Device, HandJoint, Side, TrackedHand

from .pinch import Pinch, SteadyRay, is_system_pose

GRACE = 0.25
"""How long a hand may go untracked and keep what it is doing [s]."""

_UP = Button()
_VELOCITY_SMOOTHING = 0.02  # [s]


@dataclass(frozen=True, eq=False)
class HandInput:
    """One hand on one frame, in tracking space."""

    device: Device
    aim: Motion
    grip: Motion
    grab: Button
    """The squeeze of a controller, or the pinch of a bare hand."""
    trigger: Button = _UP
    primary: Button = _UP
    menu: Button = _UP
    stick: tuple[float, float] = (0.0, 0.0)
    tracked: bool = True
    """Whether the hand is seen. During the grace period it is not, and stands still where it last was."""

    @property
    def is_bare(self) -> bool:
        """Whether this is a tracked hand, and not a controller."""
        return isinstance(self.device, TrackedHand)

    @property
    def has_one_button(self) -> bool:
        """Whether `grab` must also select and teleport, as on a bare hand and on the simple controller."""
        return isinstance(self.device, TrackedHand) or self.device.stick is None

    @property
    def has_press(self) -> bool:
        """Whether a button that acts on what the hand points at went down on this frame."""
        return self.grab.pressed or self.trigger.pressed or self.primary.pressed

    @property
    def fingertip(self) -> Vector:
        """The point that pokes a panel: the index finger's tip, or the controller's nose [m]."""
        if isinstance(self.device, TrackedHand):
            return self.device.joints[HandJoint.INDEX_TIP, :3]
        return self.aim.pose.position

    def frozen(self) -> HandInput:
        """A copy for the grace period, with no motion and no new presses."""
        grab, trigger, primary, menu = (Button(old.down) for old in (self.grab, self.trigger, self.primary, self.menu))
        aim, grip = Motion(self.aim.pose), Motion(self.grip.pose)
        return HandInput(self.device, aim, grip, grab, trigger, primary, menu, self.stick, tracked=False)


class HandReader:
    """The reader of one side's input from frame to frame, whichever device is on it."""

    def __init__(self, side: Side) -> None:
        self._side = side
        self._hand: HandInput | None = None
        self._seen = -math.inf
        self._pinch = Pinch()
        self._ray = SteadyRay(side)
        self._system_pinch = False
        # Buttons outlive a loss of tracking, so that one held throughout is not a new press.
        self._buttons = (Button(),) * 4

    def update(self, device: Device | None, head: Pose, time: float) -> HandInput | None:
        """Read this frame's hand. None, for at least one frame, tells gestures to cancel."""
        if device is None or not _is_valid(device):
            self._hand = self._hand.frozen() if self._hand and time - self._seen <= GRACE else None
            return self._hand
        if self._hand and type(device) is not type(self._hand.device):
            self._hand = None
            return None
        dt, self._seen = min(max(time - self._seen, 1e-3), 1.0), time
        self._hand = self._controller(device, dt) if isinstance(device, Controller) else self._bare(device, head, dt)
        return self._hand

    def _controller(self, device: Controller, dt: float) -> HandInput:
        grab, trigger, primary, menu = self._buttons
        self._buttons = (
            grab.follow(device.squeeze, on=0.6, off=0.35),
            trigger.follow(device.trigger, on=0.6, off=0.35),
            primary.then(device.primary),
            menu.then(device.menu),
        )
        if device.velocity is not None and device.spin is not None:
            grip = Motion(device.grip, device.velocity, device.spin)
        else:
            grip = self._differenced(device.grip, self._hand.grip if self._hand else None, dt)
        return HandInput(device, grip.carrying(device.aim), grip, *self._buttons, stick=device.stick or (0.0, 0.0))

    def _bare(self, device: TrackedHand, head: Pose, dt: float) -> HandInput:
        pinch_pose = self._pinch.update(device)
        if self._pinch.button.pressed:
            self._system_pinch = is_system_pose(device, head)
        grab = self._buttons[0].then(self._pinch.button.down and not self._system_pinch)
        self._buttons = (grab, Button(), Button(), Button())
        if device.aim:
            aim = device.aim
            grip = aim.carrying(pinch_pose)
        else:
            ray = self._ray.update(device, head, pinch_pose.position, dt)
            aim = self._differenced(ray, self._hand.aim if self._hand else None, dt)
            grip = self._differenced(pinch_pose, self._hand.grip if self._hand else None, dt)
        return HandInput(device, aim, grip, grab)

    def _differenced(self, pose: Pose, before: Motion | None, dt: float) -> Motion:
        """Velocities for a pose that came with none. The jump when tracking returns is not a movement."""
        if before is None or (self._hand and not self._hand.tracked):
            return Motion(pose)
        keep = math.exp(-dt / _VELOCITY_SMOOTHING)
        velocity = (pose.position - before.pose.position) / dt
        spin = turn_between(before.pose.orientation, pose.orientation) / dt
        return Motion(pose, keep * before.velocity + (1 - keep) * velocity, keep * before.spin + (1 - keep) * spin)


def _is_valid(device: Device) -> bool:
    if isinstance(device, TrackedHand):
        posed = np.isfinite(device.joints).all() and Pose.from_row(device.joints[HandJoint.PALM]).is_valid
        return bool(posed and (device.aim is None or device.aim.pose.is_valid))
    measured = [v for v in (device.velocity, device.spin) if v is not None]
    return device.aim.is_valid and device.grip.is_valid and all(math.isfinite(length(v)) for v in measured)
