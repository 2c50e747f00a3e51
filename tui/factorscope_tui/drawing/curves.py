"""Trainings, searches and spectra as charts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.drawing import metrics
from factorscope_tui.drawing.charts import Chart, Series
from factorscope_tui.drawing.heat import HeatMap
lazy from factorscope.experiments.training import overfitting_from

TRAIN, HELD_OUT = 1, 2  # indices into a point of a curve


@dataclass(frozen=True, eq=False)
class Trace:
    """A training, a search or a sweep, as the Train pane shows it."""

    model: str
    label: str
    settings: dict[str, Any] = field(default_factory=dict)
    curve: tuple[Any, ...] = ()
    epochs: int = 0
    baseline: tuple[str, float] | None = None  # its title and its value
    metrics: dict[str, float] = field(default_factory=dict)
    seconds: float = 0.0
    draft: bool = False  # evaluated on the validation set, and not saved
    ended: bool = False
    charts: tuple[Chart, ...] = ()  # shown in place of the curve
    heat: HeatMap | None = None  # and so is this
    signals: dict[str, float] = field(default_factory=dict)  # each one's share of a blend's score
    best: dict[str, Any] | None = None  # the settings that won a sweep or a grid


def points(curve: Sequence[Any], place: int) -> list[tuple[float, float]]:
    return [(point[0], point[place]) for point in curve if point[place] is not None]


def of_trace(trace: Trace, previous: Trace | None) -> Sequence[Chart]:
    """One chart of both RMSEs for a rating prediction model; the loss and the NDCG apart for a ranking model."""
    if trace.charts:
        return trace.charts
    predicts_ratings = fs.MODELS[trace.model].gives == "stars"
    metric, span = (
        metrics.describe("rmse" if predicts_ratings else "ndcg@10"),
        (1, max(trace.epochs, previous.epochs if previous else 0, 2)),
    )

    def series(label: str, of: Trace | None, place: int, role: str, mark: str) -> Series:
        found = points(of.curve, place) if of else []
        if of and of.epochs == 1:  # a closed-form model has one value, drawn as a level
            found = [(x, y) for _, y in found for x in span]
        return Series(f"{label} {found[-1][1]:.4f}" if found else "", found, role, mark)

    def chart(y_label: str, *drawn: Series) -> Chart:
        if trace.epochs > 1:
            return Chart(drawn, "epoch", span, y_label=y_label)
        return Chart(drawn, "", span, (), y_label=y_label)

    name, level = trace.baseline or ("", 0)
    behind = [
        Series(f"baseline: {name.lower()} {level:.4f}", [(x, level) for x in span if name], "muted", "level"),
        series(_difference(previous, trace) if previous else "", previous, HELD_OUT, "muted", "faint"),
    ]
    held_out = series(
        f"{'validation' if trace.draft else 'held-out'} {metric.title}", trace, HELD_OUT, "accent", "line"
    )
    training = series("training" if predicts_ratings else "training loss", trace, TRAIN, "primary", "beaded")
    if not predicts_ratings:
        loss = chart("loss (lower is better)", training)
        return [chart(metric.axis_label, *behind, held_out), *[loss] * bool(training.points)]
    turn = overfitting_from(trace.curve)
    flag = Series(f"overfits from epoch {turn}", [one for one in held_out.points if one[0] == turn], "error", "flag")
    return [chart(metric.axis_label, *behind, training, held_out, flag)]


def _difference(other: Trace, trace: Trace) -> str:
    """What to call the curve of `other` beside that of `trace`."""
    if other.model != trace.model:
        return fs.MODELS[other.model].title
    differing = {name: value for name, value in other.settings.items() if trace.settings.get(name) != value}
    return f"{text.settings(differing)}:" if len(differing) == 1 else "before"


def of_spectrum(spectrum: Any) -> tuple[Chart, Chart]:
    values, errors = (list(zip(spectrum["rank"], spectrum[name], strict=True)) for name in ("singular_value", "error"))
    return (
        Chart([Series("", values, "primary", "points")], "rank", log=True, y_label="singular value (log scale)"),
        Chart([Series("", errors, "accent")], "rank", y_label="Frobenius error (lower is better)"),
    )


def of_search(tuning: fs.Tuning) -> Chart:
    tried = [(number + 1, trial.value) for number, trial in sorted(tuning.done.items()) if trial.value is not None]
    pick = min if tuning.measure in ("rmse", "mae") else max
    best = [(x, pick(y for _, y in tried[: place + 1])) for place, (x, _) in enumerate(tried)]
    axis = metrics.describe(tuning.measure).axis_label
    label = f"best validation {metrics.describe(tuning.measure).title} {best[-1][1]:.4f}" if best else ""
    return Chart(
        [Series(label, best, "accent"), Series("trials", tried, "primary", "points")],
        "trial",
        (1, tuning.trials),
        y_label=axis,
    )


def of_sweep(swept: Any) -> Chart:
    """The best value is flagged. A ranking model's training loss is left out, as it is on a scale of its own."""
    setting, metric = swept.columns[0], metrics.describe(swept.attrs["measure"])
    values, validation = swept[setting].tolist(), list(enumerate(swept["validation"]))
    best = [point for point, value in zip(validation, values, strict=True) if value == swept.attrs["best"]][:1]
    named = f"best: {setting}={text.setting(swept.attrs['best'])}, {metric.title} {best[0][1]:.4f}" if best else ""
    series = [
        Series("training", [] if metric.higher_is_better else list(enumerate(swept["train"])), "primary", "beaded"),
        Series(f"validation {metric.title}", validation, "accent"),
        Series(named, best, "good", "flag"),
    ]
    return Chart(series, setting, None, list(enumerate(map(text.setting, values))), y_label=metric.axis_label)
