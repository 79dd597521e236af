"""The Comfort page."""

from __future__ import annotations

from dataclasses import replace

from imgui_bundle import imgui

from xrviewer.display.interactions.comfort import TURN_DEGREES
from xrviewer.display.interactions.world_grip import SCALES
from xrviewer.display.panels import theme
from xrviewer.display.panels.ui import Ui
from xrviewer.display.session.session import Session
from xrviewer.display.session.source_client import Request

_SWITCHES = {
    "locomotion": "Teleport and turn",
    "fade": "Fade after a teleport",
    "haptics": "Haptics",
    "left_handed": "Left-handed",
    "seated": "Seated",
    "foveation": "Follow my eyes",
}
_TURNS = {"Turn left": 1, "Turn right": -1}


class ComfortPage:
    """The page for the user's place and room, their preferences, and the moves that a bare hand has no stick for."""

    def __init__(self, request: Request, session: Session) -> None:
        self._request, self._session, self._interactor = request, session, session.interactor

    def draw(self, ui: Ui) -> None:
        """Draw the turn buttons, the world's scale, passthrough and the preferences."""
        interactor, comfort = self._interactor, self._interactor.comfort
        columns = 4 if ui.is_wide else 2
        pressed = ui.buttons(
            "Recentre", "Life size", *_TURNS, disabled=() if comfort.locomotion else _TURNS, columns=columns
        )
        if pressed in _TURNS:
            interactor.snap_turn(_TURNS[pressed])
        elif pressed:
            self._request("recentre" if pressed == "Recentre" else "world_scale")
        scale = interactor.rig.scale
        text = f"1 : {scale:.3g}" if scale >= 1 else f"{1 / scale:.3g} : 1"
        if size := ui.slider("World scale", 1 / scale, 1 / SCALES[1], 1 / SCALES[0], text, logarithmic=True):
            self._request("world_scale", scale=1 / size)
        self._room(ui)
        self._preferences(ui)

    def _room(self, ui: Ui) -> None:
        ui.heading("Your room")
        is_on, reason = self._session.surroundings.is_passthrough, self._session.headset.extras.why_no_passthrough
        imgui.begin_disabled(reason is not None)
        if ui.checkbox("Passthrough", is_on):
            self._request("passthrough", on=not is_on)
        imgui.end_disabled()
        imgui.same_line(imgui.get_window_width() / 2)
        if ui.buttons("Put it on a table"):
            self._request("place_on_table")
        hand = self._interactor.comfort.off_hand.name.lower()
        ui.text(self._session.notifications.recent or reason or f"Rest your {hand} hand on the table first.", theme.DIM)

    def _preferences(self, ui: Ui) -> None:
        interactor, comfort, extras = self._interactor, self._interactor.comfort, self._session.headset.extras
        ui.heading("Preferences")
        if degrees := ui.slider("Snap turn", comfort.turn_degrees, *TURN_DEGREES, f"{comfort.turn_degrees:.0f}°"):
            interactor.comfort = replace(comfort, turn_degrees=round(degrees / 5) * 5.0)
        if len(rates := extras.refresh_rates) > 1:
            chosen = f"{comfort.refresh_rate:g} Hz" if comfort.refresh_rate in rates else "The headset's own"
            if (picked := ui.choice("Refresh rate", [f"{rate:g} Hz" for rate in rates], chosen)) is not None:
                self._request("refresh_rate", hertz=rates[picked])
        for number, name in enumerate(name for name in _SWITCHES if name != "foveation" or extras.tracks_eyes):
            if number % 2 and ui.is_wide:
                imgui.same_line(imgui.get_window_width() / 2)
            if ui.checkbox(_SWITCHES[name], getattr(comfort, name)):
                interactor.comfort = replace(comfort, **{name: not getattr(comfort, name)})
                if name == "seated":
                    interactor.fit_height()
