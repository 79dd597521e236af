"""Typing text and numbers: with the desktop's keyboard, or with a simple one in the headset."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from imgui_bundle import imgui

from . import theme
from .ui import Ui

_LETTERS = ("1234567890", "qwertyuiop", "asdfghjkl?", "zxcvbnm,.-")
_DIGITS = ("789", "456", "123", "-0.")


@dataclass(eq=False)
class Prompt:
    """A question that takes the whole panel. `answer` is given the text, or None if it is cancelled."""

    title: str
    answer: Callable[[str | None], object]
    is_number: bool = False
    text: str = ""
    _is_shifted: bool = True

    def draw(self, ui: Ui) -> None:
        """Draw the question and the keys, and end the prompt once it is answered."""
        ui.text(self.title, theme.DIM)
        is_entered = self._type(ui) if ui.has_keyboard else self._press_keys(ui)
        pressed = ui.buttons("Cancel", "Done", lit="Done")
        if is_entered or pressed:
            ui.prompt = None
            self.answer(None if pressed == "Cancel" else self.text)

    def _type(self, ui: Ui) -> bool:
        if not (imgui.is_any_item_active() or imgui.is_any_mouse_down()):
            imgui.set_keyboard_focus_here()
        imgui.set_next_item_width(-1)
        is_entered, self.text = imgui.input_text("##prompt", self.text, imgui.InputTextFlags_.enter_returns_true)
        return is_entered

    def _press_keys(self, ui: Ui) -> bool:
        with ui.scrolling("typed", 3 * ui.em):
            ui.text(f"{self.text}_")
            imgui.set_scroll_here_y(1.0)
        rows = _DIGITS if self.is_number else _LETTERS
        keys = [f"{key.upper() if self._is_shifted else key}###{key}" for key in "".join(rows)]
        imgui.push_style_var(imgui.StyleVar_.frame_padding, (0, 0.6 * ui.em))
        if key := ui.buttons(*keys, columns=len(rows[0])):
            self.text, self._is_shifted = self.text + key[0], False
        match ui.buttons(*(() if self.is_number else ("Shift", "Space")), "Delete", lit="Shift" * self._is_shifted):
            case "Shift":
                self._is_shifted = not self._is_shifted
            case "Space":
                self.text += " "
            case "Delete":
                self.text = self.text[:-1]
        imgui.pop_style_var()
        return False


def numbers(ui: Ui, label: str, values: Sequence[float], form: str, change: Callable[[list[float]], object]) -> None:
    """Draw a row of numbers that can be typed over, each in the format `form`. `change` is given them all."""

    def take(index: int, text: str | None) -> None:
        try:
            if math.isfinite(value := float((text or "").replace(",", "."))):
                change([value if number == index else each for number, each in enumerate(values)])
        except ValueError:
            return

    ui.label(label)
    width = (imgui.get_content_region_avail().x - (len(values) - 1) * imgui.get_style().item_spacing.x) / len(values)
    for index, value in enumerate(values):
        name, text = f"{label} {'XYZ'[index]}" if len(values) > 1 else label, format(value, form)
        if index:
            imgui.same_line()
        if not ui.has_keyboard:
            if ui.button(f"{text}###{name}", width=width):
                ui.prompt = Prompt(f"{name} is {text}", partial(take, index), is_number=True)
        elif (typed := ui.field(name, text, width)) is not None:
            take(index, typed)
