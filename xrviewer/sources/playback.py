"""One open stage as time passes: its animation and, once attached, its physics."""

from __future__ import annotations

import time
from collections import deque
from typing import TYPE_CHECKING

from xrviewer.interactions.grab import Hold
from xrviewer.interactions.queries import Mobility
from xrviewer.interactions.spatial import Array, Pose
from xrviewer.link.messages import FRAME, Impact, Reading, Snapshot, Status
from xrviewer.physics.gestures import Gestures
from xrviewer.physics.holding import Holding
from xrviewer.usd.reader import Content

from .controls import SimulationControls
from .hook import ControlHook

if TYPE_CHECKING:
    from xrviewer.physics.posing import Posing
    from xrviewer.physics.simulation import Simulation

MOST_FRAMES_A_TICK = 4
"""Time that would take more frames than this to catch up on is given up."""


class Diverged(Exception):
    pass


class Physics:
    """Making one takes seconds or minutes, so it happens on a worker."""

    def __init__(self, content: Content) -> None:
        # Importing Newton takes seconds, and the scene is shown first.
        from xrviewer.physics.posing import Posing  # noqa: PLC0415
        from xrviewer.physics.simulation import Simulation  # noqa: PLC0415

        self.simulation: Simulation = Simulation(content.mechanism, content.assemblies, content.scene.options.device)
        self.simulation.configure(self.simulation.stepping)
        self.holding = Holding(self.simulation)
        self.posing: Posing = Posing(self.simulation)


class Playback:
    def __init__(self, content: Content, hook: ControlHook | None) -> None:
        self.content = content
        self.hook = hook
        self.controls = SimulationControls()
        self.physics: Physics | None = None
        self.jumps = 0
        self.body_index = {path: index for index, path in enumerate(content.scene.bodies.paths)}
        self._owed = 0.0
        self._posed: tuple[int, Array, dict[int, Array]] | None = None
        self._rewind()

    def reset(self) -> None:
        self._rewind()
        if self.physics:
            self.physics.simulation.reset()
            self.physics.posing.reset()
        if self.hook:
            self.hook.reset()

    def frames_due(self, elapsed_frames: int) -> int:
        self._owed = min(self._owed + elapsed_frames * self.controls["time_scale"], MOST_FRAMES_A_TICK)
        due = int(self._owed + 1e-6)
        self._owed -= due
        self._pace.append((elapsed_frames, due))
        return due

    def step(self, holds: tuple[Hold | None, ...], age: float) -> list[Impact]:
        """Advances one frame. `age` is how long after the holds were measured it ends [s]."""
        impacts = self._step_physics(self.physics, holds, age) if self.physics else []
        self.jumps += self.content.animation.loops_between(self.time, self.time + FRAME) and bool(
            self.content.animation
        )
        self.frames += 1
        return impacts

    @property
    def time(self) -> float:
        return self.frames * FRAME

    @property
    def telemetry(self) -> tuple[Reading, ...]:
        elapsed, stepped = (sum(column) for column in zip(*self._pace, strict=True)) if self._pace else (0, 0)
        return (
            Reading("realtime_factor", "Real time", "x", stepped / max(elapsed, 1)),
            Reading("step_cost_ms", "Step cost", "ms", self._cost * 1e3),
            Reading("grip_force", "Grip force", "N", max(self.physics.holding.forces) if self.physics else 0.0),
        )

    def snapshot(self, status: Status, stamp: float) -> Snapshot:
        animation, physics = self.content.animation, self.physics
        if self._posed is None or self._posed[0] != self.frames:
            self._posed = (self.frames, animation.nodes(self.time), animation.meshes(self.time)) if animation else None
        _, nodes, meshes = self._posed or (0, None, {})
        if physics is None:
            return Snapshot(status, self.content.scene.bodies.poses, nodes, meshes, stamp=stamp, jumps=self.jumps)
        return Snapshot(status, physics.simulation.poses, nodes, meshes, physics.holding.forces, stamp, self.jumps)

    def _rewind(self) -> None:
        self.frames = 0
        self.impulses_applied = 0
        self.gestures = Gestures()
        self._owed = 0.0
        self._cost = 0.0
        self._pace: deque[tuple[int, int]] = deque(maxlen=90)
        self._posed = None

    def _step_physics(self, physics: Physics, holds: tuple[Hold | None, ...], age: float) -> list[Impact]:
        started, simulation = time.perf_counter(), physics.simulation
        if gestures := len(self.gestures):
            simulation.push(
                self.gestures.drain(self.content.scene.bodies.mobility != Mobility.KINEMATIC, simulation.gravity)
            )
        if moves := self._kinematic_moves():
            simulation.drive(moves)
        if self.hook:
            simulation.update_joint_coordinates()
            self.hook(simulation.model, simulation.state, simulation.control, self.frames, FRAME)
        physics.holding.before_step(holds, age, self.controls["time_scale"], self.controls["grip_strength"])
        if (body := simulation.step()) is not None:
            raise Diverged(f"{self.content.scene.bodies.paths[body]} diverged at {self.time:.2f} s. Reset to go on.")
        self.impulses_applied += gestures
        self._cost += 0.1 * (time.perf_counter() - started - self._cost)
        return physics.holding.after_step()

    def _kinematic_moves(self) -> dict[int, tuple[Pose, Pose]]:
        animation = self.content.animation
        starts, ends = animation.kinematic_poses(self.time), animation.kinematic_poses(self.time + FRAME)
        if animation.loops_between(self.time, self.time + FRAME):
            ends = starts  # The jump back to the first frame must not hurl what is riding along.
        return {body: (Pose.from_row(starts[body]), Pose.from_row(ends[body])) for body in starts}
