import pytest

import xrviewer
from tests.remote import wait


def test_a_review_is_shared_and_a_section_is_each_persons_own(shop):
    with xrviewer.attach("shop", person="Ada") as ada, xrviewer.attach("shop", watch=True) as watcher:
        assert ada.command("measure", a="/Table", b=(0, 0, 3))["accepted"]
        assert ada.command("note", text="Lower it", path="/Table")["accepted"]
        assert ada.command("move", path="/Table", position=(0, 0, 0.3))["accepted"]
        assert ada.command("section", point=(0, 0, 0), normal=(1, 0, 0))["accepted"]
        wait(watcher, lambda: watcher.status()["edits"], "the edit")
        assert watcher._session.scene_view.filter.section is None
        assert "only watching" in watcher.command("undo")["reason"]
        assert "--allow-files" in ada.command("save_layer", path="review.usda")["reason"]
        assert watcher.command("plot_measurement", index=0)["accepted"]
        wait(watcher, lambda: watcher.status()["measurements"][0]["closest"], "the plot")
        with xrviewer.attach("shop") as late:
            status = late.status()
            assert (
                status["measurements"][0]["distance"] == pytest.approx(2.3) and status["notes"][0]["text"] == "Lower it"
            )
            assert late._session.review_state.notes[0].picture
        for name, arguments in (("undo", {}), ("remove_note", {"index": 0}), ("remove_measurement", {"index": 0})):
            assert ada.command(name, **arguments)["accepted"]
