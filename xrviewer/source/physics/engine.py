"""Steps a Newton model one frame at a time."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from msgspec.structs import replace

from xrviewer.shared.geometry.spatial import Array, Pose, Vector, rotate, turn_between
from xrviewer.shared.protocol.debug import PhysicsState
from xrviewer.shared.protocol.messages import FRAME, GRIP_COUNT
from xrviewer.shared.protocol.physics import PhysicsDescription

from .compiling import KernelCompiler
from .forces import UserForces
from .hand_contacts import HandContacts
from .host_copy import HostCopy
from .keyframe import Keyframe
from .mocap import MocapBodies
from .model import BuiltModel
from .newton_compat import dry_run
from .runtime import newton, wp
from .solvers.adapter import SolverAdapter

_NOTHING = np.empty(0, np.float32)


def make_engine(
    build_model: Callable[[type[SolverAdapter], str], BuiltModel],
    solver: type[SolverAdapter],
    device: str,
    substeps: int,
    grip_count: int = GRIP_COUNT,
) -> PhysicsEngine:
    """Build a model while the solver's kernels compile, and return an engine that is ready to step it."""
    with warnings.catch_warnings(action="ignore"), KernelCompiler(device) as compiler:
        compiler.start(solver)
        built = build_model(solver, device)
        adapter = solver(built.model)
        compiler.load(dry_run(lambda: _launch_model_kernels(adapter)))
    return PhysicsEngine(built, adapter, substeps, grip_count)


def _launch_model_kernels(solver: SolverAdapter) -> None:
    """Launch the kernels whose modules depend on the model, and so cannot be listed beforehand."""
    solver.launch_model_kernels(state := solver.model.state())
    UserForces(solver.model).apply(state)
    HandContacts(solver.model).apply(state)


def _arrays_of(state: Any) -> tuple[Any, ...]:
    return state.body_q, state.body_qd, state.joint_q, state.joint_qd


def _ctrl_of(control: Any) -> Any:
    """Return the controls of MuJoCo's actuators, which are empty for most models."""
    ctrl = getattr(getattr(control, "mujoco", None), "ctrl", None)
    return wp.empty(0, dtype=float, device="cpu") if ctrl is None else ctrl


class PhysicsEngine:
    """Steps a model through a `SolverAdapter`, with the user's forces, and saves and restores its state.

    Bodies are numbered as in the scene's description, and `links` gives Newton's index for each. After every step,
    `poses` is [body_count, 7] and `twists` is [body_count, 6], with the linear velocity first.
    """

    frame_seconds = FRAME

    def __init__(self, built: BuiltModel, solver: SolverAdapter, substeps: int, grip_count: int) -> None:
        self.built, self.solver, self.links = built, solver, built.links
        model = self.model = built.model
        self.articulation_of = {body: each for each in built.articulations for body in each.bodies}
        self.state, self._spare, self.start = model.state(), model.state(), model.state()
        self.forces = UserForces(model, grip_count)
        self.hand_contacts = HandContacts(model)
        self.masses: Array = model.body_mass.numpy()[self.links]
        self.centres_of_mass: Array = model.body_com.numpy()[self.links].astype(float)
        self.gravity = built.description.gravity
        self.control = model.control()
        self.grips = self.forces.grips
        self._touching: Array = np.empty((0, 11), np.float32)
        self._dofs = built.dof_indices()
        self._readout = HostCopy(*_arrays_of(self.state), self.control.joint_target_q)
        self._is_in_order = bool((self.links == np.arange(len(self.links))).all())
        self._mocap = MocapBodies(model)
        self._ctrl = _ctrl_of(self.control)
        mjcf, no_dofs = getattr(model, "mjcf", None), np.zeros(model.joint_dof_count, bool)
        self.actuated: Array = mjcf.actuated if mjcf else no_dofs
        """Whether an MJCF actuator of any kind moves each of Newton's degrees of freedom."""
        self.motors: Array = mjcf.motors if mjcf else no_dofs | getattr(model, "has_motors", False)
        """Whether a plain force actuator moves each degree of freedom. `joint_effort_limit` has its strength."""
        self.weight_factors: Array = np.array([body.gravity_scale for body in built.description.bodies])
        """The share of its weight that each body feels, after the file's own gravity compensation."""
        self._switched_off: set[int] = set()
        self.overflows: list[str] = []
        """A warning for each kind of overflow since the solver was chosen or the scene was reset."""

        built.place_at_start(self.start)
        self.state.assign(self.start)
        controls = [self._ctrl, *(array for array in vars(self.control).values() if isinstance(array, wp.array))]
        self._start_control = [(array, wp.clone(array)) for array in controls]
        self._read()
        self.configure(solver, substeps)

    @property
    def h(self) -> float:
        """The length of one substep [s]."""
        return self.solver.time_step or FRAME / self.substeps

    def configure(self, solver: SolverAdapter, substeps: int, *, graph: bool = True) -> None:
        """Go on from the present state with a solver of this model, and capture its step if `graph` asks for that.

        `substeps` is even, so that the two states end a frame where they began it. A solver's first use compiles
        kernels, which can take minutes.
        """
        if not self.solver.updates_joints:
            self._bodies_to_joints()
        self.solver, self.substeps, self.wants_graph = solver, substeps, graph
        self._graph: Any = None
        self._force_graphs: dict[int, Any] = {}
        self.overflows = []
        with warnings.catch_warnings(action="ignore"):
            solver.start(self.links)
        solver.take_control(self.control)
        solver.switch_off_actuators(self.control, self._switched_off)
        saved = self.model.state()
        saved.assign(self.state)
        self.forces.rehearse(self.state)
        self.hand_contacts.set(np.empty((0, 0)), self.h)
        self._substeps(2)
        solver.penetrating_links(saved)
        self._restore(saved)
        if graph and solver.can_capture:
            with wp.ScopedCapture(self.model.device) as capture:
                self._substeps(substeps)
            self._graph = capture.graph
        elif graph:  # Launching the forces' kernels one by one would cost more than MuJoCo's step.
            for state in (self.state, self._spare):
                with wp.ScopedCapture(self.model.device) as capture:
                    self._set_forces(state)
                self._force_graphs[id(state)] = capture.graph

    def take_up_changes(self, *, of_model: bool) -> None:
        """Go on from a state that was changed in place. If the model was too, the solver starts afresh on it."""
        hidden = self.solver.hidden_state()
        if of_model:
            self.configure(type(self.solver)(self.model), self.substeps, graph=self.wants_graph)
        self._spare.assign(self.state)
        self._restore(self._spare)
        self.solver.take_control(self.control, hidden)
        self._touching = self._touching[:0]
        self._read()

    def is_mocap(self, body: int) -> bool:
        """Say whether a body is a mocap body, whose joint to the world follows it."""
        return self.links[body] in self._mocap

    def step(self) -> int | None:
        """Advance one frame. If a body diverged, return it, and leave `poses` as in the last good frame."""
        if self._graph:
            wp.capture_launch(self._graph)
        else:
            self._substeps(self.substeps)
        # These copies are asked for while the device is still at work, which hides what asking costs.
        self.forces.send()
        self.solver.contact_reader.send()
        diverged = self._take_readout()
        self._touching = self.solver.contact_reader.read()
        self.overflows += [warning for warning in self.solver.overflows() if warning not in self.overflows]
        return diverged

    def reset(self) -> None:
        """Return to the starting state and control targets, and release every grip."""
        self.forces.clear()
        self.switch_actuators(range(len(self.links)), on=True)
        for array, start in self._start_control:
            array.assign(start)
        self._restore(self.start)
        self._touching, self.overflows = self._touching[:0], []
        self._read()

    def keyframe(self) -> Keyframe:
        """Return the present pose and controls, at rest."""
        if not self.solver.updates_joints:
            self._bodies_to_joints()
        arrays = self.state.joint_q, self.control.joint_target_q, self._ctrl
        joint_q, targets, ctrl = (array.numpy().copy() for array in arrays)
        mocap = {body: self.poses[body] for body, link in enumerate(self.links.tolist()) if link in self._mocap}
        return Keyframe(joint_q, np.zeros(self.model.joint_dof_count), targets, mocap, ctrl, self.solver.hidden_state())

    def apply_keyframe(self, key: Keyframe) -> None:
        """Jump to a keyframe."""
        state, body_q = self._spare, self.state.body_q.numpy().copy()
        for body, pose in key.mocap.items():
            body_q[self.links[body]] = pose
        arrays = state.body_q, state.joint_q, state.joint_qd, self.control.joint_target_q, self._ctrl
        for array, values in zip(arrays, (body_q, key.joint_q, key.joint_qd, key.targets, key.ctrl), strict=True):
            if len(values):
                array.assign(np.asarray(values, np.float32))
        self._restore(state)
        self.solver.take_control(self.control, key.hidden)
        self.solver.joints_to_bodies(self.state)
        self._touching = self._touching[:0]
        self._read()

    def switch_actuators(self, bodies: Iterable[int], *, on: bool) -> None:
        """Switch the MJCF actuators that move some bodies. Those that are joint drives follow the model's gains."""
        links = set(self.links[list(bodies)].tolist())
        self._switched_off = self._switched_off - links if on else self._switched_off | links
        self.solver.switch_off_actuators(self.control, self._switched_off)

    def aim_actuators(self, joint_q: Array, dof: int | None = None) -> bool:
        """Make MJCF's tendon and site servos hold their lengths at these joint coordinates. Say if there are any.

        With one of Newton's degrees of freedom, only the servos that move it are aimed.
        """
        return self.solver.aim_actuators(self.control, joint_q, dof)

    def scale_gravity(self, scale: float) -> None:
        """Set gravity to a multiple of the scene's own."""
        self.gravity = self.built.description.gravity * scale
        self.model.set_gravity(tuple(self.gravity.tolist()))
        self.notify(newton.ModelFlags.MODEL_PROPERTIES)

    def notify(self, changed: Any) -> None:
        """Tell the solver that the model has changed as these `newton.ModelFlags` say."""
        with warnings.catch_warnings(action="ignore"):
            self.solver.notify(changed)

    def push(self, changes: Array) -> None:
        """Give each body the impulse for a change of velocity [m/s], [body_count, 3], in the next substep."""
        self.forces.push((changes * self.masses[:, None] / self.h)[np.argsort(self.links)])

    def drive(self, moves: dict[int, tuple[Pose, Pose]]) -> None:
        """Move kinematic bodies from one pose to another during the coming frame."""
        arrays = _arrays_of(self.state)
        body_q, body_qd, joint_q, joint_qd = values = [array.numpy() for array in arrays]
        for body, (start, end) in moves.items():
            if self.links[body] in self._mocap:  # As in MuJoCo, it has no velocity.
                body_q[self.links[body]] = end.row
            elif body in self.built.free_joints:
                (q, qd), centre = self.built.starts[self.built.free_joints[body]], self.centres_of_mass[body]
                turn = turn_between(start.orientation, end.orientation)
                twist = np.hstack([end.apply(centre) - start.apply(centre), turn])
                # Steel obeys the joint coordinates and XPBD the body's. Neither moves a kinematic body itself.
                body_q[self.links[body]] = joint_q[q : q + 7] = end.row
                body_qd[self.links[body]] = joint_qd[qd : qd + 6] = twist / FRAME
        for array, changed in zip(arrays, values, strict=True):
            array.assign(changed)
        self._follow_mocap()

    def carried_with(self, body: int) -> list[int]:
        """Return all the bodies that `carry` moves with one."""
        return self.articulation_of[body].bodies

    def carry(self, body: int, jump: Pose) -> bool:
        """Teleport a free body's articulation by `jump`, unless it would end inside something. Say if it moved."""
        self._spare.assign(self.state)  # Between steps the spare state is free.
        bodies = self.carried_with(body)
        body_q, body_qd = self.state.body_q.numpy(), self.state.body_qd.numpy()
        for link in self.links[bodies]:
            body_q[link] = (jump @ Pose.from_row(body_q[link])).row
            body_qd[link] = [*rotate(jump.orientation, body_qd[link, :3]), *rotate(jump.orientation, body_qd[link, 3:])]
        self.state.body_q.assign(body_q)
        self.state.body_qd.assign(body_qd)
        self._bodies_to_joints()
        if self.solver.updates_joints:  # Inverse kinematics loses whole turns, which a servo would then make again.
            self._keep_coordinates(self._spare)
        pairs = np.isin(self.solver.penetrating_links(self.state), self.links[bodies])
        fits = not (pairs[:, 0] != pairs[:, 1]).any()
        if not fits:
            self.state.assign(self._spare)
        self._read()
        return fits

    def physics_state(self) -> PhysicsState:
        """Return the last frame's twists, joint states and contacts."""
        return PhysicsState(self.twists, self._dof_states, self._touching)

    def remember(self) -> tuple[Array, ...]:
        """Return what `go_back` needs besides the poses and twists: joints, targets and the solver's own state."""
        return (
            *self._joints,
            self._targets,
            self._ctrl.numpy().copy(),
            np.array(self.solver.name),
            *self.solver.save(),
        )

    def go_back(self, poses: Array, twists: Array, remembered: tuple[Array, ...]) -> None:
        """Restore an earlier frame, which another solver may have simulated."""
        state, order = self._spare, np.argsort(self.links)
        arrays = *_arrays_of(state), self.control.joint_target_q, self._ctrl
        for array, values in zip(arrays, (poses[order], twists[order], *remembered[:4]), strict=True):
            if len(values):
                array.assign(values)
        self._restore(state, remembered[5:] if remembered[4] == self.solver.name else ())
        if not len(remembered[0]):
            self._bodies_to_joints()
        self._read()

    def state_vector(self) -> Array:
        """Return the bodies' poses and twists, Newton's joint coordinates and velocities, and the hidden state."""
        parts = self.poses, self.twists, self.state.joint_q.numpy(), self.state.joint_qd.numpy()
        return np.concatenate([*(part.ravel() for part in parts), self.solver.hidden_state()], dtype=np.float32)

    def restart_from(self, state: Array) -> None:
        """Go on from a `state_vector`, with a solver that remembers nothing else."""
        count, model = len(self.links), self.model
        sizes = 7 * count, 6 * count, model.joint_coord_count, model.joint_dof_count
        poses, twists, *joints, hidden = np.split(np.array(state, np.float32), np.cumsum(sizes))
        self.go_back(poses.reshape(-1, 7), twists.reshape(-1, 6), (*joints, _NOTHING, _NOTHING, np.array("")))
        self.solver.take_control(self.control, hidden)

    def weighed(self) -> PhysicsDescription:
        """Return the scene's description with every body's mass properties as the model has them."""
        inertias = self.model.body_inertia.numpy()[self.links].astype(float)
        description = self.built.description
        properties = zip(description.bodies, self.masses.tolist(), self.centres_of_mass, inertias, strict=True)
        bodies = [replace(body, mass=m, centre_of_mass=c, inertia=i) for body, m, c, i in properties]
        return replace(description, bodies=bodies)

    def pose(self, body: int) -> Pose:
        """Return a body's pose in the world."""
        return Pose.from_row(self.poses[body])

    def velocity(self, body: int) -> Vector:
        """Return the velocity of a body's centre of mass [m/s]."""
        return np.array(self.twists[body, :3], float)

    def _bodies_to_joints(self) -> None:
        newton.eval_ik(self.model, self.state, self.state.joint_q, self.state.joint_qd)

    def _keep_coordinates(self, earlier: Any) -> None:
        """Take the coordinates of all but the free joints from an earlier state."""
        is_free = self.model.joint_type.numpy() == newton.JointType.FREE
        for name, counts in zip(("joint_q", "joint_qd"), np.diff(self.built.starts, axis=0).T, strict=True):
            array = getattr(self.state, name)
            array.assign(np.where(np.repeat(is_free, counts), array.numpy(), getattr(earlier, name).numpy()))

    def _follow_mocap(self) -> None:
        if self._mocap.follow(self.state):
            self.notify(newton.ModelFlags.JOINT_PROPERTIES)

    def _set_forces(self, state: Any) -> None:
        if graph := self._force_graphs.get(id(state)):
            wp.capture_launch(graph)
        else:
            state.clear_forces()
            self.forces.apply(state)
            self.hand_contacts.apply(state)
            if not self.solver.steps_the_file:
                self.built.body_forces.apply(state)

    def _substeps(self, count: int) -> None:
        self.solver.advance(self.state, self._spare, self.control, count, self.h, self._set_forces)
        if not self.solver.updates_joints and self._dofs.size:
            self._bodies_to_joints()
        self._readout.send()

    def _restore(self, saved: Any, solver_state: tuple[Array, ...] = ()) -> None:
        self.solver.restore(self.state, solver_state)
        self.state.assign(saved)
        self._spare.assign(saved)
        self.solver.take_control(self.control)
        self._follow_mocap()

    def _read(self) -> None:
        self._readout.send()
        self._take_readout()

    def _take_readout(self) -> int | None:
        body_q, body_qd, joint_q, joint_qd, targets = self._readout.views()
        poses, twists = (
            each.copy() if self._is_in_order else each.take(self.links, axis=0) for each in (body_q, body_qd)
        )
        # Written so that NaN fails too.
        if not (-1e9 < poses.min() <= poses.max() < 1e9 and -1e6 < twists.min() <= twists.max() < 1e6):
            sizes = np.nan_to_num(np.abs(np.hstack([poses, twists])), nan=np.inf).max(axis=1)
            return int(sizes.argmax())
        self.poses, self.twists = poses, twists
        coordinates, velocities = self._dofs
        self._dof_states = np.stack([joint_q[coordinates], joint_qd[velocities]], axis=1) * (coordinates >= 0)[:, None]
        # Joint coordinates that follow from the bodies need not be kept.
        self._joints = (joint_q.copy(), joint_qd.copy()) if self.solver.updates_joints else (_NOTHING, _NOTHING)
        self._targets = targets.copy() if self._dofs.size else _NOTHING
        return None
