"""A prim's properties, as text for a panel."""

from __future__ import annotations

from pxr import Gf, Sdf, Usd

from .stage import Stage

_LONGEST = 200


def find_prim(stage: Stage, path: str) -> Usd.Prim | None:
    """A body that a point instancer copies has its copy's number after its path."""
    path = path.partition("[")[0]
    prim = stage.usd.GetPrimAtPath(path) if path.startswith("/") and Sdf.Path.IsValidPathString(path) else None
    return prim or None


def properties(stage: Stage, prim: Usd.Prim) -> list[tuple[str, str]]:
    rows = [("type", prim.GetTypeName() or "none")]
    if schemas := prim.GetPrimTypeInfo().GetAppliedAPISchemas():
        rows.append(("schemas", ", ".join(schemas)))
    for each in prim.GetAuthoredProperties():
        if isinstance(each, Usd.Relationship):
            text = ", ".join(map(str, each.GetTargets()))
        else:
            value = each.Get(stage.start)
            text = f"{len(value):,} values" if each.GetTypeName().isArray and len(value or ()) > 4 else _text(value)
        rows.append((each.GetName(), text[:_LONGEST]))
    return rows


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, Gf.Quatf | Gf.Quatd):
        return _text((value.real, *value.imaginary))
    if hasattr(value, "__len__") and not isinstance(value, str):
        return "(" + ", ".join(map(_text, value)) + ")"  # type: ignore[call-overload]
    return "" if value is None else str(value)
