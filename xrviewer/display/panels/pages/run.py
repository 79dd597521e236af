"""The Run page."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict, deque
from datetime import datetime

from imgui_bundle import imgui

from xrviewer.display.interactions.hands import HandInput
from xrviewer.display.interactions.interactor import Interactor
from xrviewer.display.panels import theme
from xrviewer.display.panels.ui import Ui
from xrviewer.display.quality import FrameStats
from xrviewer.display.session.notifications import Notifications
from xrviewer.display.session.source_client import Request, SourceClient
from xrviewer.shared.protocol.messages import Control, Phase, PrimDescription, Reply

_SAMPLE_SECONDS = 0.1


class RunPage:
    """The page for pausing, stepping and seeking, with the controls and telemetry that the source declares."""

    def __init__(
        self,
        request: Request,
        client: SourceClient,
        notifications: Notifications,
        interactor: Interactor,
        stats: FrameStats,
    ) -> None:
        self._request, self._client, self._notifications = request, client, notifications
        self._interactor, self._stats = interactor, stats
        self._history: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=100))
        self._sampled = (-1, -math.inf)

    def draw(self, ui: Ui) -> None:
        """Draw the transport buttons, the timeline, the poses, the controls and the status."""
        status = self._client.status
        transport = "Resume" if status.paused else "Pause", "Back", "Step", "Reset", "Shake"
        refusals = {label: reason for label in transport if (reason := status.unavailable.get(label.lower()))}
        match ui.buttons(*transport, disabled=(*refusals, *(() if status.phase is Phase.RUNNING else ("Shake",)))):
            case "Back":
                self._request("step", frames=-1)
            case str(pressed):
                self._request(pressed.lower())
        self._timeline(ui)
        if status.distances:
            self._comparison(ui)
        if notification := self._notifications.current or status.reason:
            ui.text(notification, theme.WAITING)
        if status.progress is not None:
            imgui.progress_bar(status.progress)
        for reason in dict.fromkeys(refusals.values()):
            ui.text(f"{', '.join(label for label in refusals if refusals[label] == reason)}: {reason}", theme.DIM)
        if status.poses or (status.joint_count and "save_pose" not in status.unavailable):
            self._poses(ui)
        source_controls = status.controls if status.body_count or status.timeline[1] else ()
        for control in (
            *(() if "set" in status.unavailable else source_controls),
            *self._client.renderer_controls.declared,
        ):
            with ui.unless(status.unavailable.get(control.name)):
                self._control(ui, control)

        ui.heading("Status")
        self._sample()
        for metric in (each for each in status.telemetry if status.body_count and each.name != "distance"):
            ui.plot(metric.label, self._history[metric.name], f"{metric.value:z.2f} {metric.unit}")
        ui.plot("Frame time", self._history["frame"], f"{self._history['frame'][-1]:.1f} ms")
        ui.fact("Drawing", str(self._stats.quality))
        ui.fact("Device", status.device or "none")
        ui.fact("Bodies, joints", f"{status.body_count}, {status.joint_count}")
        for name, hand in zip(("Left hand", "Right hand"), self._interactor.hands, strict=True):
            ui.fact(name, _tracking(hand.hand))
        if status.control_hook_errors:
            ui.fact("Hook errors", str(status.control_hook_errors))

    def _timeline(self, ui: Ui) -> None:
        sliders, status = self._client.sliders, self._client.status
        time = sliders.shown("timeline", status.time)
        if (wanted := ui.slider("Time", time, *status.timeline, f"{time:.2f} s")) is not None:
            sliders.set("timeline", "seek", time=wanted)
        if "resume" in status.unavailable and ui.buttons("Go to the latest frame"):
            self._request("seek", time=status.timeline[1])
        is_halted = status.paused or status.phase is Phase.DIVERGED
        if is_halted and "save" not in status.unavailable and ui.buttons("Save this timeline"):
            path = f"xrviewer-{datetime.now():%Y%m%d-%H%M%S}.mcap"
            self._request("save", lambda reply: self._notifications.notify(reply.reason or f"Saved {path}"), path=path)

    def _comparison(self, ui: Ui) -> None:
        """Draw the distance between two runs along the whole timeline, and the button that goes to where they part."""
        status = self._client.status
        now = next(metric.value for metric in status.telemetry if metric.name == "distance")
        ui.plot("Distance", status.distances, f"{1000 * now:,.1f} mm, at most {1000 * max(status.distances):,.1f}")
        low, high = imgui.get_item_rect_min(), imgui.get_item_rect_max()
        x = low.x + (high.x - low.x) * status.time / (status.timeline[1] or 1)
        imgui.get_window_draw_list().add_line(
            (x, (low.y + high.y) / 2), (x, high.y), imgui.get_color_u32(theme.WAITING), 2
        )
        with ui.unless(status.unavailable.get("first_divergence")):
            if ui.buttons("Go to the first divergence"):
                self._request("first_divergence", self._select_leader)

    def _select_leader(self, reply: Reply) -> None:
        if isinstance(reply.result, PrimDescription):
            self._request("select", path=reply.result.path)

    def _poses(self, ui: Ui) -> None:
        """Draw the list of poses to jump to, and the button that adds the present one under the next free name."""
        poses = self._client.status.poses
        if poses and (picked := ui.choice("Pose", poses, "Go to...")) is not None:
            self._request("pose", name=poses[picked])
        if ui.buttons("Save this pose"):
            name = next(each for each in map("pose {}".format, itertools.count(1)) if each not in poses)
            self._request(
                "save_pose", lambda reply: self._notifications.notify(reply.reason or f"Saved as {name}"), name=name
            )

    def _control(self, ui: Ui, control: Control) -> None:
        sliders = self._client.sliders
        value = sliders.shown(control.name, control.value)
        wanted: float | None
        if control.kind == "bool":
            wanted = float(not value) if ui.checkbox(control.label, bool(value)) else None
        elif control.kind == "choice":
            wanted = ui.choice(control.label, control.choices, control.choices[int(value)])
        else:
            wanted = ui.slider(control.label, value, control.min, control.max, f"{value:.3g} {control.unit}")
        if wanted is not None and (wanted := round(wanted / control.step) * control.step) != value:
            sliders.set(control.name, "set", control=control.name, value=wanted)

    def _sample(self) -> None:
        status, now = self._client.status, self._interactor.time
        if status.stage_generation != self._sampled[0]:
            self._history.clear()
        elif now < self._sampled[1] + _SAMPLE_SECONDS:
            return
        self._sampled = (status.stage_generation, now)
        for metric in status.telemetry:
            self._history[metric.name].append(metric.value)
        self._history["frame"].append(1e3 * self._stats.costs[-1] if self._stats.costs else 0.0)


def _tracking(hand: HandInput | None) -> str:
    if hand is None:
        return "not tracked"
    return ("hand" if hand.is_bare else "controller") + ("" if hand.tracked else ", out of sight")
