"""Colours, in sRGB, and spacing."""

from imgui_bundle import imgui

Colour = tuple[float, float, float, float]

BACKGROUND: Colour = (0.094, 0.106, 0.133, 1.0)
RAISED: Colour = (0.18, 0.2, 0.245, 1.0)
HOVERED: Colour = (0.26, 0.34, 0.45, 1.0)
ACCENT: Colour = (0.11, 0.45, 0.8, 1.0)
ACCENT_HOVERED: Colour = (0.2, 0.54, 0.9, 1.0)
BRIGHT: Colour = (0.36, 0.72, 1.0, 1.0)
TEXT: Colour = (0.93, 0.945, 0.965, 1.0)
DIM: Colour = (0.62, 0.66, 0.73, 1.0)
GOOD: Colour = (0.38, 0.84, 0.56, 1.0)
WAITING: Colour = (0.98, 0.76, 0.3, 1.0)
BAD: Colour = (1.0, 0.45, 0.4, 1.0)

_COLOURS = {
    BACKGROUND: ("window_bg", "scrollbar_bg"),
    RAISED: ("frame_bg", "button", "popup_bg", "separator", "scrollbar_grab", "checkbox_selected_bg"),
    HOVERED: ("frame_bg_hovered", "frame_bg_active", "button_hovered", "header_hovered", "scrollbar_grab_hovered"),
    ACCENT: ("button_active", "header", "header_active", "slider_grab", "slider_grab_active", "scrollbar_grab_active"),
    BRIGHT: ("check_mark", "plot_lines"),
    TEXT: ("text",),
    DIM: ("text_disabled",),
}


def apply(style: imgui.Style, em: float) -> None:
    """Set a Dear ImGui style's colours, and its spacing for text that is `em` pixels tall."""
    for colour, names in _COLOURS.items():
        for name in names:
            style.set_color_(getattr(imgui.Col_, name), colour)
    style.font_size_base = em
    style.window_padding = imgui.ImVec2(0.8 * em, 0.6 * em)
    style.frame_padding = imgui.ImVec2(0.4 * em, 0.25 * em)
    style.item_spacing = imgui.ImVec2(0.3 * em, 0.3 * em)
    style.item_inner_spacing = imgui.ImVec2(0.4 * em, 0.3 * em)
    style.selectable_text_align = imgui.ImVec2(0, 0.5)
    style.frame_rounding = style.grab_rounding = style.popup_rounding = 0.25 * em
    style.scrollbar_size = style.grab_min_size = 0.9 * em
    style.separator_text_padding = imgui.ImVec2(0, 0.1 * em)
    style.window_border_size = 0
