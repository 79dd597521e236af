"""The messages that cross the link, apart from the scene."""

from __future__ import annotations

from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct, field

from xrviewer.shared.geometry.spatial import Array, Pose

from .debug import DebugGeometry, PhysicsState
from .dynamic_geometry import DynamicGeometry
from .input import Drag, Hold, InputSample, Pulse, SolidHand
from .review import Reach, ReviewState, Trajectory
from .rig import Rig
from .scene import Camera, Piece, RemovePiece, Scene, SceneComplete
from .script_ui import ScriptUi

FRAME = 1 / 90
"""The length of one simulated frame [s]."""
GRIP_COUNT = 3
"""How many things can hold a body: the left hand, the right hand and the mouse."""

Access = Literal["watch", "change", "files"]
"""What a person may do: only look, also change the simulation, or also make the source use files by their paths."""

Argument = bool | int | float | str | tuple[Any, ...] | Pose | None
"""The value of one of a command's arguments. `commands.as_argument` makes one of whatever a user passed."""


class Phase(StrEnum):
    """The state of a source's physics, as status reports it."""

    UNAVAILABLE = "unavailable"
    READY = "ready"
    ATTACHING = "attaching"
    RUNNING = "running"
    PAUSED = "paused"
    DIVERGED = "diverged"
    BLOCKED = "blocked"
    DETACHING = "detaching"

    @property
    def is_pending(self) -> bool:
        """Whether the source is busy with a job that will end by itself, such as reading or compiling."""
        return self in (Phase.READY, Phase.ATTACHING, Phase.DETACHING)


class Control(Struct, frozen=True):
    """A setting that the source declares and a panel draws without knowing what it means."""

    name: str
    label: str
    kind: Literal["float", "int", "bool", "choice"]
    min: int | float
    max: int | float
    step: int | float
    value: int | float
    unit: str = ""
    choices: tuple[str, ...] = ()
    """For a choice, `value` is an index into these."""


class Metric(Struct, frozen=True):
    """One named measurement in a status's telemetry."""

    name: str
    label: str
    unit: str
    value: float


class Status(Struct, frozen=True):
    """The state of a source. Its field names are the public keys of `status()` and of `--report`."""

    phase: Phase = Phase.UNAVAILABLE
    reason: str | None = "No scene is open yet."
    stage_generation: int = 0
    last_accepted_ordinal: int = 0
    time: float = 0.0
    timeline: tuple[float, float] = (0.0, 0.0)
    """The earliest and the latest time that `seek` can go to [s]."""
    is_replay: bool = False
    paused: bool = False
    """It can be true of a stage that has only animation, whose phase stays `unavailable`."""
    body_count: int = 0
    joint_count: int = 0
    frames_simulated: int = 0
    impulses_applied: int = 0
    gestures_dropped: int = 0
    control_hook_errors: int = 0
    device: str | None = None
    controls: tuple[Control, ...] = ()
    telemetry: tuple[Metric, ...] = ()
    unavailable: dict[str, str] = field(default_factory=dict)
    """Why this source cannot do something, by the name of the command or the control, or "grab"."""
    poses: list[str] = field(default_factory=list)
    """The names of the keyframes and saved poses that the `pose` command can go to."""
    progress: float | None = None
    """The share of a recording that has been read, while one is opening."""
    distances: tuple[float, ...] = ()
    """In a comparison, the greatest distance between the two runs in each equal part of the timeline [m]."""
    people: int = 1
    """How many displays are attached."""
    episodes_kept: int = 0
    episode_time: float | None = None
    """How long the episode that is under way has lasted [s]."""
    scattered: dict[str, tuple[float, float]] = field(default_factory=dict)
    """How far a reset may move and turn each of some bodies [m, degrees], by their paths."""

    @property
    def summary(self) -> str:
        """What the source is doing, as a line for the terminal."""
        return self.reason or ("The replay is playing." if self.is_replay else "Physics is running.")


class Snapshot(Struct, frozen=True, eq=False, tag="Snapshot"):
    """The moving parts of the scene at one time. A newer snapshot replaces one that is still waiting."""

    status: Status
    poses: Array | None = None
    """The bodies' poses, float32 [n, 7]. They are always finite."""
    animated: Array | None = None
    """The animated nodes' matrices, [n, 3, 4]. A hidden node's is zero."""
    deformed: dict[int, Array] = field(default_factory=dict)
    """Positions and normals, [n, 6], by mesh key."""
    grip_forces: tuple[float, ...] = (0.0,) * GRIP_COUNT
    """The force of each grip [N]."""
    stamp: float = 0.0
    """When these poses were due, on the link's clock [s]."""
    jumps: int = 0
    """Counts the times that bodies were moved at once. The display does not interpolate across one."""
    physics_state: PhysicsState | None = None
    """Present only if the input asked for it."""
    person: Input | None = None
    """In a replay, the input of the recorded user."""
    dynamic_geometry: DynamicGeometry = field(default_factory=dict)
    world_values: dict[str, Array] = field(default_factory=dict)
    """What was logged for each world, by name: float32 [partitions], which need not be finite."""
    diverged_worlds: tuple[int, ...] = ()
    """The partitions whose state is not finite, in rising order. Their bodies keep their last finite poses."""
    refinement: int = 0
    """Counts the times that a server has sent more worlds' poses for a frame that it had already sent."""
    script_ui: ScriptUi = field(default_factory=ScriptUi)


class Command(Struct, frozen=True, eq=False, tag="Command"):
    """A request from the display. The source answers every one with a `Reply`."""

    name: str
    arguments: dict[str, Argument] = field(default_factory=dict)
    generation: int | None = None
    """The stage generation that the sender saw. None means whichever is current."""
    request: int = 0
    from_hands: bool = False
    """Whether a gesture in this frame's input caused it, so that rerunning the input will send it again."""
    person: str | None = None
    """The name of the attached person who sent it. The server sets this and `access`, whatever the sender put there."""
    access: Access = "files"


class Input(Struct, frozen=True, eq=False, tag="Input"):
    """What the display sends on each frame: its holds and raw input, and the commands that must arrive with them.

    A newer input replaces one that is still waiting, and takes over its commands.
    """

    generation: int
    time: float
    """When it was sent, on the link's clock, so that the source can tell how late it is [s]."""
    holds: tuple[Hold | None, ...] = (None,) * GRIP_COUNT
    commands: tuple[Command, ...] = ()
    sample: InputSample | None = None
    """The raw input. With the rig and the partition, it is there for recordings and scripts."""
    rig: Rig | None = None
    partition: str | None = None
    wants_physics_state: bool = field(default=False, name="wants_detail")
    keys: tuple[str, ...] = ()
    """The keys that are down in the mirror window."""
    selection: str | None = None
    """The selected prim's path. A large model's gizmos are made only for the worlds that the user looks into."""
    is_in_overview: bool = False
    rays: tuple[float, float] = (0.0, 0.0)
    """The length of each hand's ray, or 0 if it shows none [m]. With `is_in_overview`, it is there for other people."""
    drags: tuple[Drag, ...] = ()
    solid_hands: tuple[SolidHand, ...] = ()


class Reply(Struct, frozen=True, eq=False, tag="Reply"):
    """The source's answer to one `Command`."""

    request: int
    reason: str | None
    """Why the command was rejected, or None if it was accepted."""
    status: Status
    result: Result = None
    """The value that `set` adopted, or what a query such as `describe` found."""

    @property
    def accepted(self) -> bool:
        """Whether the command was carried out."""
        return self.reason is None


class Notice(Struct, frozen=True, tag="Notice"):
    """A warning for the user. The display collects these as the status's `warnings`, so no snapshot carries them."""

    text: str
    is_urgent: bool = False
    """Whether it arose while running, and so is also shown in the headset at once."""
    is_withdrawn: bool = False
    """Whether this takes back an earlier warning that no longer holds, as after a change of solver."""


class OpenFailed(Struct, frozen=True, tag="OpenFailed"):
    """A report that the first scene, or a script's display, could not be opened, so there is nothing to show."""

    reason: str
    error: Literal["XRViewerError", "SceneError", "RecordingError", "HeadsetError", "GraphicsError"] = "SceneError"
    """The class in `xrviewer.errors` that the other half raises."""


class Impact(Struct, frozen=True, tag="Impact"):
    """A report that a held body hit something, which the display turns into a vibration."""

    grip: int
    speed: float
    """The speed that the held body lost [m/s]."""


class LetGo(Struct, frozen=True, tag="LetGo"):
    """A report that the source ended a hold."""

    serial: int
    reason: str


class Announcement(Struct, frozen=True, tag="Announcement"):
    """A line of text that says what another person has done."""

    text: str


class Person(Struct, frozen=True, eq=False):
    """Someone who is attached, as the others see them. The last five fields are as in their `Input`."""

    name: str
    watches: bool
    sample: InputSample | None
    rig: Rig | None
    partition: str | None
    is_in_overview: bool
    rays: tuple[float, float]


class People(Struct, frozen=True, eq=False, tag="People"):
    """Everyone else who is attached, in the order in which they came."""

    others: tuple[Person, ...]


class Viewpoint(Struct, frozen=True, eq=False, tag="Viewpoint"):
    """A script's choice of where the user starts."""

    camera: Camera | None
    """None leaves the choice to the display."""
    goes_there: bool
    """Whether the user is moved there now."""


class JointSlider(Struct, frozen=True):
    """A slider for one degree of freedom, in degrees or metres."""

    dof: int
    label: str
    unit: str
    min: float
    max: float
    value: float


class Plot(Struct, frozen=True, eq=False):
    """The recent values of one quantity, ending with the present one."""

    label: str
    unit: str
    values: Array


class PrimDescription(Struct, frozen=True, tag="PrimDescription"):
    """The properties, joint sliders and plots of one prim, which the `describe` command returns."""

    path: str
    properties: tuple[tuple[str, str], ...]
    joints: tuple[JointSlider, ...] = ()
    limp: bool = False
    is_body: bool = False
    """Whether the prim is a rigid body, or a part of one."""
    plots: tuple[Plot, ...] = ()
    floating: bool = False
    """Whether the robot is limp with its weight carried."""
    origin: Pose | None = None
    """Where the prim's origin is now, if `move` can place it."""
    parameters: tuple[Metric, ...] = ()
    """The values that `set_physics` can change, named as its arguments are."""


class Teleoperated(Struct, frozen=True, tag="Teleoperated"):
    """The body that a hand is now to teleoperate, or None if it is to stop, which the `teleop` command returns."""

    hand: str
    body: int | None
    scale: float = 1.0
    summary: str = ""


Result = int | float | PrimDescription | Teleoperated | Trajectory | Reach | tuple[tuple[float, float], ...] | None
Event = Reply | Notice | OpenFailed | Impact | LetGo | Pulse | Viewpoint | Announcement | People | ReviewState
Message = Scene | Piece | RemovePiece | SceneComplete | DebugGeometry | Snapshot | Event
"""Anything that the source sends."""
