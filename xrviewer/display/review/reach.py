"""Shows where the selected link can go: dots outline that region, and the surfaces within it turn green."""

from __future__ import annotations

import numpy as np

from xrviewer.display.renderers.overlay import Overlay, Rgba, Volume
from xrviewer.display.session.session import Session
from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.commands import Rejected
from xrviewer.shared.protocol.messages import Reply
from xrviewer.shared.protocol.review import Reach

from .tool import Commands

_TINT: Rgba = (0.05, 0.9, 0.25, 0.4)
_DOTS: Rgba = (0.1, 0.9, 0.35, 0.8)
_MOST_DOTS, _MOST_CELLS = 1200, 128


class ReachDisplay:
    """The reach of one link. It is asked for again after each edit, which may have moved the robot."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.path: str | None = None
        self.reach: Reach | None = None
        self._dots: Array = np.empty((0, 3))
        self._asked_for: object = None

    @property
    def commands(self) -> Commands:
        """The handler of `show_reach`."""
        return {"show_reach": self._show}

    def update(self) -> None:
        """Ask the source for the reach, if what is shown is out of date."""
        session, status = self._session, self._session.client.status
        wanted = self.path, session.review_state.edits, status.stage_generation
        if self.path and wanted != self._asked_for and not status.phase.is_pending:
            self._asked_for = wanted
            session.client.request_from_hands("reach", self._arrive, path=self.path)

    def draw_marks(self, overlay: Overlay) -> None:
        """Add the dots and the tint."""
        scene_view = self._session.scene_view
        if (reach := self.reach) and (body := self._body(self.path)) is not None:
            corner = np.array(reach.corner) + scene_view.offset_of(body)
            overlay.segments(dots := corner + self._dots, dots, 0.09 * reach.cell, _DOTS)
            overlay.volume = Volume(scene_view.filtered.examined, corner, reach.cell, reach.is_reached, _TINT)

    def _body(self, path: object) -> int | None:
        bodies = self._session.scene_view.replica.body_index
        while isinstance(path, str) and path and path not in bodies:
            path = path.rpartition("/")[0]
        return bodies.get(path) if isinstance(path, str) else None

    def _show(self, path: str | None = None) -> None:
        if reason := path is not None and self._session.client.status.unavailable.get("reach"):
            raise Rejected(reason)
        if path is not None and self._body(path) is None:
            raise Rejected(f"{path} is no part of a body. Give a robot's link.")
        self.path, self.reach, self._asked_for = path, None, None

    def _arrive(self, reply: Reply) -> None:
        cells = reply.result.is_reached if isinstance(reply.result, Reach) else np.empty(0)
        if not (
            self.path and cells.dtype == bool and cells.shape == (len(cells),) * 3 and 0 < len(cells) <= _MOST_CELLS
        ):
            self.path = self.reach = None
            self._session.notifications.notify(reply.reason or "")
            return
        assert isinstance(reply.result, Reach)
        is_inner = np.all([np.roll(cells, step, axis) for step in (-1, 1) for axis in range(3)], axis=0)
        outline = np.random.default_rng(0).permutation(np.argwhere(cells & ~is_inner))[:_MOST_DOTS]
        self.reach, self._dots = reply.result, (outline + 0.5) * reply.result.cell
