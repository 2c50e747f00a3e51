"""The frame of the app: which pane is in view, the keys that work everywhere, and when to redraw."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from textual import events
from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal
from textual.filter import LineFilter
from textual.message import Message
from textual.screen import Screen
from textual.theme import BUILTIN_THEMES
from textual.widgets import Input

from factorscope_tui import text
from factorscope_tui.dialogs.base import Dialog
from factorscope_tui.dialogs.forms import find_item
from factorscope_tui.dialogs.opening import Open, open_at_start
from factorscope_tui.dialogs.splitting import SplitForm
from factorscope_tui.dialogs.table import TableDialog, TablePage
from factorscope_tui.drawing import lines, theme
from factorscope_tui.frame import export
from factorscope_tui.frame.key_order import KeyOrderApp
from factorscope_tui.frame.pacing import Pacer
from factorscope_tui.panes.base import Pane
from factorscope_tui.panes.compare import ComparePane
from factorscope_tui.panes.data import DataPane
from factorscope_tui.panes.factors import FactorsPane
from factorscope_tui.panes.map import MapPane
from factorscope_tui.panes.me import MePane
from factorscope_tui.panes.train import TrainPane
from factorscope_tui.panes.users import UsersPane
from factorscope_tui.source import Source
from factorscope_tui.tour.guide import Tour
from factorscope_tui.widgets import bars, key_names
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.listing import Listing, Row, plain
from factorscope_tui.widgets.tabs import KeyTabs
from factorscope_tui.widgets.view import View
from factorscope_tui.workbench import preferences
from factorscope_tui.workbench.actions import Workbench

PANES: tuple[type[Pane], ...] = DataPane, TrainPane, UsersPane, MapPane, ComparePane, MePane, FactorsPane
_RESULT_PANES = ("users", "compare", "me")
_PANE_NAMES = ", ".join(pane.NAME for pane in PANES)
OVERVIEW, _OVERVIEW_SIZE = "overview", (156, 40)


@dataclass
class Posted(Message):
    """From a worker: a change to make on the UI thread."""

    change: Callable[[], None]
    urgent: bool


class Factorscope(KeyOrderApp, inherit_bindings=False):
    CSS_PATH = "app.tcss"
    TITLE = "factorscope"
    AUTO_FOCUS = None
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (80, "-broad")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (24, "-high")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("exclamation_mark", "offered_tour", "Tour", tooltip="Start the tour, a ten-minute lesson"),
        Binding("exclamation_mark", "tour", "Tour", show=False, tooltip="Start the tour, a ten-minute lesson"),
        Binding("n", "tour_step(1)", "Next", show=False, tooltip="On the tour: the next stop", priority=True),
        Binding("b", "tour_step(-1)", "Back", show=False, tooltip="On the tour: the stop before", priority=True),
        Binding("escape", "end_tour", "End", show=False, tooltip="End the tour, or back out", priority=True),
        *(
            Binding(str(number), f"pane('{pane.NAME.lower()}')", "Panes", show=False, tooltip=_PANE_NAMES)
            for number, pane in enumerate(PANES, 1)
        ),
        Binding("0", f"pane('{OVERVIEW}')", "Overview", show=False, tooltip="The first four panes, on a wide terminal"),
        Binding("m", "pane('me')", "Me", tooltip="Rate a few items, and get a list of your own"),
        Binding("left_square_bracket", "run(-1)", "Run", key_display="[ ]", tooltip="Change the run in view"),
        Binding("right_square_bracket", "run(1)", "Run", tooltip="Change the run in view"),
        Binding("slash", "search", "Search", tooltip="Find a title on the map, unless the pane has its own search"),
        Binding("o", "open", "Open", tooltip="Open another source, or change how its columns are read"),
        Binding("S", "split", "Split", tooltip="Change the split, the repeats and the filters, with a preview"),
        Binding("y", "copy", "Copy", tooltip="Copy the list or table in view, through OSC 52"),
        Binding("w", "write", "Write", tooltip="Write the list or table in view to a file"),
        Binding("T", "next_theme", "Theme", show=False, tooltip="Change the theme"),
        Binding("ctrl+p,colon", "command_palette", "Palette", key_display=":", tooltip="All commands, and the tour"),
        Binding("escape", "back_out", "Back", show=False, tooltip="End the tour, or back out"),
        Binding("question_mark", "help", "Help", tooltip="The keys of the pane in view"),
        Binding("ctrl+z", "suspend_process", "Suspend", show=False, priority=True),
        Binding("q", "quit", "Quit"),
        Binding("ctrl+c", "quit", "Quit", show=False, priority=True),
    ]

    def __init__(self, source: Source, ascii_only: bool = False) -> None:
        super().__init__(ansi_color="NO_COLOR" in os.environ or None)  # else Textual would paint in greys
        text.ascii_only, self.source, self.animation_level = ascii_only, source, "none"
        self.workbench = Workbench(self._post, partial(self.run_worker, thread=True, description="question"))
        self.in_view = ""
        self.tour: Tour | None = None
        self._ascii_filter = [theme.AsciiFilter()] if ascii_only else []
        self.frames = Pacer(self, self._draw)
        for one in theme.THEMES:
            self.register_theme(one)
        few_colours = self.no_color or self.console.color_system in (None, "standard")
        self._themes = ["terminal"] if self.no_color else [one.name for one in theme.THEMES]
        stored = preferences.load()
        remembered, self._offer_tour = stored.theme or "", not stored.tour_seen
        self.theme = remembered if remembered in self._themes else "terminal" if few_colours else "dark"
        for name in BUILTIN_THEMES:
            self.unregister_theme(name)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._ascii_filter]

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return {"frame": "gray"}

    def compose(self) -> ComposeResult:
        labels = {pane.NAME.lower(): f"{number} {pane.NAME}" for number, pane in enumerate(PANES, 1)}
        with Horizontal(id="top-bar"):
            yield KeyTabs({OVERVIEW: "0 All"} | labels, self.show_pane)
            yield Canvas("data-name")
        yield Canvas("welcome")
        yield Canvas("figure", "box")
        yield Container(id="panes")
        yield bars.BottomBars()

    def on_mount(self) -> None:
        self.main = self.screen
        self.in_view = OVERVIEW if self._has_room else "train"
        self.frames.now()
        self.call_after_refresh(self._start)

    async def _start(self) -> None:
        """The frame is on the screen: now the engine may load."""
        open_at_start(self, self.workbench, self.source)
        await self.main.query_one("#panes").mount_all(pane() for pane in PANES)
        self.show_pane(self.in_view)

    @property
    def _has_room(self) -> bool:
        return self.size.width >= _OVERVIEW_SIZE[0] and self.size.height >= _OVERVIEW_SIZE[1]

    @property
    def panes(self) -> list[Pane]:
        """Those in view."""
        every = list(self.main.query_one("#panes").query_children(Pane))
        return every[:4] if self.in_view == OVERVIEW else [pane for pane in every if pane.id == self.in_view]

    def _post(self, change: Callable[[], None], urgent: bool) -> None:
        self.post_message(Posted(change, urgent))

    def on_posted(self, message: Posted) -> None:
        message.change()
        self.frames.soon() if message.urgent else self.frames.when_link_is_free()

    def request_frame(self) -> None:
        self.frames.soon()

    def _draw(self) -> None:
        if not self.screen_stack or not self.main.query(Canvas):  # the app is closing
            return
        if self.tour and self.tour.state is not self.workbench.state:  # other data has been opened
            self.tour = None
        if self.tour:
            self.tour.select_run()
        self._draw_tabs()
        self._draw_in_place_of_panes()
        views = [*(self.panes if self.workbench.state.data else ()), self.screen]
        for view in views:
            if view.is_mounted and isinstance(view, View):
                view.draw()
        for frame in self.screen.query_children(bars.BottomBars):
            if frame.is_mounted:
                frame.draw(self._status())
        if self.workbench.questions.busy or (self.workbench.job and self.workbench.job.share is None):
            self.frames.soon(bars.LONG_WAIT)  # to move the bar

    def _draw_tabs(self) -> None:
        data, tabs = self.workbench.state.data, self.main.query_one(KeyTabs)
        tabs.set_class(self._has_room, "-with-overview")
        tabs.select("" if self._figure else self.in_view)
        self.main.query_one("#data-name", Canvas).paint(bars.data_name, data)

    @property
    def _figure(self) -> Callable[[int, int], list[lines.Line]] | None:
        """The tour's own drawing, at a stop that has one."""
        stop = self.tour and self.tour.stops[self.tour.index]
        return stop.figure if stop and stop.pane == self.in_view else None

    def _draw_in_place_of_panes(self) -> None:
        """A welcome stands in for the panes until a source is open, and so does a figure of the tour."""
        welcome, figure = (self.main.query_one(name, Canvas) for name in ("#welcome", "#figure"))
        failed = self.workbench.message and not self.workbench.loading.job
        welcome.show_text("Nothing is open. Press o to open a source." if failed else "factorscope", "bold primary")
        welcome.display, figure.display = self.workbench.state.data is None, self._figure is not None
        if self._figure:
            figure.paint(self._figure)
            figure.redraw()
        if (panes := self.main.query_one("#panes")).display != (wanted := not (welcome.display or figure.display)):
            panes.display = wanted
            self.show_pane(self.in_view) if wanted else self.main.set_focus(None)

    def _status(self) -> list[lines.Line]:
        width = max(self.size.width - 2, 1)
        status = bars.status(self.workbench, width)
        if not self.tour or self.screen is not self.main:
            return status or bars.context(self.workbench.state, width)
        return [*bars.caption(self.tour.heading, self.tour.caption(), width), *(status or [[]])]

    async def on_event(self, event: events.Event) -> None:
        pressed = isinstance(event, events.Key | events.MouseUp | events.MouseScrollUp | events.MouseScrollDown)
        if not pressed or event.is_forwarded:
            if pressed or isinstance(event, events.Click):  # on its way back from the widget that acted on it
                self.request_frame()
            return await super().on_event(event)
        if self.workbench.state.data:
            self.workbench.message = None
        await super().on_event(event)
        self.request_frame()

    def on_resize(self) -> None:
        self.call_after_refresh(
            lambda: self.show_pane(self.in_view) if self.in_view == OVERVIEW else self.request_frame()
        )

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if isinstance(event.widget, Input):
            event.widget.cursor_blink = False  # an idle app sends nothing
        elif self.in_view == OVERVIEW and self.main.focused:  # by a click, or by tab
            pane = next(one for one in self.main.focused.ancestors_with_self if isinstance(one, Pane))
            self.show_pane(pane.id or "")
        self.request_frame()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        is_open, touring = self.workbench.state.data is not None, self.tour is not None and self.screen is self.main
        rules = dict.fromkeys(("copy", "write", "search", "split"), is_open) | {
            "run": bool(self.workbench.state.runs),
            "offered_tour": is_open and self._offer_tour,
            "tour": is_open and not self.tour,
            "tour_step": touring,
            "end_tour": touring,
        }
        return rules.get(action, True)

    def action_pane(self, name: str) -> None:
        self.show_pane(name)

    def show_pane(self, name: str) -> None:
        self.in_view = "train" if name == OVERVIEW and not self._has_room else name
        self.workbench.hurried = self.in_view in _RESULT_PANES
        holder, shown = self.main.query_one("#panes"), self.panes
        holder.set_class(self.in_view == OVERVIEW, "-overview")
        for pane in holder.children:
            pane.display = pane in shown
        shown[0].enter() if len(shown) == 1 else self.main.set_focus(None)
        self.request_frame()

    def action_back_out(self) -> None:
        if self._has_room:
            self.show_pane(OVERVIEW)

    def action_run(self, step: int) -> None:
        self.workbench.select_next_run(step)

    def action_open(self) -> None:
        last = preferences.load().source
        failed = (
            self.workbench.tried
            if not self.workbench.state.data or self.workbench.tried != self.workbench.data.source
            else None
        )
        self.push_screen(Open(failed or last or self.source))

    def action_split(self) -> None:
        self.push_screen(SplitForm(self.workbench.data))

    def _table(self) -> Sequence[Row]:
        view = self.screen if isinstance(self.screen, Dialog) else self.panes[2 if self.in_view == OVERVIEW else 0]
        if not (rows := view.export_rows()):
            self.workbench.show_message("There is no list or table in view yet.")
        return rows

    def action_copy(self) -> None:
        if rows := self._table():
            export.copy(self, self.workbench, rows)

    def action_write(self) -> None:
        if rows := self._table():
            export.write(self, self.workbench, rows)

    def action_next_theme(self) -> None:
        self.theme = self._themes[(self._themes.index(self.theme) + 1) % len(self._themes)]
        self.workbench.remember(theme=self.theme)

    def action_tour(self) -> None:
        self.action_end_tour()
        self.tour = Tour(self, self.in_view)
        if self._offer_tour:
            self._offer_tour = False
            self.workbench.remember(tour_seen=True)

    action_offered_tour = action_tour  # the same key, shown in the footer until the tour has been taken once

    def action_tour_step(self, step: int) -> None:
        assert self.tour
        if (index := self.tour.index + step) == len(self.tour.stops):
            self.action_end_tour()
        elif index >= 0:
            self.tour.go(index)

    def action_end_tour(self) -> None:
        tour, self.tour = self.tour, None
        if tour:
            tour.end()

    def action_search(self) -> None:
        def show(row: Row) -> None:
            self.workbench.state.item = row["item"]
            self.show_pane("map")

        self.push_screen(find_item(self.workbench.data, "Find on the map", show))

    def action_help(self) -> None:
        pane = next((one for one in PANES if one.NAME.lower() == self.in_view), None)
        described = key_names.described([*(pane.BINDINGS if pane else ()), *self.BINDINGS, *Listing.BINDINGS])
        columns = (plain("keys", 16, role="bold accent", title=""), plain("meaning", title=""))
        about = pane.HELP if pane else "Press a pane's digit to work in it, and 0 to come back."
        page = TablePage([{"keys": shown, "meaning": meaning} for shown, meaning in described], columns, about)
        self.push_screen(TableDialog(f"Help: {pane.NAME}" if pane else "Help", lambda: page))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if self.workbench.state.data:
            yield SystemCommand("Tour", "A ten-minute lesson, run on this data", self.action_tour)
            yield SystemCommand("Split", "What is held out, the repeats and the filters", self.action_split)
            yield SystemCommand("Train all", "Every suitable model, with its defaults", self.workbench.train_all)
        yield SystemCommand("Open", "Another file or data set", self.action_open)
        yield SystemCommand("Theme", "Dark, light, or the terminal's own colours", self.action_next_theme)
        yield SystemCommand("Help", "The keys of the pane in view", self.action_help)
        yield SystemCommand("Quit", "Runs and your ratings are saved", self.exit)
