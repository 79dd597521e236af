"""Authors a review's moves and physics edits as USD opinions, in the stage's own units and axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics, UsdShade

from xrviewer.shared.geometry.spatial import Array, Pose, compose, conjugate
from xrviewer.shared.protocol.physics import WORLD, Joint
from xrviewer.shared.protocol.review import PhysicsEdit
from xrviewer.source.importers.loaded_scene import LoadedScene
from xrviewer.source.importers.usd.frames import is_usable, rigid_part
from xrviewer.source.importers.usd.joints import units
from xrviewer.source.importers.usd.override_layer import OverrideLayer
from xrviewer.source.importers.usd.placement import ends_of, world_matrix
from xrviewer.source.importers.usd.review import ROOT
from xrviewer.source.importers.usd.stage import Stage

_DIGITS = 7


class SceneEdits(Protocol):
    """A scene before and after a review's edits, as `EditedScene` has it."""

    @property
    def authored(self) -> LoadedScene:
        """The scene as it was read."""

    @property
    def loaded(self) -> LoadedScene:
        """The edited scene."""

    @property
    def shifts(self) -> Sequence[tuple[tuple[str, ...], Pose]]:
        """For each move, the paths of the subtrees that it took along, and its transform."""

    @property
    def physics(self) -> dict[str, PhysicsEdit]:
        """The edited values, by path."""

    def shift_of(self, path: str) -> Pose:
        """Return the transform from a prim's authored place to its edited one."""


def author_edits(stage: Stage, overrides: OverrideLayer, edits: SceneEdits) -> None:
    """Author edits in a layer that is over the stage."""
    if not (edits.shifts or edits.physics):
        return
    edited = Usd.Stage.Open(overrides.layer)

    def editable(path: str) -> Usd.Prim:
        overrides.over(edited.GetPrimAtPath(path))
        return edited.GetPrimAtPath(path)

    for top in sorted({top.partition("[")[0] for tops, _ in edits.shifts for top in tops}, key=Sdf.Path):
        prims = iter(Usd.PrimRange(stage.usd.GetPrimAtPath(top)))
        for prim in prims:
            if prim.IsA(UsdGeom.PointInstancer):
                prims.PruneChildren()
            path = str(prim.GetPath())
            if prim.IsA(UsdGeom.Xformable) and (path == top or _stays_behind(prim)):
                wanted = edits.shift_of(path).matrix @ world_matrix(stage, prim)
                if is_usable(wanted) and not np.allclose(
                    world_matrix(stage, edited.GetPrimAtPath(path)), wanted, 0, 1e-9
                ):
                    _place(stage, UsdGeom.Xformable(editable(path)), wanted)
    for joint, authored in zip(edits.loaded.description.joints, edits.authored.description.joints, strict=True):
        if (joint.parent_frame, joint.child_frame) != (authored.parent_frame, authored.child_frame):
            _remount(stage, edited, joint, editable)
    for path, values in edits.physics.items():
        _set_physics(stage, editable(path.partition("[")[0]), values, edits.authored)


def _stays_behind(prim: Usd.Prim) -> bool:
    """Say whether a prim may not follow a move of those above it, as its parent has no transform or it ignores that."""
    return not prim.GetParent().IsA(UsdGeom.Xformable) or bool(UsdGeom.Xformable(prim).GetResetXformStack())


def _place(stage: Stage, xformable: UsdGeom.Xformable, world: Array) -> None:
    """Give a prim a matrix to the world: as a translation, an orientation and a scale, unless that would lose some."""
    prim, resets = xformable.GetPrim(), xformable.GetResetXformStack()
    local = np.linalg.inv(stage.to_world if resets else world_matrix(stage, prim.GetParent())) @ world
    (pose, stretch), ops = rigid_part(local), xformable.GetOrderedXformOps()
    scale = stretch.diagonal()
    if xformable.TransformMightBeTimeVarying() or not np.allclose(stretch, np.diag(scale), 0, 1e-6 * abs(scale).max()):
        change = local @ np.linalg.inv(np.array(xformable.GetLocalTransformation(stage.start)).T)
        op = xformable.AddTransformOp(opSuffix=f"review{len(ops)}")
        op.Set(Gf.Matrix4d((change.T.round(9) + 0.0).tolist()))
        xformable.SetXformOpOrder([op, *ops], resets)
        return
    values = {
        "translate": (Sdf.ValueTypeNames.Double3, _rounded(pose.position)),
        "orient": (Sdf.ValueTypeNames.Quatd, _rounded(np.roll(pose.orientation, 1))),
        "scale": (Sdf.ValueTypeNames.Double3, [float(f"{each:.{_DIGITS}g}") for each in scale]),
    }
    for name, (kind, numbers) in values.items():
        attribute = prim.GetAttribute(f"xformOp:{name}") or prim.CreateAttribute(f"xformOp:{name}", kind, custom=False)
        attribute.Set(attribute.GetTypeName().type.pythonClass(*numbers))
    xformable.CreateXformOpOrderAttr(["!resetXformStack!"] * resets + [f"xformOp:{name}" for name in values])


def _remount(stage: Stage, edited: Usd.Stage, joint: Joint, editable: Callable[[str], Usd.Prim]) -> None:
    """Give a joint to the world the frame there that its robot was moved to."""
    side = int(joint.child == WORLD)
    frame, end = joint.child_frame if side else joint.parent_frame, ends_of(stage, joint.path)[side]
    space = world_matrix(stage, edited.GetPrimAtPath(end)) if end else stage.to_world
    position = _rounded(np.linalg.inv(space)[:3] @ (*frame.position, 1))
    turn = _rounded(np.roll(compose(conjugate(rigid_part(space)[0].orientation), frame.orientation), 1))
    for name, value in ((f"physics:localPos{side}", Gf.Vec3f(*position)), (f"physics:localRot{side}", Gf.Quatf(*turn))):
        if edited.GetPrimAtPath(joint.path).GetAttribute(name).Get() != value:
            editable(joint.path).GetAttribute(name).Set(value)


def _set_physics(stage: Stage, prim: Usd.Prim, values: PhysicsEdit, authored: LoadedScene) -> None:
    if values.mass is not None:
        before = next(body.mass for body in authored.description.bodies if body.path == values.path)
        for name in ("physics:diagonalInertia", "newton:inertia"):
            if before and (attribute := prim.GetAttribute(name)).HasAuthoredValue():
                attribute.Set(attribute.Get() * (values.mass / before))
        UsdPhysics.MassAPI.Apply(prim).CreateMassAttr(values.mass / stage.kilograms)
    if values.friction is not None:
        _set_friction(prim, values.friction)
    if values.stiffness is not None and values.damping is not None:
        (dof,) = next(joint.dofs for joint in authored.description.joints if joint.path == values.path)
        is_generic, letter = prim.GetTypeName() == "PhysicsJoint", "XYZ"[int(np.abs(dof.axis).argmax())]
        names = (f"trans{letter}", f"rot{letter}") if is_generic else ("linear", "angular")
        drive, (travel, effort) = UsdPhysics.DriveAPI.Apply(prim, names[dof.angular]), units(stage, angular=dof.angular)
        drive.CreateTypeAttr("force")
        drive.CreateStiffnessAttr(values.stiffness * travel / effort)
        drive.CreateDampingAttr(values.damping * travel / effort)


def _set_friction(prim: Usd.Prim, friction: float) -> None:
    """Bind a collider to a new physics material, which is like its own but for the friction."""
    usd, binding = prim.GetStage(), UsdShade.MaterialBindingAPI.Apply(prim)
    own, relationship = binding.ComputeBoundMaterial("physics")
    scope = UsdGeom.Scope.Define(usd, f"{UsdGeom.Scope.Define(usd, ROOT).GetPath()}/Materials").GetPrim()
    material = UsdShade.Material.Define(usd, f"{scope.GetPath()}/Friction_{len(scope.GetAllChildren()) + 1}")
    physics = UsdPhysics.MaterialAPI.Apply(material.GetPrim())
    physics.CreateStaticFrictionAttr(friction)
    physics.CreateDynamicFrictionAttr(friction)
    for name in ("physics:restitution", "physics:density") if own else ():
        if (attribute := own.GetPrim().GetAttribute(name)) and attribute.HasAuthoredValue():
            material.GetPrim().GetAttribute(name).Set(attribute.Get())
    if relationship and relationship.GetName().endswith(":physics") and not relationship.GetPrim().IsInstanceProxy():
        binding.SetMaterialBindingStrength(relationship, UsdShade.Tokens.fallbackStrength)
    binding.Bind(material, materialPurpose="physics")


def _rounded(values: Array) -> list[float]:
    return list((values.round(_DIGITS) + 0.0).tolist())
