"""Controllers, through OpenXR's actions."""

from __future__ import annotations

import ctypes
import math
from contextlib import suppress
from functools import partial
from typing import Any

import xr

from xrviewer.shared.geometry.spatial import Pose, Vector, vector
from xrviewer.shared.protocol.input import Controller, Pulse, Side

from .bindings import BINDINGS, GAZE, HAND, SIMPLE, hand_path
from .results import OptionalFeature, checked
from .runtime import HAND_INTERACTION, Runtime, pose_of

_KINDS = {
    "aim": xr.ActionType.POSE_INPUT,
    "grip": xr.ActionType.POSE_INPUT,
    "squeeze": xr.ActionType.FLOAT_INPUT,
    "trigger": xr.ActionType.FLOAT_INPUT,
    "stick": xr.ActionType.VECTOR2F_INPUT,
    "pad": xr.ActionType.VECTOR2F_INPUT,
    "pad_click": xr.ActionType.BOOLEAN_INPUT,
    "primary": xr.ActionType.BOOLEAN_INPUT,
    "menu": xr.ActionType.BOOLEAN_INPUT,
    "haptic": xr.ActionType.VIBRATION_OUTPUT,
}
_READERS = {
    xr.ActionType.FLOAT_INPUT: xr.get_action_state_float,
    xr.ActionType.VECTOR2F_INPUT: xr.get_action_state_vector2f,
    xr.ActionType.BOOLEAN_INPUT: xr.get_action_state_boolean,
}
VALID = int(xr.SpaceLocationFlags.POSITION_VALID_BIT | xr.SpaceLocationFlags.ORIENTATION_VALID_BIT)
_MEASURED = int(xr.SpaceVelocityFlags.LINEAR_VALID_BIT | xr.SpaceVelocityFlags.ANGULAR_VALID_BIT)
_PAD_CENTRE = 0.4


class Controllers:
    """Both hands' controllers: their poses, buttons and haptics."""

    def __init__(self, runtime: Runtime) -> None:
        instance, session = runtime.instance, runtime.session
        self._instance, self._session = instance, session
        self._path = partial(xr.string_to_path, instance)
        self._hands = [self._path(hand_path(side)) for side in Side]
        action_set = xr.create_action_set(instance, xr.ActionSetCreateInfo("viewer", "Viewer"))
        self._actions = {}
        for name, kind in _KINDS.items():
            title = name.replace("_", " ").title()
            info = xr.ActionCreateInfo(name, kind, subaction_paths=self._hands, localized_action_name=title)
            self._actions[name] = xr.create_action(action_set, info)
        profiles = (each for each in BINDINGS if _short(each) != HAND or HAND_INTERACTION in runtime.extensions)
        self.accepted_profiles = [_short(each) for each in profiles if self._suggest(each, BINDINGS[each])]
        self._actions["gaze"] = xr.create_action(
            action_set, xr.ActionCreateInfo("gaze", xr.ActionType.POSE_INPUT, localized_action_name="Gaze")
        )
        self.tracks_eyes = runtime.tracks_eyes and self._suggest(*GAZE)
        xr.attach_session_action_sets(session, xr.SessionActionSetsAttachInfo(action_sets=[action_set]))
        self._gaze = xr.create_action_space(session, xr.ActionSpaceCreateInfo(self._actions.pop("gaze")))
        self._spaces, self._queries = [], []
        for hand in self._hands:
            poses = (xr.ActionSpaceCreateInfo(self._actions[name], hand) for name in ("aim", "grip"))
            self._spaces.append([xr.create_action_space(session, info) for info in poses])
            self._queries.append({name: xr.ActionStateGetInfo(action, hand) for name, action in self._actions.items()})
        self._sync = xr.ActionsSyncInfo(active_action_sets=[xr.ActiveActionSet(action_set)])
        self._haptics = OptionalFeature("haptics")
        self.profiles: list[str | None] = [None, None]
        """Each side's current interaction profile, such as "valve/index_controller"."""

    def is_simple(self, side: Side) -> bool:
        """Whether a side has one button: the simple controller, or a bare hand that the runtime passes off as one."""
        return self.profiles[side] in (SIMPLE, HAND)

    def sync(self) -> None:
        """Update the actions' states. Call it once on each frame, before `read`."""
        with suppress(xr.SessionNotFocused):
            xr.sync_actions(self._session, self._sync)

    def notice_profiles(self) -> None:
        """Read each side's interaction profile again, after the runtime has said that one changed."""
        paths = (xr.get_current_interaction_profile(self._session, hand).interaction_profile for hand in self._hands)
        self.profiles = [_short(xr.path_to_string(self._instance, path)) if path else None for path in paths]

    def read(self, side: Side, space: Any, time: int) -> Controller | None:
        """One side's controller in `space` at `time` [ns], or None if it is not tracked."""
        moving, (aim_space, grip_space) = xr.SpaceVelocity(), self._spaces[side]
        aim, grip = locate(aim_space, space, time), locate(grip_space, space, time, moving)
        if aim is None or grip is None:
            return None
        state = {
            name: _READERS[kind](self._session, self._queries[side][name]).current_state
            for name, kind in _KINDS.items()
            if kind in _READERS
        }
        stick = None if self.is_simple(side) else (state["stick"].x, state["stick"].y)
        primary = bool(state["primary"])
        if state["pad_click"]:  # A trackpad's rim is the stick, and its centre is the primary button.
            pad = (state["pad"].x, state["pad"].y)
            stick, primary = ((0.0, 0.0), True) if math.hypot(*pad) < _PAD_CENTRE else (pad, False)
        velocity = spin = None
        if int(moving.velocity_flags) & _MEASURED == _MEASURED:
            velocity, spin = (vector(v.x, v.y, v.z) for v in (moving.linear_velocity, moving.angular_velocity))
        squeeze, trigger, menu = state["squeeze"], state["trigger"], bool(state["menu"])
        return Controller(aim, grip, velocity, spin, squeeze, trigger, stick, primary, menu)

    def gaze(self, space: Any, time: int) -> Vector | None:
        """The direction in which the eyes look in `space` at `time` [ns], or None if they are not tracked."""
        return pose.forward if self.tracks_eyes and (pose := locate(self._gaze, space, time)) else None

    def pulse(self, pulse: Pulse) -> None:
        """Vibrate a controller, unless the runtime has refused haptics."""
        if self._haptics.is_dropped:
            return
        vibration = xr.HapticVibration(int(pulse.seconds * 1e9), xr.FREQUENCY_UNSPECIFIED, pulse.strength)
        where = xr.HapticActionInfo(self._actions["haptic"], self._hands[pulse.side])
        with self._haptics.attempt(), suppress(xr.SessionNotFocused):
            xr.apply_haptic_feedback(self._session, where, vibration)

    def _suggest(self, profile: str, sources: list[tuple[str, str]]) -> bool:
        feature, path = OptionalFeature(f"the bindings for {_short(profile)}"), self._path
        with feature.attempt():
            bindings = [xr.ActionSuggestedBinding(self._actions[name], path(to)) for name, to in sources]
            suggestion = xr.InteractionProfileSuggestedBinding(path(profile), suggested_bindings=bindings)
            xr.suggest_interaction_profile_bindings(self._instance, suggestion)
        return not feature.is_dropped


def _short(profile: str) -> str:
    return profile.removeprefix("/interaction_profiles/")


def locate(space: Any, base: Any, time: int, velocity: Any = None) -> Pose | None:
    """The pose of `space` in `base` at `time` [ns], or None if it is unknown. It fills in any `velocity`."""
    location = xr.SpaceLocation(next=velocity)
    checked(xr.raw_functions.xrLocateSpace(space, base, time, ctypes.byref(location)))
    return pose_of(location.pose) if int(location.location_flags) & VALID == VALID else None
