"""The runtime's optional features. What Monado lacks is injected at pyopenxr's functions, from the specification."""

import ctypes

import numpy as np
import pytest
import trimesh
import xr
from scipy import ndimage

from tests.display.headsets.monado import in_monados_root, monado
from tests.display.headsets.test_faults import seen_the_controls  # noqa: F401
from tests.display.headsets.test_monado import ROOM, showing
from tests.display.headsets.test_session import connected, frame, frames
from tests.processes import screen, until, viewer, x_server
from tests.stages import RED
from xrviewer.display.headsets.headset import Presentation
from xrviewer.display.headsets.openxr import render_models, runtime

# The panel opens with the scene, with a green ball in front of it where a hand might be.
WITH_A_PANEL = """
import numpy as np
from xrviewer.cli import app
from xrviewer.display.headsets.openxr import layers
from xrviewer.display.view_drawer import ViewDrawer
def overlay(drawer, real=ViewDrawer.overlay, **options):
    interactor = drawer._session.interactor
    interactor.panel_quad = None
    interactor.toggle_panel()
    drawn = real(drawer, **options)
    drawn.ball(interactor.rig.point(interactor.panel_quad.pose.apply(np.array([0, 0, 0.1]))), 0.02, (1, 0, 1, 1))
    return drawn
def show(self, panel, space, real=layers.PanelQuadLayer.show):
    self.feature.is_dropped = {is_refused}
    shown = real(self, panel, space)
    open("layers", "a").write(str(len(shown)))
    return shown
ViewDrawer.overlay, layers.PanelQuadLayer.show = overlay, show
app.main()
"""


def presenting(worn, presentation):
    worn.wait()
    if worn.read().eyes:
        worn.acquire(1.0).clear((0, 0, 0, 0))
    worn.submit(presentation)


def posting(patch, *events):
    waiting = list(events)

    def poll(instance, real=xr.poll_event):
        return waiting.pop(0) if waiting else real(instance)

    patch.setattr(xr, "poll_event", poll)


@in_monados_root
def test_the_panel_is_a_layer_in_the_same_place_with_hands_in_front_and_the_mirror_has_it_too(stage, tmp_path):
    def with_a_ball(display):
        image = screen(display).astype(int)
        return (image[..., [0, 2]].min(axis=2) - image[..., 1] > 100).sum() > 50 and [image]

    windows = []
    with monado(tmp_path) as service, x_server("1312x720") as desktop:
        for is_refused in (False, True):
            options = {
                "environment": service.environment | {"DISPLAY": desktop},
                "program": ("-c", WITH_A_PANEL.format(is_refused=is_refused)),
            }
            with viewer(tmp_path, stage(*ROOM), "--headset", "openxr", **options) as view:
                until(lambda view=view: view.physics and showing(service, RED)(), "the scene", 60)
                count = len((tmp_path / "layers").read_text())
                until(lambda count=count: len((tmp_path / "layers").read_text()) > count + 15, "the new layer to show")
                windows.append(
                    [until(lambda each=each: with_a_ball(each), "the ball")[0] for each in (service.display, desktop)]
                )
                assert (tmp_path / "layers").read_text()[-1] == "10"[is_refused]
                view.interrupt()
            until(lambda: not showing(service, RED)(), "the picture to go", 30)
        service.assert_valid()
    for layered, drawn in zip(*windows, strict=True):
        is_dark = [np.abs(each[:, 360:] - (34, 38, 48)).max(axis=2) < 25 for each in (layered, drawn)]
        is_panel = [ndimage.binary_fill_holes(ndimage.binary_closing(each, iterations=6)) for each in is_dark]
        assert is_panel[1].sum() > 20_000 and (is_panel[0] != is_panel[1]).sum() < 0.05 * is_panel[1].sum()


@in_monados_root
def test_monado_has_one_refresh_rate_takes_hand_bindings_and_says_that_it_has_no_passthrough(tmp_path):
    with connected(tmp_path) as (_, wear), pytest.MonkeyPatch.context() as patch, wear() as worn:
        assert "neither the alpha blend mode nor XR_FB_passthrough" in worn.extras.why_no_passthrough
        assert "ext/hand_interaction_ext" in worn._session.controllers.accepted_profiles
        (rate,), asked = worn.extras.refresh_rates, []
        real = xr.request_display_refresh_rate_fb
        patch.setattr(xr, "request_display_refresh_rate_fb", lambda *call: asked.append(call[1]) or real(*call))
        for wanted in (90, rate, rate):
            presenting(worn, Presentation(refresh_rate=wanted))
        assert asked == [rate] and frame(worn).eyes


@in_monados_root
def test_passthrough_uses_the_alpha_blend_mode_or_else_a_layer_behind_the_eyes(tmp_path):
    ended, calls, blend = [], [], xr.EnvironmentBlendMode

    def end(session, info, real=xr.end_frame):
        layers = [(each.contents.type.name, int(each.contents.layer_flags)) for each in info.layers]
        ended.append((info.environment_blend_mode, layers))
        real(session, xr.FrameEndInfo(info.display_time, blend.OPAQUE, layers=list(info.layers)[-1:]))

    eyes, blended = "COMPOSITION_LAYER_PROJECTION", int(xr.CompositionLayerFlags.BLEND_TEXTURE_SOURCE_ALPHA_BIT)
    with connected(tmp_path) as (_, wear), pytest.MonkeyPatch.context() as patch:
        patch.setattr(xr, "end_frame", end)
        with pytest.MonkeyPatch.context() as more:
            more.setattr(xr, "enumerate_environment_blend_modes", lambda *_: [blend.OPAQUE, blend.ALPHA_BLEND])
            with wear() as worn:
                presenting(worn, Presentation(is_passthrough=True))
                assert (worn.extras.why_no_passthrough, ended[-1]) == (None, (blend.ALPHA_BLEND, [(eyes, blended)]))

        def start(self, real=runtime.Runtime.__init__, **options):
            real(self, **options)
            self.extensions.append(runtime.PASSTHROUGH)

        patch.setattr(runtime.Runtime, "__init__", start)
        for name, handle in (("passthrough", xr.PassthroughFB), ("passthrough_layer", xr.PassthroughLayerFB)):
            patch.setattr(xr, f"create_{name}_fb", lambda *_, name=name, handle=handle: calls.append(name) or handle())
            patch.setattr(xr, f"destroy_{name}_fb", lambda _, name=name: calls.remove(name))
        with wear() as worn:
            presenting(worn, Presentation(is_passthrough=True))
            assert ended[-1] == (blend.OPAQUE, [("COMPOSITION_LAYER_PASSTHROUGH_FB", blended), (eyes, blended)])
            assert calls == ["passthrough", "passthrough_layer"]
            frame(worn)
            assert (ended[-1], calls) == ((blend.OPAQUE, [(eyes, 0)]), [])


@in_monados_root
def test_a_headset_that_is_taken_off_lets_go_and_is_not_drawn_for(tmp_path):
    with connected(tmp_path) as (_, wear), pytest.MonkeyPatch.context() as patch, wear() as worn:
        for is_worn in (False, True):
            posting(patch, xr.EventDataUserPresenceChangedEXT(is_user_present=is_worn))
            seen = frames(worn, 3)[-1]
            assert (seen.input.focused, bool(seen.eyes)) == (is_worn, is_worn)


@in_monados_root
def test_the_runtimes_own_controller_is_read_and_placed(tmp_path):
    box = trimesh.creation.box((0.02, 0.04, 0.1))
    box.visual.vertex_colors = (255, 0, 0, 255)
    glb = trimesh.Scene(box).export(file_type="glb")

    @xr.PFN_xrGetRenderModelAssetDataEXT
    def asset_data(_asset, _info, data):
        data.contents.buffer_count_output = len(glb)
        if data.contents.buffer_capacity_input:
            ctypes.memmove(data.contents.buffer, glb, len(glb))
        return 0

    with connected(tmp_path) as (service, wear), pytest.MonkeyPatch.context() as patch, wear() as worn:
        session = worn._session
        session._models._feature.is_dropped = False
        right_hand = xr.string_to_path(session.runtime.instance, "/user/hand/right")
        answers = {
            "enumerate_interaction_render_model_ids_ext": [7],
            "create_render_model_ext": xr.RenderModelEXT(),
            "enumerate_render_model_subaction_paths_ext": [right_hand],
            "create_render_model_asset_ext": xr.RenderModelAssetEXT(),
            "destroy_render_model_asset_ext": None,
            "create_render_model_space_ext": session.controllers._spaces[1][1],
        }
        for name, answer in answers.items():
            patch.setattr(xr, name, lambda *_, answer=answer: answer)
        real, properties = xr.get_instance_proc_addr, xr.PFN_xrGetRenderModelPropertiesEXT(lambda *_: 0)
        functions = {"xrGetRenderModelAssetDataEXT": asset_data, "xrGetRenderModelPropertiesEXT": properties}
        patch.setattr(xr, "get_instance_proc_addr", lambda instance, name: functions.get(name) or real(instance, name))
        posting(patch, xr.EventDataInteractionRenderModelsChangedEXT())
        model, pose = until(lambda: frame(worn).controller_models[1], "the model")
        assert pose.position == pytest.approx(service.right.position) and frame(worn).controller_models[0] is None
        assert np.ptp(model.vertices[:, :3], axis=0) == pytest.approx((0.02, 0.04, 0.1))
        assert model.vertices[0, 8:].tolist() == [1, 0, 0, 1]


def test_a_model_that_cannot_be_read_is_named_and_ours_is_kept(caplog):
    assert render_models.read_glb(b"glTF and no more") is None and "ours is drawn" in caplog.text
