"""Carries a review's edits over to the MuJoCo model of an MJCF file."""

from __future__ import annotations

import copy

import mujoco
import numpy as np

from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.physics import PhysicsDescription

from .compiled import CompiledMjcf
from .coordinates import FREE, joints_of, pose_of


def edited(compiled: CompiledMjcf, before: PhysicsDescription, after: PhysicsDescription, geoms: Array) -> CompiledMjcf:
    """Return a copy of a compiled file with what differs between two descriptions. `geoms` has each collider's."""
    result = copy.copy(compiled)
    model = result.model = copy.copy(compiled.model)
    for body, (old, new) in enumerate(zip(before.bodies, after.bodies, strict=True), start=1):
        if old.mass and new.mass:
            model.body_mass[body] *= new.mass / old.mass
            model.body_inertia[body] *= new.mass / old.mass
        is_free = any(model.jnt_type[joint] == FREE for joint in joints_of(model, body))
        if new.pose is not old.pose and model.body_parentid[body] == 0 and not is_free:
            pose = new.pose @ old.pose.inverse() @ pose_of(model.body_pos[body], model.body_quat[body])
            model.body_pos[body], model.body_quat[body] = pose.position, np.roll(pose.orientation, 1)
    for geom, was, now in zip(geoms, before.colliders, after.colliders, strict=True):
        if now.pose is not was.pose:
            pose = now.pose @ was.pose.inverse() @ pose_of(model.geom_pos[geom], model.geom_quat[geom])
            model.geom_pos[geom], model.geom_quat[geom] = pose.position, np.roll(pose.orientation, 1)
            # The compiler has noted which geoms share their body's frame, and has put boxes around each body's geoms.
            model.geom_sameframe[geom] = 0
            model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
        if now.friction != was.friction:
            model.geom_friction[geom, 0], model.geom_condim[geom] = now.friction, max(model.geom_condim[geom], 3)
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return result
