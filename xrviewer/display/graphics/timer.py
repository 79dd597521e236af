"""Times the GPU's work without waiting for it."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from OpenGL import GL

from .objects import create

_IN_FLIGHT = 4
_NOT_YET = 2**32 - 2


class GpuTimer:
    """A pool of timer queries, whose results are collected a few frames later."""

    def __init__(self) -> None:
        self._free: list[int] = []
        self._running: list[int] = []
        """The queries of the work that is being timed, one for each stretch between pauses."""
        self._waiting: deque[tuple[list[int], float]] = deque()
        self._result = GL.GLuint()

    @contextmanager
    def timing(self, note: float) -> Iterator[None]:
        """Time the enclosed GPU work, unless the GPU is far behind. `note` comes back with the result."""
        if len(self._waiting) >= _IN_FLIGHT:
            yield
            return
        self._begin()
        GL.glFlush()  # A query's clock starts only when the GPU is given it.
        try:
            yield
        finally:
            GL.glEndQuery(GL.GL_TIME_ELAPSED)
            self._waiting.append((self._running, note))
            self._running = []

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave out of the timing the enclosed CPU work, for which the GPU may have to wait."""
        if not self._running:
            yield
            return
        GL.glEndQuery(GL.GL_TIME_ELAPSED)
        GL.glFlush()
        try:
            yield
        finally:
            self._begin()

    def results(self) -> Iterator[tuple[float, float]]:
        """Yield the note and the duration [s] of each timed piece of work that has finished."""
        while len(self._waiting) > 1:  # The newest has only just been handed over.
            durations = [*map(self._nanoseconds, self._waiting[0][0])]
            if _NOT_YET in durations:
                return
            queries, note = self._waiting.popleft()
            self._free += queries
            yield note, sum(durations) / 1e9

    def _begin(self) -> None:
        self._running.append(self._free.pop() if self._free else create(GL.glCreateQueries, GL.GL_TIME_ELAPSED))
        GL.glBeginQuery(GL.GL_TIME_ELAPSED, self._running[-1])

    def _nanoseconds(self, query: int) -> int:
        self._result.value = _NOT_YET
        GL.glGetQueryObjectuiv(query, GL.GL_QUERY_RESULT_NO_WAIT, self._result)
        return int(self._result.value)
