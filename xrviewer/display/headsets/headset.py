"""The seam between the frame loop and a headset."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from xrviewer.display.graphics.model import Model
from xrviewer.display.graphics.target import Target
from xrviewer.display.graphics.views import View
from xrviewer.shared.geometry.spatial import Pose, Vector
from xrviewer.shared.protocol.input import InputSample, Pulse
from xrviewer.shared.protocol.messages import FRAME

ControllerModels = tuple[tuple[Model, Pose] | None, tuple[Model, Pose] | None]


@dataclass(frozen=True)
class Extras:
    """What a headset offers beyond two images and its input."""

    why_no_passthrough: str | None = None
    has_layers: bool = False
    """Whether it can show the panel itself, which is sharper than drawing that into the eyes' images."""
    refresh_rates: tuple[float, ...] = ()
    tracks_eyes: bool = False


@dataclass(frozen=True, eq=False)
class PanelLayer:
    """A texture for the headset to show behind the eyes' images, on a rectangle in tracking space [m]."""

    texture: int
    pose: Pose
    size: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Presentation:
    """How a frame is to be shown. Each part is ignored by a headset whose `Extras` lack it."""

    is_passthrough: bool = False
    panel: PanelLayer | None = None
    refresh_rate: float = 0.0


PLAIN = Presentation()


@dataclass(frozen=True, eq=False)
class Frame:
    """What a headset reports for one frame: the input, and the views to draw."""

    input: InputSample
    """The head and hands, as predicted for the time when the frame will be seen."""
    eyes: tuple[View, ...]
    """The left and right views, in tracking space. It is empty when the headset wants no picture."""
    recentre: bool = False
    """Whether tracking space has a new origin from this frame on."""
    is_last: bool = False
    """Whether the runtime has asked the program to quit."""
    period: float = FRAME
    """The refresh period of the headset's display [s]."""
    gaze: Vector | None = None
    """The direction in which the eyes look, in tracking space, if they are tracked."""
    controller_models: ControllerModels = (None, None)
    """The runtime's own model of each controller and its pose in tracking space, if it has one."""


class Headset(Protocol):
    """The interface of a real or simulated headset. A frame is `wait`, `read`, perhaps `acquire`, then `submit`."""

    name: str

    @property
    def eye_size(self) -> tuple[int, int]:
        """The width and height of one eye's image at full resolution [px]."""

    @property
    def extras(self) -> Extras:
        """What it offers now."""

    def wait(self) -> None:
        """Block until it is time to start the next frame."""

    def read(self) -> Frame:
        """This frame's input and eye views."""

    def acquire(self, scale: float) -> Target:
        """The target for this frame's eyes, side by side, at a share of the full width and height."""

    def submit(self, presentation: Presentation = PLAIN) -> None:
        """End the frame, and show the eyes if they were drawn."""

    def pulse(self, pulse: Pulse) -> None:
        """Vibrate a controller."""

    def pose_head(self, head: Pose) -> bool:
        """Put the head at a pose in tracking space, or return False if it is a real one."""

    def close(self) -> None:
        """Release the headset and its images."""
