"""Walks the stage once, expanding instances, and works out where each prim is and what it inherits."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import lru_cache

import numpy as np
from pxr import Usd, UsdGeom

from xrviewer.errors import SceneError
from xrviewer.shared.geometry.spatial import Array

from . import limits
from .authored import UNREADABLE, AuthoredPrim, LocalTransform, read_prims
from .stage import Stage

PARTITION = "primvars:omni:scenePartition"

Animated = Callable[[Usd.TimeCode], Array]
_Names = tuple[str, tuple[str, ...], tuple[str, ...], frozenset[str] | None]
_BINDING = "material:binding"

_SCENE_PRIMS = Usd.TraverseInstanceProxies(Usd.PrimDefaultPredicate)
_PROTOTYPE_PRIMS = Usd.TraverseInstanceProxies(Usd.PrimIsActive & Usd.PrimIsLoaded)  # Often under an `over`.


@dataclass(slots=True, eq=False)
class PlacedPrim:
    """A prim in the world. Under point instancers it has several copies, and each array has a row for each."""

    prim: Usd.Prim
    path: str
    parent: PlacedPrim | None
    matrices: Array
    """To the world at the start time, for column vectors, [copies, 4, 4]."""
    partitions: Array
    """The name of each copy's partition, or "" for none."""
    motion: Animated | None = None
    """`matrices` at any time, if they change."""
    drawn: bool = True
    """Whether its purpose and its constant visibility let it be drawn."""
    blinks: tuple[Usd.Attribute, ...] = ()
    """Animated visibility, its own and its ancestors'."""
    instancers: tuple[tuple[Usd.Prim, Array], ...] = ()
    """The point instancers that place it, the innermost first, each with its instance's number for each copy."""
    kind: str = ""
    """The name of its type."""
    schemas: tuple[str, ...] = ()
    """Its applied API schemas, whether or not USD knows them."""
    authored: tuple[str, ...] = ()
    """The names of its authored properties."""
    inherited: frozenset[str] | None = frozenset()
    """The primvars, and any `material:binding`, that it or an ancestor authors. None if that is not known."""
    answers: dict[object, bool] = field(default_factory=dict)
    """What `is_a` and `has` have found. Prims that are alike share it, since asking USD takes microseconds."""
    index: int = 0
    end: int = 0
    """Its descendants are those from `index` + 1 up to here."""

    def is_a(self, schema: type) -> bool:
        """Say whether the prim's type is a schema's, or derives from it."""
        if schema not in self.answers:
            self.answers[schema] = self.prim.IsA(schema)
        return self.answers[schema]

    def has(self, api: type) -> bool:
        """Say whether an API schema is applied to the prim."""
        if api not in self.answers:
            self.answers[api] = self.prim.HasAPI(api)
        return self.answers[api]

    def may_inherit(self, name: str) -> bool:
        """Say whether a primvar, by its full name, or a `material:binding` could reach the prim."""
        return self.inherited is None or name in self.inherited

    def is_visible(self, time: Usd.TimeCode) -> bool:
        """Say whether the prim is drawn at a time."""
        return self.drawn and not (self.blinks and any(each.Get(time) == "invisible" for each in self.blinks))

    def at(self, time: Usd.TimeCode) -> Array:
        """Return the world matrix of each copy at a time, [copies, 4, 4]."""
        return self.motion(time) if self.motion else self.matrices


def copies_of(parents: Array, children: Array) -> Array:
    """Every child matrix under every parent matrix, parent by parent."""
    copies: Array = parents @ children if len(children) == 1 else (parents[:, None] @ children).reshape(-1, 4, 4)
    return copies


def walk(stage: Stage, partition_by: str | None) -> list[PlacedPrim]:
    """Every active prim, depth first."""
    walker = _Walker(stage, partition_by)
    root = PlacedPrim(stage.usd.GetPseudoRoot(), "/", None, stage.to_world[None], np.array([""], object))
    walker.visit(Usd.PrimRange.Stage(stage.usd, _SCENE_PRIMS), root)
    if partition_by and not walker.matches:
        raise SceneError(f"No prim matches the partition pattern {partition_by!r}. Give one like '/World/envs/*'.")
    return walker.placed


class _Walker:
    """Visits a stage's prims depth first, and collects them in `placed`."""

    def __init__(self, stage: Stage, partition_by: str | None) -> None:
        self.placed: list[PlacedPrim] = []
        self.matches: dict[str, str] = {}
        self._stage = stage
        self._pattern = partition_by.rstrip("/").split("/") if partition_by else None
        self._instancers: list[Usd.Prim] = []
        self._alike: dict[_Names, tuple[*_Names, dict[object, bool]]] = {}  # Sharing these saves memory and time.

    def visit(self, prims: Iterable[Usd.Prim], root: PlacedPrim) -> None:
        """Place whole subtrees, which are given depth first, under `root`."""
        ancestors: list[PlacedPrim] = []
        expanded = "//"  # The start of the paths under the last point instancer, which has placed what it uses.
        for authored in read_prims(prims, self._stage.start):
            if authored.path.startswith(expanded):
                continue
            above = authored.path.rpartition("/")[0]
            while ancestors and ancestors[-1].path != above:
                ancestors.pop().end = len(self.placed)
            ancestors.append(placed := self._place(authored, ancestors[-1] if ancestors else root))
            if "protoIndices" in placed.authored and placed.is_a(UsdGeom.PointInstancer):
                with self._stage.tolerating(placed.path, "its instances are left out"):
                    self._expand(placed, UsdGeom.PointInstancer(placed.prim))
                expanded = f"{placed.path}/"
        for placed in ancestors:
            placed.end = len(self.placed)

    def _place(self, found: AuthoredPrim, parent: PlacedPrim) -> PlacedPrim:
        prim, path, kind, schemas, authored, transform = found
        if (alike := self._alike.get(names := (kind, schemas, authored, parent.inherited))) is None:
            alike = self._alike[names] = kind, schemas, authored, _passed_down(parent.inherited, authored), {}
        placed = PlacedPrim(
            prim, path, parent, parent.matrices, parent.partitions, parent.motion, parent.drawn, parent.blinks,
            parent.instancers, *alike, len(self.placed),
        )  # fmt: skip
        self.placed.append(placed)
        if transform is UNREADABLE:
            self._stage.warn(path, "one of its xformOps has an unknown name or the wrong type")
        if transform:
            self._move(placed, parent, transform)
        if "purpose" in authored:
            placed.drawn &= self._stage.get(prim, "purpose", "default") in ("default", "render")
        if "visibility" in authored:
            if self._stage.varies(attribute := prim.GetAttribute("visibility")):
                placed.blinks += (attribute,)
            else:
                placed.drawn &= attribute.Get(self._stage.start) != "invisible"
        name = self._stage.get(prim, PARTITION) if PARTITION in authored else self._matched(placed)
        if isinstance(name, str):
            placed.partitions = np.full(len(placed.matrices), name, object)
        return placed

    def _matched(self, placed: PlacedPrim) -> str | None:
        """The partition that the pattern gives this prim: its name or, if that is taken, its path."""
        if self._pattern is None:
            return None
        parts = placed.path.split("/")
        if len(parts) != len(self._pattern) or not all(map(fnmatchcase, parts, self._pattern)):
            return None
        return parts[-1] if self.matches.setdefault(parts[-1], placed.path) == placed.path else placed.path

    def _move(self, placed: PlacedPrim, parent: PlacedPrim, transform: LocalTransform) -> None:
        local, resets, varies = transform
        base = np.broadcast_to(self._stage.to_world, parent.matrices.shape) if resets else parent.matrices
        above = None if resets else parent.motion
        placed.matrices, placed.motion = base @ local, None
        if not (varies or above):
            return
        xformable = UsdGeom.Xformable(placed.prim)
        for op in xformable.GetOrderedXformOps() if varies else ():
            self._stage.varies(op.GetAttr())

        def motion(time: Usd.TimeCode) -> Array:
            now = np.array(xformable.GetLocalTransformation(time)).T if varies else local
            matrices: Array = (above(time) if above else base) @ now
            return matrices

        placed.motion = lru_cache(maxsize=1)(motion)

    def _expand(self, placed: PlacedPrim, instancer: UsdGeom.PointInstancer) -> None:
        stage, prim = self._stage, placed.prim
        if prim in self._instancers:
            stage.warn(placed.path, "it instances itself, so the inner copies are left out")
            return
        which = np.array(stage.get(prim, "protoIndices", []), int)
        limits.check(len(which) * len(placed.matrices), limits.INSTANCES, "instances", placed.path)
        targets = instancer.GetPrototypesRel().GetForwardedTargets()
        names = ("positions", "orientations", "orientationsf", "scales", "invisibleIds", "protoIndices")
        varies = sum(stage.varies(prim.GetAttribute(name)) for name in names) > 0

        @lru_cache(maxsize=1)
        def transforms(time: Usd.TimeCode) -> Array:
            """Return each instance's matrix, which is zero if it is masked."""
            found = instancer.ComputeInstanceTransformsAtTime(
                time, time, instancer.ExcludeProtoXform, instancer.IgnoreMask
            )
            matrices = np.zeros((len(which), 4, 4))
            matrices[: len(found)] = np.array(found).reshape(-1, 4, 4)[: len(which)].transpose(0, 2, 1)
            if len(mask := np.array(instancer.ComputeMaskAtTime(time), bool)) == len(which):
                matrices[~mask] = 0
            return matrices

        shown = transforms(stage.start)[:, 3, 3] != 0
        is_broken = not shown.any() and all(instancer.ComputeMaskAtTime(stage.start))
        if len(which) and (is_broken or not 0 <= which.min() <= which.max() < len(targets)):
            stage.warn(placed.path, "its positions or prototype indices are bad, so its instances are left out")
        self._instancers.append(prim)
        for number, target in enumerate(targets):
            chosen = np.flatnonzero((which == number) & (shown | varies))
            if not (prototype := stage.usd.GetPrimAtPath(target)):
                stage.warn(placed.path, f"its prototype {target} does not exist")
            elif len(chosen):
                first, copies = len(self.placed), self._copies(placed, chosen, len(which), transforms, varies)
                self.visit(_subtree(prototype), copies)
                self.placed[first].parent = placed
        self._instancers.pop()

    def _copies(self, placed: PlacedPrim, chosen: Array, count: int, transforms: Animated, varies: bool) -> PlacedPrim:
        """The instancer as one prototype sees it: a parent with a copy for each of the `chosen` instances."""

        def motion(time: Usd.TimeCode) -> Array:
            return copies_of(placed.at(time), transforms(time if varies else self._stage.start)[chosen])

        numbers = np.tile(chosen, len(placed.matrices))
        outer = ((prim, np.repeat(theirs, len(chosen))) for prim, theirs in placed.instancers)
        primvar = UsdGeom.Primvar(placed.prim.GetAttribute(PARTITION))
        names = primvar.ComputeFlattened(self._stage.start) if primvar else None
        if names is not None and not isinstance(names, str) and len(names) == count:
            partitions = np.array(list(names), object)[numbers]
        else:
            partitions = np.repeat(placed.partitions, len(chosen))
        return replace(
            placed,
            matrices=motion(self._stage.start),
            motion=lru_cache(maxsize=1)(motion) if varies or placed.motion else None,
            partitions=partitions,
            instancers=((placed.prim, numbers), *outer),
            inherited=None,  # A prototype's own ancestors are not walked.
        )


def _subtree(prototype: Usd.Prim) -> Iterator[Usd.Prim]:
    """Yield a point instancer's prototype, whatever its specifier, and then its descendants."""
    predicate = _SCENE_PRIMS if prototype.IsDefined() else _PROTOTYPE_PRIMS
    yield prototype
    for child in prototype.GetFilteredChildren(predicate):
        yield from Usd.PrimRange(child, predicate)


def _passed_down(inherited: frozenset[str] | None, authored: tuple[str, ...]) -> frozenset[str] | None:
    names = (_BINDING if name.startswith(_BINDING) else name for name in authored)
    return None if inherited is None else inherited.union(n for n in names if n.startswith(("primvars:", _BINDING)))
