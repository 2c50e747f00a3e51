"""Trainings, searches and spectra as charts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import factorscope as fs
from factorscope_tui.drawing.charts import Chart, Series

TRAIN, HELD_OUT = 1, 2  # indices into a point of a curve


@dataclass(frozen=True, eq=False)
class Trace:
    """A training, a search or a sweep, as the Train pane shows it."""

    model: str
    label: str
    settings: dict[str, Any] = field(default_factory=dict)
    curve: tuple[Any, ...] = ()
    epochs: int = 0
    baseline: float | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    seconds: float = 0.0
    draft: bool = False  # evaluated on the validation set, and not saved
    ended: bool = False
    charts: tuple[Chart, ...] = ()  # shown in place of the curve


def points(curve: Sequence[Any], place: int) -> list[tuple[float, float]]:
    return [(point[0], point[place]) for point in curve if point[place] is not None]


def of_trace(trace: Trace, previous: Trace | None) -> Sequence[Chart]:
    """One chart of both RMSEs for a rating prediction model; the loss and the NDCG apart for a ranking model."""
    from factorscope.experiments.training import overfitting_from

    if trace.charts:
        return trace.charts
    stars, rows = fs.MODELS[trace.model].gives == "stars", "validation" if trace.draft else "held-out"
    span = 1, max(trace.epochs, previous.epochs if previous else 0, 2)

    def series(label: str, of: Trace | None, place: int, role: str, mark: str) -> Series:
        found = points(of.curve, place) if of else []
        if of and of.epochs == 1:  # a closed form has one figure, drawn as a level
            found = [(x, y) for _, y in found for x in span]
        return Series(f"{label} {found[-1][1]:.4f}" if found and label else "", found, role, mark)

    level = [] if trace.baseline is None else [(x, trace.baseline) for x in span]
    behind = [
        Series(f"{'mean' if stars else 'popular'} {trace.baseline or 0:.4f}", level, "muted", "level"),
        series("before", previous, HELD_OUT, "faint", "faint"),
    ]
    held_out = series(f"{rows} {'RMSE' if stars else 'NDCG@10'}", trace, HELD_OUT, "accent", "line")
    axis = ("epoch", span) if trace.epochs > 1 else ("", span, ())
    if not stars:
        loss = Chart(
            [series("", previous, TRAIN, "faint", "faint"), series("training loss", trace, TRAIN, "primary", "dots")],
            *axis,
        )
        return [Chart([*behind, held_out], *axis), *[loss] * bool(points(trace.curve, TRAIN))]
    turn = overfitting_from(trace.curve)
    flag = Series(f"overfits from epoch {turn}", [one for one in held_out.points if one[0] == turn], "error", "flag")
    learnt = [series("", previous, TRAIN, "faint", "faint"), series("training", trace, TRAIN, "primary", "dots")]
    return [Chart([*behind, *learnt, held_out, flag], *axis)]


def of_spectrum(spectrum: Any) -> tuple[Chart, Chart]:
    values, errors = (list(zip(spectrum["rank"], spectrum[name], strict=True)) for name in ("singular_value", "error"))
    return Chart([Series("singular value", values, "primary", "points")], "rank", log=True), Chart(
        [Series("Frobenius error", errors, "accent")], "rank"
    )


def of_search(tuning: "fs.Tuning") -> Chart:
    tried = [(number + 1, trial.value) for number, trial in sorted(tuning.done.items()) if trial.value is not None]
    pick = min if tuning.measure in ("rmse", "mae") else max
    best = [(x, pick(y for _, y in tried[: place + 1])) for place, (x, _) in enumerate(tried)]
    label = f"best validation {tuning.measure} {best[-1][1]:.4f}" if best else ""
    return Chart(
        [Series(label, best, "accent"), Series("trials", tried, "primary", "points")], "trial", (1, tuning.trials)
    )


def of_sweep(swept: Any) -> Chart:
    setting, measure = swept.columns[0], swept.attrs["measure"]
    ticks = [
        (place, f"{value:g}" if isinstance(value, float) else str(value)) for place, value in enumerate(swept[setting])
    ]
    learnt = Series(
        f"training {'rmse' if measure == 'rmse' else 'loss'}", list(enumerate(swept["train"])), "primary", "dots"
    )
    return Chart(
        [learnt, Series(f"validation {measure}", list(enumerate(swept["validation"])), "accent")], setting, None, ticks
    )
