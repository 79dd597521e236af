"""Encodes pictures as H.264 with PyAV, and writes them as an MP4 file."""

from __future__ import annotations

import io
import math
from collections import deque
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from xrviewer.shared.files import write_whole
from xrviewer.shared.geometry.spatial import Array

RATE = 30
"""Pictures a second."""
_TICK = Fraction(1, 90_000)
_KEY_INTERVAL = 1.0  # A video can begin only at a key frame [s].


class VideoEncoder:
    """A video in memory, of which only the last `seconds` are kept. Its width and height are even."""

    def __init__(self, size: tuple[int, int], seconds: float = math.inf, preset: str = "medium") -> None:
        self._size, self._seconds = size, seconds
        # With no latency each picture gives its packet at once, so the video can be saved at any time.
        self._options = {"preset": preset, "tune": "zerolatency", "crf": "21", "forced-idr": "1"}
        self._codec: Any = av.CodecContext.create("libx264", "w")
        self._codec.width, self._codec.height = size
        self._codec.pix_fmt, self._codec.time_base, self._codec.framerate = "yuv420p", _TICK, Fraction(RATE)
        self._codec.options, self._codec.thread_count = dict(self._options), 2
        self._runs: deque[list[tuple[int, bytes]]] = deque()
        """The time and the bytes of each packet, in runs that each begin with a key frame."""

    def add(self, pixels: Array, time: float) -> None:
        """Add a picture, RGB uint8 with its top row first, at a time that is later than the last one's [s]."""
        frame: Any = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
        frame.pts, frame.time_base = round(time / _TICK), _TICK
        if not self._runs or time >= self._runs[-1][0][0] * _TICK + _KEY_INTERVAL:
            frame.pict_type = av.video.frame.PictureType.I
        for packet in self._codec.encode(frame):
            if packet.is_keyframe:
                self._runs.append([])
            self._runs[-1].append((packet.pts, bytes(packet)))
        while len(self._runs) > 1 and self._runs[1][0][0] * _TICK <= time - self._seconds:
            self._runs.popleft()

    def save(self, path: Path) -> float:
        """Write the video as a new file, and return its length [s]. Raises OSError."""
        if path.exists():
            raise FileExistsError(f"{path} already exists")
        packets, file = [(*each, not number) for run in self._runs for number, each in enumerate(run)], io.BytesIO()
        with av.open(file, "w", format="mp4") as container:
            stream: Any = container.add_mux_stream("h264", RATE, width=self._size[0], height=self._size[1])
            stream.time_base = _TICK
            for time, data, is_key in packets:
                packet = av.Packet(data)
                packet.stream, packet.time_base, packet.is_keyframe = stream, _TICK, is_key
                packet.pts = packet.dts = time - packets[0][0]
                packet.duration = round(1 / RATE / _TICK)
                container.mux(packet)
        write_whole(path, file.getvalue())
        return float((packets[-1][0] - packets[0][0]) * _TICK) + 1 / RATE
