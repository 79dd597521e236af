"""Finding the OpenXR runtime and its headset, and handing it our OpenGL context."""

from __future__ import annotations

import ctypes
from contextlib import suppress
from functools import cached_property
from typing import Any

import xr

from xrviewer.display.graphics.context import Context
from xrviewer.display.graphics.objects import renderer_name
from xrviewer.errors import HeadsetError
from xrviewer.shared.geometry.spatial import Pose, vector

from .gpu import Gpu, how_to_move_opengl, runtime_gpu
from .graphics_binding import graphics_binding
from .results import checked, result_name
from .teardown import destroy_instance, is_destroying

OPENGL = "XR_KHR_opengl_enable"
EGL = "XR_MNDX_egl_enable"
DEPTH = "XR_KHR_composition_layer_depth"
HANDS = "XR_EXT_hand_tracking"
HAND_SOURCE = "XR_EXT_hand_tracking_data_source"
LOCAL_FLOOR = "XR_EXT_local_floor"
PASSTHROUGH = "XR_FB_passthrough"
REFRESH_RATE = "XR_FB_display_refresh_rate"
HAND_INTERACTION = "XR_EXT_hand_interaction"
PRESENCE = "XR_EXT_user_presence"
EYE_GAZE = "XR_EXT_eye_gaze_interaction"
CONTROLLER_MODELS = "XR_EXT_interaction_render_model"
VULKAN = "XR_KHR_vulkan_enable2"
"""Only for asking which GPU the runtime uses."""
STEREO = xr.ViewConfigurationType.PRIMARY_STEREO

_WANTED = (
    *((name,) for name in (OPENGL, DEPTH, HANDS, LOCAL_FLOOR, VULKAN)),
    *((name,) for name in (PASSTHROUGH, REFRESH_RATE, HAND_INTERACTION, PRESENCE, EYE_GAZE)),
    (HANDS, HAND_SOURCE),
    ("XR_EXT_uuid", "XR_EXT_render_model", CONTROLLER_MODELS),
)
"""Groups of extensions, each of which is used if all of it is offered."""


def offered_extensions() -> list[str]:
    """The names of the active runtime's extensions, in alphabetical order."""
    try:
        return sorted(each.extension_name.decode() for each in xr.enumerate_instance_extension_properties())
    except xr.XrException as error:
        raise HeadsetError(
            f"No OpenXR runtime is installed ({result_name(error)}). "
            "Install Quest Link, SteamVR, Monado or WiVRn, and make it active."
        ) from None


class Runtime:
    """An instance of the active OpenXR runtime, with its headset and at most one session."""

    def __init__(self, *, needs_egl: bool) -> None:
        if is_destroying():
            raise HeadsetError("The OpenXR runtime hung in xrDestroyInstance. Restart it, and then xrviewer.")
        offered = offered_extensions()
        if OPENGL not in offered:
            raise HeadsetError("The OpenXR runtime does not support OpenGL. Make SteamVR the active runtime.")
        if needs_egl and EGL not in offered:
            raise HeadsetError("The OpenXR runtime needs an X display. Set DISPLAY.")
        wanted = (name for group in _WANTED if set(group) <= set(offered) for name in group)
        self.extensions = [*dict.fromkeys(wanted), *[EGL] * needs_egl]
        self.name, self.session = "The OpenXR runtime", None
        application = xr.ApplicationInfo(application_name="xrviewer", api_version=xr.Version(1, 0, 0))
        info = xr.InstanceCreateInfo(application_info=application, enabled_extension_names=self.extensions)
        try:
            self.instance = xr.create_instance(info)
        except xr.XrException as error:
            raise HeadsetError(
                f"The OpenXR runtime is installed but is not running. Start it. It answered {result_name(error)}."
            ) from None
        try:
            self._find_headset()
        except xr.XrException as error:
            self.close()
            raise HeadsetError(f"{self.name} has no headset ({result_name(error)}). Connect one and wake it.") from None

    @cached_property
    def gpu(self) -> Gpu | None:
        """The GPU that the runtime uses, if it says. Asking starts Vulkan, so it is done only when needed."""
        return runtime_gpu(self.instance, self.system) if VULKAN in self.extensions else None

    def create_session(self, context: Context) -> Any:
        """Makes the session that draws with a context, which must be current."""
        xr.get_opengl_graphics_requirements_khr(self.instance, self.system)  # The specification demands the call.
        binding = graphics_binding(context)
        self.session = xr.create_session(self.instance, xr.SessionCreateInfo(system_id=self.system, next=binding))
        return self.session

    def refusal(self, error: Exception) -> HeadsetError:
        """The error to give the user when a session could not be set up. Our context must be current."""
        if self.gpu:
            advice = self.gpu.mismatch() or "Check that no other application has the headset, and restart the runtime."
        else:
            advice = (
                f"Check that no other application has the headset, and that the runtime uses {renderer_name()}, "
                f"as xrviewer does. If it uses another GPU: {how_to_move_opengl(None)}"
            )
        return HeadsetError(f"The OpenXR runtime would not start a session ({result_name(error)}). {advice}")

    def close(self) -> None:
        """Destroys the session and the instance, with everything that was made from them."""
        if self.session is not None:  # On this thread, which has the context that the session's images are in.
            with suppress(xr.XrException):
                xr.destroy_session(self.session)
        destroy_instance(self.instance)

    def _find_headset(self) -> None:
        identity = xr.get_instance_properties(self.instance)
        self.name, self.version = identity.runtime_name.decode(), str(identity.runtime_version)
        self.system = xr.get_system(self.instance, xr.SystemGetInfo(xr.FormFactor.HEAD_MOUNTED_DISPLAY))
        self.headset: str = xr.get_system_properties(self.instance, self.system).system_name.decode()
        self.tracks_hands = self._supports(HANDS, xr.SystemHandTrackingPropertiesEXT(), "hand_tracking")
        self.tracks_eyes = self._supports(EYE_GAZE, xr.SystemEyeGazeInteractionPropertiesEXT(), "eye_gaze_interaction")

    def _supports(self, extension: str, answer: Any, feature: str) -> bool:
        """Whether the headset has the feature that an extension of its runtime is for."""
        if extension in self.extensions:
            properties = xr.SystemProperties(next=answer)
            checked(xr.raw_functions.xrGetSystemProperties(self.instance, self.system, ctypes.byref(properties)))
        return bool(getattr(answer, f"supports_{feature}"))


def pose_of(pose: Any) -> Pose:
    """Our `Pose` for an `XrPosef`."""
    p, q = pose.position, pose.orientation
    return Pose(vector(p.x, p.y, p.z), vector(q.x, q.y, q.z, q.w))
