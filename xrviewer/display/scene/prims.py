"""The paths and types of a scene's prims and bodies, kept so that a million of them never hold a frame up.

A list or a dictionary of that many strings takes tens of milliseconds to grow, to free, and for the garbage collector
to go through, and holds Python's lock meanwhile. So the strings are packed into a few objects, and found by hash.
"""

from __future__ import annotations

import itertools
import time
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.scene import PrimTreeChunk

_HASHED_AT_ONCE = 4096
_REST = 0.001  # Between batches [s]. With none, a frame would wait for Python's lock after each GL call.


def hashes_of(paths: Sequence[str]) -> Array:
    """The hash of each path, as `PathIndex` needs them."""
    hashes = np.empty(len(paths), np.int64)
    for first in range(0, len(paths), _HASHED_AT_ONCE):
        if first:
            time.sleep(_REST)
        batch = slice(first, first + _HASHED_AT_ONCE)
        hashes[batch] = list(map(hash, paths[batch]))
    return hashes


class PathIndex(Mapping[str, int]):
    """A mapping from each of some paths to its place among them."""

    def __init__(self, paths: Sequence[str], hashes: Array) -> None:
        self._paths, self._order = paths, hashes.argsort()
        self._hashes = hashes[self._order]

    def __getitem__(self, path: str) -> int:
        first, end = self._hashes.searchsorted(hash(path)), self._hashes.searchsorted(hash(path), "right")
        for index in sorted(self._order[first:end].tolist()):
            if self._paths[index] == path:
                return int(index)
        raise KeyError(path)

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


class PackedChunk:
    """A `PrimTreeChunk` whose paths, and whose types, are each joined into one string."""

    def __init__(self, chunk: PrimTreeChunk) -> None:
        self.paths, self.types = _packed(chunk.paths), _packed(chunk.types)
        self.ends, self.hashes = chunk.ends, hashes_of(chunk.paths)


class PackedStrings(Sequence[str]):
    """A read-only list of strings, stored as runs that are each one string and the offsets into it."""

    def __init__(self, runs: list[tuple[str, Array]]) -> None:
        self._runs = runs
        self._firsts = [0, *itertools.accumulate(len(offsets) - 1 for _, offsets in runs)]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        index = range(len(self))[index]
        run = bisect_right(self._firsts, index) - 1
        (text, offsets), within = self._runs[run], index - self._firsts[run]
        return text[offsets.item(within) : offsets.item(within + 1)]

    def __iter__(self) -> Iterator[str]:
        for text, offsets in self._runs:
            yield from (text[start:end] for start, end in itertools.pairwise(offsets.tolist()))

    def __len__(self) -> int:
        return self._firsts[-1]


class Prims:
    """A scene's whole prim tree, depth first."""

    def __init__(self, chunks: list[PackedChunk]) -> None:
        self.chunks = chunks
        self.paths = PackedStrings([chunk.paths for chunk in chunks])
        self.types = PackedStrings([chunk.types for chunk in chunks])
        self.ends = np.concatenate([np.empty(0, np.int32), *(chunk.ends for chunk in chunks)])
        self.index = PathIndex(self.paths, np.concatenate([hashes_of([]), *(chunk.hashes for chunk in chunks)]))


def _packed(strings: list[str]) -> tuple[str, Array]:
    return "".join(strings), np.cumsum([0, *map(len, strings)], dtype=np.int32)
