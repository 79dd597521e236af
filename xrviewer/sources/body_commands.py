"""The commands that act on the bodies and prims of an open stage."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from xrviewer.interactions.queries import Mobility
from xrviewer.interactions.spatial import Pose, Vector, Z, length, rotate, unit, vector
from xrviewer.link.commands import Rejected, number
from xrviewer.link.messages import Description
from xrviewer.usd.properties import find_prim, properties

from .inspector import recent_frames
from .playback import Physics, Playback


class BodyCommands:
    def __init__(self, playback: Playback, physics: Callable[..., Physics]) -> None:
        """`physics(running=)` rejects the command unless physics is attached, and if asked, running."""
        self._playback = playback
        self._physics = physics

    @property
    def handlers(self) -> dict[str, Callable[..., Any]]:
        return {handler.__name__: handler for handler in (self.flick, self.shake, self.describe, self.joint, self.limp)}

    def flick(self, path: str | None = None, direction: Vector | None = None) -> None:
        simulation = self._physics(running=True).simulation
        body = self._body(path)
        if self._playback.content.scene.bodies.mobility[body] == Mobility.KINEMATIC:
            raise Rejected(f"{path} is kinematic: it follows its animation.")
        if direction is None:
            direction = rotate(Pose.from_row(simulation.poses[body]).orientation, Z)
        direction = vector(*(number(part, "Each part of a direction") for part in np.ravel(direction)))
        if len(direction) != 3 or not 0 < length(direction) < np.inf:
            raise Rejected("A direction is three numbers, not all zero.")
        self._playback.gestures.flick(body, unit(direction))

    def shake(self, strength: float = 1.0) -> None:
        self._physics(running=True)
        self._playback.gestures.shake(number(strength, "strength"))

    def describe(self, path: str) -> Description:
        playback = self._playback
        rows = properties(playback.content.stage, self._prim(path))
        rows[1:1] = playback.inspector.facts(path, playback.moment)
        moments = [playback.history.moment(frame) for frame in recent_frames(playback.history.first, playback.frames)]
        description = Description(
            path,
            tuple(rows),
            is_body=playback.inspector.body_at_or_above(path) is not None,
            plots=playback.inspector.plots(path, moments),
        )
        with suppress(Rejected):
            posing, body = self._physics(running=False).posing, self._robot(path)
            return replace(description, joints=posing.sliders(body), limp=posing.is_limp(body))
        return description

    def joint(self, path: str, dof: int, value: float) -> None:
        if not self._physics(running=False).posing.move(self._robot(path), dof, number(value, "value")):
            raise Rejected(f"{path} has no joint slider {dof!r}.")

    def limp(self, path: str, limp: bool = True) -> None:
        self._physics(running=False).posing.set_limp(self._robot(path), limp=bool(limp))

    def _prim(self, path: object) -> Any:
        prim = find_prim(self._playback.content.stage, path) if isinstance(path, str) else None
        if prim is None:
            raise Rejected("Name a prim, or select one first." if path is None else f"There is no prim {path}.")
        return prim

    def _body(self, path: str | None) -> int:
        self._prim(path)
        if (body := self._playback.inspector.body_at_or_above(str(path))) is None:
            raise Rejected(f"{path} is static: it is not part of a rigid body.")
        return body

    def _robot(self, path: str) -> int:
        """A robot is often named by the group that holds its links."""
        inside = (index for link, index in self._playback.body_index.items() if link.startswith(f"{path}/"))
        body = None if self._playback.inspector.body_at_or_above(str(path)) is not None else next(inside, None)
        return self._body(path) if body is None else body
