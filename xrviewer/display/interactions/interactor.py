"""Turns each input sample into a new rig, holds and intents."""

from __future__ import annotations

import math

from msgspec.structs import replace

from xrviewer.shared.geometry.spatial import ZERO, Pose, Vector, length, vector
from xrviewer.shared.protocol.input import Button, Controller, Drag, Hold, InputSample, Side, TrackedHand
from xrviewer.shared.protocol.rig import Rig, heading
from xrviewer.shared.protocol.scene import Mobility

from .comfort import Comfort
from .grab import Grab, align_grabs
from .hand_control import HandContext, HandControl
from .hands import HandReader
from .intents import Carry, Intent, Landed, PressEpisode
from .panel_quad import WRIST_BUTTON_RADIUS, PanelQuad, wrist_button
from .queries import SceneQueries
from .teleop import Teleop, fingertips, follow_fist
from .time_slices import TimeSlice
from .world_grip import SCALES, WorldGrip

STANDING_EYE_HEIGHT = 1.6
FADE_SECONDS = 0.18
DESKTOP = Rig()
_SEARCHERS = {TimeSlice.LEFT_SEARCH: Side.LEFT, TimeSlice.RIGHT_SEARCH: Side.RIGHT}


class Interactor:
    """The state of the user's head, hands, rig and panel, which each input sample advances."""

    def __init__(self, scene: SceneQueries, comfort: Comfort) -> None:
        self.scene = scene
        self.comfort = comfort
        self.rig = Rig()
        self.head = Pose(vector(0, STANDING_EYE_HEIGHT, 0))
        """The last valid pose of the head, in tracking space."""
        self.hands = tuple(HandControl(side) for side in Side)
        self.mouse = HandControl(None)
        """The mirror's mouse. Its input is given in `DESKTOP`'s tracking space, which stays put."""
        self.panel_quad: PanelQuad | None = None
        self.time = 0.0
        self.is_in_episode = False
        """Whether an episode is under way, which the menu button of a hand that teleoperates then discards."""
        self.time_slice = TimeSlice.LABELS
        self._free_fist = Button()
        self._readers = tuple(HandReader(side) for side in Side)
        self._mouse_reader = HandReader(Side.RIGHT)
        self._world_grip: WorldGrip | None = None
        self._wrist = Button()
        self._jumped = -math.inf
        self._intents: list[Intent] = []

    @property
    def world_head(self) -> Pose:
        """The head's pose in the world."""
        return self.rig.pose(self.head)

    @property
    def holds(self) -> list[Hold | None]:
        """What the left hand, the right hand and the mouse are holding."""
        doings = (control.teleop or control.grab for control in (*self.hands, self.mouse))
        return [doing.hold if doing else None for doing in doings]

    @property
    def drags(self) -> tuple[Drag, ...]:
        """What the hands and the mouse are dragging of a script's."""
        return tuple(filter(None, (control.grab.drag for control in (*self.hands, self.mouse) if control.grab)))

    @property
    def fade(self) -> float:
        """How dark the view is after a teleport, from 1 down to 0."""
        return max(1 - (self.time - self._jumped) / FADE_SECONDS, 0.0) if self.comfort.fade else 0.0

    def update(self, sample: InputSample, mouse: Controller | None = None) -> list[Intent]:
        """Advance by one input sample, and return what the hands ask for."""
        dt, self.time = min(max(sample.time - self.time, 1e-3), 0.1), sample.time
        if sample.head and sample.head.is_valid:
            self.head = sample.head
        shared = self._shares_a_body()
        held = {control.grab.body for control in self.hands if control.grab}
        self.time_slice = self.time_slice.next
        head, locomotion = self.rig.point(self.head.position), self.comfort.locomotion
        turn = _SEARCHERS.get(self.time_slice)
        context = HandContext(
            self.time, head, self.rig, self.scene, self.panel_quad, held, locomotion, turn, self._has_free_fist()
        )
        for control, reader, device in zip(self.hands, self._readers, sample.devices, strict=True):
            hand = reader.update(device, self.head, self.time)
            self._intents += control.update(hand if sample.focused else None, context)
        self._update_grabs(dt, was_shared=shared)
        self._follow_mouse(mouse, dt)
        self._update_panel()
        self._update_locomotion()
        intents, self._intents = self._intents, []
        return intents

    def cancel(self) -> None:
        """Drop every grab, teleport and gesture that is in progress."""
        for control in (*self.hands, self.mouse):
            control.cancel()
        self._world_grip = None

    def let_go(self, serial: int | None = None) -> None:
        """End the grab with this serial number or, with None, all of them."""
        for control in (*self.hands, self.mouse):
            if control.grab and serial in (None, control.grab.serial):
                control.grab = None
            if control.teleop and serial in (None, control.teleop.serial):
                control.teleop.disengage()

    def teleoperate(self, side: Side, body: int | None, scale: float = 1.0) -> None:
        """Make a hand teleoperate a body, in place of any other hand, or with None make it an ordinary hand again."""
        for control in self.hands:
            if control.side is side or (control.teleop and control.teleop.body == body):
                control.cancel()
                control.teleop = None
        if body is not None:
            self.hands[side].teleop = Teleop(side, body, scale, self.scene.body_pose(body))

    def toggle_panel(self) -> None:
        """Open the panel in front of the head, or close it."""
        self.panel_quad = None if self.panel_quad else PanelQuad.in_front_of(self.head)

    def snap_turn(self, direction: int) -> None:
        """Turn the user left (1) or right (-1) about their head."""
        self._jump(self.rig.turned(direction * math.radians(self.comfort.turn_degrees), self.head.position))

    def zoom(self, factor: float) -> None:
        """Scale the world by `factor` about the ground under the head."""
        ground = self.world_head.position * (1, 1, 0) + self.rig.position * (0, 0, 1)
        scale = min(max(self.rig.scale / factor, SCALES[0]), SCALES[1])
        self.rig = replace(self.rig, scale=scale).standing_on(ground, self.head.position)

    @property
    def ray_lengths(self) -> tuple[float, float]:
        """How far each hand's ray reaches to what it points at, or 0 if it shows none [m]."""
        return self.hands[Side.LEFT].ray_length, self.hands[Side.RIGHT].ray_length

    def stand(self, ground: Vector, yaw: float, scale: float) -> None:
        """Put the head over `ground` [m], looking along the heading `yaw` [rad]."""
        self.cancel()
        self.rig = replace(self.rig, yaw=self.rig.yaw + yaw - heading(self.world_head), scale=scale)
        self.rig = self.rig.standing_on(ground, self.head.position)
        self.fit_height()

    def fit_height(self) -> None:
        """Raise a seated user's eyes to standing height."""
        self.rig = replace(self.rig, lift=STANDING_EYE_HEIGHT - self.head.position[1] if self.comfort.seated else 0.0)

    def _has_free_fist(self) -> bool:
        before, self._free_fist = self._free_fist, Button()
        for side, control, other in zip(Side, self.hands, reversed(self.hands), strict=True):
            if other.teleop and not control.teleop and control.hand and isinstance(control.hand.device, TrackedHand):
                self._free_fist = follow_fist(before, fingertips(control.hand.device, side))
        return self._free_fist.down

    def _shares_a_body(self) -> bool:
        left, right = (control.grab for control in self.hands)
        return bool(left and right and left.body == right.body and self._is_free(left))

    def _is_free(self, grab: Grab) -> bool:
        return not grab.dragged and self.scene.mobility(grab.body) is Mobility.FREE

    def _update_grabs(self, dt: float, *, was_shared: bool) -> None:
        shared = self._shares_a_body()
        for control in self.hands:
            if control.grab:
                hand = control.holding_motion(self.rig)
                if was_shared and not shared:
                    control.grab.regrip(hand.pose)
                control.grab.follow(hand, control.reel, dt, self.rig.scale)
        if shared:
            align_grabs(*(control.grab for control in self.hands if control.grab))

    def _follow_mouse(self, mouse: Controller | None, dt: float) -> None:
        context = HandContext(self.time, ZERO, DESKTOP, self.scene, None, (), locomotion=False)
        self._intents += self.mouse.update(self._mouse_reader.update(mouse, self.head, self.time), context)
        if self.mouse.grab:
            self.mouse.grab.follow(self.mouse.holding_motion(DESKTOP), self.mouse.reel, dt)

    def _update_panel(self) -> None:
        button, finger = wrist_button(self.hands[self.comfort.off_hand].hand), self.hands[self.comfort.main_hand].hand
        gap = length(finger.fingertip - button) if finger and finger.is_bare and button is not None else math.inf
        self._wrist = self._wrist.follow(-gap, on=-WRIST_BUTTON_RADIUS - 0.008, off=-3 * WRIST_BUTTON_RADIUS)
        menus = [control for control in self.hands if control.hand and control.hand.menu.pressed]
        if self.is_in_episode and any(control.teleop for control in menus):
            self._intents.append(PressEpisode(discards=True))
        elif self._wrist.pressed or menus:
            self.toggle_panel()
        for control in self.hands:
            if self.panel_quad and control.hand and control.touch.carried_at is not None:
                self.panel_quad = PanelQuad.at(control.hand.aim.pose.apply(control.touch.carried_at), self.head)

    def _update_locomotion(self) -> None:
        grips = [control.hand.grip.pose.position for control in self.hands if control.hand and control.grips_nothing]
        if len(grips) == 2 and self.comfort.locomotion:
            self._world_grip = self._world_grip or WorldGrip(self.rig, *grips)
            self.rig = self._world_grip.follow(*grips)
            return
        self._world_grip = None
        for control in self.hands:
            arc = control.released_arc
            if arc and (ground := arc.landing(self.world_head.position, self.rig)) is not None:
                self._jump(self.rig.turned(arc.turn, self.head.position).standing_on(ground, self.head.position))
                self._jumped = self.time
                self._intents.append(Landed(ground))
                return
            if control.turn:
                self.snap_turn(control.turn)
                return

    def _jump(self, rig: Rig) -> None:
        """Move the rig at once. Free bodies come along, and anchored ones are let go."""
        jump = rig.pose(Pose(ZERO)) @ self.rig.pose(Pose(ZERO)).inverse()
        self.rig = rig
        for control in self.hands:
            control.arc = None
            if control.grab and not self._is_free(control.grab):
                control.grab = None
        grabs = [control.grab for control in self.hands if control.grab]
        for grab in grabs:
            grab.target = grab.target.transformed(jump)
        self._intents += [Carry(body, jump) for body in {grab.body for grab in grabs}]
