"""The Note tool: text that is pinned to a prim or a place, with its author's viewpoint, the time and a picture."""

from __future__ import annotations

import io
import textwrap
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace
from PIL import Image

from xrviewer.display.renderers.overlay import Overlay, Rgba
from xrviewer.display.session.session import Session
from xrviewer.display.session.source_client import Forward
from xrviewer.errors import GraphicsError
from xrviewer.shared.geometry.spatial import Array, Pose, Z, length, unit, vector
from xrviewer.shared.protocol.commands import Rejected
from xrviewer.shared.protocol.review import LONGEST_NOTE, Anchor, Note

from .anchors import Anchors
from .tool import Commands, Pointer, add_label, point_of

PICTURE_SIZE = (320, 240)
_PIN: Rgba = (0.95, 0.25, 0.55, 1.0)
_PIN_ANGLE = 0.07  # A pin's height over its distance.
_MOST_LABELS, _LABEL_LETTERS = 5, 90
_LARGEST_PICTURE = 2**22  # [px]


class NoteTool:
    """The tool that pins notes, and the keeper of the way back to each."""

    hint = "Press where the note belongs"

    def __init__(self, session: Session, anchors: Anchors) -> None:
        self._session, self._anchors = session, anchors
        self.take_picture: Callable[[tuple[int, int]], Array] | None = None
        self.has_keyboard = False
        """Whether the hands are really the desktop's mouse, so that text is typed there."""
        self.draft: Note | None = None
        """A note that has been placed, and whose text the panels are asking for."""

    @property
    def commands(self) -> Commands:
        """The handlers of `note` and `go_to_note`."""
        return {"note": self._note, "go_to_note": self._go_to}

    def use(self, pointer: Pointer | None) -> None:
        """Place a note on what is pressed on, or else at the hand, and bring the panel up for its text."""
        if pointer and pointer.press.pressed and not self.draft:
            hit, interactor = pointer.hit, self._session.interactor
            self.draft = self._placed(
                self._anchors.on(hit.instance if hit else None, hit.point if hit else pointer.grip.position)
            )
            if not (pointer.is_mouse or self.has_keyboard or interactor.panel_quad):
                interactor.toggle_panel()

    def finish(self, text: str | None) -> None:
        """Pin the draft with some text or, with none, drop it."""
        draft, self.draft = self.draft, None
        if draft and text and text.strip():
            self._session.client.request("add_note", note=msgspec.to_builtins(replace(draft, text=text)))

    def put_down(self) -> None:
        """Drop the draft."""
        self.draft = None

    def report(self) -> list[dict[str, Any]]:
        """The notes as plain data, for the status."""
        notes = self._session.review_state.notes
        positions = (None if (at := self._anchors.position(note.anchor)) is None else at.tolist() for note in notes)
        return [
            {"text": note.text, "position": position, "path": note.anchor.path, "time": note.time}
            for note, position in zip(notes, positions, strict=True)
        ]

    def draw_marks(self, overlay: Overlay) -> None:
        """Add a pin for each note, and the text of the nearest few."""
        head, anchors = self._session.interactor.world_head.position, self._anchors
        notes = (note for note in self._session.review_state.notes if anchors.is_shown(note.anchor))
        pins = [
            (length(at - head), note.text, at) for note in notes if (at := anchors.position(note.anchor)) is not None
        ]
        for number, (distance, text, position) in enumerate(sorted(pins, key=lambda pin: pin[0])):
            top = _add_pin(overlay, position, distance)
            if number < _MOST_LABELS:
                lines = textwrap.wrap(text, _LABEL_LETTERS // 3, max_lines=3, placeholder="...")
                add_label(overlay, "\n".join(lines), top, head)

    def draw_cursor(self, overlay: Overlay) -> None:
        """Add the draft's pin."""
        if self.draft and (position := self._anchors.position(self.draft.anchor)) is not None:
            _add_pin(overlay, position, length(position - self._session.interactor.world_head.position))

    def _note(self, text: object, position: object = None, path: object = None) -> Forward:
        if not (isinstance(text, str) and text.strip() and len(text) <= LONGEST_NOTE):
            raise Rejected(f"A note's text is 1 to {LONGEST_NOTE:,} characters, not {text!r:.100}.")
        path = self._session.selection.path if path is None and position is None else path
        if path is None:
            anchor = self._anchors.at(point_of(position, "position, unless a prim is named or selected,"))
        elif not (isinstance(path, str) and len(instances := self._anchors.instances(Anchor(None, path)))):
            raise Rejected(f"There is no visible prim {path} to pin a note to.")
        else:
            scene_view, instance = self._anchors.scene_view, int(instances[0])
            box = scene_view.replica.trees[scene_view.replica.instances.mesh.item(instance)].box
            middle = self._anchors.matrix(instance)[:3] @ (*box.mean(axis=0), 1)
            anchor = self._anchors.on(instance, middle if position is None else point_of(position, "position"))
        return Forward("add_note", {"note": msgspec.to_builtins(replace(self._placed(anchor), text=text))})

    def _placed(self, anchor: Anchor) -> Note:
        session, rig, picture = self._session, self._session.interactor.rig, io.BytesIO()
        with suppress(GraphicsError):  # A script on a machine with no OpenGL still gets its note.
            if self.take_picture:
                Image.fromarray(self.take_picture(PICTURE_SIZE)).save(picture, "JPEG", quality=70)
        head, place = tuple(session.interactor.world_head.row.tolist()), (float(rig.position[2]), float(rig.scale))
        return Note(
            "", anchor, head, *place, session.scene_view.partition_name, session.client.status.time, picture.getvalue()
        )

    def _go_to(self, index: object) -> Forward | None:
        session, notes = self._session, self._session.review_state.notes
        if not (isinstance(index, int) and 0 <= index < len(notes)):
            raise Rejected(f"There is no note {index!r}. There are {len(notes)}, counted from 0.")
        note, status = notes[index], session.client.status
        if note.partition in session.scene_view.partitions and note.partition != session.scene_view.partition_name:
            session.navigation.enter(note.partition)
        head = Pose(vector(*note.head[:3]), unit(vector(*note.head[3:])))
        session.navigation.look_from(head if head.is_valid else Pose(head.position), note.floor, note.scale)
        can_seek = status.timeline[0] <= note.time < status.timeline[1] or status.time < note.time == status.timeline[1]
        return Forward("seek", {"time": note.time}) if can_seek and "seek" not in status.unavailable else None


@lru_cache(maxsize=4)
def picture_of(note: Note) -> Array | None:
    """Return a note's picture as RGBA with its top row first, or None if it has none that can be read."""
    with suppress(OSError, ValueError, Image.DecompressionBombError):
        image = Image.open(io.BytesIO(note.picture), formats=["JPEG"])
        return np.asarray(image.convert("RGBA")) if image.width * image.height <= _LARGEST_PICTURE else None
    return None


def _add_pin(overlay: Overlay, position: Array, distance: float) -> Array:
    top: Array = position + _PIN_ANGLE * distance * Z
    overlay.segments(position, top, -0.0006, _PIN, end_radius=-0.002)
    overlay.ball(top, -0.008, _PIN)
    return top
