"""How a user asks for a scene."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from xrviewer.errors import SceneError


@dataclass(frozen=True)
class SceneOptions:
    """What to open, and how."""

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


def scene_options(
    scene: str | os.PathLike[str],
    variant: str | Iterable[str] | Mapping[str, str] | None,
    make_dynamic: bool,
    partition_by: str | None,
    device: str | None,
    control_hook: str | None,
    record: str | os.PathLike[str] | None = None,
) -> SceneOptions:
    """From the arguments that `view` and `simulate` share."""
    if isinstance(variant, Mapping):
        variant = [f"{name}={value}" for name, value in variant.items()]
    variants = (variant,) if isinstance(variant, str) else tuple(variant or ())
    if device is not None and not re.fullmatch(r"cpu|cuda(:\d+)?", device):
        raise SceneError(f"There is no device {device!r}. Give cpu, cuda or cuda:N.")
    if not isinstance(control_hook, str | None):
        raise SceneError('A control hook runs in the source, so it is given by name, as "file.py:function".')
    return SceneOptions(
        os.fspath(scene),
        variants,
        ("/",) if make_dynamic else (),
        partition_by,
        device,
        control_hook,
        None if record is None else os.fspath(record),
    )
