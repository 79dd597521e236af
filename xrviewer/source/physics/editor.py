"""Changes a Newton model in place to follow a review's edits, which is far quicker than building it again."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from xrviewer.shared.geometry.spatial import Pose
from xrviewer.shared.protocol.physics import WORLD, PhysicsDescription

from .articulations import Articulation
from .engine import PhysicsEngine
from .runtime import newton


class ModelEditor:
    """Keeps an engine's model and starting state equal to an edited copy of the description that it was built from."""

    def __init__(self, engine: PhysicsEngine, description: PhysicsDescription) -> None:
        self._engine, self._authored, self._description = engine, description, description

    def is_mounted(self, articulation: Articulation) -> bool:
        """Say whether a joint holds an articulation to the world, so that only an edit can give it another place."""
        return bool(articulation.mount) and not self._engine.is_mocap(articulation.bodies[0])

    def follow(self, description: PhysicsDescription, roots: Mapping[int, Pose]) -> bool:
        """Take up another description. Returns whether a mount has moved, which earlier frames do not fit.

        A mounted articulation goes with its mount. Another that starts elsewhere now is put at the pose that `roots`
        has for its root body, or else where it starts.
        """
        engine, before, self._description = self._engine, self._description, description
        bodies = zip(before.bodies, description.bodies, strict=True)
        shifts = {i: new.pose @ old.pose.inverse() for i, (old, new) in enumerate(bodies) if new.pose is not old.pose}
        moved, jumps = {engine.articulation_of[body] for body in shifts}, dict[int, Pose]()
        for articulation in moved:
            root = articulation.bodies[0]
            wanted = roots.get(root, description.bodies[root].pose) @ engine.pose(root).inverse()
            jumps |= dict.fromkeys(articulation.bodies, shifts[root] if self.is_mounted(articulation) else wanted)
        self._move_mounts(shifts)
        self._move_bodies(engine.start, shifts)
        self._move_bodies(engine.state, jumps)
        is_changed = [self._follow_colliders(before), self._follow_masses(before), any(each.anchored for each in moved)]
        if any(is_changed) and (compiled := getattr(engine.model, "mjcf", None)):
            from .mjcf.edits import edited  # noqa: PLC0415  Most scenes never need MuJoCo.

            engine.model.mjcf = edited(compiled, before, description, engine.built.shapes)
        engine.take_up_changes(of_model=any(is_changed))
        return any(map(self.is_mounted, moved))

    def return_moved_bodies(self) -> None:
        """Put the free articulations that were moved where they start, after a keyframe has put them elsewhere."""
        engine, jumps = self._engine, dict[int, Pose]()
        for articulation in engine.built.articulations if self._description is not self._authored else ():
            root = articulation.bodies[0]
            start = self._description.bodies[root].pose
            if start is not self._authored.bodies[root].pose and not self.is_mounted(articulation):
                jumps |= dict.fromkeys(articulation.bodies, start @ engine.pose(root).inverse())
        if any(not np.allclose(jump.matrix, np.eye(4), atol=1e-5) for jump in jumps.values()):
            self._move_bodies(engine.state, jumps)
            engine.take_up_changes(of_model=False)

    def _move_mounts(self, shifts: dict[int, Pose]) -> None:
        model, by_link = self._engine.model, {self._engine.links[body]: shift for body, shift in shifts.items()}
        frames, children = model.joint_X_p.numpy(), model.joint_child.numpy()
        is_mount = (model.joint_parent.numpy() == WORLD) & (model.joint_type.numpy() != newton.JointType.FREE)
        for joint in np.flatnonzero(is_mount & np.isin(children, list(by_link))):
            frames[joint] = (by_link[children[joint]] @ Pose.from_row(frames[joint])).row
        model.joint_X_p.assign(frames)

    def _move_bodies(self, state: Any, jumps: dict[int, Pose]) -> None:
        """Move whole articulations in a state. Their joints keep their positions, and live ones come to rest."""
        if not jumps:
            return
        engine, model, links = self._engine, self._engine.model, self._engine.links[list(jumps)]
        body_q, body_qd, joint_q, joint_qd = (
            array.numpy().copy() for array in (state.body_q, state.body_qd, state.joint_q, state.joint_qd)
        )
        body_q[links] = [
            (jump @ Pose.from_row(row)).row for jump, row in zip(jumps.values(), body_q[links], strict=True)
        ]
        state.body_q.assign(body_q)
        newton.eval_ik(model, state, state.joint_q, state.joint_qd)
        is_moved, counts = np.isin(model.joint_child.numpy(), links), np.diff(engine.built.starts, axis=0).T
        is_free = is_moved & (model.joint_type.numpy() == newton.JointType.FREE)
        state.joint_q.assign(np.where(is_free.repeat(counts[0]), state.joint_q.numpy(), joint_q))
        if state is engine.state:
            body_qd[links] = joint_qd[is_moved.repeat(counts[1])] = 0
        state.body_qd.assign(body_qd)
        state.joint_qd.assign(joint_qd)

    def _follow_colliders(self, before: PhysicsDescription) -> bool:
        model, is_changed = self._engine.model, False
        frames, frictions = model.shape_transform.numpy(), model.shape_material_mu.numpy()
        for shape, old, new in zip(
            self._engine.built.shapes, before.colliders, self._description.colliders, strict=True
        ):
            if new is not old:
                frames[shape], frictions[shape], is_changed = new.pose.row, new.friction, True
        model.shape_transform.assign(frames)
        model.shape_material_mu.assign(frictions)
        return is_changed

    def _follow_masses(self, before: PhysicsDescription) -> bool:
        engine, model = self._engine, self._engine.model
        ratios = np.ones(model.body_count, np.float32)
        pairs = zip(before.bodies, self._description.bodies, strict=True)
        ratios[engine.links] = [new.mass / old.mass if old.mass and new.mass else 1 for old, new in pairs]
        for direct, inverse in ((model.body_mass, model.body_inv_mass), (model.body_inertia, model.body_inv_inertia)):
            direct.assign(np.ascontiguousarray((direct.numpy().T * ratios).T))
            inverse.assign(np.ascontiguousarray((inverse.numpy().T / ratios).T))
        engine.masses = model.body_mass.numpy()[engine.links]
        return bool((ratios != 1).any())
