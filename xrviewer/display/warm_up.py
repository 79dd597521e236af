"""Does before the first frame what is slow only the first time."""

from __future__ import annotations

import numpy as np
from msgspec.structs import replace

from xrviewer.shared.geometry import shapes
from xrviewer.shared.geometry.spatial import ZERO, Pose, Z
from xrviewer.shared.protocol.input import Side
from xrviewer.shared.protocol.rig import Rig
from xrviewer.shared.protocol.scene import SHARED, STATIC, Instances, Light, LightKind, Material, Mesh, Sky

from .frame_loop import FrameLoop
from .graphics.objects import is_software
from .graphics.views import Frustum, View
from .renderers.overlay import Label, Overlay
from .renderers.renderer import RenderRequest
from .scene.replica import SceneReplica, empty_scene
from .scene.scene_view import SceneView
from .session.controller_model import controller_model

_WHITE = (1.0, 1.0, 1.0, 1.0)


def warm_up(loop: FrameLoop) -> None:
    """Compile the usual shaders, and draw with them once, since a GPU's driver finishes each at its first use."""
    pipeline = loop.drawer.pipeline
    pipeline.warm_up()
    loop.panel.warm_up()
    if not is_software():
        scene_view, eye = _one_cube(), View(Pose(3 * Z), Frustum(-1, 1, 1, -1))
        request = RenderRequest(scene_view, scene_view.layout, [eye], eye, Rig(), has_effects=True)
        pipeline.paint_unseen(request, _usual_overlay())


def _one_cube() -> SceneView:
    sun = Light(LightKind.DISTANT, ZERO, -Z, np.ones(3))
    sky = Sky(np.ones((2, 4, 4), np.float16), np.ones((9, 3), np.float32))
    replica = SceneReplica(replace(empty_scene(), lights=[sun], skies={SHARED: sky}))
    mesh, material, node, partition, prim = np.array([[0], [0], [STATIC], [SHARED], [-1]], np.int32)
    matrix, colour = np.eye(3, 4, dtype=np.float32)[None], np.ones((1, 4), np.float32)
    instances = Instances(0, mesh, material, node, partition, prim, matrix, colour)
    for piece in (Mesh(0, *shapes.cube()), Material(0), instances):
        replica.apply(piece)
    replica.complete()
    return SceneView(replica)


def _usual_overlay() -> Overlay:
    overlay = Overlay(labels=[Label("xrviewer", Z, 0.2)], highlights=[(np.array([0]), _WHITE)])
    overlay.models += [(controller_model(side), np.eye(4), 1.0) for side in Side]
    overlay.ball(Z, 0.1, _WHITE)
    return overlay
