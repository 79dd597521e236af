"""Reads each drawable prim into a surface, its copies and its materials."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from pxr import Usd, UsdGeom, UsdShade, Vt

from xrviewer.shared.geometry.polygons import smooth_normals
from xrviewer.shared.geometry.spatial import Array

from . import limits
from .curves import read_curves, read_widths
from .deformation import Deformations
from .materials import RGB_INPUTS, Appearance, Materials
from .meshes import Meshes
from .solids import SIZES, SOLIDS, Solid, unit_surface
from .stage import BadPrim, Stage
from .surface import Primvar, Surface, finite_points
from .walk import Animated, PlacedPrim, copies_of

_UNPAINTED = 0.5
_RGB, _A = slice(0, 3), slice(3, 4)
_UNBOUND = Appearance()
_COLOUR = "primvars:displayColor"
_COLOUR_ALONE, _OPAQUE = frozenset({_COLOUR}), np.float32(1).tobytes()
_ONCE = np.eye(4)[None]


class Paint(NamedTuple):
    """The material and the RGBA tint of a gprim or of some of its faces: one of each, or one for each drawn copy."""

    materials: Array | int
    tints: Array


@dataclass(slots=True, eq=False)
class Gprim:
    """One drawable prim, with its surface, its material and the places where it is drawn."""

    placed: PlacedPrim
    surface: Surface
    paint: Paint
    stamps: Array
    """Where the surface is drawn in the prim's space, [n, 4, 4]. Only Points have more than one."""
    moving_stamps: Animated | None = None
    moving_points: Animated | None = None
    subsets: list[tuple[Array, Paint]] = field(default_factory=list)
    """Faces that have a material of their own."""
    matrices: Array = field(init=False)
    """The world matrix of each drawn copy at the start time, [n, 4, 4]."""

    def __post_init__(self) -> None:
        self.matrices = copies_of(self.placed.matrices, self.stamps)

    @property
    def is_animated(self) -> bool:
        """Whether its transform or its visibility changes with time."""
        return bool(self.placed.motion or self.placed.blinks or self.moving_stamps)

    def matrices_at(self, time: Usd.TimeCode) -> Array:
        """Return `matrices` at a time. They are zero while the prim is invisible."""
        stamps = self.moving_stamps(time) if self.moving_stamps else self.stamps
        return copies_of(self.placed.at(time), stamps) * self.placed.is_visible(time)


class Gprims:
    """Every drawable prim of a stage. One that cannot be read becomes a warning."""

    def __init__(self, stage: Stage, placed: list[PlacedPrim]) -> None:
        self.materials = Materials(stage)
        self.meshes = Meshes(stage)
        self.drawn: list[Gprim] = []
        self.count = 0
        """How many gprims are visible at the start, with instances expanded, even if they cannot be drawn."""
        self._stage = stage
        self._deformations = Deformations(stage, placed)
        self._instanced: dict[tuple[Usd.Prim, Appearance], Surface] = {}
        self._solids: dict[tuple[object, ...], tuple[Surface, Array]] = {}
        instances = 0
        for each in placed:
            if each.drawn and each.is_a(UsdGeom.Gprim):
                self.count += (
                    int(np.count_nonzero(each.matrices[:, 3, 3])) if each.instancers else 1
                ) * each.is_visible(stage.start)
                with stage.tolerating(each.path, "it is not drawn"):
                    self.drawn.append(self._read(each))
                    instances += len(self.drawn[-1].matrices)
                limits.check(instances, limits.INSTANCES, "instances", each.path)

    def _read(self, placed: PlacedPrim) -> Gprim:
        prim, kind = placed.prim, placed.kind
        look = self.materials.bound_to(prim) if placed.may_inherit("material:binding") else _UNBOUND
        plain = self._plain_paint(placed) if look is _UNBOUND else None
        paint, varying = (plain, {}) if plain else self._paint(placed, look, can_vary=kind not in SOLIDS)
        if kind in SOLIDS:
            surface, stamps = self._solid(placed)
            return Gprim(placed, surface, paint, stamps)
        if kind == "Mesh":
            return self._mesh(placed, look, paint, varying)
        if kind == "Points":
            return self._points(placed, paint, varying.get("colours"))
        if prim.IsA(UsdGeom.Curves):
            return Gprim(placed, read_curves(self._stage, prim, varying.get("colours")), paint, _ONCE)
        raise BadPrim(f"a {kind} is not supported")

    def _solid(self, placed: PlacedPrim) -> tuple[Surface, Array]:
        """Read an analytic shape's surface and stamp, unless one of the same type and sizes has been read."""
        sizes = [(name, str(self._stage.get(placed.prim, name))) for name in placed.authored if name in SIZES]
        if (key := (placed.kind, *sizes)) not in self._solids:
            solid = Solid.read(self._stage, placed.prim)
            self._solids[key] = solid.surface, solid.matrix[None]
        return self._solids[key]

    def _plain_paint(self, placed: PlacedPrim) -> Paint | None:
        """Return the paint of an unbound prim if all that it inherits is its own single display colour, as is usual."""
        if placed.inherited == _COLOUR_ALONE and _COLOUR in placed.authored:
            value = self._stage.get(placed.prim, _COLOUR)
            if isinstance(value, Vt.Vec3fArray) and len(value) == 1:
                return Paint(0, np.frombuffer(bytes(value) + _OPAQUE, np.float32)[None])
        return None

    def _paint(self, placed: PlacedPrim, look: Appearance, *, can_vary: bool) -> tuple[Paint, dict[str, Primvar]]:
        """Feed a material the primvars that it reads. Return also the colours and opacities that vary over the prim."""
        varying, tints = {}, np.ones((len(placed.matrices) if placed.instancers else 1, 4), np.float32)
        tints[:, :3] = _UNPAINTED if look.colour_primvar else 1
        for name, primvar, columns in (("colours", look.colour_primvar, _RGB), ("opacities", look.opacity_primvar, _A)):
            components = columns.stop - columns.start
            if (values := self._per_instance(placed, primvar, components)) is not None:
                tints[:, columns] = values
            elif (own := self._primvar(placed, primvar, components)) and len(own.values) > 1 and can_vary:
                varying[name], tints[:, columns] = own, 1
            elif own:
                tints[:, columns] = own.values[0]
        inputs = {}
        for slot, primvar in look.other_primvars:
            components = 3 if slot in RGB_INPUTS else 1
            if (values := self._per_instance(placed, primvar, components)) is not None:
                inputs[slot] = values
            elif own := self._primvar(placed, primvar, components):
                inputs[slot] = np.broadcast_to(own.values.mean(axis=0), (len(tints), components))
        return Paint(self.materials.vary(look.material, inputs) if inputs else look.material, tints), varying

    def _per_instance(self, placed: PlacedPrim, name: str | None, components: int) -> Array | None:
        """Return a primvar's value for each copy of a prim, from the innermost point instancer that has it."""
        for instancer, numbers in placed.instancers if name else ():
            primvar = Primvar.read(self._stage, UsdGeom.PrimvarsAPI(instancer).GetPrimvar(name), components)
            if primvar and len(primvar.values) > numbers.max():
                return np.asarray(primvar.values[numbers])
            if primvar and len(primvar.values) > 1:
                self._stage.warn(instancer.GetPath(), f"its primvars:{name} has too few values, so it is ignored")
            elif primvar and not self._primvar(placed, name, components):
                return np.repeat(primvar.values, len(numbers), axis=0)
        return None

    def _primvar(self, placed: PlacedPrim, name: str | None, components: int) -> Primvar | None:
        if not (name and placed.may_inherit(f"primvars:{name.removeprefix('primvars:')}")):
            return None
        return Primvar.read(self._stage, UsdGeom.PrimvarsAPI(placed.prim).FindPrimvarWithInheritance(name), components)

    def _mesh(self, placed: PlacedPrim, look: Appearance, paint: Paint, varying: dict[str, Primvar]) -> Gprim:
        prim = placed.prim
        subsets = [
            (np.array(self._stage.get(subset.GetPrim(), "indices", []), int), self.materials.bound_to(subset.GetPrim()))
            for subset in UsdGeom.Subset.GetAllGeomSubsets(UsdGeom.Imageable(prim))
            if subset.GetElementTypeAttr().Get() == "face" and _binds_a_material(subset.GetPrim())
        ]
        uv_name = next((each.uv_name for each in (look, *(look for _, look in subsets)) if each.uv_name), None)
        moving = self._deformations.of(prim)
        original = (prim.GetPrimInPrototype(), Appearance(0, uv_name, look.colour_primvar, look.opacity_primvar))
        surface = None if moving else self._instanced.get(original)
        if surface is None:
            surface = self.meshes.read(prim, uv_name, varying, share=not moving)
            if moving:
                surface.extent = moving(self._stage.start)
                surface.vertices[:, :6] = deformed(surface, surface.extent)
            elif prim.IsInstanceProxy():
                self._instanced[original] = surface
        painted = [(faces, self._paint(placed, each, can_vary=False)[0]) for faces, each in subsets]
        return Gprim(placed, surface, paint, _ONCE, moving_points=moving, subsets=painted)

    def _points(self, placed: PlacedPrim, paint: Paint, colours: Primvar | None) -> Gprim:
        attribute = placed.prim.GetAttribute("points")
        count = len(finite_points(attribute.Get(self._stage.start)))
        limits.check(count * len(placed.matrices), limits.INSTANCES, "instances", placed.path)
        radii = np.resize(read_widths(self._stage, placed.prim).values, count) / 2

        def stamps(time: Usd.TimeCode) -> Array:
            centres = np.nan_to_num(np.array(attribute.Get(time) or []).reshape(-1, 3)[:count])
            matrices: Array = np.eye(4) * radii[:, None, None]
            matrices[: len(centres), :3, 3], matrices[:, 3, 3] = centres, 1
            matrices[len(centres) :] = 0
            return matrices

        copies = len(placed.matrices)
        materials, tints = np.broadcast_to(paint.materials, copies), np.broadcast_to(paint.tints, (copies, 4))
        paint = Paint(np.repeat(materials, count), np.repeat(tints, count, axis=0))
        if colours and len(colours.values) == count:
            paint.tints[:, _RGB] = np.tile(colours.values, (copies, 1))
        surface = unit_surface("Point", (24 if count < 1000 else 4,))
        moving = stamps if self._stage.varies(attribute) else None
        return Gprim(placed, surface, paint, stamps(self._stage.start), moving)


def _binds_a_material(prim: Usd.Prim) -> bool:
    return any(name.startswith(UsdShade.Tokens.materialBinding) for name in prim.GetAuthoredPropertyNames())


def deformed(surface: Surface, points: Array) -> Array:
    """Each vertex's position and normal, [n, 6], when the mesh's points are `points`."""
    assert surface.point_index is not None
    is_flat = not surface.vertices[:, 3:6].any()
    normals = np.zeros_like(points) if is_flat else smooth_normals(points, surface.point_index[surface.triangles])
    return np.hstack([points, normals]).astype(np.float32)[surface.point_index]
