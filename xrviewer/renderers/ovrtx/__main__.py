"""The marker check that `xrviewer doctor` runs: all the way from a stage, through OVRTX, into an OpenGL target."""

from __future__ import annotations

import math
import sys
from contextlib import closing

import numpy as np

from xrviewer.errors import GraphicsError
from xrviewer.graphics.context import open_context
from xrviewer.graphics.target import Target

from .eye_pass import EyePass
from .installation import VERDICT, cause, go_offline
from .markers import CENTRES, MOMENT, SIZE, TOLERANCE, find_habits, miss, open_markers
from .moment import Habits

_SETTLING_STEPS = 40


def check() -> str:
    go_offline()
    from .readback import Readback  # noqa: PLC0415  The libraries read the environment as they load.
    from .tracer import Tracer  # noqa: PLC0415

    with closing(open_context(windowed=False)) as context, closing(Tracer(Habits())) as tracer:
        context.make_current()
        open_markers(tracer)
        habits = find_habits(tracer)
        for _ in range(_SETTLING_STEPS):
            tracer.settle(MOMENT)
        with closing(Readback()) as readback, closing(Target(2 * SIZE, SIZE)) as target:
            traced = tracer.settle(MOMENT)
            readback.take(traced.variables)
            EyePass().draw(readback.textures, traced, MOMENT.views, target)
            del traced
            eyes = np.hsplit(target.read().astype(int), 2)
    worst = max(
        miss(2 * eye[..., channel] - eye.sum(axis=2) > 20, centre, view.pose, view.frustum)
        for eye, view in zip(eyes, MOMENT.views, strict=True)
        for channel, centre in enumerate(CENTRES)
    )
    if worst > TOLERANCE:
        how = "is missing" if math.isinf(worst) else f"lands {worst:.1f} px from its place"
        raise GraphicsError(f"depth is right, but in the finished image a marker's colour {how}")
    frusta = "are honoured" if habits.offsets else "are not honoured, so wider frusta are drawn and cropped"
    route = f"through host memory, which is slow ({readback.detour})" if readback.detour else "from CUDA to OpenGL"
    depth = "ignores the stage's unit, and is corrected" if habits.assumed_unit else "is in metres"
    return f"Markers land within {worst:.1f} px. Aperture offsets {frusta}. Depth {depth}. Images go {route}."


if __name__ == "__main__":
    try:
        sys.stdout.write(f"{VERDICT}{check()}\n")
    except Exception as error:
        sys.stdout.write(f"{VERDICT}The marker check failed: {cause(error)}.\n")
        sys.exit(1)
