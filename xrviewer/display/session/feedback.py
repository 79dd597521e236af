"""Shows the user their own hands, what they point at and what they are doing."""

from __future__ import annotations

import math

import numpy as np

from xrviewer.display.interactions.hand_control import HandControl
from xrviewer.display.interactions.hands import HandInput
from xrviewer.display.interactions.panel_quad import WRIST_BUTTON_RADIUS, wrist_button
from xrviewer.display.interactions.teleop import Teleop
from xrviewer.display.interactions.teleport import TeleportArc
from xrviewer.display.renderers.overlay import Label, Overlay, Rgba
from xrviewer.shared.geometry.spatial import Pose, Vector, Y, Z, cross, length, unit
from xrviewer.shared.protocol.input import Side
from xrviewer.shared.protocol.rig import along, heading

from .avatars import ACCENT, CIRCLE, add_hand, add_head, add_person, hands_of, nose
from .button_labels import ButtonLabels
from .handle_feedback import add_handles
from .legend import Legend
from .partition_labels import PartitionLabels
from .session import Session
from .teleop_feedback import TeleopGhosts, episode_counter

_REFUSED: Rgba = (1.0, 0.16, 0.1, 1.0)
_IDLE: Rgba = (0.95, 0.95, 0.95, 0.55)
_HOVER_GLOW: Rgba = (0.35, 0.75, 1.0, 0.55)
_HELD_GLOW: Rgba = (0.35, 0.75, 1.0, 0.2)
_SELECTED_GLOW: Rgba = (1.0, 0.6, 0.08, 0.5)

_TEXT_ANGLE = 0.04  # A line's height over its distance: letters about 1.9 degrees tall.
_READING_SECONDS = 0.15  # A number that changes faster cannot be read, and each new one has to be lettered.
_CHEVRON = np.array([[-0.45, 1.25], [0, 1.75], [0.45, 1.25]])


class HandFeedback:
    """The builder of each frame's overlay: hands, rays, highlights, gizmos, labels and the notification."""

    def __init__(self, session: Session) -> None:
        self._session, self._interactor = session, session.interactor
        self._partition_labels = PartitionLabels(session.interactor, is_scripted=session.is_scripted)
        self._legend = Legend()
        self._ghosts, self._text_direction = TeleopGhosts(), -Z
        self._button_labels = [ButtonLabels(session.interactor, side) for side in Side]
        self._forces: dict[Side | None, tuple[str, float]] = {}

    def overlay(self, *, in_headset: bool) -> Overlay:
        """Build the overlay for one picture. Only the headset's has the notification and the teleport fade."""
        session, overlay = self._session, Overlay()
        interactor, scene_view = session.interactor, session.scene_view
        if len(selected := session.selection.instances):
            overlay.highlights.append((selected, _SELECTED_GLOW))
        for control, force in zip((*interactor.hands, interactor.mouse), session.grip_forces, strict=True):
            self._highlight(overlay, control)
            if control.grab and not control.grab.dragged:
                self._spring(overlay, control, force)
            if control.teleop:
                self._teleop(overlay, control.teleop)
            if control.hand and control.side is not None:
                add_hand(overlay, control.hand, control.side, interactor.rig, session.controller_models[control.side])
                self._button_labels[control.side].add(overlay)
                self._pointer(overlay, control, control.hand)
        if (button := wrist_button(interactor.hands[interactor.comfort.off_hand].hand)) is not None:
            overlay.ball(interactor.rig.point(button), 0.7 * WRIST_BUTTON_RADIUS * interactor.rig.scale, ACCENT)
        targets = (control.grab or control.hover for control in (*interactor.hands, interactor.mouse))
        add_handles(overlay, scene_view.script_ui.handles, {target.dragged for target in targets if target})
        self._recorded_user(overlay)
        for person in session.others.people:
            if rig := session.others.rig_of(person):
                add_person(overlay, person, rig, interactor.world_head.position)
        overlay.see_through += session.gizmos.strokes(
            scene_view, session.selection.path, interactor.world_head.position
        )
        self._partition_labels.add(overlay, scene_view)
        self._legend.add(overlay, scene_view, interactor.world_head)
        if in_headset:
            overlay.fade = interactor.fade
            self._notification(overlay)
        return overlay

    def add_head(self, overlay: Overlay, seen_from: Vector) -> None:
        """Add the user's head to an overlay, unless the camera at `seen_from` is inside it."""
        add_head(overlay, self._interactor.head, self._interactor.rig, seen_from)

    def _recorded_user(self, overlay: Overlay) -> None:
        user, viewer = self._session.scene_view.replica.recorded_person, self._interactor.world_head.position
        if not (user and user.sample and user.rig and user.sample.head):
            return
        add_head(overlay, user.sample.head, user.rig, viewer)
        for side, hand in hands_of(user.sample):
            add_hand(overlay, hand, side, user.rig)
            if user.holds and (hold := user.holds[side]):
                target = hold.target.pose.position + self._session.scene_view.offset_of(hold.body)
                overlay.segments(user.rig.point(nose(hand)), target, 0.0015 * user.rig.scale, ACCENT)

    def _label(self, overlay: Overlay, text: str, position: Vector) -> None:
        height = _TEXT_ANGLE * length(position - self._interactor.world_head.position)
        overlay.labels.append(Label(text, position + 1.5 * height * Z, height))

    def _highlight(self, overlay: Overlay, control: HandControl) -> None:
        scene_view, target = self._session.scene_view, control.grab or control.hover
        if target and target.body is not None and not target.dragged and not scene_view.refusal(target.body):
            glow = _HELD_GLOW if control.grab else _HOVER_GLOW
            overlay.highlights.append((scene_view.replica.carried_by(target.body), glow))

    def _spring(self, overlay: Overlay, control: HandControl, force: float) -> None:
        assert control.grab
        scale, grab = self._interactor.rig.scale, control.grab
        anchor = self._session.scene_view.body_pose(grab.body).apply(grab.anchor)
        overlay.segments(anchor, grab.target.pose.position, 0.004 * scale, ACCENT, end_radius=0.002 * scale)
        now, (text, since) = self._interactor.time, self._forces.get(control.side, ("", -math.inf))
        if not 0 <= now - since < _READING_SECONDS:
            text, _ = self._forces[control.side] = f"{force:.1f} N" if force < 10 else f"{force:.0f} N", now
        self._label(overlay, text, anchor + 0.06 * scale * Z)

    def _teleop(self, overlay: Overlay, teleop: Teleop) -> None:
        scene_view, status = self._session.scene_view, self._session.client.status
        self._ghosts.add(overlay, scene_view, teleop)
        if not teleop.is_engaged:
            overlay.highlights.append((scene_view.replica.carried_by(teleop.body), _HELD_GLOW))
        is_first = teleop is next(control.teleop for control in self._interactor.hands if control.teleop)
        if is_first and not self._interactor.panel_quad and (status.episodes_kept or status.episode_time is not None):
            self._label(overlay, episode_counter(status), scene_view.body_pose(teleop.body).position + 0.12 * Z)

    def _pointer(self, overlay: Overlay, control: HandControl, hand: HandInput) -> None:
        interactor, scene_view = self._interactor, self._session.scene_view
        rig, aim = interactor.rig, interactor.rig.pose(hand.aim.pose)
        start = rig.point(nose(hand))
        if control.arc:
            self._arc(overlay, control.arc)
        elif control.grab:
            if control.grab.far:
                overlay.segments(start, control.grab.target.pose.position, 0.0015 * rig.scale, ACCENT)
        elif (point := control.touch.point) and interactor.panel_quad:
            spot = rig.point(interactor.panel_quad.position_of(point.u, point.v))
            overlay.ball(spot, 0.004 * rig.scale, ACCENT)
            if not point.poking:
                overlay.segments(start, spot, 0.0012 * rig.scale, _IDLE)
        elif control.teleop:
            return
        elif control.hover is None:
            end = aim.position + 0.8 * rig.scale * aim.forward
            overlay.segments(start, end, 0.0015 * rig.scale, _IDLE, end_radius=0.0)
        elif not control.is_near:
            hit, distance = control.hover, max(control.hover.distance, rig.scale)
            colour = ACCENT if hit.dragged or (hit.body is not None and not scene_view.refusal(hit.body)) else _IDLE
            overlay.segments(start, hit.point, 0.0012 * rig.scale, colour, end_radius=0.0008 * distance)
            overlay.ball(hit.point, 0.005 * distance, (*colour[:3], 1.0))

    def _arc(self, overlay: Overlay, arc: TeleportArc) -> None:
        interactor = self._interactor
        scale, colour = interactor.rig.scale, _REFUSED if arc.obstacle else ACCENT
        radii = np.linspace(0.003, 0.012, len(arc.points)) * scale
        overlay.segments(arc.points[:-1], arc.points[1:], radii[:-1], colour, end_radius=radii[1:])
        if arc.hit is None:
            return
        centre, normal = arc.hit.point + 0.01 * scale * arc.hit.normal, arc.hit.normal
        ahead = along(heading(interactor.world_head) + arc.turn)
        side = unit(cross(ahead if abs(ahead @ normal) < 0.9 else Z, normal))
        ahead = cross(normal, side)
        radius = (0.1 if arc.obstacle else 0.25) * scale
        overlay.line(centre + radius * (np.cos(CIRCLE) * side + np.sin(CIRCLE) * ahead), 0.012 * scale, colour)
        if arc.obstacle:
            self._label(overlay, arc.obstacle, centre + radius * Z)
        else:
            overlay.line(centre + radius * _CHEVRON @ [side, ahead], 0.014 * scale, colour)

    def _notification(self, overlay: Overlay) -> None:
        """Add the notification below the line of sight. It trails the head, as text fixed to it is uncomfortable."""
        interactor, notifications = self._interactor, self._session.notifications
        # A review is often made while paused, and does not need telling so all the time.
        text = notifications.recent if interactor.mouse.has_tool else notifications.current
        wanted = Pose(orientation=interactor.head.orientation).apply(unit(-Z - 0.42 * Y))
        slack = max(length(wanted - self._text_direction) - 0.1, 0.0) if text else 2.0
        self._text_direction = unit(self._text_direction + min(slack, 1.0) * (wanted - self._text_direction))
        if text and not interactor.panel_quad:
            position = interactor.rig.point(interactor.head.position + 0.8 * self._text_direction)
            overlay.labels.append(Label(text, position, 0.8 * _TEXT_ANGLE * interactor.rig.scale))
