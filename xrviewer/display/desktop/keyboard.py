"""Turns the window's events into the state of the keys and the mouse."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Container

from imgui_bundle import imgui

from xrviewer.display.mirror.events import Cursor, Dropped, Key, Typed, Wheel, WindowEvent

_CLICK_SECONDS, _CLICK_PIXELS = 0.4, 4.0
_EDITING_KEYS = {
    **{name: getattr(imgui.Key, name) for name in ("backspace", "delete", "enter", "escape", "home", "end")},
    "left": imgui.Key.left_arrow,
    "right": imgui.Key.right_arrow,
}


class Keyboard:
    """The state of the keys and the mouse on one frame, without the input that the panel has taken."""

    def __init__(self) -> None:
        self.down: set[str] = set()
        self.pressed: set[str] = set()
        self.released: set[str] = set()
        self.claimed: Container[str] = ()
        """The keys that a script uses. They are in `held` while they are down, and in none of the other sets."""
        self.held: set[str] = set()
        self.cursor = (-1.0, -1.0)
        self.look = (0.0, 0.0)
        """How far the mouse moved with its right button down [px]."""
        self.wheel = 0.0
        self.dropped: str | None = None
        self.clicked = False
        self._pressed_at = (0.0, self.cursor)

    @property
    def has_control(self) -> bool:
        """Whether a Ctrl key is down."""
        return not self.down.isdisjoint(("left_control", "right_control"))

    def axis(self, negative: str, positive: str) -> int:
        """The value of a pair of opposing keys: -1, 0 or 1. With Ctrl, they are shortcuts and it is 0."""
        return 0 if self.has_control else (positive in self.down) - (negative in self.down)

    def read(self, events: deque[WindowEvent], panels: imgui.IO, panel_width: float) -> None:
        """Take one frame's events from the queue, and pass those that are the panel's on to Dear ImGui."""
        self.pressed, self.released, self.look, self.wheel, self.dropped = set(), set(), (0.0, 0.0), 0.0, None
        self.clicked = False
        before = self.held.copy()
        while events:
            event = events[0]
            # However short a press, it lasts a frame, and a click lands where it was made.
            if (isinstance(event, Key) and event.name in self.pressed | self.released | (self.held - before)) or (
                isinstance(event, Cursor) and "mouse0" in self.pressed
            ):
                break
            self._take(events.popleft(), panels, self.cursor[0] < panel_width)

    def _take(self, event: WindowEvent, panels: imgui.IO, is_over_panel: bool) -> None:
        match event:
            case Cursor(x, y):
                if "mouse1" in self.down:
                    self.look = (self.look[0] + x - self.cursor[0], self.look[1] + y - self.cursor[1])
                self.cursor = (x, y)
                panels.add_mouse_pos_event(x, y)
            case Wheel(clicks) if is_over_panel:
                panels.add_mouse_wheel_event(0, clicks)
            case Wheel(clicks):
                self.wheel += clicks
            case Typed(character) if panels.want_text_input:
                panels.add_input_character(ord(character))
            case Dropped(path):
                self.dropped = path
            case Key(name, down, time):
                if name == "mouse0":
                    panels.add_mouse_button_event(0, down)
                elif name in _EDITING_KEYS:
                    panels.add_key_event(_EDITING_KEYS[name], down)
                is_ours = not (is_over_panel if name.startswith("mouse") else panels.want_text_input)
                (self.held.add if down and is_ours else self.held.discard)(name)
                if down and is_ours and name not in self.claimed:
                    self.down.add(name)
                    self.pressed.add(name)
                    self._pressed_at = (time, self.cursor)
                elif name in self.down:
                    self.down.remove(name)
                    self.released.add(name)
                    since, where = self._pressed_at
                    is_brief = time - since < _CLICK_SECONDS and math.dist(where, self.cursor) < _CLICK_PIXELS
                    self.clicked |= name == "mouse0" and is_brief
