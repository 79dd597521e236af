"""The measurements and notes that every kind of source keeps for its displays."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
import numpy as np

from xrviewer.shared.geometry.spatial import pose_matrices
from xrviewer.shared.protocol.commands import Rejected, changes, reads
from xrviewer.shared.protocol.messages import Message
from xrviewer.shared.protocol.review import MOST_ANNOTATIONS, Measurement, Note, ReviewState, Trajectory

from .commands import Handlers
from .timeline import Timeline

_T = TypeVar("_T")
_MOST_FRAMES, _MOST_MATRICES, _MOST_POSES_READ = 3000, 200_000, 20_000_000  # For one trajectory.

EDITING = ("move", "set_physics", "undo", "redo", "reach", "write_layer", "restore_edits", "discard_edits")
"""The commands of a review that only the source of a scene's file has."""


class Annotations:
    """A scene's measurements and notes. The displays work out where they are, and what they measure."""

    def __init__(self, send: Callable[[Message], None]) -> None:
        self._send = send
        self.measurements: tuple[Measurement, ...] = ()
        self.notes: tuple[Note, ...] = ()

    @property
    def state(self) -> ReviewState:
        """What the displays are told."""
        return ReviewState(self.measurements, self.notes)

    def handlers(self, timeline: Timeline) -> Handlers:
        """Return the handlers of the review's commands."""
        return {
            "add_measurement": changes(self._add_measurement),
            "add_note": changes(self._add_note),
            "remove_measurement": changes(self._remove_measurement),
            "remove_note": changes(self._remove_note),
            "trajectory": reads(trajectory, timeline),
        }

    def changed(self) -> None:
        """Tell the displays of a change."""
        self._send(self.state)

    def _add_measurement(self, measurement: object) -> None:
        self.measurements = _with(self.measurements, checked(measurement, Measurement, "measurement"))
        self.changed()

    def _add_note(self, note: object) -> None:
        self.notes = _with(self.notes, checked(note, Note, "note"))
        self.changed()

    def _remove_measurement(self, index: int) -> None:
        self.measurements = _without(self.measurements, index)
        self.changed()

    def _remove_note(self, index: int) -> None:
        self.notes = _without(self.notes, index)
        self.changed()


def checked(value: object, kind: type[_T], what: str) -> _T:
    """Convert a command's argument to a type of the protocol. Raises `Rejected` if it breaks that type's limits."""
    try:
        converted = msgspec.convert(value, kind)
        msgspec.json.encode(converted)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise Rejected(f"That is no {what}: {error}.") from None
    return converted


def trajectory(timeline: Timeline, nodes: Any) -> Trajectory:
    """Return some nodes' matrices in each of the present scene's frames, or in evenly spaced ones if that is long."""
    scene, now = timeline.header.scene, timeline.sim_frame(timeline.frame)
    wanted, body_count = np.array(checked(nodes, tuple[int, ...], "list of nodes"), object), len(now.poses)
    if not (len(wanted) and 0 <= wanted.min() <= wanted.max() <= body_count + len(scene.animated)):
        raise Rejected("The scene has no such nodes.")
    wanted = wanted.astype(int)
    most = min(_MOST_FRAMES, _MOST_MATRICES // len(wanted), _MOST_POSES_READ // max(body_count, 1))
    is_body, is_animated = (wanted > 0) & (wanted <= body_count), wanted > body_count
    times, poses, animated = [], [], []
    for frame in timeline.frames[:: math.ceil(len(timeline.frames) / max(most, 1))]:
        if (sim_frame := timeline.sim_frame(frame)).header == now.header:
            times.append(timeline.time_of(frame))
            poses.append(sim_frame.poses[wanted[is_body] - 1])
            own = scene.animated if sim_frame.animated is None else sim_frame.animated
            animated.append(own[wanted[is_animated] - 1 - body_count])
    if not times:
        raise Rejected("This part of the recording is too short to plot.")
    matrices = np.tile(np.eye(4)[:3], (len(times), len(wanted), 1, 1))
    matrices[:, is_body] = pose_matrices(np.concatenate(poses)).reshape(len(times), -1, 3, 4)
    matrices[:, is_animated] = animated
    return Trajectory(np.array(times), matrices.astype(np.float32))


def _with(items: tuple[_T, ...], new: _T) -> tuple[_T, ...]:
    if len(items) >= MOST_ANNOTATIONS:
        raise Rejected(f"A scene has at most {MOST_ANNOTATIONS} of these. Remove one first.")
    return (*items, new)


def _without(items: tuple[_T, ...], index: object) -> tuple[_T, ...]:
    if not (isinstance(index, int) and 0 <= index < len(items)):
        raise Rejected(f"There is none with the index {index!r}. There are {len(items)}, counted from 0.")
    return items[:index] + items[index + 1 :]
