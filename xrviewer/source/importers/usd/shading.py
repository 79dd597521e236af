"""Follows a shader's input through its network to a constant, a texture or a primvar."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from pxr import Sdf, Usd, UsdShade

from xrviewer.shared.protocol.scene import Texture, TextureMap, Wrap

from .images import BadImage, read_image
from .stage import Stage

_WRAPS: dict[str, Wrap] = {"mirror": "mirror", "clamp": "clamp", "black": "black", "constant": "black"}
_CHANNELS = {"r": 0, "g": 1, "b": 2, "a": 3}
_DEEPEST = 16  # A network may be a loop.


class ShaderInput(Struct, frozen=True):
    """What drives one input of a shader. At most one of `map` and `primvar` is set, and `value` is the fallback."""

    value: Any = None
    map: TextureMap | None = None
    uv_name: str = "st"
    primvar: str | None = None

    def times(self, factor: Any) -> ShaderInput:
        """Return the input multiplied by a number or a colour."""
        if self.map is None:
            return replace(self, value=None if self.value is None else np.multiply(self.value, factor))
        gain = np.append(np.resize(factor, 3), factor if np.ndim(factor) == 0 else 1.0)
        scaled = replace(self.map, scale=tuple(gain * self.map.scale), bias=tuple(gain * self.map.bias))
        return replace(self, map=scaled)


@dataclass
class Shading:
    """Evaluates a stage's shader networks, and collects the textures that they use."""

    stage: Stage
    textures: list[Texture] = field(default_factory=list)
    _keys: dict[tuple[str, bool | None], int] = field(default_factory=dict)

    def value(self, shader: UsdShade.Shader, name: str, default: Any = None) -> Any:
        """Return the constant that an input has or is connected to, or else `default`."""
        source = self._source(shader, name)
        value = source.Get(self.stage.start) if source and UsdShade.Input.IsInput(source) else None
        return default if value is None else value

    def feed(self, shader: UsdShade.Shader, name: str, *, raw: bool = False, depth: int = 0) -> ShaderInput:
        """Follow an input to what drives it. With `raw`, a texture that names no colour space is not sRGB."""
        source = self._source(shader, name)
        if not source or UsdShade.Input.IsInput(source) or depth > _DEEPEST:
            return ShaderInput(self.value(shader, name))
        node = UsdShade.Shader(source.GetPrim())
        kind = node.GetShaderId() or ""
        if "PrimvarReader" in kind or "geompropvalue" in kind:
            primvar = self.value(node, "varname") or self.value(node, "geomprop")
            return ShaderInput(self.value(node, "fallback"), primvar=str(primvar) if primvar else None)
        if node.GetInput("file"):
            return self._texture_node(node, source.GetBaseName(), raw=raw)
        if "multiply" in kind:
            return self.feed(node, "in1", raw=raw, depth=depth + 1).times(self.value(node, "in2", 1.0))
        through = next((port for port in ("in", "in1", "value", "fg") if node.GetInput(port)), "in")
        return self.feed(node, through, raw=raw, depth=depth + 1)

    def texture(self, shader: UsdShade.Shader, name: str, srgb: bool | None) -> TextureMap | None:
        """Load the image that an asset input names. If `srgb` is None, the kind of file decides."""
        asset = self.value(shader, name)
        if not isinstance(asset, Sdf.AssetPath) or not asset.path:
            return None
        if "<UDIM>" in asset.path:
            self.stage.warn(shader.GetPath(), f"only tile 1001 of {asset.path} is drawn")
            asset = Sdf.AssetPath(asset.path, asset.resolvedPath.replace("<UDIM>", "1001"))
        key = (asset.resolvedPath or asset.path, srgb)
        if key not in self._keys:
            try:
                pixels, usually_srgb = read_image(asset)
            except BadImage as error:
                self.stage.warn(shader.GetPath(), f"its texture {asset.path} {error}, so a plain colour stands in")
                return None
            self._keys[key] = len(self.textures)
            is_srgb = pixels.dtype == np.uint8 and (usually_srgb if srgb is None else srgb)
            self.textures.append(Texture(len(self.textures), pixels, is_srgb))
        return TextureMap(self._keys[key])

    def _source(self, shader: UsdShade.Shader, name: str) -> Usd.Attribute | None:
        port = shader.GetInput(name)
        return next(iter(port.GetValueProducingAttributes()), None) if port else None

    def _texture_node(self, node: UsdShade.Shader, output: str, *, raw: bool) -> ShaderInput:
        channel = _CHANNELS.get(output, 0 if (node.GetShaderId() or "").endswith("_float") else None)
        space = self.value(node, "sourceColorSpace") or node.GetInput("file").GetAttr().GetColorSpace() or "auto"
        automatic = False if raw or (output == "out" and channel is not None) else None
        image = self.texture(node, "file", automatic if space == "auto" else space.lower().startswith("srgb"))
        if image is None:
            fallback = self.value(node, "fallback")
            part = slice(3) if channel is None else channel
            return ShaderInput(None if fallback is None else np.array(fallback)[part])
        uv_name, transform = self._uvs(node, "st" if node.GetInput("st") else "texcoord")
        transform = np.diag([*self.value(node, "uvtiling", (1, 1)), 1]) @ transform
        wrap_u = self.value(node, "wrapS") or self.value(node, "uaddressmode")
        wrap_v = self.value(node, "wrapT") or self.value(node, "vaddressmode")
        image = replace(
            image,
            channel=channel,
            scale=tuple(np.resize(self.value(node, "scale", 1.0), 4).astype(float).tolist()),
            bias=tuple(np.resize(self.value(node, "bias", 0.0), 4).astype(float).tolist()),
            uv_transform=tuple(transform[:2].ravel().tolist()),
            wrap=(_WRAPS.get(wrap_u, "repeat"), _WRAPS.get(wrap_v, "repeat")),
        )
        return ShaderInput(map=image, uv_name=uv_name)

    def _uvs(self, node: UsdShade.Shader, port: str) -> tuple[str, Any]:
        transform = np.eye(3)
        for _ in range(_DEEPEST):
            source = self._source(node, port)
            if not source or UsdShade.Input.IsInput(source):
                break
            node, port = UsdShade.Shader(source.GetPrim()), "in"
            if "Transform2d" not in (node.GetShaderId() or ""):
                return str(self.value(node, "varname") or self.value(node, "geomprop") or "st"), transform
            scale, translation = self.value(node, "scale", (1, 1)), self.value(node, "translation", (0, 0))
            transform = transform @ uv_transform(scale, self.value(node, "rotation", 0), translation)
        return "st", transform


def uv_transform(scale: Any, degrees: float, translation: Any) -> Any:
    """Return the 3x3 matrix that scales UVs, then turns them anticlockwise, then moves them."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cos, -sin, translation[0]], [sin, cos, translation[1]], [0, 0, 1]]) @ np.diag([*scale, 1.0])
