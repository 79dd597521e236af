"""Which source a scene needs."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace

from xrviewer.link.messages import Message
from xrviewer.link.options import SceneOptions

from .replay_source import ReplaySource
from .stage_source import StageSource


def open_source(
    options: SceneOptions, send: Callable[[Message], None], worker: Executor, generation: int = 0
) -> StageSource | ReplaySource:
    if options.recorded_in:
        return ReplaySource(replace(options, scene=options.recorded_in), send, generation)
    return StageSource(options, send, worker, generation)
