"""Writes episodes as a LeRobot dataset of version 3, with one Parquet file for each."""

from __future__ import annotations

import io
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from xrviewer.errors import RecordingError
from xrviewer.shared.geometry.spatial import Array
from xrviewer.source.recording.reader import RecordingReader

from .demonstrations import Cameras, Demonstration, Table, demonstrations
from .output import removed_on_failure

try:
    import pyarrow as pa
    from pyarrow import parquet
except ImportError:
    raise RecordingError("The lerobot format needs PyArrow. Install it with: pip install pyarrow") from None

_DATA = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
_FILES_A_CHUNK = 1000
_KEYS = {"joint_pos": "state", "object": "environment_state"}  # The names under which LeRobot's policies look.
_QUANTILES = (1, 10, 50, 90, 99)
_PIXELS_SAMPLED = 64  # Of each picture, for the statistics.


def write(
    reader: RecordingReader, output: Path, episode: Sequence[int] = (), camera: Cameras | None = None, task: str = ""
) -> None:
    """Write the kept episodes, or those with some numbers. A folder that cannot be finished is removed."""
    with removed_on_failure(output):
        output.mkdir()
        dataset = _Dataset(output, round(1 / reader.frame_seconds), camera or {})
        for demonstration in demonstrations(reader, episode):
            dataset.add(demonstration)
        scene = Path(reader.header(reader.sim_frame(demonstration.frames[0]).header).file).stem
        dataset.finish(scene, task or scene)


class _Dataset:
    """A dataset that is being written, with what its metadata will need of the episodes so far."""

    def __init__(self, folder: Path, rate: int, cameras: Cameras) -> None:
        self._folder, self._rate, self._cameras = folder, rate, cameras
        self._features: dict[str, dict[str, Any]] = {}
        self._episodes: list[dict[str, Any]] = []
        self._values: defaultdict[str, list[Array]] = defaultdict(list)
        self._total = 0

    def add(self, demonstration: Demonstration) -> None:
        """Write one episode's samples."""
        number, rows = len(self._episodes), np.arange(len(demonstration.frames))
        tables = {f"observation.{_KEYS.get(key, key)}": table for key, table in demonstration.observations.items()}
        tables |= {"action": demonstration.actions, "simulator_state": Table(demonstration.states, [])}
        counters: dict[str, Array] = {
            "timestamp": (rows / self._rate).astype(np.float32),
            "frame_index": rows,
            "episode_index": np.full_like(rows, number),
            "index": self._total + rows,
            "task_index": np.zeros_like(rows),
        }
        tables |= {key: Table(values[:, None], []) for key, values in counters.items()}
        columns = {key: self._numbers(key, table) for key, table in tables.items() if table.values.size}
        columns |= self._pictures(demonstration.frames)
        chunk, file = divmod(number, _FILES_A_CHUNK)
        self._write(_DATA.format(chunk_index=chunk, file_index=file), pa.table(columns))
        place = {"data/chunk_index": chunk, "data/file_index": file, "dataset_from_index": self._total}
        self._total += len(rows)
        record = {"episode_index": number, "length": len(rows), **place, "dataset_to_index": self._total}
        for key, values in self._values.items():
            record |= {f"stats/{key}/{name}": each for name, each in self._statistics(key, values[-1:]).items()}
        self._episodes.append(record | {"meta/episodes/chunk_index": 0, "meta/episodes/file_index": 0})

    def finish(self, robot: str, task: str) -> None:
        """Write the metadata."""
        episodes = pa.Table.from_pylist([record | {"tasks": [task]} for record in self._episodes])
        self._write("meta/episodes/chunk-000/file-000.parquet", episodes)
        # LeRobot takes a task's text from the index of a pandas frame.
        index = {
            "name": "task",
            "field_name": "task",
            "pandas_type": "unicode",
            "numpy_type": "object",
            "metadata": None,
        }
        frame = json.dumps({"index_columns": ["task"], "column_indexes": [], "columns": [index]})
        self._write("meta/tasks.parquet", pa.table({"task_index": [0], "task": [task]}, metadata={"pandas": frame}))
        info = {
            "codebase_version": "v3.0",
            "robot_type": robot,
            "total_episodes": len(episodes),
            "total_frames": self._total,
            "total_tasks": 1,
            "chunks_size": _FILES_A_CHUNK,
            "data_files_size_in_mb": 100,
            "video_files_size_in_mb": 200,
            "fps": self._rate,
            "splits": {"train": f"0:{len(episodes)}"},
            "data_path": _DATA,
            "video_path": None,
            "features": self._features,
        }
        statistics = {key: self._statistics(key, values) for key, values in self._values.items()}
        for name, contents in (("info", info), ("stats", statistics)):
            (self._folder / f"meta/{name}.json").write_text(json.dumps(contents, indent=4), encoding="utf-8")

    def _numbers(self, key: str, table: Table) -> pa.Array:
        flat, width = table.values.ravel(), table.values.shape[1]
        self._features[key] = {"dtype": flat.dtype.name, "shape": [width], "names": table.names or None}
        self._values[key].append(table.values)
        return pa.array(flat) if width == 1 else pa.FixedSizeListArray.from_arrays(flat, width)

    def _pictures(self, frames: list[int]) -> dict[str, pa.Array]:
        files, pixels, random = defaultdict(list), defaultdict(list), np.random.default_rng(0)
        for frame in frames:
            for name, draw in self._cameras.items():
                key, picture, file = f"observation.images.{name}", draw(frame), io.BytesIO()
                Image.fromarray(picture).save(file, "PNG", compress_level=1)
                files[key].append({"bytes": file.getvalue(), "path": None})
                pixels[key].append(random.choice(picture.reshape(-1, 3), _PIXELS_SAMPLED))
                self._features[key] = {
                    "dtype": "image",
                    "shape": picture.shape,
                    "names": ["height", "width", "channels"],
                }
        for key, samples in pixels.items():
            self._values[key].append(np.array(samples))
        kind = pa.struct({"bytes": pa.binary(), "path": pa.string()})
        return {key: pa.array(each, kind) for key, each in files.items()}

    def _statistics(self, key: str, parts: list[Array]) -> dict[str, Any]:
        is_image, samples = self._features[key]["dtype"] == "image", np.concatenate(parts).astype(float)
        values = samples.reshape(-1, 3, 1, 1) / 255 if is_image else samples
        found = {name: getattr(values, name)(axis=0) for name in ("min", "max", "mean", "std")}
        found |= {f"q{percent:02d}": np.percentile(values, percent, axis=0) for percent in _QUANTILES}
        return {name: each.tolist() for name, each in found.items()} | {"count": [len(samples)]}

    def _write(self, name: str, table: pa.Table) -> None:
        (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        parquet.write_table(table, self._folder / name)
