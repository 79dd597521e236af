"""Writes a review as a small USD layer over the scene that it is of. docs/review.md describes its prims."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict
from pxr import Gf, Sdf, Usd, UsdGeom

from xrviewer.shared.files import write_whole
from xrviewer.shared.protocol.commands import Rejected
from xrviewer.shared.protocol.review import Anchor, Edit, Move, Note, Point, Review, SavedPose
from xrviewer.source.importers.loaded_scene import LoadedScene
from xrviewer.source.importers.usd.override_layer import OverrideLayer
from xrviewer.source.importers.usd.review import POSE_ATTRIBUTES, ROOT
from xrviewer.source.importers.usd.stage import Stage, quiet

from .stage_edits import SceneEdits, author_edits

_T = TypeVar("_T")
_TYPES = Sdf.ValueTypeNames


class Readings(Struct, frozen=True, array_like=True):
    """Where a display shows a review's annotations, in the world. It has None for one whose prim is gone."""

    measurements: tuple[tuple[Point, Point] | None, ...]
    notes: tuple[Point | None, ...]


def write_review_layer(file: Path, edits: SceneEdits, review: Review, readings: Readings) -> None:
    """Write a layer, and the pictures of its notes in a folder beside it. Raises `Rejected` or OSError."""
    if file.suffix.lower() not in (".usda", ".usd"):
        raise Rejected(f"A review is saved as USD text. Give a name that ends in .usda, not {file.name}.")
    if not file.parent.is_dir():
        raise Rejected(f"The folder {file.parent} does not exist. Choose another place.")
    document = edits.authored.document
    with quiet():
        layer = _over_stage(document, edits, file) if isinstance(document, Stage) else _over_robot(edits.authored, file)
        to_stage = np.linalg.inv(document.to_world) if isinstance(document, Stage) else np.eye(4)
        earlier = document.usd if isinstance(document, Stage) else None
        prims = _ReviewPrims(layer, earlier, to_stage)
        for prim, edit, _ in prims.each("Edits", "Edit", () if earlier else review.edits, ()):
            _write_edit(prim, edit)
        for prim, measurement, ends in prims.each(
            "Measurements", "Measurement", review.measurements, readings.measurements
        ):
            _write_anchor(prim, "a:", measurement.a)
            _write_anchor(prim, "b:", measurement.b)
            if ends:
                points = [prims.in_stage(end) for end in ends]
                _set(prim, "distance", _TYPES.Double, round((points[1] - points[0]).GetLength(), 7))
                _set(prim, "ends", _TYPES.Point3dArray, points)
        for prim, note, place in prims.each("Notes", "Note", review.notes, readings.notes):
            _write_note(prim, note, file)
            if place:
                prim.typeName = "Xform"
                _set(prim, "xformOp:translate", _TYPES.Double3, prims.in_stage(place))
                _set(prim, "xformOpOrder", _TYPES.TokenArray, ["xformOp:translate"], Sdf.VariabilityUniform)
        for prim, pose, _ in prims.each("Poses", "Pose", review.poses, ()):
            _write_pose(prim, pose)
    write_whole(file, layer.ExportToString().encode())


class _ReviewPrims:
    """The maker of a layer's review prims. Those that the stage beneath has from an earlier review are switched off."""

    def __init__(self, layer: Sdf.Layer, earlier: Usd.Stage | None, to_stage: Any) -> None:
        self._layer, self._earlier, self._to_stage = layer, earlier, to_stage

    def each(
        self, scope: str, stem: str, items: Sequence[_T], readings: Sequence[Any]
    ) -> Iterator[tuple[Sdf.PrimSpec, _T, Any]]:
        """Yield a new prim for each item, with the item and its reading."""
        parent = self._earlier and self._earlier.GetPrimAtPath(f"{ROOT}/{scope}")
        for prim in parent.GetChildren() if parent else ():
            Sdf.CreatePrimInLayer(self._layer, prim.GetPath()).active = False
        first = len(parent.GetAllChildren()) + 1 if parent else 1
        for number, item in enumerate(items):
            reading = readings[number] if len(readings) == len(items) else None
            yield _scope(self._layer, f"{ROOT}/{scope}/{stem}_{first + number}"), item, reading

    def in_stage(self, point: Point) -> Gf.Vec3d:
        """Return a point of the world in the stage's units and axes."""
        return Gf.Vec3d(*(self._to_stage[:3] @ (*point, 1)).round(7) + 0.0)


def _over_stage(stage: Stage, edits: SceneEdits, file: Path) -> Sdf.Layer:
    overrides = OverrideLayer(stage)
    layer, root = overrides.layer, stage.usd.GetRootLayer().pseudoRoot
    for key in set(root.ListInfoKeys()) - {"subLayers", "subLayerOffsets", "documentation", "comment"}:
        layer.pseudoRoot.SetInfo(key, root.GetInfo(key))  # USD takes these from the root layer alone.
    author_edits(stage, overrides, edits)
    if layer.subLayerPaths:
        layer.subLayerPaths[0] = _relative(stage.path, file)
    return layer


def _over_robot(loaded: LoadedScene, file: Path) -> Sdf.Layer:
    layer = Sdf.Layer.CreateAnonymous(".usda")
    layer.pseudoRoot.SetInfo(UsdGeom.Tokens.upAxis, "Z")
    layer.pseudoRoot.SetInfo(UsdGeom.Tokens.metersPerUnit, 1.0)
    root = _scope(layer, ROOT)
    _set(root, "robotFile", _TYPES.Asset, _relative(loaded.document.path, file))
    _set(root, "makeDynamic", _TYPES.Bool, bool(loaded.scene.options.make_dynamic))
    return layer


def _relative(target: Path, layer: Path) -> str:
    try:
        path = Path(os.path.relpath(target, layer.parent)).as_posix()
    except ValueError:  # On Windows no relative path leads to another drive.
        return target.as_posix()
    return path if path.startswith("../") else f"./{path}"


def _scope(layer: Sdf.Layer, path: str) -> Sdf.PrimSpec:
    prim = above = Sdf.CreatePrimInLayer(layer, path)
    while above:
        above.specifier, above.typeName, above = Sdf.SpecifierDef, "Scope", above.nameParent
    return prim


def _set(prim: Sdf.PrimSpec, name: str, kind: Any, value: Any, variability: Any = Sdf.VariabilityVarying) -> None:
    if value is not None:
        Sdf.AttributeSpec(prim, name, kind, variability, declaresCustom=not name.startswith("xformOp")).default = value


def _write_pose_row(prim: Sdf.PrimSpec, prefix: str, row: Sequence[float]) -> None:
    rounded = (np.round(row, 9) + 0.0).tolist()
    _set(prim, f"{prefix}position", _TYPES.Double3, Gf.Vec3d(*rounded[:3]))
    _set(prim, f"{prefix}orientation", _TYPES.Double4, Gf.Vec4d(*rounded[3:]))


def _write_anchor(prim: Sdf.PrimSpec, prefix: str, anchor: Anchor) -> None:
    _set(prim, f"{prefix}prim", _TYPES.String, anchor.path)
    _set(prim, f"{prefix}point", _TYPES.Double3, anchor.point and Gf.Vec3d(*np.round(anchor.point, 9) + 0.0))
    _set(prim, f"{prefix}copy", _TYPES.Int, anchor.copy or None)


def _write_edit(prim: Sdf.PrimSpec, edit: Edit) -> None:
    values = asdict(edit)
    _set(prim, "prim", _TYPES.String, values.pop("path"))
    if isinstance(edit, Move):
        _write_pose_row(prim, "", values.pop("pose"))
    for name, value in values.items():
        _set(prim, name, _TYPES.Double, value)


def _write_note(prim: Sdf.PrimSpec, note: Note, file: Path) -> None:
    _set(prim, "text", _TYPES.String, note.text)
    _write_anchor(prim, "anchor:", note.anchor)
    _write_pose_row(prim, "view:", note.head)
    _set(prim, "view:partition", _TYPES.String, note.partition)
    for name, value in {"view:floor": note.floor, "view:scale": note.scale, "time": note.time}.items():
        _set(prim, name, _TYPES.Double, round(value, 6))
    if note.picture:  # It is named by its contents, so it replaces no other file.
        picture = file.with_name(f"{file.stem}-pictures") / f"{hashlib.sha256(note.picture).hexdigest()[:12]}.jpg"
        picture.parent.mkdir(exist_ok=True)
        write_whole(picture, note.picture)
        _set(prim, "picture", _TYPES.Asset, _relative(picture, file))


def _write_pose(prim: Sdf.PrimSpec, pose: SavedPose) -> None:
    _set(prim, "name", _TYPES.String, pose.name)
    for field, attribute in POSE_ATTRIBUTES.items():
        kind = _TYPES.IntArray if field == "settled" else _TYPES.FloatArray
        if values := getattr(pose, field):
            _set(prim, attribute, kind, kind.type.pythonClass(values))
