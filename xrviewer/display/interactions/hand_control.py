"""Decides what one hand is doing."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass

from xrviewer.shared.geometry.spatial import Motion, Pose, Vector
from xrviewer.shared.protocol.input import Pulse, Side
from xrviewer.shared.protocol.physics import WORLD
from xrviewer.shared.protocol.rig import Rig
from xrviewer.shared.protocol.script_ui import PICKING_IS_OFF

from .grab import Grab
from .hands import HandInput
from .hover import Hover
from .intents import Flick, Intent, PressEpisode, Refused, Select
from .panel_quad import PanelQuad
from .panel_touch import PanelTouch
from .queries import Hit, SceneQueries
from .teleop import Teleop
from .teleport import TeleportArc, is_walkable, stick_turn
from .time_scrubber import TimeScrubber

_STICK_PUSHED, _STICK_CENTRED = 0.65, 0.3
_STICK_RIM = 0.85
_REEL_DEAD_ZONE = 0.2
_QUICK_PINCH = 0.3  # [s]
_FLOOR_BELOW = 0.45  # A share of the head's height. A pinch that misses a body must not land the user on a table.


@dataclass(frozen=True, eq=False)
class HandContext:
    """What a hand's decisions depend on, on one frame."""

    time: float
    head: Vector
    """The head's position in the world [m]."""
    rig: Rig
    scene: SceneQueries
    panel_quad: PanelQuad | None
    held: Collection[int]
    locomotion: bool
    searching: Side | None = None
    """The hand whose turn it is to search the scene."""
    has_free_fist: bool = False
    """Whether a bare hand that teleoperates nothing is a fist, which is then the other hand's clutch."""


class HandControl:
    """The state machine of one hand, or with no `side` of the mouse.

    It does one thing at a time: using the panel, a near grab, a far grab, teleoperating or a teleport.
    """

    def __init__(self, side: Side | None) -> None:
        self.side = side
        self.hand: HandInput | None = None
        self.touch = PanelTouch()
        self.grab: Grab | None = None
        self.teleop: Teleop | None = None
        """While there is one, the hand neither grabs nor selects."""
        self.has_tool = False
        """Whether a review tool has the hand's presses, so that it neither grabs nor selects."""
        self.arc: TeleportArc | None = None
        self._hover = Hover()
        self._felt_body: int | None = None
        self.grips_nothing = False
        self.released_arc: TeleportArc | None = None
        """The arc that was last shown, on the one frame on which it is let go."""
        self.turn = 0
        """The snap turn that this frame asks for: 1 is to the left, and -1 to the right."""
        self._scrubber = TimeScrubber()
        self._stick_is_spent = False
        self._pinched: tuple[float, Hit | None] | None = None

    @property
    def hover(self) -> Hit | None:
        """The surface that the hand is at or pointing at."""
        return self._hover.hit

    @property
    def is_near(self) -> bool:
        """Whether `hover` is at the grip, and not along the ray."""
        return self.hover is not None and self._hover.found_near

    @property
    def ray_length(self) -> float:
        """How far the ray reached to what it last found, or 0 if it shows none [m]. It never waits for a search."""
        hit = self._hover.found
        return float(hit.distance) if hit and not (self._hover.found_near or self.grab or self.arc) else 0.0

    def cancel(self) -> None:
        """Drop whatever is in progress. Nothing restarts until its button or stick is let go and used again."""
        self.touch = PanelTouch()
        self.grab = self.arc = self.released_arc = self._pinched = None
        self._hover.clear()
        self.grips_nothing = False
        self.turn = 0
        if self.teleop:
            self.teleop.disengage()
        self._stick_is_spent = bool(self.hand and math.hypot(*self.hand.stick) > _STICK_CENTRED) or self._stick_is_spent

    def holding_motion(self, rig: Rig) -> Motion:
        """The world motion of the part of the hand that the grab is fixed to."""
        assert self.hand and self.grab
        return rig.motion(self.hand.aim if self.grab.far else self.hand.grip)

    @property
    def reel(self) -> float:
        """How fast the stick reels a held body, from -1 (in) to 1 (out)."""
        x, y = self.hand.stick if self.hand and self.hand.tracked else (0.0, 0.0)
        return y if abs(y) > max(abs(x), _REEL_DEAD_ZONE) else 0.0

    def update(self, hand: HandInput | None, context: HandContext) -> list[Intent]:
        """Advance the hand by one frame, and return what it asks for. None cancels what it was doing."""
        self.released_arc, self.turn = None, 0
        if hand is None:
            self.cancel()
        self.hand = hand
        if hand is None or not hand.tracked:
            if self.teleop:
                self.teleop.stand_still()
            return []
        if math.hypot(*hand.stick) < _STICK_CENTRED:
            self._stick_is_spent = False
        self.grips_nothing &= hand.grab.down
        intents = self._end_quick_pinch(hand, context.time)
        if self.arc:
            self._update_arc(hand, context)
            return intents
        if self.teleop:
            return self._teleoperate(self.teleop, hand, context)
        if not (self.grab or self.touch.point or hand.grab.down or hand.trigger.pressed):
            intents += self._scrubber.update(hand, context.time)
            if hand.trigger.down:
                self._stick_is_spent = True
                return intents
        self._read_turn(hand, context)
        if self.grab:
            self.grab = self.grab if hand.grab.down else None
        elif self._uses_panel(hand, context.panel_quad):
            self._hover.clear()
            self._stick_is_spent |= abs(hand.stick[1]) > _STICK_CENTRED  # Scrolling off the edge is not a teleport.
            intents += self._pulse(0.3, 0.015) if self.touch.press.pressed else []
        else:
            intents += self._update_hover(hand, context) + self._begin(hand, context)
        return intents

    def _teleoperate(self, teleop: Teleop, hand: HandInput, context: HandContext) -> list[Intent]:
        self._hover.clear()
        self._read_turn(hand, context)
        was_on_panel = self.touch.point is not None  # As the hand leaves, its trigger is still the panel's.
        if not teleop.is_engaged and (self._uses_panel(hand, context.panel_quad) or was_on_panel):
            return self._pulse(0.3, 0.015) if self.touch.press.pressed else []
        body_pose = context.scene.body_pose(teleop.body)
        teleop.update(hand, context.rig, body_pose, is_clutched_by_other=context.has_free_fist)
        if not teleop.is_engaged and self._starts_teleport(hand, context):
            self._aim_arc(hand, context, 0.0)
        return [PressEpisode()] if hand.primary.pressed else []

    def _starts_teleport(self, hand: HandInput, context: HandContext) -> bool:
        x, y = hand.stick
        return context.locomotion and not self._stick_is_spent and y > max(_STICK_PUSHED, abs(x))

    def _pulse(self, strength: float, seconds: float) -> list[Intent]:
        return [] if self.side is None else [Pulse(self.side, strength, seconds)]

    def _uses_panel(self, hand: HandInput, panel_quad: PanelQuad | None) -> bool:
        if panel_quad is None:
            self.touch = PanelTouch()
            return False
        self.touch.update(hand, panel_quad)
        return self.touch.point is not None

    def _update_hover(self, hand: HandInput, context: HandContext) -> list[Intent]:
        before, body = self._felt_body, self.hover.body if self.hover else None  # Of the last frame's search.
        self._hover.update(hand, context.rig, context.scene, has_turn=self.side is context.searching)
        self._felt_body = body
        is_new = body is not None and body != before and not context.scene.refusal(body)
        return self._pulse(0.12, 0.01) if is_new else []

    def _begin(self, hand: HandInput, context: HandContext) -> list[Intent]:
        hit = self.hover if hand.has_press else None  # Reading it would search now.
        if self.has_tool and (hand.grab.down or hand.trigger.down or hand.primary.down):
            return []
        if hand.grab.pressed:
            self._pinched = (context.time, hit) if hand.has_one_button else None
            if hit and (hit.body is not None or hit.dragged):
                return self._begin_grab(hand, hit, context)
            if hand.has_one_button and hit and context.locomotion and _is_floor(hit, context):
                self._pinched = None
                self._aim_arc(hand, context, 0.0)
            self.grips_nothing = not (hand.is_bare or self.arc)
        elif hand.trigger.pressed:
            return [Select(hit)]
        elif hand.primary.pressed and hit:
            return [Flick(hit, context.rig.pose(hand.aim.pose).forward)]
        elif self._starts_teleport(hand, context):
            self._aim_arc(hand, context, 0.0)
        return []

    def _begin_grab(self, hand: HandInput, hit: Hit, context: HandContext) -> list[Intent]:
        if hit.body is not None and (reason := context.scene.refusal(hit.body)):
            return [] if reason == PICKING_IS_OFF else [Refused(reason)]
        body, pose = (WORLD, Pose()) if hit.body is None else (hit.body, context.scene.body_pose(hit.body))
        holder = context.rig.pose((hand.grip if self.is_near else hand.aim).pose)
        self.grab = Grab.begin(body, pose, hit.point, holder, far=not self.is_near)
        self.grab.dragged = hit.dragged
        self._hover.clear()
        return self._pulse(0.5, 0.03)

    def _end_quick_pinch(self, hand: HandInput, time: float) -> list[Intent]:
        if self._pinched is None or hand.grab.down:
            return []
        (since, hit), self._pinched = self._pinched, None
        return [Select(hit)] if time - since < _QUICK_PINCH else []

    def _read_turn(self, hand: HandInput, context: HandContext) -> None:
        x, y = hand.stick
        if context.locomotion and not self._stick_is_spent and abs(x) > max(_STICK_PUSHED, abs(y)):
            self.turn, self._stick_is_spent = (-1 if x > 0 else 1), True
        elif self.grab and self.reel > _STICK_PUSHED:
            self._stick_is_spent = True  # Letting go while reeling out is not a teleport.

    def _update_arc(self, hand: HandInput, context: HandContext) -> None:
        assert self.arc
        push = math.hypot(*hand.stick)
        if not context.locomotion:
            self.arc = None
        elif hand.grab.down if hand.has_one_button else push > _STICK_CENTRED:
            # A stick on its way back to the centre points anywhere, so only the rim sets the facing.
            self._aim_arc(hand, context, stick_turn(hand.stick) if push > _STICK_RIM else self.arc.turn)
        else:
            self.released_arc, self.arc = self.arc, None

    def _aim_arc(self, hand: HandInput, context: HandContext, turn: float) -> None:
        aim = context.rig.pose(hand.aim.pose)
        self.arc = TeleportArc.aim(aim, context.head, context.rig, context.scene, context.held, turn)
        self._hover.clear()


def _is_floor(hit: Hit, context: HandContext) -> bool:
    floor = context.rig.position[2]
    return is_walkable(hit) and bool(hit.point[2] - floor < _FLOOR_BELOW * (context.head[2] - floor))
