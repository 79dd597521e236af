"""Emulates a head and a controller with the keys and the mouse."""

from __future__ import annotations

import math

from xrviewer.display.interactions.hand_control import HandControl
from xrviewer.shared.geometry.spatial import Pose, Vector, X, Y, about, compose, conjugate, cross, length, rotate, unit
from xrviewer.shared.protocol.input import Controller

from .keyboard import Keyboard

_WALK, _HURRY = 1.6, 4.0  # [m/s], and times that
_LOOK = 0.004  # [rad/px]
_STEEPEST = math.radians(88)
_REEL_SECONDS = 0.12
_PUSH, _ROLL = 0.02, math.radians(5)  # Of a teleoperated link, for each click of the wheel [m], [rad].
_CLICK_FRAMES = 2  # The trigger follows a frame after the squeeze has let go.


def walked(head: Pose, keys: Keyboard, dt: float) -> Pose:
    """A head's pose after `dt` seconds of walking with the keys and looking with the mouse, in a Y-up space."""
    pitch = math.asin(min(max(head.forward[1], -1.0), 1.0))
    nod = min(max(pitch - keys.look[1] * _LOOK, -_STEEPEST), _STEEPEST) - pitch if keys.look[1] else 0.0
    orientation = unit(compose(about(Y, -keys.look[0] * _LOOK), compose(head.orientation, about(X, nod))))
    right = rotate(orientation, X)
    step = keys.axis("a", "d") * right + keys.axis("s", "w") * cross(Y, right) + keys.axis("q", "e") * Y
    return Pose(head.position + unit(step) * _WALK * (_HURRY if "left_shift" in keys.down else 1.0) * dt, orientation)


class MouseController:
    """A controller that is emulated with the mouse and the keys."""

    def __init__(self) -> None:
        self._reeling = (0.0, 0.0)
        self._clicks = 0

    def read(self, keys: Keyboard, aim: Pose, held_at: Vector, control: HandControl, now: float) -> Controller:
        """The controller on this frame, drawn at `held_at`.

        `aim` starts at the eye, so that what is held stays under the cursor.
        """
        if keys.wheel and control.grab:
            self._reeling = (math.copysign(1.0, keys.wheel), now + _REEL_SECONDS)
        is_down, on_panel = "mouse0" in keys.down, control.touch.point is not None
        self._clicks = _CLICK_FRAMES if keys.clicked and not on_panel else self._clicks - 1
        grip = Pose(held_at, aim.orientation)
        forward = 1.0 if "t" in keys.down else self._reeling[0] * (now < self._reeling[1] and control.grab is not None)
        return Controller(
            grip if "t" in keys.down else aim,
            grip,
            squeeze=float(is_down and not on_panel),
            trigger=float(is_down if on_panel else self._clicks == 1),
            stick=(float(keys.axis("z", "x")), forward),
            primary="f" in keys.down,
        )


class MouseTeleop:
    """A controller that teleoperates with the mouse. It moves so that the link follows the cursor."""

    def __init__(self) -> None:
        self._is_closed = False
        self._drag: tuple[Pose, Pose] | None = None  # The aim and the grip on the last frame.
        self._depth = 0.0

    def read(self, keys: Keyboard, aim: Pose, held_at: Vector, link: Vector) -> Controller:
        """The controller on this frame. `aim` starts at the eye, and `link` is where the link is in tracking space."""
        self._is_closed ^= "f" in keys.pressed
        is_down, grip = "mouse0" in keys.down, Pose(held_at, aim.orientation)
        if is_down and self._drag:
            grip = self._dragged(*self._drag, aim, keys)
        else:
            self._depth = length(link - aim.position)
        self._drag = (aim, grip) if is_down else None
        stick = float(keys.axis("z", "x")), float("t" in keys.down)
        aim = grip if "t" in keys.down else aim
        return Controller(aim, grip, squeeze=float(is_down), trigger=float(self._is_closed), stick=stick)

    def _dragged(self, last_aim: Pose, grip: Pose, aim: Pose, keys: Keyboard) -> Pose:
        if "left_shift" in keys.down:
            swing = compose(aim.orientation, conjugate(last_aim.orientation))
            turn = compose(about(aim.forward, _ROLL * keys.wheel), swing)
            return Pose(grip.position, unit(compose(turn, grip.orientation)))
        before = last_aim.position + self._depth * last_aim.forward
        self._depth += _PUSH * keys.wheel
        return grip.moved(aim.position + self._depth * aim.forward - before)
