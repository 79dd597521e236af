import codecs
import shutil

import numpy as np
import pytest
from pxr import Usd, UsdGeom

from tests.person import degrees_between, distance
from tests.robots import arm_mjcf, arm_urdf
from tests.source.review.test_moving import QUARTER_TURN, do, path_of
from tests.stages import BOX, DOOR, FLOOR, TABLE, body, cube, joint, placed, prim, wall
from xrviewer.errors import SceneError

AWKWARD = 'Gap < 4 mm & "tight" \\n @x@ ## %s\n""" } def Cube "X" {} 隙間'


def physics_of(xr):
    description = xr._source.stage.timeline.header.description
    bodies = [(*each.pose.matrix.ravel(), each.mass, *each.inertia.ravel()) for each in description.bodies]
    colliders = [(*each.pose.matrix.ravel(), each.friction) for each in description.colliders if each.kind != "plane"]
    joints = [
        (*j.parent_frame.matrix.ravel(), *(x for d in j.dofs for x in (d.stiffness, d.damping)))
        for j in description.joints
    ]
    return [value for row in (*bodies, *colliders, *joints) for value in row]


def drawn(xr):
    scene_view = xr._session.scene_view
    return scene_view.extents.now(np.flatnonzero(scene_view.replica.instances.prim >= 0))


@pytest.mark.parametrize(("up", "metres"), [("Z", 1), ("Y", 0.01)])
def test_a_layer_opens_alone_as_the_edited_scene_in_the_stages_own_units(stage, simulate, tmp_path, up, metres):
    size = 1 / metres
    arm = prim(
        "Xform", "Arm", placed((size, 0, 0), (0, 0, 30)),
        body("Link", (0, size, size), 0.2 * size, "float3 physics:diagonalInertia = (1, 2, 2)"),
        joint("Revolute", "Hinge", None, "/Arm/Link", at=((0, size, size), (0, 0, 0))),
    )  # fmt: skip
    skewed = prim("Xform", "Rack", placed(scale=(1, 2, 3)), wall("Bin", (0, 0.3 * size, 0.3 * size), 0.1 * size))
    scope = prim(
        "Scope",
        "Props",
        wall("Post", (-size, size, size), 0.2 * size),
        body("Box", (0, 3 * size, 3 * size), 0.1 * size),
    )
    file = stage(arm, skewed, scope, up=up, metres=metres, header='defaultPrim = "Arm"\nkilogramsPerUnit = 2')
    original, xr = file.read_bytes(), simulate(file)
    do(xr, "pause")
    do(xr, "move", path="/Props", position=(0, 0, 0.25))
    do(xr, "move", path="/Props/Post", position=(1, 2, 3), orientation=QUARTER_TURN)
    do(xr, "move", path="/Rack/Bin", orientation=(0.3, 0.1, 0.2, 0.9))
    do(xr, "move", path="/Arm/Link", position=(-2, 1, 2), orientation=QUARTER_TURN)
    do(xr, "set_physics", path="/Arm/Link", mass=7, friction=0.25, stiffness=30, damping=4)
    (tmp_path / "out").mkdir()
    do(xr, "save_layer", path=tmp_path / "out" / "review.usda")
    do(xr, "reset")
    do(xr, "pause")
    do(xr, "seek", time=0)
    assert file.read_bytes() == original

    (moved := tmp_path / "elsewhere").mkdir()
    shutil.move(tmp_path / "out", moved)
    shutil.copy(file, moved)
    usd = Usd.Stage.Open(str(layer := moved / "out" / "review.usda"))
    assert list(usd.GetRootLayer().subLayerPaths) == [f"../{file.name}"] and len(layer.read_text().splitlines()) < 110
    assert (UsdGeom.GetStageUpAxis(usd), UsdGeom.GetStageMetersPerUnit(usd), usd.GetDefaultPrim().GetName()) == (
        up,
        metres,
        "Arm",
    )
    where = UsdGeom.XformCache().GetLocalToWorldTransform(usd.GetPrimAtPath("/Props/Post")).ExtractTranslation()
    assert tuple(where) == pytest.approx((1, 2, 3) if up == "Z" else (100, 300, -200))
    again = simulate(layer)
    assert again.status()["warnings"] == xr.status()["warnings"]
    assert drawn(again) == pytest.approx(drawn(xr), abs=1e-5)
    for path in ("/Arm/Link", "/Props/Box"):
        assert distance(again.body(path).position, xr.body(path).position) < 1e-5
    assert physics_of(again)[:52] == pytest.approx(physics_of(xr)[:52], rel=1e-4, abs=1e-5)
    values = [
        {each.name: each.value for each in one._ask("describe", path="/Arm/Link").result.parameters}
        for one in (xr, again)
    ]
    assert values == [pytest.approx({"mass": 7, "friction": 0.25, "stiffness": 30, "damping": 4})] * 2
    again.run(1)
    assert distance(again.body("/Arm/Link").position, (-2, 1, 2)) < 0.002


def test_a_prim_inside_an_instance_and_an_animated_one_are_saved_where_they_were_put(stage, simulate, tmp_path):
    part = stage(prim("Xform", "Part", cube("Peg", (0, 0, 1))), header='defaultPrim = "Part"')
    copies = [prim("Xform", name, meta=f"instanceable = true\nreferences = @{part.name}@") for name in "AB"]
    motion = (
        "double3 xformOp:translate.timeSamples = {0: (0, 0, 1), 24: (1, 0, 1)}",
        'uniform token[] xformOpOrder = ["xformOp:translate"]',
    )
    xr = simulate(stage(*copies, prim("Cube", "Cart", *motion), header="startTimeCode = 0\nendTimeCode = 24"))
    do(xr, "move", path="/A/Peg", position=(2, 0, 1))
    do(xr, "move", path="/Cart", position=(0, 5, 1), orientation=QUARTER_TURN)
    do(xr, "save_layer", path=tmp_path / "review.usda")
    usd = Usd.Stage.Open(str(tmp_path / "review.usda"))
    places = [
        UsdGeom.XformCache(24).GetLocalToWorldTransform(usd.GetPrimAtPath(path))[3]
        for path in ("/A/Peg", "/B/Peg", "/Cart")
    ]
    assert np.array(places)[:, :3] == pytest.approx(np.array([(2, 0, 1), (0, 0, 1), (0, 6, 1)]))
    assert usd.GetEndTimeCode() == 24


def test_notes_measurements_and_poses_come_back_and_text_stays_text(stand_in, simulate, tmp_path):
    xr = stand_in(FLOOR, TABLE, BOX, DOOR.replace("0.0, 1.1)", "2.0, 1.1)"))
    do(xr, "drive", joint="Hinge", value=1)
    xr.run(1.5)
    do(xr, "save_pose", name="open <wide>")
    do(xr, "note", text=AWKWARD, position=(0.5, 0, 0.8))
    do(xr, "measure", a="/Box", b="/Floor")
    do(xr, "move", path="/Table", position=(0.1, 0, 0.4))
    do(xr, "save_layer", path=tmp_path / "one.usda")
    usd = Usd.Stage.Open(str(tmp_path / "one.usda"))
    note = usd.GetPrimAtPath("/XRViewerReview/Notes/Note_1")
    assert note.GetAttribute("text").Get() == AWKWARD and note.GetAttribute("picture").Get().resolvedPath
    assert usd.GetPrimAtPath("/XRViewerReview/Measurements/Measurement_1").GetAttribute(
        "distance"
    ).Get() == pytest.approx(0.8, abs=0.002)

    again = simulate(tmp_path / "one.usda")
    status = again.status()
    assert (status["warnings"], status["offered_edits"], status["notes"][0]["text"]) == ([], None, AWKWARD)
    assert distance(status["notes"][0]["position"], (0.6, 0, 0.8)) < 1e-5
    assert status["measurements"][0]["distance"] == pytest.approx(0.8, abs=0.002)
    assert again._session.review_state.notes[0].picture == xr._session.review_state.notes[0].picture != b""
    do(again, "pose", name="open <wide>")
    assert again.joint("Hinge")[0][0] == pytest.approx(1, abs=0.05)
    do(again, "remove_note", index=0)
    do(again, "note", text="Second", path="/Box")
    do(again, "save_layer", path=tmp_path / "two.usda")
    status = simulate(tmp_path / "two.usda").status()
    assert ([note["text"] for note in status["notes"]], len(status["measurements"]), status["poses"]) == (
        ["Second"],
        1,
        ["open <wide>"],
    )


def test_a_note_leads_back_to_where_and_when_it_was_made(stand_in):
    xr = stand_in(FLOOR, TABLE, BOX)
    xr.run(0.5)
    xr.head.position = (1, -1, 1.3)
    xr.head.look_at((0, 0, 0.8))
    xr.run(0.02)
    head, time = xr.head.orientation, xr.status()["time"]
    do(xr, "note", text="Here", position=(0, 0, 1))
    do(xr, "recentre")
    xr.run(0.5)
    do(xr, "go_to_note", index=0)
    assert distance(xr.head.position, (1, -1, 1.3)) < 1e-6 and degrees_between(xr.head.orientation, head) < 0.01
    assert (xr.status()["time"], xr.status()["paused"]) == (pytest.approx(time), True)


@pytest.mark.parametrize("kind", ["urdf", "xml"])
def test_a_robot_files_edits_open_again_even_after_an_editor_has_saved_them(simulate, tmp_path, kind):
    (file := tmp_path / f"arm.{kind}").write_text(arm_urdf() if kind == "urdf" else arm_mjcf())
    xr = simulate(file)
    link = path_of(xr, "/base" if kind == "urdf" else "/bar")
    do(xr, "pause")
    do(xr, "move", path=link, position=(1, 2, 1.5), orientation=QUARTER_TURN)
    do(xr, "note", text="Nearer", position=(0, 0, 3))
    do(xr, "save_layer", path=(layer := tmp_path / "review.usda"))
    layer.write_bytes(codecs.BOM_UTF8 + layer.read_bytes().replace(b"\n", b"\r\n"))
    again = simulate(layer)
    assert distance(again.body(link).position, (1, 2, 1.5)) < 1e-3 and again.status()["notes"][0]["text"] == "Nearer"
    do(again, "set_physics", path=link, mass=3)
    do(again, "reload")
    do(again, "save_layer", path=tmp_path / "second.usda")
    third = simulate(tmp_path / "second.usda")
    assert distance(third.body(link).position, (1, 2, 1.5)) < 1e-3
    assert third._ask("describe", path=link).result.parameters[0].value == 3
    file.unlink()
    with pytest.raises(SceneError, match=r"review of .*arm"):
        simulate(layer)


def test_no_file_is_replaced_but_a_layer_that_this_run_wrote(stage, simulate, tmp_path):
    xr = simulate(file := stage(TABLE))
    (tmp_path / "link.usda").symlink_to(file)
    original = file.read_bytes()
    for path, words in (
        (file, "never writes"),
        (tmp_path / "link.usda", "never writes"),
        (tmp_path / "a.txt", ".usda"),
        (tmp_path / "no" / "a.usda", "does not exist"),
    ):
        assert words in xr.command("save_layer", path=path)["reason"]
    do(xr, "save_layer", path=(layer := tmp_path / "review.usda"))
    do(xr, "move", path="/Table", position=(1, 0, 0))
    do(xr, "save_layer", path=layer)
    layer.write_text(layer.read_text() + "# Mine\n")
    assert "never writes" in xr.command("save_layer", path=layer)["reason"]
    assert file.read_bytes() == original


def test_unsaved_edits_outlive_a_reload_and_a_quit_until_they_are_saved_or_discarded(stage, simulate, tmp_path):
    xr = simulate(file := stage(FLOOR, TABLE, BOX))
    do(xr, "move", path="/Table", position=(3, 0, 0.4))
    do(xr, "move", path="/Box", position=(3, 0, 0.85))
    do(xr, "note", text="Better", position=(0, 0, 2))
    do(xr, "reload")
    xr.run(0.5)
    assert distance(xr.body("/Box").position, (3, 0, 0.85)) < 0.003 and xr.status()["edits"] == 2

    stage(FLOOR, BOX, name=file.name)
    second = simulate(file)
    assert (second.status()["offered_edits"], second.status()["edits"]) == ("2 edits, 1 note", 0)
    do(second, "restore_edits")
    assert second.body("/Box").position[0] == pytest.approx(3) and second.status()["notes"][0]["text"] == "Better"
    assert "An edit of /Table is left out" in second.status()["warnings"][0]
    assert simulate(file).status()["offered_edits"] == "1 edit, 1 note"
    do(second, "save_layer", path=tmp_path / "review.usda")
    third = simulate(file)
    assert third.status()["offered_edits"] is None
    do(third, "measure", a="/Box", b="/Floor")
    do(simulate(file), "discard_edits")
    assert simulate(file).status()["offered_edits"] is None


def test_a_damaged_draft_or_note_is_named_and_left(stage, simulate, tmp_path, caplog):
    xr = simulate(file := stage(TABLE))
    do(xr, "note", text="One", position=(0, 0, 2))
    (draft,) = tmp_path.glob("*/**/reviews/*/*.json")
    draft.write_text("{")
    assert simulate(file).status()["offered_edits"] is None and draft.name in caplog.text and draft.exists()
    do(xr, "save_layer", path=(layer := tmp_path / "review.usda"))
    layer.write_text(layer.read_text().replace("view:scale = 1", "view:scale = 0"))
    status = simulate(layer).status()
    assert status["notes"] == [] and "Note_1" in status["warnings"][0]


@pytest.mark.parametrize("end", ["", 'custom string b:point = "here"', "custom double3 b:point = (0, 0, nan)"])
def test_a_measurement_whose_end_was_spoilt_is_named_and_the_others_are_kept(stand_in, end):
    start, whole = "custom double3 a:point = (0, 0, 1)", "custom double3 b:point = (0, 0, 3)"
    saved = prim("Scope", "Measurements", prim("Scope", "Bad", start, end), prim("Scope", "Good", start, whole))
    status = stand_in(FLOOR, prim("Scope", "XRViewerReview", saved)).status()
    assert [each["distance"] for each in status["measurements"]] == [2]
    assert [text.partition(":")[0] for text in status["warnings"]] == ["/XRViewerReview/Measurements/Bad"]
