"""The commands that read recordings."""

from __future__ import annotations

import json
import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from xrviewer.errors import XRViewerError
from xrviewer.shared.protocol.options import TOLERANCE, SceneOptions, UpAxis, display_settings
from xrviewer.source.export.formats import FormatName

from .options import (
    EyeSize,
    Frames,
    Headset,
    NoMirror,
    Partition,
    Passthrough,
    Renderer,
    Report,
    Screenshot,
    parse_eye_size,
)

_RECORDING = "A .mcap file that --record made, or a .ovd file of PhysX's."

Recording = Annotated[Path, typer.Argument(metavar="RECORDING", help=_RECORDING)]
Tolerance = Annotated[float, typer.Option(metavar="METRES", help="How far apart a body may be in two runs that agree.")]
Up = Annotated[
    UpAxis | None, typer.Option(case_sensitive=False, help="The axis that is up in a .ovd file. By default, inferred.")
]
Unit = Annotated[
    float | None, typer.Option(metavar="METRES", help="The length of a .ovd file's unit. By default, inferred.")
]


def replay(
    recording: Recording,
    against: Annotated[Path | None, typer.Option(metavar="RECORDING", help="Another run, to draw as a ghost.")] = None,
    tolerance: Tolerance = TOLERANCE,
    up_axis: Up = None,
    meters_per_unit: Unit = None,
    headset: Headset = "auto",
    renderer: Renderer = "auto",
    partition: Partition = None,
    no_mirror: NoMirror = False,
    eye_size: EyeSize = None,
    frames: Frames = None,
    screenshot: Screenshot = None,
    report: Report = None,
    passthrough: Passthrough = False,
    video: Annotated[
        Path | None, typer.Option(metavar="MP4", help="Draw it into this new file, with no window.")
    ] = None,
) -> None:
    """Stand inside a recording, or make a video of it."""
    size = parse_eye_size(eye_size)
    settings = display_settings(
        headset, renderer, partition, not no_mirror, size, frames, screenshot, report, passthrough
    )
    from xrviewer.api.viewing import open_and_show  # noqa: PLC0415

    options = SceneOptions(
        str(recording),
        recorded_in=str(recording),
        powered=True,
        solid_hands=True,
        against=str(against) if against else None,
        tolerance=tolerance,
        up_axis=up_axis,
        meters_per_unit=meters_per_unit,
    )
    if video is None:
        open_and_show(options, settings)
        return
    from xrviewer.api.replay_video import render_video  # noqa: PLC0415

    typer.echo(f"Wrote {render_video(options, video, settings):.1f} s to {video}")


def compare(
    a: Annotated[Path, typer.Argument(metavar="RECORDING", help=_RECORDING)],
    b: Annotated[Path, typer.Argument(metavar="RECORDING", help="Another run of the same scene.")],
    tolerance: Tolerance = TOLERANCE,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    up_axis: Up = None,
    meters_per_unit: Unit = None,
) -> None:
    """Say where two runs part. Exits 0 if they agree, 1 if they do not, and 2 on an error."""
    from xrviewer.source.comparison import comparison, report  # noqa: PLC0415
    from xrviewer.source.recording.reader import open_recording  # noqa: PLC0415

    try:
        first, second = (open_recording(path, up_axis=up_axis, meters_per_unit=meters_per_unit) for path in (a, b))
        found = comparison.Comparison(first, second, tolerance)
        typer.echo(json.dumps(report.as_data(found), indent=2) if as_json else "\n".join(report.as_text(found)))
    except XRViewerError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None
    raise typer.Exit(1 if found.first else 0)


def export(
    recording: Recording,
    output: Annotated[
        Path,
        typer.Argument(metavar="OUT", help="New: .usd*, .mcap (Foxglove), .hdf5 (robomimic) or a folder (LeRobot)."),
    ],
    name: Annotated[FormatName | None, typer.Option("--format", help="By default, what OUT's suffix implies.")] = None,
    frame: Annotated[int | None, typer.Option(metavar="N", help="USD: this frame alone, with its physics.")] = None,
    baked: Annotated[
        bool, typer.Option("--baked", help="USD: kinematic paths, as a layer over the original stage.")
    ] = False,
    episode: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Datasets: only this kept episode, from 0. Can be repeated.")
    ] = None,
    camera: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Datasets: add a camera's pictures. Can be repeated.")
    ] = None,
    camera_size: Annotated[str, typer.Option(metavar="WxH", help="Datasets: the pictures' size.")] = "256x256",
    task: Annotated[str | None, typer.Option(metavar="TEXT", help="LeRobot: what the episodes show.")] = None,
    up_axis: Up = None,
    meters_per_unit: Unit = None,
) -> None:
    """Convert a recording. It becomes animated USD or Foxglove's messages, or its kept episodes a dataset."""
    from xrviewer.source.export import exporting  # noqa: PLC0415

    with ExitStack() as cleanup:
        options: dict[str, Any] = {"frame": frame, "baked": baked, "episode": episode or None, "task": task}
        if camera and (size := parse_eye_size(camera_size, "--camera-size")):
            from xrviewer.api.camera_pictures import camera_pictures  # noqa: PLC0415

            logging.disable(logging.INFO)  # The replay that draws the pictures would report its progress.
            options["camera"] = cleanup.enter_context(camera_pictures(recording, camera, size))
        exporting.export(recording, output, name, up_axis=up_axis, meters_per_unit=meters_per_unit, **options)
    typer.echo(f"Wrote {output}")


COMMANDS = (replay, compare, export)
