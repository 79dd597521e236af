"""The source process."""

from __future__ import annotations

import os
import time
from concurrent.futures import ThreadPoolExecutor

from xrviewer.errors import XRViewerError
from xrviewer.link.child import LAST_WORDS
from xrviewer.link.messages import FRAME, OpenFailed
from xrviewer.link.process import link_to_parent


def main() -> None:
    pipe, (options, generation) = link_to_parent(LAST_WORDS)

    from .choice import open_source  # noqa: PLC0415  USD may print as it loads.

    try:
        source = open_source(options, pipe.send, ThreadPoolExecutor(max_workers=1), generation)
    except XRViewerError as error:
        pipe.send(OpenFailed(str(error)))
        pipe.ended.wait()
        os._exit(0)
    due = time.perf_counter()
    while not pipe.ended.is_set():
        time.sleep(max(due + FRAME - time.perf_counter(), 0))
        elapsed = max(int((time.perf_counter() - due) / FRAME), 1)
        due += elapsed * FRAME
        source.tick(due, elapsed, pipe.receive())
    source.close()
    os._exit(0)  # An ordinary exit would wait for a compile that is under way.


if __name__ == "__main__":
    main()
