"""What passes to and from the user's hands: raw input, holds and vibrations.

Raw input is in tracking space: metres, Y up, with the floor at 0.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

from msgspec import Struct

from xrviewer.shared.geometry.spatial import Array, Motion, Pose, Vector


class Side(IntEnum):
    """The left or the right hand."""

    LEFT = 0
    RIGHT = 1


class HandJoint(IntEnum):
    """The hand joints that gestures use, numbered as in XR_EXT_hand_tracking."""

    PALM = 0
    WRIST = 1
    THUMB_TIP = 5
    INDEX_KNUCKLE = 7
    INDEX_TIP = 10


JOINT_COUNT = 26
FINGERS = (range(2, 6), range(6, 11), range(11, 16), range(16, 21), range(21, 26))
"""The joints of the thumb and of each finger, from the wrist outwards."""


class Controller(Struct, frozen=True, eq=False, tag="Controller"):
    """The poses and buttons of one controller."""

    aim: Pose
    grip: Pose
    velocity: Vector | None = None
    """The grip's velocity [m/s], if the runtime measures it."""
    spin: Vector | None = None
    squeeze: float = 0.0
    trigger: float = 0.0
    stick: tuple[float, float] | None = (0.0, 0.0)
    """None for a controller with no stick, whose one button is both its squeeze and its trigger."""
    primary: bool = False
    menu: bool = False


class TrackedHand(Struct, frozen=True, eq=False, tag="TrackedHand"):
    """The joints of one bare, tracked hand."""

    joints: Array
    """Position and quaternion of each joint, [26, 7]."""
    radii: Array
    """The radius of each joint [m], [26]."""
    aim: Motion | None = None
    """The runtime's own pointing pose, if it offers one."""


Device = Controller | TrackedHand


class InputSample(Struct, frozen=True, eq=False, tag="InputSample"):
    """All the input at one time. What is not tracked is None."""

    time: float
    head: Pose | None
    devices: tuple[Device | None, Device | None]
    focused: bool = True


@dataclass(frozen=True, slots=True)
class Button:
    """The state of a button, and whether it changed on this frame."""

    down: bool = False
    pressed: bool = False
    """Whether it went down on this frame."""
    released: bool = False

    def then(self, down: bool) -> Button:
        """The button's state on the next frame."""
        return Button(down, down and not self.down, self.down and not down)

    def follow(self, value: float, *, on: float, off: float) -> Button:
        """The button's next state for an analogue input, with hysteresis."""
        return self.then(value > (off if self.down else on))


class Steering(Struct, frozen=True, eq=False, tag="Steering"):
    """What a hand that teleoperates asks of a robot, besides its link's pose."""

    is_engaged: bool
    """Whether the clutch is in. If not, the link stays where it is."""
    closure: float
    """How far the gripper is to close, from 0 to 1."""
    fingertips: Array | None = None
    """For a bare hand, [5, 4] from the thumb on. First is each tip's place from its knuckle, in lengths of its finger:
    towards the thumb's side, along the hand, and out of the palm. Last is its distance from the thumb's tip [m]."""


class Hold(Struct, frozen=True, eq=False, tag="Hold"):
    """One hand's standing request that the simulation move a body."""

    serial: int
    """A number that stays the same for as long as the grab lasts."""
    body: int
    anchor: Vector
    """The grabbed point, in the body's frame."""
    target: Motion
    """Where the anchor should be, with the orientation that the body should have."""
    steering: Steering | None = None
    """With this, the robot's own drives move the body, and no spring."""


class Drag(Struct, frozen=True, eq=False, tag="Drag"):
    """One hand's standing request that a script move something that is no body: a handle, cloth or particles."""

    serial: int
    name: str
    """The name of the handle or the drawable."""
    start: Vector
    """Where it was taken hold of, in the world [m]."""
    target: Pose
    """Where that point should be now, and how it should have turned since."""


class SolidHand(Struct, frozen=True, eq=False):
    """One hand's standing request that it push the bodies that it runs into."""

    number: int
    """It stays the same for each hand, and no other has it."""
    partition: int
    """Besides those that are shared, it pushes only this partition's bodies."""
    balls: Array
    """The centre, radius and velocity of each of the balls that stand for it, in the world, [n, 7]."""


class Pulse(Struct, frozen=True, tag="Pulse"):
    """One vibration of a controller, with a strength from 0 to 1."""

    side: Side
    strength: float
    seconds: float
