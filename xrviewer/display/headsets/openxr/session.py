"""One OpenXR session, through its whole life cycle."""

from __future__ import annotations

import ctypes
import logging
import math
import time
from contextlib import suppress
from typing import Any

import xr

from xrviewer.display.graphics.context import Context
from xrviewer.display.graphics.target import Target
from xrviewer.display.graphics.views import Frustum, View
from xrviewer.display.headsets.headset import PLAIN, Extras, Frame, Presentation
from xrviewer.shared.protocol.input import Device, InputSample, Side

from .controllers import VALID, Controllers, locate
from .hands import HandTracker
from .layers import PanelQuadLayer, Passthrough
from .refresh_rate import RefreshRate
from .render_models import RenderModels
from .results import OptionalFeature
from .runtime import DEPTH, STEREO, Runtime, pose_of
from .swapchains import Swapchains
from .tracking_space import TrackingSpace

log = logging.getLogger("xrviewer")

_State = xr.SessionState


class OpenXRSession:
    """An OpenXR session with its swapchains and input. Closing its `Runtime` destroys it."""

    def __init__(self, runtime: Runtime, context: Context, eye_size: tuple[int, int] | None) -> None:
        self.runtime, self._context = runtime, context
        try:
            context.make_current()
            session = self._session = runtime.create_session(context)
            context.make_current()
            eye = xr.enumerate_view_configuration_views(runtime.instance, runtime.system, STEREO)[0]
            eye_size = eye_size or (eye.recommended_image_rect_width, eye.recommended_image_rect_height)
            self._swapchains = Swapchains(session, context, eye_size, with_depth=DEPTH in runtime.extensions)
            self.space = TrackingSpace(session)
            at_the_head = xr.ReferenceSpaceCreateInfo(xr.ReferenceSpaceType.VIEW, xr.Posef())
            self._head = xr.create_reference_space(session, at_the_head)
            self.controllers = Controllers(runtime)
            self.hands = [HandTracker(runtime, side) for side in Side]
            self._passthrough, self._panel = Passthrough(runtime), PanelQuadLayer(session, context)
            self._refresh_rate, self._models = RefreshRate(runtime), RenderModels(runtime)
        except xr.XrException as error:
            context.make_current()
            raise runtime.refusal(error) from error
        self.state = _State.UNKNOWN
        self._is_running = self._has_drawn = self._should_render = False
        self._is_worn = True
        self._display_time: int | None = None
        self._views: Any = None
        self._period = math.inf
        self._depth = OptionalFeature("a frame's depth")

    @property
    def target(self) -> Target:
        """The full-size target for both eyes, which `acquire` points at this frame's images."""
        return self._swapchains.target

    @property
    def extras(self) -> Extras:
        """What the runtime offers, less what it has since refused."""
        has_layers = not self._panel.feature.is_dropped
        return Extras(self._passthrough.refusal, has_layers, self._refresh_rate.offered, self.controllers.tracks_eyes)

    def wait(self) -> bool:
        """Handle events, then wait for a frame and begin it. Returns False while the runtime wants no frames."""
        self._poll_events()
        if not self._is_running:
            return False
        timing = xr.wait_frame(self._session, xr.FrameWaitInfo())
        with suppress(xr.FrameDiscarded):
            xr.begin_frame(self._session, xr.FrameBeginInfo())
        self._context.make_current()  # Some runtimes leave their own context current.
        self._display_time, self._should_render = timing.predicted_display_time, timing.should_render
        # For an application that is late, a runtime predicts a multiple of the display's period.
        self._period = min(self._period, timing.predicted_display_period / 1e9 or math.inf)
        return True

    def read(self) -> Frame:
        """The input and eye views at the frame's predicted display time."""
        at = self._display_time
        assert at is not None
        state, self._views = xr.locate_views(self._session, xr.ViewLocateInfo(STEREO, at, self.space.handle))
        wants_picture = self._should_render and self._is_worn and int(state.view_state_flags) & VALID == VALID
        eyes = tuple(map(_view, self._views)) if wants_picture else ()
        self.controllers.sync()
        devices = self._device(Side.LEFT, at), self._device(Side.RIGHT, at)
        head = locate(self._head, self.space.handle, at)
        sample = InputSample(at / 1e9, head, devices, self.state == _State.FOCUSED and self._is_worn)
        gaze, models = self.controllers.gaze(self.space.handle, at), self._models.read(self.space.handle, at)
        self._context.make_current()
        return Frame(sample, eyes, self.space.has_moved(at), period=self._period, gaze=gaze, controller_models=models)

    def acquire(self, scale: float) -> None:
        """Acquire this frame's images and attach them to `target`."""
        textures = self._swapchains.acquire(scale)
        self._context.make_current()
        self.target.attach(*textures)
        self._has_drawn = True

    def submit(self, presentation: Presentation = PLAIN) -> None:
        """End the frame that was begun, with its layers if its images were acquired."""
        if self._display_time is None:
            return
        self._refresh_rate.ask_for(presentation.refresh_rate)
        mode, layers = self._passthrough.show(presentation.is_passthrough)
        eyes = None
        if self._has_drawn:
            layers += self._panel.show(presentation.panel, self.space.handle)
            blends = presentation.is_passthrough or bool(layers)
            layers.append(eyes := self._swapchains.release(self._views, self.space.handle, blends=blends))
        at, self._display_time, self._has_drawn = self._display_time, None, False
        self._end_frame(xr.FrameEndInfo(at, mode, layers=layers), eyes)
        self._context.make_current()

    def close(self) -> None:
        """Take the session through to EXITING, if the runtime is still there."""
        with suppress(xr.XrException):
            self.submit()
            if self._is_running:
                xr.request_exit_session(self._session)
                deadline = time.monotonic() + 0.7
                while self.state != _State.EXITING and time.monotonic() < deadline:
                    self.wait()
                    self.submit()
        self._context.make_current()
        self.target.close()

    def _end_frame(self, end: Any, eyes: Any) -> None:
        """End a frame. One that is refused with its depth is still open, and is ended again without."""
        with_depth = [view for view in eyes.contents.views if view.next] if eyes else []
        if with_depth and not self._depth.is_dropped:
            with self._depth.attempt():
                xr.end_frame(self._session, end)
                return
        for view in with_depth:
            view.next = None
        xr.end_frame(self._session, end)

    def _device(self, side: Side, at: int) -> Device | None:
        """One side's controller or tracked hand.

        Runtimes emulate a controller for a bare hand, and joints for a hand that holds a controller. Where the runtime
        does not say which is real, the controller wins, unless it is the simple one.
        """
        tracker, controller = self.hands[side], self.controllers.read(side, self.space.handle, at)
        if controller is None or tracker.knows_source or self.controllers.is_simple(side):
            return tracker.read(self.space.handle, at) or controller
        return controller

    def _poll_events(self) -> None:
        with suppress(xr.EventUnavailable):
            while True:
                event = xr.poll_event(self.runtime.instance)
                match event.type:
                    case xr.StructureType.EVENT_DATA_SESSION_STATE_CHANGED:
                        self._enter(_State(_as(event, xr.EventDataSessionStateChanged).state))
                    case xr.StructureType.EVENT_DATA_INTERACTION_PROFILE_CHANGED:
                        self.controllers.notice_profiles()
                    case xr.StructureType.EVENT_DATA_INTERACTION_RENDER_MODELS_CHANGED_EXT:
                        self._models.refresh()
                    case xr.StructureType.EVENT_DATA_USER_PRESENCE_CHANGED_EXT:
                        self._is_worn = bool(_as(event, xr.EventDataUserPresenceChangedEXT).is_user_present)
                    case xr.StructureType.EVENT_DATA_DISPLAY_REFRESH_RATE_CHANGED_FB:
                        self._period = math.inf
                    case xr.StructureType.EVENT_DATA_REFERENCE_SPACE_CHANGE_PENDING:
                        self.space.expect(_as(event, xr.EventDataReferenceSpaceChangePending))
                    case xr.StructureType.EVENT_DATA_INSTANCE_LOSS_PENDING:
                        raise xr.InstanceLostError

    def _enter(self, state: Any) -> None:
        self.state = state
        log.log(logging.INFO if state == _State.FOCUSED else logging.DEBUG, "The OpenXR session is %s.", state.name)
        if state == _State.READY:
            xr.begin_session(self._session, xr.SessionBeginInfo(STEREO))
            self._is_running = True
        elif state == _State.STOPPING:
            self._is_running = False
            xr.end_session(self._session)
        elif state == _State.LOSS_PENDING:
            raise xr.SessionLostError


def _as(event: Any, structure: Any) -> Any:
    return ctypes.cast(ctypes.pointer(event), ctypes.POINTER(structure)).contents


def _view(view: Any) -> View:
    angles = view.fov.angle_left, view.fov.angle_right, view.fov.angle_up, view.fov.angle_down
    return View(pose_of(view.pose), Frustum(*map(math.tan, angles)))
