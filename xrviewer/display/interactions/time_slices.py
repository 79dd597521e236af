"""Spreads the display's costlier periodic jobs over frames, so that no frame has two of them."""

from __future__ import annotations

from enum import Enum

_LONGEST_WAIT = 0.1  # [s]


class TimeSlice(Enum):
    """The job that one frame is given to. Frames take them in this order."""

    LEFT_SEARCH = 0
    PANEL = 1
    RIGHT_SEARCH = 2
    LABELS = 3

    @property
    def next(self) -> TimeSlice:
        """The slice of the frame after."""
        return TimeSlice((self.value + 1) % len(TimeSlice))

    def is_due(self, job: TimeSlice, age: float, period: float = 0.0) -> bool:
        """Whether to do a job in this slice, `age` seconds after it was last done and at most once a `period` [s].

        A job that has been left for long, such as a panel that has just been opened, does not wait for its slice.
        """
        return (self is job and age >= period) or not 0 <= age < period + _LONGEST_WAIT
