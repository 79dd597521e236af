"""Draws a recording's frames from its scene's cameras, for a dataset."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from xrviewer.display.graphics.target import Target, fitted
from xrviewer.display.graphics.views import Frustum, View
from xrviewer.display.scene import layout
from xrviewer.errors import RecordingError
from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.names import listed
from xrviewer.shared.protocol.options import SceneOptions
from xrviewer.shared.protocol.scene import Camera
from xrviewer.source.recording.reader import open_recording

from .simulation import Simulation
from .wearer import scripted_headset


class _Replay(Simulation):
    """A paused replay that draws any frame from any camera, with no overlays."""

    def __init__(self, recording: Path, size: tuple[int, int]) -> None:
        super().__init__(SceneOptions(str(recording)), scripted_headset(size), None, False, 0, "gl")
        self._size, self._times = size, open_recording(recording, warn=lambda _: None).times
        self._shown: int | None = None
        self._target: Target | None = None
        self._inside = lru_cache(layout.inside)  # The renderer prepares itself anew for each new layout.
        self.command("pause")

    def picture(self, name: str, frame: int) -> Array:
        """Draw a frame from the camera that has a path, or the end of one."""
        if frame != self._shown:
            self._shown = frame
            self.command("seek", time=float(self._times[frame]))
            self._frame()
        camera, scene_view, drawer = self._camera(name), self._session.scene_view, self._loop.drawer
        frustum = Frustum.vertical(camera.vertical_fov, self._size[0] / self._size[1])
        view = View(scene_view.camera_pose(camera), frustum, 1.0)
        request = replace(drawer.request([view]), head=view)
        if camera.partition not in (None, scene_view.layout.partition):
            request = replace(request, layout=self._inside(scene_view.replica, camera.partition))
        self._use_context()
        self._target = fitted(self._target, self._size)
        drawer.paint(request, lambda: None, self._target)
        return self._target.read()

    def _camera(self, name: str) -> Camera:
        cameras = self._session.scene_view.replica.cameras
        if len(found := [each for each in cameras if each.path == name or each.path.endswith(f"/{name}")]) != 1:
            paths = listed(each.path for each in cameras)
            raise RecordingError(f"{len(found) or 'No'} cameras are called {name!r}. The scene has: {paths}.")
        return found[0]


@contextmanager
def camera_pictures(
    recording: Path, names: Sequence[str], size: tuple[int, int]
) -> Iterator[dict[str, Callable[[int], Array]]]:
    """Yield a function that draws a frame for each camera, by a name that can be a dataset's key."""
    with _Replay(recording, size) as replay:
        yield {name.strip("/").replace("/", "_"): partial(replay.picture, name) for name in names}
