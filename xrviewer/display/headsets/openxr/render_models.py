"""The runtime's own models of the controllers, through XR_EXT_interaction_render_model."""

from __future__ import annotations

import ctypes
import io
import logging
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import xr

from xrviewer.display.graphics.model import Model
from xrviewer.display.headsets.headset import ControllerModels
from xrviewer.shared.geometry.shapes import pack
from xrviewer.shared.geometry.spatial import Pose
from xrviewer.shared.protocol.input import Side

from .bindings import hand_path
from .controllers import locate
from .results import OptionalFeature, checked
from .runtime import CONTROLLER_MODELS, Runtime

log = logging.getLogger("xrviewer")


class RenderModels:
    """The model in each hand, which is read on another thread. Its buttons do not move."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._feature = runtime, OptionalFeature("its models of the controllers")
        self._feature.is_dropped = CONTROLLER_MODELS not in runtime.extensions
        self._reader = ThreadPoolExecutor(1, "controller models")
        self._held: dict[str, tuple[Any, Future[Model | None]]] = {}
        """By the hand's path: the model's space, and its mesh."""
        self._handles: list[Any] = []

    def refresh(self) -> None:
        """Ask for the models again, after the runtime has said that they changed."""
        if self._feature.is_dropped:
            return
        with self._feature.attempt():
            for space, _ in self._held.values():
                xr.destroy_space(space)
            for handle in self._handles:
                xr.destroy_render_model_ext(handle)
            self._held, self._handles, info = {}, [], xr.InteractionRenderModelIdsEnumerateInfoEXT()
            for identity in xr.enumerate_interaction_render_model_ids_ext(self._runtime.session, info):
                # It may need a glTF extension that we lack, and then our own model is drawn.
                with suppress(xr.RenderModelGltfExtensionRequiredEXTError, xr.RenderModelAssetUnavailableEXTError):
                    self._add(identity)

    def read(self, space: Any, time: int) -> ControllerModels:
        """Each side's model and its pose in `space` at `time` [ns], where both are known."""

        def located(side: Side) -> tuple[Model, Pose] | None:
            own_space, reading = self._held.get(hand_path(side), (None, None))
            if reading and reading.done() and (model := reading.result()) and (pose := locate(own_space, space, time)):
                return model, pose
            return None

        return located(Side.LEFT), located(Side.RIGHT)

    def _add(self, identity: int) -> None:
        instance, session = self._runtime.instance, self._runtime.session
        self._handles.append(handle := xr.create_render_model_ext(session, xr.RenderModelCreateInfoEXT(identity)))
        paths = xr.enumerate_render_model_subaction_paths_ext(handle, xr.InteractionRenderModelSubactionPathInfoEXT())
        if len(paths) == 1:
            asset_info = xr.RenderModelAssetCreateInfoEXT(_cache_id(instance, handle))
            asset = xr.create_render_model_asset_ext(session, asset_info)
            reading = self._reader.submit(read_glb, _asset_data(instance, asset))
            xr.destroy_render_model_asset_ext(asset)
            space = xr.create_render_model_space_ext(session, xr.RenderModelSpaceCreateInfoEXT(handle))
            self._held[xr.path_to_string(instance, paths[0])] = space, reading


def _function(instance: Any, name: str) -> Any:
    return ctypes.cast(xr.get_instance_proc_addr(instance, name), getattr(xr, f"PFN_{name}"))


def _cache_id(instance: Any, model: Any) -> Any:
    """Return the UUID of a model's asset. pyopenxr's own wrapper cannot construct its result."""
    info, properties = xr.RenderModelPropertiesGetInfoEXT(), xr.RenderModelPropertiesEXT(xr.UuidEXT())
    checked(_function(instance, "xrGetRenderModelPropertiesEXT")(model, ctypes.byref(info), ctypes.byref(properties)))
    return properties.cache_id


def _asset_data(instance: Any, asset: Any) -> bytes:
    """Return an asset's glTF. pyopenxr's own wrapper asks only for its size."""
    get, info = _function(instance, "xrGetRenderModelAssetDataEXT"), xr.RenderModelAssetDataGetInfoEXT()
    checked(get(asset, ctypes.byref(info), ctypes.byref(size := xr.RenderModelAssetDataEXT())))
    buffer = (ctypes.c_uint8 * size.buffer_count_output)()
    checked(get(asset, ctypes.byref(info), ctypes.byref(xr.RenderModelAssetDataEXT(len(buffer), buffer=buffer))))
    return bytes(buffer)


def read_glb(data: bytes) -> Model | None:
    """Return a binary glTF's meshes as one model, coloured at its vertices, or None with a warning."""
    import trimesh  # noqa: PLC0415  It is slow to import.

    parts = []
    try:
        meshes: Any = trimesh.load_scene(io.BytesIO(data), "glb").dump()
        for mesh in meshes:
            visual = mesh.visual.to_color() if mesh.visual.kind == "texture" else mesh.visual
            colours = (np.asarray(visual.vertex_colors) / 255) ** 2.2
            parts.append((pack(mesh.vertices, mesh.vertex_normals, 0, colours), mesh.faces))
        return Model.of_parts(parts)
    except Exception as error:  # The reader meets a file that it cannot use with errors of every kind.
        log.warning("The runtime's model of a controller cannot be read, so ours is drawn: %r", error)
        return None
