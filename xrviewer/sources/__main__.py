"""The source process. Its standard input and output are the link."""

from __future__ import annotations

import os
import pickle
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from xrviewer.link.messages import FRAME
from xrviewer.link.pipe import Pipe


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the display's to handle, and it then closes the link.
    to_display = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Whatever a library or a control hook prints stays off the link.
    options, generation = pickle.load(sys.stdin.buffer)
    # Exiting from the reader's thread works even in the middle of a compile.
    pipe = Pipe(sys.stdin.buffer, to_display, on_close=lambda: os._exit(0))

    from .stage_source import StageSource  # noqa: PLC0415  USD may print as it loads.

    source = StageSource(options, pipe.send, ThreadPoolExecutor(max_workers=1), generation)
    due = time.perf_counter()
    while True:
        time.sleep(max(due + FRAME - time.perf_counter(), 0))
        elapsed = max(int((time.perf_counter() - due) / FRAME), 1)
        due += elapsed * FRAME
        source.tick(due, elapsed, pipe.receive())


if __name__ == "__main__":
    main()
