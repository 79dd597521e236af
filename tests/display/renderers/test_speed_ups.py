"""What makes frames quick must not change the picture, and must not grow with the scene."""

import numpy as np
import pytest
from OpenGL import GL

from tests.gl_objects import count_gl_objects
from tests.stages import BODY, FLOOR, WEIGHTLESS, body, cube, prim
from xrviewer.display.quality import LEVELS, AdaptiveQuality, Quality, QualityGovernor
from xrviewer.display.renderers import pipeline
from xrviewer.display.renderers.gl.gpu_nodes import GpuNodes
from xrviewer.display.renderers.gl.visibility_buffer import VisibilityBuffer
from xrviewer.display.scene.bounds import Bounds
from xrviewer.display.scene.interpolation import InterpolatedPoses
from xrviewer.display.scene.mesh_tree import MeshTree
from xrviewer.shared.geometry import shapes
from xrviewer.shared.geometry.spatial import Pose, slerp, unit

PERIOD = 1 / 90
FORWARD, VISIBILITY_BUFFER = "forward", "visibility-buffer"


def picture(xr, monkeypatch, shading, *, scale=1.0, samples=0):
    xr.eyes()
    monkeypatch.setenv("XRVIEWER_SHADING", shading)
    loop, headset = xr._loop, xr._headset
    monkeypatch.setattr(type(loop.drawer), "quality", Quality(samples, scale))
    loop.drawer.pipeline = pipeline.RenderPipeline()
    for _ in range(2):  # The second frame starts from what the first left behind.
        loop.drawer.paint_eyes(headset.eyes, target := headset.acquire(scale))
        xr.head.position = xr.head.position + (0.1, 0, 0)
    xr.head.position = xr.head.position - (0.2, 0, 0)
    return target.read().astype(int)


@pytest.mark.parametrize("name", ["playground", "partitions", "primvar_interpolation", "alpha_blend_sort", "roughness"])
def test_shading_in_a_compute_shader_gives_the_rasterisers_picture(simulate, corpus, monkeypatch, name):
    xr, draws, draw = (
        simulate(corpus[name]["path"] if name in corpus else name, eye_size=(250, 190)),
        [],
        VisibilityBuffer.draw,
    )
    monkeypatch.setattr(VisibilityBuffer, "draw", lambda *arguments: draws.append(draw(*arguments)))
    if name == "partitions":
        xr.command("overview")
    forward, visibility_buffer = (picture(xr, monkeypatch, shading) for shading in (FORWARD, VISIBILITY_BUFFER))
    difference = np.abs(forward - visibility_buffer).max(axis=2)
    assert len(draws) == 2 and forward.std() > 3, "it is not blank"
    assert (difference > 3).mean() < 0.002


@pytest.mark.parametrize("name", ["playground", "partitions"])
def test_with_msaa_a_compute_shader_smooths_edges_as_well_as_the_rasteriser(simulate, monkeypatch, name):
    xr = simulate(name, eye_size=(800, 600))
    fine = (picture(xr, monkeypatch, FORWARD) / 255) ** 2.2
    truth = 255 * fine.reshape(150, 4, 400, 4, 3).mean(axis=(1, 3)) ** (1 / 2.2)
    jagged, forward, visibility_buffer = (
        np.square(picture(xr, monkeypatch, shading, scale=0.25, samples=samples) - truth).mean()
        for shading, samples in ((VISIBILITY_BUFFER, 0), (FORWARD, 4), (VISIBILITY_BUFFER, 4))
    )
    assert visibility_buffer < 1.05 * forward and visibility_buffer < jagged / 2


def test_with_msaa_the_added_floor_looks_the_same(stand_in, monkeypatch):
    xr = stand_in(body("Box", (0, 0, 0.25), 0.5), eye_size=(200, 160))
    xr.head.look_at((0, 0, 0.5))
    forward, visibility_buffer = (
        picture(xr, monkeypatch, shading, samples=4) for shading in (FORWARD, VISIBILITY_BUFFER)
    )
    assert (np.abs(forward - visibility_buffer).max(axis=2) > 3).mean() < 0.002 and forward.std() > 3


def test_a_lower_resolution_shows_the_same_view(simulate, monkeypatch, shading):
    xr = simulate("playground", eye_size=(240, 200))
    full, half = (picture(xr, monkeypatch, shading, scale=scale) for scale in (1.0, 0.5))
    assert half.shape == (100, 240, 3)
    assert np.median(np.abs(full.reshape(100, 2, 240, 2, 3).mean(axis=(1, 3)) - half)) < 1


def test_draw_calls_do_not_grow_with_the_number_of_bodies(stand_in, monkeypatch, shading):
    calls, counts = [], []
    for name in (name for name in dir(GL) if name.startswith(("glDraw", "glMultiDraw"))):
        real = getattr(GL, name)
        monkeypatch.setattr(GL, name, lambda *arguments, real=real: calls.append(real(*arguments)))
    for count in (2, 300):
        xr = stand_in(FLOOR, *(body(f"Box{n}", (n % 20, n // 20, 0.1), 0.1 + n / 1000) for n in range(count)))
        xr.run(1 / 90)
        xr.eyes()
        counts.append(len(calls))
        calls.clear()
    assert counts[0] == counts[1] > 0


def test_room_for_a_scenes_meshes_is_made_once(simulate):
    xr = simulate("playground", eye_size=(8, 8))
    xr.eyes()
    scene = xr._loop.drawer.pipeline._geometry._scene
    for buffer in (scene.vertices, scene.indices):
        GL.glGetNamedBufferParameteriv(buffer.name, GL.GL_BUFFER_SIZE, size := GL.GLint())
        assert size.value == buffer.used > 0


def test_changing_stages_leaks_no_gl_objects(simulate, corpus, shading):
    xr, counts = simulate("playground", eye_size=(32, 32)), []
    for _ in range(3):
        for scene in (corpus["roughness"]["path"], "partitions"):
            assert xr.command("open", scene=str(scene))["accepted"]
            xr.eyes()
        counts.append(count_gl_objects(2000))
    assert counts[1] == counts[2] and counts[0]["Buffer"] > 0


def govern(gpu_of, seconds=20, cpu=0.002, governor=None):
    """Returns the governor, and whether each frame was late."""
    governor, late = governor or QualityGovernor(), []
    for _ in range(round(seconds / PERIOD)):
        late.append(cpu + (gpu := gpu_of(LEVELS[governor.level])) > PERIOD)
        governor.observe(cpu, gpu, PERIOD)
    return governor, late


@pytest.mark.parametrize(
    ("plain", "chosen"),
    [
        (0.0015, Quality(4, effects=True)),
        (0.003, Quality(2, effects=True)),
        (0.0048, Quality(2)),
        (0.008, Quality(0)),
        (0.015, Quality(0, 0.7)),
        (1, Quality(0, 0.5)),
    ],
)
def test_effects_and_msaa_go_before_resolution_and_no_more_goes_than_must(plain, chosen):
    at_its_best, _ = govern(lambda quality: 0.001, seconds=1)
    governor, late = govern(lambda quality: plain * quality.weight, governor=at_its_best)
    assert LEVELS[governor.level] == chosen
    assert not any(late[90:]) or plain == 1


def test_quality_comes_back_when_the_load_has_gone():
    governor, _ = govern(lambda quality: 0.02 * quality.weight)
    assert govern(lambda quality: 0.001 * quality.weight, governor=governor)[0].level == 0


def test_frames_that_are_late_on_the_cpu_cost_no_quality():
    governor, _ = govern(lambda quality: 0.001, seconds=1)
    assert govern(lambda quality: 0.001, cpu=0.02, governor=governor)[0].level == 0


def test_the_gpus_timer_stops_while_the_overlay_is_made_and_gives_one_time_for_each_frame(stand_in, monkeypatch):
    xr, running, times = stand_in(FLOOR, eye_size=(16, 16)), [], []
    xr.eyes()
    monkeypatch.setattr("xrviewer.display.quality.is_software", lambda: False)
    monkeypatch.setattr(QualityGovernor, "observe", lambda _, cpu, gpu, period: times.append(gpu))
    drawer = xr._loop.drawer
    drawer.adaptive_quality = AdaptiveQuality(xr._session.client.renderer_controls)

    def noting(real):
        def call(*arguments, **options):
            running.append(bool(GL.glGetQueryiv(GL.GL_TIME_ELAPSED, GL.GL_CURRENT_QUERY)))
            return real(*arguments, **options)

        return call

    for owner, name in ((drawer.pipeline._geometry, "draw"), (drawer, "overlay"), (drawer.pipeline._overlays, "draw")):
        monkeypatch.setattr(owner, name, noting(getattr(owner, name)))
    for _ in range(8):
        with drawer.timing(0.0, PERIOD):
            xr.eyes()
    assert running == [True, False, True] * 8
    assert len(times) == 7 and min(times) > 0


def test_an_idle_panel_is_refreshed_in_frames_with_no_search_but_at_once_when_it_opens(stand_in, monkeypatch):
    xr, frames = stand_in(FLOOR, eye_size=(16, 16)), []
    panel, interactor, scene_view = xr._loop.panel, xr._session.interactor, xr._session.scene_view
    panel._is_scripted = False
    for hand in (xr.left, xr.right):
        hand.point_at(hand.position - (0, 0, 1))
    xr.run(0.1)
    monkeypatch.setattr(panel.tabs, "draw", lambda _: frames[-1].append("panel"))
    monkeypatch.setattr(scene_view, "cast", lambda _: frames[-1].append("search"))
    interactor.toggle_panel()
    for _ in range(45):
        frames.append([])
        xr.run(PERIOD)
        xr.eyes()
    assert "panel" in frames[0] and max(map(len, frames[1:])) == 1
    assert frames[5:].count(["search"]) == 20 and 3 <= frames[1:].count(["panel"]) <= 5


@pytest.mark.parametrize(("plain", "chosen"), [(0.001, "4x MSAA"), (0.002, "2x MSAA"), (0.007, "no MSAA")])
def test_quality_is_chosen_and_said_within_half_a_second_with_no_frame_late(caplog, plain, chosen):
    caplog.set_level("INFO", "xrviewer")
    _, late = govern(lambda quality: plain * quality.weight, seconds=0.5)
    assert caplog.messages == [f"Drawing with {chosen}, to suit the frame time."]
    assert not any(late)


def test_a_level_that_only_looks_affordable_is_tried_ever_more_rarely():
    _, late = govern(lambda quality: 0.02 if quality.samples else 0.002, seconds=300)
    assert np.mean(late) < 0.003


@pytest.mark.parametrize("distance", [0, 100, 10_000])
@pytest.mark.parametrize("points", [1, 2, 6])
def test_the_first_sieve_of_a_query_loses_no_box_and_keeps_few_others(distance, points):
    random, bounds = np.random.default_rng(points), Bounds(3000)
    centres, halves = distance + random.uniform(-9, 9, (3000, 3)), random.uniform(0, 0.9, (3000, 3))
    bounds.fit(centres.T, halves.T)
    for _ in range(20):
        path = distance + random.uniform(-5, 5, 3) + random.uniform(-1, 1, (points, 3)).cumsum(axis=0)
        dense = np.stack([np.interp(np.linspace(0, points - 1, 200), range(points), axis) for axis in path.T], axis=1)
        gaps = (np.abs(dense[:, None] - centres) - halves).max(axis=2).min(axis=0)
        found = set(bounds.near(path[0], 0.5) if points == 1 else bounds.along(path)[1])
        gaps -= 0.5 * (points == 1)
        assert set(np.flatnonzero(gaps <= 0)) <= found <= set(np.flatnonzero(gaps < 0.05))


def test_a_ray_tries_few_meshes_though_every_body_has_its_origin_far_from_its_parts(stand_in, monkeypatch):
    """As CAD programs export them."""
    parts = (cube("Part", (n % 10 - 5, 9 + n // 10, 1), 0.5) for n in range(100))
    xr = stand_in(WEIGHTLESS, *(prim("Xform", f"Body{n}", part, apis=BODY) for n, part in enumerate(parts)))
    world, tried, intersect = xr._session.scene_view, [], MeshTree.intersect
    monkeypatch.setattr(MeshTree, "intersect", lambda *arguments: tried.append(0) or intersect(*arguments))
    for n in (3, 57, 99):
        hit = world.cast(np.array([(n % 10 - 5, 9 + n // 10, z) for z in (3.0, 0.5)]))
        assert world.path_of(hit) == f"/Body{n}" and hit.distance == pytest.approx(1.75)
    assert len(tried) <= 30


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_rays_meet_a_large_mesh_where_geometry_says(is_shuffled):
    (vertices, triangles), random = shapes.sphere(sides=202), np.random.default_rng(2)
    triangles = random.permutation(triangles) if is_shuffled else triangles
    tree = MeshTree(vertices, triangles)
    for _ in range(30):
        start, towards = 3 * unit(random.normal(size=3)), 0.9 * unit(random.normal(size=3))
        step = unit(towards - start)
        (distance,), (normal,) = tree.intersect(start[None], step[None])
        assert distance == pytest.approx(-start @ step - np.sqrt((start @ step) ** 2 - 8), abs=1e-3)
        assert unit(normal) == pytest.approx(start + distance * step, abs=0.03)
    assert tree.intersect(start[None], -step[None])[0] == [np.inf]
    assert (tree.triangles is not triangles) == is_shuffled, "only triangles in no useful order are sorted"


def between_snapshots(count, blend):
    """Half of the quaternions change sign on the way, which is no turn at all."""
    random = np.random.default_rng(count)
    before = random.normal(size=(count, 7))
    after = (before + random.normal(size=(count, 7)) / 5) * np.where(
        np.arange(7) < 3, 1, random.choice([-1, 1], (count, 1))
    )
    for poses in (before, after):
        poses[:, 3:] /= np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
    return InterpolatedPoses(before.astype(np.float32), after.astype(np.float32), blend, random.normal(size=(3, 3, 4)))


@pytest.mark.parametrize("count", [0, 7, 700])
@pytest.mark.parametrize("blend", [0.0, 0.5, 1.0])
def test_rays_and_the_gpu_both_have_bodies_on_the_way_between_two_snapshots(simulate, count, blend):
    interpolated = between_snapshots(count, blend)
    poses = [
        Pose(a.position + blend * (b.position - a.position), slerp(a.orientation, b.orientation, blend))
        for a, b in zip(map(Pose.from_row, interpolated.before), map(Pose.from_row, interpolated.after), strict=True)
    ]
    expected = np.array([np.eye(4)[:3], *(pose.matrix[:3] for pose in poses), *interpolated.animated])
    some = np.array([count + 3, 0, count // 2, count, count + 1])
    assert interpolated.nodes_of(some) == pytest.approx(expected[some], abs=1e-5)
    for n in range(min(count, 7)):
        assert interpolated.pose_of(n).matrix == pytest.approx(poses[n].matrix, abs=1e-5)

    simulate("playground", eye_size=(8, 8)).eyes()  # For its OpenGL context.
    nodes, drawn = GpuNodes(), np.empty(expected.shape, np.float32)
    nodes.begin(InterpolatedPoses(interpolated.after, interpolated.after, 1.0, 0 * interpolated.animated))
    nodes.move(InterpolatedPoses(interpolated.after[::-1], interpolated.before, 0.3, 2 * interpolated.animated))
    nodes.move(interpolated)
    GL.glGetNamedBufferSubData(nodes.matrices.name, 0, drawn.nbytes, drawn)
    assert drawn == pytest.approx(expected, abs=1e-5)
