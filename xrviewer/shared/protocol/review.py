"""What a design review leaves behind: edits to the scene, measurements, notes and saved poses.

These types cross the link, are commands' arguments and are stored, so each states the limits of its values.
"""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from xrviewer.shared.geometry.spatial import Array

MOST_ANNOTATIONS = 200
"""A scene has at most this many measurements, and as many notes."""
LONGEST_NOTE = 1000

Coordinate = Annotated[float, Meta(gt=-1e6, lt=1e6)]
Amount = Annotated[float, Meta(ge=0, lt=1e9)]
Point = tuple[Coordinate, Coordinate, Coordinate]
PoseRow = tuple[Coordinate, Coordinate, Coordinate, Coordinate, Coordinate, Coordinate, Coordinate]


class Anchor(Struct, frozen=True, array_like=True):
    """An end of a measurement, or the place of a note: a point of the world, a point on a prim, or a whole prim."""

    point: Point | None
    """In the world or, with a `path`, in the space of that prim's mesh, so that it follows the prim."""
    path: str | None = None
    copy: Annotated[int, Meta(ge=0, lt=2**31)] = 0
    """Which of the prim's instances the point is on."""

    def __post_init__(self) -> None:
        if self.point is None and self.path is None:
            raise ValueError("an anchor needs a point or a prim")


class Measurement(Struct, frozen=True, array_like=True):
    """The least distance between two anchors."""

    a: Anchor
    b: Anchor


class Note(Struct, frozen=True, array_like=True):
    """Text that is pinned in the scene, with where and when its author stood, and what they saw."""

    text: Annotated[str, Meta(max_length=LONGEST_NOTE, pattern=r"\S")]
    anchor: Anchor
    head: PoseRow
    floor: Coordinate
    """The height of the ground under the author [m]."""
    scale: Annotated[float, Meta(gt=1e-6, lt=1e6)]
    partition: str | None
    time: Coordinate
    picture: Annotated[bytes, Meta(max_length=2**20)] = b""
    """A JPEG file's bytes, if there is one."""


class Move(Struct, frozen=True, tag="Move"):
    """An edit that gives a prim's origin another starting pose in the world."""

    path: str
    pose: PoseRow


class PhysicsEdit(Struct, frozen=True, omit_defaults=True, tag="PhysicsEdit"):
    """An edit of a body's mass, a prim's friction or a joint's gains, in SI units with radians. None leaves a value."""

    path: str
    mass: Annotated[float, Meta(ge=1e-6, lt=1e9)] | None = None
    friction: Annotated[float, Meta(ge=0, le=100)] | None = None
    stiffness: Amount | None = None
    damping: Amount | None = None


Edit = Move | PhysicsEdit


class SavedPose(Struct, frozen=True):
    """A pose that the user saved. But for its name and `settled`, its fields are those of a `Keyframe`, flattened."""

    name: str
    joint_q: tuple[float, ...]
    targets: tuple[float, ...]
    ctrl: tuple[float, ...]
    hidden: tuple[float, ...]
    mocap: tuple[float, ...]
    """For each mocap body, its index and then its pose."""
    settled: tuple[int, ...]
    """Newton's indices of the axes whose targets were holding the pose."""


class Review(Struct, frozen=True):
    """All that has been done to a scene, as a draft or a saved layer has it."""

    edits: tuple[Edit, ...] = ()
    measurements: tuple[Measurement, ...] = ()
    notes: tuple[Note, ...] = ()
    poses: tuple[SavedPose, ...] = ()


class ReviewState(Struct, frozen=True, tag="ReviewState"):
    """A message with the review that everyone shares. It follows each scene, and each change."""

    measurements: Annotated[tuple[Measurement, ...], Meta(max_length=MOST_ANNOTATIONS)] = ()
    notes: Annotated[tuple[Note, ...], Meta(max_length=MOST_ANNOTATIONS)] = ()
    edits: int = 0
    """How many edits `undo` can take back."""
    undone: int = 0
    """How many `redo` can make again."""
    has_moves: bool = False
    """Whether any prim is not where the stage's files have it."""
    is_unsaved: bool = False
    offer: str | None = None
    """A description of the unsaved review that an earlier run left, which `restore_edits` brings back."""


class Trajectory(Struct, frozen=True, eq=False, tag="Trajectory"):
    """Where some nodes were along the timeline, which the `trajectory` command returns."""

    times: Array
    matrices: Array
    """From each node to the world, [times, nodes, 3, 4]."""


class Reach(Struct, frozen=True, eq=False, tag="Reach"):
    """The cells of a cubic grid that a link's origin can be in, which the `reach` command returns."""

    corner: Point
    """The grid's lowest corner in the world [m]."""
    cell: Amount
    """The side of a cell [m]."""
    is_reached: Array
    """By X, Y and Z: bool [n, n, n]."""
