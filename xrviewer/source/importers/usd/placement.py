"""Answers what moving a prim needs to know of a stage: where its origin is, and what is mounted on it."""

from __future__ import annotations

import numpy as np
from pxr import Sdf, Tf, Usd, UsdGeom

from xrviewer.shared.geometry.spatial import Array, Pose

from .authored import UNREADABLE
from .frames import is_usable, rigid_part
from .stage import Stage


def world_matrix(stage: Stage, prim: Usd.Prim) -> Array:
    """Return a prim's matrix to the world at the stage's start, for column vectors, [4, 4]. It is NaN if unreadable."""
    try:
        return np.asarray(stage.to_world @ np.array(UsdGeom.XformCache(stage.start).GetLocalToWorldTransform(prim)).T)
    except Tf.ErrorException:
        return UNREADABLE.matrix


def origin_of(stage: Stage, path: str) -> Pose:
    """Return the pose of a prim's origin, as the stage authors it."""
    return rigid_part(world_matrix(stage, stage.usd.GetPrimAtPath(path)))[0]


def why_immovable(stage: Stage, path: str) -> str | None:
    """Return why no layer could give a prim another place, or None if one can."""
    if not (Sdf.Path.IsValidPathString(path) and (prim := stage.usd.GetPrimAtPath(path))):
        return f"{path} is one of a point instancer's copies. Move the instancer."
    if not (prim.IsA(UsdGeom.Xformable) or prim.GetTypeName() in ("Scope", "")):
        return f"{path} is a {prim.GetTypeName()}, which has no place. Move a prim that has one."
    if not is_usable(world_matrix(stage, prim)):
        return f"{path} has a singular or unreadable transform. Correct it in the stage."
    while not (prim := prim.GetParent()).IsPseudoRoot():
        if prim.IsA(UsdGeom.PointInstancer):
            return f"{path} is a prototype, which {prim.GetPath()} places many times. Move that."
        if prim.IsA(UsdGeom.Xformable) and UsdGeom.Xformable(prim).TransformMightBeTimeVarying():
            return f"{path} follows the animation of {prim.GetPath()}. Move that."
    return None


def ends_of(stage: Stage, joint: str) -> list[str]:
    """Return the paths of the two prims that a joint connects, with "" for the world."""
    prim = stage.usd.GetPrimAtPath(joint)
    return [str(next(iter(prim.GetRelationship(f"physics:body{side}").GetTargets()), "")) for side in (0, 1)]
