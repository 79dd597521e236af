"""Which input of each controller drives each action."""

from xrviewer.shared.protocol.input import Side

_POSES = {"aim": "input/aim/pose", "grip": "input/grip/pose", "haptic": "output/haptic"}
_STICK = _POSES | {"trigger": "input/trigger/value", "stick": "input/thumbstick"}

SIMPLE = "khr/simple_controller"
HAND = "ext/hand_interaction_ext"
"""A bare hand whose pinch the runtime recognises, which serves where it offers no joints."""
_PROFILES = {
    "oculus/touch_controller": _STICK
    | {"squeeze": "input/squeeze/value", "primary": "input/{a}/click", "menu": "input/{b}/click"},
    "valve/index_controller": _STICK
    | {"squeeze": "input/squeeze/value", "primary": "input/a/click", "menu": "input/b/click"},
    "microsoft/motion_controller": _STICK
    | {"squeeze": "input/squeeze/click", "primary": "input/trackpad/click", "menu": "input/menu/click"},
    "htc/vive_controller": _POSES
    | {
        "trigger": "input/trigger/value",
        "squeeze": "input/squeeze/click",
        "pad": "input/trackpad",
        "pad_click": "input/trackpad/click",
        "menu": "input/menu/click",
    },
    SIMPLE: _POSES | {"trigger": "input/select/click", "squeeze": "input/select/click", "menu": "input/menu/click"},
    HAND: {"aim": "input/aim/pose", "grip": "input/pinch_ext/pose"}
    | dict.fromkeys(("trigger", "squeeze"), "input/pinch_ext/value"),
}
_FACE_BUTTONS = {Side.LEFT: {"a": "x", "b": "y"}, Side.RIGHT: {"a": "a", "b": "b"}}


def hand_path(side: Side) -> str:
    return f"/user/hand/{side.name.lower()}"


BINDINGS = {
    f"/interaction_profiles/{profile}": [
        (action, f"{hand_path(side)}/{source.format(**_FACE_BUTTONS[side])}")
        for action, source in sources.items()
        for side in Side
    ]
    for profile, sources in _PROFILES.items()
}
"""For each interaction profile, pairs of an action's name and an input's path."""
GAZE = "/interaction_profiles/ext/eye_gaze_interaction", [("gaze", "/user/eyes_ext/input/gaze_ext/pose")]
