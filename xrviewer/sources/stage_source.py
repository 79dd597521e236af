"""A USD stage as a source: its life cycle, from opening through attaching physics to being replaced."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from dataclasses import replace
from typing import Any

from xrviewer.errors import SceneError
from xrviewer.interactions.spatial import Pose
from xrviewer.link.commands import Rejected, dispatch
from xrviewer.link.messages import (
    FRAME,
    Command,
    Input,
    LetGo,
    Message,
    Notice,
    OpenFailed,
    Phase,
    Reply,
    Snapshot,
    Status,
)
from xrviewer.link.options import SceneOptions
from xrviewer.link.scene import SceneComplete
from xrviewer.usd.reader import Content, read_stage
from xrviewer.usd.stage import explain

from .body_commands import BodyCommands
from .controls import STEPPING
from .hook import ControlHook
from .playback import Diverged, Physics, Playback

_COMPILING = "Preparing physics. A first run compiles kernels, which takes a minute or two."
_NO_BODIES = "This stage has no rigid bodies. --make-dynamic gives it some."
_LATER = object()
"""Returned by a command that is answered when its job is done."""


class StageSource:
    def __init__(
        self, options: SceneOptions, send: Callable[[Message], None], worker: Executor, generation: int = 0
    ) -> None:
        """Slow jobs go to `worker`, so that status and replies keep flowing."""
        self.playback: Playback | None = None
        self._options = options
        self._send = send
        self._worker = worker
        self._generation = generation
        self._ordinal = 0
        self._input = Input(generation, 0.0)
        self._paused = False
        self._stopped: tuple[Phase, str] | None = None
        self._job: tuple[Phase, str, Future[Any], Callable[[Future[Any]], object]] | None = None
        self._request = 0
        self._holds_still = False
        self._now = 0.0
        self._warned = 0
        self._load(options, request=None)

    @property
    def status(self) -> Status:
        phase, reason = self._phase()
        status = Status(phase, reason, self._generation, self._ordinal)
        if (playback := self.playback) is None:
            return status
        return replace(
            status,
            time=playback.time,
            paused=self._paused,
            body_count=playback.content.body_count,
            joint_count=playback.content.joint_count,
            frames_simulated=playback.frames if playback.physics else 0,
            impulses_applied=playback.impulses_applied,
            gestures_dropped=playback.gestures.dropped,
            control_hook_errors=playback.hook.errors if playback.hook else 0,
            device=playback.physics.simulation.plan.device if playback.physics else None,
            controls=playback.controls.declared,
            telemetry=playback.telemetry,
        )

    def tick(self, now: float, elapsed_frames: int, inputs: Iterable[Input]) -> None:
        """Takes what the display sent, advances the stage, and publishes it."""
        self._now, self._holds_still = now, False
        self._finish_jobs()
        for self._input in inputs:
            for command in self._input.commands:
                self._answer(command)
        if self.playback and not (self._paused or self._job or self._holds_still) and self._can_advance():
            due = self.playback.frames_due(elapsed_frames)
            for remaining in reversed(range(due)):
                self._step(self.playback, now - remaining * FRAME)
        self._publish()

    def _phase(self) -> tuple[Phase, str | None]:
        if self._job or self._stopped:
            return (self._job or self._stopped)[:2]  # type: ignore[index]
        if self.playback is None:
            return Phase.UNAVAILABLE, "No scene is open."
        if not self.playback.content.mechanism.bodies:
            return Phase.UNAVAILABLE, _NO_BODIES
        if self.playback.physics is None:
            return Phase.READY, "The stage is open, and physics is about to attach."
        return (Phase.PAUSED, "The simulation is paused.") if self._paused else (Phase.RUNNING, None)

    def _can_advance(self) -> bool:
        """Animation plays even where physics cannot."""
        assert self.playback
        return self._stopped is None if self.playback.physics else bool(self.playback.content.animation)

    def _step(self, playback: Playback, ends: float) -> None:
        if not self._can_advance():
            return
        holds = self._input.holds if self._input.generation == self._generation else Input(0, 0.0).holds
        try:
            for impact in playback.step(holds, ends - self._input.time):
                self._send(impact)
            self._ordinal += 1
        except Diverged as error:
            self._stopped = (Phase.DIVERGED, str(error))

    def _publish(self) -> None:
        if self.playback is None:
            self._send(Snapshot(self.status))
            return
        self._send(self.playback.snapshot(self.status, self._now))
        warnings = self.playback.content.stage.warnings_since(self._warned)
        self._warned += len(warnings)
        for warning in warnings:
            self._send(Notice(warning))

    # Jobs

    def _begin(self, phase: Phase, reason: str, work: Callable[[], Any], then: Callable[[Future[Any]], object]) -> None:
        self._job = (phase, reason, self._worker.submit(work), then)
        self._publish()
        self._finish_jobs()

    def _finish_jobs(self) -> None:
        if self._job and self._job[2].done():
            (_, _, future, then), self._job = self._job, None
            self._holds_still = True  # A scene is seen as it starts before any time passes.
            then(future)

    def _load(self, options: SceneOptions, request: int | None) -> None:
        def read() -> tuple[Content, ControlHook | None]:
            hook = (
                ControlHook(options.control_hook, lambda text: self._send(Notice(text)))
                if options.control_hook
                else None
            )
            return read_stage(options, self._generation + 1), hook

        def show(future: Future[tuple[Content, ControlHook | None]]) -> None:
            reason = None
            if error := future.exception():
                reason = (
                    str(error)
                    if isinstance(error, SceneError)
                    else f"{options.scene} could not be read: {explain(error)}"
                )
            else:
                self._adopt(Playback(*future.result()))
            if request is not None:
                self._send(Reply(request, reason, self.status))
            elif reason:
                self._send(OpenFailed(reason))

        self._begin(Phase.DETACHING if self.playback else Phase.ATTACHING, f"Reading {options.scene}", read, show)

    def _adopt(self, playback: Playback) -> None:
        content = playback.content
        self.playback, self._options = playback, content.scene.options
        self._generation, self._ordinal, self._warned = content.scene.generation, 1, 0
        self._paused, self._stopped = False, None
        for message in (content.scene, *content.pieces, SceneComplete()):
            self._send(message)
        content.pieces.clear()
        self._publish()
        if content.mechanism.bodies:
            self._attach(playback)

    def _attach(self, playback: Playback) -> None:
        def attached(future: Future[Physics]) -> None:
            if self._succeeded(future):
                playback.reset()
                playback.physics = physics = future.result()
                playback.controls.offer(physics.simulation.plan.solvers, physics.simulation.plan.substeps)
                physics.simulation.scale_gravity(playback.controls["gravity_scale"])

        self._begin(Phase.ATTACHING, _COMPILING, lambda: Physics(playback.content), attached)

    def _succeeded(self, future: Future[Any]) -> bool:
        if error := future.exception():
            assert self.playback
            self.playback.physics = None
            self._stopped = (
                Phase.BLOCKED,
                f"Physics could not start: {explain(error).rstrip('.')}. Reset tries again.",
            )
            if isinstance(error, SceneError):
                self._send(OpenFailed(str(error)))
        return error is None

    # Commands

    def _answer(self, command: Command) -> None:
        self._request = command.request
        handlers: dict[str, Callable[..., Any]] = {"open": self._open, "status": lambda: None}
        if self.playback:
            own = (
                self._pause,
                self._resume,
                self._reset,
                self._set,
                self._carry,
                self._reload,
                self._variant,
                self._make_dynamic,
            )
            handlers |= {handler.__name__[1:]: handler for handler in own} | {"step": self._single_step}
            handlers |= BodyCommands(self.playback, self._physics).handlers
        try:
            result, reason = dispatch(handlers, command, self._generation), None
        except Rejected as error:
            result, reason = None, str(error)
        if result is not _LATER:
            self._send(Reply(command.request, reason, self.status, result))

    def _idle(self) -> Playback:
        if self._job or self.playback is None:
            raise Rejected(f"Not yet. {self._phase()[1]}")
        return self.playback

    def _playable(self) -> Playback:
        playback = self._idle()
        if not self._can_advance():
            raise Rejected(self._phase()[1])
        return playback

    def _physics(self, *, running: bool) -> Physics:
        physics = self._idle().physics
        if physics is None or (running and self._phase()[0] is not Phase.RUNNING):
            raise Rejected(self._phase()[1])
        return physics

    def _pause(self) -> None:
        self._playable().gestures.clear()
        self._paused = True

    def _resume(self) -> None:
        self._playable()
        self._paused = False

    def _single_step(self) -> None:
        playback = self._playable()
        self._paused = True
        self._step(playback, self._now)

    def _reset(self) -> None:
        playback = self._idle()
        self._generation, self._ordinal = self._generation + 1, 1
        self._stopped, self._holds_still = None, True
        playback.reset()
        if playback.physics is None and playback.content.mechanism.bodies:
            self._attach(playback)

    def _set(self, control: str, value: object) -> float:
        playback = self._idle()
        adopted = playback.controls.set(control, value)
        if playback.physics and control == "gravity_scale":
            playback.physics.simulation.scale_gravity(adopted)
        elif playback.physics and control in STEPPING:
            simulation, controls = playback.physics.simulation, playback.controls
            solver = simulation.plan.solvers[int(controls["solver"])]
            stepping = replace(
                simulation.stepping, solver=solver, substeps=int(controls["substeps"]), graph=bool(controls["graph"])
            )
            if stepping != simulation.stepping:
                self._begin(
                    Phase.ATTACHING, f"Preparing {solver}", lambda: simulation.configure(stepping), self._succeeded
                )
        return adopted

    def _carry(self, body: int, jump: Pose) -> None:
        playback, physics = self._idle(), self._physics(running=False)
        playback.jumps += 1
        if not physics.simulation.carry(body, jump):
            for hold in (hold for hold in self._input.holds if hold and hold.body == body):
                physics.holding.refuse(hold.serial)
                self._send(LetGo(hold.serial, "There is no room for it here, so it stayed behind."))
        self._ordinal += 1

    def _open(self, scene: str) -> object:
        return self._reopen(replace(self._options, scene=str(scene), variants=(), make_dynamic=(), partition_by=None))

    def _reload(self) -> object:
        return self._reopen(self._options)

    def _variant(self, path: str, name: str, value: str) -> object:
        others = tuple(each for each in self._options.variants if not each.startswith(f"{path}:{name}="))
        return self._reopen(replace(self._options, variants=(*others, f"{path}:{name}={value}")))

    def _make_dynamic(self, path: str = "/") -> object:
        return self._reopen(replace(self._options, make_dynamic=(*self._options.make_dynamic, path)))

    def _reopen(self, options: SceneOptions) -> object:
        if self._job:
            self._idle()
        self._load(options, self._request)
        return _LATER
