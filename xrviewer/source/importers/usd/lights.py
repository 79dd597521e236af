"""UsdLux lights, brought to one exposure.

Authoring tools disagree about intensity by a factor of thousands, so only the balance between a stage's lights is
kept. One gain, the same for every partition, brings the light on the content into a comfortable range.
"""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace
from pxr import Usd, UsdLux

from xrviewer.shared.geometry.spatial import Array, Vector, unit, vector
from xrviewer.shared.protocol.scene import SHARED, Light, LightKind, Sky
from xrviewer.source.importers import skies

from .frames import rigid_part, usable
from .images import BadImage, read_image
from .stage import Stage, upright
from .walk import PlacedPrim

_COMFORTABLE = (0.7, 1.2)
_FILL = (vector(0.15, 0.15, 0.15), vector(0.27, 0.27, 0.27), vector(0.22, 0.22, 0.22))
"""Stands in for bounced light where a stage has lights but no dome."""


@dataclass(frozen=True, eq=False)
class Illumination:
    """A stage's lights and its sky for each partition, after one gain has set their exposure."""

    lights: list[Light]
    skies: dict[int, Sky]
    level: float | None
    """The light on the content in the stage's own units, before the gain. None if it has none, and gets daylight."""
    exposures: dict[PlacedPrim, float]
    """The authored exposure of each light prim [stops]."""


def read_lights(
    stage: Stage, placed: list[PlacedPrim], partitions: dict[str, int], places: dict[int, Array]
) -> Illumination:
    """Read a stage's lights. `places` holds sample points of each partition's geometry, where the light is measured."""
    lights: list[Light] = []
    domes: defaultdict[int, list[Array]] = defaultdict(list)
    exposures: dict[PlacedPrim, float] = {}
    for each in placed:
        if each.kind.endswith(("Light", "Light_1")) and each.is_visible(stage.start):
            for matrix, name in zip(each.matrices, each.partitions, strict=True):
                with stage.tolerating(each.path, "it gives no light"):
                    if each.kind.startswith("Dome"):
                        image = _dome(stage, each.prim, usable(matrix))
                        domes[partitions[name]].append(image)
                    else:
                        light = _light(stage, each.prim, usable(matrix), partitions[name])
                        lights.append(replace(light, path=each.path))
                    exposures[each] = float(_input(stage, each.prim, "exposure", 0))
    lights = [light for light in lights if light.colour.any()]
    radiances = {partition: _add_up(images) for partition, images in domes.items()}
    if not lights and not any(radiance.any() for radiance in radiances.values()):
        return Illumination([skies.SUN], {SHARED: skies.daylight()}, None, {})

    levels = [_level(lights, radiances, partition, some) for partition, some in places.items()]
    level = float(np.median([level for level in levels if level > 0] or [1.0]))
    gain = min(max(level, _COMFORTABLE[0]), _COMFORTABLE[1]) / level
    by_partition = {partition: skies.sky(radiance * gain) for partition, radiance in radiances.items()}
    by_partition.setdefault(SHARED, skies.sky(skies.gradient(64, *_FILL)))
    lights = [replace(light, colour=light.colour * gain) for light in lights]
    return Illumination(lights, by_partition, level, exposures)


def _input(stage: Stage, prim: Usd.Prim, name: str, default: Any = None) -> Any:
    """Read a light's input. Files from before 2021 have no `inputs:` prefix."""
    is_old = prim.GetAttribute(name) and not prim.GetAttribute(f"inputs:{name}").HasAuthoredValue()
    return stage.get(prim, name if is_old else f"inputs:{name}", default)


def _radiance(stage: Stage, prim: Usd.Prim) -> Vector:
    colour = vector(*_input(stage, prim, "color", (1, 1, 1))).reshape(3)
    if _input(stage, prim, "enableColorTemperature"):
        colour *= UsdLux.BlackbodyTemperatureAsRgb(_input(stage, prim, "colorTemperature"))
    exposure = min(_input(stage, prim, "exposure", 0), 100)
    radiance: Vector = np.nan_to_num(colour * _input(stage, prim, "intensity", 0) * 2.0**exposure, posinf=0).clip(0)
    return radiance


def _light(stage: Stage, prim: Usd.Prim, matrix: Array, partition: int) -> Light:
    kind, colour, normalised = prim.GetTypeName(), _radiance(stage, prim), _input(stage, prim, "normalize")
    position, direction = matrix[:3, 3], unit(-matrix[:3, 2])
    if kind == "DistantLight":
        # USD's default of 50,000 is a radiance over the sun's disc. Most tools write a much smaller irradiance.
        is_radiance = not normalised and _input(stage, prim, "intensity") >= 20_000
        share = math.sin(math.radians(max(_input(stage, prim, "angle"), 0.53)) / 2) ** 2 if is_radiance else 1 / math.pi
        return Light(LightKind.DISTANT, position, direction, colour * share, partition=partition)

    scale = np.linalg.norm(matrix[:3, :3], axis=0)
    radius = max(_input(stage, prim, "radius", 0.5) * scale[:2].max(), 1e-3)
    area = math.pi * radius**2
    if kind == "RectLight":
        area = max(_input(stage, prim, "width") * _input(stage, prim, "height") * scale[0] * scale[1], 1e-6)
    is_panel = kind in ("RectLight", "DiskLight")
    seen = stage.metres**2 / (1 if is_panel else 4) if normalised else area
    cone = math.cos(math.radians(min(_input(stage, prim, "shaping:cone:angle", 180), 180)))
    shape = LightKind.PANEL if is_panel else LightKind.SPHERE
    return Light(shape, position, direction, colour * seen / math.pi, math.sqrt(area / math.pi), cone, partition)


def _dome(stage: Stage, prim: Usd.Prim, matrix: Array) -> Array:
    asset, radiance = _input(stage, prim, "texture:file"), _radiance(stage, prim)
    try:
        if asset and asset.path:
            pixels, _ = read_image(asset)
            to_light = rigid_part(matrix)[0].inverse().matrix[:3, :3]
            # Tools for Z-up stages put the pole at Z, so take whichever of Y and Z is nearer to upright.
            to_light = upright("Y")[:3, :3].T @ to_light if abs(to_light[2, 2]) > abs(to_light[1, 2]) else to_light
            image = skies.look_up(pixels, to_light, min(max(len(pixels), 64), 1024)).astype(np.float32)
            return ((image / 255) ** 2.2 if pixels.dtype == np.uint8 else image) * radiance
    except BadImage as error:
        stage.warn(prim.GetPath(), f"its texture {asset.path} {error}, so a plain colour stands in")
    # The ground hides the lower half of a real dome, and gives back only part of its light.
    return skies.gradient(64, 0.5 * radiance, radiance, radiance)


def _add_up(images: list[Array]) -> Array:
    height = max(map(len, images))
    rows, columns = np.arange(height)[:, None], np.arange(2 * height)
    total: Array = np.sum([image[rows * len(image) // height, columns * len(image) // height] for image in images], 0)
    return total


def _level(lights: list[Light], radiances: dict[int, Array], partition: int, places: Array) -> float:
    dome = radiances.get(partition, radiances.get(SHARED))
    levels = np.full(len(places), 0.0 if dome is None else dome[len(dome) // 2 :].mean(axis=(0, 1)).max())
    for light in (light for light in lights if light.partition in (SHARED, partition)):
        spread = ((light.position - places) ** 2).sum(axis=1) + light.radius**2
        levels += light.colour.max() / (1.0 if light.kind is LightKind.DISTANT else spread)
    return float(np.median(levels))
