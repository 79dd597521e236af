"""Chooses how well to draw from how long frames take. MSAA is given up first, and then resolution."""

from __future__ import annotations

import logging
import statistics
from collections import deque
from dataclasses import dataclass

from xrviewer.link.messages import Control

log = logging.getLogger("xrviewer")


@dataclass(frozen=True)
class Quality:
    samples: int
    scale: float = 1.0
    """Of each side of an eye's image."""

    def __str__(self) -> str:
        edges = f"{self.samples}x MSAA" if self.samples else "No MSAA"
        return edges if self.scale == 1 else f"{edges}, {self.scale:.0%} resolution"

    @property
    def weight(self) -> float:
        """Roughly what it costs the GPU, beside the others."""
        return (1 + 0.6 * self.samples) * self.scale**2


LEVELS = (Quality(4), Quality(2), Quality(0), *(Quality(0, scale) for scale in (0.85, 0.7, 0.6, 0.5)))
FULL_RESOLUTION = LEVELS.index(Quality(0))
CONTROL = Control("quality", "Quality", "choice", 0, len(LEVELS), 1, 0, choices=("Auto", *map(str, LEVELS)))

_WINDOW = 90  # Frames.
# With MSAA, and without. It is given up while there is time to spare, which a compositor needs too. Resolution is not.
_BUDGET = {True: 0.8, False: 1.0}  # Of the period.
_TOO_MANY_LATE = {True: 3, False: 12}  # In the window.
_GPU_SHARE = 0.5  # Of a late frame. Any less, and drawing worse would not have saved it.
_HEADROOM = 0.85  # Of its budget, which the next level up must be expected to stay within.
_SETTLING = 3  # Frames after a change, which are late for making new images, or timed before it.


class Governor:
    def __init__(self, level: int) -> None:
        self.level = level
        self._recent: deque[tuple[float, float]] = deque(maxlen=_WINDOW)
        self._age = 0
        self._patience = 2 * _WINDOW
        """How many frames a level must last before a better one is tried. Each try that fails doubles it."""
        self._has_risen = False

    def observe(self, cpu: float, gpu: float, period: float) -> None:
        """A frame took `cpu` seconds until the GPU could begin, and then `gpu` seconds."""
        self._age += 1
        if self._age <= _SETTLING:
            return
        self._recent.append((cpu, gpu))
        budget = period * _BUDGET[LEVELS[self.level].samples > 0]
        if cpu + gpu > budget:
            if self._must_fall(gpu, budget):
                self._patience *= 2 if self._has_risen else 1
                self._move(+1)
        elif self.level and self._age >= self._patience and self._age % _WINDOW == 0:
            better = LEVELS[self.level - 1]
            growth, budget = better.weight / LEVELS[self.level].weight, period * _BUDGET[better.samples > 0]
            if statistics.quantiles((cpu + growth * gpu for cpu, gpu in self._recent), n=20)[-1] < _HEADROOM * budget:
                self._move(-1)

    def _must_fall(self, newest: float, budget: float) -> bool:
        has_msaa = LEVELS[self.level].samples > 0
        late = sum(cpu + gpu > budget > cpu and gpu > _GPU_SHARE * budget for cpu, gpu in self._recent)
        is_hopeless = has_msaa and len(self._recent) == 1 and newest > budget
        return self.level < len(LEVELS) - 1 and (is_hopeless or late >= _TOO_MANY_LATE[has_msaa])

    def _move(self, step: int) -> None:
        self.level, self._age, self._has_risen = self.level + step, 0, step < 0
        self._recent.clear()
        log.info("Drawing with %s, to suit the frame time.", str(LEVELS[self.level]).replace("No", "no"))
