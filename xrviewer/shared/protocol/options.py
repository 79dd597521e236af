"""How a user asks for a scene, and for its display."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct

from xrviewer.errors import SceneError, XRViewerError
from xrviewer.scenes import EXTENSIONS, RECORDING_EXTENSIONS

HeadsetChoice = Literal["auto", "openxr", "simulated"]
SolverChoice = Literal["auto", "mujoco", "steel", "xpbd"]
RendererChoice = Literal["auto", "ovrtx", "gl"]
UpAxis = Literal["X", "Y", "Z"]

TOLERANCE = 0.001
"""How far apart a body may be in two runs that count as the same, by default [m]."""


class SceneOptions(Struct, frozen=True, tag="SceneOptions"):
    """The scene to open, and the options to open it with."""

    scene: str = "playground"
    variants: tuple[str, ...] = ()
    """Each `SET=VALUE`, or `/Prim:SET=VALUE` for one prim alone."""
    make_dynamic: tuple[str, ...] = ()
    """Prims to give bodies to. `/` is every asset of a stage that has none."""
    partition_by: str | None = None
    device: str | None = None
    control_hook: str | None = None
    record: str | None = None
    """A file to record into."""
    recorded_in: str | None = None
    """A recording to replay in place of opening the scene."""
    solver: SolverChoice = "auto"
    pose: str | None = None
    """The name of a keyframe to start in."""
    powered: bool = False
    """Whether a robot with no drives holds its pose, and a keyframe called `home` is the start. `view` sets it."""
    against: str | None = None
    """A second recording, which a replay draws as a ghost."""
    tolerance: float = TOLERANCE
    up_axis: UpAxis | None = None
    """With `meters_per_unit`, what a .ovd file was recorded in. With None, it is inferred."""
    meters_per_unit: float | None = None
    is_script: bool = False
    """Whether a user's script makes the scene, and `scene` is only its name."""
    solid_hands: bool = False
    """Whether the `solid_hands` control starts on, as it does everywhere but in `simulate`."""


def scene_options(
    scene: str | os.PathLike[str],
    variant: str | Iterable[str] | Mapping[str, str] | None,
    make_dynamic: bool,
    partition_by: str | None,
    device: str | None,
    control_hook: str | None,
    record: str | os.PathLike[str] | None = None,
    *,
    solver: SolverChoice = "auto",
    pose: str | None = None,
    live: bool = False,
) -> SceneOptions:
    """Check the arguments that `view` and `simulate` share, and return them as `SceneOptions`.

    A `live` scene is for a person and not a script, so its robots start powered and its hands solid.
    """
    if isinstance(variant, Mapping):
        variant = [f"{name}={value}" for name, value in variant.items()]
    variants = (variant,) if isinstance(variant, str) else tuple(variant or ())
    if device is not None and not re.fullmatch(r"cpu|cuda(:\d+)?", device):
        raise SceneError(f"There is no device {device!r}. Give cpu, cuda or cuda:N.")
    if not isinstance(control_hook, str | None):
        raise SceneError('A control hook runs in the source, so it is given by name, as "file.py:function".')
    if solver not in get_args(SolverChoice):
        raise SceneError(f"There is no solver {solver!r}. Choose from: {', '.join(get_args(SolverChoice))}.")
    if not isinstance(pose, str | None):
        raise SceneError(f'A pose is given by the name of a keyframe, such as "home", not as {pose!r}.')
    return SceneOptions(
        os.fspath(scene),
        variants,
        ("/",) if make_dynamic else (),
        partition_by,
        device,
        control_hook,
        None if record is None else os.fspath(record),
        solver=solver,
        pose=pose,
        powered=live,
        solid_hands=live,
    )


class DisplaySettings(Struct, frozen=True):
    """The options of a display: its headset, renderer and window, and the files that it saves."""

    headset: HeadsetChoice = "auto"
    renderer: RendererChoice = "auto"
    partition: str | None = None
    mirror: bool = True
    eye_size: tuple[int, int] | None = None
    frames: int | None = None
    screenshot: Path | None = None
    report: Path | None = None
    passthrough: bool = False


def check_eye_size(eye_size: tuple[int, int]) -> None:
    """Raise ValueError unless `eye_size` is a width and a height in pixels."""
    if len(eye_size) != 2 or min(eye_size) < 1:
        raise ValueError(f"eye_size is a width and a height in pixels, not {eye_size!r}.")


def display_settings(
    headset: HeadsetChoice,
    renderer: RendererChoice,
    partition: str | None,
    mirror: bool,
    eye_size: tuple[int, int] | None,
    frames: int | None,
    screenshot: str | os.PathLike[str] | None,
    report: str | os.PathLike[str] | None,
    passthrough: bool = False,
) -> DisplaySettings:
    """Check a user's display options, and return them as `DisplaySettings`."""
    if headset not in ("auto", "openxr", "simulated"):
        raise ValueError(f"There is no headset {headset!r}.")
    if frames is not None and frames < 1:
        raise ValueError(f"frames must be at least 1, not {frames}.")
    if eye_size is not None:
        check_eye_size(eye_size)
    return DisplaySettings(
        headset,
        renderer,
        partition,
        mirror,
        eye_size,
        frames,
        _output_path(screenshot),
        _output_path(report),
        passthrough,
    )


def _output_path(path: str | os.PathLike[str] | None) -> Path | None:
    """Check an output file before the run, so that its result is not lost after it."""
    if path is None:
        return None
    path = Path(path)
    if path.suffix.lower() in (*EXTENSIONS, *RECORDING_EXTENSIONS):
        raise XRViewerError(
            f"{path} is not a name for this: xrviewer never writes to a stage or a recording. Choose another."
        )
    if path.is_dir() or not os.access(path.absolute().parent, os.W_OK):
        raise XRViewerError(f"{path} cannot be written. Give a file in a folder that exists.")
    return path
