"""The commands that serve a simulation and attach to one."""

from __future__ import annotations

import signal
import threading
from typing import Annotated

import typer

from xrviewer.scenes import locate
from xrviewer.shared.link.process import exit_at_once
from xrviewer.shared.protocol.options import display_settings, scene_options

from .options import (
    ControlHook,
    Device,
    EyeSize,
    Frames,
    Headset,
    MakeDynamic,
    NoMirror,
    Partition,
    PartitionBy,
    Passthrough,
    Record,
    Renderer,
    Report,
    Scene,
    Screenshot,
    Solver,
    StartPose,
    Variants,
    parse_eye_size,
)


def serve(
    scene: Scene,
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="What people give to attach.")],
    allow_files: Annotated[
        bool, typer.Option("--allow-files", help="Let attached people open and save files on this machine.")
    ] = False,
    device: Device = None,
    record: Record = None,
    variant: Variants = None,
    make_dynamic: MakeDynamic = False,
    partition_by: PartitionBy = None,
    control_hook: ControlHook = None,
    solver: Solver = "auto",
    pose: StartPose = None,
) -> None:
    """Simulate a scene for people to attach to. It needs no display, and runs until Ctrl-C."""
    options = scene_options(
        scene, variant, make_dynamic, partition_by, device, control_hook, record, solver=solver, pose=pose, live=True
    )
    locate(options.scene)
    ended = threading.Event()

    def end(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # A second one ends a control hook that is stuck.
        ended.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, end)
    from xrviewer.api.failed_start import discarding_recording  # noqa: PLC0415
    from xrviewer.source.serve import serve  # noqa: PLC0415

    with discarding_recording(options.record, has_begun=lambda _: False):
        serve(options, name, ended, allows_files=allow_files)
    exit_at_once(0)  # An ordinary exit would wait for a compile that is under way.


def attach(
    address: Annotated[str, typer.Argument(metavar="[[USER@]HOST:]NAME", help="With no HOST, it is on this machine.")],
    ssh: Annotated[str | None, typer.Option(metavar="COMMAND", help="Run this in place of ssh.")] = None,
    remote_xrviewer: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="What runs xrviewer on the host.")
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Only watch, and change nothing.")] = False,
    person: Annotated[
        str | None, typer.Option(metavar="NAME", help="What the others call you. By default, your login name.")
    ] = None,
    headset: Headset = "auto",
    renderer: Renderer = "auto",
    partition: Partition = None,
    no_mirror: NoMirror = False,
    eye_size: EyeSize = None,
    frames: Frames = None,
    screenshot: Screenshot = None,
    report: Report = None,
    record: Record = None,
    passthrough: Passthrough = False,
) -> None:
    """Stand inside a served simulation. It can be here, or on a machine that SSH reaches."""
    size = parse_eye_size(eye_size)
    settings = display_settings(
        headset, renderer, partition, not no_mirror, size, frames, screenshot, report, passthrough
    )
    from xrviewer.api.attaching import attach_and_show  # noqa: PLC0415

    attach_and_show(address, settings, person, record, ssh=ssh, remote_xrviewer=remote_xrviewer, watches=watch)


def relay(name: str) -> None:
    """Join standard input and output to a served simulation. `attach` runs this through SSH."""
    from xrviewer.shared.link.remote import sockets  # noqa: PLC0415

    sockets.relay(name)


COMMANDS = (serve, attach)
