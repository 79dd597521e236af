import av
import numpy as np
import pytest

from tests.display.desktop.test_desktop import desktop_of  # noqa: F401
from tests.person import centre_of, where
from tests.processes import until
from tests.stages import FLOOR, GREEN, RED, body, marker, painted
from xrviewer.display.headsets.simulated import FramePacer
from xrviewer.display.mirror.events import Key
from xrviewer.display.video.encoder import VideoEncoder


def pictures(path):
    with av.open(path) as file:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in file.decode(video=0)]


def test_only_the_last_seconds_are_kept_and_no_file_is_replaced(tmp_path):
    video = VideoEncoder((32, 32), seconds=30, preset="ultrafast")
    for number in range(500):
        video.add(np.full((32, 32, 3), number // 2, np.uint8), number / 10)
    assert 30 <= video.save(tmp_path / "a.mp4") < 31.1
    (start, first), *_, (end, last) = pictures(tmp_path / "a.mp4")
    assert (start, last.mean(), first.mean()) == pytest.approx((0, 249, 249 - 5 * end), abs=3) and end >= 30
    with pytest.raises(FileExistsError):
        video.save(tmp_path / "a.mp4")


def test_one_key_saves_what_the_user_saw(stand_in, desktop_of, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    xr = stand_in(marker("Left", (-0.5, 0, 1.9), RED, 0.15), marker("Right", (0.5, 0, 1.3), GREEN, 0.15))
    xr._headset._pacer = FramePacer()  # So that every frame is drawn.
    _, show = desktop_of(xr)
    xr.run(0.3)
    show(Key("c", True))
    (file,) = until(lambda: list(tmp_path.glob("xrviewer-*.mp4")), "the video")
    *earlier, (_, last) = pictures(file)
    (red_x, red_y), (green_x, green_y) = (centre_of(where(last, colour)) for colour in (RED, GREEN))
    assert earlier and last.shape == (180, 320, 3) and red_x < 160 < green_x and red_y < 90 < green_y
    assert last.max(axis=2).min() > 40, "the eye's image covers the whole picture"


def test_a_recording_is_drawn_into_a_video_as_its_user_saw_it(stand_in, cli, tmp_path):
    with stand_in(FLOOR, body("Box", (0, 0, 2), 0.3, painted(RED)), record=tmp_path / "run.mcap") as xr:
        xr.run(0.5)
    result = cli("replay", "run.mcap", "--video", "run.mp4", "--eye-size", "161x160")
    assert (result.returncode, result.stdout, result.stderr) == (0, "Wrote 0.5 s to run.mp4\n", "")
    frames = pictures(tmp_path / "run.mp4")
    heights = [centre_of(where(picture, RED))[1] for _, picture in frames[2:]]
    assert len(frames) == 16 and frames[-1][0] == pytest.approx(0.5) and frames[0][1].shape == (160, 162, 3)
    assert heights[-1] > 110 and heights[0] < 80
    again = cli("replay", "run.mcap", "--video", "run.mp4")
    assert again.returncode and "new file" in again.stderr and "Traceback" not in again.stderr
