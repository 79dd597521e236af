"""The messages that someone who attaches late has missed, and still needs."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from xrviewer.shared.protocol.debug import DebugGeometry
from xrviewer.shared.protocol.messages import Notice, Viewpoint
from xrviewer.shared.protocol.remote import SceneVersion
from xrviewer.shared.protocol.review import ReviewState
from xrviewer.shared.protocol.scene import Piece, RemovePiece, Scene, SceneComplete

_MOST_WARNINGS = 5000


class RetainedScene:
    """The source's scene as it stands, with its warnings, gizmo geometry, review and viewpoint, uncopied."""

    _version: SceneVersion | None
    _debug_geometry: DebugGeometry | None
    _viewpoint: Viewpoint | None
    _review: ReviewState | None

    def __init__(self) -> None:
        self.scene: Scene | None = None
        self._clear()

    def take(self, message: Any) -> list[Any]:
        """Follow a message that the source sends to everyone, and return it with any that must come after it."""
        match message:
            case Scene():
                self.scene = message
                self._clear()
            case SceneComplete():
                self._version = SceneVersion(secrets.token_hex(16))
                return [message, self._version]
            case RemovePiece(kind, key):
                self._pieces.pop((kind, key), None)
                self._version = None
            case _ if isinstance(message, Piece):
                self._pieces[type(message).__name__, message.key], self._version = message, None
            case Notice(text, is_withdrawn=True):
                self._warnings.pop(text, None)
            case Notice(text) if len(self._warnings) < _MOST_WARNINGS:
                self._warnings[text] = None
            case DebugGeometry():
                self._debug_geometry = message
            case ReviewState():
                self._review = message
            case Viewpoint():
                self._viewpoint = message
        return [message]

    def for_newcomer(self, scene_version: str | None) -> Iterator[Any]:
        """Yield what brings a display up to date. The scene is left out if the display has this version of it."""
        is_new = self._version is None or self._version.name != scene_version
        if self.scene and is_new:
            yield replace(self.scene, piece_count=max(len(self._pieces), self.scene.piece_count * (not self._version)))
            yield from self._pieces.values()
            yield from (SceneComplete(), self._version) if self._version else ()
        yield from map(Notice, self._warnings)
        yield from filter(None, (self._debug_geometry, self._review))
        yield from [replace(self._viewpoint, goes_there=is_new)] if self._viewpoint else ()

    def _clear(self) -> None:
        self._pieces: dict[tuple[str, int], Piece] = {}
        self._warnings: dict[str, None] = {}
        self._version = self._debug_geometry = self._viewpoint = self._review = None
