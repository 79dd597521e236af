"""What a review tool is given, and what it must offer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from xrviewer.display.interactions.hand_control import HandControl
from xrviewer.display.interactions.queries import Hit
from xrviewer.display.renderers.overlay import Label, Overlay
from xrviewer.display.session.source_client import Forward
from xrviewer.shared.geometry.spatial import ZERO, Pose, Vector, Y, facing, length, rotate, vector
from xrviewer.shared.protocol.commands import Rejected, number
from xrviewer.shared.protocol.input import Button
from xrviewer.shared.protocol.rig import Rig

Commands = dict[str, Callable[..., Forward | None]]

_WITHIN_REACH = 0.12  # [m]
_CLICK_FRAMES = 3  # The mouse's click is a squeeze, and then within this many frames a trigger.
_MOST_CLEARANCE = 2.0  # Of a label, in lines of text.
_TEXT_ANGLE = 0.032  # A line's height over its distance.


@dataclass(frozen=True, eq=False)
class Pointer:
    """A controller, a bare hand or the mouse, as a tool sees it on one frame. It is in the world."""

    aim: Pose
    grip: Pose
    hit: Hit | None
    press: Button
    """The squeeze, the trigger, the pinch or the mouse's button."""
    scale: float
    is_mouse: bool

    @property
    def is_near(self) -> bool:
        """Whether the hand is at what it has hit, rather than pointing from afar."""
        return bool(self.hit and length(self.hit.point - self.grip.position) < _WITHIN_REACH * self.scale)


class PointerReader:
    """The reader of one hand's `Pointer` from frame to frame."""

    def __init__(self) -> None:
        self._press, self._since_squeeze = Button(), _CLICK_FRAMES

    def update(self, control: HandControl, rig: Rig) -> Pointer | None:
        """Return the pointer, or None if the hand is gone or is busy with the panel, a teleport or a robot."""
        hand = control.hand
        if hand is None or control.arc or control.teleop or (control.touch.point and not self._press.down):
            self._press = Button()
            return None
        self._since_squeeze = 0 if hand.grab.down else self._since_squeeze + 1
        begins = hand.grab.pressed or (hand.trigger.pressed and self._since_squeeze > _CLICK_FRAMES)
        self._press = self._press.then(hand.grab.down or hand.trigger.down if self._press.down else begins)
        aim, grip = rig.pose(hand.aim.pose), rig.pose(hand.grip.pose)
        return Pointer(aim, grip, control.hover, self._press, rig.scale, is_mouse=control.side is None)


class Tool(Protocol):
    """One of the palette's tools."""

    @property
    def hint(self) -> str:
        """What to do next with it, in a few words."""

    @property
    def commands(self) -> Commands:
        """The handlers of its commands, by name. They work whichever tool is chosen."""

    def use(self, pointer: Pointer | None) -> None:
        """Take one frame's input while it is chosen. With None, any drag ends with no effect."""

    def put_down(self) -> None:
        """Forget whatever is half done, as another tool has been chosen."""

    def draw_cursor(self, overlay: Overlay) -> None:
        """Add what it shows only while it is chosen."""


def point_of(value: object, name: str) -> Vector:
    """Return an argument as a point or a direction. Raises `Rejected` unless it is three numbers within reach."""
    if isinstance(value, tuple) and len(value) == 3:
        point = vector(*(number(part, f"Each part of {name}") for part in value))
        if np.abs(point).max() < 1e5:
            return point
    raise Rejected(f"{name} must be three finite numbers, not {value!r:.100}.")


def add_label(overlay: Overlay, text: str, position: Vector, seen_from: Vector, line: Vector = ZERO) -> None:
    """Add text just above a point, at a size that can be read from `seen_from`.

    If the point is the middle of a `line` that looks short, the text is above all of that.
    """
    height, up = _TEXT_ANGLE * length(position - seen_from), rotate(facing(position - seen_from), Y)
    top = abs(float(line @ up)) / 2
    clearance = max(min(top, 2 * _MOST_CLEARANCE * height - top), 0.0)  # It returns to the middle as the line grows.
    overlay.labels.append(Label(text, position + (clearance + (1.1 + 0.5 * text.count("\n")) * height) * up, height))
