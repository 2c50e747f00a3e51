"""The bodies of background jobs. Each function calls the engine, and hands its results to a callback."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

import factorscope as fs
from factorscope_tui.drawing import curves
from factorscope_tui.drawing.curves import Trace
from factorscope_tui.drawing.heat import HeatMap
from factorscope_tui.drawing.matrix import ModelSlice
from factorscope_tui.source import Source
from factorscope_tui.state import Data
from factorscope_tui.workbench.jobs import Job
from factorscope_tui.workbench.reading import Reading
lazy from factorscope.dataset.account import summary
lazy from factorscope.dataset.statistics import Portrait
lazy from factorscope.experiments.sweeping import Grid
lazy from factorscope.explore.factorization import PrincipalFactors
lazy from factorscope.kernels.jit import compiling
lazy from factorscope.models.registry import stored_kind

_SMALL = 5_000_000  # rows
# Imported while a source loads, so that the UI thread never waits for them.
_USED_BY_PANES = "experiments.standings", "experiments.sweeping", "explore.factorization", "explore.titles"


def open_source(job: Job, source: Source) -> Data:
    """Read, filter and split a source. The path may be a stored run's id or name: a run holds its own rows."""
    job.report("Starting the engine")
    reading = Reading.of(source, job.report)
    ratings, run = reading.filtered(source), reading.run
    job.report("Computing statistics", 0.3, force=True)
    portrait, market = Portrait.of(ratings), fs.Market.of(ratings) if fs.Market.suits(ratings) else None
    job.report("Splitting into training and test sets", 0.7, force=True)
    split = reading.split(source, ratings, job.report)
    as_stored = split is reading.run_split
    for module in _USED_BY_PANES:
        import_module(f"factorscope.{module}")
    profile = (Source(run.source) if run else source).absolute.path
    kept = ratings if len(ratings) <= _SMALL or market else split.train
    return Data(source, kept, split, portrait, market, profile, summary(ratings), run if as_stored else None)


def runs_on(data: Data, store: fs.Runs) -> list[fs.Run]:
    """The stored runs whose metrics can be compared on this data."""
    protocol = data.protocol.items()
    alike = (run for run in store.on(data.split) if all(getattr(run, name) == value for name, value in protocol))
    return [run for run in alike if stored_kind(run.model_id)]


def train(
    job: Job,
    training: fs.Training,
    draft: bool,
    pace: Callable[[], float],
    show: Callable[[Trace], None],
    after_epoch: Callable[[fs.Model], None] = lambda _: None,
) -> Trace:
    """Train an epoch at a time, showing the curve as it grows."""
    model = training.model
    job.report(f"{model.title}: starting")
    trace = Trace(model.id, f"{model.title}, draft" if draft else model.title, model.given, draft=draft)
    show(trace)
    with compiling(lambda: job.report("Compiling the kernels for this machine. That happens once")):
        trace = replace(trace, baseline=training.baseline())
        for step in training.steps():
            last = step.epoch == step.epochs > 0
            if job.report(step.describe(model.title), step.share, force=last) and step.epoch:
                trace = replace(trace, settings=model.settings, curve=tuple(training.curve), epochs=step.epochs)
                show(replace(trace, seconds=training.seconds))
                after_epoch(model)
            if step.epoch and not last:
                job.wait_between_epochs(pace())
    return replace(trace, metrics=training.metrics, seconds=training.seconds, ended=True, **_learnt(model))


def signal_shares(model: fs.Model) -> dict[str, float]:
    """The signals that have 1% or more of the score, for a model that combines several."""
    return {name: share for name, share in model.signal_shares.items() if share >= 0.01}


def _learnt(model: fs.Model) -> dict[str, Any]:
    """The fields of a `Trace` that show what a finished model learnt."""
    charts = curves.of_spectrum(model.spectrum()) if isinstance(model, fs.TruncatedSVD) else ()
    return {"charts": charts, "signals": signal_shares(model)}


def model_slice(model: fs.Model, data: Data) -> tuple[PrincipalFactors, ModelSlice]:
    """A model's factors on their principal axes, and the slice of the matrix as they fill it in."""
    principal = PrincipalFactors.of(model)
    title = model.title if principal.is_whole_model else f"{model.title}'s vectors"
    predicts_values = principal.is_whole_model and model.fitted.predicts_ratings
    return principal, ModelSlice(title, principal.fill(data.matrix_slice), predicts_values)


def trace_of(run: fs.Run, name: str, split: fs.Split) -> Trace:
    """A saved run, as it looked when its training ended."""
    kind = fs.MODELS[run.model_id]
    curve, baseline = tuple(map(tuple, run.curve)), fs.Training(kind(), split).baseline()
    epochs = curve[-1][0] if curve else 0
    trace = Trace(kind.id, name, run.settings, curve, epochs, baseline, run.metrics, run.seconds)
    return replace(trace, ended=True, **_learnt(run.model))


def search(job: Job, tuning: fs.Tuning, show: Callable[[Trace], None]) -> Trace:
    title = fs.MODELS[tuning.model].title
    trace = Trace(tuning.model, f"{title}, tuning")
    job.report(f"Tuning {title}", 0, force=True)
    for _ in tuning.steps():
        job.report(
            f"Tuning {title}: trial {len(tuning.done)} of {tuning.trials}", len(tuning.done) / tuning.trials, True
        )
        show(trace := replace(trace, charts=(curves.of_search(tuning),)))
        job.wait_between_epochs(0)
    return trace


def sweep(job: Job, split: fs.Split, model: str, setting: str, given: dict[str, Any]) -> Trace:
    swept = fs.sweep(split, model, setting, fixed=given, progress=lambda at, share: job.report(f"Sweep: {at}", share))
    best = None if swept.attrs["best"] is None else swept.attrs["settings"] | {setting: swept.attrs["best"]}
    label = f"{fs.MODELS[model].title}, by {setting}"
    return Trace(model, label, given, ended=True, charts=(curves.of_sweep(swept),), best=best)


def fill_grid(job: Job, grid: Grid, show: Callable[[Trace], None]) -> None:
    """Show the heat map each time a cell is done."""
    label, shown = f"{fs.MODELS[grid.model].title}, by {' and '.join(grid.axes)}", -1
    for share in grid.steps():
        job.report(f"Grid: {len(grid.cells)} done", share)
        if shown != (shown := len(grid.cells)):
            heat = HeatMap(grid.axes, grid.measure, dict(grid.cells), grid.best)
            settings = grid.settings(heat.best) if heat.best else None
            show(Trace(grid.model, label, dict(grid.fixed), ended=share == 1, heat=heat, best=settings))
        job.wait_between_epochs(0)
