"""Holds a robot's joints at their targets, and makes it limp or weightless."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from xrviewer.shared.geometry.spatial import Array
from xrviewer.shared.protocol.messages import JointSlider
from xrviewer.shared.protocol.physics import Dof

from .articulations import Articulation
from .counting import counted
from .drive_state import DriveState, SavedDrives
from .engine import PhysicsEngine
from .joint_axes import JointAxes, JointAxis
from .joint_loads import SERVO_TIME_CONSTANT, JointLoads
from .runtime import newton

_AT_REST = 0.02  # [rad/s or m/s]
_SLIP_RATE = 30.0  # A held brake's most damping, for each kilogram (and metre, if it turns) of its articulation.
_SLIP_LEVER = 0.5  # [m]


def _is_brake(dof: Dof) -> bool:
    return bool((dof.damping or dof.passive_damping) and not dof.stiffness and not dof.target_velocity)


class JointDrives:
    """Sets the targets and gains of a model's drives, and adds a servo to an axis that has no drive of its own."""

    def __init__(self, engine: PhysicsEngine) -> None:
        self._engine, model = engine, engine.model
        self._arrays = model.joint_target_ke, model.joint_target_kd, model.joint_damping, model.joint_effort_limit
        self._authored = [array.numpy().copy() for array in self._arrays]
        self.axes = JointAxes(engine)
        self.has_actuators = bool(self._authored[0].any() or engine.motors.any() or engine.actuated.any())
        """Whether the scene gives any joint a position drive, a motor or another actuator."""
        self.state = DriveState()
        self.warnings: list[str] = []
        """A warning that names the effort limits that are raised, if any are."""
        self._saved: SavedDrives | None = None
        self._edited: dict[int, tuple[float, float]] = {}
        self._held: set[Articulation] = set()
        self._slipping: set[Articulation] = set()
        self._switched_off: frozenset[Articulation] = frozenset()

    def is_limp(self, body: int) -> bool:
        """Say whether the drives of a body's articulation are switched off."""
        return self._engine.articulation_of[body] in self.state.limp

    def is_floating(self, body: int) -> bool:
        """Say whether a body's articulation is limp with its weight carried."""
        return self._engine.articulation_of[body] in self.state.floating

    def sliders(self, body: int) -> tuple[JointSlider, ...]:
        """Return a slider for each degree of freedom of a body's articulation."""
        positions, axes = self._positions(), self.axes.of(self._engine.articulation_of[body])
        return tuple(axis.slider(positions[axis.coordinate]) for axis in axes)

    def settled_axes(self) -> list[JointAxis]:
        """Return the axes that their present targets hold at rest, with no help from a hand."""
        if self._saved is None:  # A target has been set since the last step, so its joint has not begun to move.
            return []
        speeds, loose = np.abs(self._engine.state.joint_qd.numpy()), self.state.limp | self._held
        axes = (axis for axis in self.axes.every() if self._stiffness(axis) and axis.articulation not in loose)
        return [axis for axis in axes if speeds[axis.index] < _AT_REST and axis not in self.state.goals]

    def power(self, articulations: Iterable[Articulation], *, every_axis: bool = False) -> None:
        """Switch robots on. Their motors, or with `every_axis` all their joints, hold the present pose.

        A drive that is already on keeps its target.
        """
        for articulation in articulations:
            axes, motors = self.axes.of(articulation), self._engine.motors
            # Of the axes that mimicry ties together, one is enough to hold, and a leader is preferred.
            held = {axis.leader for axis in axes if self._stiffness(axis)}
            idle = [axis for axis in axes if (every_axis or motors[axis.index]) and axis.leader not in held]
            idle.sort(key=lambda axis: axis.leader == axis.index)
            self._add_servos(list({axis.leader: axis for axis in idle}.values()))
            if articulation in (state := self.state).limp:
                self._aim_at_present(axes)
                self.state = replace(
                    self.state, limp=state.limp - {articulation}, floating=state.floating - {articulation}
                )
        self._apply()

    def hold(self, kept: Collection[int], *, every_axis: bool) -> None:
        """Power every robot, and move its targets to the present pose, except at the indices that are `kept`."""
        targets, articulations = self._engine.control.joint_target_q.numpy().copy(), self._engine.built.articulations
        self.power(articulations, every_axis=every_axis)
        for articulation in articulations:
            self._aim_at_present(self.axes.of(articulation))
        self._set_targets({axis: targets[axis.slot] for axis in self.axes.every() if axis.index in kept})
        self._apply()

    def drive(self, axis: JointAxis, position: float) -> None:
        """Power an axis's robot, and send the axis to a position [rad or m] with whatever drives it or its mimics."""
        self.power([axis.articulation])
        engine, positions = self._engine, self.axes.coupled(axis, position)
        if not any(map(self._stiffness, positions)):
            if actuated := [each for each in positions if engine.actuated[each.index]]:  # By a tendon, say.
                joint_q = self._positions()
                joint_q[[each.coordinate for each in positions]] = list(positions.values())
                if engine.aim_actuators(joint_q, actuated[0].index):
                    return
            self._add_servos([each for each in positions if each.leader == each.index])
            self._apply()
        self._set_targets({each: target for each, target in positions.items() if self._own_stiffness(each)})
        goals = {each: target for each, target in positions.items() if each in self.state.servos}
        self.state = replace(self.state, goals=self.state.goals | goals)

    def add_servos(self, axes: list[JointAxis]) -> None:
        """Give a servo that holds the present pose to each of one articulation's axes that has no drive."""
        if missing := [axis for axis in axes if not self._stiffness(axis)]:
            self._add_servos(missing)
            self._apply()

    def edit_gains(self, gains: dict[str, tuple[float, float]]) -> None:
        """Give the joints at some paths this stiffness and damping in place of their own, and the others their own."""
        axes = self.axes.every() if gains else ()
        if (
            edited := {axis.index: gains[axis.joint.path] for axis in axes if axis.joint.path in gains}
        ) != self._edited:
            self._edited = edited
            self._apply()

    def gains_of(self, path: str) -> tuple[float, float] | None:
        """Return the stiffness and damping of the joint at a path, or None if it has no axis in a tree."""
        if (axis := next((axis for axis in self.axes.every() if axis.joint.path == path), None)) is None:
            return None
        if axis.index in self._edited:
            return self._edited[axis.index]
        gain = self.state.servos.get(axis)
        return (gain, SERVO_TIME_CONSTANT * gain) if gain else (axis.stiffness, float(self._authored[1][axis.index]))

    def gains_and_targets(self, axes: list[JointAxis]) -> tuple[Array, Array, Array]:
        """Return the stiffness, the damping with the joint's own, and the target of each of some axes' drives."""
        indices, targets = [axis.index for axis in axes], self._engine.control.joint_target_q.numpy()
        stiffness, damping, passive = (array.numpy()[indices].astype(float) for array in self._arrays[:3])
        return stiffness, damping + passive, targets[[axis.slot for axis in axes]].astype(float)

    def steer(self, targets: dict[JointAxis, float]) -> None:
        """Set some drives' targets at once, for a caller that moves them smoothly itself."""
        if targets:
            self._drop_goals(list(targets))
            self._set_targets(targets)

    def set_limp(self, body: int, *, limp: bool, floating: bool = False) -> None:
        """Switch the drives of a body's articulation off, or on so that they hold the pose that it is now in.

        Passive damping and springs stay. With `floating`, the weight of a limp articulation is carried.
        """
        state, robot = self.state, {self._engine.articulation_of[body]}
        if limp:
            floats = state.floating | robot if floating else state.floating - robot
            self.take_up(replace(state, limp=state.limp | robot, floating=floats))
        else:
            self.power(robot)

    def advance(self, seconds: float) -> None:
        """Move the servos' targets towards their goals, within the joints' velocity limits. Call it before a step."""
        if not (goals := self.state.goals):
            return
        present, targets = self._engine.control.joint_target_q.numpy(), {}
        for axis, goal in goals.items():
            reach = axis.top_speed * seconds
            targets[axis] = min(max(goal, float(present[axis.slot]) - reach), float(present[axis.slot]) + reach)
        self._set_targets(targets)
        self._drop_goals([axis for axis, goal in goals.items() if targets[axis] == goal])

    def handle(self, articulations: set[Articulation]) -> None:
        """Cap the damping of the held articulations, or a joint that damping locks could never be posed by hand."""
        braked = {each for each in articulations if any(_is_brake(dof) for joint in each.joints for dof in joint.dofs)}
        self._held = articulations
        if braked != self._slipping:
            self._slipping = braked
            self._apply()

    def follow_gravity(self) -> None:
        """Carry the floating articulations' weight under the engine's present gravity."""
        engine = self._engine
        floats, order = np.zeros(len(engine.links), bool), np.argsort(engine.links)
        floats[[body for articulation in self.state.floating for body in articulation.bodies]] = True
        engine.forces.float_links(floats[order], np.outer(engine.weight_factors[order], engine.gravity))

    def save(self, *, control_has_changed: bool = False) -> SavedDrives:
        """Return what `restore` needs. It is copied again only after a change, such as one that a hook made."""
        if self._saved is None or control_has_changed:
            self._saved = SavedDrives(self.state, self._engine.control)
        return self._saved

    def restore(self, saved: SavedDrives) -> None:
        """Put the drives and the control arrays back as they were when they were saved."""
        if saved.state is not self.state:
            self.take_up(saved.state)
        saved.restore_control(self._engine.control)
        self._saved = saved

    def take_up(self, state: DriveState) -> None:
        """Give the model the servos, limits and limpness of a state."""
        self.state = state
        self._apply()

    def reset(self) -> None:
        """Restore the authored gains and effort limits. The engine has been reset, which switches actuators on."""
        self._switched_off = frozenset()
        self.take_up(DriveState())

    def _add_servos(self, axes: list[JointAxis]) -> None:
        """Give servos that hold the present pose to some axes of one articulation."""
        if axes:
            loads, array = JointLoads(self._engine, axes[0].articulation), self._engine.control.joint_target_qd
            servos = {axis: loads.servo_stiffness(axis) for axis in axes}
            self.state = replace(self.state, servos=self.state.servos | servos)
            velocities = array.numpy()
            velocities[[axis.index for axis in axes]] = 0
            array.assign(velocities)
            self._aim_at_present(axes)

    def _aim_at_present(self, axes: list[JointAxis]) -> None:
        """Set the targets of some axes of one articulation so that they stay where they are."""
        if not (axes := [axis for axis in axes if self._stiffness(axis)]):
            return
        self._drop_goals(axes)
        loads, positions = JointLoads(self._engine, axes[0].articulation), self._positions()
        efforts = {axis: loads.holding(axis) for axis in axes}
        # A drive is a spring, so it holds a weight only with its target a little beyond the pose.
        self._set_targets({a: a.clamp(positions[a.coordinate]) + efforts[a] / self._stiffness(a) for a in axes})
        # Many URDF files have a placeholder for an effort limit. The strength of a file's own actuator is kept.
        added = (axis for axis in axes if axis in self.state.servos and not self._engine.actuated[axis.index])
        raised = {axis: 2 * loads.greatest(axis) for axis in added if abs(efforts[axis]) > axis.effort_limit}
        self.state = replace(self.state, raised_limits=self.state.raised_limits | raised)

    def _drop_goals(self, axes: list[JointAxis]) -> None:
        if (goals := self.state.goals).keys() & axes:
            self.state = replace(self.state, goals={axis: goal for axis, goal in goals.items() if axis not in axes})

    def _set_targets(self, targets: dict[JointAxis, float]) -> None:
        array, self._saved = self._engine.control.joint_target_q, None
        values = array.numpy()
        values[[axis.slot for axis in targets]] = list(targets.values())
        array.assign(values)

    def _apply(self) -> None:
        """Write the gains and effort limits that the state calls for into the model."""
        engine, state, self._saved = self._engine, self.state, None
        stiffness, damping, passive, efforts = values = [array.copy() for array in self._authored]
        for index, gains in self._edited.items():
            stiffness[index], damping[index] = gains
        for axis, gain in state.servos.items():
            if not self._own_stiffness(axis):
                stiffness[axis.index], damping[axis.index] = gain, SERVO_TIME_CONSTANT * gain
        efforts[[axis.index for axis in state.raised_limits]] = list(state.raised_limits.values())
        slack = [axis.index for articulation in state.limp for axis in self.axes.of(articulation)]
        stiffness[slack] = damping[slack] = 0
        for articulation in self._slipping:
            self._slip(articulation, stiffness, (damping, passive))
        for array, changed in zip(self._arrays, values, strict=True):
            array.assign(changed)
        engine.notify(newton.ModelFlags.JOINT_DOF_PROPERTIES)
        for articulation in state.limp ^ self._switched_off:
            engine.switch_actuators(articulation.bodies, on=articulation not in state.limp)
        self._switched_off = state.limp
        self.follow_gravity()
        weak = [axis.joint.path for axis in state.raised_limits]
        self.warnings = counted("An effort limit is too low to hold up its robot, and has been raised", weak)

    def _slip(self, articulation: Articulation, stiffness: Array, dampings: tuple[Array, Array]) -> None:
        """Lower the damping of an articulation's brakes to what a hand can move."""
        mass = self._engine.masses[articulation.bodies].sum()
        span = np.ptp(self._engine.poses[articulation.bodies, :3], axis=0).max()
        for axis in self.axes.of(articulation):
            if _is_brake(axis.dof) and not stiffness[axis.index]:
                lever = max(span, _SLIP_LEVER) if axis.dof.angular else 1.0
                for gains in dampings:
                    gains[axis.index] = min(gains[axis.index], _SLIP_RATE * mass * lever)

    def _stiffness(self, axis: JointAxis) -> float:
        return self._own_stiffness(axis) or self.state.servos.get(axis, 0.0)

    def _own_stiffness(self, axis: JointAxis) -> float:
        return self._edited[axis.index][0] if axis.index in self._edited else axis.stiffness

    def _positions(self) -> Array:
        """Return Newton's joint coordinates. After a divergence, those that are not finite are zero."""
        return np.array(np.nan_to_num(self._engine.state.joint_q.numpy(), posinf=0, neginf=0), float)
