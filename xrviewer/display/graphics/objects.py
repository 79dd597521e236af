"""Buffers, textures and programs."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from OpenGL import GL
from OpenGL.GL import shaders

from xrviewer.errors import GraphicsError
from xrviewer.shared.geometry.spatial import Array

_PIXELS_A_STEP = 1 << 18
_SHADERS = Path(__file__).with_name("shaders")


def create(function: Callable[..., object], *kind: int) -> int:
    """Make one object with a glCreate function, and return its name."""
    name = GL.GLuint()
    function(*kind, 1, name)
    return int(name.value)


def renderer_name() -> str:
    """The name of the current context's GPU or software driver."""
    return str(GL.glGetString(GL.GL_RENDERER).decode())


def is_software() -> bool:
    """Whether the current context is on Mesa's software driver."""
    return "llvmpipe" in renderer_name()


def has_extensions(*names: str) -> bool:
    """Whether the current context has all of these OpenGL extensions."""
    count = int(GL.glGetInteger(GL.GL_NUM_EXTENSIONS))
    return set(names) <= {GL.glGetStringi(GL.GL_EXTENSIONS, number).decode() for number in range(count)}


def let_physics_go_first() -> None:
    """Lower the priority of the software driver's threads, which would take every core from the simulation."""
    for name in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):
            if sys.platform == "linux" and name.read_text().startswith("llvmpipe"):
                os.setpriority(os.PRIO_PROCESS, int(name.parent.name), 15)


def program(vertex: str, fragment: str | None, *defines: str) -> int:
    """Compile and link files from the shaders folder. A line `#include "file"` is replaced by that file."""
    return _link(((vertex, GL.GL_VERTEX_SHADER), (fragment, GL.GL_FRAGMENT_SHADER)), defines)


def compute_program(name: str, *defines: str) -> int:
    """Compile and link a compute shader from the shaders folder."""
    return _link(((name, GL.GL_COMPUTE_SHADER),), defines)


def _link(stages: Iterable[tuple[str | None, int]], defines: Iterable[str]) -> int:
    def source(name: str) -> str:
        lines = (_SHADERS / name).read_text(encoding="utf-8").splitlines()
        return "\n".join(source(line.split('"')[1]) if line.startswith("#include") else line for line in lines)

    header = "#version 450 core\n" + "".join(f"#define {define}\n" for define in defines)
    try:
        compiled = [shaders.compileShader(header + source(name), kind) for name, kind in stages if name]
        return int(shaders.compileProgram(*compiled, validate=False))
    except RuntimeError as error:  # Its other arguments are the whole source.
        raise GraphicsError(f"{renderer_name()} refused a shader. {error.args[0]} Update its driver.") from None


class Buffer:
    """An OpenGL buffer, which is either refilled whole or appended to. `used` counts the appended bytes."""

    def __init__(self) -> None:
        self.name = create(GL.glCreateBuffers)
        self.used = self._capacity = 0

    def fill(self, data: Array) -> None:
        """Replace the buffer's storage with an array."""
        GL.glNamedBufferData(self.name, data.nbytes, np.ascontiguousarray(data), GL.GL_DYNAMIC_DRAW)

    def write(self, offset: int, data: Array) -> None:
        """Overwrite part of the buffer, from `offset` [bytes]."""
        GL.glNamedBufferSubData(self.name, offset, data.nbytes, np.ascontiguousarray(data))

    def reserve(self, capacity: int, kept: Iterable[tuple[int, int]] = ()) -> None:
        """Move to a new buffer of `capacity` bytes, with a new name, and pack the ranges `kept` at its start.

        Each range is an offset and a size [bytes].
        """
        old, self.name, self._capacity, self.used = self.name, create(GL.glCreateBuffers), capacity, 0
        GL.glNamedBufferData(self.name, capacity, None, GL.GL_STATIC_DRAW)
        for offset, size in kept:
            GL.glCopyNamedBufferSubData(old, self.name, offset, self.used, size)
            self.used += size
        GL.glDeleteBuffers(1, [old])

    def ensure(self, capacity: int) -> None:
        """Make room for at least `capacity` bytes. If the buffer has to grow, its contents are lost."""
        if capacity > self._capacity:
            self.reserve(capacity)

    def append(self, data: Array) -> int:
        """Add an array at the end and return its offset [bytes]. If the buffer has to grow, its name changes."""
        if self.used + data.nbytes > self._capacity:
            self.reserve((self.used + data.nbytes) * 3 // 2, [(0, self.used)])
        self.write(self.used, data)
        self.used += data.nbytes
        return self.used - data.nbytes

    def close(self) -> None:
        """Delete the buffer."""
        GL.glDeleteBuffers(1, [self.name])


def blank_texture(width: int, height: int, internal_format: int, levels: int = 1) -> int:
    """Make a 2D texture with undefined contents, linear filtering and clamped edges."""
    name = create(GL.glCreateTextures, GL.GL_TEXTURE_2D)
    GL.glTextureStorage2D(name, levels, internal_format, width, height)
    GL.glTextureParameteri(name, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR_MIPMAP_LINEAR if levels > 1 else GL.GL_LINEAR)
    GL.glTextureParameteri(name, GL.GL_TEXTURE_WRAP_S, GL.GL_CLAMP_TO_EDGE)
    GL.glTextureParameteri(name, GL.GL_TEXTURE_WRAP_T, GL.GL_CLAMP_TO_EDGE)
    return name


def image_texture(pixels: Array, *, srgb: bool) -> int:
    """Make a mipmapped texture from RGBA pixels, uint8 or float16, bottom row first."""
    *_, name = upload_texture(pixels, srgb=srgb)
    return name


def upload_texture(pixels: Array, *, srgb: bool) -> Iterator[int]:
    """Do what `image_texture` does, in steps that each fit in a frame. Every step yields the texture's name."""
    height, width = pixels.shape[:2]
    is_half = pixels.dtype == np.float16
    internal_format = GL.GL_RGBA16F if is_half else GL.GL_SRGB8_ALPHA8 if srgb else GL.GL_RGBA8
    name = blank_texture(width, height, internal_format, levels=max(width, height).bit_length())
    kind, step = GL.GL_HALF_FLOAT if is_half else GL.GL_UNSIGNED_BYTE, max(_PIXELS_A_STEP // width, 1)
    for bottom in range(0, height, step):
        strip = np.ascontiguousarray(pixels[bottom : bottom + step])
        address = ctypes.c_void_p(strip.ctypes.data)
        GL.glTextureSubImage2D(name, 0, 0, bottom, width, len(strip), GL.GL_RGBA, kind, address)
        yield name
    GL.glGenerateTextureMipmap(name)
    yield name


def vertex_array(*sizes: int) -> int:
    """Make a vertex array with float attributes of the given sizes, interleaved in binding 0."""
    name = create(GL.glCreateVertexArrays)
    for location, size in enumerate(sizes):
        GL.glEnableVertexArrayAttrib(name, location)
        GL.glVertexArrayAttribFormat(name, location, size, GL.GL_FLOAT, False, 4 * sum(sizes[:location]))
        GL.glVertexArrayAttribBinding(name, location, 0)
    return name
