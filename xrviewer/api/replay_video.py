"""Draws a recording into a video, with no window."""

from __future__ import annotations

import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from xrviewer.display.graphics.target import Target
from xrviewer.display.graphics.views import Frustum, View
from xrviewer.display.video import spectator
from xrviewer.display.video.encoder import RATE, VideoEncoder
from xrviewer.errors import XRViewerError
from xrviewer.shared.geometry.spatial import Array, Pose
from xrviewer.shared.protocol.options import DisplaySettings, SceneOptions
from xrviewer.source.recording.progress import progress_bar

from .simulation import Simulation
from .wearer import scripted_headset

_SIZE = (1280, 720)


class _Spectator(Simulation):
    """A paused replay that is seen over the recorded user's eyes or, if it has no user, from where one would start."""

    def __init__(self, options: SceneOptions, partition: str | None, size: tuple[int, int]) -> None:
        super().__init__(options, scripted_headset(size), partition, False, 0, "gl")
        self.left.tracked = self.right.tracked = False
        self._use_context()
        self._target, self._follows_partition = Target(*size), partition is None
        self._camera: Pose | None = None

    def picture(self, time: float) -> Array:
        """Draw the frame at a time, which is one picture after the last [s]."""
        self.command("seek", time=time)
        scene_view, drawer, interactor = self._session.scene_view, self._loop.drawer, self._session.interactor
        if (user := scene_view.replica.recorded_person) and user.rig and user.sample and user.sample.head:
            if self._follows_partition and user.partition in scene_view.partitions:
                self._follow(user.partition, is_in_overview=user.is_in_overview)
            interactor.rig, interactor.head = user.rig, user.sample.head
        self._camera, (width, height) = spectator.followed(self._camera, interactor.head, 1 / RATE), self._target.size
        view = View(
            interactor.rig.pose(self._camera), Frustum.symmetric(spectator.FOV, width / height), interactor.rig.scale
        )
        drawer.paint(replace(drawer.request([view]), head=view), lambda: drawer.overlay(in_headset=False), self._target)
        return self._target.read()

    def _follow(self, partition: str | None, *, is_in_overview: bool) -> None:
        scene_view = self._session.scene_view
        if (partition, is_in_overview) != (scene_view.partition_name, scene_view.layout.is_overview):
            (self._session.navigation.walk if is_in_overview else self._session.navigation.enter)(partition)


def render_video(options: SceneOptions, path: Path, settings: DisplaySettings) -> float:
    """Write a recording's video as a new MP4 file, and return its length [s]. Raises `XRViewerError`."""
    if path.suffix.lower() != ".mp4" or path.exists() or not os.access(path.absolute().parent, os.W_OK):
        raise XRViewerError(f"{path} cannot be the video. Give a new file that ends in .mp4, in a folder that exists.")
    width, height = (side + side % 2 for side in settings.eye_size or _SIZE)
    video = VideoEncoder((width, height))
    with closing(_Spectator(options, settings.partition, (width, height))) as replay:
        start, end = replay.status()["timeline"]
        times = np.arange(start, end + 0.5 / RATE, 1 / RATE)[: settings.frames].tolist()
        with progress_bar(f"Drawing {path.name}") as report:
            for done, time in enumerate(times, 1):
                video.add(replay.picture(time), time)
                report(done / len(times))
    try:
        return video.save(path)
    except OSError as error:
        raise XRViewerError(f"{path} could not be written: {error.strerror or error}. Choose another place.") from None
