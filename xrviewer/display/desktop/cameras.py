"""The views that the mirror can show besides the eye images."""

from __future__ import annotations

from xrviewer.display.graphics.views import Frustum, View
from xrviewer.display.interactions.interactor import Interactor
from xrviewer.display.scene import layout
from xrviewer.display.scene.layout import Layout
from xrviewer.display.scene.scene_view import SceneView
from xrviewer.display.session.navigation import Navigation
from xrviewer.display.video import spectator
from xrviewer.shared.geometry.spatial import Pose, X, Y, Z, cross, facing, rotate
from xrviewer.shared.protocol.rig import Rig

from .keyboard import Keyboard
from .mouse_controller import walked

LEFT, RIGHT, BOTH, SPECTATOR, FREE = CHOICES = ("Left eye", "Right eye", "Both eyes", "Spectator", "Free camera")


class Cameras:
    """The mirror's choice of view, and the poses of its spectator and free cameras."""

    def __init__(self, interactor: Interactor, navigation: Navigation) -> None:
        self.chosen = LEFT
        """The view that the mirror shows, which is one of `choices`."""
        self._interactor, self._navigation = interactor, navigation
        self.spectator: Pose | None = None
        """The spectator camera's pose in tracking space."""
        self._free: tuple[SceneView, Rig, Pose] | None = None
        self._other_layout: tuple[SceneView, Layout] | None = None

    @property
    def choices(self) -> list[str]:
        """The names of the built-in views, and then the paths of the stage's cameras."""
        return [*CHOICES, *(camera.path for camera in self._navigation.scene_view.replica.cameras)]

    @property
    def follows_user(self) -> bool:
        """Whether the chosen view moves with the user's head."""
        return self.chosen in (LEFT, RIGHT, BOTH, SPECTATOR)

    def update(self, keys: Keyboard, dt: float) -> None:
        """Move the spectator after the head, and the free camera by the keys, over `dt` seconds."""
        head, scene_view = self._interactor.head, self._navigation.scene_view
        self.spectator = spectator.followed(self.spectator, head, dt)
        if self.chosen not in self.choices:
            self.chosen = LEFT
        if self.chosen != FREE:
            self._free = None
            return
        if self._free is None or self._free[0] is not scene_view:  # It starts over the user's shoulder.
            right = rotate(head.orientation, X)
            position = head.position + 1.3 * right + 0.9 * cross(right, Y) + 0.35 * Y
            self._free = (scene_view, self._interactor.rig, Pose(position, facing(head.apply(-0.6 * Z) - position, Y)))
        self._free = (scene_view, self._free[1], walked(self._free[2], keys, dt))

    def view(self, aspect: float) -> tuple[View, Layout]:
        """The chosen camera's view, and the layout that it sees. The spectator stands in for eyes with no image."""
        scene_view, rig = self._navigation.scene_view, self._interactor.rig
        frustum = Frustum.symmetric(spectator.FOV, aspect)
        if self._free:
            return View(self._free[1].pose(self._free[2]), frustum, self._free[1].scale), scene_view.layout
        camera = next((each for each in scene_view.replica.cameras if each.path == self.chosen), None)
        if camera is None:
            return View(rig.pose(self.spectator or self._interactor.head), frustum, rig.scale), scene_view.layout
        view = View(scene_view.camera_pose(camera), Frustum.vertical(camera.vertical_fov, aspect), min(rig.scale, 1.0))
        if scene_view.layout.is_overview or camera.partition == scene_view.layout.partition:
            return view, scene_view.layout
        cached = self._other_layout
        if not (cached and cached[0] is scene_view and cached[1].partition == camera.partition):
            cached = self._other_layout = (scene_view, layout.inside(scene_view.replica, camera.partition))
        return view, cached[1]
