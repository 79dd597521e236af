"""A source in a process of its own, where no amount of busy Python can delay a frame."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .messages import Input, Message, OpenFailed, Phase, Reply, Snapshot, Status
from .options import SceneOptions
from .pipe import Pipe
from .scene import Scene


class ChildSource:
    def __init__(self, options: SceneOptions) -> None:
        self._options = options
        self._status = Status()
        self._refusals: list[Reply] = []
        self._unanswered: set[int] = set()
        self._reported = False
        self._start()

    now = staticmethod(time.perf_counter)

    def send(self, message: Input) -> None:
        if not self._reported:
            self._unanswered |= {command.request for command in message.commands}
            self._pipe.send(message)
            return
        for command in message.commands:
            restarts = command.name in ("reset", "open")
            self._refusals.append(Reply(command.request, None if restarts else self._status.reason, self._status))
            if restarts:
                if scene := command.arguments.get("scene"):
                    self._options = replace(self._options, scene=scene, variants=(), make_dynamic=())
                self.close()
                self._start()

    def receive(self) -> Iterator[Message]:
        code = self._process.poll() if self._ended.is_set() else None  # Only then has all that it sent arrived.
        for message in self._pipe.receive():
            if isinstance(message, Scene):
                self._options = message.options  # What to open if it has to be restarted.
            elif isinstance(message, Snapshot):
                self._status = message.status
            elif isinstance(message, Reply):
                self._unanswered.discard(message.request)
            yield message
        if code is not None and not self._reported:
            self._reported = True
            stopped = f"The simulation process stopped (exit code {code})"
            if self._status.stage_generation == 0:
                yield OpenFailed(f"{stopped} while opening {self._options.scene}. Check the file with usdchecker.")
            self._status = replace(self._status, phase=Phase.BLOCKED, reason=f"{stopped}. Reset restarts it.")
            self._refusals += [Reply(request, self._status.reason, self._status) for request in self._unanswered]
            self._unanswered.clear()
            yield Snapshot(self._status)
        while self._refusals:
            yield self._refusals.pop(0)

    def close(self) -> None:
        self._pipe.close()
        try:
            self._process.wait(timeout=1.5)  # It may be finishing a recording.
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _start(self) -> None:
        # -P keeps the working directory off the child's path: a user's newton.py must not be imported for Newton.
        command = [sys.executable, "-P", "-m", "xrviewer.sources"]
        path = os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), str(Path(__file__).parents[2]))))
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | {"PYTHONPATH": path}
        )
        assert self._process.stdin and self._process.stdout
        self._ended = threading.Event()
        self._pipe = Pipe(self._process.stdout, self._process.stdin, on_close=self._ended.set)
        self._pipe.send((self._options, self._status.stage_generation))
        self._reported = False
