"""The handlers of the commands that only a stage takes: those that pose its robots, and those that reopen it."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from xrviewer.shared.geometry.spatial import Pose
from xrviewer.shared.protocol.commands import Rejected, changes, number
from xrviewer.shared.protocol.messages import PrimDescription
from xrviewer.shared.protocol.names import find_joint
from xrviewer.shared.protocol.options import SceneOptions
from xrviewer.shared.protocol.scene import Mobility
from xrviewer.source.core.commands import Handlers, body_of, describe
from xrviewer.source.core.peer import Peer

from .physics import StagePhysics
from .runner import StageRunner

if TYPE_CHECKING:
    from xrviewer.source.physics.joint_axes import JointAxis

_FARTHEST_TARGET = 1000.0  # [rad or m]


def body_handlers(runner: StageRunner, peer: Peer) -> Handlers:
    """Return the handlers that move a stage's bodies and joints directly."""
    return {
        "carry": changes(carry, runner, peer),
        "drive": changes(drive_joint, runner),
        "joint": changes(move_joint, runner),
        "limp": changes(set_limp, runner),
        "pose": changes(go_to_pose, runner, peer),
        "save_pose": changes(lambda name: runner.poses.save(runner.require_running(), name)),
    }


def scene_handlers(options: SceneOptions, load: Callable[..., object]) -> Handlers:
    """Return the handlers that open a scene, with options that they derive from the present ones."""

    def variant(path: str, name: str, value: str) -> object:
        others = tuple(each for each in options.variants if not each.startswith(f"{path}:{name}="))
        return load(replace(options, variants=(*others, f"{path}:{name}={value}")))

    def open_scene(scene: str) -> object:
        return load(
            replace(
                options, scene=str(scene), variants=(), make_dynamic=(), partition_by=None, solver="auto", pose=None
            )
        )

    def make_dynamic(path: str = "/") -> object:
        return load(replace(options, make_dynamic=(*options.make_dynamic, str(path))), keeps_state=True)

    return {
        "open": open_scene,
        "reload": changes(lambda: load(options)),
        "variant": changes(variant),
        "make_dynamic": changes(make_dynamic),
    }


def carry(runner: StageRunner, peer: Peer, body: int, jump: Pose) -> None:
    """Take a held body along with a teleport, or let it go if there is no room at the far end."""
    bodies = runner.loaded.scene.bodies
    if not (isinstance(body, int) and 0 <= body < len(bodies.paths) and bodies.mobility[int(body)] == Mobility.FREE):
        raise Rejected(f"Only a free body can be carried, and {body!r} is not the index of one.")
    if not (isinstance(jump, Pose) and jump.is_valid):
        raise Rejected(f"A body is carried by a pose, not by {jump!r}.")
    if not runner.carry(body, jump):
        peer.let_go(runner.grabs, "There is no room for it here, so it stayed behind.", body)


def go_to_pose(runner: StageRunner, peer: Peer, name: str) -> None:
    """Jump to a keyframe or a saved pose and hold it. The hands let go."""
    runner.go_to_pose(name)
    peer.let_go(runner.grabs, "The scene jumped to a pose, so it was let go.")


def describe_with_joints(runner: StageRunner, path: str) -> PrimDescription:
    """Describe a prim, and add the joint sliders of the robot that it belongs to."""
    description = describe(runner, path)
    with suppress(Rejected):
        drives, body = runner.require_physics().drives, _robot_link(runner, path)
        return replace(
            description, joints=drives.sliders(body), limp=drives.is_limp(body), floating=drives.is_floating(body)
        )
    return description


def move_joint(runner: StageRunner, path: str, dof: int, value: float) -> None:
    """Move one of a robot's joint sliders to a value in degrees or metres."""
    physics, value = runner.require_running(), number(value, "value")
    axes = physics.drives.axes.of(physics.engine.articulation_of[_robot_link(runner, path)])
    if (axis := next((axis for axis in axes if axis.index == dof), None)) is None:
        raise Rejected(f"{path} has no joint slider {dof!r}.")
    physics.drives.drive(axis, _reachable(axis, math.radians(value) if axis.dof.angular else value))


def drive_joint(runner: StageRunner, joint: str, value: float | tuple[float, ...]) -> None:
    """Set a joint's target in radians or metres. A joint with several degrees of freedom takes a value for each."""
    physics = runner.require_running()
    axes, values = axes_named(physics, joint), value if isinstance(value, tuple) else (value,)
    if len(values) != len(axes):
        wanted = "one number" if len(axes) == 1 else f"{len(axes)} numbers, one for each of its axes"
        raise Rejected(f"The value for {axes[0].joint.path} is {wanted}, not {value!r:.100}.")
    for axis, position in [(a, _reachable(a, number(v, "value"))) for a, v in zip(axes, values, strict=True)]:
        physics.drives.drive(axis, position)


def axes_named(physics: StagePhysics, name: object) -> list[JointAxis]:
    """Return the axes of a joint, by its path or unique name. Raises `Rejected` if it has none."""
    try:
        found, numbers = find_joint(physics.description, name)
    except KeyError as error:
        raise Rejected(error.args[0]) from None
    articulation = physics.engine.articulation_of[max(found.child, found.parent)]
    axes = [axis for axis in physics.drives.axes.of(articulation) if axis.joint.path == found.path]
    if not axes:
        kind = "closes a loop" if found.dofs else f"is a {found.kind} joint"
        raise Rejected(f"{found.path} {kind}, so it has no hinge or slide to drive. Drive another joint.")
    axes.sort(key=lambda axis: axis.joint.dofs.index(axis.dof))
    if axes[0].joint.child != found.child:  # The tree holds it the other way round, with its axes in reverse.
        axes.reverse()
    return [axes[each] for each in numbers]


def set_limp(runner: StageRunner, path: str, limp: bool = True, floating: bool = False) -> None:
    """Switch a robot's drives off, or on again in the pose that it is in. `floating` carries a limp robot's weight."""
    drives = runner.require_running().drives
    if limp not in (True, False) or floating not in (True, False):
        raise Rejected(f"limp and floating are each True or False, not {limp!r} and {floating!r}.")
    drives.set_limp(_robot_link(runner, path), limp=bool(limp), floating=bool(floating))


def _reachable(axis: JointAxis, position: float) -> float:
    """Return a target within an axis's limits. Raises `Rejected` if it has none and the target is out of all reach."""
    if abs(position := axis.clamp(position)) > _FARTHEST_TARGET:
        raise Rejected(f"{axis.joint.path} cannot go to {position:g}. Give a value of at most {_FARTHEST_TARGET:g}.")
    return position


def _robot_link(runner: StageRunner, path: str) -> int:
    """Return a body of the robot at a path, which is often that of the group that holds its links."""
    inside = (index for link, index in runner.inspector.body_index.items() if path and link.startswith(f"{path}/"))
    body = None if runner.inspector.body_at_or_above(str(path)) is not None else next(inside, None)
    return body_of(runner, path) if body is None else body
