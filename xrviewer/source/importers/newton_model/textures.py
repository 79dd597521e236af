"""A model's textures as the pieces that cross the link."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.scene import Texture

from .surfaces import digest, pixels

_THREADS = 4  # Each has three copies of its image in memory.


class ModelTextures:
    """The textures of a model's meshes. Those with equal pixels are one piece, and each file is read once."""

    def __init__(self) -> None:
        self.pieces: list[Texture] = []
        self._by_pixels: dict[Hashable, int] = {}
        self._by_source: dict[Hashable, int | None] = {None: None}

    def read_files(self, sources: Iterable[Any]) -> None:
        """Read the files among some meshes' textures side by side, which is most of the time that a robot takes."""
        files = dict.fromkeys(each for each in sources if isinstance(each, str) and each not in self._by_source)
        with ThreadPoolExecutor(_THREADS) as pool:
            for file, loaded in zip(files, pool.map(_load, files), strict=True):
                self._by_source[file] = self._keep(*loaded)

    def key_of(self, source: Any) -> int | None:
        """Return the key of a `newton.Mesh`'s texture, or None if it has none or that cannot be read."""
        if (name := digest(source) if isinstance(source, np.ndarray) else source) not in self._by_source:
            self._by_source[name] = self._keep(*_load(source))
        return self._by_source[name]

    def key_of_pixels(self, image: Array | None) -> int | None:
        """Return the key of an image that is laid out as `Texture.pixels`, or None for no image."""
        return self._keep(image, digest(image))

    def _keep(self, image: Array | None, content: Hashable) -> int | None:
        if image is not None and content not in self._by_pixels:
            self._by_pixels[content] = len(self.pieces)
            self.pieces.append(Texture(len(self.pieces), image, srgb=True))
        return self._by_pixels.get(content)


def _load(source: Any) -> tuple[Array | None, Hashable]:
    image = pixels(source)
    return image, digest(image)
