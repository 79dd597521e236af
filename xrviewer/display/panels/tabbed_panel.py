"""All the pages, under a title and a row of tabs."""

from __future__ import annotations

from typing import Protocol

from imgui_bundle import imgui

from xrviewer.display.quality import FrameStats
from xrviewer.display.renderers.lettering import printable
from xrviewer.display.review.review import Review
from xrviewer.display.session.source_client import Request
from xrviewer.shared.protocol.messages import Phase

from . import theme
from .pages.comfort import ComfortPage
from .pages.controls import ControlsPage
from .pages.gizmos import GizmosPage
from .pages.partitions import PartitionsPage
from .pages.people import PeoplePage
from .pages.review import ReviewPage
from .pages.run import RunPage
from .pages.scene import ScenePage
from .pages.script import ScriptPage
from .pages.selection import SelectionPane
from .pages.teleop import TeleopPage
from .pages.tree import TreePage
from .ui import Ui

_PHASE_COLOURS = {
    Phase.RUNNING: theme.GOOD,
    Phase.UNAVAILABLE: theme.DIM,
    Phase.DIVERGED: theme.BAD,
    Phase.BLOCKED: theme.BAD,
}
_PHASE_WORDS = {phase: "preparing" for phase in Phase if phase.is_pending} | {Phase.UNAVAILABLE: "no physics"}


class Page(Protocol):
    """The contents of one tab."""

    def draw(self, ui: Ui) -> None:
        """Draw the page and act on its widgets."""


class TabbedPanel:
    """A title, a row of tabs and the open page. The headset and the mirror each have one.

    The pages send their commands through `request`.
    """

    def __init__(self, review: Review, stats: FrameStats, request: Request) -> None:
        self.tab, session = "Run", review.session
        self._review_page = ReviewPage(request, review)
        self._navigation = navigation = session.navigation
        client, interactor, selection = session.client, session.interactor, session.selection
        self._interactor, pane = interactor, SelectionPane(request, client, interactor, session.clock)
        self._script = ScriptPage(request, client, navigation)
        self._pages: dict[str, Page] = {
            "Run": RunPage(request, client, session.notifications, interactor, stats),
            "Review": self._review_page,
            "Partitions": PartitionsPage(request, navigation, session.ranker),
            "Prims": TreePage(request, navigation, selection, pane),
            "Scene": ScenePage(request, navigation, selection, session.notifications),
            "Comfort": ComfortPage(request, session),
            "Gizmos": GizmosPage(session.gizmos),
            "Controls": ControlsPage(),
            "Script": self._script,
            "Teleop": TeleopPage(request, client, interactor, navigation, selection),
            "People": PeoplePage(request, session.others),
        }

    def draw(self, ui: Ui) -> None:
        """Draw the title, the tabs and the open page."""
        scene_view, phase = self._navigation.scene_view, self._navigation.scene_view.status.phase
        is_above = scene_view.layout.is_overview and not self._navigation.is_walking
        place = "overview" if is_above else scene_view.partition_name
        imgui.text_unformatted(
            printable(" / ".join(filter(None, (scene_view.replica.scene.name or "xrviewer", place))))
        )
        words = _PHASE_WORDS.get(phase, phase)
        imgui.same_line(imgui.get_cursor_pos_x() + imgui.get_content_region_avail().x - imgui.calc_text_size(words).x)
        imgui.text_colored(_PHASE_COLOURS.get(phase, theme.WAITING), words)
        imgui.spacing()
        self._review_page.ask_for_text(ui)
        if ui.prompt:
            ui.prompt.draw(ui)
            return
        tabs = [tab for tab in self._pages if tab == self.tab or self._is_of_use(tab)]
        self.tab = ui.tabs(tabs, self.tab)
        imgui.separator()
        with ui.scrolling(self.tab):
            self._pages[self.tab].draw(ui)

    def _is_of_use(self, tab: str) -> bool:
        """Whether a tab is shown. Some have nothing to offer until something else has begun."""
        status = self._navigation.scene_view.status
        match tab:
            case "Teleop":
                return status.episode_time is not None or any(control.teleop for control in self._interactor.hands)
            case "Script":
                return self._script.is_of_use
            case "Partitions":
                return bool(self._navigation.scene_view.partitions)
            case "People":
                return status.people > 1
        return True
