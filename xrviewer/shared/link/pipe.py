"""Messages over a pair of private pipes, moved by two threads so that neither end ever waits for the other."""

from __future__ import annotations

import itertools
import logging
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any, get_args

import numpy as np
from msgspec.structs import replace

from xrviewer.shared.protocol.codec import from_msgpack, to_buffers
from xrviewer.shared.protocol.dynamic_geometry import DeltaEncoder, DynamicGeometry, restored
from xrviewer.shared.protocol.messages import Input, Snapshot
from xrviewer.shared.protocol.scene import PrimTreeChunk, Scene

from .parts import BodyPaths, parts_of, with_paths

log = logging.getLogger("xrviewer")

LINK_VERSION = 4
"""Raise this whenever a type that crosses a link changes."""
GREETING = b"xrviewer link %d\n" % LINK_VERSION
"""The first bytes in each direction."""
LARGEST_MESSAGE = 2**30
"""The most that one message may hold [bytes]."""

_PIPE_BYTES = 2**20  # A reader takes the GIL each time that it has emptied the pipe, whose default size is 64 KiB.
_REST = 0.004  # After decoding thousands of strings [s]. With none, a frame would wait for the GIL after each GL call.


class Mailbox:
    """A queue in which a snapshot or an input replaces an older one that is still waiting, and nothing else is lost."""

    def __init__(self) -> None:
        self._messages: deque[Any] = deque()
        self._changed = threading.Condition()

    def put(self, message: Any) -> None:
        """Queue a message. Any thread may call it."""
        with self._changed:
            if isinstance(message, Snapshot | Input):
                self._messages.append(self._supersede(message))
            else:
                self._messages.append(message)
            self._changed.notify()

    def take(self, timeout: float | None = 0.0) -> Any:
        """Remove and return the oldest message, or None if none comes within `timeout` seconds."""
        with self._changed:
            return self._messages.popleft() if self._changed.wait_for(lambda: self._messages, timeout) else None

    def _supersede(self, new: Snapshot | Input) -> Snapshot | Input:
        old = next((waiting for waiting in reversed(self._messages) if type(waiting) is type(new)), None)
        if old is None:
            return new
        self._messages.remove(old)
        return (
            replace(new, commands=old.commands + new.commands)
            if isinstance(new, Input) and isinstance(old, Input)
            else new
        )


class Pipe:
    """One end of a link. Each direction opens with a line that names the version, and then carries sized messages.

    A link that meets another version, or a message that is not of the expected type, logs the reason and ends.
    """

    def __init__(self, reader: IO[bytes], writer: IO[bytes], receives: Any, first: Any = None) -> None:
        """`receives` is the type of the messages that arrive. `first` is the type of the first, if that differs."""
        self.ended = threading.Event()
        """Set once the other end has gone, and all that it sent can be received."""
        self._inbox, self._outbox = Mailbox(), Mailbox()
        self._writer = threading.Thread(target=self._write, args=(writer,), name="link writer", daemon=True)
        self._writer.start()
        receives = receives | BodyPaths if Scene in get_args(receives) else receives
        kinds = itertools.chain([first or receives], itertools.repeat(receives))
        threading.Thread(target=self._read, args=(reader, kinds), name="link reader", daemon=True).start()

    def send(self, message: Any) -> None:
        """Queue a message. It never blocks, and does nothing once the link has ended."""
        if self._writer.is_alive():
            self._outbox.put(message)

    def receive(self, timeout: float = 0.0) -> Iterator[Any]:
        """Yield the messages that have arrived. It waits at most `timeout` seconds for the first one only."""
        while (message := self._inbox.take(timeout)) is not None:
            timeout = 0.0
            yield message

    def close(self, patience: float = 0.0) -> None:
        """Close the outgoing direction, and wait at most `patience` seconds for what was sent to leave."""
        self._outbox.put(EOFError)
        self._writer.join(patience)

    def _read(self, reader: IO[bytes], kinds: Iterator[Any]) -> None:
        geometry: DynamicGeometry = {}
        paths: list[str] = []
        try:
            with suppress(OSError), reader:
                for data in _frames(reader):
                    if isinstance(message := from_msgpack(data, next(kinds)), BodyPaths | PrimTreeChunk):
                        time.sleep(_REST)
                    if isinstance(message, BodyPaths):
                        paths += message.paths
                        continue
                    if isinstance(message, Scene) and paths:
                        message, paths = with_paths(message, paths), []
                    elif isinstance(message, Snapshot) and message.dynamic_geometry:
                        geometry = restored(message.dynamic_geometry, lambda _, last=geometry: last)  # type: ignore[misc]
                        message = replace(message, dynamic_geometry=geometry)
                    self._inbox.put(message)
        except ValueError as error:
            log.error("The link between xrviewer's processes has ended: %s.", error)
            self.close()
        finally:
            self.ended.set()

    def _write(self, writer: IO[bytes]) -> None:
        delta_encoder = DeltaEncoder()
        _enlarge(writer)
        with suppress(OSError), writer:
            writer.write(GREETING)
            while (message := self._outbox.take(timeout=None)) is not EOFError:
                if isinstance(message, Snapshot) and message.dynamic_geometry:
                    message = replace(message, dynamic_geometry=delta_encoder.encode(message.dynamic_geometry, 0))
                for buffers in map(to_buffers, parts_of(message)):
                    writer.writelines((sum(map(len, buffers)).to_bytes(4, "little"), *buffers))
                writer.flush()


def _enlarge(pipe: IO[bytes]) -> None:
    if sys.platform == "linux":
        import fcntl  # noqa: PLC0415  Windows has none.

        with suppress(OSError):  # The stream may be no pipe, or the user's share of pipe memory may be spent.
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


def _frames(reader: IO[bytes]) -> Iterator[memoryview]:
    """Check the other end's version, and yield the bytes of each whole message."""
    if (greeting := reader.readline(100)) not in (GREETING, b""):
        raise ValueError(f"this end sent {GREETING!r} and the other {greeting!r}. Use the same xrviewer for both")
    while len(header := reader.read(4)) == 4:
        if (size := int.from_bytes(header, "little")) > LARGEST_MESSAGE:
            raise ValueError(f"a message claims {size:,} bytes, and the limit is {LARGEST_MESSAGE:,}")
        data = np.empty(size, np.uint8).data  # Unlike a bytearray, it is not cleared first.
        if reader.readinto(data) == size:  # type: ignore[attr-defined]
            yield data
