"""Which prims are rigid bodies, what each carries, and their mass and starting motion."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
from pxr import UsdPhysics

from xrviewer.shared.geometry.spatial import ZERO, Vector, length, rotate, vector
from xrviewer.shared.protocol.physics import Body

from .frames import rigid_part, usable
from .masses import MASS_ATTRIBUTES, AuthoredMass, read_mass
from .stage import Stage
from .walk import PlacedPrim

_PHYSX_ANGULAR_DAMPING = 0.05  # The fallback in PhysX's schema [1/s]. UsdPhysics itself has no damping.
_FASTEST = 1e6  # The engine takes a faster body to have diverged [m/s or rad/s].


class RigidBodies:
    """A stage's rigid bodies, and the body that each prim moves with."""

    def __init__(
        self, stage: Stage, placed: list[PlacedPrim], partitions: dict[str, int], promoted: Collection[PlacedPrim]
    ) -> None:
        """`promoted` are prims that become bodies although they were not authored so."""
        self.bodies: list[Body] = []
        self.authored = 0
        self.first: dict[PlacedPrim, int] = {}
        """For each body prim, the index of its first copy."""
        self.owner: dict[PlacedPrim, PlacedPrim] = {}
        """For each prim that a body carries, that body's prim."""
        self._stage = stage
        for each in placed:
            is_authored = each.has(UsdPhysics.RigidBodyAPI)
            self.authored += len(each.matrices) * is_authored
            if each in promoted or (is_authored and stage.get(each.prim, "physics:rigidBodyEnabled")):
                with stage.tolerating(each.path, "it is not simulated"):
                    names = _partitions_of(each, placed)
                    copies = [self._read(each, copy, partitions[name]) for copy, name in enumerate(names)]
                    self.first[each], self.owner[each] = len(self.bodies), each
                    self.bodies += copies
                    continue
            if each.parent in self.owner:
                self.owner[each] = self.owner[each.parent]

    def copies_of(self, body: PlacedPrim) -> range:
        """Return the indices of the bodies that a body's prim stands for."""
        return range(self.first[body], self.first[body] + len(body.matrices))

    def body_of(self, placed: PlacedPrim, copy: int) -> int | None:
        """Return the index of the body that one copy of a prim moves with, or None."""
        owner = self.owner.get(placed)
        return None if owner is None else self.first[owner] + copy * len(owner.matrices) // len(placed.matrices)

    def _read(self, placed: PlacedPrim, copy: int, partition: int) -> Body:
        stage, prim = self._stage, placed.prim
        pose, stretch = rigid_part(usable(placed.matrices[copy]))
        weight = AuthoredMass(None, None, None)
        if not MASS_ATTRIBUTES.isdisjoint(placed.authored):
            weight = read_mass(stage, prim, np.column_stack([stretch, ZERO]), np.eye(3))

        def amount(name: str, default: float = 0.0) -> float:
            return stage.amount(prim, name, default) if name in placed.authored else default

        def velocity(name: str, unit: float) -> Vector:
            """Return a velocity in the world. It is authored in the body's own frame."""
            if not length(value := vector(*stage.get(prim, name, ZERO)) * unit) < _FASTEST:
                stage.omit(placed.path, f"its {name} is out of range, so it is ignored")
                return ZERO.copy()
            return rotate(pose.orientation, value)

        is_physx = "PhysxRigidBodyAPI" in placed.schemas
        return Body(
            placed.path if len(placed.matrices) == 1 else f"{placed.path}[{copy}]",
            pose,
            partition,
            kinematic=bool(stage.get(prim, "physics:kinematicEnabled")),
            mass=weight.mass,
            centre_of_mass=weight.centre,
            inertia=weight.inertia,
            velocity=velocity("physics:velocity", stage.metres),
            spin=velocity("physics:angularVelocity", np.radians(1)),
            gravity_scale=0.0 if amount("physxRigidBody:disableGravity") else 1 - amount("mjc:gravcomp"),
            linear_damping=amount("physxRigidBody:linearDamping"),
            angular_damping=amount("physxRigidBody:angularDamping", _PHYSX_ANGULAR_DAMPING * is_physx),
        )


def _partitions_of(body: PlacedPrim, placed: list[PlacedPrim]) -> list[str]:
    """Return the partition of each copy of a body. An unmarked body takes its geometry's."""
    inside = (each for each in placed[body.index : body.end] if len(each.matrices) == len(body.matrices))
    return list(next((each for each in inside if any(each.partitions)), body).partitions)
