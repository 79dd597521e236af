"""Finding the OpenXR runtime and its headset, and handing it our OpenGL context."""

from __future__ import annotations

import ctypes
import sys
from typing import Any

import xr

from xrviewer.errors import HeadsetError
from xrviewer.graphics.context import Context, EGLContext
from xrviewer.interactions.spatial import Pose, vector

OPENGL = "XR_KHR_opengl_enable"
EGL = "XR_MNDX_egl_enable"
DEPTH = "XR_KHR_composition_layer_depth"
HANDS = "XR_EXT_hand_tracking"
LOCAL_FLOOR = "XR_EXT_local_floor"


def offered_extensions() -> list[str]:
    try:
        return sorted(each.extension_name.decode() for each in xr.enumerate_instance_extension_properties())
    except xr.XrException:
        raise HeadsetError(
            "No OpenXR runtime is installed. Install Quest Link, SteamVR, Monado or WiVRn, and make it active."
        ) from None


class Runtime:
    def __init__(self, *, needs_egl: bool) -> None:
        offered = offered_extensions()
        if OPENGL not in offered:
            raise HeadsetError("The OpenXR runtime does not support OpenGL. Make SteamVR the active runtime.")
        if needs_egl and EGL not in offered:
            raise HeadsetError("The OpenXR runtime needs an X display. Set DISPLAY.")
        self.extensions = [name for name in (OPENGL, DEPTH, HANDS, LOCAL_FLOOR, *[EGL] * needs_egl) if name in offered]
        application = xr.ApplicationInfo(application_name="xrviewer", api_version=xr.Version(1, 0, 0))
        try:
            self.instance = xr.create_instance(
                xr.InstanceCreateInfo(application_info=application, enabled_extension_names=self.extensions)
            )
        except xr.XrException:
            raise HeadsetError("The OpenXR runtime is installed but is not running. Start it.") from None
        self.name: str = xr.get_instance_properties(self.instance).runtime_name.decode()
        try:
            self.system = xr.get_system(self.instance, xr.SystemGetInfo(xr.FormFactor.HEAD_MOUNTED_DISPLAY))
        except xr.XrException:
            self.close()
            raise HeadsetError(f"{self.name} has no headset. Connect one and wake it.") from None
        hands = xr.SystemHandTrackingPropertiesEXT()
        properties = xr.SystemProperties(next=hands) if HANDS in self.extensions else xr.SystemProperties()
        checked(xr.raw_functions.xrGetSystemProperties(self.instance, self.system, ctypes.byref(properties)))
        self.headset: str = properties.system_name.decode()
        self.tracks_hands = bool(hands.supports_hand_tracking)

    def create_session(self, context: Context) -> Any:
        xr.get_opengl_graphics_requirements_khr(self.instance, self.system)  # The specification demands the call.
        binding = _binding(context)
        return xr.create_session(self.instance, xr.SessionCreateInfo(system_id=self.system, next=binding))

    def floor_space(self, session: Any) -> Any:
        offered, kinds = set(xr.enumerate_reference_spaces(session)), xr.ReferenceSpaceType
        kind = next(each for each in (kinds.STAGE, kinds.LOCAL_FLOOR, kinds.LOCAL) if each in offered)
        # LOCAL is at the eyes, so the floor has to be guessed.
        origin = xr.Posef(position=xr.Vector3f(0, -1.6 if kind == kinds.LOCAL else 0, 0))
        return xr.create_reference_space(session, xr.ReferenceSpaceCreateInfo(kind, origin))

    def close(self) -> None:
        """Destroys the session and everything else that was made from the instance."""
        xr.destroy_instance(self.instance)


def checked(result: int) -> None:
    outcome = xr.check_result(xr.Result(result))
    if outcome.is_exception():
        raise outcome


def pose_of(pose: Any) -> Pose:
    p, q = pose.position, pose.orientation
    return Pose(vector(p.x, p.y, p.z), vector(q.x, q.y, q.z, q.w))


def _binding(context: Context) -> Any:
    if sys.platform == "win32":
        from OpenGL import WGL  # noqa: PLC0415

        binding = xr.GraphicsBindingOpenGLWin32KHR()
        binding.h_dc, binding.h_glrc = WGL.wglGetCurrentDC(), WGL.wglGetCurrentContext()
        return binding
    if isinstance(context, EGLContext):
        from OpenGL.EGL import eglGetProcAddress  # noqa: PLC0415

        binding = xr.GraphicsBindingEGLMNDX()
        binding.get_proc_address = ctypes.cast(eglGetProcAddress.load(), xr.PFN_xrEglGetProcAddressMNDX)
        binding.display, binding.config, binding.context = context.display, context.config, context.context
        return binding
    from OpenGL import GLX  # noqa: PLC0415

    display, glx_context = GLX.glXGetCurrentDisplay(), GLX.glXGetCurrentContext()
    return xr.GraphicsBindingOpenGLXlibKHR(
        x_display=display, glx_drawable=GLX.glXGetCurrentDrawable(), glx_context=glx_context
    )
