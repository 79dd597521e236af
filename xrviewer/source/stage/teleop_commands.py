"""The handlers of the commands that teleoperate a stage's robots and record demonstrations."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from xrviewer.shared.protocol.commands import Rejected, changes, number
from xrviewer.shared.protocol.messages import Teleoperated
from xrviewer.shared.protocol.scene import Mobility
from xrviewer.source.core.commands import Handlers, body_of
from xrviewer.source.core.run_recorder import RunRecorder

from .commands import axes_named
from .runner import StageRunner

if TYPE_CHECKING:
    from xrviewer.source.physics.joint_axes import JointAxis

_SCALES = (0.05, 5.0)


def teleop_handlers(runner: StageRunner, recorder: RunRecorder, reset: Callable[[], None]) -> Handlers:
    """Return the handlers of `teleop`, `episode` and `scatter`."""
    return {
        "teleop": changes(teleop, runner),
        "episode": changes(episode, runner, recorder, reset),
        "scatter": changes(scatter, runner),
    }


def teleop(
    runner: StageRunner,
    hand: str = "right",
    body: str | None = None,
    gripper: str | tuple[str, ...] | None = None,
    scale: float = 1.0,
) -> Teleoperated:
    """Prepare a link for a hand to move, or with no `body` end that. The display acts on the result."""
    if hand not in ("left", "right"):
        raise Rejected(f"hand is left or right, not {hand!r:.100}.")
    if body is None:
        return Teleoperated(hand, None)
    physics, index = runner.require_running(), body_of(runner, _full_path(runner, body))
    if not _SCALES[0] <= (scale := number(scale, "scale")) <= _SCALES[1]:
        raise Rejected(f"scale is from {_SCALES[0]:g} to {_SCALES[1]:g}, not {scale:g}.")
    if runner.loaded.scene.bodies.mobility[index] == Mobility.KINEMATIC:
        raise Rejected(f"{body} follows its animation, so a hand cannot move it.")
    names = gripper if isinstance(gripper, tuple) else (gripper,)
    axes = None if gripper is None else [axis for name in names for axis in _gripper_axes(runner, name)]
    index = physics.teleop.link_for(index) if axes is None else index
    before, summary = physics.drives.state.servos.keys(), physics.teleop.prepare(index, axes)
    if runner.episode and physics.drives.state.servos.keys() != before:
        summary += " The drives that this has added are not among this episode's actions, so start it again."
    return Teleoperated(hand, index, scale, summary)


def episode(runner: StageRunner, recorder: RunRecorder, reset: Callable[[], None], action: str) -> None:
    """Start an episode, keep the one that is under way, or discard it and reset."""
    if action not in ("start", "keep", "discard"):
        raise Rejected(f"action is start, keep or discard, not {action!r:.100}.")
    if action == "start" and runner.episode:
        raise Rejected("An episode is under way. Keep it or discard it first.")
    if action != "start" and not runner.episode:
        raise Rejected("No episode is under way. Start one first.")
    if action == "discard":
        reset()
    elif reason := recorder.why_not_recording:
        raise Rejected(reason)
    elif action == "start":
        runner.start_episode()
    elif runner.episode and runner.frame <= runner.episode.first_frame:
        raise Rejected("No time has passed in this episode, so there is nothing to keep.")
    else:
        if runner.paused:  # After a rewind, the episode ends at the frame that is shown.
            recorder.frame(runner)
        runner.episode, runner.episodes_kept = None, runner.episodes_kept + 1


def scatter(runner: StageRunner, path: str, distance: float = 0.0, degrees: float = 0.0) -> None:
    """Make each reset move a free body by up to `distance` along X and Y [m], and turn it by up to `degrees`."""
    body, ranges = body_of(runner, _full_path(runner, path)), (number(distance, "distance"), number(degrees, "degrees"))
    if runner.loaded.scene.bodies.mobility[body] != Mobility.FREE:
        raise Rejected(f"{path} is not a free body, so it cannot be scattered.")
    if not (0 <= ranges[0] <= 100 and 0 <= ranges[1] <= 180):
        raise Rejected("distance is from 0 to 100 m, and degrees from 0 to 180.")
    runner.scatter.ranges.pop(body, None)
    if any(ranges):
        runner.scatter.ranges[body] = ranges


def _full_path(runner: StageRunner, name: object) -> object:
    """Return the path of the one body that has a name, or else the name as it is."""
    paths = [path for path in runner.inspector.body_index if path == name or path.endswith(f"/{name}")]
    return paths[0] if len(paths) == 1 else name


def _gripper_axes(runner: StageRunner, name: object) -> list[JointAxis]:
    axes = axes_named(runner.require_physics(), name)
    if not all(math.isfinite(axis.dof.upper - axis.dof.lower) for axis in axes):
        raise Rejected(f"{name} has no limits, so it has no open or closed position. Give it limits in the file.")
    return axes
