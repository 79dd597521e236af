"""Names a controller's buttons while the user holds it up and looks at it."""

from __future__ import annotations

import math

from xrviewer.display.interactions.hand_control import HandControl
from xrviewer.display.interactions.interactor import Interactor
from xrviewer.display.renderers.overlay import Label, Overlay
from xrviewer.shared.geometry.spatial import Pose, X, Y, length, rotate, unit
from xrviewer.shared.protocol.input import Controller, Side

from .avatars import nose
from .controller_model import buttons

_GAZE, _FACING, _FARTHEST = math.cos(math.radians(16)), 0.55, 0.55  # Cosines, and [m].
_DWELL = 0.35  # [s]
_LINE = (0.95, 0.95, 0.95, 0.9)
_TEXT_HEIGHT = 0.013  # [m]
_PLACES = {
    "trigger": (1, 0.052),
    "stick": (1, 0.015),
    "menu": (-1, 0.045),
    "primary": (-1, 0.01),
    "squeeze": (-1, -0.03),
}
"""Which side of a right controller each label is on, and how high [m]."""
_USES = {"stick": "Teleport, turn", "trigger": "Select", "squeeze": "Grab", "primary": "Flick", "menu": "Panel"}
_WITH_A_TOOL = _USES | {"trigger": "Use the tool", "squeeze": "Use the tool", "primary": "Put it down"}
_TELEOPERATING = _USES | {"trigger": "Gripper", "squeeze": "Move the link", "primary": "Start, keep"}
_ONE_BUTTON = {"trigger": "Select, grab", "menu": "Panel"}


class ButtonLabels:
    """The labels of one hand's controller."""

    def __init__(self, interactor: Interactor, side: Side) -> None:
        self._interactor, self._side = interactor, side
        self._looked_since = math.inf

    def add(self, overlay: Overlay) -> None:
        """Add the labels, once the controller has been looked at for a moment."""
        interactor, control = self._interactor, self._interactor.hands[self._side]
        pose = self._if_looked_at(control)
        self._looked_since = min(self._looked_since, interactor.time) if pose else math.inf
        if not (pose and control.hand and interactor.time >= self._looked_since + _DWELL):
            return
        uses = _TELEOPERATING if control.teleop else _WITH_A_TOOL if control.has_tool else _USES
        rig, (right, up) = interactor.rig, (rotate(interactor.head.orientation, axis) for axis in (X, Y))
        for name, text in (_ONE_BUTTON if control.hand.has_one_button else uses).items():
            side, height = _PLACES[name]
            outwards = right * side * (1 if self._side is Side.RIGHT else -1)
            end = pose.apply(buttons(self._side)["primary"]) + 0.05 * outwards + height * up
            overlay.segments(
                rig.point(pose.apply(buttons(self._side)[name])), rig.point(end), 0.0004 * rig.scale, _LINE
            )
            middle = end + outwards * _TEXT_HEIGHT * (0.4 + 0.19 * len(text))
            overlay.labels.append(Label(text, rig.point(middle), _TEXT_HEIGHT * rig.scale))

    def _if_looked_at(self, control: HandControl) -> Pose | None:
        """The controller's pose in tracking space, if it is idle, near, looked at and facing the user."""
        hand, head = control.hand, self._interactor.head
        if not (hand and isinstance(hand.device, Controller)) or hand.grab.down or control.arc or control.touch.point:
            return None
        pose = Pose(nose(hand), hand.aim.pose.orientation)
        towards = unit(pose.position - head.position)
        is_seen = towards @ head.forward > _GAZE and -towards @ rotate(pose.orientation, Y) > _FACING
        return pose if is_seen and length(pose.position - head.position) < _FARTHEST else None
