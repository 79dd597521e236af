"""A real Monado, with its remote driver as the head and the controllers."""

import json
import math
import os
import socket
import struct
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tests.conftest import missing
from tests.processes import running, until, x_server

CHECKOUT = Path(__file__).parents[3]
ADDRESS = ("127.0.0.1", 4242)
FRUSTA = ((-0.9, 0.7, 0.8, -0.85), (-0.7, 0.9, 0.8, -0.85))
"""Left, right, up and down for each eye [rad]."""


def in_monados_root(test):
    """Outside the root, the test runs itself again inside it."""
    if "XRVIEWER_MONADO_ROOT" in os.environ:
        return test

    def outside(request):
        tool = CHECKOUT / "tools" / "in-monado"
        if (
            sys.platform != "linux"
            or (tried := subprocess.run([tool, "true"], capture_output=True, text=True)).returncode
        ):
            missing(f"Monado's root cannot be entered: {sys.platform != 'linux' or tried.stderr}")
        command = [
            tool,
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "--tb=short",
            "-p",
            "no:cacheprovider",
            request.node.nodeid,
        ]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0 and "1 passed" in result.stdout, result.stdout + result.stderr

    return outside


@dataclass
class Controller:
    position: tuple
    pitch: float = 0.0
    squeeze: float = 0.0
    stick: tuple = (0.0, 0.0)
    is_hand: bool = False
    pinch: float = 0.0
    trigger: float = 0.0
    is_both: bool = False
    """The hand's joints and the controller are both reported, as when a runtime makes one up from the other."""

    def packed(self):
        pose = math.sin(self.pitch / 2), 0, 0, math.cos(self.pitch / 2), *self.position
        curls = 0, 0, 0, 1.05 * self.pinch, self.pinch
        analogue = self.trigger, self.squeeze, 0, *self.stick, 0, 0, 0
        active = self.is_hand or self.is_both, not self.is_hand
        return struct.pack(
            "<7f6f5f8f13?3x",
            *pose,
            *[0] * 6,
            *curls,
            *analogue,
            *active,
            *[False] * 6,
            self.trigger > 0.5,
            *[False] * 4,
        )


class Monado:
    def __init__(self, folder, display):
        self.display = display
        self.left, self.right = Controller((-0.2, 1.0, 0.3)), Controller((0.2, 1.0, 0.3))
        self.head = (0, 1.6, 0)
        """It always looks along -Z."""
        self._folder, self._service = folder, ExitStack()
        config = folder / "monado-config" / "monado" / "config_v0.json"
        config.parent.mkdir(parents=True)
        config.write_text(
            json.dumps({"active": "remote", "remote": {"version": 0, "port": ADDRESS[1], "view_count": 2}})
        )
        self.environment = os.environ | {
            "DISPLAY": display,
            "XDG_RUNTIME_DIR": str(folder),
            "XR_RUNTIME_JSON": "/usr/share/openxr/1/openxr_monado.json",
            "OXR_NO_PRINTING": "1",
            "XR_ENABLE_API_LAYERS": "XR_APILAYER_LUNARG_core_validation",
            "XR_CORE_VALIDATION_EXPORT_TYPE": "text",
            "XR_CORE_VALIDATION_FILE_NAME": str(folder / "validation"),
        }

    def start(self):
        settings = {"XRT_NO_STDIN": "1", "XRT_COMPOSITOR_FORCE_XCB": "1", "XRT_COMPOSITOR_SCALE_PERCENTAGE": "25"}
        environment = self.environment | settings | {"XDG_CONFIG_HOME": str(self._folder / "monado-config")}
        ipc = self._folder / "monado_comp_ipc"
        ipc.unlink(missing_ok=True)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = ["nice", "-n", "19", "monado-service"]  # Its compositor would take the cores from our drawing.
        self.process = self._service.enter_context(running(command, env=environment, **quiet))
        self._socket = self._service.enter_context(until(lambda: ipc.exists() and _connect(), "Monado to start", 30))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.send()

    def stop(self):
        self.process.kill()
        self._service.close()

    def send(self):
        eyes = [
            struct.pack("<4f7f4x", *fov, 0, 0, 0, 1, x, 0, 0) for fov, x in zip(FRUSTA, (-0.0315, 0.0315), strict=True)
        ]
        head = b"mndrmt3\0" + b"".join(eyes) + struct.pack("<7f?3x", 0, 0, 0, 1, *self.head, True)
        self._socket.sendall(head + self.left.packed() + self.right.packed())

    def assert_valid(self):
        log = (self._folder / "validation").read_text()
        assert "VUID-CoreValidation-Initialize" in log
        assert "VALID_ERROR" not in log and "VALID_WARNING" not in log, log


def _connect():
    with suppress(ConnectionRefusedError):
        return socket.create_connection(ADDRESS)


@contextmanager
def monado(folder):
    with x_server("960x540") as display:
        service = Monado(folder, display)
        service.start()
        try:
            yield service
        finally:
            service.stop()
