"""A stage's review: the history of its edits, its draft, and the commands that change and save it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from xrviewer.shared.geometry.spatial import Pose, length, unit, vector
from xrviewer.shared.protocol.commands import Rejected, changes, reads
from xrviewer.shared.protocol.messages import Metric, Notice, PrimDescription
from xrviewer.shared.protocol.review import MOST_ANNOTATIONS, Edit, Move, PhysicsEdit, Reach, Review, ReviewState
from xrviewer.source.core.commands import Handlers, body_of, properties_of
from xrviewer.source.core.peer import Peer
from xrviewer.source.core.review import Annotations, checked
from xrviewer.source.core.timeline import Timeline
from xrviewer.source.export.review_layer import Readings, write_review_layer

from .drafts import Drafts
from .edited_scene import EditedScene
from .runner import StageRunner


@dataclass(frozen=True, eq=False)
class _Step:
    """An edit, and where it took the root of each free articulation from and to."""

    edit: Edit
    before: dict[int, Pose] = field(default_factory=dict)
    after: dict[int, Pose] = field(default_factory=dict)


class StageReview(Annotations):
    """The review of the open stage. `on_edit` sends the displays what an edit has changed, given the scene before."""

    def __init__(self, peer: Peer, on_edit: Callable[[EditedScene], None]) -> None:
        super().__init__(peer.send)
        self._peer, self._on_edit = peer, on_edit
        self._file: Path | None = None
        self._done, self._undone = list[_Step](), list[_Step]()
        self._saved = Review()
        self._layers: dict[Path, bytes] = {}
        """What this run has written to each layer, which it may therefore replace."""

    @property
    def state(self) -> ReviewState:
        """What the displays are told."""
        offer, counts = _summary(self._drafts.offered), (len(self._done), len(self._undone))
        has_moves, is_unsaved = bool(self._runner.edited.shifts), self._review != self._saved
        return ReviewState(self.measurements, self.notes, *counts, has_moves, is_unsaved, offer)

    def open(self, runner: StageRunner) -> list[str]:
        """Begin the review of a stage, or go on with it if that is the same file again. Returns any warnings."""
        stored, file = runner.loaded.review, runner.loaded.file
        if is_new := file != self._file:
            self._file, self._drafts, self._done = file, Drafts(file), []
            self.measurements, self.notes = stored.measurements, stored.notes
        self._runner, self._undone, kept, self._done = runner, [], self._done, []
        runner.poses.add(pose for pose in stored.poses if is_new or pose.name not in runner.poses.names)
        warnings = self._apply_all(stored.edits)
        self._stored, self._done = tuple(step.edit for step in self._done), []
        warnings += self._apply_all(step.edit for step in kept)
        if is_new:
            self._saved = self._review
        return warnings

    def handlers(self, timeline: Timeline) -> Handlers:
        """Return the handlers of the review's commands."""
        return super().handlers(timeline) | {
            "move": changes(self._move),
            "set_physics": changes(self._set_physics),
            "undo": changes(self._undo),
            "redo": changes(self._redo),
            "reach": reads(self._reach),
            "restore_edits": changes(self._restore),
            "discard_edits": changes(self._discard),
            "write_layer": self._write_layer,
        }

    def changed(self) -> None:
        """Keep the draft up to date, and tell the displays of a change."""
        try:
            self._drafts.keep(None if self._review == self._saved else self._review)
        except OSError as error:
            self._send(Notice(f"Your edits will not outlive this run unless you save them: {error}", is_urgent=True))
        super().changed()

    def describe(self, description: PrimDescription) -> PrimDescription:
        """Add to a prim's description its origin, if it can be moved, and the values that `set_physics` can change."""
        path, edited, parameters = description.path, self._runner.edited, []
        if (index := edited.inspector.body_at_or_above(path)) is not None:
            body = edited.loaded.description.bodies[index]
            parameters += [Metric("mass", "Mass", "kg", body.mass)] if body.mass and not body.kinematic else []
        if colliders := edited.colliders_of(path):
            parameters.append(Metric("friction", "Friction", "", colliders[0].friction))
        if (joint := edited.joint_of(path)) and (gains := self._runner.gains_of(joint.path)):
            units = ("N m/rad", "N m s/rad") if joint.dofs[0].angular else ("N/m", "N s/m")
            parameters += map(Metric, ("stiffness", "damping"), ("Stiffness", "Damping"), units, gains)
        try:
            return replace(description, origin=self._origin_now(path), parameters=tuple(parameters))
        except Rejected:
            return replace(description, parameters=tuple(parameters))

    @property
    def _review(self) -> Review:
        edits = tuple(step.edit for step in self._done)
        return Review(edits, self.measurements, self.notes, self._runner.poses.saved)

    def _pose_now(self, body: int) -> Pose:
        return Pose.from_row(self._runner.sim_frame(self._runner.frame).poses[body])

    def _travel(self, body: int | None) -> Pose:
        """Return the transform from where a body starts to where it is now."""
        bodies = self._runner.loaded.description.bodies
        return Pose() if body is None else self._pose_now(body) @ bodies[body].pose.inverse()

    def _origin_now(self, path: str) -> Pose:
        return self._travel(self._runner.edited.body_of(path)) @ self._runner.edited.origin(path)

    def _move(self, path: str, position: object = None, orientation: object = None) -> None:
        runner, edited = self._runner, self._runner.edited
        properties_of(runner, path)
        if position is None and orientation is None:
            raise Rejected("Give a position, an orientation or both.")
        now = target = self._origin_now(path)
        if position is not None:
            target = Pose(
                vector(*checked(position, tuple[float, float, float], "position of three numbers")), target.orientation
            )
        if orientation is not None:
            turn = vector(*checked(orientation, tuple[float, float, float, float], "quaternion, (x, y, z, w)"))
            if not 1e-6 < length(turn) < 1e6:
                raise Rejected("An orientation is a quaternion, (x, y, z, w), that is finite and not zero.")
            target = Pose(target.position, unit(turn))
        if not target.is_valid:
            raise Rejected("A position is three finite numbers.")
        jump, body, carried = target @ now.inverse(), edited.body_of(path), edited.carried_by(path)
        free = runner.free_roots(carried)
        if body is not None and body not in carried:  # It is a part of a body, and moves within that.
            shift = self._travel(body).inverse() @ jump @ self._travel(body)
        else:  # What is free starts where it is put, wherever it had got to.
            shift = jump @ self._travel(free.get(body) if body is not None else None)
        before = {root: self._pose_now(root) for root in free.values()}
        move = checked({"path": path, "pose": (shift @ edited.origin(path)).row.tolist()}, Move, "place within reach")
        self._do(_Step(move, before, {root: jump @ pose for root, pose in before.items()}))

    def _set_physics(
        self, path: str, mass: object = None, friction: object = None, stiffness: object = None, damping: object = None
    ) -> None:
        properties_of(self._runner, path)
        values = {"mass": mass, "friction": friction, "stiffness": stiffness, "damping": damping}
        if all(value is None for value in values.values()):
            raise Rejected(f"Give one or more of: {', '.join(values)}.")
        if (stiffness is None) != (damping is None):
            joint = self._runner.edited.joint_of(path)
            present = (joint and self._runner.gains_of(joint.path)) or (0.0, 0.0)
            values |= {"stiffness": present[0]} if stiffness is None else {"damping": present[1]}
        self._do(_Step(checked({"path": path, **values}, PhysicsEdit, "value that physics can take")))

    def _do(self, step: _Step) -> None:
        before = self._runner.edited
        self._runner.edit(step.edit, step.after)
        self._done.append(step)
        self._undone = []
        self._edited(before)

    def _undo(self) -> None:
        if not self._done:
            raise Rejected("There is no edit to undo.")
        before = self._runner.edited
        self._runner.undo_edit(self._done[-1].before)
        self._undone.append(self._done.pop())
        self._edited(before)

    def _redo(self) -> None:
        if not self._undone:
            raise Rejected("There is no edit to redo.")
        before = self._runner.edited
        self._runner.edit(self._undone[-1].edit, self._undone[-1].after)
        self._done.append(self._undone.pop())
        self._edited(before)

    def _edited(self, before: EditedScene) -> None:
        if before.shifts != self._runner.edited.shifts:
            self._peer.let_go(self._runner.grabs, "The scene was edited, so it was let go.")
        self._on_edit(before)
        self.changed()

    def _apply_all(self, edits: Iterable[Edit]) -> list[str]:
        """Make the edits that still suit the scene, and return a warning for each of the others."""
        warnings = []
        for edit in edits:
            try:
                self._runner.edit(edit, {})
                self._done.append(_Step(edit))
            except Rejected as error:
                warnings.append(f"An edit of {edit.path} is left out. {error}")
        return warnings

    def _offered(self) -> Review:
        if self._drafts.offered is None:
            raise Rejected("No earlier run has left unsaved edits to this scene.")
        return self._drafts.offered

    def _restore(self) -> None:
        offered, before = self._offered(), self._runner.edited
        self.measurements = tuple(dict.fromkeys(self.measurements + offered.measurements))[:MOST_ANNOTATIONS]
        self.notes = tuple(dict.fromkeys(self.notes + offered.notes))[:MOST_ANNOTATIONS]
        self._runner.poses.add(offered.poses)
        warnings, self._undone = self._apply_all(offered.edits), []
        self._edited(before)
        for warning in warnings:
            self._send(Notice(warning, is_urgent=True))
        self._discard()

    def _discard(self) -> None:
        self._offered()
        self._drafts.drop_offer()
        self.changed()

    def _reach(self, path: str) -> Reach:
        return self._runner.require_physics().reach_of(body_of(self._runner, path))

    def _write_layer(self, path: str, readings: object = ((), ())) -> None:
        if not (isinstance(path, str) and path.strip()) or "\0" in path:
            raise Rejected(f"{path!r} is not a file's name. Give the path of a new file, such as review.usda.")
        file, edited = Path(path).expanduser().absolute(), self._runner.edited
        review = replace(self._review, edits=self._stored + self._review.edits)
        try:
            if file.exists() and (file.read_bytes() != self._layers.get(file) or file.samefile(edited.authored.file)):
                raise Rejected(f"{path} already exists, and xrviewer never writes to your files. Choose another name.")
            write_review_layer(file, edited, review, checked(readings, Readings, "readings"))
            self._layers[file] = file.read_bytes()
        except OSError as error:
            raise Rejected(f"{path} was not saved: {error.strerror}. Choose another place.") from None
        self._saved = self._review
        self.changed()


def _summary(review: Review | None) -> str | None:
    if review is None:
        return None
    counts = {"edit": review.edits, "measurement": review.measurements, "note": review.notes, "pose": review.poses}
    return ", ".join(f"{len(some)} {noun}{'s' * (len(some) > 1)}" for noun, some in counts.items() if some) or "nothing"
