"""Opens a USD stage, and keeps its units, its time range and its warnings."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from pxr import Sdf, Tf, Usd, UsdGeom, UsdPhysics, UsdUtils

from xrviewer.errors import SceneError
from xrviewer.scenes import locate
from xrviewer.shared.geometry.spatial import TO_Z_UP, Array, Pose
from xrviewer.shared.protocol.options import SceneOptions

from . import limits
from .layers import encoding_fault_behind, explain, open_stage
from .properties import properties

_USUAL_RATE = 24.0  # USD's fallback for time codes per second.
_LARGEST_AMOUNT = 1e18  # The solvers square their numbers in single precision.


class BadPrim(Exception):
    """One prim cannot be used. The message says why, as part of a warning."""


_FAULTS = BadPrim, TypeError, ValueError, IndexError, AttributeError, Tf.ErrorException


class Stage:
    """An open USD stage with its variants chosen. It is the scene's `SceneDocument`."""

    def __init__(self, options: SceneOptions) -> None:
        self.path = locate(options.scene)
        self.usd = open_stage(self.path)
        self._warnings: dict[str, dict[str, None]] = {}
        """Each warning's text, with its prims if it is one for many."""
        for variant in options.variants:
            _choose_variant(self.usd, variant)
        for error in self.usd.GetCompositionErrors():
            if fault := encoding_fault_behind(error):
                self.omit(error.rootSite.path, fault)
            else:
                self.warn(error.rootSite.path, explain(error))
        limits.check_native_instances(self.usd)

        self.up_axis: str = UsdGeom.GetStageUpAxis(self.usd)
        self.metres: float = UsdGeom.GetStageMetersPerUnit(self.usd)
        self.kilograms: float = UsdPhysics.GetStageKilogramsPerUnit(self.usd)
        if not (0 < self.metres < np.inf and 0 < self.kilograms < np.inf):
            raise SceneError(f"{self.path}: metersPerUnit and kilogramsPerUnit must be positive. Correct its header.")
        self.rotation: Array = upright("Y" if self.up_axis == "Y" else "Z")
        self.to_world: Array = self.rotation @ np.diag([self.metres] * 3 + [1.0])
        self.mjc_angle = math.radians(1)
        """The unit of the angles in MuJoCo's attributes, which the physics scene may change [rad]."""

        self._bad_rates = [layer for layer in self.usd.GetUsedLayers() if not 0 < layer.timeCodesPerSecond < np.inf]
        self.rate: float = rate if 0 < (rate := self.usd.GetTimeCodesPerSecond()) < np.inf else _USUAL_RATE
        """Time codes per second."""
        for layer in self._bad_rates:
            is_root = layer == self.usd.GetRootLayer()
            outcome = f"{self.rate:g} is used" if is_root else "its animation does not play"
            self.warn(layer.identifier, f"its timeCodesPerSecond is {layer.timeCodesPerSecond:g}, so {outcome}")
        span = self.usd.GetStartTimeCode(), self.usd.GetEndTimeCode()
        if not (is_finite := math.isfinite(sum(span))):
            self.warn(self.path, "its startTimeCode or endTimeCode is not finite, so the animation sets the range")
        self._has_range = self.usd.HasAuthoredTimeCodeRange() and is_finite
        self.span = span if self._has_range else None
        """The time codes that play, once every animated attribute has been through `varies`."""
        self.start = Usd.TimeCode(self.span[0]) if self.span else Usd.TimeCode.EarliestTime()

    @property
    def warnings(self) -> list[str]:
        """The warnings so far, each once, in the order found."""
        return [_counted(text, prims) if prims else text for text, prims in self._warnings.items()]

    def warnings_since(self, count: int) -> list[str]:
        """Return the warnings after the first `count`."""
        return self.warnings[count:] if len(self._warnings) > count else []

    def properties(self, path: str) -> list[tuple[str, str]] | None:
        """Return a prim's properties as text, with its type first, or None if there is no such prim."""
        return properties(self.usd, path, self.start)

    def warn(self, where: object, what: str) -> None:
        """Record a warning about a prim."""
        self._warnings[f"{where}: {what}"] = {}

    def note(self, warnings: list[str]) -> None:
        """Record warnings that name their own subjects."""
        self._warnings |= {text: {} for text in warnings}

    def omit(self, where: object, what: str) -> None:
        """Record that something on a prim is not honoured. All the prims with the same `what` share one warning."""
        self._warnings.setdefault(what, {})[str(where)] = None

    def tolerating(self, where: object, consequence: str) -> _Tolerating:
        """Turn a fault of one prim into a warning, so that the rest of the stage is still read."""
        return _Tolerating(self, where, consequence)

    def get(self, prim: Usd.Prim, name: str, default: Any = None) -> Any:
        """Return an attribute's value at the start time, or `default` if it has none."""
        value = prim.GetAttribute(name).Get(self.start)
        return default if value is None else value

    def amount(self, prim: Usd.Prim, name: str, default: float = 0.0) -> float:
        """Return a physical quantity that is neither negative nor endless. Warn of any other, and return `default`."""
        value = self.get(prim, name, default)
        if isinstance(value, int | float) and 0 <= value < _LARGEST_AMOUNT:
            return float(value)
        shown = f"{value:g}" if isinstance(value, float) else value
        self.omit(prim.GetPath(), f"its {name} of {shown} is out of range, so it is ignored")
        return default

    def varies(self, attribute: Usd.Attribute) -> bool:
        """Say whether an attribute is animated. If the stage has no time range, widen `span` to cover it."""
        if not (attribute and attribute.ValueMightBeTimeVarying()):
            return False
        # USD scales a layer's times by its rate, and never returns from listing those that this makes endless.
        stack = attribute.GetPropertyStackWithLayerOffsets(self.start) if self._bad_rates else ()
        if not all(0 < offset.scale < np.inf for _, offset in stack):
            return False
        if not self._has_range and (times := [*attribute.GetTimeSamples(), *(self.span or ())]):
            self.span = (min(times), max(times))
        return True


@dataclass(slots=True)
class _Tolerating:
    """The context of `Stage.tolerating`. Every prim enters one, and a generator would take several times as long."""

    stage: Stage
    where: object
    consequence: str

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if not isinstance(error, _FAULTS):
            return False
        cause = error if isinstance(error, BadPrim) else "an attribute has the wrong type or size"
        self.stage.warn(self.where, f"{cause}, so {self.consequence}")
        return True


def _counted(what: str, prims: dict[str, None]) -> str:
    return f"{next(iter(prims))}: {what} ({len(prims):,} prim{'s' * (len(prims) > 1)})"


def upright(up_axis: str) -> Array:
    """Return the rotation that takes "X", "Y" or "Z" to the world's Z, [4, 4], with exact zeros and ones."""
    return Pose(orientation=TO_Z_UP[up_axis]).matrix.round() + 0.0  # Adding clears -0.0.


@contextmanager
def quiet() -> Iterator[None]:
    """Keeps USD's own diagnostics off the terminal. Those that matter become warnings that name the prim."""
    delegate = UsdUtils.CoalescingDiagnosticDelegate()
    try:
        yield
    finally:
        delegate.TakeUncoalescedDiagnostics()


def _choose_variant(stage: Usd.Stage, option: str) -> None:
    """Select a variant in the session layer, which lives in memory."""
    match = re.fullmatch(r"(?:(/[^:]*):)?([^=]+)=(.+)", option)
    if not match:
        raise SceneError(f"The variant {option!r} is not of the form SET=VALUE.")
    where, name, value = match.groups()
    prims = [prim for prim in stage.Traverse() if prim.HasVariantSets() and where in (None, str(prim.GetPath()))]
    owners = {prim.GetPath(): prim.GetVariantSet(name) for prim in prims if prim.GetVariantSets().HasVariantSet(name)}
    if not owners:
        known = sorted({known for prim in prims for known in prim.GetVariantSets().GetNames()})
        raise SceneError(f"The stage has no variant set {name!r}. It has: {', '.join(known) or 'none'}.")
    paths = [path for path, variants in owners.items() if variants.HasAuthoredVariant(value)]
    if not paths:
        known = sorted({known for variants in owners.values() for known in variants.GetVariantNames()})
        raise SceneError(f"The variant set {name!r} has no variant {value!r}. It has: {', '.join(known)}.")
    with Sdf.ChangeBlock():
        for path in paths:
            Sdf.CreatePrimInLayer(stage.GetSessionLayer(), path).variantSelections[name] = value
