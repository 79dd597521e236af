"""The messages that the display shows to the user."""

from collections import deque
from collections.abc import Callable

from xrviewer.shared.protocol.messages import Notice, Phase

from .navigation import Navigation

_SHOWN_SECONDS, _WARNING_SECONDS = 4.0, 8.0
_MOST_WARNINGS = 5000


class Notifications:
    """The line of text that floats before the user, and the scene's warnings. `clock` gives the input's time [s]."""

    def __init__(self, navigation: Navigation, clock: Callable[[], float]) -> None:
        self.warnings: deque[str] = deque(maxlen=_MOST_WARNINGS)
        self._navigation, self._clock = navigation, clock
        self._text, self._shown_until = "", 0.0

    @property
    def recent(self) -> str | None:
        """The last notification, until its time is up."""
        return self._text if self._clock() < self._shown_until else None

    @property
    def current(self) -> str | None:
        """The text to show now: a recent notification, or else the loading progress, or else why physics has halted."""
        replica, status = self._navigation.scene_view.replica, self._navigation.scene_view.status
        if self._clock() < self._shown_until:
            return self._text
        if replica.scene.piece_count and not replica.is_complete:
            return f"Loading {replica.scene.name}: {replica.piece_count * 10 // replica.scene.piece_count}0%"
        return None if status.phase is Phase.UNAVAILABLE else status.reason

    def notify(self, text: str, seconds: float = _SHOWN_SECONDS) -> None:
        """Show a line of text for a few seconds, in place of any other."""
        self._text, self._shown_until = text, self._clock() + seconds

    def take(self, notice: Notice) -> None:
        """Add a source's warning to the list or withdraw it, and show the first line of one that is urgent."""
        is_listed = notice.text in self.warnings
        if notice.is_withdrawn and is_listed:
            self.warnings.remove(notice.text)
        elif not (notice.is_withdrawn or is_listed):
            self.warnings.append(notice.text)
        if notice.is_urgent:
            self.notify(notice.text.partition("\n")[0], _WARNING_SECONDS)
