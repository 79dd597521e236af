"""Real X servers and real xrviewer processes for tests."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ImageGrab

PATIENCE = 400  # Long enough for a first run to compile its kernels [s].


def until(condition, what, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


@contextmanager
def running(command, **options):
    # A shell starts its background jobs with Ctrl-C ignored, and their children would inherit that.
    process = subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def x_server(size):
    """Yields its DISPLAY."""
    read, write = os.pipe()
    command = ["Xvfb", "-displayfd", str(write), "-screen", "0", f"{size}x24", "-nolisten", "tcp", "-noreset"]
    with running(command, pass_fds=[write], stderr=subprocess.DEVNULL), os.fdopen(read) as answer:
        os.close(write)
        yield f":{answer.readline().strip()}"


def screen(display):
    return np.asarray(ImageGrab.grab(xdisplay=display).convert("RGB"))


HOOK = """
import json, os
def hook(model, state, control, frame_index, dt):
    with open(__file__ + ".new", "w") as file:
        json.dump({"frame": frame_index, "pid": os.getpid(), "position": state.body_q.numpy()[0, :3].tolist()}, file)
    os.replace(__file__ + ".new", __file__ + ".json")
"""


class Viewer:
    """`xrviewer view`, unmodified. A control hook tells the test where the first body is."""

    def __init__(self, process, folder):
        self.process, self.folder = process, folder

    @property
    def output(self):
        return (self.folder / "output").read_text()

    @property
    def physics(self):
        assert self.process.poll() is None, self.output
        path = self.folder / "hook.py.json"
        return json.loads(path.read_text()) if path.exists() else None

    def interrupt(self):
        """Ctrl-C. Returns the report."""
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(30) == 0, self.output
        return json.loads((self.folder / "report.json").read_text())


@contextmanager
def viewer(folder, *arguments, environment, program=("-m", "xrviewer")):
    (folder / "hook.py").write_text(HOOK)
    options = "--control-hook", f"{folder / 'hook.py'}:hook", "--report", folder / "report.json"
    command = [sys.executable, *program, "view", *map(str, (*arguments, *options))]
    with (
        (folder / "output").open("w") as output,
        running(command, env=environment, cwd=folder, stdout=output, stderr=output) as process,
    ):
        yield Viewer(process, folder)


def children(pid):
    return sorted(
        int(child) for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()
    )


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
