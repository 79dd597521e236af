"""A scene's named poses: the keyframes in its file, and those that the user saves."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from xrviewer.errors import SceneError
from xrviewer.shared.protocol.commands import Rejected
from xrviewer.shared.protocol.names import listed
from xrviewer.shared.protocol.review import SavedPose
from xrviewer.source.importers.loaded_scene import LoadedScene
from xrviewer.source.physics.keyframe import Keyframe

from .physics import StagePhysics

HOME = "home"
_LONGEST_NAME = 80


class PoseLibrary:
    """The poses that a scene can jump to and hold. A saved pose hides a keyframe of the same name."""

    def __init__(self, loaded: LoadedScene) -> None:
        """Raises `SceneError` if the scene's options name a pose that its file does not have."""
        self._keyframes, self._options = loaded.keyframes, loaded.scene.options
        self._layout = loaded.scene.bodies.paths, loaded.description.joint_rows()
        self._saved: dict[str, SavedPose] = {}
        if (name := self._options.pose) is not None and name not in self._keyframes:
            advice = f"Choose from: {listed(self._keyframes)}." if self._keyframes else "It has none: leave out --pose."
            raise SceneError(f"{loaded.document.path.name} has no keyframe {name!r}. {advice}")

    @property
    def names(self) -> list[str]:
        """The keyframes' names in the file's order, and then those of the saved poses."""
        return list({**self._keyframes, **self._saved})

    @property
    def saved(self) -> tuple[SavedPose, ...]:
        """The poses that the user has saved."""
        return tuple(self._saved.values())

    def add(self, poses: Iterable[SavedPose]) -> None:
        """Take poses that were saved in another run."""
        self._saved.update([(pose.name, pose) for pose in poses])

    def inherit(self, earlier: PoseLibrary) -> None:
        """Take over the saved poses of the scene that this one replaces, if it has the same bodies and joints."""
        if earlier._layout == self._layout:
            self._saved = earlier._saved

    def start(self, physics: StagePhysics) -> None:
        """Put new or reset physics into the starting pose, and power its robots if the options ask for that."""
        options = self._options
        # A hook may control the joints' efforts, and a servo would fight it.
        is_powered = options.powered and not options.control_hook
        if options.pose is not None:
            self.go_to(physics, options.pose)
        elif is_powered and HOME in self._keyframes:
            self._jump(physics, HOME, every_axis=False)
        elif is_powered:
            physics.drives.power(physics.engine.built.articulations)
        physics.editor.return_moved_bodies()

    def go_to(self, physics: StagePhysics, name: object) -> None:
        """Jump to a pose and hold it. Raises `Rejected` if there is none of that name."""
        if name not in self.names:
            raise Rejected(f"There is no pose {name!r}. The scene has: {listed(self.names)}. save_pose adds one.")
        self._jump(physics, str(name), every_axis=not physics.drives.has_actuators)

    def save(self, physics: StagePhysics, name: object) -> None:
        """Keep the present pose under a name. Raises `Rejected` if that is not a short line of text."""
        if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
            raise Rejected(f"A pose's name is a line of 1 to {_LONGEST_NAME} characters, not {name!r:.100}.")
        keyframe, drives = physics.engine.keyframe(), physics.drives
        if drives.state.limp:  # Its actuators' controls are those of the pose that it had before.
            keyframe = replace(keyframe, ctrl=np.empty(0))
        mocap = np.array([(body, *pose) for body, pose in keyframe.mocap.items()]).ravel()
        arrays = keyframe.joint_q, keyframe.targets, keyframe.ctrl, keyframe.hidden, mocap
        joint_q, targets, ctrl, hidden, flat = (tuple(array.tolist()) for array in arrays)
        settled = tuple(axis.index for axis in drives.settled_axes())
        self._saved[name] = SavedPose(name, joint_q, targets, ctrl, hidden, flat, settled)

    def _jump(self, physics: StagePhysics, name: str, *, every_axis: bool) -> None:
        engine, drives = physics.engine, physics.drives
        if saved := self._saved.get(name):
            keyframe, kept = _keyframe_of(saved, engine.keyframe()), frozenset(saved.settled)
        else:
            keyframe = self._keyframes[name]
            kept = frozenset(axis.index for axis in drives.axes.every() if axis.stiffness and len(keyframe.ctrl))
        if len(keyframe.joint_q) != engine.model.joint_coord_count:
            raise Rejected(f"The joints have changed since {name!r} was read. Reload the scene.")
        drives.take_up(replace(drives.state, limp=frozenset(), floating=frozenset()))
        engine.apply_keyframe(keyframe)
        if not len(keyframe.ctrl):
            engine.aim_actuators(keyframe.joint_q)
        drives.hold(kept, every_axis=every_axis)


def _keyframe_of(saved: SavedPose, present: Keyframe) -> Keyframe:
    """Return a saved pose as a keyframe. Raises `Rejected` unless it has the layout of the present one."""
    joint_q, targets, ctrl, hidden = map(np.array, (saved.joint_q, saved.targets, saved.ctrl, saved.hidden))
    fits = (len(joint_q), len(targets), list(saved.mocap[::8])) == (
        *map(len, (present.joint_q, present.targets)),
        [*present.mocap],
    )
    fits &= len(ctrl) in (0, len(present.ctrl)) and len(saved.mocap) == 8 * len(present.mocap)
    if not (fits and np.isfinite(np.concatenate([joint_q, targets, ctrl, hidden, saved.mocap])).all()):
        raise Rejected(f"The joints have changed since {saved.name!r} was saved. Save it again.")
    mocap = {int(row[0]): row[1:] for row in np.reshape(saved.mocap, (-1, 8))}
    hidden = hidden if len(hidden) == len(present.hidden) else np.empty(0)  # Each solver has its own.
    return Keyframe(joint_q, present.joint_qd, targets, mocap, ctrl, hidden)
