"""Draws people: the user's own hands, the others who are attached, and the user in a recording."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from xrviewer.display.graphics.model import Model
from xrviewer.display.interactions.hands import HandInput, HandReader
from xrviewer.display.renderers.overlay import Label, Overlay, Rgba, Skin
from xrviewer.shared.geometry.spatial import Array, Pose, Vector, Z, length
from xrviewer.shared.protocol.input import FINGERS, HandJoint, InputSample, Side, TrackedHand
from xrviewer.shared.protocol.messages import Person
from xrviewer.shared.protocol.rig import Rig

from .controller_model import buttons, controller_model
from .head_model import head_model

ACCENT: Rgba = (0.1, 0.62, 1.0, 1.0)
CIRCLE = np.linspace(0, 2 * np.pi, 33)[:, None]

_SKIN: Rgba = (0.72, 0.76, 0.84, 1.0)
_COLOURS: tuple[Rgba, ...] = (
    *((0.9, 0.35, 0.03, 1.0), (0.05, 0.55, 0.2, 1.0), (0.5, 0.2, 0.8, 1.0)),
    *((0.85, 0.12, 0.3, 1.0), (0.8, 0.65, 0.03, 1.0), (0.02, 0.5, 0.55, 1.0)),
)
_NAME_ANGLE = 0.03  # A line's height over its distance.
_PALM = [
    *((HandJoint.WRIST, finger[1]) for finger in FINGERS),
    *pairwise(finger[1] for finger in FINGERS[1:]),
    (FINGERS[0][1], FINGERS[1][1]),
    *((FINGERS[0][0], finger[1]) for finger in FINGERS[1:3]),  # These and the next fill the web of the thumb.
    (FINGERS[0][1], FINGERS[1][0]),
    (FINGERS[0][1], HandJoint.PALM),
]
_BONES = np.array([*_PALM, *(pair for finger in FINGERS for pair in pairwise(finger[1:]))])
_PALM_SLIMMING = 0.9  # Blending the palm's capsules thickens them.


def colour_of(name: str) -> Rgba:
    """The colour of a person, which is the same for everyone who sees them."""
    return _COLOURS[zlib.crc32(name.encode(errors="replace")) % len(_COLOURS)]


def hands_of(sample: InputSample) -> Iterator[tuple[Side, HandInput]]:
    """Yield the hands that are tracked in someone else's raw input."""
    for side, device in zip(Side, sample.devices, strict=True):
        if sample.head and (hand := HandReader(side).update(device, sample.head, 0.0)):
            yield side, hand


def add_person(overlay: Overlay, person: Person, rig: Rig, seen_from: Vector) -> None:
    """Add another person's head, name, hands and rays, placed by `rig`."""
    if not (person.sample and (head := person.sample.head)):
        return
    colour, above = colour_of(person.name), rig.point(head.position) + 0.16 * rig.scale * Z
    add_head(overlay, head, rig, seen_from, colour)
    if (distance := length(above - seen_from)) > 0.4 * rig.scale:
        text, height = person.name + " (watching)" * person.watches, _NAME_ANGLE * distance
        overlay.labels.append(Label(text, above + 0.7 * height * Z, height))
    for side, hand in hands_of(person.sample):
        add_hand(overlay, hand, side, rig)
        if reach := person.rays[side]:
            aim = rig.pose(hand.aim.pose)
            end = aim.position + reach * aim.forward
            radius = 0.0012 * max(length(end - seen_from), rig.scale)
            overlay.segments(rig.point(nose(hand)), end, 0.002 * rig.scale, colour, end_radius=radius)
            overlay.ball(end, 4 * radius, colour)


def nose(hand: HandInput) -> Vector:
    """The point that a hand's ray is drawn from. The mouse aims from the eye, but its controller is held lower."""
    aim, grip = hand.aim.pose, hand.grip.pose
    return aim.position if length(aim.position - grip.position) < 0.15 else grip.position


def add_head(overlay: Overlay, head: Pose, rig: Rig, seen_from: Vector, colour: Rgba = _SKIN) -> None:
    """Add a head and its headset, unless the camera at `seen_from` is inside it."""
    if length(seen_from - rig.point(head.position)) > 0.25 * rig.scale:
        overlay.models.append((head_model(colour), _to_world(head, rig), 1.0))


def add_hand(overlay: Overlay, hand: HandInput, side: Side, rig: Rig, own: tuple[Model, Pose] | None = None) -> None:
    """Add a bare hand or a controller. `own` is the runtime's model of that, with its pose in tracking space."""
    opacity = 1.0 if hand.tracked else 0.3
    if isinstance(hand.device, TrackedHand):
        balls = np.column_stack([rig.points(hand.device.joints[:, :3]), hand.device.radii * rig.scale])
        capsules = np.empty((len(_BONES), 12), np.float32)
        capsules[:, :8], capsules[:, 8:] = balls[_BONES].reshape(-1, 8), (*_SKIN[:3], opacity)
        capsules[: len(_PALM), [3, 7]] *= _PALM_SLIMMING
        overlay.skins.append(Skin(capsules, len(_PALM)))
        return
    model, pose = own or (controller_model(side), Pose(nose(hand), hand.aim.pose.orientation))
    matrix = _to_world(pose, rig)
    overlay.models.append((model, matrix, opacity))
    held = {"squeeze": hand.grab, "trigger": hand.trigger, "primary": hand.primary, "menu": hand.menu}
    for name in () if own else (name for name, button in held.items() if button.down):
        overlay.ball(matrix[:3] @ (*buttons(side)[name], 1), 0.0075 * rig.scale, ACCENT)


def _to_world(pose: Pose, rig: Rig) -> Array:
    """The matrix of a model at a pose in tracking space, which gives it the person's size."""
    return np.asarray(rig.pose(pose).matrix * (rig.scale, rig.scale, rig.scale, 1))
