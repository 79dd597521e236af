"""The Prims page."""

from __future__ import annotations

from bisect import bisect_left, bisect_right

from imgui_bundle import imgui

from xrviewer.display.panels import theme
from xrviewer.display.panels.prim_tree import PrimTree
from xrviewer.display.panels.ui import Ui
from xrviewer.display.session.navigation import Navigation
from xrviewer.display.session.selection import Selection
from xrviewer.display.session.source_client import Request

from .selection import SelectionPane


class TreePage:
    """The page with the searchable prim tree and the inspector."""

    def __init__(self, request: Request, navigation: Navigation, selection: Selection, pane: SelectionPane) -> None:
        self._request, self._navigation, self._selection, self._pane = request, navigation, selection, pane
        self._tree: PrimTree | None = None
        self._search = ""
        self._revealed: str | None = None

    def draw(self, ui: Ui) -> None:
        """Draw the tree and, beside or under it, the selected prim's inspector."""
        selection, replica = self._selection.path, self._navigation.scene_view.replica
        if not replica.is_complete:
            return
        if self._tree is None or self._tree.ends is not replica.ends:
            self._tree, self._revealed = PrimTree(replica), None
        side_by_side = ui.is_wide
        self._search = ui.search("Search prims", self._search)
        self._tree.search(self._search)
        space = imgui.get_content_region_avail()
        size = (0.0, 0.0) if not selection else (0.45 * space.x, 0.0) if side_by_side else (0.0, 0.45 * space.y)
        imgui.begin_child("tree", size)
        self._buttons(ui, self._tree)
        with ui.scrolling("rows"):
            self._rows(ui, self._tree)
        imgui.end_child()
        if selection:
            if side_by_side:
                imgui.same_line(0, 0.6 * ui.em)
            with ui.scrolling("selection"):
                self._pane.draw(ui, selection)

    def _buttons(self, ui: Ui, tree: PrimTree) -> None:
        pressed = ui.buttons("Previous", "Next", "Collapse", disabled=() if tree.matches else ("Previous", "Next"))
        if pressed == "Collapse":
            tree.collapse_all()
        elif pressed:
            current = tree.replica.prim_index.get(self._selection.path or "", -1)
            at = bisect_right(tree.matches, current) if pressed == "Next" else bisect_left(tree.matches, current) - 1
            self._request("select", path=tree.replica.paths[tree.matches[at % len(tree.matches)]])

    def _rows(self, ui: Ui, tree: PrimTree) -> None:
        selection, replica = self._selection.path, tree.replica
        selected, reveal = replica.prim_index.get((selection or "").partition("[")[0]), None
        if selection != self._revealed and selected is not None:
            row = tree.reveal(selected)
            reveal = bisect_left(tree.matches, selected) if self._search else row
        self._revealed = selection
        prims = tree.matches if self._search else tree.rows
        for row in ui.rows(len(prims), reveal):
            prim = int(prims[row])
            path = replica.paths[prim]
            name = path if self._search else path.rpartition("/")[2]
            if not self._search:
                self._expander(ui, tree, prim)
            if ui.item(name, prim, selected=prim == selected):
                self._request("select", path=None if prim == selected else path)
            name_width, type_width = imgui.calc_text_size(name).x, imgui.calc_text_size(replica.types[prim]).x
            low, high = imgui.get_item_rect_min(), imgui.get_item_rect_max()
            if high.x - low.x > name_width + type_width + 1.5 * ui.em:
                corner = (high.x - type_width - 0.4 * ui.em, low.y + 0.25 * ui.em)
                colour = imgui.get_color_u32(theme.TEXT if prim == selected else theme.DIM)
                imgui.get_window_draw_list().add_text(corner, colour, replica.types[prim])

    def _expander(self, ui: Ui, tree: PrimTree, prim: int) -> None:
        x, y = 0.7 * ui.em * min(int(tree.depths[prim]), 10), imgui.get_cursor_pos_y()
        if tree.has_children[prim]:
            imgui.set_cursor_pos_x(x)
            imgui.push_style_color(imgui.Col_.button, theme.BACKGROUND)
            if imgui.arrow_button(f"open{prim}", imgui.Dir.down if tree.is_open[prim] else imgui.Dir.right):
                tree.toggle(prim)
            imgui.pop_style_color()
        imgui.set_cursor_pos((x + imgui.get_frame_height(), y))  # `same_line` would lower the row by its padding.
