import json

import pytest

from xrviewer.display.interactions.comfort import Comfort
from xrviewer.display.preferences import Preferences

VERSION_1 = """{
  "version": 1,
  "locomotion": false,
  "turn_degrees": 45.0,
  "fade": false,
  "haptics": false,
  "left_handed": true,
  "seated": true,
  "has_seen_controls": true
}
"""
"""As released. Every later version must read it."""
COMFORT = Comfort(locomotion=False, turn_degrees=45, fade=False, haptics=False, left_handed=True, seated=True)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_version_1_is_read_however_an_editor_saved_it(tmp_path, encoding, newline):
    (tmp_path / "p.json").write_text(VERSION_1, encoding, newline=newline)
    preferences = Preferences.load(tmp_path / "p.json")
    assert (preferences.comfort, preferences.has_seen_controls) == (COMFORT, True)


def test_saving_keeps_what_it_does_not_know(tmp_path):
    (tmp_path / "p.json").write_text('{"note": "größer"}', "utf-8")
    preferences = Preferences.load(tmp_path / "p.json")
    preferences.comfort, preferences.has_seen_controls = COMFORT, True
    preferences.save()
    added = {"foveation": True, "refresh_rate": 0}
    assert json.loads((tmp_path / "p.json").read_bytes()) == json.loads(VERSION_1) | added | {"note": "größer"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{oops", "line 1"),
        ("[]", "not a JSON object"),
        ('{"version": 2}', "version is 2"),
        ('{"seated": "no"}', "seated"),
        ('{"turn_degrees": NaN}', "turn_degrees"),
    ],
)
def test_a_file_that_is_not_understood_is_named_and_left_alone(tmp_path, caplog, text, cause):
    (tmp_path / "p.json").write_text(text)
    preferences = Preferences.load(tmp_path / "p.json")
    preferences.save()
    assert preferences.comfort == Comfort()
    assert cause in caplog.text and "p.json" in caplog.text
    assert (tmp_path / "p.json").read_text() == text
