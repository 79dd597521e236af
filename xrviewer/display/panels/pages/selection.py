"""The inspector on the Prims page."""

from __future__ import annotations

from collections.abc import Callable

from imgui_bundle import imgui

from xrviewer.display.interactions.interactor import Interactor
from xrviewer.display.panels.ui import Ui
from xrviewer.display.session.source_client import Request, SourceClient
from xrviewer.shared.protocol.messages import JointSlider, PrimDescription, Reply

_REFRESH_SECONDS = 0.2


class SelectionPane:
    """The inspector of the selected prim: what can be done to it, its robot's joints, and its properties."""

    def __init__(
        self, request: Request, client: SourceClient, interactor: Interactor, clock: Callable[[], float]
    ) -> None:
        self._request, self._client, self._interactor, self._clock = request, client, interactor, clock
        self._description = PrimDescription("", ())
        self._next_request: float | None = 0.0
        self._dragged: tuple[int, float] | None = None

    def draw(self, ui: Ui, path: str) -> None:
        """Draw the newest description of the prim at `path`, and ask the source for a fresh one when it is due."""
        self._refresh(path)
        ui.heading(path.rpartition("/")[2])
        description, unavailable = self._description, self._client.status.unavailable
        if description.path != path:
            return
        if description.is_body:
            with ui.unless(unavailable.get("flick")):
                if ui.buttons("Flick"):
                    self._request("flick", path=path)
        has_physics = description.is_body or description.joints or description.plots
        if not has_physics and "make_dynamic" not in unavailable and ui.buttons("Make dynamic"):
            self._request("make_dynamic", path=path)
        if description.joints and description.is_body:
            self._teleoperate(ui, path)
        if description.joints:
            self._limpness(ui, description)
        if not imgui.is_any_item_active():
            self._dragged = None
        for joint in description.joints:
            self._joint(ui, path, joint)
        for plot in description.plots:
            ui.plot(plot.label, plot.values, f"{plot.values[-1]:z.3g} {plot.unit}")
        for name, value in description.properties:
            ui.fact(name, value)

    def _teleoperate(self, ui: Ui, path: str) -> None:
        comfort = self._interactor.comfort
        main, other = (side.name.lower() for side in (comfort.main_hand, comfort.off_hand))
        with ui.unless(self._client.status.unavailable.get("teleop")):
            if pressed := ui.buttons("Teleoperate", f"With the {other} hand"):
                self._request("teleop", hand=main if pressed == "Teleoperate" else other, body=path)

    def _limpness(self, ui: Ui, robot: PrimDescription) -> None:
        """Draw the switches that make a robot limp, and limp with its weight carried."""
        if ui.checkbox("Go limp", robot.limp):
            self._request("limp", path=robot.path, limp=not robot.limp)
        imgui.same_line(0, ui.em)
        if ui.checkbox("Weightless", robot.floating):
            self._request("limp", path=robot.path, limp=True, floating=not robot.floating)

    def _joint(self, ui: Ui, path: str, joint: JointSlider) -> None:
        """Draw a joint's slider. It shows where the joint is, except while the user is dragging it."""
        value = self._dragged[1] if self._dragged and self._dragged[0] == joint.dof else joint.value
        text = f"{value:z.0f}°" if joint.unit == "°" else f"{value:z.3f} {joint.unit}"
        imgui.push_id(joint.dof)
        if (wanted := ui.slider(joint.label, value, joint.min, joint.max, text)) is not None:
            self._dragged = (joint.dof, wanted)
            self._client.sliders.set(("joint", joint.dof), "joint", path=path, dof=joint.dof, value=wanted)
        imgui.pop_id()

    def _refresh(self, path: str) -> None:
        if self._next_request is not None and self._clock() >= self._next_request:
            self._next_request = None
            self._request("describe", self._described, path=path)

    def _described(self, reply: Reply) -> None:
        self._next_request = self._clock() + _REFRESH_SECONDS
        self._description = reply.result if isinstance(reply.result, PrimDescription) else self._description
