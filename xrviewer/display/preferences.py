"""The settings that are remembered between runs. docs/using.md describes the file."""

from __future__ import annotations

import json
import logging
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import platformdirs

from xrviewer.shared.files import write_whole

from .interactions.comfort import TURN_DEGREES, Comfort

log = logging.getLogger("xrviewer")

VERSION = 1


@dataclass
class Preferences:
    """The user's preferences, and the JSON file that stores them."""

    path: Path
    comfort: Comfort = field(default_factory=Comfort)
    has_seen_controls: bool = False
    _stored: dict[str, Any] | None = field(default_factory=dict)
    """All that the file held, so that saving loses nothing. None if it could not be understood."""

    @classmethod
    def load(cls, path: Path | None = None) -> Preferences:
        """Read the preferences. A missing file gives the defaults, and so does a bad one, with a warning."""
        path = path or platformdirs.user_config_path("xrviewer", appauthor=False) / "preferences.json"
        try:
            stored = json.loads(path.read_bytes())
            _check(stored)
        except FileNotFoundError:
            return cls(path)
        except (OSError, ValueError) as error:
            log.warning("%s is ignored and left as it is: %s. Correct or delete it.", path, error)
            return cls(path, _stored=None)
        comfort = Comfort(**{each.name: stored[each.name] for each in fields(Comfort) if each.name in stored})
        return cls(path, comfort, stored.get("has_seen_controls", False), stored)

    def save(self) -> None:
        """Write the preferences if they have changed. A file that could not be understood is left as it is."""
        if self._stored is None:
            return
        contents = (
            self._stored | {"version": VERSION} | asdict(self.comfort) | {"has_seen_controls": self.has_seen_controls}
        )
        if contents == self._stored:
            return
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(
                self.path, (json.dumps(contents, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")
            )
            self._stored = contents
        except OSError as error:
            log.warning("Preferences were not saved: %s", error)


def _check(stored: object) -> None:
    if not isinstance(stored, dict):
        raise ValueError("it is not a JSON object")
    if stored.get("version", VERSION) != VERSION:
        raise ValueError(f"its version is {stored['version']!r}, and this xrviewer reads version {VERSION}")
    for name, default in (asdict(Comfort()) | {"has_seen_controls": False}).items():
        if isinstance(default, bool) and not isinstance(stored.get(name, default), bool):
            raise ValueError(f"{name} is {stored[name]!r}, not true or false")
    if not (type(rate := stored.get("refresh_rate", 0)) in (int, float) and 0 <= rate <= 1000):
        raise ValueError(f"refresh_rate is {rate!r}, not a number from 0 to 1000")
    degrees, (low, high) = stored.get("turn_degrees", Comfort.turn_degrees), TURN_DEGREES
    if not (isinstance(degrees, int | float) and low <= degrees <= high):
        raise ValueError(f"turn_degrees is {degrees!r}, not a number from {low:.0f} to {high:.0f}")
