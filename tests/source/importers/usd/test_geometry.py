import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.person import centre_of, hue, look, pixel_at, where
from tests.stages import BLUE, GREEN, RED, cube, glowing, marker, mesh, painted, placed, prim
from xrviewer.shared.geometry import polygons, shapes
from xrviewer.source.importers.usd import authored

SQUARES = [(x, 0, z) for z in (1, 2) for x in (-1, 0, 1)], [[0, 1, 4, 3], [1, 2, 5, 4]]
LEFT, RIGHT = (-0.9, 0, 1.5), (0.9, 0, 1.5)
BOX = (
    shapes.box_corners(np.array([-0.5, -0.5, 1]), np.array([0.5, 0.5, 2])),
    [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]],
)
FLAT = 'uniform token subdivisionScheme = "none"'
SECONDS = "startTimeCode = 0\nendTimeCode = 20\ntimeCodesPerSecond = 10"


def hues(xr, *points):
    image = look(xr)
    return [hue(pixel_at(xr, image, point)) for point in points]


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(st.lists(st.floats(0.2, 2), min_size=4, max_size=12), st.booleans())
def test_triangles_cover_exactly_the_area_of_any_star_shaped_polygon(radii, clockwise):
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False) * (-1 if clockwise else 1)
    points = np.stack([radii * np.cos(angles), np.zeros(len(radii)), radii * np.sin(angles)], axis=1)
    corners, _ = polygons.triangulate(points, np.array([len(radii)]), np.arange(len(radii)))
    areas, whole = polygons.area_vectors(points, corners), np.cross(points, np.roll(points, -1, axis=0)).sum(axis=0)
    assert areas.sum(axis=0) == pytest.approx(whole)
    assert np.linalg.norm(areas, axis=1).sum() == pytest.approx(np.linalg.norm(whole))


def test_a_concave_face_leaves_its_notch_open_and_a_hole_is_not_drawn(stand_in):
    notched = mesh("U", [(-1, 0, 1), (1, 0, 1), (1, 0, 2), (0, 0, 1.2), (-1, 0, 2)], [range(5)], painted(RED))
    assert hues(stand_in(notched), (0, 0, 1.6), (0, 0, 1.1), (-0.9, 0, 1.7)) == [None, "r", "r"]
    assert hues(stand_in(mesh("Holed", *SQUARES, painted(RED), "int[] holeIndices = [1]")), LEFT, RIGHT) == ["r", None]


@pytest.mark.parametrize(
    ("interpolation", "colours", "more"),
    [
        ("uniform", [RED, BLUE], ""),
        ("vertex", [RED, GREEN, BLUE] * 2, ""),
        ("varying", [RED, GREEN, BLUE] * 2, ""),
        ("faceVarying", [RED] * 4 + [BLUE] * 4, ""),
        ("faceVarying", [BLUE, RED], "int[] primvars:displayColor:indices = [1, 1, 1, 1, 0, 0, 0, 0]"),
    ],
)
def test_every_interpolation_puts_red_on_the_left_and_blue_on_the_right(stand_in, interpolation, colours, more):
    primvar = f'color3f[] primvars:displayColor = {colours} (interpolation = "{interpolation}")'
    assert hues(stand_in(mesh("Mesh", *SQUARES, primvar, more)), LEFT, RIGHT) == ["r", "b"]


def test_a_subset_has_its_own_material(stand_in):
    subset = prim(
        "GeomSubset",
        "Right",
        'uniform token elementType = "face"',
        'uniform token familyName = "materialBind"',
        "int[] indices = [1]",
        glowing(BLUE, "/Mesh/Right"),
        apis=("MaterialBindingAPI",),
    )
    assert hues(stand_in(mesh("Mesh", *SQUARES, painted(RED), subset)), LEFT, RIGHT) == ["r", "b"]


@pytest.mark.parametrize(
    ("faces", "lines"),
    [
        ([face[::-1] for face in BOX[1]], ['uniform token orientation = "leftHanded"']),
        (BOX[1], [placed(scale=(-1, 1, 1))]),
        ([face[::-1] for face in BOX[1]], []),
    ],
    ids=["left-handed", "mirrored", "inside out"],
)
def test_winding_and_mirroring_do_not_change_how_a_box_looks(stand_in, faces, lines):
    plain = look(stand_in(mesh("Box", *BOX, FLAT)), (1.5, -2, 2.6))
    assert (
        np.abs(look(stand_in(mesh("Box", BOX[0], faces, FLAT, *lines)), (1.5, -2, 2.6)).astype(int) - plain).mean()
        < 0.3
    )


def test_from_inside_only_a_double_sided_solid_is_seen(stand_in):
    views = [
        look(stand_in(mesh("Box", *BOX, painted(RED), f"uniform bool doubleSided = {sided}")), (0, -0.1, 1.5))
        for sided in (0, 1)
    ]
    assert [hue(view[160, 160]) for view in views] == [None, "r"]


def test_a_subdivision_surface_is_shaded_smoothly_and_a_polygon_mesh_flat(stand_in):
    rows = [look(stand_in(mesh("Box", *BOX, scheme)))[160, 115:205, 0] for scheme in ("", FLAT)]
    assert np.ptp(rows[0]) > 25 > 6 > np.ptp(rows[1])


@pytest.mark.parametrize(
    ("kind", "lines", "half_size"),
    [
        ("Sphere", ["double radius = 0.1"], (0.1, 0.1)),
        ("Capsule", ["double radius = 0.05", "double height = 0.4", 'uniform token axis = "X"'], (0.25, 0.05)),
        ("Cylinder", ["double radius = 0.05", "double height = 0.6"], (0.05, 0.3)),
        ("Cone", ["double radius = 0.3", "double height = 0.01", 'uniform token axis = "Y"'], (0.3, 0.3)),
        ("Plane", ["double width = 0.8", "double length = 0.2", 'uniform token axis = "Y"'], (0.4, 0.1)),
        ("Points", ["point3f[] points = [(-0.3, 0, 0), (0.3, 0, 0)]", "float[] widths = [0.1, 0.1]"], (0.35, 0.05)),
        (
            "BasisCurves",
            [
                "point3f[] points = [(0, 0, -0.4), (0, 0, -0.1), (0, 0, 0.1), (0, 0, 0.4)]",
                "int[] curveVertexCounts = [4]",
                "float[] widths = [0.1]",
            ],
            (0.05, 0.4),
        ),
    ],
)
def test_each_kind_of_shape_has_its_size(stand_in, kind, lines, half_size):
    mask = where(look(stand_in(prim(kind, "Shape", *lines, placed((0, 0, 1.5)), painted(RED)))), RED)
    rows, columns = np.nonzero(mask)
    assert (np.ptp(columns) + 1, np.ptp(rows) + 1) == pytest.approx(np.multiply(half_size, 160), abs=2)


def test_guides_proxies_and_invisible_prims_are_not_drawn(stand_in):
    hidden = [
        prim("Xform", f"Group{n}", line, cube("Cube", (0, 0, 1.5), 1, painted(RED)))
        for n, line in enumerate(
            ['uniform token purpose = "guide"', 'uniform token purpose = "proxy"', 'token visibility = "invisible"']
        )
    ]
    assert not where(look(stand_in(*hidden)), RED).any()


def test_nested_instances_share_one_mesh(stand_in):
    def scatter(name, inner, positions):
        return prim(
            "PointInstancer",
            name,
            f"rel prototypes = <{inner[0]}>",
            f"int[] protoIndices = {[0] * len(positions)}",
            f"point3f[] positions = {positions}",
            inner[1],
        )

    row = scatter("Row", ("/Grid/Row/Cube", cube("Cube", (0, 0, 0), 0.2, painted(RED))), [(-0.6, 0, 0), (0.6, 0, 0)])
    xr = stand_in(scatter("Grid", ("/Grid/Row", row), [(0, 0, 1), (0, 0, 2)]))
    assert hues(xr, (-0.6, 0, 1), (0.6, 0, 2), (0, 0, 1.5), (0, 0, 0.05)) == ["r", "r", None, None]
    instances = xr._session.scene_view.replica.instances
    assert np.bincount(instances.mesh[instances.prim >= 0]).tolist() == [4]


@pytest.mark.parametrize("batch", [1, 2, 256])
def test_the_tree_has_an_instancers_used_prototypes_and_then_its_siblings(stand_in, monkeypatch, batch):
    monkeypatch.setattr(authored, "_BATCH", batch)
    used, unused = prim("Xform", "Used", cube("Cube", (0, 0, 0), 0.2)), cube("Unused", (0, 0, 0), 0.2)
    layout = "rel prototypes = </Top/Row/Used>", "int[] protoIndices = [0]", "point3f[] positions = [(1, 0, 0)]"
    row, sibling = prim("PointInstancer", "Row", *layout, used, unused), cube("Row2", (2, 0, 0), 0.2)
    xr = stand_in(prim("Xform", "Top", placed((0, 0, 1)), row, sibling), cube("Last", (3, 0, 0), 0.2))
    replica = xr._session.scene_view.replica
    tree = {"/Top": 5, "/Top/Row": 4, "/Top/Row/Used": 4, "/Top/Row/Used/Cube": 4, "/Top/Row2": 5, "/Last": 6}
    assert list(zip(replica.paths, replica.ends, strict=True))[:6] == list(tree.items())
    assert replica.instances.matrix[:3, :, 3].tolist() == [[1, 0, 1], [2, 0, 1], [3, 0, 0]]


def test_transforms_points_and_visibility_play_and_loop(stand_in):
    sliding = prim(
        "Xform",
        "Slide",
        "double3 xformOp:translate.timeSamples = {0: (-1, 0, 2), 20: (1, 0, 2)}",
        'uniform token[] xformOpOrder = ["xformOp:translate"]',
        marker("Ball", (0, 0, 0), parent="/Slide"),
    )
    corners = [
        [(x + dx, 0, 1 + dz) for dx, dz in ((-0.1, -0.1), (0.1, -0.1), (0.1, 0.1), (-0.1, 0.1))] for x in (1, -1)
    ]
    stretching = mesh(
        "Flag",
        corners[0],
        [range(4)],
        painted(GREEN),
        f"point3f[] points.timeSamples = {{0: {corners[0]}, 20: {corners[1]}}}",
    )
    blinking = cube(
        "Blink", (0, 0, 1.5), 0.2, painted(BLUE), 'token visibility.timeSamples = {0: "invisible", 10: "inherited"}'
    )
    xr = stand_in(sliding, stretching, blinking, header=SECONDS)
    for seconds, x, is_blue in ((0.5, -0.5, False), (1, 0.5, True), (1, -0.5, False)):
        xr.run(seconds)
        image = look(xr)
        assert [centre_of(where(image, colour))[0] for colour in (RED, GREEN)] == pytest.approx(
            [160 + 80 * x, 160 - 80 * x], abs=1
        )
        assert where(image, BLUE).any() == is_blue


def test_a_skeleton_moves_its_skin(stand_in):
    identity = "[((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))]"
    joints = 'uniform token[] joints = ["Bone"]'
    animation = prim(
        "SkelAnimation",
        "Wave",
        joints,
        "float3[] translations.timeSamples = {0: [(0, 0, 0)], 20: [(2, 0, 0)]}",
        "quatf[] rotations = [(1, 0, 0, 0)]",
        "half3[] scales = [(1, 1, 1)]",
    )
    skeleton = prim(
        "Skeleton",
        "Bones",
        joints,
        f"uniform matrix4d[] bindTransforms = {identity}",
        f"uniform matrix4d[] restTransforms = {identity}",
        "rel skel:animationSource = </Root/Wave>",
        apis=("SkelBindingAPI",),
    )
    weights = (
        'int[] primvars:skel:jointIndices = [0] (interpolation = "constant")',
        'float[] primvars:skel:jointWeights = [1] (interpolation = "constant")',
    )
    skin = mesh("Skin", *SQUARES, painted(RED), *weights, "rel skel:skeleton = </Root/Bones>", apis=("SkelBindingAPI",))
    xr = stand_in(prim("SkelRoot", "Root", animation, skeleton, skin), header=SECONDS)
    xr.run(0.5)
    assert centre_of(where(look(xr), RED))[0] == pytest.approx(200, abs=1)
