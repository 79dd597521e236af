import csv
import itertools
import os
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import OpenGL.GL  # noqa: F401  Before any test imports the live display, so that GL errors are raised.
import pytest

import xrviewer
import xrviewer.source.physics.runtime  # Before any test imports Newton, so that all share one set of compiled kernels.
from tests import stages
from tests.processes import WINDOWS
from xrviewer.shared.protocol.codec import from_msgpack, to_msgpack
from xrviewer.shared.protocol.messages import Message
from xrviewer.source.core.peer import Peer


def pytest_collection_modifyitems(items):
    for item in items:
        if reason := why_not_here(item):
            item.add_marker(pytest.mark.skip(reason))


def why_not_here(item):
    """Why a test cannot run on this operating system, if it cannot."""
    folder = item.path.parent.name
    if not WINDOWS:
        return folder == "windows" and "It needs Windows. tools/in-wine runs it."
    if Path(item.function.__code__.co_filename).stem == "monado":  # Its wrapper is from there.
        return "It needs Monado, which the tests run in a Debian root."
    if folder in ("serving", "wine"):
        return "It serves a simulation, which only Linux does."
    return folder == "mirror" and "It works the window through an X server or a Wayland compositor."


@pytest.fixture(autouse=True)
def private_preferences(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(tmp_path / "config"))  # The same, for Windows.


@pytest.fixture(autouse=True)
def checked_messages(monkeypatch):
    """Most tests run both halves in one process. This checks that all that their source sends could cross a link."""
    make = Peer.__init__

    def make_checking(peer, send):
        make(peer, lambda message: (from_msgpack(to_msgpack(message), Message), send(message)))

    monkeypatch.setattr(Peer, "__init__", make_checking)


@pytest.fixture
def stage(tmp_path):
    """Writes prims to a new file, and returns its path."""
    serials = itertools.count()

    def write(*prims, name=None, **header):
        path = tmp_path / (name or f"stage{next(serials)}.usda")
        path.write_text(stages.text(*prims, **header), encoding="utf-8")
        return path

    return write


@pytest.fixture
def simulate():
    """`xrviewer.simulate`, closed when the test ends. XRVIEWER_TEST_DEVICE=cuda moves the scenarios to a GPU."""
    begin = partial(xrviewer.simulate, device=os.environ.get("XRVIEWER_TEST_DEVICE"))
    with ExitStack() as cleanup:
        yield lambda *arguments, **options: cleanup.enter_context(begin(*arguments, **options))


@pytest.fixture
def stand_in(stage, simulate):
    """Stands two metres south of the origin, facing north, in a stage of the given prims."""

    def begin(*prims, header="", **options):
        xr = simulate(stage(*prims, header=header), **options)
        xr.head.position = (0, -2, 1.6)
        xr.head.look_at((0, 0, 1.6))
        for hand, x in ((xr.left, -0.3), (xr.right, 0.3)):
            hand.position = (x, -1.7, 1.2)
            hand.point_at((x, 0, 9))
        return xr

    return begin


@pytest.fixture(params=[False, True], ids=["controllers", "hands"])
def hands(request):
    return request.param


@pytest.fixture(params=[0, 3], ids=["prompt", "delayed"])
def delay(request):
    return request.param


@pytest.fixture
def cli(tmp_path):
    def run(*arguments, **environment):
        environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"} | environment
        command = [sys.executable, "-m", "xrviewer", *map(str, arguments)]
        return subprocess.run(
            command, capture_output=True, encoding="utf-8", env=environment, cwd=tmp_path, timeout=600
        )

    return run


def missing(what):
    """CI has everything, so there a missing prerequisite is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(what)


@pytest.fixture(scope="session")
def corpus():
    """Each real asset's row of the manifest, with its `path`, by folder."""
    folder = Path(os.environ.get("XRVIEWER_CORPUS", ""))
    if not (folder / "MANIFEST.tsv").is_file():
        missing("XRVIEWER_CORPUS does not name a folder of real assets")
    with (folder / "MANIFEST.tsv").open(encoding="utf-8") as manifest:
        rows = csv.DictReader(manifest, delimiter="\t")
        return {row["entry"].split("/")[0]: row | {"path": folder / row["entry"]} for row in rows}


@pytest.fixture(scope="session")
def physx():
    """The folder of .ovd files that PhysX wrote, each with its stage and the poses that PhysX reported."""
    if not (folder := Path(os.environ.get("XRVIEWER_CASES", ""), "ovd")).is_dir():
        missing("XRVIEWER_CASES does not name a folder with PhysX's recordings in ovd")
    return folder.resolve()
