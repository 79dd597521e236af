"""Applies the holds of the hands that teleoperate."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from xrviewer.shared.protocol.input import Hold
from xrviewer.shared.protocol.messages import Impact
from xrviewer.source.physics.engine import PhysicsEngine
from xrviewer.source.physics.joint_axes import JointAxis
from xrviewer.source.physics.joint_drives import JointDrives

from .fingers import palm_of
from .operated_link import OperatedLink

_FELT = 0.5  # The least rise in force that is felt [N].
_NEWTONS_A_SPEED = 10.0  # An `Impact` has a speed, and the display vibrates fully from about 2 m/s [N s/m].


class TeleopController:
    """The links that the `teleop` command has prepared, each of which follows whichever hand's hold names it."""

    def __init__(self, engine: PhysicsEngine, drives: JointDrives) -> None:
        self._engine, self._drives = engine, drives
        self._links: dict[int, OperatedLink] = {}
        self._followed: dict[int, tuple[int, Hold]] = {}  # The number of the grip and its hold, by body.

    def link_for(self, body: int) -> int:
        """Return the link that is meant by a chosen body: the hand for one of its fingers, and otherwise the body."""
        return palm_of(self._engine, self._drives.axes.of(self._engine.articulation_of[body]), body)

    def prepare(self, body: int, gripper: list[JointAxis] | None) -> str:
        """Power a body's robot for teleoperation, and return what will move. Raises `Rejected` if nothing would."""
        link = self._links[body] = OperatedLink(self._engine, self._drives, body, gripper)
        link.power()
        return link.summary

    def restart(self) -> None:
        """Power the robots that are being teleoperated again, after a reset."""
        for body in self._followed:
            self._links[body].power()

    def rest(self) -> None:
        """Forget every link's motion, after the scene has jumped."""
        for link in self._links.values():
            link.rest()

    def before_step(self, holds: Sequence[Hold | None]) -> list[Hold]:
        """Set the drives for the coming frame, and return the holds that drag mocap bodies."""
        wanted = {h.body: (grip, h) for grip, h in enumerate(holds) if h and h.steering and h.body in self._links}
        for body in self._followed.keys() - wanted.keys():
            self._links[body].rest()
        self._followed = wanted
        uses = Counter(axis for body in wanted if (arm := self._links[body].arm) for axis in arm.axes)
        shared = {axis for axis, count in uses.items() if count > 1}
        return [drag for body, (_, hold) in wanted.items() if (drag := self._links[body].follow(hold, shared))]

    def after_step(self) -> list[Impact]:
        """Return an impact for each link that has begun to press on something, or presses harder."""
        rises = ((grip, self._links[body].rise_in_force()) for body, (grip, _) in self._followed.items())
        return [Impact(grip, rise / _NEWTONS_A_SPEED) for grip, rise in rises if rise > _FELT]
