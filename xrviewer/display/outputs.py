"""Counts frames, and saves the last one's picture and a report."""

from __future__ import annotations

import io
import json
import time
from collections import deque
from dataclasses import asdict
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
from PIL import Image

from xrviewer.errors import XRViewerError
from xrviewer.shared.files import write_whole
from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.messages import FRAME
from xrviewer.shared.protocol.options import DisplaySettings

from .frame_loop import FrameListener, FrameLoop
from .graphics.objects import renderer_name
from .graphics.target import Target
from .headsets.headset import Frame


class RunOutputs(FrameListener):
    """A frame listener that decides which frame is the last, and writes the screenshot and the report."""

    def __init__(self, loop: FrameLoop, settings: DisplaySettings, stopping: Event) -> None:
        """Once `stopping` is set, the frame that is under way is the last."""
        self.frames = 0
        """How many frames have shown the whole scene."""
        self.is_ending = False
        """Whether the next frame is to be the last."""
        self._session, self._drawer, self._stopping = loop.session, loop.drawer, stopping
        self._limit, self._screenshot, self._report = settings.frames, settings.screenshot, settings.report
        self._times: deque[float] = deque(maxlen=loop.drawer.stats.costs.maxlen)
        self._period, self._has_content = FRAME, False
        self._eyes: Array | None = None
        self.is_done = False
        self._drawer.uses_layers = not self._screenshot  # The screenshot would have a hole in place of the panel.

    def after_drawing(self, frame: Frame, eyes: Target | None) -> None:
        """Count the frame and, if it is the last, keep its eye images for the screenshot."""
        if eyes and self._drawer.shows_whole_scene:
            if not self._has_content and len(self._session.scene_view.replica.instances.mesh):
                # Until a script sets its model, it shows an empty scene, whose frames would flatter the timings.
                self._has_content, self.frames = True, 0
                self._times.clear()
            self.frames, self._period = self.frames + 1, frame.period
            self._times.append(time.perf_counter())
        self.is_done = self.is_ending or self._stopping.is_set() or frame.is_last or self.frames == self._limit
        if self.is_done and eyes and self._screenshot:
            self._eyes = _straight(eyes.read(4)) if self._session.surroundings.is_passthrough else eyes.read()

    def save(self) -> None:
        """Write the report and the screenshot, if they were asked for. Raises `XRViewerError`."""
        if self._report:
            _save(self._report, (json.dumps(self._summary(), indent=2) + "\n").encode())
        if self._screenshot:
            if self._eyes is None:
                raise XRViewerError(
                    "The headset wanted no picture on the last frame, so there is no screenshot. Wear it until the end."
                )
            width, height = self._session.headset.eye_size
            Image.fromarray(self._eyes).resize((2 * width, height)).save(png := io.BytesIO(), "PNG")
            _save(self._screenshot, png.getvalue())

    def _summary(self) -> dict[str, Any]:
        session, costs, head = self._session, self._drawer.stats.costs, self._session.interactor.world_head
        work = np.array(costs)[len(costs) - len(self._times) :]
        periods = max(round(np.ptp(self._times) / self._period) + 1, len(work)) if len(work) else 1
        return self._drawer.review.report() | {
            "headset": session.headset.name,
            "renderer": self._drawer.pipeline.renderer_name,
            "quality": asdict(self._drawer.quality),
            "triangles": self._drawer.pipeline.triangles_drawn(),
            "gl_device": renderer_name(),
            "head": {"position": head.position.tolist(), "orientation": head.orientation.tolist()},
            "frames": self.frames,
            "on_time": float((work <= self._period).sum() / periods),
            "frame_work_ms": _spread(work),
            "frame_interval_ms": _spread(np.diff(self._times)),
        }


def _straight(premultiplied: Array) -> Array:
    """Convert sRGB whose light is premultiplied by alpha, as a compositor wants it, to the plain RGBA of a PNG."""
    colour, alpha = np.split(premultiplied / np.float32(255), [3], axis=2)
    linear = np.where(colour <= 0.04045, colour / 12.92, ((colour + 0.055) / 1.055) ** 2.4) / np.maximum(alpha, 1e-6)
    colour = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * np.minimum(linear, 1) ** (1 / 2.4) - 0.055)
    return np.asarray(np.concatenate([colour, alpha], axis=2) * 255 + 0.5).astype(np.uint8)


def _save(path: Path, data: bytes) -> None:
    try:
        write_whole(path, data)
    except OSError as error:
        raise XRViewerError(f"{path} could not be written: {error.strerror}. Choose another place.") from error


def _spread(seconds: Array) -> dict[str, float] | None:
    ranks = {"p50": 50, "p99": 99, "max": 100} if len(seconds) else {}
    return {name: round(1e3 * float(np.percentile(seconds, rank)), 3) for name, rank in ranks.items()} or None
