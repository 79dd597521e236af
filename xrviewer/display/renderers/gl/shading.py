"""The choice between the GL renderer's two ways of drawing opaque surfaces."""

from __future__ import annotations

import os
from enum import Enum

from xrviewer.display.graphics.objects import is_software
from xrviewer.errors import GraphicsError

VARIABLE = "XRVIEWER_SHADING"


class ShadingPath(Enum):
    """How opaque surfaces are drawn. Both paths give the same picture."""

    FORWARD = "forward"
    """By the driver's rasteriser, in full detail. It is usually the quicker on a software driver."""
    VISIBILITY_BUFFER = "visibility-buffer"
    """By compute shaders, with levels of detail."""


def default_shading(*, is_heavy: bool = False) -> ShadingPath:
    """The shading that XRVIEWER_SHADING names, or else the one that suits a scene and the context's driver.

    A software driver rasterises a triangle sooner than it can be simplified. So there only a heavy scene gains: a crowd
    from its levels of detail, and very many instances from being culled.
    """
    if not (name := os.environ.get(VARIABLE)):
        return ShadingPath.FORWARD if is_software() and not is_heavy else ShadingPath.VISIBILITY_BUFFER
    try:
        return ShadingPath(name)
    except ValueError:
        choices = " or ".join(each.value for each in ShadingPath)
        raise GraphicsError(f"{VARIABLE}={name} is not a way of shading. Set it to {choices}, or unset it.") from None
