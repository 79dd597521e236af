"""The images that both eyes are drawn into, side by side, and the layer that shows them."""

from __future__ import annotations

import ctypes
from typing import Any

import xr
from OpenGL import GL

from xrviewer.errors import HeadsetError
from xrviewer.graphics.context import Context
from xrviewer.graphics.target import Target
from xrviewer.graphics.views import FAR, NEAR


class _Swapchain:
    def __init__(self, session: Any, size: tuple[int, int], image_format: int, usage: Any) -> None:
        info = xr.SwapchainCreateInfo(
            usage_flags=usage | xr.SwapchainUsageFlags.SAMPLED_BIT | xr.SwapchainUsageFlags.TRANSFER_DST_BIT,
            format=image_format, sample_count=1, width=size[0], height=size[1], face_count=1, array_size=1, mip_count=1,
        )  # fmt: skip
        self.handle = xr.create_swapchain(session, info)
        self.textures = [each.image for each in xr.enumerate_swapchain_images(self.handle, xr.SwapchainImageOpenGLKHR)]

    def acquire(self) -> int:
        index = xr.acquire_swapchain_image(self.handle, xr.SwapchainImageAcquireInfo())
        xr.wait_swapchain_image(self.handle, xr.SwapchainImageWaitInfo(xr.INFINITE_DURATION))
        return int(self.textures[index])

    def release(self) -> None:
        xr.release_swapchain_image(self.handle, xr.SwapchainImageReleaseInfo())


class Swapchains:
    def __init__(self, session: Any, context: Context, eye_size: tuple[int, int], *, with_depth: bool) -> None:
        formats, size = set(xr.enumerate_swapchain_formats(session)), (2 * eye_size[0], eye_size[1])
        if GL.GL_SRGB8_ALPHA8 not in formats:
            raise HeadsetError("The OpenXR runtime offers no sRGB images to OpenGL. Update it, or use SteamVR.")
        usage = xr.SwapchainUsageFlags
        self._eye_size = eye_size
        self._colour = _Swapchain(session, size, GL.GL_SRGB8_ALPHA8, usage.COLOR_ATTACHMENT_BIT)
        self._depth = None
        if with_depth and GL.GL_DEPTH_COMPONENT32F in formats:  # Reversed depth needs floats.
            self._depth = _Swapchain(session, size, GL.GL_DEPTH_COMPONENT32F, usage.DEPTH_STENCIL_ATTACHMENT_BIT)
        context.make_current()
        self.target = Target(
            *size, colour=self._colour.textures[0], depth=self._depth.textures[0] if self._depth else 0
        )
        self._alive: list[Any] = []

    def acquire(self, scale: float) -> tuple[int, int]:
        width, height = self.target.part(scale).size
        self._eye_size = (width // 2, height)
        return self._colour.acquire(), self._depth.acquire() if self._depth else self.target.depth

    def release(self, views: Any, space: Any) -> Any:
        """Returns a pointer to the layer."""
        self._colour.release()
        depths = [None, None]
        if self._depth:
            self._depth.release()
            # Naming the far plane as the near one tells the compositor that depth is reversed.
            depths = [
                xr.CompositionLayerDepthInfoKHR(self._half(self._depth, eye), 0.0, 1.0, FAR, NEAR) for eye in (0, 1)
            ]
        eyes = [
            xr.CompositionLayerProjectionView(view.pose, view.fov, self._half(self._colour, eye), next=depths[eye])
            for eye, view in enumerate(views)
        ]
        self._alive = depths  # `next=` keeps only an address.
        return ctypes.pointer(xr.CompositionLayerProjection(space=space, views=eyes))

    def _half(self, swapchain: _Swapchain, eye: int) -> Any:
        width, height = self._eye_size
        return xr.SwapchainSubImage(
            swapchain.handle, xr.Rect2Di(xr.Offset2Di(eye * width, 0), xr.Extent2Di(width, height))
        )
