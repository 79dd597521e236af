"""What the GL renderer keeps for each layout that it draws."""

from __future__ import annotations

import numpy as np

from xrviewer.display.renderers.renderer import RenderRequest
from xrviewer.display.scene.layout import Layout
from xrviewer.shared.geometry.spatial import Array, Vector, length

from .batches import DrawList
from .gpu_scene import GpuScene
from .lighting import Lighting

_HIGHLIGHTS_KEPT = 8
_MOST_RESORTED = 20_000  # Sorting more than this again would cost a frame.


def displayed_boxes(request: RenderRequest, which: Array) -> Array:
    """The displayed boxes of some instances, [n, 2, 3]."""
    offsets = request.layout.offsets[request.scene_view.replica.instances.partition[which], None]
    return np.asarray(request.scene_view.extents.now(which) + offsets)


class GpuLayout:
    """The draw lists and the lighting of one layout. With `is_deferred`, they lack the visibility buffer's share."""

    def __init__(self, scene: GpuScene, layout: Layout, is_deferred: bool, left_out: Array | None) -> None:
        """`left_out` marks the instances that are not to be drawn, if there are any."""
        self._layout, self.is_deferred, self._left_out = layout, is_deferred, left_out
        visible, blends = layout.visible[scene.replica.instances.partition], scene.instances.blends
        self._visible, visible = visible, visible if left_out is None else visible & ~left_out
        self._solid = np.flatnonzero(visible & ~blends & ~(scene.instances.is_deferred & is_deferred))
        self._sorted_at: Vector | None = None
        self.solid = DrawList(scene)
        self.see_through = np.flatnonzero(visible & blends)
        self.back_to_front = DrawList(scene)
        """The see-through instances, as they were last sorted."""
        self.lighting = Lighting(scene.replica.scene, layout)
        self._highlights = {bytes([number]): DrawList(scene) for number in range(_HIGHLIGHTS_KEPT)}

    def serves(self, layout: Layout, is_deferred: bool, left_out: Array | None) -> bool:
        """Whether it was made for a layout, or for one that differs only in its tints."""
        own = self._layout
        is_same = layout.visible is own.visible and layout.offsets is own.offsets and layout.lighting == own.lighting
        return is_same and is_deferred == self.is_deferred and left_out is self._left_out

    def highlighted(self, which: Array) -> DrawList:
        """A draw list of some instances. The same few are highlighted for many frames, so their lists are kept."""
        if (key := which.tobytes()) not in self._highlights:
            self._highlights[key] = self._highlights.pop(next(iter(self._highlights))).fill(which[self._visible[which]])
        self._highlights[key] = self._highlights.pop(key)
        return self._highlights[key]

    def sort(self, request: RenderRequest) -> None:
        """Order opaque instances from front to back, so that what is hidden is never shaded.

        It is redone each time that the user has moved a metre.
        """
        position = request.head.pose.position
        if not len(self._solid):
            return
        if self._sorted_at is None or (
            len(self._solid) <= _MOST_RESORTED and length(position - self._sorted_at) > request.head.scale
        ):
            self._sorted_at, boxes = position, displayed_boxes(request, self._solid)
            far_corners = np.maximum(boxes[:, 1] - position, position - boxes[:, 0])
            order = np.vecdot(far_corners, far_corners).argsort()
            self.solid.fill(self._solid[order], boxes.take(order, axis=0))

    def close(self) -> None:
        """Delete the draw lists and the lighting."""
        self.lighting.close()
        for part in (self.solid, self.back_to_front, *self._highlights.values()):
            part.close()
