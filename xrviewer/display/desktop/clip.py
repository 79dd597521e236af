"""Keeps the last half minute of the spectator's view, so that one key can save it as a video.

Drawing the scene once more for every picture would cost the headset its frames. So each is the left eye's image, turned
to where the spectator's camera looks, which takes one textured quad.
"""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from xrviewer.display.graphics.target import Target, fitted
from xrviewer.display.graphics.views import Frustum, View
from xrviewer.display.mirror.readback import Readback
from xrviewer.display.renderers.overlay import Picture
from xrviewer.display.view_drawer import ViewDrawer
from xrviewer.shared.geometry.spatial import Array, Pose, limited, turn_between, turned, vector

if TYPE_CHECKING:
    from xrviewer.display.video.encoder import VideoEncoder

log = logging.getLogger("xrviewer")

SECONDS = 30
_PERIOD = 1 / 30 - 0.002  # A little short, so that it is every third frame at 90 Hz [s].
_WIDEST, _ASPECT = 1280, 16 / 9
_MOST_LAG = math.radians(6)  # The camera is narrower than the eye by this on each side, and trails it by no more.
_CLEAR = (0.0, 0.0, 0.0, 0.0)


class ClipRecorder:
    """The encoder of the recent pictures, on a thread of its own. A picture is skipped while that is busy."""

    def __init__(self, drawer: ViewDrawer, notify: Callable[[str], None]) -> None:
        self._drawer, self._notify, self._readback = drawer, notify, Readback()
        self._thread = ThreadPoolExecutor(1, "video")
        self._encoding: Future[None] | None = None
        self._encoder: VideoEncoder | None = None
        self._eye: Target | None = None
        self._picture: Target | None = None
        self._start, self._taken = time.perf_counter(), -math.inf

    def add(self, eye: View, eyes: Target, spectator: Pose) -> None:
        """Take a picture from the eyes' images, if one is due. The left `eye` and the camera are in tracking space."""
        if (pixels := self._readback.finished()) is not None:
            self._encoding = self._thread.submit(self._encode, pixels, self._taken)
        now, is_busy = time.perf_counter() - self._start, self._encoding and not self._encoding.done()
        if now < self._taken + _PERIOD or is_busy or self._readback.is_busy:
            return
        self._taken, (width, height), f = now, (eyes.size[0] // 2, eyes.size[1]), eye.frustum
        self._picture = self._picture or Target(
            *(max(round(min(width, _WIDEST) / share / 2), 1) * 2 for share in (1, _ASPECT))
        )
        self._eye = fitted(self._eye, (width, height))
        eyes.copy((0, 0, width, height), self._eye, area := (0, 0, width, height))
        self._drawer.fill_in_panel(eye, self._eye, area)
        lag = limited(turn_between(eye.pose.orientation, spectator.orientation), _MOST_LAG)
        right, up = (
            math.tan(max(math.atan(min(each)) - _MOST_LAG, 0.1)) for each in ((-f.left, f.right), (-f.down, f.up))
        )
        camera = View(
            Pose(orientation=turned(eye.pose.orientation, lag)),
            Frustum.vertical(2 * math.atan(min(right / _ASPECT, up)), _ASPECT),
        )
        pose = Pose(orientation=eye.pose.orientation) @ Pose(vector((f.left + f.right) / 2, (f.up + f.down) / 2, -1))
        self._picture.clear(_CLEAR)
        image = Picture(self._eye.colour, pose, (f.right - f.left, f.up - f.down))
        self._drawer.pipeline.paint_behind(image, camera, self._picture, (0, 0, *self._picture.size))
        self._readback.begin(self._picture)

    def save(self) -> None:
        """Start to write the video into the working directory, and say when it is there."""
        self._thread.submit(self._write, Path(f"xrviewer-{time.strftime('%Y%m%d-%H%M%S')}.mp4"))

    def _encode(self, pixels: Array, taken: float) -> None:
        from xrviewer.display.video.encoder import VideoEncoder  # noqa: PLC0415  PyAV is slow to import.

        self._encoder = self._encoder or VideoEncoder((pixels.shape[1], pixels.shape[0]), SECONDS, "ultrafast")
        self._encoder.add(pixels[::-1, :, :3], taken)

    def _write(self, path: Path) -> None:
        if self._encoder is None:
            error = self._encoding and self._encoding.exception()
            self._notify(f"The video was not saved: {error or 'the headset has shown nothing yet'}.")
            return
        try:
            self._notify(f"Saved the last {self._encoder.save(path):.0f} s as {path}")
            log.info("Saved %s", path.absolute())
        except OSError as error:
            self._notify(f"The video was not saved: {error}")
