"""The layers that go behind the eyes' images: the user's room, and the panel."""

from __future__ import annotations

import ctypes
from typing import Any

import xr
from OpenGL import GL

from xrviewer.display.graphics.context import Context
from xrviewer.display.headsets.headset import PanelLayer

from .results import OptionalFeature
from .runtime import PASSTHROUGH, STEREO, Runtime
from .swapchains import Swapchain

_Blend = xr.EnvironmentBlendMode


class Passthrough:
    """The room behind the scene, through the alpha blend mode or else a layer of XR_FB_passthrough."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._modes = [
            _Blend(mode) for mode in xr.enumerate_environment_blend_modes(runtime.instance, runtime.system, STEREO)
        ]
        self._feature = OptionalFeature("passthrough")
        self._feature.is_dropped = PASSTHROUGH not in runtime.extensions
        self._handles: tuple[Any, Any] | None = None

    @property
    def refusal(self) -> str | None:
        """Why the room cannot be shown, if it cannot."""
        if _Blend.ALPHA_BLEND in self._modes or not self._feature.is_dropped:
            return None
        lack = "refused" if PASSTHROUGH in self._runtime.extensions else "offers neither the alpha blend mode nor"
        return f"Passthrough is not available: {self._runtime.name} {lack} {PASSTHROUGH}."

    def show(self, on: bool) -> tuple[Any, list[Any]]:
        """Return a frame's blend mode and its first layers. The cameras run only while they are needed."""
        if on and _Blend.ALPHA_BLEND in self._modes:
            return _Blend.ALPHA_BLEND, []
        mode = _Blend.OPAQUE if _Blend.OPAQUE in self._modes else self._modes[0]
        if on != bool(self._handles) and not self._feature.is_dropped:
            with self._feature.attempt():
                self._start() if on else self._stop()
        if not self._handles:
            return mode, []
        layer = xr.CompositionLayerPassthroughFB(layer_handle=self._handles[1])
        layer.layer_flags = xr.CompositionLayerFlags.BLEND_TEXTURE_SOURCE_ALPHA_BIT  # Its constructor drops them.
        return mode, [ctypes.pointer(layer)]

    def _start(self) -> None:
        session, running = self._runtime.session, xr.PassthroughFlagsFB.IS_RUNNING_AT_CREATION_BIT
        cameras = xr.create_passthrough_fb(session, xr.PassthroughCreateInfoFB(running))
        info = xr.PassthroughLayerCreateInfoFB(cameras, running, xr.PassthroughLayerPurposeFB.RECONSTRUCTION)
        self._handles = cameras, xr.create_passthrough_layer_fb(session, info)

    def _stop(self) -> None:
        assert self._handles
        (cameras, layer), self._handles = self._handles, None
        xr.destroy_passthrough_layer_fb(layer)
        xr.destroy_passthrough_fb(cameras)


class PanelQuadLayer:
    """The panel as a quad layer, which the compositor samples once, straight onto the display."""

    def __init__(self, session: Any, context: Context) -> None:
        self._session, self._context = session, context
        self.feature = OptionalFeature("a layer for the panel")
        self._swapchain: Swapchain | None = None
        self._size = (0, 0)

    def show(self, panel: PanelLayer | None, space: Any) -> list[Any]:
        """Copy the panel's texture into the runtime's image, and return the layer that shows it, if there is one."""
        if panel and not self.feature.is_dropped:
            with self.feature.attempt():
                swapchain = self._copy(panel.texture)
                image = xr.SwapchainSubImage(
                    swapchain.handle, xr.Rect2Di(xr.Offset2Di(0, 0), xr.Extent2Di(*self._size))
                )
                pose = xr.Posef(xr.Quaternionf(*panel.pose.orientation), xr.Vector3f(*panel.pose.position))
                layer = xr.CompositionLayerQuad(space=space, sub_image=image, pose=pose, size=xr.Extent2Df(*panel.size))
                return [ctypes.pointer(layer)]
        return []

    def _copy(self, texture: int) -> Swapchain:
        if self._swapchain is None:
            self._context.make_current()
            self._size = _extent(texture, GL.GL_TEXTURE_WIDTH), _extent(texture, GL.GL_TEXTURE_HEIGHT)
            usage = xr.SwapchainUsageFlags.COLOR_ATTACHMENT_BIT
            self._swapchain = Swapchain(self._session, self._size, GL.GL_SRGB8_ALPHA8, usage)
        self._swapchain.acquire()
        self._context.make_current()
        corner = GL.GL_TEXTURE_2D, 0, 0, 0, 0
        GL.glCopyImageSubData(texture, *corner, self._swapchain.image, *corner, *self._size, 1)
        self._swapchain.release()
        return self._swapchain


def _extent(texture: int, which: int) -> int:
    GL.glGetTextureLevelParameteriv(texture, 0, which, value := GL.GLint())
    return int(value.value)
