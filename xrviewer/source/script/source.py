"""A script as a source."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache

from xrviewer.shared.geometry.spatial import Array, Pose
from xrviewer.shared.protocol.commands import changes
from xrviewer.shared.protocol.frames import SimFrame
from xrviewer.shared.protocol.messages import GRIP_COUNT, Input, Message
from xrviewer.shared.protocol.scene import Piece, RemovePiece, SceneComplete
from xrviewer.shared.protocol.script_ui import PICKING_IS_OFF
from xrviewer.source.core.commands import Handlers, impulse_handlers, timeline_handlers
from xrviewer.source.core.review import EDITING
from xrviewer.source.core.run_recorder import save_timeline
from xrviewer.source.core.source import Source
from xrviewer.source.core.timeline import with_input
from xrviewer.source.importers.loaded_scene import LoadedScene

from .timeline import ScriptTimeline
from .ui_recorder import ScriptWidgets
from .worlds import ScriptWorlds

_OWNED_BY_THE_SCRIPT = {
    "solid_hands": "The script owns its model, so hands pass through it.",
    "gravity_scale": "The script owns its model, so gravity is set there.",
    **dict.fromkeys(("substeps", "solver", "graph"), "The script owns its solver, so this is set there."),
    **dict.fromkeys(("joint", "drive", "limp"), "The script owns its controls, so joints are driven there."),
    **dict.fromkeys(("teleop", "episode", "scatter"), "The script owns its controls. It can read viewer.right."),
    **dict.fromkeys(("pose", "save_pose"), "The script owns its state, so poses are set there."),
    **dict.fromkeys(("open", "reload", "variant", "make_dynamic"), "The script chooses what is shown."),
    **dict.fromkeys(EDITING, "The script owns its model, so it is edited there."),
}


class ScriptSource(Source):
    """The source that follows a user's Newton script. A `FrameBuilder` gives it the scenes and the frames."""

    timeline: ScriptTimeline

    def __init__(
        self, send: Callable[[Message], None], record: str | None, *, paused: bool, grip_count: int = GRIP_COUNT
    ) -> None:
        super().__init__(send, record, grip_count=grip_count)
        self.timeline = ScriptTimeline(paused=paused)
        self.picking_enabled = True
        self.warn_once = cache(self.warn)
        self.widgets = ScriptWidgets(self.warn_once)
        self.on_reset: Callable[[], None] | None = None
        self.wants_reset = False
        self._gizmo_worlds: set[int] | None = None  # Those whose wireframes the display has.

    @property
    def wants_physics_state(self) -> bool:
        """Whether a recording, a gizmo or a selection's plots need velocities and contacts."""
        return self.is_recording or any(each.wants_physics_state or each.selection for each in self._people)

    @property
    def is_recording(self) -> bool:
        """Whether frames are being written, to a file or for someone who is attached."""
        return self._recorder.is_recording

    @property
    def _people(self) -> tuple[Input, ...]:
        return self.peer.people or (self.peer.input,)

    def show(self, loaded: LoadedScene, worlds: ScriptWorlds, shapes: Array, start: SimFrame) -> None:
        """Send a new scene, which ends the holds and empties the rewind buffer. See `ScriptTimeline.set_pieces`."""
        self.timeline.set_scene(loaded, worlds, shapes, start)
        self._gizmo_worlds = None
        self._send_scene(self.timeline)
        for warning in loaded.document.warnings:
            self.warn(warning, is_urgent=False)

    def change_pieces(self, pieces: list[Piece], shapes: Array) -> None:
        """Send only the pieces that differ from the scene's, and keep the generation, holds and rewind buffer."""
        before, after = ({(type(p).__name__, p.key): p for p in each} for each in (self.timeline.pieces, pieces))
        changed = [piece for name, piece in after.items() if piece is not before.get(name)]
        # A piece comes after those that it refers to, so they are removed in reverse.
        removed = [RemovePiece(*name) for name in reversed(before) if name not in after]  # type: ignore[arg-type]
        self.timeline.set_pieces(pieces, shapes)
        for message in (*changed, *removed, SceneComplete()):
            self.peer.send(message)

    def add(self, sim_frame: SimFrame, *, restarts: bool) -> None:
        """Keep and record a frame that the script has simulated. With `restarts`, the earlier ones are dropped."""
        timeline, sim_frame = self.timeline, with_input(sim_frame, self.peer.input_for(self.generation))
        if restarts:
            timeline.restart(sim_frame)
        else:
            timeline.keep(timeline.frames[-1] + 1, sim_frame)
        timeline.steps_owed, timeline.divergence = max(timeline.steps_owed - 1, 0), None
        self._recorder.frame(timeline)

    def diverge(self, body: int, *, pauses: bool, warns: bool) -> None:
        """Record that a body has diverged, and tell the user with a pause or else a warning, if either is asked for."""
        reason = f"{self.timeline.loaded.scene.bodies.paths[body]} diverged at {self.sim_frame.time:.2f} s."
        self._recorder.divergence(reason, self.generation)
        if pauses:
            self.timeline.paused = True
            self.timeline.divergence = f"{reason} Rewind to see why, or resume to go on without it."
        elif warns:
            self.warn(reason)

    def take(self, inputs: Iterable[Input], now: float) -> None:
        """Answer the display, and set the user's forces for the script's next step. `now` is on the link's clock."""
        self._receive(inputs)
        timeline, controls = self.timeline, self.timeline.controls
        if looking := [each for each in self._people if each.wants_physics_state]:
            self._send_gizmos(set().union(*(timeline.worlds.gizmo_worlds(p.partition, p.selection) for p in looking)))
        if timeline.forces and timeline.forces.is_applied and timeline.may_step:
            message = (self.picking_enabled and self.peer.input_for(self.generation)) or Input(self.generation, now)
            timeline.forces.before_step(message, now - message.time, controls["time_scale"], controls["grip_strength"])

    def close(self) -> None:
        """Finish the recording, if there is one."""
        self.logged.close()
        self._recorder.close(self.timeline if self.generation else None)

    def _handlers(self) -> Handlers:
        return {
            **timeline_handlers(self.timeline, self.peer),
            **impulse_handlers(self.timeline),
            **self.review.handlers(self.timeline),
            "carry": changes(self._carry),
            "reset": changes(self._reset),
            "widget": changes(self.widgets.change),
            "save": lambda path: save_timeline(self.timeline, path),
        }

    def _unavailable(self) -> dict[str, str]:
        reasons = dict(_OWNED_BY_THE_SCRIPT)
        if self.on_reset is None:
            reasons["reset"] = "The script owns its state. To be reset it must call set_reset_callback."
        if self.timeline.is_in_the_past:
            reasons["resume"] = "The script owns its state, so it cannot resume from the past. Go to the latest frame."
        if self.timeline.forces and self.timeline.forces.is_applied is False:
            reasons |= dict.fromkeys(("grab", "flick", "shake"), "The script does not call apply_forces.")
        if not self.picking_enabled:
            reasons["grab"] = PICKING_IS_OFF
        return reasons

    def _send_gizmos(self, worlds: set[int]) -> None:
        if worlds != self._gizmo_worlds:
            self._gizmo_worlds = worlds
            self.peer.send(self.timeline.worlds.debug_geometry(worlds))

    def _carry(self, body: int, jump: Pose) -> None:
        self.peer.let_go(self.timeline.grabs, "The script owns its state, so this stayed behind.", body)

    def _reset(self) -> None:
        self.timeline.jump_to(self.timeline.frames[-1])
        self.wants_reset = True
