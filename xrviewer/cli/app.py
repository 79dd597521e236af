"""The command line. Each command imports what it needs, so that none waits for another's libraries."""

from __future__ import annotations

import ctypes
import json
import sys
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from xrviewer.errors import XRViewerError
from xrviewer.shared.link.process import exit_at_once
from xrviewer.shared.protocol.options import scene_options
from xrviewer.shared.terminal import harmless, log_to_terminal, use_utf8

from . import recordings, remote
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

app = typer.Typer(
    help="Stand inside a USD stage, and pick up its bodies while Newton simulates them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_INTERRUPTED = 130


@app.command()
def view(
    scene: Scene = "playground",
    headset: Headset = "auto",
    renderer: Renderer = "auto",
    device: Device = None,
    partition: Partition = None,
    no_mirror: NoMirror = False,
    eye_size: EyeSize = None,
    frames: Frames = None,
    screenshot: Screenshot = None,
    report: Report = None,
    record: Record = None,
    variant: Variants = None,
    make_dynamic: MakeDynamic = False,
    partition_by: PartitionBy = None,
    control_hook: ControlHook = None,
    solver: Solver = "auto",
    pose: StartPose = None,
    passthrough: Passthrough = False,
) -> None:
    """Show a scene in the headset and in a desktop window."""
    size = parse_eye_size(eye_size)
    from xrviewer.api import viewing  # noqa: PLC0415

    viewing.view(
        scene,
        headset=headset,
        renderer=renderer,
        device=device,
        partition=partition,
        mirror=not no_mirror,
        eye_size=size,
        frames=frames,
        screenshot=screenshot,
        report=report,
        record=record,
        variant=variant,
        make_dynamic=make_dynamic,
        partition_by=partition_by,
        control_hook=control_hook,
        solver=solver,
        pose=pose,
        passthrough=passthrough,
    )


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def example(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="With none, they are listed.")] = None,
    headset: Headset = "auto",
    no_mirror: NoMirror = False,
    eye_size: EyeSize = None,
    frames: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Stop after N of the example's frames.")
    ] = None,
    screenshot: Screenshot = None,
    report: Report = None,
    record: Record = None,
    serve: Annotated[str | None, typer.Option(metavar="NAME", help="Serve it, and open no display.")] = None,
) -> None:
    """Stand inside one of Newton's examples. Any other option is the example's own."""
    from xrviewer.source.script.examples import example_modules, run_example  # noqa: PLC0415

    if name is None:
        typer.echo("\n".join(example_modules()))
        return
    size = parse_eye_size(eye_size)

    def make_viewer(paused: bool) -> object:
        from xrviewer.api.viewer import ViewerXR  # noqa: PLC0415

        return ViewerXR(
            headset=headset,
            mirror=not no_mirror,
            eye_size=size,
            paused=paused,
            num_frames=frames,
            record=record,
            screenshot=screenshot,
            report=report,
            serve=serve,
        )

    if serve and (screenshot or report):
        raise XRViewerError("A served example has no screenshot or report. Give those options to attach.")
    run_example(name, context.args, make_viewer)


@app.command()
def inspect(
    scene: Scene,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    variant: Variants = None,
    make_dynamic: MakeDynamic = False,
    partition_by: PartitionBy = None,
) -> None:
    """Say what is in a scene, and what is wrong with it."""
    from xrviewer.source.importers.loading import load_scene  # noqa: PLC0415

    summary = load_scene(scene_options(scene, variant, make_dynamic, partition_by, None, None)).summary()
    if as_json:
        typer.echo(json.dumps(summary, indent=2))
        return
    rows = {
        "Units": f"{summary['meters_per_unit']:g} m, {summary['up_axis']} up",
        "Size": " x ".join(f"{side:.4g}" for side in summary["size_m"]) + " m",
        **{name.title(): f"{summary[name]:,}" for name in ("gprims", "bodies", "joints")},
        "Partitions": ", ".join(summary["partitions"]) or "none",
    }
    for name, value in (*rows.items(), *(("Warning", warning) for warning in summary["warnings"])):
        typer.echo(f"{name:<12}{value}")


@app.command()
def doctor() -> None:
    """Check the OpenXR runtime, OpenGL, CUDA and OVRTX."""
    from .doctor import examine  # noqa: PLC0415

    table = Table.grid(padding=(0, 2))
    for finding in examine():
        mark = Text("ok", "green") if finding.is_good else Text("--", "yellow")
        table.add_row(mark, Text(finding.subject, "bold"), Text(finding.detail))
    Console().print(table)


for command in (*recordings.COMMANDS, *remote.COMMANDS):
    app.command()(command)
app.command(hidden=True)(remote.relay)


def _check_cpp_runtime() -> None:
    """Fails on a Windows that lacks the C++ runtime, which USD and Dear ImGui link and Python does not bring."""
    if sys.platform == "win32":
        try:
            ctypes.CDLL("msvcp140.dll")
        except OSError:
            raise XRViewerError(
                "The Microsoft Visual C++ Redistributable is missing. Run: winget install Microsoft.VCRedist.2015+.x64"
            ) from None


def main() -> None:
    use_utf8()
    log_to_terminal()
    try:
        _check_cpp_runtime()
        # Otherwise a pattern for --partition-by, or a name with brackets, would be matched against files on Windows.
        app(prog_name="xrviewer", windows_expand_args=False)
    except XRViewerError as error:
        typer.echo(f"Error: {harmless(str(error))}", err=True)
        sys.exit(1)
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:  # What had to be saved has been. A thread that is compiling is not waited for.
            exit_at_once(_INTERRUPTED)
        raise
