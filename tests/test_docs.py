"""The examples in the docs are run as they are printed."""

import re
from pathlib import Path

import pytest

from tests.person import distance

ROOT = Path(__file__).parents[1]


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def test_the_readmes_script_lifts_the_cube():
    names = {}
    exec(examples("README.md")[1], names)
    assert names["left"].shape == (320, 320, 3)


def test_the_control_hook_waves_the_arm(simulate, tmp_path):
    (tmp_path / "wave.py").write_text(examples("docs/python.md")[0])
    xr = simulate("playground", control_hook=f"{tmp_path / 'wave.py'}:wave")
    start = xr.body("/World/Arm/Hand").position
    xr.run(1)
    assert xr.status()["control_hook_errors"] == 0
    assert distance(xr.body("/World/Arm/Hand").position, start) > 0.08


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
