"""Compiles kernels side by side. Left alone, Warp compiles each module in turn, as its first kernel is launched."""

from __future__ import annotations

import importlib
import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from .runtime import newton, wp

# A solver launches kernels while it is being made, so its modules cannot be found by a dry run.
_ALWAYS = "sim.articulation", "viewer.kernels", "geometry.raycast", "geometry.differentiable_contacts"
_OF_SOLVER = {
    "XPBD": ("solvers.xpbd.kernels", "solvers.solver"),
    "Steel": ("solvers.steel.kernels", "solvers.steel.friction_patches"),
}


def modules_for(solver: str) -> list[str]:
    """The slowest first."""
    return [f"newton._src.{name}" for name in (*_OF_SOLVER[solver], *_ALWAYS)]


class Compiler:
    """On leaving it, all that was started has been loaded. Until then, launch none of it."""

    def __init__(self, device: str) -> None:
        self._device = wp.get_device(device)
        self._pool = ThreadPoolExecutor(min(max(os.cpu_count() or 1, 2), 8), "compiler")
        self._started: dict[tuple[Any, int | None], Future[None]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._pool.shutdown(cancel_futures=failure is not None)
        for future in self._started.values() if failure is None else ():
            future.result()

    def start(self, solver: str) -> None:
        getattr(newton.solvers, f"Solver{solver}")  # A module must have all its kernels before it is compiled.
        for name in modules_for(solver):
            importlib.import_module(name)
            self._load(wp.get_module(name), None)

    @contextmanager
    def dry_run(self) -> Iterator[None]:
        """Inside it, this thread's launches start their module's compile and do not run."""
        launch, thread = wp.launch, threading.current_thread()
        wanted: list[tuple[Any, int | None]] = []

        def note(kernel: Any, dim: Any, inputs: Sequence[Any] = (), outputs: Sequence[Any] = (), **options: Any) -> Any:
            if threading.current_thread() is not thread:
                return launch(kernel, dim, inputs, outputs, **options)
            if np.prod(dim):
                if kernel.is_generic:
                    kernel.add_overload(kernel.infer_argument_types([*inputs, *outputs]))
                wanted.append((kernel.module, options.get("block_dim")))
            return None

        wp.launch = note
        try:
            yield
        finally:
            wp.launch = launch
        for module, block_dim in wanted:  # Only now has each got all its overloads.
            self._load(module, block_dim)

    def _load(self, module: Any, block_dim: int | None) -> None:
        key = module, None if self._device.is_cpu else block_dim or 256
        if key not in self._started:
            self._started[key] = self._pool.submit(wp.load_module, module, self._device, block_dim=key[1])
