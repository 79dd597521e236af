"""A scene as it was read, from a USD stage or from a Newton model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from xrviewer.shared.geometry.spatial import Array, Vector
from xrviewer.shared.protocol.frames import SceneHeader
from xrviewer.shared.protocol.physics import PhysicsDescription
from xrviewer.shared.protocol.review import Review
from xrviewer.shared.protocol.scene import Instances, Piece, PrimTreeChunk, Scene
from xrviewer.source.physics.articulations import Articulation
from xrviewer.source.physics.keyframe import Keyframe
from xrviewer.source.physics.omissions import omissions

if TYPE_CHECKING:
    from xrviewer.source.physics.model import BuiltModel
    from xrviewer.source.physics.solvers.adapter import SolverAdapter
    from xrviewer.source.physics.solvers.choice import Ratings

_PRIMS_A_CHUNK = 4096
_INSTANCES_A_PIECE = 20_000


def prim_tree(paths: list[str], types: list[str], ends: Array) -> list[PrimTreeChunk]:
    """Cut a depth-first list of prims into pieces. `ends` is as in `PrimTreeChunk`."""
    runs = (slice(start, start + _PRIMS_A_CHUNK) for start in range(0, len(paths), _PRIMS_A_CHUNK))
    return [PrimTreeChunk(key, paths[run], types[run], ends[run]) for key, run in enumerate(runs)]


def instance_pieces(ids: Array, matrices: Array, colours: Array) -> list[Instances]:
    """Cut instances into pieces. `ids` has each one's mesh, material, node, partition and prim: int32 [n, 5]."""
    runs = (slice(start, start + _INSTANCES_A_PIECE) for start in range(0, len(ids), _INSTANCES_A_PIECE))
    return [Instances(key, *ids[run].T, matrices[run], colours[run]) for key, run in enumerate(runs)]  # type: ignore[call-arg]


class SceneDocument(Protocol):
    """The file or model that a scene was read from. `metres` is the length of its unit."""

    path: Path
    up_axis: str
    metres: float

    @property
    def warnings(self) -> list[str]:
        """All that the document has and the viewer does not honour, in the order found."""

    def warnings_since(self, count: int) -> list[str]:
        """Return the warnings after the first `count`. Playing an animation can add more."""

    def note(self, warnings: list[str]) -> None:
        """Add to the warnings."""

    def properties(self, path: str) -> list[tuple[str, str]] | None:
        """Return a prim's properties as text, with its type first, or None if there is no such prim."""


class Animation(Protocol):
    """A scene's authored motion, which plays in a loop."""

    def nodes(self, seconds: float) -> Array:
        """Return the world matrix of each animated node at a time, [n, 3, 4]."""

    def meshes(self, seconds: float) -> dict[int, Array]:
        """Return the positions and normals of each deforming mesh at a time, [n, 6], by the mesh's key."""

    def kinematic_poses(self, seconds: float) -> dict[int, Array]:
        """Return the pose of each animated kinematic body at a time, [7], by the body's index."""

    def loops_between(self, start: float, end: float) -> bool:
        """Say whether the animation jumps back to its start between two times [s]."""


@dataclass(frozen=True, eq=False)
class LoadedScene:
    """All that an importer read: what the display draws, and what the physics simulates."""

    document: SceneDocument
    scene: Scene
    pieces: list[Piece]
    animation: Animation | None
    description: PhysicsDescription
    articulations: list[Articulation]
    gprim_count: int
    body_count: int
    joint_count: int
    size: Vector
    """The extent of the visible geometry along the document's own axes [m]."""
    import_model: Callable[[type[SolverAdapter], str], BuiltModel] | None = None
    """Makes the model of a file that Newton imports itself, and whose description leaves things out."""
    keyframes: dict[str, Keyframe] = field(default_factory=dict)
    """The file's keyframes, by name."""
    prefers: str | None = None
    """The name of the solver to start with, if the user chooses none and it can run the scene."""
    omissions: dict[str, list[str]] = field(default_factory=dict)
    """The warnings that hold on one solver only, by the solver's name."""
    solvers: tuple[type[SolverAdapter], ...] = ()
    """The adapters that can step the scene's model, if they are not the usual ones."""
    review: Review = field(default_factory=Review)
    """What a saved layer has that is not simply a part of the stage. Only one over a robot's file has edits."""
    layer: Path | None = None
    """The saved layer that named this robot's file, if the user opened one."""

    @property
    def file(self) -> Path:
        """The file that the user opened."""
        return self.layer or self.document.path

    def build_model(self, solver: type[SolverAdapter], device: str) -> BuiltModel:
        """Build a new Newton model of the scene for a solver, on a device. It is slow, so call it on a worker."""
        from xrviewer.source.physics.model import DescriptionBuilder  # noqa: PLC0415  It imports Newton.

        if self.import_model:
            return self.import_model(solver, device)
        return DescriptionBuilder(self.description).build(self.articulations, solver, device)

    def choose_solvers(self) -> tuple[str, Ratings]:
        """Return the device, and the solvers that can run the scene, the one to start with first.

        Raises `SceneError` if the options name a device or a solver that cannot.
        """
        from xrviewer.source.physics.solvers import choice  # noqa: PLC0415  It imports Newton.

        options = self.scene.options
        starts_on_mujoco = options.solver == "mujoco" or (options.solver, self.prefers) == ("auto", "MuJoCo")
        device = choice.choose_device(self.description, options.device or ("cpu" if starts_on_mujoco else None))
        scene = self.description, self.articulations, device
        return device, choice.choose_solvers(self.solvers or choice.SOLVERS, *scene, options.solver, self.prefers)

    def omissions_of(self, solver: type[SolverAdapter], built: BuiltModel) -> list[str]:
        """Return a warning for each kind of thing that the scene's model has and a solver does not honour."""
        of_joints = [] if solver.steps_the_file else omissions(built, solver.name)
        of_solver = solver.omissions(self.description, str(built.model.device))
        return [*self.omissions.get(solver.name, ()), *of_joints, *of_solver]

    def header(self, description: PhysicsDescription) -> SceneHeader:
        """Return a recording's header. `description` is this scene's, with as much as is known of its masses."""
        document, counts = self.document, (self.body_count, self.joint_count)
        return SceneHeader(self.scene, description, str(document.path), document.up_axis, document.metres, *counts)

    def summary(self) -> dict[str, Any]:
        """Return what `xrviewer inspect` reports."""
        return {
            "meters_per_unit": self.document.metres,
            "up_axis": self.document.up_axis,
            "gprims": self.gprim_count,
            "bodies": self.body_count,
            "joints": self.joint_count,
            "partitions": sorted(self.scene.partitions),
            "size_m": self.size.tolist(),
            "warnings": [*self.document.warnings, *self._default_solvers_omissions()],
        }

    def _default_solvers_omissions(self) -> list[str]:
        # Building a model takes seconds, and the default solver leaves something out only where joints form a loop.
        if not any(articulation.loops for articulation in self.articulations):
            return []
        solver = next(iter(self.choose_solvers()[1]))
        return self.omissions_of(solver, self.build_model(solver, "cpu"))
