"""The images that both eyes are drawn into, side by side, and the layer that shows them."""

from __future__ import annotations

import ctypes
from typing import Any

import xr
from OpenGL import GL

from xrviewer.display.graphics.context import Context
from xrviewer.display.graphics.target import Target
from xrviewer.display.graphics.views import FAR, NEAR
from xrviewer.errors import HeadsetError

from .results import OptionalFeature

_DEPTH = GL.GL_DEPTH_COMPONENT32F  # Reversed depth needs floats.


class Swapchain:
    """One OpenXR swapchain. `image` is the texture that was last acquired."""

    def __init__(self, session: Any, size: tuple[int, int], image_format: int, usage: Any) -> None:
        info = xr.SwapchainCreateInfo(
            usage_flags=usage | xr.SwapchainUsageFlags.SAMPLED_BIT | xr.SwapchainUsageFlags.TRANSFER_DST_BIT,
            format=image_format, sample_count=1, width=size[0], height=size[1], face_count=1, array_size=1, mip_count=1,
        )  # fmt: skip
        self.handle = xr.create_swapchain(session, info)
        self._textures = [each.image for each in xr.enumerate_swapchain_images(self.handle, xr.SwapchainImageOpenGLKHR)]
        self.image = 0

    def acquire(self) -> None:
        """Acquire the next image, and wait until it can be drawn into."""
        index = xr.acquire_swapchain_image(self.handle, xr.SwapchainImageAcquireInfo())
        xr.wait_swapchain_image(self.handle, xr.SwapchainImageWaitInfo(xr.INFINITE_DURATION))
        self.image = int(self._textures[index])

    def release(self) -> None:
        """Hand the image back to the runtime."""
        xr.release_swapchain_image(self.handle, xr.SwapchainImageReleaseInfo())


class Swapchains:
    """The colour swapchain, and one for depth while the runtime takes it.

    At full resolution the eyes are drawn straight into the runtime's images. Below it they are drawn into textures of
    our own, and copied to the centre of the runtime's. OpenXR measures an OpenGL image's rectangle from the bottom and
    SteamVR from the top, and only a centred one is the same either way.
    """

    def __init__(self, session: Any, context: Context, eye_size: tuple[int, int], *, with_depth: bool) -> None:
        formats, size = set(xr.enumerate_swapchain_formats(session)), (2 * eye_size[0], eye_size[1])
        if GL.GL_SRGB8_ALPHA8 not in formats:
            raise HeadsetError("The OpenXR runtime offers no sRGB images to OpenGL. Update it, or use SteamVR.")
        usage = xr.SwapchainUsageFlags
        self._context = context
        self._colour = Swapchain(session, size, GL.GL_SRGB8_ALPHA8, usage.COLOR_ATTACHMENT_BIT)
        self._depth_feature = OptionalFeature("a depth swapchain")
        self._depth_swapchain: Swapchain | None = None
        if with_depth and _DEPTH in formats:
            with self._depth_feature.attempt():
                self._depth_swapchain = Swapchain(session, size, _DEPTH, usage.DEPTH_STENCIL_ATTACHMENT_BIT)
        context.make_current()
        self.target = Target(*size)
        self._own_colour, self._own_depth = self.target.colour, self.target.depth
        self._drawn_size = size
        self._alive: list[Any] = []

    def acquire(self, scale: float) -> tuple[int, int]:
        """Acquires this frame's images. Returns the colour and depth textures to attach to `target`."""
        self._drawn_size = self.target.part(scale).size
        self._colour.acquire()
        if self._depth:
            with self._depth_feature.attempt():
                self._depth.acquire()
        if self._is_reduced:
            return self._own_colour, self._own_depth
        return self._colour.image, self._depth.image if self._depth else self._own_depth

    def release(self, views: Any, space: Any, *, blends: bool) -> Any:
        """Hands this frame's images back to the runtime. Returns a pointer to the layer that shows them.

        With `blends`, what is behind shows through by their alpha, which is premultiplied.
        """
        if self._is_reduced:
            self._context.make_current()
            self._copy_to_centre(self._own_colour, self._colour)
            if self._depth:
                self._copy_to_centre(self._own_depth, self._depth)
        self._colour.release()
        depths = [None, None]
        if depth := self._depth:
            with self._depth_feature.attempt():
                depth.release()
                # Naming the far plane as the near one tells the compositor that depth is reversed.
                depths = [xr.CompositionLayerDepthInfoKHR(self._half(depth, eye), 0, 1, FAR, NEAR) for eye in (0, 1)]
        eyes = [
            xr.CompositionLayerProjectionView(view.pose, view.fov, self._half(self._colour, eye), next=depths[eye])
            for eye, view in enumerate(views)
        ]
        self._alive = depths  # `next=` keeps only an address.
        flags = xr.CompositionLayerFlags.BLEND_TEXTURE_SOURCE_ALPHA_BIT if blends else xr.CompositionLayerFlags.NONE
        return ctypes.pointer(xr.CompositionLayerProjection(flags, space, views=eyes))

    @property
    def _depth(self) -> Swapchain | None:
        return None if self._depth_feature.is_dropped else self._depth_swapchain

    @property
    def _is_reduced(self) -> bool:
        return self._drawn_size != self.target.size

    @property
    def _margins(self) -> tuple[int, int]:
        (width, height), (drawn_width, drawn_height) = self.target.size, self._drawn_size
        return (width - drawn_width) // 2, (height - drawn_height) // 2

    def _copy_to_centre(self, texture: int, swapchain: Swapchain) -> None:
        source = texture, GL.GL_TEXTURE_2D, 0, 0, 0, 0
        destination = swapchain.image, GL.GL_TEXTURE_2D, 0, *self._margins, 0
        GL.glCopyImageSubData(*source, *destination, *self._drawn_size, 1)

    def _half(self, swapchain: Swapchain, eye: int) -> Any:
        (left, bottom), width, height = self._margins, self._drawn_size[0] // 2, self._drawn_size[1]
        rectangle = xr.Rect2Di(xr.Offset2Di(left + eye * width, bottom), xr.Extent2Di(width, height))
        return xr.SwapchainSubImage(swapchain.handle, rectangle)
