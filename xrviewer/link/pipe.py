"""Messages over a pair of private pipes, moved by two threads so that neither end ever waits for the other."""

from __future__ import annotations

import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

from .messages import Input, Snapshot


class Mailbox:
    """A queue in which standing state replaces older standing state, and nothing else is lost."""

    def __init__(self) -> None:
        self._messages: deque[Any] = deque()
        self._changed = threading.Condition()

    def put(self, message: Any) -> None:
        with self._changed:
            if isinstance(message, Snapshot | Input):
                self._messages.append(self._supersede(message))
            else:
                self._messages.append(message)
            self._changed.notify()

    def take(self, timeout: float | None = 0.0) -> Any:
        """The oldest message, or None if none comes in time."""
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
    def __init__(self, reader: IO[bytes], writer: IO[bytes], on_close: Callable[[], None] = lambda: None) -> None:
        """`on_close` is called, on another thread, once the other end has gone."""
        self._inbox, self._outbox = Mailbox(), Mailbox()
        threading.Thread(target=self._read, args=(reader, on_close), name="link reader", daemon=True).start()
        threading.Thread(target=self._write, args=(writer,), name="link writer", daemon=True).start()

    def send(self, message: Any) -> None:
        self._outbox.put(message)

    def receive(self) -> Iterator[Any]:
        while (message := self._inbox.take()) is not None:
            yield message

    def close(self) -> None:
        self._outbox.put(EOFError)

    def _read(self, reader: IO[bytes], on_close: Callable[[], None]) -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError), reader:
            while True:
                self._inbox.put(pickle.load(reader))
        on_close()

    def _write(self, writer: IO[bytes]) -> None:
        with suppress(OSError), writer:
            while (message := self._outbox.take(timeout=None)) is not EOFError:
                pickle.dump(message, writer, pickle.HIGHEST_PROTOCOL)
                writer.flush()
