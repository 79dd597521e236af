"""The source process. Its standard input and output are the link."""

from __future__ import annotations

import os
import pickle
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from xrviewer.errors import XRViewerError
from xrviewer.link.messages import FRAME, OpenFailed
from xrviewer.link.pipe import Pipe

_LAST_WORDS = 1.4  # [s]


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the display's to handle, and it then closes the link.
    to_display = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Whatever a library or a control hook prints stays off the link.
    options, generation = pickle.load(sys.stdin.buffer)
    closed = threading.Event()
    pipe = Pipe(sys.stdin.buffer, to_display, on_close=partial(_closing, closed))

    from .choice import open_source  # noqa: PLC0415  USD may print as it loads.

    try:
        source = open_source(options, pipe.send, ThreadPoolExecutor(max_workers=1), generation)
    except XRViewerError as error:
        pipe.send(OpenFailed(str(error)))
        closed.wait()
        os._exit(0)
    due = time.perf_counter()
    while not closed.is_set():
        time.sleep(max(due + FRAME - time.perf_counter(), 0))
        elapsed = max(int((time.perf_counter() - due) / FRAME), 1)
        due += elapsed * FRAME
        source.tick(due, elapsed, pipe.receive())
    source.close()
    os._exit(0)  # An ordinary exit would wait for a compile that is under way.


def _closing(closed: threading.Event) -> None:
    """The display has gone. If the loop is stuck, in a control hook say, the process ends anyway."""
    closed.set()
    time.sleep(_LAST_WORDS)
    os._exit(1)


if __name__ == "__main__":
    main()
