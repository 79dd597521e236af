"""The commands that hide and isolate prims, make an X-ray, and choose how the picture is coloured."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from xrviewer.display.scene.view_filter import VIEW_MODES
from xrviewer.display.session.session import Session
from xrviewer.shared.protocol.commands import Rejected

from .tool import Commands


class Visibility:
    """The keeper of the user's own view filter, but for its section plane."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @property
    def commands(self) -> Commands:
        """The handlers of its commands, by name."""
        return {
            "hide": lambda path=None: self._change(hidden=(*self._session.scene_view.filter.hidden, self._prim(path))),
            "isolate": lambda path=None: self._change(isolated=self._prim(path), hidden=()),
            "show_all": lambda: self._change(isolated=None, hidden=()),
            "x_ray": self._x_ray,
            "view_mode": self._view_mode,
        }

    def update(self) -> None:
        """Keep the selection solid in an X-ray."""
        if self._session.scene_view.filter.x_ray not in (None, self._session.selection.path or ""):
            self._x_ray()

    def _x_ray(self, on: object = True) -> None:
        if on not in (True, False):
            raise Rejected(f"on is True or False, not {on!r}.")
        self._change(x_ray=(self._session.selection.path or "") if on else None)

    def _view_mode(self, mode: object = VIEW_MODES[0]) -> None:
        if mode not in VIEW_MODES:
            raise Rejected(f"There is no view mode {mode!r}. Choose from: {', '.join(VIEW_MODES)}.")
        self._change(mode=mode)

    def _prim(self, path: object) -> str:
        replica, path = self._session.scene_view.replica, self._session.selection.path if path is None else path
        if not (isinstance(path, str) and (path in replica.prim_index or path in replica.body_index)):
            raise Rejected("Name a prim, or select one first." if path is None else f"There is no prim {path}.")
        return path

    def _change(self, **changes: Any) -> None:
        scene_view = self._session.scene_view
        scene_view.filter = replace(scene_view.filter, **changes)
