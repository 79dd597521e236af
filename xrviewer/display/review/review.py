"""Joins the review's tools: the palette, whose hand has the chosen tool, and what they all draw and report."""

from __future__ import annotations

from typing import Any

from xrviewer.display.interactions.interactor import DESKTOP
from xrviewer.display.renderers.overlay import Label, Overlay
from xrviewer.display.session.avatars import nose
from xrviewer.display.session.session import Session
from xrviewer.display.session.source_client import Forward
from xrviewer.shared.geometry.spatial import Z
from xrviewer.shared.protocol.commands import Rejected
from xrviewer.shared.protocol.messages import Status

from .anchors import Anchors
from .measure import MeasureTool
from .move import MoveTool
from .notes import NoteTool
from .reach import ReachDisplay
from .section import SectionTool
from .tool import PointerReader, Tool
from .visibility import Visibility

GRAB = "grab"
"""The name of the default, in which the hands have no tool."""
_NAME_HEIGHT, _NAME_ABOVE = 0.013, 0.045  # [m]
_OFFER_SECONDS = 10.0


class Review:
    """A session's review tools. The chosen one is in the user's main hand and the mouse, and the other hand is free."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.anchors = anchors = Anchors(session.navigation)
        self.measure, self.section = MeasureTool(session, anchors), SectionTool(session)
        self.move, self.notes = MoveTool(session, anchors), NoteTool(session, anchors)
        self.reach, self._visibility = ReachDisplay(session), Visibility(session)
        self.tools: dict[str, Tool] = {
            "measure": self.measure,
            "section": self.section,
            "move": self.move,
            "note": self.notes,
        }
        self.tool_name = GRAB
        self._readers = PointerReader(), PointerReader()
        self._offer: str | None = None
        for commands in (
            *(tool.commands for tool in self.tools.values()),
            self.reach.commands,
            self._visibility.commands,
        ):
            session.client.answer_locally(commands)
        session.client.answer_locally({"tool": self._choose, "save_layer": self._save_layer})

    @property
    def tool(self) -> Tool | None:
        """The chosen tool, or None if the hands grab."""
        return self.tools.get(self.tool_name)

    @property
    def next_tool(self) -> str:
        """The name that follows the chosen one in the palette."""
        names = [GRAB, *self.tools, GRAB]
        return names[names.index(self.tool_name) + 1]

    def update(self) -> None:
        """Give the chosen tool this frame's input, and bring the readings up to date."""
        interactor = self.session.interactor
        hand = interactor.hands[interactor.comfort.main_hand]
        if self.tool and any(each.hand and each.hand.primary.pressed for each in (hand, interactor.mouse)):
            self._choose()
        for control in (*interactor.hands, interactor.mouse):
            control.has_tool = self.tool is not None and control in (hand, interactor.mouse)
        if tool := self.tool:
            pointers = map(PointerReader.update, self._readers, (hand, interactor.mouse), (interactor.rig, DESKTOP))
            tool.use(max(filter(None, pointers), key=lambda each: each.press.down or each.press.released, default=None))
        self.measure.update()
        self.reach.update()
        self._visibility.update()
        offer, before = self.session.review_state.offer, self._offer
        if offer != before:
            self._offer = offer
            if offer and not self.session.is_scripted:
                text = f"An earlier review was not saved: {offer}. The Review tab restores it."
                self.session.notifications.notify(text, _OFFER_SECONDS)

    def draw_marks(self, overlay: Overlay) -> None:
        """Add what stays in the scene whichever tool is chosen: measurements, notes and a link's reach."""
        for part in (self.measure, self.notes, self.reach):
            part.draw_marks(overlay)

    def draw(self, overlay: Overlay) -> None:
        """Add the marks, the chosen tool's cursor, and its name at the hand."""
        self.draw_marks(overlay)
        interactor = self.session.interactor
        if tool := self.tool:
            tool.draw_cursor(overlay)
            if hand := interactor.hands[interactor.comfort.main_hand].hand:
                scale, place = interactor.rig.scale, interactor.rig.point(nose(hand))
                overlay.labels.append(
                    Label(self.tool_name.title(), place + _NAME_ABOVE * scale * Z, _NAME_HEIGHT * scale)
                )

    def report(self, status: Status | None = None) -> dict[str, Any]:
        """The session's report of a status, with the review's own keys."""
        state = self.session.review_state
        return self.session.report(status) | {
            "tool": self.tool_name,
            "measurements": self.measure.report(),
            "notes": self.notes.report(),
            "edits": state.edits,
            "offered_edits": state.offer,
        }

    def _choose(self, name: object = GRAB) -> None:
        if name not in (GRAB, *self.tools):
            raise Rejected(f"There is no tool {name!r}. Choose from: {', '.join((GRAB, *self.tools))}.")
        if self.tool:
            self.tool.put_down()
        self.tool_name, self._readers = str(name), (PointerReader(), PointerReader())

    def _save_layer(self, path: object) -> Forward:
        ends = [gap and (gap.a, gap.b) for gap in self.measure.gaps()]
        return Forward(
            "write_layer", {"path": path, "readings": (ends, [note["position"] for note in self.notes.report()])}
        )
