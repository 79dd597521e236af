"""Chooses the drawing quality from how long frames take. Effects and MSAA are given up before resolution."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

from xrviewer.shared.protocol.controls import Controls
from xrviewer.shared.protocol.messages import Control

from .graphics.objects import is_software
from .graphics.timer import GpuTimer

log = logging.getLogger("xrviewer")

_MSAA_COSTS = {0: 1.0, 2: 1.2, 4: 3.4}  # Only 4x needs a multisampled framebuffer.
_EFFECTS_COST = 0.25


@dataclass(frozen=True)
class Quality:
    """A level of drawing quality: the number of MSAA samples, the resolution, and the lighting's effects."""

    samples: int
    scale: float = 1.0
    """The share of the full width and height at which each eye is drawn."""
    effects: bool = False
    """Whether there is ambient occlusion, with soft shadows and reflections of the scene."""

    def __str__(self) -> str:
        edges = f"{self.samples}x MSAA" if self.samples else "No MSAA"
        if self.samples and not self.effects:
            return f"{edges}, plain lighting"
        return edges if self.scale == 1 else f"{edges}, {self.scale:.0%} resolution"

    @property
    def weight(self) -> float:
        """The rough GPU cost of this level, relative to full resolution with no MSAA."""
        return (_MSAA_COSTS[self.samples] + _EFFECTS_COST * self.effects) * self.scale**2

    def budget(self, period: float) -> float:
        """The time that a frame may take at this level [s].

        MSAA is given up while there is still time to spare, which a compositor needs too. Resolution is not.
        """
        return 0.8 * period if self.samples else period


LEVELS = (
    Quality(4, effects=True),
    Quality(2, effects=True),
    Quality(2),
    Quality(0),
    *(Quality(0, scale) for scale in (0.85, 0.7, 0.6, 0.5)),
)
FULL_RESOLUTION = LEVELS.index(Quality(0))
_ON_SOFTWARE = Quality(0, effects=True)
_CHOICES = sorted(LEVELS, key=lambda level: level == Quality(2))  # Programs may know the others by their numbers.
CONTROL = Control("quality", "Quality", "choice", 0, len(LEVELS), 1, 0, choices=("Auto", *map(str, _CHOICES)))

_WINDOW = 90  # Frames.
_TOO_MANY_LATE = {True: 3, False: 12}  # Late frames in the window, with MSAA and without.
_GPU_SHARE = 0.5  # The GPU's share of a late frame's budget. Below it, a lower quality would not have helped.
_HEADROOM = 0.85  # The share of its budget that a better level must be expected to stay within.
_SETTLING = 3  # Frames after a change, which are late for making new images, or timed before it.
_CHECK_INTERVAL = 30  # Frames between searches for a better level.


@dataclass
class FrameStats:
    """How recent frames went, for the Run page and the report."""

    quality: Quality = LEVELS[0]
    """The quality at which the last picture was drawn."""
    costs: deque[float] = field(default_factory=lambda: deque(maxlen=100_000))
    """How long each recent frame's work took, without the wait for the headset [s]."""


class AdaptiveQuality:
    """The Quality control, and the GPU timing that drives it while it is set to Auto.

    A software driver reaches no headset's rate at any quality, so there it keeps full resolution and the effects.
    """

    def __init__(self, controls: Controls) -> None:
        controls.declare(CONTROL)
        self._controls, self._adapts, self._timer = controls, not is_software(), GpuTimer()
        self._governor = QualityGovernor()

    @property
    def quality(self) -> Quality:
        """The quality at which to draw the next frame."""
        if chosen := int(self._controls[CONTROL.name]):
            return _CHOICES[chosen - 1]
        return LEVELS[self._governor.level] if self._adapts else _ON_SOFTWARE

    @contextmanager
    def timing(self, started: float, period: float, *, has_scene: bool) -> Iterator[None]:
        """Time the drawing of a frame whose work began at `started` [s]. Each scene is judged afresh."""
        if not has_scene:
            self._governor = QualityGovernor()
        if not has_scene or not self._adapts or self._controls[CONTROL.name]:
            yield
            return
        with self._timer.timing(time.perf_counter() - started):
            yield
        for cpu, gpu in self._timer.results():
            self._governor.observe(cpu, gpu, period)

    def untimed(self) -> AbstractContextManager[None]:
        """Leave the enclosed CPU work out of the drawing's time, since a lower quality would not shorten it."""
        return self._timer.paused()


class QualityGovernor:
    """A controller that lowers the quality when frames are late, and raises it when there is time to spare.

    It begins with no MSAA, so that a scene's first frames are not spent on finding out what is too much.
    """

    def __init__(self) -> None:
        self.level = FULL_RESOLUTION
        self._recent: deque[tuple[float, float]] = deque(maxlen=_WINDOW)
        self._age = 0
        self._patience = _CHECK_INTERVAL
        """How many frames a level must last before a better one is tried. Each try that fails makes it longer."""
        self._has_risen = self._has_chosen = False

    def observe(self, cpu: float, gpu: float, period: float) -> None:
        """Take in a frame's timing: `cpu` seconds until the GPU could begin, and then `gpu` seconds."""
        self._age += 1
        if self._age <= _SETTLING:
            return
        self._recent.append((cpu, gpu))
        budget = LEVELS[self.level].budget(period)
        if cpu + gpu > budget:
            if self._must_fall(gpu, budget):
                self._patience *= 4 if self._has_risen else 1
                self._choose(self.level + 1)
        elif self._age >= self._patience and self._age % _CHECK_INTERVAL == 0:
            best = next((level for level in range(self.level) if self._affords(LEVELS[level], period)), self.level)
            if best != self.level or not self._has_chosen:
                self._choose(best)

    def _affords(self, better: Quality, period: float) -> bool:
        growth = better.weight / LEVELS[self.level].weight
        costs = sorted(cpu + growth * gpu for cpu, gpu in self._recent)
        return costs[len(costs) * 19 // 20] < _HEADROOM * better.budget(period)

    def _must_fall(self, newest: float, budget: float) -> bool:
        has_msaa = LEVELS[self.level].samples > 0
        late = sum(cpu + gpu > budget > cpu and gpu > _GPU_SHARE * budget for cpu, gpu in self._recent)
        is_hopeless = has_msaa and len(self._recent) == 1 and newest > budget
        return self.level < len(LEVELS) - 1 and (is_hopeless or late >= _TOO_MANY_LATE[has_msaa])

    def _choose(self, level: int) -> None:
        self.level, self._age, self._has_risen, self._has_chosen = level, 0, level < self.level, True
        self._recent.clear()
        log.info("Drawing with %s, to suit the frame time.", str(LEVELS[level]).replace("No", "no"))
