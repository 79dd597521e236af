"""A stage as a source: its life cycle, from opening through attaching physics to being replaced."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec.structs import replace

from xrviewer.errors import SceneError
from xrviewer.shared.protocol.commands import Rejected, changes, reads
from xrviewer.shared.protocol.messages import FRAME, GRIP_COUNT, Command, Input, Message, Notice, OpenFailed, Phase
from xrviewer.shared.protocol.options import SceneOptions
from xrviewer.shared.protocol.scene import SceneComplete
from xrviewer.source.core.commands import Handlers, impulse_handlers, timeline_handlers
from xrviewer.source.core.run_recorder import save_timeline
from xrviewer.source.core.source import Source
from xrviewer.source.core.timeline import MOST_FRAMES_A_TICK
from xrviewer.source.core.wireframes import debug_geometry_of
from xrviewer.source.importers.loading import load_scene
from xrviewer.source.importers.usd.layers import explain

from .commands import body_handlers, describe_with_joints, scene_handlers
from .edited_scene import EditedScene
from .hook import ControlHook
from .physics import StagePhysics
from .review import StageReview
from .runner import Diverged, StageRunner
from .teleop_commands import teleop_handlers

_COMPILING = "Preparing physics. A first run compiles kernels, which takes about a minute."
_STEPPING = ("solver", "substeps", "graph")  # Changing one of these means capturing the step again.


@dataclass(frozen=True)
class _Job:
    """Slow work that is under way on the worker, and the phase and reason that the status gives meanwhile."""

    phase: Phase
    reason: str
    work: Future[Any]
    then: Callable[[Future[Any]], str | None]
    """What the source's thread does with the finished work. It returns the reason that the job failed, or None."""
    outcome: Future[str | None]
    """What `then` returned."""


class StageSource(Source):
    """The source that simulates a USD, URDF or MJCF file. Reading, compiling and saving are jobs for `worker`."""

    timeline: StageRunner | None
    review: StageReview

    def __init__(
        self,
        options: SceneOptions,
        send: Callable[[Message], None],
        worker: Executor,
        generation: int = 0,
        grip_count: int = GRIP_COUNT,
    ) -> None:
        super().__init__(send, options.record, generation, grip_count)
        self.review = StageReview(self.peer, self._send_edit)
        self.stages_settled = 0
        """The number of stages that have finished opening, with or without physics."""
        self._worker = worker
        self._job: _Job | None = None
        self._holds_still = False  # For one tick, so that a scene is seen as it starts before any time passes.
        self._now = 0.0
        self._warned = 0
        self._physics_warnings: set[str] = set()
        self._stepping: list[Future[str | None]] = []  # The answers to `step` commands that are still under way.
        opened = self.load(replace(options, record=None))
        opened.add_done_callback(lambda _: send(OpenFailed(reason)) if (reason := opened.result()) else None)

    @property
    def runner(self) -> StageRunner:
        """The open stage's timeline. Raises `Rejected` if there is none."""
        if self.timeline is None:
            raise Rejected(f"Not yet. {self._phase()[1]}")
        return self.timeline

    def tick(self, now: float, elapsed_frames: int, inputs: Iterable[Input]) -> None:
        """Answer the display, simulate what is due after `elapsed_frames` of 1/90 s, and send a snapshot."""
        self._now, self._holds_still = now, False
        self._finish_job()
        if self._stepping and not self._job:
            self._take_steps()
        self._receive(inputs)
        if (runner := self.timeline) and runner.can_advance and not (runner.paused or self._job or self._holds_still):
            self._simulate(runner.frames_due(elapsed_frames), spacing=FRAME)
        self.publish(now)
        if runner:
            self._send_new_warnings(runner)

    def load(self, options: SceneOptions, *, keeps_state: bool = False) -> Future[str | None]:
        """Start reading a scene. It replaces the open one only if it can be read.

        With `keeps_state`, the bodies that both have stay where they are now.
        """

        def read() -> StageRunner:
            hook = ControlHook(options.control_hook, self.warn) if options.control_hook else None
            return StageRunner(load_scene(options, self.generation + 1), hook, self.logged)

        def show(work: Future[StageRunner]) -> str | None:
            if error := work.exception():
                is_ours = isinstance(error, SceneError)
                return str(error) if is_ours else f"{options.scene} could not be read: {explain(error)}"
            earlier, self.timeline = self.timeline, work.result()
            self._warned, self._physics_warnings = 0, set()
            if earlier:
                self.timeline.poses.inherit(earlier.poses)
                self.timeline.episodes_kept = earlier.episodes_kept
            self.timeline.loaded.document.note(self.review.open(self.timeline))
            if earlier and keeps_state:
                self.timeline.continue_from(earlier)
            self._send_scene(self.timeline)
            self.publish(self._now)
            self._start()
            return None

        return self._begin(
            f"Reading {options.scene}", read, show, Phase.DETACHING if self.timeline else Phase.ATTACHING
        )

    def _handlers(self) -> Handlers:
        runner = self.runner
        if self._job:  # The worker may be using the physics, so a description goes without its joint sliders.
            return timeline_handlers(runner, self.peer)
        return {
            **timeline_handlers(runner, self.peer),
            **impulse_handlers(runner),
            **body_handlers(runner, self.peer),
            **teleop_handlers(runner, self._recorder, self._reset),
            **scene_handlers(runner.loaded.scene.options, self.load),
            **self.review.handlers(runner),
            "describe": reads(lambda path: self.review.describe(describe_with_joints(runner, path))),
            "reset": changes(self._reset),
            "save": self._save,
            "set": changes(self._set),
        }

    def _dispatch(self, command: Command) -> Any:
        if self._job and command.name != "describe":
            raise Rejected(f"Not yet. {self._job.reason}")
        result = super()._dispatch(command)
        if command.name == "save_pose":
            self.review.changed()
        if command.name != "step":
            return result
        self._take_steps()  # Before the reply, so that its status is of the frame that `step` reached.
        if self.runner.steps_owed:
            self._stepping.append(result := Future())
        return result

    def _take_steps(self) -> None:
        """Simulate a few of the frames that `step` asked for, so that a long one can be watched and interrupted."""
        runner = self.runner
        count = min(runner.steps_owed, MOST_FRAMES_A_TICK)
        runner.steps_owed -= count
        self._simulate(count, spacing=0.0)
        while self._stepping and not runner.steps_owed:
            self._stepping.pop(0).set_result(None)

    def _send_edit(self, before: EditedScene) -> None:
        """Send the pieces that an edit has changed. Lights and cameras are in none, and need the whole scene."""
        runner, old = self.runner, before.loaded
        if (old.scene.lights, old.scene.cameras) != (runner.loaded.scene.lights, runner.loaded.scene.cameras):
            self._warned, self._physics_warnings = 0, set()
            self._send_scene(runner)
        elif changed := [new for new, was in zip(runner.pieces, old.pieces, strict=True) if new is not was]:
            for message in (*changed, SceneComplete()):
                self.peer.send(message)
        if runner.physics:
            self.peer.send(debug_geometry_of(runner.loaded.description))

    def _send_new_warnings(self, runner: StageRunner) -> None:
        """Send the document's new warnings, and bring the display's list of the physics' warnings up to date."""
        for warning in runner.loaded.document.warnings_since(self._warned):
            self._warned += 1
            self.warn(warning, is_urgent=runner.frame > 0)
        if self._job:  # The worker may be changing the solver.
            return
        before, present = self._physics_warnings, dict.fromkeys(runner.physics_warnings)
        if before != present.keys():
            self._physics_warnings = set(present)
            for warning in before - present.keys():
                self.peer.send(Notice(warning, is_withdrawn=True))
            for warning in (each for each in present if each not in before):
                self.warn(warning, is_urgent=runner.frame > 0)

    def _phase(self) -> tuple[Phase, str | None]:
        return (self._job.phase, self._job.reason) if self._job else super()._phase()

    def _reset(self) -> None:
        self._holds_still = True
        self.runner.reset()
        self._start()

    def _save(self, path: str) -> Future[str | None]:
        save = partial(save_timeline, self.runner, path)
        return self._begin(f"Saving {path}", save, lambda work: str(error) if (error := work.exception()) else None)

    def _set(self, control: str, value: object) -> float:
        physics, adopted = self.runner.physics, self.runner.controls.set(control, value)
        if physics and control == "gravity_scale":
            physics.engine.scale_gravity(adopted)
            physics.drives.follow_gravity()
        elif physics and control in _STEPPING and (change := physics.prepare(*self.runner.stepping)):
            self._begin(f"Preparing {change[0]}", change[1], self._check_physics)
        return adopted

    def _simulate(self, count: int, spacing: float) -> None:
        """Simulate and record frames that end `spacing` seconds apart, the last of them now."""
        message = self.peer.input_for(self.generation) or Input(self.generation, self._now)
        try:
            for remaining in reversed(range(count)):
                for impact in self.runner.step(message, age=self._now - remaining * spacing - message.time):
                    self.peer.send(impact)
                self._recorder.frame(self.runner)
        except Diverged as error:
            self._recorder.divergence(str(error), self.generation)

    def _start(self) -> None:
        """Attach physics if the stage needs it and has none, and then record the first frame."""
        runner = self.runner

        def attach(work: Future[StagePhysics]) -> None:
            if self._check_physics(work) is None:
                runner.attach(work.result())
                is_edited = runner.edited.loaded is not runner.edited.authored
                self.peer.send(
                    debug_geometry_of(runner.loaded.description) if is_edited else work.result().debug_geometry
                )
            self.stages_settled += 1
            self._recorder.frame(runner)

        if runner.physics is None and runner.loaded.description.bodies:
            self._begin(_COMPILING, partial(StagePhysics, runner.opened, self.grip_count), attach)
        else:
            self.stages_settled += runner.physics is None
            self._recorder.frame(runner)

    def _check_physics(self, work: Future[Any]) -> str | None:
        """Return why a job on the physics failed, or None. After a failure the stage has no physics."""
        if (error := work.exception()) is None:
            return None
        reason = f"Physics could not start: {explain(error).rstrip('.')}. Reset tries again."
        self.runner.physics, self.runner.grabs, self.runner.stopped = None, None, (Phase.BLOCKED, reason)
        if isinstance(error, SceneError):
            self.peer.send(OpenFailed(str(error)))
        return reason

    def _begin(
        self, reason: str, work: Callable[[], Any], then: Callable[[Any], str | None], phase: Phase = Phase.ATTACHING
    ) -> Future[str | None]:
        """Run `work` on the worker, and later `then` on this thread."""
        job = self._job = _Job(phase, reason, self._worker.submit(work), then, Future())
        self.publish(self._now)
        self._finish_job()
        return job.outcome

    def _finish_job(self) -> None:
        if (job := self._job) and job.work.done():
            self._job, self._holds_still = None, True
            job.outcome.set_result(job.then(job.work))
