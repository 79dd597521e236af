"""The Controls page."""

from __future__ import annotations

from xrviewer.display.panels.ui import Ui

_IN_THE_HEADSET = {
    "Controllers": {
        "Grab": "squeeze; the stick reels in and out",
        "Select, flick": "trigger; A or X",
        "Teleport, turn": "stick forward and let go; stick sideways",
        "Move the world": "squeeze both on nothing",
        "Time": "trigger with the stick, or with A or X",
        "This panel": "B or Y; squeeze to move it",
    },
    "Hands": {
        "Grab, select": "pinch; a quick pinch",
        "Teleport": "pinch at the floor and let go",
        "This panel": "touch your wrist's button",
    },
    "With a review tool": {"Use it": "squeeze, trigger or pinch", "Grab again": "A or X; the Review tab"},
    "While teleoperating": {
        "Move the link": "squeeze, or curl the last three fingers",
        "Gripper": "trigger, or pinch",
        "Start, keep": "A or X",
        "Discard": "B or Y",
    },
}
_AT_THE_DESKTOP = {
    "Mouse": {"Grab": "drag; the wheel reels", "Select": "click", "Look": "right drag", "Scale the world": "wheel"},
    "Keys": {
        "Walk": "W A S D; Q and E for height",
        "Teleport": "hold T, aim, let go",
        "Turn": "Z, X",
        "Flick": "F",
        "Pause, step": "Space; comma, full stop",
        "Reset, recentre": "R, H",
        "Partitions": "[ and ]; O for the overview",
        "Among them": "L to walk; G goes to the worst",
        "View": "1 to 5",
        "Panels": "Tab here, M in the headset",
        "Review tools": "V for the next; Esc to grab",
        "Undo, redo": "Ctrl+Z, Ctrl+Y",
        "Screenshot": "P",
        "Save a video": "C, of the last 30 s",
    },
    "Teleoperating with the mouse": {
        "Move the link": "drag; the wheel pushes",
        "Turn it": "the same, with Shift",
        "Gripper": "F",
        "Episodes": "Enter starts and keeps; Backspace discards",
    },
}


class ControlsPage:
    """The page that lists what each button, gesture and key does."""

    def draw(self, ui: Ui) -> None:
        """Draw the list of controls. The mouse and keys are listed only in the mirror."""
        for heading, controls in ((_AT_THE_DESKTOP if ui.has_keyboard else {}) | _IN_THE_HEADSET).items():
            ui.heading(heading)
            for action, how in controls.items():
                ui.fact(action, how, share=0.36 if ui.has_keyboard else 0.28)
