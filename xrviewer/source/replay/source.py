"""A recording as a source."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from xrviewer.shared.protocol.commands import changes, reads
from xrviewer.shared.protocol.messages import Input, Message, Phase, Snapshot, Status
from xrviewer.shared.protocol.names import listed
from xrviewer.shared.protocol.options import SceneOptions
from xrviewer.source.comparison.comparison import Comparison
from xrviewer.source.core.commands import Handlers, timeline_handlers
from xrviewer.source.core.review import EDITING
from xrviewer.source.core.source import Source
from xrviewer.source.core.wireframes import debug_geometry_of
from xrviewer.source.recording.reader import open_recording

from .compared import ComparedTimeline
from .timeline import ReplayTimeline

_LIVE_ONLY = dict.fromkeys(
    (
        *("grab", "flick", "shake", "carry", "joint", "drive", "limp", "pose", "save_pose"),
        *("reload", "variant", "make_dynamic", "save", "teleop", "episode", "scatter", *EDITING),
    ),
    "This is a recording, so nothing in it can be changed.",
)


class ReplaySource(Source):
    """The source that plays a recording."""

    timeline: ReplayTimeline
    stages_settled = 1
    """The number of scenes that have finished opening, as in `StageSource`. A recording opens at once."""

    def __init__(self, options: SceneOptions, send: Callable[[Message], None], generation: int = 0) -> None:
        super().__init__(send)
        self._sent_generation, self._warnings = generation, list[str]()
        read = partial(
            open_recording,
            warn=self._warnings.append,
            progress=self._report,
            up_axis=options.up_axis,
            meters_per_unit=options.meters_per_unit,
        )
        self._report(f"Reading {options.scene}", None)
        if options.against:
            comparison = Comparison(read(options.scene), read(options.against), options.tolerance, self._report)
            self.timeline = ComparedTimeline(comparison, options, generation)
            if comparison.unmatched:
                self._warnings.append(f"Only one of the two runs has: {listed(comparison.unmatched)}.")
        else:
            self.timeline = ReplayTimeline(read(options.scene), options, generation)
        self._follow_scene()

    def tick(self, now: float, elapsed_frames: int, inputs: Iterable[Input]) -> None:
        """Answer the display, play on by `elapsed_frames` of 1/90 s, and send a snapshot stamped `now` [s]."""
        self._receive(inputs)
        self.timeline.play(elapsed_frames)
        self._follow_scene()
        self.publish(now)

    def _handlers(self) -> Handlers:
        timeline = self.timeline
        handlers = {"reset": changes(timeline.seek, 0), "describe": reads(timeline.describe)}
        if isinstance(timeline, ComparedTimeline):
            handlers["first_divergence"] = changes(timeline.go_to_first_divergence)
        return timeline_handlers(timeline, self.peer) | self.review.handlers(timeline) | handlers

    def _unavailable(self) -> dict[str, str]:
        reason = isinstance(self.timeline, ComparedTimeline) and self.timeline.why_no_divergence
        return _LIVE_ONLY | {"first_divergence": reason} if reason else _LIVE_ONLY

    def _report(self, work: str, progress: float | None) -> None:
        """Tell the display how the opening is going, which also tells it that this process is alive."""
        self.peer.send(Snapshot(Status(Phase.ATTACHING, work, self._sent_generation, progress=progress)))

    def _follow_scene(self) -> None:
        """Send the scene, if the timeline has moved into another since it was last sent."""
        if self._sent_generation != self.generation:
            self._sent_generation = self.generation
            self._send_scene(self.timeline)
            self.peer.send(debug_geometry_of(self.timeline.header.description))
            for warning in self._warnings:
                self.warn(warning)
