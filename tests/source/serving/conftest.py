import tempfile
from contextlib import ExitStack

import pytest

import xrviewer
from tests import remote, stages
from tests.stages import BOX, DOOR, FLOOR, TABLE, cube, in_partition

SHOP = (
    *(FLOOR, TABLE, BOX, DOOR.replace("0.0, 1.1)", "2.0, 1.1)")),
    *(cube(name.title(), (x, 0, 0.05), 0.1, in_partition(name)) for x, name in ((3, "east"), (-3, "west"))),
)


@pytest.fixture(scope="session", autouse=True)
def private_sockets():
    # A socket's path must be short, and pytest's folders are not.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("XRVIEWER_SOCKETS", folder)
        patch.setenv("XDG_STATE_HOME", f"{folder}/state")  # For the servers that outlive a test.
        yield


@pytest.fixture(autouse=True)
def piece_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("xrviewer.shared.link.remote.cache.user_cache_path", lambda *_, **__: tmp_path / "cache")
    return tmp_path / "cache" / "pieces"


@pytest.fixture(scope="session")
def shop_server(tmp_path_factory, private_sockets):
    folder = tmp_path_factory.mktemp("shop")
    (folder / "shop.usda").write_text(stages.text(*SHOP))
    with remote.serving(folder, "shop.usda", "shop") as served:
        yield served


@pytest.fixture
def shop(shop_server):
    """The server of a stage called `shop`, running from its start, with nobody attached."""
    with xrviewer.attach("shop") as xr:
        assert xr.command("reset")["accepted"] and xr.command("resume")["accepted"]
        remote.wait(xr, lambda: xr.status()["people"] == 1, "the last test's people to go")
    yield shop_server
    assert shop_server.process.poll() is None and "Traceback" not in shop_server.output, shop_server.output


@pytest.fixture
def attach():
    """`xrviewer.attach`, closed when the test ends."""
    with ExitStack() as cleanup:
        yield lambda address, **options: cleanup.enter_context(xrviewer.attach(address, **options))


@pytest.fixture(scope="session")
def sshd(tmp_path_factory, private_sockets):
    with remote.sshd(tmp_path_factory.mktemp("sshd")) as server:
        yield server
