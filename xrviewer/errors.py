"""Errors that a user can put right. Each message names the cause and the next step."""


class XRViewerError(Exception):
    """The base of every error that xrviewer raises on purpose."""


class SceneError(XRViewerError):
    """A scene, or an option that goes with it, cannot be used."""


class RecordingError(XRViewerError):
    """A recording cannot be written, read or exported."""


class HeadsetError(XRViewerError):
    """There is no OpenXR headset to use."""


class GraphicsError(XRViewerError):
    """OpenGL, a window or a renderer could not be started."""
