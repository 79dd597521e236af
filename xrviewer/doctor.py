"""Looks at what this machine offers, and says what to do about what it lacks."""

from __future__ import annotations

import logging
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from .errors import GraphicsError, HeadsetError
from .graphics.context import has_display, open_context
from .renderers.ovrtx.installation import VERDICT, what_is_missing

log = logging.getLogger("xrviewer")

_OVRTX_MINUTES = 10
_CUDA_PROBE = "from xrviewer.physics.runtime import wp; print('|', *(d.name for d in wp.get_cuda_devices()), sep='|')"


@dataclass(frozen=True)
class Finding:
    subject: str
    is_good: bool
    detail: str


def examine() -> Iterator[Finding]:
    yield from _openxr()
    yield _opengl()
    yield Finding(
        "Display",
        has_display(),
        "There is one for the mirror window."
        if has_display()
        else "There is none, so no mirror window. Set DISPLAY to have one.",
    )
    yield _cuda()
    yield _ovrtx()


def _openxr() -> Iterator[Finding]:
    from .headsets.openxr import runtime  # noqa: PLC0415  pyopenxr is slow to import.

    try:
        offered = runtime.offered_extensions()
        with closing(runtime.Runtime(needs_egl=not has_display())) as found:
            yield Finding("OpenXR runtime", True, f"{found.name}, with {found.headset}.")
    except HeadsetError as error:
        yield Finding("OpenXR runtime", False, f"{error} Until then, --headset simulated works.")
        return
    without = {
        runtime.DEPTH: "Reprojection will be rougher. Update the runtime.",
        runtime.HANDS: "Only controllers will work. Switch hand tracking on in the runtime's settings.",
    }
    for name, advice in without.items():
        yield Finding(name, name in offered, "Offered." if name in offered else advice)
    yield Finding("OpenXR extensions", True, " ".join(offered))


def _opengl() -> Finding:
    try:
        with closing(open_context(windowed=has_display())) as context:
            context.make_current()
            from .graphics.objects import is_software, renderer_name  # noqa: PLC0415  It needs the libraries that may be missing.

            if is_software():
                return Finding(
                    "OpenGL",
                    False,
                    f"4.5 on {renderer_name()}: software, too slow for a headset. Install the GPU's driver.",
                )
            return Finding("OpenGL", True, f"4.5 on {renderer_name()}.")
    except GraphicsError as error:
        return Finding("OpenGL", False, str(error))


def _cuda() -> Finding:
    """Warp is asked in a process of its own, as it would be by the source."""
    probe = subprocess.run([sys.executable, "-P", "-c", _CUDA_PROBE], capture_output=True, text=True, check=False)
    if probe.returncode:
        return Finding(
            "CUDA", False, f"Warp does not start: {probe.stderr.strip().rpartition(chr(10))[2]}. Reinstall xrviewer."
        )
    if devices := probe.stdout.rpartition("||")[2].strip().replace("|", ", ") if "||" in probe.stdout else "":
        return Finding("CUDA", True, f"{devices}.")
    return Finding(
        "CUDA",
        False,
        "No device, so physics runs on the CPU. For hundreds of bodies, use an NVIDIA GPU and its driver.",
    )


def _ovrtx() -> Finding:
    """The marker check has a process of its own, so that even a crash in OVRTX is reported."""
    if missing := what_is_missing():
        return Finding("OVRTX", False, missing)
    log.info("Drawing markers with OVRTX. A first run compiles shaders, which takes a few minutes.")
    command = [sys.executable, "-P", "-m", "xrviewer.renderers.ovrtx"]
    try:
        check = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=60 * _OVRTX_MINUTES, check=False
        )
    except subprocess.TimeoutExpired:
        return Finding("OVRTX", False, f"It drew nothing in {_OVRTX_MINUTES} minutes. Use --renderer gl.")
    # OVRTX writes its own log to both streams.
    verdict = check.stdout.partition(VERDICT)[2].partition("\n")[0]
    last_words = check.stderr.strip().rpartition("\n")[2].rstrip(".") or "no message"
    if check.returncode:
        cause = verdict or f"The check ended with status {check.returncode}: {last_words}."
        return Finding("OVRTX", False, f"{cause} Until that is put right, use --renderer gl.")
    return Finding("OVRTX", True, verdict)
