"""Marked runs against each other: bars with intervals, overlaid curves, and a scatter of two metrics."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import factorscope as fs
from factorscope_tui.drawing import charts, curves, lines, metrics
from factorscope_tui.drawing.charts import Chart, Series
from factorscope_tui.drawing.lines import Line
lazy from factorscope.experiments.standings import Standing

if TYPE_CHECKING:
    from factorscope import Run

LETTERS = "ABCDEF"  # one for each marked run, so that colour is never the only difference
_VERDICT = 14  # cells
_NOTE = (
    "├─┤ is a 95% interval. A tie is a gap that other users or another seed could close. "
    "It is tested user by user, not by the overlap of intervals."
)


class Entry(NamedTuple):
    """A marked run as it is shown."""

    run: Run
    name: str
    letter: str

    @property
    def role(self) -> str:
        return f"g{LETTERS.index(self.letter)}"


def intervals(entries: Sequence[Entry], found: Mapping[str, Sequence[Standing]], width: int, height: int) -> list[Line]:
    """For each metric, a row for each run with the best first. NDCG has bars from 0; RMSE has a zoomed axis."""
    by_run = {entry.run: entry for entry in entries}
    names = min(max(len(entry.name) for entry in entries), width * 3 // 8)
    room = max(width - names - _VERDICT - 12, 8)
    drawn: list[Line] = []
    for name, standings in found.items():
        metric = metrics.describe(name)
        start = 0 if metric.higher_is_better else min(one.low for one in standings)
        end = max(one.high for one in standings)
        drawn += [[]] * (bool(drawn) and height > len(drawn) + len(standings) + 4)
        drawn.append([(metric.title, "bold"), (f": {metric.meaning}; {metric.direction}", "muted")])
        for one in standings:
            entry = by_run[one.run]
            low, value, high = (
                round((room - 1) * (at - start) / (end - start or 1)) for at in (one.low, one.value, one.high)
            )
            plot = _whiskers(low, value, high, "█" if metric.higher_is_better else " ")
            figures = f" {lines.fit(entry.name, names)} {one.value:7.4f} "
            bar = lines.fit(plot, room) + " "
            drawn.append([(entry.letter, f"bold {entry.role}"), (figures, ""), (bar, entry.role), _verdict(one)])
        axis = lines.spread([(f"{start:.3g}", "muted")], [(f"{end:.3g}", "muted")], room)
        drawn.append([(" " * (names + 11), ""), *axis])
    return [*drawn, *[[]] * (height > len(drawn) + 2), *lines.wrap(_NOTE, "muted", width)]


def _whiskers(low: int, value: int, high: int, fill: str) -> str:
    cells = [*fill * low, *"─" * (high - low + 1)]
    cells[low], cells[high] = "├┤"
    cells[min(value, high)] = "●"
    return "".join(cells)


def _verdict(standing: Standing) -> tuple[str, str]:
    if standing.behind is None:
        return "best", "bold good"
    return ("ties with best", "good") if standing.ties else (f"{abs(standing.behind.difference):.4f} worse", "muted")


def curve_metric(run: fs.Run) -> str:
    return "rmse" if run.kind.gives == "stars" else "ndcg@10"


def overlaid(entries: Sequence[Entry], metric: str, width: int, height: int) -> list[Line]:
    """Held-out curves. A run whose curve is of the other metric, or is one point, is a level at its final figure."""
    found = [curves.points(run.curve, curves.HELD_OUT) if curve_metric(run) == metric else [] for run, *_ in entries]
    last = max((points[-1][0] for points in found if len(points) > 1), default=2)
    series = [
        Series(entry.name, points, entry.role, "line", entry.letter)
        if len(points) > 1
        else Series(entry.name, [(x, entry.run.metrics[metric]) for x in (1, last)], entry.role, "level", entry.letter)
        for entry, points in zip(entries, found, strict=True)
        if len(points) > 1 or metric in entry.run.metrics
    ]
    label, has_epochs = f"held-out {metrics.describe(metric).axis_label}", any(len(one) > 1 for one in found)
    chart = Chart(series[::-1], "epoch" * has_epochs, x_ticks=None if has_epochs else (), y_label=label)
    return charts.draw(chart, width, height)


def scatter(entries: Sequence[Entry], runs: Sequence[fs.Run], x: str, y: str, width: int, height: int) -> list[Line]:
    """Each marked run as its letter, and the other runs as dots."""

    def point(run: fs.Run) -> list[tuple[float, float]]:
        row = run.row()
        return [(row[x], row[y])] if x in row and y in row else []

    others = (run for run in runs if all(run is not entry.run for entry in entries))
    rest = Series("other runs", [one for run in others for one in point(run)], "muted", "points", "·")
    series = [Series(entry.name, point(entry.run), entry.role, "points", entry.letter) for entry in entries]
    across, up = (metrics.describe(name).axis_label.replace("Time", "Seconds to fit") for name in (x, y))
    return charts.draw(Chart([rest, *series[::-1]], across, y_label=up), width, height)
