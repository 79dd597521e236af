"""What the Review page shows under its palette, for each tool."""

from __future__ import annotations

import textwrap
from functools import partial

import numpy as np
from imgui_bundle import imgui

from xrviewer.display.panels import theme
from xrviewer.display.panels.text_entry import numbers
from xrviewer.display.panels.ui import Ui
from xrviewer.display.review.measure import along_axes, in_units
from xrviewer.display.review.notes import picture_of
from xrviewer.display.review.review import Review
from xrviewer.display.scene.view_filter import VIEW_MODES
from xrviewer.display.session.source_client import Request
from xrviewer.shared.geometry.spatial import Vector, euler_of, from_euler

_GRIDS = {"Off###grid": 0.0, "1 mm": 0.001, "1 cm": 0.01, "10 cm": 0.1}
_ANGLES = {"Off###angle": 0.0, "5°": 5.0, "15°": 15.0, "45°": 45.0}


class _Pane:
    """The base of the panes, which send their commands through `request`."""

    def __init__(self, request: Request, review: Review) -> None:
        self._request, self._review, self._session = request, review, review.session
        self._chosen = -1
        """The row of the pane's list that is open."""

    def draw(self, ui: Ui) -> None:
        """Draw the pane and act on its widgets."""
        raise NotImplementedError

    def _selection(self, ui: Ui) -> str | None:
        """Draw the selection's name, with the button that selects its parent, and return its path."""
        if (path := self._session.selection.path) is None:
            return None
        parent, _, name = path.rpartition("/")
        if ui.button("Select parent", enabled=bool(parent)):
            self._request("select", path=parent)
        imgui.same_line()
        ui.text(name)
        return path


class ViewPane(_Pane):
    """The pane for seeing into the scene, which needs no tool in the hand."""

    def draw(self, ui: Ui) -> None:
        """Draw the view modes, and what can be done with the selection."""
        shown, reach = self._session.scene_view.filter, self._review.reach
        ui.heading("View")
        if (mode := ui.tabs([*map(str.title, VIEW_MODES)], shown.mode.title()).lower()) != shown.mode:
            self._request("view_mode", mode=mode)
        if ui.checkbox("X-ray all but the selection", shown.x_ray is not None):
            self._request("x_ray", on=shown.x_ray is None)
        ui.heading("Selection")
        if (path := self._selection(ui)) is None:
            ui.text("Select a prim to hide it, isolate it or see its reach.", theme.DIM)
        idle = ["Hide", "Isolate"] * (not path) + ["Show all"] * (not (shown.hidden or shown.isolated))
        match ui.buttons(
            "Hide",
            "Isolate",
            "Show all",
            "Reach",
            lit="Reach" * bool(reach.path),
            disabled=idle + ["Reach"] * (not (path or reach.path)),
        ):
            case "Reach":
                self._request("show_reach", path=None if reach.path == path else path)
            case str(pressed):
                self._request(pressed.lower().replace(" ", "_"))
                if pressed == "Hide":
                    self._request("select")


class MeasurePane(_Pane):
    """The pane that lists the measurements, and plots one along the timeline."""

    def draw(self, ui: Ui) -> None:
        """Draw the choice of points or prims, and the list."""
        tool, kinds = self._review.measure, ("Point to point", "Gap between prims")
        if pressed := ui.buttons(*kinds, lit=kinds[tool.between_prims]):
            tool.between_prims = pressed == kinds[1]
            tool.put_down()
        rows = list(enumerate(zip(self._session.review_state.measurements, tool.gaps(), strict=True)))
        for index, (each, gap) in reversed(rows):
            is_open = index == (self._chosen if 0 <= self._chosen < len(rows) else len(rows) - 1)
            ends = " to ".join(map(self._review.anchors.name, (each.a, each.b)))
            text = f"{in_units(gap.distance) if gap else 'Gone'}   {ends}"
            if ui.item(text, index, selected=is_open):
                self._chosen = index
            if not is_open:
                continue
            if gap:
                ui.text(along_axes(gap.b - gap.a), theme.DIM)
            if plot := tool.plots.get(each):
                ui.plot("Over time", plot.distances, f"{in_units(plot.closest_distance)} at {plot.closest_time:.2f} s")
            idle = ["Closest pass"] * (not plot) + ["Plot"] * (not gap or (each in tool.plots and not plot))
            match ui.buttons("Plot", "Closest pass", "Remove", disabled=idle):
                case "Plot":
                    self._request("plot_measurement", index=index)
                case "Closest pass" if plot:
                    self._request("seek", time=plot.closest_time)
                case "Remove":
                    self._request("remove_measurement", index=index)


class SectionPane(_Pane):
    """The pane that sets the section plane square to an axis, and at an exact place."""

    def draw(self, ui: Ui) -> None:
        """Draw the axes, and the plane's position."""
        plane, head = self._review.section.plane, self._session.interactor.world_head
        point = plane.point if plane else self._middle()
        match ui.buttons("X", "Y", "Z", "Flip", "Clear", disabled=() if plane else ("Flip", "Clear")):
            case "Clear":
                self._request("section")
            case "Flip" if plane:
                self._request("section", point=point, normal=-plane.normal)
            case str(axis):
                self._request(
                    "section", point=point, normal=np.copysign(np.eye(3)["XYZ".index(axis)], head.position - point)
                )
        if plane:
            numbers(
                ui,
                "Through, m",
                point.tolist(),
                "z.3f",
                lambda at: self._request("section", point=at, normal=plane.normal),
            )
            steps = {"10 cm in": -0.1, "1 cm in": -0.01, "1 cm out": 0.01, "10 cm out": 0.1}
            if pressed := ui.buttons(*steps):
                self._request("section", point=point + steps[pressed] * plane.normal, normal=plane.normal)

    def _middle(self) -> Vector:
        """The middle of the selection, or else a point in front of the user."""
        scene_view, chosen, interactor = (
            self._session.scene_view,
            self._session.selection.instances,
            self._session.interactor,
        )
        if not len(chosen):
            return interactor.world_head.position + 1.5 * interactor.rig.scale * interactor.world_head.forward
        boxes = (
            scene_view.extents.now(chosen)
            + scene_view.layout.offsets[scene_view.replica.instances.partition[chosen], None]
        )
        return np.asarray((boxes[:, 0].min(axis=0) + boxes[:, 1].max(axis=0)) / 2)


class MovePane(_Pane):
    """The pane with the selection's place and physics as numbers, and the snapping."""

    def draw(self, ui: Ui) -> None:
        """Draw the numbers, and under them the snapping."""
        path, description, snapping = self._selection(ui), self._review.move.description, self._review.move.snapping
        if description and (origin := description.origin):
            move = partial(self._request, "move", path=path)
            angles = np.degrees(euler_of(origin.orientation))
            numbers(ui, "Position, m", origin.position.tolist(), "z.3f", lambda at: move(position=at))
            numbers(
                ui,
                "Rotation, °",
                angles.tolist(),
                "z.1f",
                lambda to: move(orientation=from_euler(np.radians(to))),
            )
        for each in description.parameters if description else ():
            change = partial(self._set_physics, path, each.name)
            numbers(ui, f"{each.label}, {each.unit}".strip(", "), [each.value], ".5g", change)
        ui.heading("Snap to")
        for label, field, steps in (("Grid", "grid", _GRIDS), ("Angle", "angle", _ANGLES)):
            ui.label(label)
            if pressed := ui.buttons(
                *steps, lit=next(name for name in steps if steps[name] == getattr(snapping, field))
            ):
                setattr(snapping, field, steps[pressed])
        snapping.onto_surfaces ^= ui.checkbox("Surfaces", snapping.onto_surfaces)

    def _set_physics(self, path: str | None, name: str, values: list[float]) -> None:
        self._request("set_physics", None, path=path, **{name: values[0]})


class NotePane(_Pane):
    """The pane that lists the notes. Choosing one goes to where and when it was made."""

    def draw(self, ui: Ui) -> None:
        """Draw the list, with the chosen note's text and picture."""
        for index, note in reversed(list(enumerate(self._session.review_state.notes))):
            if ui.item(
                textwrap.wrap(note.text, 38, max_lines=1, placeholder="...")[0], index, selected=index == self._chosen
            ):
                self._chosen = index
                self._request("go_to_note", index=index)
            if index != self._chosen:
                continue
            if (picture := picture_of(note)) is not None:
                ui.image(picture, share=0.5)
            ui.text(note.text)
            ui.text(f"On {self._review.anchors.name(note.anchor)}, at {note.time:.2f} s", theme.DIM)
            if ui.buttons("Remove"):
                self._chosen = -1
                self._request("remove_note", index=index)
