"""Asks USD what many prims author.

Each question is put to a whole batch of prims before the next one is, because asking prim by prim takes twice as long.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from pxr import Tf, Usd, UsdGeom, Vt

from xrviewer.shared.geometry.spatial import Array

_BATCH = 256


class LocalTransform(NamedTuple):
    """A prim's transform to its parent or, if it `resets` the stack, to the stage."""

    matrix: Array
    """For column vectors, [4, 4]."""
    resets: bool
    may_vary: bool


UNREADABLE = LocalTransform(np.full((4, 4), np.nan), resets=False, may_vary=False)
"""The transform of a prim that has an op which USD refuses."""


class AuthoredPrim(NamedTuple):
    """A prim, with the names of its type, its applied API schemas and its authored properties."""

    prim: Usd.Prim
    path: str
    kind: str
    schemas: tuple[str, ...]
    properties: tuple[str, ...]
    transform: LocalTransform | None


def read_prims(prims: Iterable[Usd.Prim], time: Usd.TimeCode) -> Iterator[AuthoredPrim]:
    """Yield what each prim authors, with its transform at a time."""
    remaining = iter(prims)
    while batch := list(islice(remaining, _BATCH)):
        paths = [prim.GetPath().pathString for prim in batch]
        types = [prim.GetPrimTypeInfo() for prim in batch]
        kinds = [each.GetTypeName() for each in types]
        schemas = [tuple(each.GetAppliedAPISchemas()) for each in types]
        properties = [tuple(prim.GetAuthoredPropertyNames()) for prim in batch]
        moved = {n: prim for n, prim in enumerate(batch) if "xformOpOrder" in properties[n]}
        transforms = map(_transforms(moved, time).get, range(len(batch)))
        yield from map(AuthoredPrim, batch, paths, kinds, schemas, properties, transforms)


def _transforms(prims: dict[int, Usd.Prim], time: Usd.TimeCode) -> dict[int, LocalTransform]:
    """Return the transforms of those prims that are Xformable, by the same keys."""
    cache = UsdGeom.XformCache(time)
    xformables = {key: xformable for key, prim in prims.items() if (xformable := UsdGeom.Xformable(prim))}
    try:
        may_vary = [each.TransformMightBeTimeVarying() for each in xformables.values()]
        found = [cache.GetLocalTransformation(prims[key]) for key in xformables]
    except Tf.ErrorException:
        if len(prims) == 1:
            return dict.fromkeys(prims, UNREADABLE)
        return {key: _transforms({key: prims[key]}, time)[key] for key in xformables}
    matrices = np.array(Vt.Matrix4dArray([matrix for matrix, _ in found])).reshape(-1, 4, 4).mT
    return dict(zip(xformables, map(LocalTransform, matrices, (resets for _, resets in found), may_vary), strict=True))
