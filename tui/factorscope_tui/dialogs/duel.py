"""Two runs in depth: their curves, their settings, one user's lists, and whether the gap is more than noise."""

from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.dialogs.base import Dialog
from factorscope_tui.drawing import charts, curves, lines
from factorscope_tui.drawing.charts import Chart, Series
from factorscope_tui.drawing.lines import Line
from factorscope_tui.state import Data
from factorscope_tui.widgets import items
from factorscope_tui.widgets.canvas import Canvas
from factorscope_tui.widgets.listing import Listing, Row

_ROLES = "primary", "accent"


class Duel(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "user(-1)", "User", key_display="←→"),
        Binding("right,l", "user(1)", "User"),
        Binding("y", "app.copy", "Copy"),
        Binding("w", "app.write", "Write"),
    ]

    def __init__(self, data: Data, first: "fs.Run", second: "fs.Run") -> None:
        super().__init__(f"{first.label} against {second.label}")
        self.users, self.runs, self.place = data.split.train.users.values, (first, second), 0

    def content(self) -> ComposeResult:
        yield Canvas("gap")
        with Horizontal(id="pair"):
            yield Canvas("curves")
            yield Canvas("differing")
        with Horizontal():
            yield Listing("first")
            yield Listing("second")

    def on_mount(self) -> None:
        self.place = self.state.user % len(self.users)

    def draw(self) -> None:
        gap = self.ask("gap", _gap, *self.runs)
        self.canvas("gap").paint(
            lines.as_given, gap.value or [[(text.safe(gap.error) or "Resampling the users…", "muted")]]
        )
        self.canvas("gap").styles.height = len(gap.value or "-")
        self.canvas("curves").paint(_curves, self.runs)
        self.canvas("differing").paint(_differing, self.runs)
        for run, listing in zip(self.runs, self.query(Listing), strict=True):
            listing.display = self.data.kind != "prices"
            answer = self.ask(run.id, _list, run, self.users[self.place])
            user, rows = answer.value or ("", [])
            listing.label(f"{run.label} for {user}", f"✓ hits: {sum(row['hit'] for row in rows)}")
            listing.show(rows, (items.RANK, *items.about(rows)), answer.error)

    def action_user(self, step: int) -> None:
        self.place = (self.place + step) % len(self.users)


def _gap(first: "fs.Run", second: "fs.Run") -> list[Line]:
    content: list[Line] = []
    for one in fs.differences(first, second):
        figures = (
            f"{one.first:.4f} less {one.second:.4f} is {one.difference:+.4f}; 95%: {one.low:+.4f} to {one.high:+.4f}"
        )
        content += [
            [(f"{one.measure.upper():<8}", "bold"), (figures, "muted")],
            [(" " * 8 + text.safe(one.verdict), "good" if one.better else "")],
        ]
    return content or [[("These two have no measure in common.", "muted")]]


def _list(run: "fs.Run", user: Any) -> tuple[Any, list[Row]]:
    return user, text.records(run.as_evaluated(user))


def _curves(runs: tuple["fs.Run", ...], width: int, height: int) -> list[Line]:
    """Held-out curves. Where a run's curve is of the other measure, or is one point, its final figure is a level."""
    stars = all(fs.MODELS[run.model_id].gives == "stars" for run in runs)
    measure, last, series = "rmse" if stars else "ndcg@10", max(2, *(run.curve[-1][0] for run in runs)), []
    for run, role, mark in zip(runs, _ROLES, ("line", "dots"), strict=True):
        points = curves.points(run.curve, curves.HELD_OUT)
        if len(points) < 2 or (fs.MODELS[run.model_id].gives == "stars") != stars:
            points = [(x, run.metrics[measure]) for x in (1, last) if measure in run.metrics]
        series.append(Series(text.safe(run.label), points, role, mark))
    return charts.draw(Chart(series, f"epoch; {measure}", x_ticks=() if last == 2 else None), width, height)


def _differing(runs: tuple["fs.Run", "fs.Run"], width: int, height: int) -> list[Line]:
    from factorscope.experiments.differences import differing_settings

    rows = {"model": tuple(run.model_id for run in runs)} | differing_settings(*runs)
    each = max((width - 12) // 2, 1)
    return [
        [
            (lines.fit(name, 12), "muted"),
            *((lines.fit(text.setting(value) or "-", each), role) for value, role in zip(pair, _ROLES, strict=True)),
        ]
        for name, pair in sorted(rows.items(), key=lambda row: None in row[1])
    ]
