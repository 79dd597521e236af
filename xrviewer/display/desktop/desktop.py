"""The mirror window's part in each frame."""

from __future__ import annotations

import io
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from imgui_bundle import imgui
from PIL import Image

from xrviewer.display.graphics.target import Target
from xrviewer.display.headsets.headset import Frame
from xrviewer.display.headsets.simulated import SimulatedHeadset
from xrviewer.display.interactions.interactor import DESKTOP
from xrviewer.display.mirror.readback import Readback
from xrviewer.display.mirror.window import Window
from xrviewer.display.panels.tabbed_panel import TabbedPanel
from xrviewer.display.panels.ui import Ui
from xrviewer.display.review.review import GRAB
from xrviewer.display.session.intent_handler import press_episode
from xrviewer.display.session.session import Session
from xrviewer.display.view_drawer import ViewDrawer
from xrviewer.shared.files import write_whole
from xrviewer.shared.geometry.spatial import Pose, vector
from xrviewer.shared.protocol.input import Controller

from .cameras import Cameras
from .clip import ClipRecorder
from .keyboard import Keyboard
from .mouse_controller import MouseController, MouseTeleop, walked
from .picture import MirrorPicture

log = logging.getLogger("xrviewer")

_EM, _PANEL_EMS = 16.0, 22
_PERIOD = 1 / 60
_HELD_AT = vector(0.24, -0.24, -0.48)  # In the head's frame.
_ZOOM = 1.15
_SHORTCUTS: dict[str, tuple[str, dict[str, int]]] = {
    "period": ("step", {}),
    "comma": ("step", {"frames": -1}),
    "r": ("reset", {}),
    "h": ("recentre", {}),
    "o": ("overview", {}),
    "l": ("walk", {}),
    "g": ("worst", {}),
    "left_bracket": ("next_partition", {"step": -1}),
    "right_bracket": ("next_partition", {"step": 1}),
}


class Desktop:
    """The frame listener behind the mirror window. It acts on keys and the mouse, and draws the window's image."""

    def __init__(self, window: Window, session: Session, drawer: ViewDrawer) -> None:
        self.cameras = Cameras(session.interactor, session.navigation)
        self.tabs = TabbedPanel(drawer.review, drawer.stats, session.client.request)
        self._window, self._session, self._review = window, session, drawer.review
        self._ui = Ui(_EM, has_keyboard=True)
        self._keys = Keyboard()
        self._mouse, self._mouse_teleop = MouseController(), MouseTeleop()
        self._picture = MirrorPicture(drawer, session.interactor, self.cameras)
        self._readback, self._clip = Readback(), ClipRecorder(drawer, session.notifications.notify)
        self._shows_panel = True
        self._wants_screenshot = False
        self._last_input = self._drawn = time.perf_counter()

    @property
    def _panel_width(self) -> int:
        return round(_PANEL_EMS * self._ui.em) if self._shows_panel else 0

    def before_input(self) -> Controller | None:
        """Act on the window's events. Returns the mouse as a controller, unless it drives the simulated headset."""
        if (image := self._readback.finished()) is not None:
            self._window.offer(image)
        now, keys, headset = time.perf_counter(), self._keys, self._session.headset
        dt, self._last_input = min(now - self._last_input, 0.25), now
        keys.claimed = self._session.scene_view.script_ui.keys
        keys.read(self._window.events, self._ui.io, self._panel_width)
        self._shortcuts()
        self._session.keys = tuple(keys.held)
        self.cameras.update(keys, dt)
        is_in_view = keys.cursor[0] >= self._panel_width or "mouse0" in keys.down
        ray = self._picture.ray(*keys.cursor) if is_in_view else None
        if isinstance(headset, SimulatedHeadset):
            headset.devices, self._review.notes.has_keyboard = [None, None], True
            if self.cameras.follows_user:
                self._drive_headset(headset, ray, now, dt)
                return None
        if ray is None:
            return None
        aim = DESKTOP.tracked(ray)
        return self._mouse.read(keys, aim, aim.position, self._session.interactor.mouse, now)

    def _drive_headset(self, headset: SimulatedHeadset, ray: Pose | None, now: float, dt: float) -> None:
        keys, interactor = self._keys, self._session.interactor
        side = interactor.comfort.main_hand
        control = interactor.hands[side]
        in_view = headset.head.inverse() @ interactor.rig.tracked(ray) if ray else Pose()
        head = headset.head = walked(headset.head, keys, dt)
        is_dragging = control.grab or (control.teleop and control.teleop.is_engaged)
        if keys.wheel and not is_dragging and interactor.comfort.locomotion:
            interactor.zoom(_ZOOM**keys.wheel)
        held_at = head.apply(_HELD_AT * (1 if side else -1, 1, 1))
        aim = head @ in_view
        if control.teleop and control.touch.point is None:
            link = interactor.rig.tracked(control.teleop.target).position
            headset.devices[side] = self._mouse_teleop.read(keys, aim, held_at, link)
        else:
            headset.devices[side] = self._mouse.read(keys, aim, held_at, control, now)

    def after_drawing(self, frame: Frame, eyes: Target | None) -> None:
        """Draw the mirror's image and start reading it back, if the window is visible and an image is due."""
        if eyes and self.cameras.spectator:
            self._clip.add(frame.eyes[0], eyes, self.cameras.spectator)
        now = time.perf_counter()
        if self._readback.is_busy or not self._window.is_visible or now < self._drawn + _PERIOD:
            return
        dt, self._drawn = now - self._drawn, now
        self._ui.set_em(round(_EM * self._window.content_scale))
        target = self._picture.compose(frame, eyes, self._window.size, self._panel_width)
        if self._wants_screenshot:
            self._save_screenshot(target)
        with self._ui.frame(target.size, self._panel_width, dt):
            if self._shows_panel:
                self._draw_panel()
        if self._shows_panel:
            self._ui.render(target)
        self._readback.begin(target)

    def _draw_panel(self) -> None:
        ui, choices = self._ui, self.cameras.choices
        with ui.scrolling("tabs", -2 * imgui.get_frame_height_with_spacing() - 0.5 * ui.em):
            self.tabs.draw(ui)
        imgui.separator()
        if (picked := ui.choice("View", choices, self.cameras.chosen)) is not None:
            self.cameras.chosen = choices[picked]
        pressed = ui.buttons("Screenshot", "Save video")
        self._wants_screenshot |= pressed == "Screenshot"
        if pressed == "Save video":
            self._clip.save()

    def _shortcuts(self) -> None:
        client, keys = self._session.client, self._keys
        for key in keys.pressed:
            if key in _SHORTCUTS:
                client.request(_SHORTCUTS[key][0], None, **_SHORTCUTS[key][1])
            elif key.isdigit() and 1 <= int(key) <= len(self.cameras.choices):
                self.cameras.chosen = self.cameras.choices[int(key) - 1]
        if "space" in keys.pressed:
            client.request("resume" if client.status.paused else "pause")
        if keys.pressed & {"enter", "backspace"} and any(hand.teleop for hand in self._session.interactor.hands):
            press_episode(client.request, client.status, discards="backspace" in keys.pressed)
        if keys.pressed & {"z", "y"} and keys.has_control:
            client.request("undo" if "z" in keys.pressed else "redo")
        if "v" in keys.pressed or ("escape" in keys.pressed and self._review.tool):
            client.request("tool", name=self._review.next_tool if "v" in keys.pressed else GRAB)
            self.tabs.tab = "Review"
        if "m" in keys.pressed:
            self._session.interactor.toggle_panel()
        if "c" in keys.pressed:
            self._clip.save()
        if keys.dropped:
            client.request("open", scene=keys.dropped)
        self._shows_panel ^= "tab" in keys.pressed
        self._wants_screenshot |= "p" in keys.pressed

    def _save_screenshot(self, target: Target) -> None:
        self._wants_screenshot = False
        image = Image.fromarray(target.read()[:, self._panel_width :])
        path = Path(f"xrviewer-{time.strftime('%Y%m%d-%H%M%S')}.png")

        def save() -> None:
            try:
                if path.exists():
                    raise FileExistsError(f"{path} already exists")
                image.save(png := io.BytesIO(), "PNG")
                write_whole(path, png.getvalue())
                log.info("Saved %s", path.absolute())
                self._session.notifications.notify(f"Saved {path}")
            except OSError as error:
                self._session.notifications.notify(f"The screenshot was not saved: {error}")

        threading.Thread(target=save).start()


class GuardedDesktop:
    """A `Desktop` whose first exception closes the mirror and leaves the headset running."""

    def __init__(self, window: Window, session: Session, drawer: ViewDrawer) -> None:
        self.desktop: Desktop | None = None
        self._window = window
        with self._guarding():
            self.desktop = Desktop(window, session, drawer)

    def before_input(self) -> Controller | None:
        """Call `Desktop.before_input`, unless the mirror has failed."""
        with self._guarding():
            return self.desktop.before_input() if self.desktop else None
        return None

    def after_drawing(self, frame: Frame, eyes: Target | None) -> None:
        """Call `Desktop.after_drawing`, unless the mirror has failed."""
        with self._guarding():
            if self.desktop:
                self.desktop.after_drawing(frame, eyes)

    @contextmanager
    def _guarding(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.desktop = None
            self._window.fail(error)
