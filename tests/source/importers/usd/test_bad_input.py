import json
import os
import zlib

import pytest
from PIL import Image
from pxr import Usd

from tests import stages
from tests.stages import cube, mesh, poster, prim, surface
from xrviewer import SceneError
from xrviewer.shared.protocol.codec import from_msgpack, to_msgpack
from xrviewer.shared.protocol.options import SceneOptions
from xrviewer.source.importers.usd.reader import read_stage

GOOD = cube("Good", (0, 0, 1))
TRIANGLE = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
BAD_OPS = [f'token xformOp:{op} = "x"\nuniform token[] xformOpOrder = ["xformOp:{op}"]' for op in ("scale", "shear")]


def summarise(path, **options):
    return read_stage(SceneOptions(str(path), **options)).summary()


def with_texture(file, *lines):
    image = prim(
        "Shader",
        "Image",
        'uniform token info:id = "UsdUVTexture"',
        f"asset inputs:file = @{file}@",
        "float3 outputs:rgb",
        *lines,
    )
    return poster(
        "Bad",
        surface("color3f inputs:diffuseColor.connect = </Bad/Look/Image.outputs:rgb>", nodes=[image], path="/Bad"),
    )


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("gone.usda", None, "does not exist"),
        ("empty.usda", b"", "is empty"),
        ("cut.usda", stages.text(GOOD).encode()[:-30], "cannot be read as USD"),
        ("cut.usdc", "crate", "cannot be read as USD"),
        ("photo.usd", b"\x89PNG\r\n" * 20, "cannot be read as USD"),
        ("photo.usdz", b"\x89PNG\r\n" * 20, "cannot be read as USD"),
        ("wide.usda", stages.text(GOOD).encode("utf-16"), "UTF-8"),
        ("[red]notes.txt", b"hello", "not a USD file"),
    ],
)
@pytest.mark.parametrize(
    "command", [["inspect"], ["view", "--headset", "simulated", "--frames", "1"]], ids=["inspect", "view"]
)
def test_a_file_that_cannot_be_opened_gets_one_message(cli, stage, tmp_path, name, contents, cause, command):
    if contents == "crate":
        Usd.Stage.Open(str(stage(GOOD))).Export(str(tmp_path / name))
        contents = (tmp_path / name).read_bytes()[:300]
    if contents is not None:
        (tmp_path / name).write_bytes(contents)
    result = cli(*command, name)
    (message,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert name in message and cause in message and "pxrInternal" not in message


@pytest.mark.parametrize(
    "bad",
    [
        prim("Xform", "Bad", meta="references = @./gone.usda@"),
        prim("Xform", "Bad", meta="payload = @./gone.usda@"),
        with_texture("./gone.png"),
        with_texture("./stage0.usda"),
        mesh("Bad", TRIANGLE, [[0, 1, 7]]),
        mesh("Bad", TRIANGLE, [[0, 1, -1]]),
        mesh("Bad", TRIANGLE, [[0, 1, 2]]).replace("Counts = [3]", "Counts = [4]"),
        mesh("Bad", [(0, 0, float("nan")), *TRIANGLE[1:]], [[0, 1, 2]]),
        mesh(
            "Bad",
            TRIANGLE,
            [[0, 1, 2]],
            'color3f[] primvars:displayColor = [(1, 0, 0), (0, 1, 0)] (interpolation = "vertex")',
        ),
        cube("Bad", (0, 0, 0), (1, 0, 1)),
        cube("Bad", (0, float("inf"), 0)),
        prim(
            "PointInstancer",
            "Bad",
            "rel prototypes = </Bad>",
            "int[] protoIndices = [0]",
            "point3f[] positions = [(0, 0, 0)]",
        ),
        prim(
            "PointInstancer",
            "Bad",
            "rel prototypes = </Good>",
            "int[] protoIndices = [5]",
            "point3f[] positions = [(0, 0, 0)]",
        ),
        prim("BasisCurves", "Bad", "int[] curveVertexCounts = [4]"),
        prim("Cube", "Bad", 'string size = "big"'),
        prim("Mesh", "Bad", 'string points = "none"'),
        prim("SphereLight", "Bad", 'string inputs:intensity = "bright"'),
        prim("DomeLight", "Bad", 'string inputs:intensity = "bright"'),
        prim("DomeLight", "Bad", "float2 inputs:color = (1, 1)"),
        prim("Camera", "Bad", 'string focalLength = "long"'),
        prim("Points", "Bad", "point3f[] points = [(0, 0, 0)]", "float widths = 0.5"),
        prim("PointInstancer", "Bad", "rel prototypes = </Good>", "float protoIndices = 0"),
        *(prim("Xform", "Bad", op) for op in BAD_OPS),
    ],
)
def test_a_bad_prim_is_named_in_a_warning_and_the_rest_shows(stage, bad):
    loaded = read_stage(SceneOptions(str(stage(GOOD, bad))))
    (warning,) = loaded.document.warnings
    assert warning.startswith("/Bad")
    assert 0 in loaded.pieces[-1].prim


def test_a_value_of_the_wrong_type_never_reaches_the_link(stage, tmp_path):
    Image.new("RGB", (2, 2)).save(tmp_path / "plain.png")
    held = stages.body("Held", (0, 0, 1), 0.1, "int physics:kinematicEnabled = 1")
    loaded = read_stage(SceneOptions(str(stage(held, with_texture("./plain.png", 'string inputs:bias = "none"')))))
    for part in (loaded.description, *loaded.pieces):
        from_msgpack(to_msgpack(part), type(part))
    assert loaded.description.bodies[0].kinematic and "/Bad/Look: an attribute" in " ".join(loaded.document.warnings)


@pytest.mark.parametrize("op", BAD_OPS)
def test_the_rest_simulates_beside_a_transform_a_joint_and_a_gravity_that_cannot_be_read(stand_in, op):
    xr = stand_in(
        prim("PhysicsScene", "Scene", "float physics:gravityDirection = -1"),
        stages.FLOOR,
        stages.body("Box", (0, 0, 1)),
        prim("Xform", "Bad", op, stages.body("Inside", (1, 0, 1))),
        prim("PhysicsFixedJoint", "Weld", "rel physics:body1 = </Box>", "float3 physics:localRot1 = (0, 0, 90)"),
    )
    xr.run(1.5)
    assert xr.body("/Box").position[2] == pytest.approx(0.05, abs=0.002)
    assert {text.partition(":")[0] for text in xr.status()["warnings"]} == {"/Scene", "/Bad", "/Bad/Inside", "/Weld"}
    assert xr.command("select", path="/Bad/Inside")["accepted"]
    assert "unreadable transform" in xr.command("move", path="/Bad", position=(0, 0, 0))["reason"]


@pytest.mark.parametrize("name", ["my scene.usda", "scène 場面.usda", "a@b.usda", "LOUD.USDA", "100% [x].usd"])
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_file_as_people_save_it_reads_like_a_clean_one(stage, tmp_path, name, encoding, newline):
    stage(GOOD, name="part.usda")
    clean = stage(prim("Xform", "Würfel", meta="references = @./part.usda@</Good>").replace("Xform", "Cube"))
    (tmp_path / name).write_text(clean.read_text("utf-8"), encoding, newline=newline)
    assert summarise(tmp_path / name) == summarise(clean)
    assert summarise(clean)["size_m"] == pytest.approx([0.1] * 3)


@pytest.mark.parametrize("is_sublayer", [False, True])
def test_reading_again_sees_what_was_saved_since_even_in_the_same_second(stage, is_sublayer):
    saved = stage(GOOD, name="saved.usda")
    path = stage(header="subLayers = [@./saved.usda@]") if is_sublayer else saved
    os.utime(saved, (1e9 + 0.1,) * 2)
    still_open = read_stage(SceneOptions(str(path)))
    saved.write_text(stages.text(GOOD, cube("More", (0, 0, 2))))
    os.utime(saved, (1e9 + 0.7,) * 2)
    assert (still_open.gprim_count, summarise(path)["gprims"]) == (1, 2)


def test_a_parse_error_reads_the_same_whichever_compiler_built_usd(stage):
    path = stage()
    path.write_text('#usda 1.0\ndef Cube "Box" {\ndouble3 size = (1, 2')
    with pytest.raises(SceneError, match=r"cannot be read as USD: \S+:3:21: parse error( at '.*')?( in <.*>)?\. Check"):
        summarise(path)


def test_stages_that_would_expand_beyond_the_limits_are_refused(stage):
    levels = [
        prim(
            "Xform",
            f"L{level}",
            *(prim("Xform", f"C{n}", meta=f"instanceable = true\nreferences = </L{level + 1}>") for n in range(30)),
        )
        for level in range(6)
    ]
    with pytest.raises(SceneError, match="instances, over the limit"):
        summarise(stage(*levels, prim("Xform", "L6", GOOD)))
    nest = GOOD
    for path in ("/A/A/A/Good", "/A/A/A", "/A/A"):
        nest = prim(
            "PointInstancer",
            "A",
            f"rel prototypes = <{path}>",
            f"int[] protoIndices = {[0] * 400}",
            f"point3f[] positions = {[(0, 0, 0)] * 400}",
            nest,
        )
    with pytest.raises(SceneError, match="instances, over the limit"):
        summarise(stage(nest))
    with pytest.raises(SceneError, match="triangles, over the limit"):
        summarise(stage(prim("Mesh", "Huge", "int[] faceVertexCounts = [2000000000]")))


def test_an_enormous_texture_is_refused_from_its_header(stage, tmp_path):
    Image.new("RGB", (1, 1)).save(tmp_path / "huge.png")
    data = bytearray((tmp_path / "huge.png").read_bytes())
    data[16:24] = (60_000).to_bytes(4) * 2
    data[29:33] = zlib.crc32(data[12:29]).to_bytes(4)
    (tmp_path / "huge.png").write_bytes(data)
    assert "60000 x 60000, over the limit" in summarise(stage(with_texture("./huge.png")))["warnings"][0]


@pytest.mark.parametrize(
    ("variant", "cause"),
    [("colour", "SET=VALUE"), ("size=big", "no variant set 'size'"), ("colour=pink", "It has: red")],
)
def test_a_bad_variant_says_what_there_is(stage, variant, cause):
    path = stage(prim("Xform", "Car", 'variantSet "colour" = {\n"red" {\n}\n}', meta='prepend variantSets = "colour"'))
    with pytest.raises(SceneError, match=cause):
        summarise(path, variants=(variant,))


def test_piped_output_keeps_every_letter(cli, stage):
    path = stage(prim("Xform", "Arm", meta="references = @./机器人.usda@"))
    assert "机器人.usda" in cli("inspect", path).stdout
    assert "机器人.usda does not exist" in cli("inspect", "机器人.usda").stderr


def test_a_pattern_is_not_matched_against_files(cli, stage):
    result = cli("inspect", stage(prim("Xform", "Room", GOOD), name="Room.usda"), "--partition-by", "Room*")
    assert "Room.usda" not in result.stdout + result.stderr and "Room" in result.stdout + result.stderr


def test_names_stay_text_in_the_terminal(cli, stage):
    path = stage(prim("Xform", "Room", stages.in_partition("[bold]a[/bold] %s")))
    assert "[bold]a[/bold] %s" in cli("inspect", path).stdout
    assert json.loads(cli("inspect", path, "--json").stdout)["partitions"] == ["[bold]a[/bold] %s"]


def test_a_binary_stage_can_be_saved_over_while_it_is_shown(stage, tmp_path):
    for name, prims in (("shown.usdc", [GOOD]), ("saved.usdc", [GOOD, cube("More", (0, 0, 2))])):
        Usd.Stage.Open(str(stage(*prims))).Export(str(tmp_path / name))
    still_open = read_stage(SceneOptions(str(tmp_path / "shown.usdc")))
    (tmp_path / "saved.usdc").replace(tmp_path / "shown.usdc")
    assert (still_open.gprim_count, summarise(tmp_path / "shown.usdc")["gprims"]) == (1, 2)
