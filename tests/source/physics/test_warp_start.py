"""Warp's warning that there is no NVIDIA driver never reaches the user, and everything else does."""

import subprocess
import sys

import pytest

from tests.stages import FLOOR, body

WARNING = "Could not find or load the NVIDIA CUDA driver"
ROBOT = '<robot name="r"><link name="a"><visual><geometry><box size="1 1 1"/></geometry></visual></link></robot>'


def stderr_of(*arguments):
    result = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    return result.stderr


@pytest.fixture(scope="module")
def no_nvidia_driver():
    if WARNING not in stderr_of("-c", "import warp; warp.init()"):
        pytest.skip("Warp gives no such warning on this machine")


def test_inspecting_a_robot_says_nothing_of_cuda(no_nvidia_driver, tmp_path):
    (tmp_path / "robot.urdf").write_text(ROBOT)
    assert stderr_of("-m", "xrviewer", "inspect", tmp_path / "robot.urdf") == ""


@pytest.mark.parametrize("first", ["sys", "newton"])
def test_simulate_says_nothing_of_cuda(no_nvidia_driver, stage, first):
    script = "import warp; warp.config.enable_backward = False\n" * (first == "newton")  # Or it compiles anew.
    script += f"import {first}, sys, xrviewer; xrviewer.simulate(sys.argv[1]).close()"
    assert WARNING not in stderr_of("-c", script, stage(FLOOR, body("Box", (0, 0, 1))))


def test_a_scripts_viewer_says_nothing_of_cuda(no_nvidia_driver):
    assert WARNING not in stderr_of("-c", "import xrviewer; xrviewer.ViewerXR(headset='scripted').close()")


def test_warps_native_errors_still_show():
    script = "from xrviewer.source.physics.runtime import wp; wp._src.context.runtime.core.wp_init(b'0.0')"
    assert "Version mismatch" in stderr_of("-c", script)


@pytest.mark.skipif(sys.platform == "win32", reason="there, only a DLL's own standard error is filtered")
def test_other_lines_are_passed_on_even_if_the_start_fails():
    script = """
import contextlib, os
from xrviewer.source.physics.native_stderr import without_line
with contextlib.suppress(RuntimeError), without_line(b"noise"):
    os.write(2, b"first\\nsome noise\\n" + 100_000 * b"x" + b"\\nunfinished")
    raise RuntimeError
os.write(2, b", later noise")
"""
    assert stderr_of("-c", script) == f"first\n{100_000 * 'x'}\nunfinished, later noise"
