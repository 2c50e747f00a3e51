"""The bodies of background jobs. Each function calls the engine, and hands its results to a callback."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.drawing import curves
from factorscope_tui.drawing.curves import Trace
from factorscope_tui.drawing.matrix import ModelSlice
from factorscope_tui.source import Source
from factorscope_tui.state import Data
from factorscope_tui.workbench.jobs import Job

if TYPE_CHECKING:
    from factorscope.explore.factorization import PrincipalFactors

_SMALL = 5_000_000  # rows


def open_source(job: Job, source: Source) -> Data:
    job.report("Starting the engine")
    from factorscope.dataset.statistics import Portrait

    ratings = source.load(job.report)
    job.report("Computing statistics", 0.3, force=True)
    portrait, market = Portrait.of(ratings), fs.Market.of(ratings) if fs.Market.suits(ratings) else None
    job.report("Splitting into training and test sets", 0.7, force=True)
    split = source.split(ratings, job.report)
    for name in (
        "MODELS",
        "project",
        "describe_factors",
        "Titles",
        "Runs",
    ):  # imported here, so that the UI thread never waits
        getattr(fs, name)
    return Data(source, ratings if len(ratings) <= _SMALL or market else split.train, split, portrait, market)


def train(
    job: Job,
    training: "fs.Training",
    draft: bool,
    pace: Callable[[], float],
    show: Callable[[Trace], None],
    after_epoch: Callable[["fs.Model"], None] = lambda _: None,
) -> Trace:
    """Train an epoch at a time, showing the curve as it grows."""
    from factorscope.kernels.jit import compiling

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
    charts = curves.of_spectrum(model.spectrum()) if isinstance(model, fs.TruncatedSVD) else ()
    return replace(trace, metrics=training.metrics, seconds=training.seconds, ended=True, charts=charts)


def model_slice(model: "fs.Model", data: Data) -> "tuple[PrincipalFactors, ModelSlice]":
    """A model's factors on their principal axes, and the slice of the matrix as they fill it in."""
    from factorscope.explore.factorization import PrincipalFactors

    principal = PrincipalFactors.of(model)
    title = model.title if principal.is_whole_model else f"{model.title}'s vectors"
    predicts_values = principal.is_whole_model and model.fitted.predicts_ratings
    return principal, ModelSlice(title, principal.fill(data.matrix_slice), predicts_values)


def trace_of(run: "fs.Run", split: "fs.Split") -> Trace:
    """A saved run, as it looked when its training ended."""
    kind = fs.MODELS[run.model_id]
    charts = curves.of_spectrum(run.model.spectrum()) if isinstance(run.model, fs.TruncatedSVD) else ()
    curve, baseline = tuple(map(tuple, run.curve)), fs.Training(kind(), split).baseline()
    label = f"{kind.title}, {text.safe(run.label)}"
    return Trace(
        kind.id, label, run.settings, curve, curve[-1][0], baseline, run.metrics, run.seconds, False, True, charts
    )


def search(job: Job, tuning: "fs.Tuning", show: Callable[[Trace], None]) -> Trace:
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


def sweep(job: Job, split: "fs.Split", model: str, setting: str, given: dict[str, Any]) -> Trace:
    swept = fs.sweep(split, model, setting, fixed=given, progress=lambda at, share: job.report(f"Sweep: {at}", share))
    return Trace(model, f"{fs.MODELS[model].title}, by {setting}", ended=True, charts=(curves.of_sweep(swept),))
