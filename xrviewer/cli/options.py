"""The arguments and options that several commands share."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated

import typer

from xrviewer.errors import XRViewerError
from xrviewer.scenes import BUILT_IN
from xrviewer.shared.protocol.options import HeadsetChoice, RendererChoice, SolverChoice

Scene = Annotated[
    str, typer.Argument(metavar="SCENE", help=f"A USD, URDF or MJCF file, or one of: {', '.join(BUILT_IN)}.")
]
Variants = Annotated[
    list[str] | None, typer.Option("--variant", metavar="SET=VALUE", help="Choose a variant. May be repeated.")
]
MakeDynamic = Annotated[bool, typer.Option("--make-dynamic", help="Give bodies to what has no physics.")]
PartitionBy = Annotated[str | None, typer.Option(metavar="GLOB", help="Make a partition of each prim that matches.")]
Device = Annotated[
    str | None, typer.Option(metavar="DEVICE", help="cpu, cuda or cuda:N. By default, what suits the scene.")
]
ControlHook = Annotated[str | None, typer.Option(metavar="FILE.py:FUNCTION", help="Call this once a simulated frame.")]
Solver = Annotated[SolverChoice, typer.Option(help="auto chooses the one that suits the scene.")]
StartPose = Annotated[
    str | None, typer.Option(metavar="NAME", help="The keyframe to start in. By default home, if there is one.")
]

Headset = Annotated[HeadsetChoice, typer.Option(help="auto simulates one if there is none.")]
Renderer = Annotated[RendererChoice, typer.Option(help="What draws each eye.")]
Partition = Annotated[str | None, typer.Option(metavar="NAME", help="The partition to start in.")]
NoMirror = Annotated[bool, typer.Option("--no-mirror", help="Open no desktop window.")]
Passthrough = Annotated[bool, typer.Option("--passthrough", help="Show your room in place of the sky and the ground.")]
EyeSize = Annotated[str | None, typer.Option(metavar="WxH", help="Each eye's image, in pixels.")]
Frames = Annotated[int | None, typer.Option(metavar="N", min=1, help="Stop after N frames of the whole scene.")]
Screenshot = Annotated[Path | None, typer.Option(metavar="PNG", help="Save the last frame's two eyes.")]
Report = Annotated[Path | None, typer.Option(metavar="JSON", help="Save the last status and the frame timings.")]
Record = Annotated[Path | None, typer.Option(metavar="MCAP", help="Record into this new file.")]


def parse_eye_size(text: str | None, option: str = "--eye-size") -> tuple[int, int] | None:
    """Return the width and height that `--eye-size` or a like option gives [px]. Raises `XRViewerError`."""
    if text is None:
        return None
    if not (match := re.fullmatch(r"([1-9]\d{0,3})[xX]([1-9]\d{0,3})", text)) or max(map(int, match.groups())) > 8192:
        raise XRViewerError(f"{option} {text} is not a width and a height of up to 8192. Give one like 1280x960.")
    return int(match[1]), int(match[2])
