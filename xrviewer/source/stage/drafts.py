"""Keeps an unsaved review on disk, so that it outlives a crash or a quit. docs/review.md describes the files."""

from __future__ import annotations

import hashlib
import logging
import os
import secrets
import time
from contextlib import suppress
from pathlib import Path

import msgspec
import platformdirs

from xrviewer.shared.files import write_whole
from xrviewer.shared.protocol.review import Review

log = logging.getLogger("xrviewer")

_KEPT = 20  # For each scene.


class _Draft(msgspec.Struct, frozen=True):
    """The contents of a draft's file."""

    version: int
    review: Review


class Drafts:
    """This run's draft of one scene's review, and the newest that an earlier run left."""

    def __init__(self, scene: Path) -> None:
        name = hashlib.sha256(os.fsencode(scene.resolve())).hexdigest()[:16]
        self._folder = platformdirs.user_state_path("xrviewer", appauthor=False) / "reviews" / name
        self._own = self._folder / f"{time.time_ns()}-{secrets.token_hex(4)}.json"
        self._earlier = sorted(self._folder.glob("*.json"), reverse=True)
        self.offered: Review | None = None
        self._find_offer()

    def keep(self, review: Review | None) -> None:
        """Write this run's draft or, with None, remove it. Raises OSError."""
        if review is None:
            self._own.unlink(missing_ok=True)
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        write_whole(self._own, msgspec.json.encode(_Draft(1, review)))
        for oldest in self._earlier[_KEPT:]:
            oldest.unlink(missing_ok=True)

    def drop_offer(self) -> None:
        """Remove the draft that is offered, and offer the one before it."""
        with suppress(OSError):
            self._earlier.pop(0).unlink()
        self._find_offer()

    def _find_offer(self) -> None:
        self.offered = None
        while self._earlier and self.offered is None:
            try:
                self.offered = msgspec.json.decode(self._earlier[0].read_bytes(), type=_Draft).review
            except (OSError, ValueError) as error:
                log.warning("The unsaved review in %s is ignored and left as it is: %s", self._earlier.pop(0), error)
