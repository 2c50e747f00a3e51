"""Pane 5: the runs on this data and split, side by side."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.dialogs.forms import Confirm, Field, Form, Picker
from factorscope_tui.dialogs.marked import MarkedRuns
from factorscope_tui.dialogs.table import TableDialog, TablePage
from factorscope_tui.drawing import lines, metrics, standings
from factorscope_tui.drawing.lines import Line
from factorscope_tui.drawing.standings import LETTERS, Entry
from factorscope_tui.panes.base import Pane
from factorscope_tui.source import Source
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.listing import Column, Listing, Row, plain
from factorscope_tui.workbench import tasks
lazy from factorscope.evaluation.split import few_users_caution

_WIDTH_NEEDED = {"recall": 100, "mae": 110, "map": 120, "hit": 130, "mrr": 140}  # of the table, to show a metric
_STORED = (
    plain("run", -3),
    plain("data", -2, role="primary"),
    plain("split", -4, role="muted"),
    plain("created", 10, role="muted"),
)


class ComparePane(Pane):
    NAME = "Compare"
    HELP = (
        "The runs on this data and split, each named by its model and by the settings that set it apart. RMSE "
        "measures predicted ratings, and the other metrics measure top-N lists; the best model for one is seldom "
        "the best for the other. Sort by a column to read what it means."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "all", "Train all", tooltip="Train every suitable model with its defaults"),
        Binding("space", "mark", "Mark", tooltip="Mark a run, or unmark it; up to six"),
        Binding("v", "view", "Compare", tooltip="Compare the marked runs in depth or, with none marked, the first six"),
        Binding("right,l,s", "sort(1)", "Sort", key_display="←→", tooltip="Sort by another column"),
        Binding("left,h", "sort(-1)", "Sort", show=False, tooltip="Sort by another column"),
        Binding("enter", "use", "Use", tooltip="Put the run in view in the other panes"),
        Binding("e", "every", "Every run", tooltip="Open any stored run, whatever its data and split"),
        Binding("r", "rename", "Name", tooltip="Name the run"),
        Binding("x", "delete", "Delete", tooltip="Delete the run, after asking"),
        Binding("b", "breakdown", "By group", tooltip="Break the results down by user activity and item popularity"),
        Binding("c", "cancel", "Cancel", tooltip="Cancel all training"),
    ]

    def compose(self) -> ComposeResult:
        yield Listing("runs", header=True)
        yield Canvas("trade-off", "box")
        yield Canvas("verdict", "box")

    @property
    def run(self) -> fs.Run | None:
        row = self.listing("runs").row
        return next((run for run in self.state.runs if row and run.id == row["run"]), None)

    @property
    def picked(self) -> fs.Run:
        """For the actions that `allows` lets through only with a run under the cursor."""
        run = self.run
        assert run
        return run

    @property
    def shown_metrics(self) -> list[str]:
        width, measured = self.listing("runs").size.width, {"seconds"}.union(*(run.metrics for run in self.state.runs))
        fitting = (name for name in metrics.names(self.data.k) if _WIDTH_NEEDED.get(name.split("@")[0], 0) <= width)
        return [name for name in fitting if name in measured]

    def draw(self) -> None:
        state, split, listing, under_cursor = self.state, self.data.split, self.listing("runs"), self.run
        # Oldest first, so that of two equals the older is named as the best.
        rows = [run.row() | {"name": state.name_of(run), "baseline": run.kind.baseline} for run in state.runs]
        best = {name: min(rows, key=partial(_badness, name)) for name in self.shown_metrics if rows}
        rows.sort(key=partial(_badness, state.order))
        letters = {run.id: letter for run, letter in zip(state.marked, LETTERS, strict=False)}
        in_view = state.run and state.run.id
        columns = [
            Column("", lambda row: " ›"[row["run"] == in_view] + letters.get(row["run"], ""), 2, role="bold accent"),
            Column("run", lambda row: row["name"], role=lambda row: "muted" * row["baseline"]),
            *(_column(name, row) for name, row in best.items()),
        ]
        order = f", by {metrics.describe(state.order).title}" * (state.order in best)
        listing.label(f"Runs on {split.train.name}: {len(rows)}{order}", "↑ higher is better  ↓ lower is better")
        listing.show(rows, columns, self.waiting)
        if under_cursor and listing.cursor:
            listing.go([row["run"] for row in rows].index(under_cursor.id))
        self.canvas("verdict").paint(_verdict, self._findings(best), self.run, self.data.kind, self._learnt())
        if self.has_class("-tall"):
            self._draw_trade_off()

    @property
    def entries(self) -> list[Entry]:
        """The marked runs or, with none marked, the first six in the table."""
        state, by_id = self.state, {run.id: run for run in self.state.runs}
        runs = state.marked or [by_id[row["run"]] for row in self.listing("runs").rows if row["run"] in by_id]
        return [Entry(run, state.name_of(run), letter) for run, letter in zip(runs, LETTERS, strict=False)]

    def _draw_trade_off(self) -> None:
        entries, k, canvas = self.entries, self.data.k, self.canvas("trade-off")
        axes = ("seconds", "rmse") if self.data.kind == "prices" else (f"coverage@{k}", f"ndcg@{k}")
        canvas.label("The marked runs" if self.state.marked else "The first six runs", "v compares them in depth")
        canvas.paint(standings.scatter, entries, self.state.runs, *axes)

    def _learnt(self) -> str:
        """What the run under the cursor learnt, if it is a blend. Reading any other run's file would be in vain."""
        if not (run := self.run) or run.model_id != "blend":
            return ""
        answer = self.ask("learnt", _signal_shares, run)
        return answer.value or "" if answer.question == (_signal_shares, (run,)) else ""

    def _findings(self, best: dict[str, Row]) -> list[Line]:
        """Which runs win, after a caution if few users decide it; and what the sorted column means."""
        if not len(self.data.split.test):
            return [[("Nothing is held out, so these runs have no metrics.", "muted")]]
        questions = {"rmse": "returns" if self.data.kind == "prices" else "ratings", f"ndcg@{self.data.k}": "ranking"}
        winners: Line = [
            span
            for name, what in questions.items()
            if name in best
            for span in (
                (f"Best for {what}: ", "muted"),
                (f"{lines.fit(best[name]['name'], 40).rstrip()}   ", "bold good"),
            )
        ]
        caution = few_users_caution(best.get(f"ndcg@{self.data.k}", {}), self.data.split.by)
        meaning: Line = [(metrics.describe(self.state.order).explanation, "")]
        return [[(caution.partition(". ")[0], "accent")], winners, meaning] if caution else [winners, meaning]

    def enter(self) -> None:
        if self.state.data:
            self.workbench.ensure_baselines()  # their training may have been cancelled
        super().enter()

    def allows(self, action: str) -> bool:
        if action == "cancel":
            return self.workbench.training.job is not None
        if action == "breakdown" and not len(self.data.split.test):
            return False
        return action in ("all", "sort", "every") or self.run is not None

    def action_all(self) -> None:
        self.workbench.train_all()

    def action_cancel(self) -> None:
        self.workbench.cancel()

    def action_sort(self, step: int) -> None:
        names, order = self.shown_metrics, self.state.order
        self.state.order = names[(names.index(order) + step) % len(names)] if order in names else names[0]

    def action_mark(self) -> None:
        state, run = self.state, self.picked
        if run in state.marked:
            state.marked = tuple(one for one in state.marked if one is not run)
        elif len(state.marked) < len(LETTERS):
            state.marked += (run,)
            self.workbench.show_message(f"{len(state.marked)} marked. Press v to compare, or mark more.")
        else:
            self.workbench.show_message("Six runs are marked, which is the most. Press space on one to unmark it.")

    def action_view(self) -> None:
        self.app.push_screen(MarkedRuns(self.entries, self.state.user))

    def action_use(self) -> None:
        run = self.picked
        self.workbench.select_run(run)
        self.workbench.show_curve(run)
        self.workbench.show_message(f"{self.state.name_of(run)} is in view in the other panes.")

    def action_every(self) -> None:
        def accept(row: Row) -> None:
            self.workbench.open(Source(row["id"]))

        search = partial(_matching, cache(_stored_runs))
        self.app.push_screen(Picker("Every stored run, the latest first", "Type to narrow", _STORED, search, accept))

    def action_rename(self) -> None:
        run = self.picked
        rename = partial(self.workbench.rename, run)
        self.app.push_screen(Form(f"Name {self.state.name_of(run)}", [Field("name", run.name or "")], rename))

    def action_delete(self) -> None:
        run = self.picked
        question = f"Delete the run {self.state.name_of(run)} for good?"
        self.app.push_screen(Confirm(question, partial(self.workbench.delete, run)))

    def action_breakdown(self) -> None:
        run = self.picked
        self.app.push_screen(TableDialog(f"{self.state.name_of(run)}, by group", _breakdown, run))


def _badness(name: str, row: Row) -> float:
    return float(row[name] * (-1 if metrics.describe(name).higher_is_better else 1)) if name in row else float("inf")


def _column(name: str, best: Row) -> Column:
    metric, form = metrics.describe(name), text.seconds if name == "seconds" else text.number
    title = metric.short + " " * text.ascii_only + "↓↑"[metric.higher_is_better]  # in ASCII, an arrow is a letter
    return Column(
        title,
        lambda row: form(row[name]) if name in row else "",
        max(len(title), 7),
        True,
        lambda row: "bold good" if row.get(name) == best[name] and name != "seconds" else "",
    )


def _verdict(findings: list[Line], run: fs.Run | None, kind: str, learnt: str, width: int, height: int) -> list[Line]:
    if not run:
        return findings
    command = f"factorscope map {run.id}" if kind == "prices" else f"factorscope recommend {run.id} --user ID"
    settings = lines.fit(learnt or text.settings(run.settings), width)
    return [*findings, [("In a shell: ", "muted"), (command, "primary")], [(settings, "muted")]]


def _signal_shares(run: fs.Run) -> str:
    shares = ", ".join(f"{text.safe(name)} {share:.0%}" for name, share in tasks.signal_shares(run.model).items())
    return shares and f"Learnt: {shares}"


def _stored_runs() -> list[Row]:
    return [
        {"id": run.id, "run": run.label, "data": run.source, "created": run.created[:10]}
        | {"split": f"held out {run.held_out or 'by ' + run.split['by']}" if run.metrics else "fitted on all the data"}
        for run in reversed(list(fs.Runs()))
    ]


def _matching(rows: Callable[[], Sequence[Row]], typed: str) -> list[Row]:
    return [row for row in rows() if all(word in " ".join(row.values()).lower() for word in typed.lower().split())]


def _breakdown(run: fs.Run) -> TablePage:
    frame = run.evaluation().breakdown()
    columns = [plain(name, 10, right=name != "by") for name in frame.columns]
    return TablePage(text.records(frame), columns, "Users and items are grouped by their number of training ratings.")
