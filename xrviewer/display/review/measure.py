"""The Measure tool: distances between points, and gaps between prims, which stay live while things move."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import msgspec
import numpy as np

from xrviewer.display.renderers.overlay import Overlay, Rgba
from xrviewer.display.session.session import Session
from xrviewer.display.session.source_client import Forward
from xrviewer.display.session.worker import Worker
from xrviewer.shared.geometry.spatial import Vector, length
from xrviewer.shared.protocol.commands import Rejected
from xrviewer.shared.protocol.messages import Reply
from xrviewer.shared.protocol.review import Anchor, Measurement, Trajectory

from .anchors import Anchors
from .gap import Gap
from .gauge import GapPlot, Gauge
from .snapping import snap
from .tool import Commands, Pointer, add_label, point_of

AXIS_COLOURS: tuple[Rgba, ...] = ((0.9, 0.1, 0.08, 1.0), (0.15, 0.75, 0.1, 1.0), (0.1, 0.3, 1.0, 1.0))
_LINE: Rgba = (1.0, 0.8, 0.1, 1.0)
_GLOW: Rgba = (1.0, 0.8, 0.1, 0.45)
_CURSORS: dict[str, tuple[float, Rgba]] = {
    "corner": (0.011, AXIS_COLOURS[1]),
    "edge": (0.008, (0.1, 0.8, 0.8, 1.0)),
    "surface": (0.005, _LINE),
}
"""The angle [rad] and the colour of the cursor, by what it has snapped to."""
_SNAP_ANGLE, _LEAST_SNAP = 0.015, 0.008  # [rad], [m]
_READING_SECONDS = 0.15  # A number that changes faster cannot be read.


def in_units(metres: float) -> str:
    """A length as text, to a tenth of a millimetre."""
    return f"{1000 * metres:z.1f} mm" if abs(metres) < 1 else f"{metres:z.4f} m"


def along_axes(offset: Vector) -> str:
    """An offset as text, with its length along each axis."""
    return "  ".join(f"{axis} {1000 * part:z.1f}" for axis, part in zip("XYZ", offset, strict=True)) + " mm"


class MeasureTool:
    """The tool that makes measurements, and the reader of all that the scene has."""

    def __init__(self, session: Session, anchors: Anchors) -> None:
        self._session, self._anchors, self._worker = session, anchors, Worker(is_inline=session.is_scripted)
        self.between_prims = False
        """Whether a press chooses a whole prim, and not a point."""
        self.plots: dict[Measurement, GapPlot | None] = {}
        """The plots that were asked for. One is None while it is being worked out."""
        self._gauges: dict[Measurement, Gauge] = {}
        self._revision: object = None
        self._waiting: list[tuple[Measurement, Trajectory]] = []
        self._texts: dict[object, tuple[str, float]] = {}
        self._first: Anchor | None = None
        self._cursor: tuple[Anchor, Vector, str] | None = None

    @property
    def hint(self) -> str:
        """What to do next."""
        return f"Press on the {'second' if self._first else 'first'} {'prim' if self.between_prims else 'point'}"

    @property
    def commands(self) -> Commands:
        """The handlers of `measure` and `plot_measurement`."""
        return {"measure": self._measure, "plot_measurement": self.plot}

    def use(self, pointer: Pointer | None) -> None:
        """Follow the pointer with the cursor. A press on nothing forgets the first end."""
        self._cursor = self._under(pointer) if pointer else None
        if not (pointer and pointer.press.pressed):
            return
        first, end = self._first, self._cursor and self._cursor[0]
        self._first = None if first else end
        if first and end and first != end:
            self._session.client.request_from_hands("add_measurement", measurement=_plain(Measurement(first, end)))

    def put_down(self) -> None:
        """Forget the first end."""
        self._first = self._cursor = None

    def update(self) -> None:
        """Have the worker read whatever has moved. A script's measurements are read only when it asks."""
        if (self._gauges or self._session.review_state.measurements) and self._worker.finish(0):
            gauges = self._current()
            if self._waiting:
                measurement, trajectory = self._waiting.pop(0)
                if (gauge := gauges.get(measurement)) and trajectory.matrices.shape == (
                    len(trajectory.times),
                    len(gauge.nodes),
                    3,
                    4,
                ):
                    job = partial(gauge.plot, trajectory.times, gauge.frames_along(trajectory))
                    self._worker.start(job, partial(self._plotted, measurement))
                else:
                    self._plotted(measurement, None)
            elif not self._session.is_scripted:
                self._read_moved()

    def gaps(self) -> list[Gap | None]:
        """The nearest points of each of the scene's measurements, or None where an end is gone."""
        if self._session.is_scripted:
            self._read_moved()
        return [self._current()[each].gap for each in self._session.review_state.measurements]

    def report(self) -> list[dict[str, Any]]:
        """The measurements as plain data, for the status."""
        return [
            {
                "a": each.a.path,
                "b": each.b.path,
                "distance": gap and gap.distance,
                "offset": gap and (gap.b - gap.a).tolist(),
                "points": gap and [gap.a.tolist(), gap.b.tolist()],
                "closest": (plot := self.plots.get(each))
                and {"time": plot.closest_time, "distance": plot.closest_distance},
            }
            for each, gap in zip(self._session.review_state.measurements, self.gaps(), strict=True)
        ]

    def plot(self, index: int) -> None:
        """Work out a measurement along the timeline. The result comes to `plots` some frames later."""
        measurements = self._session.review_state.measurements
        if not (
            isinstance(index, int) and 0 <= index < len(measurements) and self._current()[measurements[index]].exists
        ):
            raise Rejected(f"There is no measurement {index!r} to plot. There are {len(measurements)}, counted from 0.")
        measurement = measurements[index]

        def arrive(reply: Reply) -> None:
            if isinstance(reply.result, Trajectory) and reply.result.times.ndim == 1 and len(reply.result.times):
                self._waiting.append((measurement, reply.result))
            else:
                self.plots.pop(measurement, None)
                self._session.notifications.notify(reply.reason or "There is nothing to plot.")

        self.plots[measurement] = None
        self._session.client.request("trajectory", arrive, nodes=self._current()[measurement].nodes)

    def draw_marks(self, overlay: Overlay) -> None:
        """Add every measurement. The newest between two points also shows its length along each axis."""
        measurements = self._session.review_state.measurements
        for each, gap in zip(measurements, self.gaps(), strict=True):
            if gap and self._anchors.is_shown(each.a) and self._anchors.is_shown(each.b):
                self._draw(
                    overlay, each, gap, with_axes=each is measurements[-1] and None not in (each.a.point, each.b.point)
                )

    def draw_cursor(self, overlay: Overlay) -> None:
        """Add the first end, what the pointer is on, and the distance between them."""
        cursor, drawn, start = self._cursor, Overlay(), self._anchors.position(self._first) if self._first else None
        for end in filter(None, (self._first, cursor and cursor[0])):
            if end.point is None:
                overlay.highlights.append((self._anchors.instances(end), _GLOW))
        if cursor and not self.between_prims:
            drawn.ball(cursor[1], -_CURSORS[cursor[2]][0], _CURSORS[cursor[2]][1])
        if start is not None:
            self._draw(overlay, None, Gap(start, cursor[1] if cursor else start), with_axes=True)
        overlay.show_through(drawn)

    def _measure(self, a: object, b: object) -> Forward:
        measurement = Measurement(self._end(a, "a"), self._end(b, "b"))
        if not Gauge(measurement, self._anchors).exists:
            raise Rejected(f"{a} and {b} have the same surfaces. Measure between two different prims.")
        return Forward("add_measurement", {"measurement": _plain(measurement)})

    def _end(self, value: object, name: str) -> Anchor:
        if not isinstance(value, str):
            return self._anchors.at(point_of(value, f"{name}, unless it is a prim's path,"))
        replica = self._anchors.scene_view.replica
        if not len(self._anchors.instances(anchor := Anchor(None, value))):
            is_there = value in replica.prim_index or value in replica.body_index
            raise Rejected(
                f"{value} has no visible surface to measure to." if is_there else f"There is no prim {value}."
            )
        return anchor

    def _under(self, pointer: Pointer) -> tuple[Anchor, Vector, str] | None:
        hit, scene_view = pointer.hit, self._anchors.scene_view
        if hit is None:
            return None
        if self.between_prims and (path := scene_view.path_of(hit)):
            selection = self._session.selection
            is_selected = selection.path and hit.instance in selection.instances
            return Anchor(None, selection.path if is_selected else path), hit.point, "surface"
        point, kind = hit.point, "surface"
        if (
            hit.instance is not None
            and (key := scene_view.replica.instances.mesh.item(hit.instance)) not in scene_view.replica.deformed
        ):
            radius = max(_SNAP_ANGLE * hit.distance, _LEAST_SNAP * pointer.scale)
            point, kind = snap(scene_view.replica.trees[key], self._anchors.matrix(hit.instance), hit.point, radius)
        return self._anchors.on(hit.instance, point), point, kind

    def _current(self) -> dict[Measurement, Gauge]:
        """A gauge for each of the scene's measurements, in its present revision."""
        replica, measurements = self._anchors.scene_view.replica, self._session.review_state.measurements
        if self._revision is not replica.contents:
            self._revision, self._gauges, self.plots = replica.contents, {}, {}
        if self._gauges.keys() != set(measurements):
            self._gauges = {each: self._gauges.get(each) or Gauge(each, self._anchors) for each in measurements}
        return self._gauges

    def _read_moved(self) -> None:
        moved = [(gauge, frames) for gauge in self._current().values() if (frames := gauge.frames_if_moved())]

        def read() -> None:
            for gauge, frames in moved:
                gauge.read(frames)

        if moved:
            self._worker.start(read)

    def _plotted(self, measurement: Measurement, plot: GapPlot | None) -> None:
        if plot:
            self.plots[measurement] = plot
        else:
            self.plots.pop(measurement, None)

    def _draw(self, overlay: Overlay, key: object, gap: Gap, *, with_axes: bool) -> None:
        drawn, offset, now = Overlay(), gap.b - gap.a, self._session.clock()
        has_axes = with_axes and (np.abs(offset) > 0.01 * length(offset)).sum() > 1
        corners = gap.a + np.tri(4, 3, -1) * offset
        for axis, colour in enumerate(AXIS_COLOURS if has_axes else ()):
            drawn.segments(corners[axis], corners[axis + 1], -0.0011, colour)
        drawn.segments(gap.a, gap.b, -0.0018, _LINE)
        drawn.segments(ends := np.array([gap.a, gap.b]), ends, -0.005, _LINE)
        overlay.show_through(drawn)
        text, since = self._texts.get(key, ("", -math.inf))
        if self._session.is_scripted or not 0 <= now - since < _READING_SECONDS:
            along = f"\n{along_axes(offset)}" if has_axes else ""
            text, _ = self._texts[key] = in_units(gap.distance) + along, now
        add_label(overlay, text, (gap.a + gap.b) / 2, self._session.interactor.world_head.position, offset)


def _plain(measurement: Measurement) -> object:
    return msgspec.to_builtins(measurement)
