"""The head and hands that a script moves. All positions are world metres, Z up."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .display.session import Session
from .headsets.simulated import SimulatedHeadset
from .headsets.skeleton import tracked_hand
from .interactions.input import Controller, Device, Side
from .interactions.rig import Rig
from .interactions.spatial import Motion, Pose, Quaternion, Vector, facing, length, slerp, turn_between, unit
from .link.messages import FRAME


def _numbers(value: ArrayLike, count: int, what: str) -> Vector:
    numbers = np.array(value, dtype=np.float64)
    if numbers.shape != (count,):
        raise ValueError(f"{what} is {count} numbers, not {value!r}.")
    return numbers


class _Tracked(ABC):
    """Its pose is kept in tracking space, so it rides with the rig."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @property
    def position(self) -> Vector:
        return self._world.position

    @position.setter
    def position(self, value: ArrayLike) -> None:
        self._place(Pose(_numbers(value, 3, "A position"), self.orientation))

    @property
    def orientation(self) -> Quaternion:
        """(x, y, z, w). It faces along its local -Z, with +Y up."""
        return self._world.orientation

    @orientation.setter
    def orientation(self, value: ArrayLike) -> None:
        self._place(Pose(self.position, unit(_numbers(value, 4, "An orientation"))))

    @property
    def _rig(self) -> Rig:
        return self._session.interactor.rig

    @property
    def _world(self) -> Pose:
        return self._rig.pose(self._tracked_pose())

    def _face(self, target: ArrayLike) -> None:
        direction = _numbers(target, 3, "A target") - self.position
        if length(direction):
            self.orientation = facing(direction)

    @abstractmethod
    def _tracked_pose(self) -> Pose: ...

    @abstractmethod
    def _place(self, world: Pose) -> None: ...


class Head(_Tracked):
    """The point between the eyes."""

    def __init__(self, session: Session, headset: SimulatedHeadset) -> None:
        super().__init__(session)
        self._headset = headset

    def look_at(self, target: ArrayLike) -> None:
        self._face(target)

    def _tracked_pose(self) -> Pose:
        return self._headset.head

    def _place(self, world: Pose) -> None:
        if not world.is_valid:
            raise ValueError("The head's pose must be finite.")
        self._headset.head = self._session.interactor.head = self._rig.tracked(world)


class Hand(_Tracked):
    """A controller or a tracked hand. Its position is the grip or the pinch point, and the start of its ray."""

    def __init__(self, session: Session, side: Side, pose: Pose, frame: Callable[[], None], *, bare: bool) -> None:
        super().__init__(session)
        self.bare = bare
        """A tracked hand, not a controller. It can be changed at any time."""
        self.tracked = True
        self.squeeze = 0.0
        self.trigger = 0.0
        self.stick = (0.0, 0.0)
        """+y is forward."""
        self.primary = False
        self.menu = False
        self.pinch = 0.0
        self.curl = 0.0
        """Folds the fingers that take no part in a pinch, from 0 to 1."""
        self._side, self._frame = side, frame
        self._motion = Motion(pose)

    @property
    def held(self) -> str | None:
        """The path of the rigid body that it holds."""
        grab = self._session.interactor.hands[self._side].grab
        return self._session.world.replica.scene.bodies.paths[grab.body] if grab else None

    def point_at(self, target: ArrayLike) -> None:
        self._face(target)

    def move_to(self, position: ArrayLike, seconds: float, *, orientation: ArrayLike | None = None) -> None:
        """Runs frames while moving in a straight line, and turning, at a constant speed."""
        turned = self.orientation if orientation is None else unit(_numbers(orientation, 4, "An orientation"))
        start, end = self._motion.pose, self._rig.tracked(Pose(_numbers(position, 3, "A position"), turned))
        frames = max(round(seconds / FRAME), 1)
        velocity = (end.position - start.position) / (frames * FRAME)
        spin = turn_between(start.orientation, end.orientation) / (frames * FRAME)
        for done in range(1, frames + 1):
            pose = Pose(
                start.position + velocity * done * FRAME, slerp(start.orientation, end.orientation, done / frames)
            )
            self._motion = Motion(pose, velocity, spin)
            self._frame()
        self._motion = Motion(end)

    def _tracked_pose(self) -> Pose:
        return self._motion.pose

    def _place(self, world: Pose) -> None:
        self._motion = Motion(self._rig.tracked(world))

    def _device(self) -> Device | None:
        motion = self._motion
        if not self.tracked:
            return None
        if self.bare:
            return tracked_hand(self._side, motion, self.pinch, self.curl)
        x, y = self.stick
        buttons = self.squeeze, self.trigger, (x, y), bool(self.primary), bool(self.menu)
        return Controller(motion.pose, motion.pose, motion.velocity, motion.spin, *buttons)
