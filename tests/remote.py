"""Real servers for tests: `xrviewer serve`, a served script, and an sshd on loopback with keys of its own."""

import itertools
import os
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.processes import PATIENCE, running, until

XRVIEWER = shlex.join([sys.executable, "-m", "xrviewer"])


class Served:
    def __init__(self, process, output):
        self.process, self._output = process, output

    @property
    def output(self):
        return self._output.read_text("utf-8", "replace")

    def wait_for(self, words):
        until(lambda: words in self.output or self.process.poll() is not None, words)
        assert words in self.output, self.output


@contextmanager
def python_server(folder, *arguments, ready):
    """Runs Python with no display until it prints the words `ready`."""
    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    output = next(path for number in itertools.count() if not (path := folder / f"server{number}.log").exists())
    command = [sys.executable, "-u", *map(str, arguments)]
    with output.open("w") as file, running(command, cwd=folder, env=environment, stdout=file, stderr=file) as process:
        (served := Served(process, output)).wait_for(ready)
        yield served


def serving(folder, scene, name, *options, ready="Physics is running"):
    return python_server(folder, "-m", "xrviewer", "serve", scene, "--name", name, *options, ready=ready)


def wait(xr, condition, what, seconds=30):
    """Runs an attached person's frames until something holds."""
    return until(lambda: xr.run(0.02) or condition(), what, seconds)


class Sshd:
    """`ssh()` gives the command that reaches it, as the host `server`. The link is down while `cut` exists."""

    def __init__(self, folder, port):
        self._folder, self._port, self.cut = folder, port, folder / "cut"

    def ssh(self, round_trip=0.0, jitter=0.0, bits_a_second=1e10, key="user"):
        link = [sys.executable, Path(__file__).with_name("slow_link.py"), self._port, round_trip, jitter, bits_a_second]
        options = {
            "ProxyCommand": shlex.join(map(str, (*link, self.cut))),
            "IdentityFile": self._folder / key,
            "UserKnownHostsFile": self._folder / "known_hosts",
            **dict.fromkeys(("IdentitiesOnly", "BatchMode", "StrictHostKeyChecking"), "yes"),
        }
        config = self._folder / f"config-{round_trip}-{jitter}-{bits_a_second}-{key}"
        config.write_text("".join(f"{name} {value}\n" for name, value in options.items()))
        return f"ssh -F {config}"


@contextmanager
def sshd(folder):
    """Its sessions find the sockets that XRVIEWER_SOCKETS names now."""
    for key in ("host", "user", "stranger"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "known_hosts").write_text(f"server {(folder / 'host.pub').read_text()}")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": folder / "host",
        "AuthorizedKeysFile": folder / "user.pub",
        "AuthenticationMethods": "publickey",
        "PidFile": "none",
        "StrictModes": "no",
        "SetEnv": f"XRVIEWER_SOCKETS={os.environ['XRVIEWER_SOCKETS']}",
    }
    (folder / "sshd_config").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
    with suppress(PermissionError):  # Only an sshd that is root needs it.
        Path("/run/sshd").mkdir(exist_ok=True)
    log = folder / "sshd.log"
    with running([shutil.which("sshd") or "/usr/sbin/sshd", "-D", "-f", folder / "sshd_config", "-E", log]) as process:
        until(lambda: process.poll() is not None or (log.exists() and "listening" in log.read_text()), "sshd", PATIENCE)
        assert process.poll() is None, log.read_text()
        yield Sshd(folder, port)
