"""A grid over two settings as a heat map."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from factorscope_tui import text
from factorscope_tui.drawing import lines, metrics
from factorscope_tui.drawing.lines import Line

_SHADES = ("·", "faint"), ("░", "primary"), ("▒", "primary"), ("▓", "accent"), ("█", "accent")  # the worst first


class HeatMap(NamedTuple):
    axes: Mapping[str, Sequence[Any]]  # the values of the setting that runs down, and of the one that runs across
    metric: str
    cells: Mapping[Any, float]  # those that are done; NaN where training diverged
    best: tuple[Any, ...] | None


def draw(heat: HeatMap, width: int, height: int) -> list[Line]:
    """Each cell has its figure under a shade. Shades go by rank, so that one bad cell does not flatten the rest."""
    (down, rows), (across, columns) = heat.axes.items()
    metric = metrics.describe(heat.metric)
    worst_first = sorted(filter(math.isfinite, heat.cells.values()), reverse=not metric.higher_is_better)
    label = max(len(text.setting(value)) for value in rows) + 1
    each = max(min((width - label) // len(columns), 18), 2)
    head = [
        *lines.wrap(f"Validation {metric.axis_label}", "muted", width),
        [(f"↓ {down}  → {across}  ", "bold"), ("worse ", "muted"), *_SHADES, (" better", "muted")],
        [(" " * label, ""), *((_centred(text.setting(value), each), "bold") for value in columns)],
    ]
    tall = min(max((height - len(head) - 2) // len(rows), 1), 5)

    def cell(at: tuple[Any, Any], with_figure: bool) -> Line:
        value = heat.cells.get(at)
        if value is None or math.isnan(value):
            return [(_centred(("?" if value is None else "failed") * with_figure, each), "faint")]
        shade, role = _SHADES[(len(_SHADES) * (worst_first.index(value) + 1) - 1) // len(worst_first)]
        figure = f"{'★' * (at == heat.best)}{value:.4f}"
        figure = (f" {figure} " if each > 11 else figure[: each - 1]) * with_figure
        left, right = (each - 1 - len(figure)) // 2, (each - len(figure)) // 2
        return [(shade * left, role), (figure, "bold cursor" * (at == heat.best)), (shade * right + " ", role)]

    body: list[Line] = [
        [
            (lines.fit(text.setting(row) * (line == tall // 2), label - 1, right=True) + " ", "bold"),
            *(span for column in columns for span in cell((row, column), line == tall // 2)),
        ]
        for row in rows
        for line in range(tall)
    ]
    if heat.best is None:
        return [*head, *body]
    so_far = " so far" * (len(heat.cells) < len(rows) * len(columns))
    best = f"★ Best{so_far}: {text.settings(dict(zip(heat.axes, heat.best, strict=True)))}"
    return [*head, *body, [], [(best, "bold good")]]


def _centred(words: str, width: int) -> str:
    return lines.fit(words.center(width - 1), width - 1) + " "
