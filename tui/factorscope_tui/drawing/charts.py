"""Line charts, through plotext."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

lazy import numpy as np
lazy import plotext

from factorscope_tui import text
from factorscope_tui.drawing.lines import Line, centred, flow

# For each kind of series: its marker, and its sample in the legend; then the same in ASCII.
_MARKS = {
    "line": ("braille", "──", "*", "**"),
    "beaded": ("braille", "─•", "+", "++"),  # as fine as a line, with a few beads to tell it apart without colour
    "faint": ("·", "··", ".", ".."),
    "level": ("╌", "╌╌", "-", "--"),
    "points": ("◆", "◆", "o", "o"),
    "flag": ("▼", "▼", "V", "V"),
}
_COLOUR = re.compile(r"\x1b\[([\d;]*)m")
_FIRST_CODE = 100  # series n is drawn in colour number 100 + n, which is then swapped for its role


class Series(NamedTuple):
    label: str
    points: Sequence[tuple[float, float]]
    role: str
    mark: str = "line"
    symbol: str = ""  # for a line, what is strung along it; for points, what each is drawn as


class Chart(NamedTuple):
    series: Sequence[Series]
    x_label: str = ""
    x_range: tuple[float, float] | None = None
    x_ticks: Sequence[tuple[float, str]] | None = None  # None for round numbers
    log: bool = False  # of the y axis
    y_label: str = ""


def draw(chart: Chart, width: int, height: int) -> list[Line]:
    """The axis labels and the legend, then the plot. Call it from one thread only: plotext's figure is global."""
    scale = math.log10 if chart.log else float
    usable = (
        one._replace(points=[(x, scale(y)) for x, y in one.points if math.isfinite(y) and (y > 0 or not chart.log)])
        for one in chart.series
    )
    if not (series := [one for one in usable if one.points]) or width < 12 or height < 4:
        return centred("Nothing to draw yet.", "muted", width, height)
    marks = [_marks(one) for one in series]
    keys = [
        [(mark[1] + " ", one.role), (one.label, "muted")] for one, mark in zip(series, marks, strict=True) if one.label
    ]
    labels = (("↑", chart.y_label), ("→", chart.x_label))
    axes = [[(text.safe(f"{arrow} {label}"), "muted")] for arrow, label in labels if label]
    legend = flow([*axes, *keys[::-1]], width)[: max(height // 2, 1)]
    xs, ys = zip(*(point for one in series for point in one.points), strict=True)
    (left, right), (low, high) = (
        _nonempty_range(*(chart.x_range or (min(xs), max(xs)))),
        _nonempty_range(min(ys), max(ys)),
    )

    figure = plotext.figure
    figure.clear()
    plotext.terminal.limit(False, False)
    figure.plot_size(width, height - len(legend))
    figure.theme("colorless")
    figure.axes(False)
    y_ticks = _powers(low, high) if chart.log else _ticks(low, high, max((height - len(legend)) // 3, 3))
    if (x_ticks := chart.x_ticks) is None:
        x_ticks = _ticks(left, right, max(width // 10, 2), whole=all(x == int(x) for x in xs))
    for axis, limits, ticks, gap in (("x", (left, right), x_ticks, ""), ("y", (low, high), y_ticks, " ")):
        figure.ruler(axis).lim(*limits)
        figure.ruler(axis).ticks([at for at, _ in ticks], [label + gap for _, label in ticks])
    for number, (one, mark) in enumerate(zip(series, marks, strict=True)):
        marker = plotext.marker(mark[0], plotext.pixel(foreground=_FIRST_CODE + number))
        points = [*one.points[:-1][:: len(one.points) // (2 * width) + 1], one.points[-1]]
        signal = figure.signal([x for x, _ in points], [y for _, y in points], marker=marker)
        figure.draw(signal.lines(one.mark not in ("points", "flag")))
    for number, (one, mark) in enumerate(zip(series, marks, strict=True)):  # last, so that no line hides them
        if mark[2] and len(one.points) > 1:
            bead = plotext.marker(mark[2], plotext.pixel(foreground=_FIRST_CODE + number))
            figure.draw(figure.signal(*_beads(one.points, (right - left) / 5, number / len(series)), marker=bead))
    roles = {f"38;5;{_FIRST_CODE + number}": one.role for number, one in enumerate(series)}
    rows = (_COLOUR.split(row) for row in figure.build().string().splitlines())
    return legend + [
        [(words, roles.get(code, "muted")) for code, words in zip(["", *row[1::2]], row[::2], strict=True)]
        for row in rows
    ]


def _marks(series: Series) -> tuple[str, str, str]:
    """Its marker, its sample in the legend, and the bead to string along it, if any."""
    marker, sample = _MARKS[series.mark][2 * text.ascii_only :][:2]
    if not (symbol := text.safe(series.symbol)):
        return marker, sample, "•" * (series.mark == "beaded" and not text.ascii_only)
    return (symbol, symbol, "") if series.mark == "points" else (marker.replace("*", "."), symbol, symbol)


def _beads(points: Sequence[tuple[float, float]], gap: float, phase: float) -> tuple[list[float], list[float]]:
    """Places along a line, `gap` apart. Each line has its own `phase`, so that beads do not cover each other."""
    xs, ys = zip(*points, strict=True)
    places = np.arange(xs[-1] - phase * min(gap, xs[-1] - xs[0]), xs[0], -gap)
    return places.tolist(), np.interp(places, xs, ys).tolist()


def _nonempty_range(low: float, high: float) -> tuple[float, float]:
    margin = 0 if high - low > 1e-6 * abs(high) else abs(high) * 0.05 or 1
    return low - margin, high + margin


def _ticks(low: float, high: float, most: int, whole: bool = False) -> list[tuple[float, str]]:
    """Round numbers between two limits."""
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = max(next(power * times for times in (1, 2, 5, 10) if (high - low) / (power * times) <= most + 0.5), whole)
    decimals = max(-math.floor(math.log10(step)), 0)
    return [(n * step, f"{n * step:.{decimals}f}") for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _powers(low: float, high: float) -> list[tuple[float, str]]:
    powers = range(math.ceil(low), math.floor(high) + 1)
    places = powers if len(powers) > 1 else (low, high)
    return [(at, f"{10**at / 1000:.0f}k" if at >= 3 else f"{10**at:.3g}") for at in places]
