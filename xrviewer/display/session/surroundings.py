"""Puts the scene in the user's own room: the passthrough switch, and placing the scene on a real table."""

from __future__ import annotations

import logging
from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from xrviewer.display.interactions.interactor import Interactor
from xrviewer.display.interactions.world_grip import SCALES
from xrviewer.display.scene.layout import enclosing
from xrviewer.shared.geometry.spatial import Vector, Y, vector
from xrviewer.shared.protocol.commands import Rejected, number
from xrviewer.shared.protocol.rig import Rig

from .navigation import Navigation

log = logging.getLogger("xrviewer")

_TABLE_TOP = 0.8  # The width that a scene is given on a table [m].
_HAND_THICKNESS = 0.025  # From a resting hand's middle to the table [m].


class Surroundings:
    """Whether the user's room shows behind the scene, and where in it the scene stands."""

    def __init__(self, interactor: Interactor, navigation: Navigation, notify: Callable[[str], None]) -> None:
        self._interactor, self._navigation, self._notify = interactor, navigation, notify
        self._wants_passthrough = False
        self._table: tuple[Rig, Vector, Vector] | None = None
        """The rig that put the scene on a table, the table's point in tracking space, and the scene's point there."""

    @property
    def commands(self) -> dict[str, Callable[..., None]]:
        """The handlers of its commands, by name."""
        return {"passthrough": self._switch, "place_on_table": self._place, "world_scale": self._rescale}

    @property
    def is_passthrough(self) -> bool:
        """Whether the room shows."""
        return self._wants_passthrough and self._navigation.headset.extras.why_no_passthrough is None

    def ask_for_passthrough(self) -> None:
        """Show the room whenever the headset can, and say why if this one cannot."""
        self._wants_passthrough = True
        if reason := self._navigation.headset.extras.why_no_passthrough:
            log.warning("%s", reason)
            self._notify(reason)

    def _switch(self, on: object = True) -> None:
        if on not in (True, False):
            raise Rejected(f"on is True or False, not {on!r}.")
        if on and (reason := self._navigation.headset.extras.why_no_passthrough):
            raise Rejected(reason)
        self._wants_passthrough = bool(on)

    def _place(self, scale: object = None) -> None:
        interactor, scene_view = self._interactor, self._navigation.scene_view
        if (hand := interactor.hands[interactor.comfort.off_hand].hand) is None:
            raise Rejected(
                f"Rest your {interactor.comfort.off_hand.name.lower()} hand on the table, where it is tracked."
            )
        instances = scene_view.replica.instances
        content = np.flatnonzero(scene_view.layout.visible[instances.partition] & ~scene_view.replica.is_ground)
        if not len(content):
            raise Rejected("The scene has nothing to put on a table.")
        low, high = enclosing(
            scene_view.extents.now(content) + scene_view.layout.offsets[instances.partition[content], None]
        )
        table, foot = hand.grip.pose.position - _HAND_THICKNESS * Y, vector(*(low + high)[:2] / 2, low[2])
        self._pin(table, foot, float((high - low).max()) / _TABLE_TOP if scale is None else number(scale, "scale"))

    def _rescale(self, scale: object = 1.0) -> None:
        interactor, wanted = self._interactor, number(scale, "scale")
        if self._table and self._table[0] is interactor.rig:
            self._pin(*self._table[1:], wanted)
        else:
            interactor.zoom(interactor.rig.scale / min(max(wanted, SCALES[0]), SCALES[1]))

    def _pin(self, table: Vector, foot: Vector, scale: float) -> None:
        interactor = self._interactor
        interactor.cancel()
        interactor.rig = replace(interactor.rig, scale=min(max(scale, SCALES[0]), SCALES[1])).pinned(table, foot)
        self._table = interactor.rig, table, foot
