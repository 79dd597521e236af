"""Starts the other half in a process of its own. Its standard input and output are the link."""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from .pipe import Pipe


class Child:
    def __init__(self, module: str, arguments: object) -> None:
        # -P keeps the working directory off the child's path: a user's newton.py must not be imported for Newton.
        path = os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), str(Path(__file__).parents[2]))))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": path},
            start_new_session=True,  # The terminal's Ctrl-C and Ctrl-Z are for the parent alone.
        )
        assert self._process.stdin and self._process.stdout
        self.pipe = Pipe(self._process.stdout, self._process.stdin)
        self.pipe.send(arguments)

    @property
    def exit_code(self) -> int | None:
        """None until it has ended and all that it sent has arrived."""
        return self._process.poll() if self.pipe.ended.is_set() else None

    def close(self, patience: float) -> None:
        """It has `patience` seconds to end by itself, or none after a second Ctrl-C."""
        self.pipe.close()
        try:
            self._process.wait(patience)
        except subprocess.TimeoutExpired:
            pass
        finally:
            self._process.kill()
            self._process.wait()


def link_to_parent(last_words: float) -> tuple[Pipe, Any]:
    """The child's end, and its arguments. Stuck or not, this process ends `last_words` seconds after the link does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Windows it would still get Ctrl-C.
    parent, to_parent = os.getppid(), os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Whatever a library or a control hook prints stays off the link.
    try:
        arguments = pickle.load(sys.stdin.buffer)
    except EOFError:  # The parent has already gone.
        sys.exit(0)
    pipe = Pipe(sys.stdin.buffer, to_parent)

    def follow_parent() -> None:
        while not pipe.ended.wait(0.2):
            if os.getppid() != parent:  # A fork of the parent can hold the pipe open after its death.
                pipe.ended.set()
        time.sleep(last_words)
        os._exit(1)

    threading.Thread(target=follow_parent, name="link watcher", daemon=True).start()
    return pipe, arguments
