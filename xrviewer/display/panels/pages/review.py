"""The Review page: the palette of tools, and under it what the chosen one needs."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path

from imgui_bundle import imgui

from xrviewer.display.panels import theme
from xrviewer.display.panels.text_entry import Prompt
from xrviewer.display.panels.ui import Ui
from xrviewer.display.review.review import GRAB, Review
from xrviewer.display.session.source_client import Request
from xrviewer.shared.protocol.messages import Reply

from .review_panes import MeasurePane, MovePane, NotePane, SectionPane, ViewPane


class ReviewPage:
    """The page for measuring, cutting, moving, annotating and saving."""

    def __init__(self, request: Request, review: Review) -> None:
        self._request, self._review, self._session = request, review, review.session
        kinds = ViewPane, MeasurePane, SectionPane, MovePane, NotePane
        self._panes = {name: kind(request, review) for name, kind in zip((GRAB, *review.tools), kinds, strict=True)}
        self._prompt: Prompt | None = None

    def ask_for_text(self, ui: Ui) -> None:
        """Bring up the prompt for a note that has just been placed, and take it down if another panel has answered."""
        notes = self._review.notes
        if notes.draft and not ui.prompt:
            ui.prompt = self._prompt = Prompt("The note's text", notes.finish)
        elif ui.prompt is self._prompt and not notes.draft:
            ui.prompt = None

    def draw(self, ui: Ui) -> None:
        """Draw the palette, the chosen tool's pane, and the buttons that undo and save."""
        review, state = self._review, self._session.review_state
        if state.offer:
            ui.text(f"An earlier review was not saved: {state.offer}.", theme.WAITING)
            if pressed := ui.buttons("Restore", "Discard", lit="Restore"):
                self._request(f"{pressed.lower()}_edits")
            imgui.separator()
        if (chosen := ui.tabs(list(map(str.title, self._panes)), review.tool_name.title()).lower()) != review.tool_name:
            self._request("tool", name=chosen)
        refusal = self._session.client.status.unavailable.get("write_layer")
        with ui.scrolling("pane", -imgui.get_frame_height_with_spacing()):
            if notification := self._session.notifications.recent:
                ui.text(notification, theme.WAITING)
            elif review.tool:
                ui.text(review.tool.hint, theme.DIM)
            self._panes[review.tool_name].draw(ui)
        idle = {"Undo": not state.edits, "Redo": not state.undone}
        match ui.buttons(
            "Undo",
            "Redo",
            "Save layer",
            lit="Save layer" * (state.is_unsaved and not refusal),
            disabled=[k for k in idle if idle[k]],
        ):
            case "Save layer":
                self._save()
            case str(pressed):
                self._request(pressed.lower())

    def _save(self) -> None:
        name = Path(self._session.scene_view.replica.scene.name).name.partition("-review-")[0] or "scene"
        path = f"{name}-review-{datetime.now():%Y%m%d-%H%M%S}.usda"

        def report(reply: Reply) -> None:
            self._session.notifications.notify(reply.reason or f"Saved {path}")

        self._request("save_layer", report, path=path)
