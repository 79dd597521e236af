"""The timeline of an open stage: its animation, its physics once attached, and its rewind buffer."""

from __future__ import annotations

import dataclasses
import time
from collections import deque
from itertools import accumulate

import numpy as np
from msgspec.structs import replace

from xrviewer.shared.geometry.spatial import Array, Pose
from xrviewer.shared.protocol.commands import Rejected
from xrviewer.shared.protocol.controls import Controls
from xrviewer.shared.protocol.debug import PhysicsState
from xrviewer.shared.protocol.frames import EpisodeSetup, EpisodeStep, SimFrame
from xrviewer.shared.protocol.input import Hold
from xrviewer.shared.protocol.messages import FRAME, Control, Impact, Input, Metric, Phase, Status
from xrviewer.shared.protocol.review import Edit
from xrviewer.shared.protocol.scene import Mobility
from xrviewer.source.core.controls import GRAPH, GRAVITY_SCALE, GRIP_STRENGTH, SOLID_HANDS, SUBSTEPS, TIME_SCALE
from xrviewer.source.core.logged import LoggedValues, Values, WorldValues
from xrviewer.source.core.rewind_buffer import RewindBuffer
from xrviewer.source.core.timeline import MOST_FRAMES_A_TICK, LiveTimeline, with_input
from xrviewer.source.importers.loaded_scene import LoadedScene
from xrviewer.source.physics.dragging import KinematicDrag, with_draggable
from xrviewer.source.physics.impulses import ImpulseQueue

from .edited_scene import EditedScene
from .episodes import EpisodePlayer, EpisodeRecorder, Scatter
from .hook import ControlHook
from .physics import StagePhysics
from .poses import PoseLibrary


class Diverged(Exception):
    """The error of a step after which a body's state is out of range. Its message names the body."""


class StageRunner(LiveTimeline):
    """The timeline of an open stage, which plays its animation and steps its physics, 90 frames to the second."""

    impulses: ImpulseQueue
    _owed: float

    def __init__(self, loaded: LoadedScene, hook: ControlHook | None, logged: LoggedValues) -> None:
        self._adopt(_with_draggable_bodies(loaded), loaded.description)
        self.opened = self.loaded
        """The scene as it was read, from which physics is built."""
        self._edits: list[Edit] = []
        self._scenes = [EditedScene(self.loaded, self.loaded)]
        self._logged, self.poses = logged, PoseLibrary(loaded)
        self._predecessor: StagePhysics | None = None
        self.episode: EpisodeRecorder | None = None
        self.episodes_kept, self.scatter = 0, Scatter()
        self._player: EpisodePlayer | None = None
        self.hook, self.generation, self.controls = hook, loaded.scene.generation, Controls()
        self.controls.declare(GRAVITY_SCALE, TIME_SCALE, GRIP_STRENGTH, SOLID_HANDS, SUBSTEPS)
        self.controls.set(SOLID_HANDS.name, loaded.scene.options.solid_hands)
        self.physics: StagePhysics | None = None
        self.stopped: tuple[Phase, str] | None = None
        """The phase and the reason, if physics has diverged or could not start."""
        self._restart()

    @property
    def time(self) -> float:
        """The simulated time of the frame that is shown [s]."""
        return self.frame * FRAME

    @property
    def can_advance(self) -> bool:
        """Whether another frame can be made. Animation plays even where there is no physics."""
        return self.stopped is None if self.physics else bool(self.loaded.animation)

    @property
    def phase(self) -> tuple[Phase, str | None]:
        """The phase of the stage's physics."""
        if self.stopped:
            return self.stopped
        if not self.loaded.description.bodies:
            return Phase.UNAVAILABLE, "This stage has no rigid bodies. --make-dynamic gives it some."
        return super().phase if self.physics else (Phase.READY, "The stage is open, and physics is about to start.")

    @property
    def stepping(self) -> tuple[int, int, bool]:
        """The controls' values for `StagePhysics.prepare`: the solver's index, the substeps and the graph switch."""
        return int(self.controls["solver"]), int(self.controls["substeps"]), bool(self.controls["graph"])

    @property
    def physics_warnings(self) -> list[str]:
        """What the solver in use does not honour, its overflows, and the effort limits that were raised."""
        return [*self.physics.warnings, *self.physics.drives.warnings] if self.physics else []

    @property
    def edited(self) -> EditedScene:
        """The scene with the review's edits."""
        return self._scenes[-1]

    def require_physics(self) -> StagePhysics:
        """Return the stage's physics. Raises `Rejected`, with the reason, if it has none."""
        if self.physics is None:
            raise Rejected(self.phase[1])
        return self.physics

    def require_running(self) -> StagePhysics:
        """Return the stage's physics. Raises `Rejected`, with the reason, if it has none or has diverged."""
        self._require_playable()
        return self.require_physics()

    def continue_from(self, earlier: StageRunner) -> None:
        """Start with the bodies and drives as they are in an earlier run of this scene. A reset forgets that."""
        self._predecessor = earlier.physics or earlier._predecessor
        shown = dict(zip(earlier.loaded.scene.bodies.paths, earlier.sim_frame(earlier.frame).poses, strict=True))
        bodies = self.loaded.scene.bodies
        poses = np.array([shown.get(*each) for each in zip(bodies.paths, bodies.poses, strict=True)], np.float32)
        self.rewind_buffer.keep(0, replace(self.sim_frame(0), poses=poses.reshape(-1, 7)))

    def attach(self, physics: StagePhysics) -> None:
        """Take the physics that a worker has prepared, and start again from the first frame."""
        self.physics, self.grabs = physics, physics.grabs
        weighed = dataclasses.replace(self.opened, description=physics.description)
        self._scenes = list(accumulate(self._edits, EditedScene.then, initial=EditedScene(weighed, weighed)))
        self._adopt(self.edited.loaded, self.edited.loaded.description)
        if self._edits:
            physics.follow(self.edited, {})
        names = physics.solver_names
        self.controls.declare(Control("solver", "Solver", "choice", 0, len(names) - 1, 1, 0, choices=names), GRAPH)
        self.controls.set("substeps", physics.substeps)
        physics.engine.scale_gravity(self.controls["gravity_scale"])
        self._drag = KinematicDrag(self.loaded.scene.bodies.mobility, physics.engine.built.articulations)
        self.poses.start(physics)
        if old := self._predecessor:
            from xrviewer.source.physics.handover import hand_over  # noqa: PLC0415  It imports Newton.

            hand_over(old.engine, old.drives, physics.engine, physics.drives)
            self._predecessor = None
        self._restart()

    def reset(self) -> None:
        """Return to the stage as it was opened, as a new generation."""
        self.generation, self.stopped, self._predecessor = self.generation + 1, None, None
        if self.physics:
            self.physics.engine.reset()
            self.physics.drives.reset()
            self.poses.start(self.physics)
            self.physics.teleop.restart()
            self.scatter.apply(self.physics)
        if self.hook:
            self.hook.reset()
        self._restart()

    def pause(self) -> None:
        """Stop time, and drop the flicks and shakes that are waiting."""
        self._require_playable()
        self.impulses.clear()
        super().pause()

    def resume(self) -> None:
        """Simulate on from the frame that is shown, which drops any frames after it."""
        self._require_playable()
        super().resume()

    def extend(self, count: int) -> None:
        """Pause, and ask the source to simulate more frames."""
        self._require_playable()
        super().extend(count)

    def seek(self, frame: int) -> None:
        """Pause, and put the physics back as it was at a frame. This also recovers from a divergence."""
        if self.physics:
            sim_frame, self.stopped = self.sim_frame(frame), None
            solver_state = self.rewind_buffer.solver_state(frame)
            self.physics.engine.go_back(sim_frame.poses, sim_frame.physics_state.twists, solver_state)
            if drives := self.rewind_buffer.drives(frame):
                self.physics.drives.restore(drives)
            self.physics.teleop.rest()
        if self.episode and frame < self.episode.first_frame:
            self.episode = None
        self.pause()
        self.jump_to(frame)

    def frames_due(self, elapsed_frames: int) -> int:
        """Return how many frames to simulate after `elapsed_frames` of real time, at the time scale."""
        # Steps this slow can never catch up, and would only keep the display waiting for longer.
        most = 1 if elapsed_frames > 1 and self._cost > MOST_FRAMES_A_TICK * FRAME else MOST_FRAMES_A_TICK
        self._owed = min(self._owed + elapsed_frames * self.controls["time_scale"], most)
        due = int(self._owed + 1e-6)
        self._owed -= due
        if elapsed_frames:
            self._pace.append((elapsed_frames, due))
        return due

    def step(self, message: Input, age: float) -> list[Impact]:
        """Simulate one frame, and return the held bodies' impacts. Raises `Diverged`.

        `age` is the time from when the input was measured to the end of the frame [s].
        """
        self._logged.make_current()
        if self.physics:
            hands = message.solid_hands if self.controls[SOLID_HANDS.name] else ()
            self.physics.solid_hands.before_step(hands, self.loaded.description, age, self.controls["time_scale"])
        impacts = self._step_physics(self.physics, message.holds, age) if self.physics else []
        animation = self.loaded.animation
        last, logged = self.sim_frame(self.frame), self._logged
        self.jumps += bool(animation and animation.loops_between(self.time, self.time + FRAME))
        self.frame += 1
        values, world_values = logged.added_to(last.physics_state.values), logged.added_to_worlds(last.world_values)
        self._keep(values, world_values, message, self.episode.step(self.frame) if self.episode else None)
        return impacts

    def carry(self, body: int, jump: Pose) -> bool:
        """Move a body and what is jointed to it by a transform, if there is room. Returns whether there was."""
        fits = self.require_running().engine.carry(body, jump)
        self._replace_frame()
        return fits

    def edit(self, edit: Edit, roots: dict[int, Pose]) -> None:
        """Make an edit, or raise `Rejected`. `roots` has the poses to put the free articulations that it moves at."""
        if self.physics:
            self.require_running()
        self._scenes.append(self.edited.then(edit))
        self._edits.append(edit)
        self._follow_edits(roots)

    def undo_edit(self, roots: dict[int, Pose]) -> None:
        """Take the last edit back, even if it has made the physics diverge. `roots` is as for `edit`."""
        if self.physics and self.stopped:
            self.seek(self.frame)
        del self._scenes[-1], self._edits[-1]
        self._follow_edits(roots)

    def free_roots(self, bodies: set[int]) -> dict[int, int]:
        """Return the root of each of some bodies whose articulation is not mounted on the world."""
        if (physics := self.physics) is None:
            return {}
        articulations = {body: physics.engine.articulation_of[body] for body in bodies}
        return {body: each.bodies[0] for body, each in articulations.items() if not physics.editor.is_mounted(each)}

    def gains_of(self, joint: str) -> tuple[float, float] | None:
        """Return the stiffness and damping of a joint's drive, if physics has attached and the joint can have one."""
        return self.physics.drives.gains_of(joint) if self.physics else None

    def go_to_pose(self, name: object) -> None:
        """Jump to a keyframe or a saved pose and hold it, without changing the time."""
        self.poses.go_to(self.require_running(), name)
        self._replace_frame()

    def start_episode(self) -> None:
        """Begin an episode with the next frame. A reset ends it, and so does a rewind to before it."""
        self.episode = EpisodeRecorder(self.require_running(), self._draggable, self.frame)

    def play_episode(self, setup: EpisodeSetup, state: Array, actions: Array) -> None:
        """Jump to an episode's first state, and take one of its actions in each of the coming frames."""
        self._player = EpisodePlayer(self.require_running(), self._draggable, setup, state, actions)
        self._replace_frame()

    @property
    def _draggable(self) -> list[int]:
        return list(np.flatnonzero(self.loaded.scene.bodies.mobility == Mobility.DRAGGABLE).tolist())

    def complete(self, status: Status) -> Status:
        """Add the physics' counters, device and timings to a status."""
        elapsed, stepped = (sum(column) for column in zip(*self._pace, strict=True)) if self._pace else (0, 0)
        pace = Metric("realtime_factor", "Real time", "x", stepped / max(elapsed, 1))
        return replace(
            self._with_metrics(status, pace, Metric("step_cost_ms", "Step cost", "ms", self._cost * 1e3)),
            frames_simulated=self.frame if self.physics else 0,
            impulses_applied=self.impulses_applied,
            control_hook_errors=self.hook.errors if self.hook else 0,
            device=self.physics.device if self.physics else None,
            poses=self.poses.names,
            episodes_kept=self.episodes_kept,
            episode_time=max(self.frame - self.episode.first_frame, 0) * FRAME if self.episode else None,
            scattered={self.loaded.scene.bodies.paths[body]: each for body, each in self.scatter.ranges.items()},
        )

    def _require_playable(self) -> None:
        if not self.can_advance:
            raise Rejected(self.phase[1])

    def _follow_edits(self, roots: dict[int, Pose]) -> None:
        shown, before, loaded = self.sim_frame(self.frame), self.loaded, self.edited.loaded
        self._adopt(loaded, loaded.description)
        bodies = zip(before.description.bodies, loaded.description.bodies, strict=True)
        if self.physics and not (
            any(old.pose is not new.pose for old, new in bodies) or loaded.animation
        ):  # The frames after this one still hold.
            self.physics.follow(self.edited, roots)
            return
        if self.physics and self.physics.follow(self.edited, roots):
            self.rewind_buffer, self.episode = RewindBuffer(), None
        self.jumps += 1
        self._keep(shown.physics_state.values, shown.world_values, shown.person, shown.episode)

    def _replace_frame(self) -> None:
        """Keep the physics' state in place of the frame that is shown, after bodies were moved at once."""
        shown, self.jumps = self.sim_frame(self.frame), self.jumps + 1
        self._keep(shown.physics_state.values, shown.world_values, shown.person, shown.episode)
        self.require_physics().teleop.rest()

    def _restart(self) -> None:
        self.jumps += 1
        self.frame = self.impulses_applied = self.ordinal = self.steps_owed = 0
        self.impulses, self.episode, self._player = ImpulseQueue(), None, None
        if self.physics:
            self.physics.teleop.rest()
        self._owed = self._cost = 0.0
        self._pace: deque[tuple[int, int]] = deque(maxlen=90)
        self.rewind_buffer = RewindBuffer()
        self._logged.clear()  # What was logged before belongs to the run that has ended.
        self._keep({}, {}, None, None)

    def _keep(
        self, values: Values, world_values: WorldValues, message: Input | None, episode: EpisodeStep | None
    ) -> None:
        animation, scene = self.loaded.animation, self.loaded.scene
        if self.physics:
            engine = self.physics.engine
            poses, physics_state, solver_state = engine.poses, engine.physics_state(), engine.remember()
            drives = self.physics.drives.save(control_has_changed=self.hook is not None)
        else:
            poses, solver_state, drives = scene.bodies.poses, (), None
            physics_state = PhysicsState(np.zeros((len(poses), 6), np.float32))
        physics_state = replace(physics_state, values=values)
        sim_frame = SimFrame(
            self.time, self.generation, poses, physics_state, scene.animated, world_values=world_values, episode=episode
        )
        if animation:
            sim_frame = replace(sim_frame, animated=animation.nodes(self.time), deformed=animation.meshes(self.time))
        self.rewind_buffer.keep(self.frame, with_input(sim_frame, message), solver_state, drives)
        self.ordinal, self.divergence = self.ordinal + 1, None

    def _step_physics(self, physics: StagePhysics, holds: tuple[Hold | None, ...], age: float) -> list[Impact]:
        started, engine, bodies = time.perf_counter(), physics.engine, self.loaded.scene.bodies
        if impulses := len(self.impulses):
            engine.push(self.impulses.drain(Mobility.is_dynamic(bodies.mobility), engine.gravity))
        accepted = physics.grabs.accepted(holds)
        grabs = [None if hold and hold.steering else hold for hold in accepted]
        drags = self._drag.moves([*grabs, *physics.teleop.before_step(accepted)], engine.poses, engine.twists)
        if moves := self._animated_moves() | drags | (self._player.apply() if self._player else {}):
            engine.drive(moves)
        physics.drives.advance(FRAME)
        if self.hook:
            self.hook(engine.model, engine.state, engine.control, self.frame, FRAME)
        pulls = self._drag.others(grabs)
        physics.grabs.before_step(pulls, age, self.controls["time_scale"], self.controls["grip_strength"])
        if (body := engine.step()) is not None:
            self.divergence = f"{bodies.paths[body]} diverged at {self.time:.2f} s. Rewind or reset to go on."
            self.stopped, self.steps_owed = (Phase.DIVERGED, self.divergence), 0
            raise Diverged(self.divergence)
        self.impulses_applied += impulses
        self._cost += 0.1 * (time.perf_counter() - started - self._cost)
        return physics.grabs.after_step() + physics.teleop.after_step()

    def _animated_moves(self) -> dict[int, tuple[Pose, Pose]]:
        if (animation := self.loaded.animation) is None:
            return {}
        starts, ends = animation.kinematic_poses(self.time), animation.kinematic_poses(self.time + FRAME)
        if animation.loops_between(self.time, self.time + FRAME):
            ends = starts  # The jump back to the first frame must not hurl what is riding along.
        return {body: (Pose.from_row(starts[body]), Pose.from_row(ends[body])) for body in starts}


def _with_draggable_bodies(loaded: LoadedScene) -> LoadedScene:
    """Return the scene with its kinematic bodies marked as draggable, unless they follow its animation."""
    animated, bodies = loaded.animation.kinematic_poses(0.0) if loaded.animation else {}, loaded.scene.bodies
    bodies = replace(bodies, mobility=with_draggable(bodies.mobility, loaded.description, list(animated)))
    return dataclasses.replace(loaded, scene=replace(loaded.scene, bodies=bodies))
