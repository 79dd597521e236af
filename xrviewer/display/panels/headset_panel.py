"""The floating panel in the headset. A ray or a fingertip is its mouse."""

from __future__ import annotations

import math

from xrviewer.display.graphics.target import Target, fitted
from xrviewer.display.interactions.panel_touch import PanelTouch
from xrviewer.display.interactions.time_slices import TimeSlice
from xrviewer.display.quality import FrameStats
from xrviewer.display.renderers.overlay import Picture
from xrviewer.display.review.review import Review
from xrviewer.shared.geometry.spatial import Vector

from .tabbed_panel import TabbedPanel
from .ui import Ui

PIXELS = (1024, 768)
EM = 32.0
"""The height of a line of text [px]. In the headset its letters are then over 1.5 degrees tall."""

_OFF_THE_PANEL = -1e6
_IDLE_PERIOD = 0.1  # A panel that no hand is on has only numbers to change, so it skips frames [s].
_SCROLL_SPEED = 8.0  # Wheel clicks a second.


class HeadsetPanel:
    """The tabbed panel as a texture for the headset, worked by the user's hands."""

    def __init__(self, review: Review, stats: FrameStats) -> None:
        self.ui = Ui(EM, has_keyboard=False)
        self.tabs = TabbedPanel(review, stats, review.session.client.request_from_hands)
        self._interactor = review.session.interactor
        self._target: Target | None = None
        self._presser: PanelTouch | None = None
        self._is_scripted = review.session.is_scripted
        self._updated = self._rendered = -math.inf

    def warm_up(self) -> None:
        """Compile and upload what the first frame with the panel would otherwise have to."""
        with self.ui.frame(PIXELS, PIXELS[0], 0.0):
            self.tabs.draw(self.ui)
        self._target = fitted(self._target, PIXELS, levels=4)
        self.ui.render(self._target)

    def update(self) -> None:
        """Act on the hands' input, if there is any, or on every frame of a scripted session. It needs no OpenGL."""
        is_touched = any(hand.touch.point or hand.touch.press.released for hand in self._interactor.hands)
        if is_touched or self._presser or self._is_scripted:
            self._run()

    def picture(self) -> Picture:
        """The panel as a textured quad in the world. An idle one is refreshed here, while the GPU draws the scene."""
        interactor = self._interactor
        panel_quad, rig, age = interactor.panel_quad, interactor.rig, interactor.time - self._updated
        assert panel_quad
        if interactor.time_slice.is_due(TimeSlice.PANEL, age, _IDLE_PERIOD):
            self._run()
        self._target = fitted(self._target, PIXELS, levels=4)
        if self._rendered != self._updated:
            self._rendered = self._updated
            self.ui.render(self._target)
            self._target.make_mipmaps()
        width, height = panel_quad.size
        return Picture(self._target.colour, rig.pose(panel_quad.pose), (width * rig.scale, height * rig.scale))

    def position_of(self, label: str, across: float = 0.5) -> Vector:
        """The world position of a widget, `across` of the way from its left edge, for a script to point at."""
        left, top, right, bottom = self.ui.places[label]
        assert self._interactor.panel_quad
        u, v = (left + across * (right - left)) / PIXELS[0], (top + bottom) / 2 / PIXELS[1]
        return self._interactor.rig.point(self._interactor.panel_quad.position_of(u, v))

    def _run(self) -> None:
        """Give the hands' input to Dear ImGui and run the open page."""
        interactor, io = self._interactor, self.ui.io
        dt, self._updated = min(interactor.time - self._updated, 0.1), interactor.time
        hands = [interactor.hands[side] for side in (interactor.comfort.main_hand, interactor.comfort.off_hand)]
        # The hand that is pressing keeps the panel until it has let go.
        lead = max(hands, key=lambda hand: (hand.touch is self._presser, hand.touch.press.down, bool(hand.touch.point)))
        touch, scroll = lead.touch, lead.hand.stick[1] if lead.hand else 0.0
        if touch.point:
            io.add_mouse_pos_event(touch.point.u * PIXELS[0], touch.point.v * PIXELS[1])
            io.add_mouse_wheel_event(0.0, scroll * _SCROLL_SPEED * dt if abs(scroll) > 0.2 else 0.0)
        elif not touch.press.released:  # A finger that is whisked away still clicks where it pressed.
            io.add_mouse_pos_event(_OFF_THE_PANEL, _OFF_THE_PANEL)
        io.add_mouse_button_event(0, touch.press.down)
        self._presser = touch if touch.press.down else None
        with self.ui.frame(PIXELS, PIXELS[0], dt):
            self.tabs.draw(self.ui)
