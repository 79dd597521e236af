"""Chooses which prims become bodies when a stage has no physics of its own."""

from __future__ import annotations

import numpy as np
from pxr import Usd

from xrviewer.interactions.spatial import Array

from .drawing import bounds
from .gprims import Gprim
from .walk import Placed

_MOST_PARTS = 2000  # Beyond this a group is a scene, not an object.


def loose_objects(placed: list[Placed], gprims: list[Gprim]) -> list[Placed]:
    """Each model, instance or group of interlocking parts among `gprims`. What looks like ground stays put."""
    boxes = {gprim.placed.index: bounds([gprim], drawn=True) for gprim in gprims}
    ground = {index for index, box in boxes.items() if len(boxes) > 1 and _is_ground(box)}
    objects, index = [], 0
    while index < len(placed):
        each = placed[index]
        inside = [part for part in range(index, each.end) if part in boxes]
        whole = bool(inside) and ground.isdisjoint(inside)
        whole = whole and all(len(placed[part].matrices) == len(each.matrices) for part in inside)
        if whole and (index in boxes or _is_one_object(each, np.array([boxes[part] for part in inside]))):
            objects.append(each)
            index = each.end
        else:
            index += 1
    return objects


def overlaps(boxes: Array) -> Array:
    """Which of the boxes, [n, 2, 3], cut into each other and do not merely touch. [n, n]."""
    depth = np.minimum(boxes[:, None, 1], boxes[:, 1]) - np.maximum(boxes[:, None, 0], boxes[:, 0])
    size = np.ptp(boxes, axis=1).max(axis=1)
    cuts: Array = (depth > 0.01 * np.minimum(size[:, None], size)[..., None]).all(axis=2)
    return cuts


def _is_ground(box: Array) -> bool:
    x, y, z = box[1] - box[0]
    return bool(min(x, y) >= 1.5 and z < 0.1 * min(x, y))


def _is_one_object(placed: Placed, parts: Array) -> bool:
    if placed.prim.IsInstance() or Usd.ModelAPI(placed.prim).GetKind() == "component" or len(placed.matrices) > 1:
        return True
    if not 1 < len(parts) <= _MOST_PARTS:
        return False
    cuts, joined = overlaps(parts), np.arange(len(parts)) == 0
    while not np.array_equal(grown := joined | cuts[joined].any(axis=0), joined):
        joined = grown
    return bool(joined.all())
