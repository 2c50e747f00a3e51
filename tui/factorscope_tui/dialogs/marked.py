"""Up to six runs in depth: intervals and ties, curves, a scatter of two metrics, and one user's lists."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical

from factorscope_tui import text
from factorscope_tui.dialogs.base import Dialog
from factorscope_tui.dialogs.forms import Field, Form
from factorscope_tui.drawing import lines, metrics, standings
from factorscope_tui.drawing.lines import Line
from factorscope_tui.drawing.standings import Entry
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.listing import Column, Listing, Row
from factorscope_tui.widgets.tabs import KeyTabs
lazy from factorscope.experiments.standings import Standings

_PAGES = "intervals", "curves", "scatter", "lists"
_ROOM_FOR_ALL = 156, 44
_PAGE_OF = {"metric": "curves", "axis": "scatter", "user": "lists", "find": "lists", "disputed": "lists"}
_TURN, _AXES, _USER = "Turn the page", "Change the scatter's x or y metric", "The previous or next user"


class MarkedRuns(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "turn(1)", "Page", tooltip=_TURN),
        Binding("shift+tab", "turn(-1)", "Page", show=False, tooltip=_TURN),
        *(
            Binding(str(number), f"page('{page}')", "Page", show=False, tooltip="Intervals, curves, scatter, lists")
            for number, page in enumerate(_PAGES, 1)
        ),
        Binding("m", "metric", "Metric", tooltip="Switch the curves between NDCG and RMSE"),
        Binding("x", "axis(0)", "Axes", key_display="x v", tooltip=_AXES),
        Binding("v", "axis(1)", "Axes", show=False, tooltip=_AXES),
        Binding("left,h", "user(-1)", "User", key_display="←→", tooltip=_USER),
        Binding("right,l", "user(1)", "User", show=False, tooltip=_USER),
        Binding("slash", "find", "Find user", tooltip="Find a user by id"),
        Binding("d", "disputed", "Disagreed", tooltip="Go through the users whose lists differ most"),
        Binding("y", "app.copy", "Copy", tooltip="Copy the lists or the intervals, or write them to a file"),
        Binding("w", "app.write", "Write", tooltip="Copy the lists or the intervals, or write them to a file"),
    ]

    def __init__(self, entries: Sequence[Entry], user: int) -> None:
        super().__init__(f"{len(entries)} runs compared")
        self.entries, self.standings = entries, Standings([entry.run for entry in entries])
        self.listed = [entry for entry in entries if entry.run.kind.ranks]
        rows, k = [entry.run.row() for entry in entries], entries[0].run.k
        self.measured = [name for name in metrics.names(k) if any(name in row for row in rows)]
        x, y = f"coverage@{k}", f"ndcg@{k}"
        self.axes = [x if x in self.measured else "seconds", y if y in self.measured else self.measured[0]]
        self.by_error = all(standings.curve_metric(entry.run) == "rmse" for entry in entries)
        self.page, self.user = _PAGES[0], user
        self.disputed: int | None = None  # the place among the users whose lists differ most, while going through them
        self._lists: list[list[Row]] = []
        self._rows: Sequence[Row] = ()

    def content(self) -> ComposeResult:
        yield KeyTabs(
            {page: f"{number} {page.capitalize()}" for number, page in enumerate(_PAGES, 1)}, self.action_page
        )
        with Horizontal(classes="row"):
            yield Canvas("intervals")
            yield Canvas("curves")
        with Horizontal(classes="row"):
            with Vertical(id="lists"):
                yield Canvas("whose")
                yield Listing("side-by-side", "")
                yield Canvas("in-full")
            yield Canvas("scatter")

    @property
    def shown(self) -> Sequence[str]:
        has_room = all(size >= least for size, least in zip(self.app.size, _ROOM_FOR_ALL, strict=True))
        return _PAGES if has_room else [self.page]

    def draw(self) -> None:
        shown, tabs = self.shown, self.query_one(KeyTabs)
        self.set_class(len(shown) > 1, "-all")
        tabs.select(self.page)
        for row in self.query(".row"):
            row.display = any(page.id in shown for page in row.children)
            for page in row.children:
                page.display = page.id in shown
        self.set_focus(self.listing("side-by-side") if "lists" in shown else None)
        self._draw_intervals()
        self.canvas("curves").paint(standings.overlaid, self.entries, "rmse" if self.by_error else "ndcg@10")
        self.canvas("scatter").paint(standings.scatter, self.entries, self.state.runs, *self.axes)
        if "lists" in shown:
            self._draw_lists()

    def _draw_intervals(self) -> None:
        answer, canvas = self.ask("intervals", self.standings.by_metric), self.canvas("intervals")
        if answer.value:
            canvas.paint(standings.intervals, self.entries, answer.value)
        else:
            nothing = "Nothing was held out, so there are no metrics. The lists can still be compared."
            canvas.show_text(answer.error or (nothing if answer.question else "Resampling the users…"))

    def _draw_lists(self) -> None:
        table, users, note = self.listing("side-by-side"), self.data.split.train.users, ""
        if self.data.kind == "prices" or not self.listed:
            table.show([], (), "These runs make no lists.")
            return
        if self.disputed is not None:
            answer = self.ask("disputed", _disputed, self.standings)
            note = answer.error or ("It takes two lists to disagree." if answer.question else "Comparing the lists…")
            if answer.value:
                self.disputed = min(self.disputed, len(answer.value) - 1)
                row = answer.value[self.disputed]
                self.user = int(users.find([row["user"]])[0])
                note = (
                    f"most disagreed on, {self.disputed + 1} of {len(answer.value):,}: {row['overlap']:.0%} in common"
                )
        found = self.ask("lists", _lists, self.listed, users.values[self.user])
        user, lists = found.value or (users.values[self.user], [])
        if lists is not self._lists:
            self._lists, self._rows = lists, _by_rank(self.listed, lists)
        columns = [Column("", lambda row: str(row["rank"]), 2, True, "muted"), *map(_column, self.listed)]
        table.show(self._rows, columns, found.error or "Working…")
        table.styles.height = max(len(self._rows), 3)
        self.canvas("whose").paint(_heading, text.safe(user), note, self.listed, lists)
        self.canvas("in-full").paint(_in_full, self.listed, table.row or {})

    def export_rows(self) -> Sequence[Row]:
        if "lists" in self.shown:
            named = zip(self.listed, self._lists, strict=False)
            return [{"run": entry.name, **row} for entry, rows in named for row in rows]
        names = {entry.run: entry.name for entry in self.entries}
        return [
            {"run": names[one.run], "metric": metric, "value": one.value, "low": one.low, "high": one.high}
            | {"ties_with_best": one.ties}
            for metric, ranked in (self.ask("intervals", self.standings.by_metric).value or {}).items()
            for one in ranked
        ]

    def on_resize(self, _event: events.Resize) -> None:
        self.shell.request_frame()

    def on_unmount(self) -> None:
        self.workbench.select_run(self.state.run)  # which frees the memory of the others

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("turn", "page"):
            return len(self.shown) == 1
        return action not in _PAGE_OF or _PAGE_OF[action] in self.shown

    def action_page(self, page: str) -> None:
        self.page = page
        self.shell.request_frame()

    def action_turn(self, step: int) -> None:
        self.page = _PAGES[(_PAGES.index(self.page) + step) % len(_PAGES)]

    def action_metric(self) -> None:
        self.by_error = not self.by_error

    def action_axis(self, axis: int) -> None:
        self.axes[axis] = self.measured[(self.measured.index(self.axes[axis]) + 1) % len(self.measured)]

    def action_user(self, step: int) -> None:
        if self.disputed is None:
            self.user = (self.user + step) % self.data.split.train.shape[0]
        else:
            self.disputed = max(self.disputed + step, 0)

    def action_disputed(self) -> None:
        self.disputed = 0 if self.disputed is None else None

    def action_find(self) -> None:
        def accept(typed: str) -> None:
            self.user, self.disputed = int(self.data.split.train.users.require(typed.strip())[0]), None

        self.app.push_screen(Form("Find a user", [Field("id")], accept))


def _disputed(compared: Standings) -> list[Row]:
    return text.records(compared.disagreement().head(1_000))


def _lists(entries: Sequence[Entry], user: Any) -> tuple[Any, list[list[Row]]]:
    return user, [text.records(entry.run.as_evaluated(user, entry.run.k)) for entry in entries]


def _by_rank(entries: Sequence[Entry], lists: Sequence[Sequence[Row]]) -> list[Row]:
    """A row for each rank, with the item that each list has there under the letter of its run."""
    named = list(zip(entries, lists, strict=False))
    return [
        {"rank": place + 1} | {entry.letter: rows[place] for entry, rows in named if place < len(rows)}
        for place in range(max(map(len, lists), default=0))
    ]


def _title(letter: str, row: Row, year: bool = False) -> str:
    return "✓ " * row[letter]["hit"] + text.title(row[letter], year) if letter in row else ""


def _hit_role(letter: str, row: Row) -> str:
    return "bold good" if letter in row and row[letter]["hit"] else ""


def _column(entry: Entry) -> Column:
    return Column("", partial(_title, entry.letter), role=partial(_hit_role, entry.letter))


def _heading(
    user: str, note: str, entries: Sequence[Entry], lists: Sequence[Sequence[Row]], width: int, height: int
) -> list[Line]:
    """Whose lists these are, and over each column its run."""
    each = (width - 3) // len(entries) - 1
    hits = "  ".join(
        f"{one.letter} {sum(row['hit'] for row in rows)}" for one, rows in zip(entries, lists, strict=False)
    )
    about = [(f"User {user}", "bold"), (f", {note}" if note else "", "accent")]
    names = [(lines.fit(f"{one.letter} {one.name}", each) + " ", f"bold {one.role}") for one in entries]
    return [lines.spread(about, [(f"✓ held out and liked: {hits}", "muted")], width), [("   ", ""), *names]]


def _in_full(entries: Sequence[Entry], row: Row, width: int, height: int) -> list[Line]:
    """The items at the cursor's rank, whose titles a narrow column cuts short."""
    names = min(max(len(entry.name) for entry in entries), width // 3)
    drawn: list[Line] = [
        [
            (f"{entry.letter} {lines.fit(entry.name, names)} ", entry.role),
            (lines.fit(_title(entry.letter, row, year=True), width - names - 3), _hit_role(entry.letter, row)),
        ]
        for entry in entries
    ]
    return [[(f"At rank {row['rank']} (↑↓):", "muted")], *drawn] if row else []
