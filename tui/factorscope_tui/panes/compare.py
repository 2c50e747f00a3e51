"""Pane 5: the runs on this data and split, side by side."""

from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.dialogs.duel import Duel
from factorscope_tui.dialogs.forms import Confirm, Field, Form
from factorscope_tui.dialogs.table import TableDialog, TablePage
from factorscope_tui.drawing import lines
from factorscope_tui.drawing.lines import Line
from factorscope_tui.panes.base import Pane
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.listing import Column, Listing, Row, plain

# Each figure's title, whether more is better, and the width of table that it needs.
_FIGURES = {
    "rmse": ("RMSE", False, 0),
    "mae": ("MAE", False, 100),
    "ndcg@10": ("NDCG@10", True, 0),
    "precision@10": ("P@10", True, 0),
    "recall@10": ("R@10", True, 0),
    "map@10": ("MAP@10", True, 100),
    "coverage@10": ("cover", True, 0),
    "seconds": ("time", False, 0),
}
_RUN = Column(
    "run",
    lambda row: text.safe(row["name"] or row["run"]),
    role=lambda row: "muted" if fs.MODELS[row["model"]].baseline else "",
)
_MODEL = Column("model", lambda row: fs.MODELS[row["model"]].title, 12, role="muted", min_table_width=90)


class ComparePane(Pane):
    NAME = "Compare"
    HELP = (
        "Only runs on this data and this split are listed. RMSE judges stars, and lower is better; the others judge "
        "lists of ten, and higher is better. The best model for one is seldom the best for the other."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "all", "Train all", tooltip="Train every suitable model with its defaults"),
        Binding("space", "mark", "Mark two", tooltip="Mark a run; two marked runs are compared in depth"),
        Binding("enter", "use", "Use", tooltip="Put the run in view in the other panes"),
        Binding("right,l,s", "sort(1)", "Sort", key_display="←→", tooltip="Sort by another column"),
        Binding("left,h", "sort(-1)", "Sort", show=False, tooltip="Sort by another column"),
        Binding("r", "rename", "Name", tooltip="Name the run"),
        Binding("x", "delete", "Delete", tooltip="Delete the run, after asking"),
        Binding("b", "breakdown", "By group", tooltip="Break the results down by user activity and item popularity"),
        Binding("c", "cancel", "Cancel", tooltip="Cancel all training"),
    ]
    marked: str | None = None

    def compose(self) -> ComposeResult:
        yield Listing("runs", header=True)
        yield Canvas("verdict", "box")

    @property
    def run(self) -> "fs.Run | None":
        row = self.listing("runs").row
        return next((run for run in self.state.runs if row and run.id == row["run"]), None)

    @property
    def picked(self) -> "fs.Run":
        """For the actions that `allows` lets through only with a run under the cursor."""
        run = self.run
        assert run
        return run

    def draw(self) -> None:
        state, listing, under_cursor = self.state, self.listing("runs"), self.run
        rows = [run.row() for run in state.runs]  # oldest first, so that of two equals the older is named
        best = {name: min(rows, key=partial(_badness, name)) for name in _FIGURES if any(name in row for row in rows)}
        rows.sort(key=partial(_badness, state.order))
        signs = {state.run and state.run.id: "›", self.marked: "✓"}
        columns = [
            Column("", lambda row: signs.get(row["run"], ""), 1, role="bold accent"),
            _RUN if listing.size.width < 140 else _RUN._replace(width=36),
            _MODEL,
            *(_column(name, best[name], name == state.order) for name in best),
        ]
        listing.label(
            f"Runs on {self.data.split.train.name}: {len(rows)}", f"held-out rows: {len(self.data.split.test):,}"
        )
        listing.show(rows, columns, "Training…")
        if under_cursor and listing.cursor:
            listing.go([row["run"] for row in rows].index(under_cursor.id))
        prices = self.data.kind == "prices"
        winners = {
            what: best[name]
            for what, name in (("returns" if prices else "stars", "rmse"), ("lists", "ndcg@10"))
            if name in best
        }
        self.canvas("verdict").paint(_verdict, winners, self.run)

    def enter(self) -> None:
        if self.state.data:
            self.workbench.ensure_baselines()  # their training may have been cancelled
        super().enter()

    def allows(self, action: str) -> bool:
        if action == "cancel":
            return self.workbench.training.job is not None
        return action in ("all", "sort") or self.run is not None

    def action_all(self) -> None:
        self.workbench.train_all()

    def action_cancel(self) -> None:
        self.workbench.cancel()

    def action_sort(self, step: int) -> None:
        shown = [
            name
            for name, (_, _, min_table_width) in _FIGURES.items()
            if min_table_width <= self.listing("runs").size.width
        ]
        names = [name for name in shown if name == "seconds" or any(name in run.metrics for run in self.state.runs)]
        self.state.order = (
            names[(names.index(self.state.order) + step) % len(names)] if self.state.order in names else names[0]
        )

    def action_mark(self) -> None:
        run = self.picked
        first = next((one for one in self.state.runs if one.id == self.marked), None)
        self.marked = None if first else run.id
        if first and first is not run:
            self.app.push_screen(Duel(self.data, first, run))
        elif not first:
            self.workbench.show_message("Mark a second run to compare the two.")

    def action_use(self) -> None:
        run = self.picked
        self.workbench.select_run(run)
        self.workbench.show_curve(run)
        self.workbench.show_message(f"{text.safe(run.label)} is in view in the other panes.")

    def action_rename(self) -> None:
        run = self.picked
        self.app.push_screen(
            Form(f"Name {run.id}", [Field("name", run.name or "")], partial(self.workbench.rename, run))
        )

    def action_delete(self) -> None:
        run = self.picked
        self.app.push_screen(Confirm(f"Delete the run {run.label} for good?", partial(self.workbench.delete, run)))

    def action_breakdown(self) -> None:
        run = self.picked
        self.app.push_screen(TableDialog(f"{run.label}, by group", _breakdown, run))


def _badness(name: str, row: Row) -> float:
    return float(row[name] * (-1 if _FIGURES[name][1] else 1)) if name in row else float("inf")


def _column(name: str, best: Row, sorted_by: bool) -> Column:
    title, more_is_better, min_table_width = _FIGURES[name]
    form = text.seconds if name == "seconds" else text.number
    return Column(
        "↑↓"[more_is_better] * sorted_by + title,
        lambda row: form(row[name]) if name in row else "",
        8 if name == "ndcg@10" else 7,
        True,
        lambda row: "bold good" if row.get(name) == best[name] and name != "seconds" else "",
        min_table_width,
    )


def _verdict(winners: dict[str, Row], run: "fs.Run | None", width: int, height: int) -> list[Line]:
    content: list[Line] = [
        [(f"Best for {what}: ", "muted"), (f"{fs.MODELS[row['model']].title}", "bold good")]
        for what, row in winners.items()
    ]
    if not run:
        return lines.flow(content, width, "   ")
    command = [
        ("In a shell: ", "muted"),
        (f"factorscope recommend {run.id} --user ID" if "lists" in winners else f"factorscope map {run.id}", "primary"),
    ]
    return [*lines.flow(content, width, "   "), command, [(lines.fit(text.settings(run.settings), width), "muted")]]


def _breakdown(run: "fs.Run") -> TablePage:
    frame = fs.Evaluation(run.model, run.test).breakdown()
    columns = [plain(name, 10, right=name != "by") for name in frame.columns]
    return TablePage(text.records(frame), columns, "Users and items are grouped by their number of training ratings.")
