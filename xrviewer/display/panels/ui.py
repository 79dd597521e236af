"""The widgets that pages are made of."""

from __future__ import annotations

import weakref
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np
from imgui_bundle import imgui
from imgui_bundle.python_backends.opengl_backend_programmable import ProgrammablePipelineRenderer
from OpenGL import GL

from xrviewer.display.graphics.target import Target
from xrviewer.display.renderers.lettering import font_paths, printable
from xrviewer.shared.geometry.spatial import Array

from . import theme

_CJK_SCALE = 1.25  # Dear ImGui sizes a font by its line height, and this one's lines are tall.
_KEY_ROWS = ("1234567890", "qwertyuiop", "asdfghjkl_", "zxcvbnm/.-")
_FLAGS = imgui.WindowFlags_.no_decoration | imgui.WindowFlags_.no_move | imgui.WindowFlags_.no_scroll_with_mouse
_SLIDER_FLAGS = imgui.SliderFlags_.no_round_to_format | imgui.SliderFlags_.no_input
_SLIDER_PARTS = (
    imgui.Col_.frame_bg,
    imgui.Col_.frame_bg_hovered,
    imgui.Col_.frame_bg_active,
    imgui.Col_.slider_grab,
    imgui.Col_.slider_grab_active,
)


class Modal(Protocol):
    """A question that takes the whole panel until it is answered."""

    def draw(self, ui: Ui) -> None:
        """Draw the question, and clear `Ui.prompt` once it is answered."""


class Ui:
    """One Dear ImGui context and its widgets. Sizes are in ems, to suit both the headset and the mirror."""

    def __init__(self, em: float, *, has_keyboard: bool) -> None:
        self.em = em
        self.has_keyboard = has_keyboard
        self.places: dict[str, tuple[float, float, float, float]] = {}
        """Where each widget was last drawn, by its label: left, top, right and bottom [px]."""
        self.prompt: Modal | None = None
        """What is drawn in place of the pages, until it ends itself."""
        self._context = imgui.create_context()
        weakref.finalize(self, imgui.destroy_context, self._context).atexit = False
        self._backend: ProgrammablePipelineRenderer | None = None
        self._typing_in: str | None = None
        self._typed = ""
        self._image: Array | None = None  # One that has yet to be uploaded.
        self._image_texture = 0
        io = self.io
        io.set_ini_filename("")
        io.backend_flags |= imgui.BackendFlags_.renderer_has_textures
        for number, path in enumerate(font_paths()):
            config = imgui.ImFontConfig()
            config.merge_mode = number > 0  # A later font supplies the letters that the first lacks.
            config.extra_size_scale = _CJK_SCALE if number else 1.0
            io.fonts.add_font_from_file_ttf(str(path), em, config)
        theme.apply(imgui.get_style(), em)

    @property
    def io(self) -> imgui.IO:
        """The context's input and output. Reading it makes the context current."""
        imgui.set_current_context(self._context)
        return imgui.get_io()

    @property
    def is_wide(self) -> bool:
        """Whether the present window has room for two columns, as the headset's has."""
        return imgui.get_window_width() > 28 * self.em

    def set_em(self, em: float) -> None:
        """Change the size of the text, and of all that is measured by it [px]. Call it between frames."""
        if em != self.em:
            self.em = em
            imgui.set_current_context(self._context)
            theme.apply(imgui.get_style(), em)

    @contextmanager
    def frame(self, screen: tuple[int, int], width: float, dt: float) -> Iterator[None]:
        """Run one Dear ImGui frame, in a window of the given width down the left of the screen [px]."""
        io = self.io
        io.display_size, io.delta_time = imgui.ImVec2(*screen), max(dt, 1e-4)
        self.places = {}
        imgui.new_frame()
        imgui.set_next_window_pos((0, 0))
        imgui.set_next_window_size((width, screen[1]))
        imgui.begin("xrviewer", flags=_FLAGS)
        yield
        imgui.end()
        imgui.render()

    def render(self, target: Target) -> None:
        """Draw the last frame into a target with OpenGL."""
        imgui.set_current_context(self._context)
        self._backend = self._backend or ProgrammablePipelineRenderer()
        self._upload_image()
        target.bind()
        for switch in (GL.GL_FRAMEBUFFER_SRGB, GL.GL_CLIP_DISTANCE0):  # The back end sees to the rest.
            GL.glDisable(switch)
        self._backend.render(imgui.get_draw_data())
        GL.glBindVertexArray(0)

    @contextmanager
    def scrolling(self, name: str, height: float = 0.0) -> Iterator[None]:
        """Put the enclosed widgets in a scrolling region. A height of 0 takes the rest of the window."""
        imgui.begin_child(name, (0, height))
        yield
        imgui.end_child()

    @contextmanager
    def unless(self, reason: str | None) -> Iterator[None]:
        """Disable the enclosed widgets if there is a reason to, and show the reason under them."""
        imgui.begin_disabled(reason is not None)
        yield
        imgui.end_disabled()
        if reason:
            self.text(reason, theme.DIM)

    def rows(self, count: int, reveal: int | None = None) -> Iterator[int]:
        """Yield the indices of a list's visible rows, so that a long list is cheap. It scrolls to row `reveal`."""
        height = imgui.get_frame_height()
        if reveal is not None and not 0 <= reveal * height - imgui.get_scroll_y() <= imgui.get_window_height() - height:
            imgui.set_scroll_y(reveal * height - imgui.get_window_height() / 2)
        imgui.push_style_var(imgui.StyleVar_.item_spacing, (0.1 * self.em, 0))
        clipper = imgui.ListClipper()
        clipper.begin(count, height)
        while clipper.step():
            yield from range(clipper.display_start, clipper.display_end)
        imgui.pop_style_var()

    def text(self, text: str, colour: theme.Colour = theme.TEXT) -> None:
        """Draw wrapped text exactly as it is given."""
        imgui.push_style_color(imgui.Col_.text, colour)
        imgui.push_text_wrap_pos(0)
        imgui.text_unformatted(printable(text))
        imgui.pop_text_wrap_pos()
        imgui.pop_style_color()

    def heading(self, text: str) -> None:
        """Draw a section's heading."""
        imgui.push_style_color(imgui.Col_.text, theme.DIM)
        imgui.separator_text(_literal(text))
        imgui.pop_style_color()

    def fact(self, name: str, value: str, share: float = 0.36) -> None:
        """Draw a dim name with its value beside it, or under it if the name is long."""
        column = share * imgui.get_window_width()
        self.text(name, theme.DIM)
        if imgui.calc_text_size(name).x < column - 0.3 * self.em:
            imgui.same_line(column)
        self.text(value)

    def button(self, label: str, *, lit: bool = False, enabled: bool = True, width: float = 0.0) -> bool:
        """Draw a button, and return whether it was pressed."""
        imgui.begin_disabled(not enabled)
        imgui.push_style_color(imgui.Col_.button, theme.ACCENT if lit else theme.RAISED)
        imgui.push_style_color(imgui.Col_.button_hovered, theme.ACCENT_HOVERED if lit else theme.HOVERED)
        pressed = imgui.button(label, (width, 0))
        imgui.pop_style_color(2)
        imgui.end_disabled()
        return self._placed(label, pressed)

    def buttons(
        self, *labels: str, lit: str | None = None, disabled: Container[str] = (), columns: int = 0
    ) -> str | None:
        """Draw a grid of buttons that fills the width, and return the label of the one that was pressed."""
        columns = columns or len(labels)
        width = (imgui.get_content_region_avail().x - (columns - 1) * imgui.get_style().item_spacing.x) / columns
        pressed = None
        for number, label in enumerate(labels):
            if number % columns:
                imgui.same_line()
            if self.button(label, lit=label == lit, enabled=label not in disabled, width=width):
                pressed = label
        return pressed

    def tabs(self, labels: Sequence[str], chosen: str) -> str:
        """Draw buttons that are as wide as their labels need, in as few rows as hold them. Returns the chosen one."""
        room, gap = imgui.get_content_region_avail().x, imgui.get_style().item_spacing.x
        needs = np.array([imgui.calc_text_size(label).x + 0.8 * self.em + gap for label in labels])
        splits = (np.array_split(np.arange(len(labels)), count) for count in range(1, len(labels) + 1))
        rows = next(
            (rows for rows in splits if max(needs[row].sum() for row in rows) <= room + gap), [np.arange(len(labels))]
        )
        pressed = chosen
        for row in rows:
            for number in row.tolist():
                if number != row[0]:
                    imgui.same_line()
                width = needs[number] - gap + (room + gap - needs[row].sum()) / len(row)
                pressed = (
                    labels[number]
                    if self.button(labels[number], lit=labels[number] == chosen, width=width)
                    else pressed
                )
        return pressed

    def item(self, text: str, key: object, *, selected: bool = False) -> bool:
        """Draw a row of a list, and return whether it was clicked."""
        pressed, _ = imgui.selectable(
            f" {_literal(printable(text))}##{key}", selected, size=(0, imgui.get_frame_height())
        )
        return self._placed(text, pressed)

    def checkbox(self, label: str, value: bool) -> bool:
        """Draw a checkbox, and return whether it was clicked."""
        return self._placed(label, imgui.checkbox(label, value)[0])

    def slider(
        self, label: str, value: float, low: float, high: float, text: str, *, logarithmic: bool = False
    ) -> float | None:
        """Draw a slider that shows `text`, and return its new value while it is being dragged."""
        self.label(label)
        self._filled_bar(_share(value, low, high, logarithmic=logarithmic), text)
        # Dear ImGui's own handle would cover the text, so the bar behind stands for it. Unseen, it widens both ends.
        for part in _SLIDER_PARTS:
            imgui.push_style_color(part, (0, 0, 0, 0))
        flags = _SLIDER_FLAGS | imgui.SliderFlags_.logarithmic * logarithmic
        changed, value = imgui.slider_float(f"##{label}", value, low, high, "", flags)
        imgui.pop_style_color(len(_SLIDER_PARTS))
        return value if self._placed(label, changed) else None

    def choice(self, label: str, choices: Sequence[str], chosen: str) -> int | None:
        """Draw a drop-down list, and return the index of the choice that was just picked."""
        self.label(label)
        picked = None
        if self._placed(label, imgui.begin_combo(f"##{label}", _literal(chosen))):
            for number, choice in enumerate(choices):
                picked = number if self.item(choice, number, selected=choice == chosen) else picked
            imgui.end_combo()
        return picked

    def plot(self, label: str, values: Any, text: str) -> None:
        """Draw a line plot of `values`, with `text` over it."""
        self.label(label)
        values = np.nan_to_num(np.array(values, np.float32), posinf=0, neginf=0)
        bottom = float(values.min(initial=0))
        top = bottom + 2.2 * (float(values.max(initial=1e-3)) - bottom)  # The line keeps below the text.
        imgui.plot_lines(f"##{label}", values, 0, text, bottom, top, (-1, 2 * self.em))

    def image(self, pixels: Array, share: float = 0.6) -> None:
        """Draw a page's one image, RGBA uint8 with its top row first, as large as fits in a share of its height."""
        height, width = pixels.shape[:2]
        scale = min(imgui.get_content_region_avail().x / width, share * imgui.get_window_height() / height)
        size, self._image = (scale * width, scale * height), pixels
        imgui.image(imgui.ImTextureRef(self._image_texture), size) if self._image_texture else imgui.dummy(size)

    def field(self, name: str, text: str, width: float) -> str | None:
        """Draw a box for the desktop's keyboard, and return what was typed in it once the user leaves it."""
        imgui.set_next_item_width(width)
        typed = imgui.input_text(f"##{name}", text, imgui.InputTextFlags_.auto_select_all)[1]
        if imgui.is_item_edited():
            self._typed = typed
        return self._typed if self._placed(name, imgui.is_item_deactivated_after_edit()) else None

    def search(self, hint: str, text: str) -> str:
        """Draw a search box, and return its text. In the headset it brings up an on-screen keyboard."""
        if self.has_keyboard:
            imgui.set_next_item_width(-1)
            text = imgui.input_text_with_hint(f"##{hint}", hint, text)[1]
            self._placed(hint, False)
            return text
        is_typing = self._typing_in == hint
        if self.button(f"{_literal(text) or hint}###{hint}", lit=is_typing, width=-1):
            self._typing_in = None if is_typing else hint
        if is_typing:
            text += self.buttons(*"".join(_KEY_ROWS), columns=len(_KEY_ROWS[0])) or ""
            match self.buttons("Delete", "Clear", "Done"):
                case "Delete":
                    text = text[:-1]
                case "Clear":
                    text = ""
                case "Done":
                    self._typing_in = None
        return text

    def label(self, label: str) -> None:
        """Draw a label to the left of the next widget."""
        imgui.align_text_to_frame_padding()
        imgui.text_unformatted(label)
        imgui.same_line(max(0.36 * imgui.get_window_width(), imgui.get_item_rect_size().x + 0.5 * self.em))
        imgui.set_next_item_width(-1)

    def _filled_bar(self, share: float, text: str) -> None:
        """Draw a bar where the next widget will be, filled from the left, with text clear of the filling's edge."""
        low, drawing = imgui.get_cursor_screen_pos(), imgui.get_window_draw_list()
        rounding, padding = imgui.get_style().frame_rounding, imgui.get_style().frame_padding
        width, bottom = imgui.calc_item_width(), low.y + imgui.get_frame_height()
        is_hovered = imgui.is_mouse_hovering_rect(low, (low.x + width, bottom))
        colours = (theme.HOVERED, theme.ACCENT_HOVERED) if is_hovered else (theme.RAISED, theme.ACCENT)
        for colour, right in zip(colours, (width, max(share * width, rounding)), strict=True):
            drawing.add_rect_filled(low, (low.x + right, bottom), imgui.get_color_u32(imgui.ImVec4(*colour)), rounding)
        x = max(width - imgui.calc_text_size(text).x - padding.x, padding.x)
        x = padding.x if x - padding.x < share * width < width - padding.x / 2 else x
        drawing.add_text((low.x + x, low.y + padding.y), imgui.get_color_u32(imgui.Col_.text), text)

    def _upload_image(self) -> None:
        pixels, self._image = self._image, None
        if pixels is not None:
            self._image_texture = self._image_texture or int(GL.glGenTextures(1))
            GL.glActiveTexture(GL.GL_TEXTURE0)
            GL.glBindTexture(GL.GL_TEXTURE_2D, self._image_texture)
            GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
            for wrap in (GL.GL_TEXTURE_WRAP_S, GL.GL_TEXTURE_WRAP_T):
                GL.glTexParameteri(GL.GL_TEXTURE_2D, wrap, GL.GL_CLAMP_TO_EDGE)
            size = pixels.shape[1::-1]
            GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA8, *size, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels)

    def _placed(self, label: str, result: bool) -> bool:
        if imgui.is_item_visible():
            low, high = imgui.get_item_rect_min(), imgui.get_item_rect_max()
            self.places[label.rpartition("###")[2]] = (low.x, low.y, high.x, high.y)
        return result


def _share(value: float, low: float, high: float, *, logarithmic: bool) -> float:
    """How far a value is along a slider, from 0 to 1."""
    scaled = np.log(np.maximum([value, low, high], 1e-12)) if logarithmic else np.array([value, low, high])
    return float(np.nan_to_num((scaled[0] - scaled[1]) / ((scaled[2] - scaled[1]) or 1.0)).clip(0, 1))


def _literal(text: str) -> str:
    """Escape text for a label, in which Dear ImGui hides whatever follows ##."""
    return text.replace("##", "# #")
