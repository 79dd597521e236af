"""The physics of one open stage. Importing this module does not import Newton."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from xrviewer.shared.geometry.spatial import Pose
from xrviewer.shared.protocol.commands import Rejected
from xrviewer.shared.protocol.messages import GRIP_COUNT
from xrviewer.shared.protocol.review import Reach
from xrviewer.source.core.wireframes import debug_geometry_of
from xrviewer.source.importers.loaded_scene import LoadedScene
from xrviewer.source.physics.grab_controller import GrabController

from .edited_scene import EditedScene

if TYPE_CHECKING:
    from xrviewer.source.physics.actions import ActionSpace


class StagePhysics:
    """A stage's physics engine with its joint drives and grabs. Make it on a worker, as that can take minutes."""

    def __init__(self, loaded: LoadedScene, grip_count: int = GRIP_COUNT) -> None:
        # Importing Newton takes seconds, and the scene is shown first.
        from xrviewer.source.physics.editor import ModelEditor  # noqa: PLC0415
        from xrviewer.source.physics.engine import make_engine  # noqa: PLC0415
        from xrviewer.source.physics.joint_drives import JointDrives  # noqa: PLC0415
        from xrviewer.source.physics.solid_hands import SolidHands  # noqa: PLC0415
        from xrviewer.source.physics.teleop.controller import TeleopController  # noqa: PLC0415

        self.device, ratings = loaded.choose_solvers()
        self._solvers = list(ratings)
        self.solver_names = tuple(solver.name for solver in self._solvers)
        self.substeps = ratings[self._solvers[0]].substeps
        self.engine = make_engine(loaded.build_model, self._solvers[0], self.device, self.substeps, grip_count)
        self.drives = JointDrives(self.engine)
        self.grabs = GrabController(self.engine, self.drives.handle)
        self.teleop = TeleopController(self.engine, self.drives)
        self.solid_hands = SolidHands(self.engine)
        self.description = self.engine.weighed()
        self.debug_geometry = debug_geometry_of(self.description)
        self.editor = ModelEditor(self.engine, self.description)
        self._omissions = {solver.name: loaded.omissions_of(solver, self.engine.built) for solver in self._solvers}

    @property
    def warnings(self) -> list[str]:
        """What the solver in use does not honour, and each kind of overflow that it has had."""
        return [*self._omissions[self.engine.solver.name], *self.engine.overflows]

    def action_space(self, draggable: list[int]) -> ActionSpace:
        """Return the layout of the controls as they are now, with the poses of some kinematic bodies."""
        from xrviewer.source.physics.actions import ActionSpace  # noqa: PLC0415

        return ActionSpace(self.engine, self.drives, draggable)

    def follow(self, edited: EditedScene, roots: dict[int, Pose]) -> bool:
        """Make the model and its drives those of an edited scene. The rest is as for `ModelEditor.follow`."""
        has_moved_a_mount = self.editor.follow(edited.loaded.description, roots)
        driven = (each for each in edited.physics.values() if each.stiffness is not None)
        self.drives.edit_gains({each.path: (each.stiffness or 0.0, each.damping or 0.0) for each in driven})
        self.teleop.rest()
        return has_moved_a_mount

    def reach_of(self, body: int) -> Reach:
        """Return where a link can go. Raises `Rejected` if no joint moves it."""
        from xrviewer.source.physics.reach import reach_of  # noqa: PLC0415
        from xrviewer.source.physics.teleop.kinematics import axes_above  # noqa: PLC0415

        if not (axes := axes_above(self.drives.axes.of(self.engine.articulation_of[body]), body)):
            raise Rejected(f"No hinge or slide moves {self.description.bodies[body].path}. Select a robot's link.")
        return reach_of(self.engine, axes, body)

    def prepare(self, solver_index: int, substeps: int, graph: bool) -> tuple[str, Callable[[], None]] | None:
        """Return the solver's name and a job for the worker that applies these settings, or None if they are in use."""
        solver, engine = self._solvers[solver_index], self.engine
        if (solver, substeps, graph) == (type(engine.solver), engine.substeps, engine.wants_graph):
            return None
        if solver is type(engine.solver) and solver.steps_the_file:  # It keeps the file's time step, and has no graph.
            return None
        return solver.name, lambda: engine.configure(solver(engine.model), substeps, graph=graph)
