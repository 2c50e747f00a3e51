"""Commands that train models."""

import sys
from typing import Any

import click

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.cli import options, output, sources
from factorscope_tui.source import Source


@click.command()
@click.argument("model", required=False)
@options.as_json
def models(model: str | None, as_json: bool) -> None:
    """The models, or one model's settings."""
    if model is None:
        rows = [{"model": one.id, "gives": one.gives, "about": one.summary} for one in fs.MODELS.values()]
    else:
        rows = [one.describe() for one in fs.create(model).declared().values()]
    output.value(rows) if as_json else output.rows(rows)


@click.command()
@sources.source(split=True)
@options.model
@options.naming
@options.measuring
@click.option("--breakdown", is_flag=True, help="Also show results by users' and items' numbers of ratings.")
@options.threads
@options.as_json
def train(
    model: str, settings: dict[str, str], name: str | None, replace: bool, k: int, liked: float | None,
    breakdown: bool, threads: int | None, as_json: bool, source: Source,
) -> None:  # fmt: skip
    """Fit a model, score it, and keep it as a run."""
    learner = fs.create(model, settings)
    if name is not None:
        fs.Runs().check_name(name, replace)
    training = fs.Training(learner, sources.split(source), threads, k, liked)
    with output.progress() as report:
        run = _finish(training, report, name, replace)
        baselines = training.baselines()
        groups = fs.Evaluation(learner, training.split.test, k, liked, threads).breakdown() if breakdown else None
    if as_json:
        output.value(
            run.summary() | {"baselines": baselines} | ({} if groups is None else {"breakdown": text.records(groups)})
        )
        return
    _show(run, training.split, baselines)
    if groups is not None:
        print()
        output.table(groups, as_json=False)


@click.command()
@sources.source(split=True)
@click.option("--models", metavar="ID,ID", help="[default: every suitable model]")
@click.option("--folds", type=click.IntRange(2, 100), help="Cross-validate. No runs are kept then.")
@options.measuring
@options.cluster
@options.threads
@options.as_json
def compare(source: Source, models: str | None, as_json: bool, **how: Any) -> None:
    """Train several models on one split, beside the baselines."""
    chosen = [fs.create(name) for name in dict.fromkeys((models or "").replace(",", " ").split())]
    ratings = sources.load(source) if how["folds"] else sources.split(source)
    how |= source.given("by", "at", "seed", "validate") if how["folds"] else {}
    with output.progress() as report:
        report("Training", 0)
        rows = text.records(fs.compare(ratings, chosen, runs=fs.Runs(), progress=report, **how))
    if as_json:
        output.value(rows)
        return
    lists = (name.format(how["k"]) for name in ("ndcg@{}", "ndcg@{}_sd", "precision@{}", "recall@{}", "coverage@{}"))
    shown = ["model", "rmse", "rmse_sd", *lists, "seconds", "run", "error"]
    output.rows(rows, [name for name in shown if any(name in row for row in rows)])
    if scored := next((row for row in rows if "cold" in row), None):
        print(f"\nUsers whose lists were judged: {scored.get('users_judged', 0):,.0f}.", end=" ")
        print(f"Held-out rows with a new user or item: {scored['cold']:,.0f}.")


@click.command()
@sources.source(split=True)
@options.model
@click.option("--trials", type=click.IntRange(1), default=20, show_default=True)
@click.option("--measure", "--metric", "measure", default="", help="rmse, mae, ndcg@K, precision@K, recall@K or map@K.")
@click.option("--batch", type=click.IntRange(1), default=4, show_default=True, help="Trials that can run at once.")
@options.naming
@options.liked
@options.cluster
@options.threads
@options.as_json
def tune(
    model: str, settings: dict[str, str], trials: int, measure: str, batch: int, name: str | None, replace: bool,
    liked: float | None, cluster: str | None, threads: int | None, as_json: bool, source: Source,
) -> None:  # fmt: skip
    """Search a model's settings; run it again to resume."""
    fs.create(model, settings)
    if name is not None:
        fs.Runs().check_name(name, replace)
    tuning = fs.Tuning(model, sources.split(source), trials, measure, settings, liked, batch, threads, cluster)
    with output.progress() as report:
        report("Tuning", 0)
        for trial in tuning.steps():
            told = f"Trial {trial.number + 1} of {trials}: {tuning.measure} {text.cell(trial.value) or 'failed'}"
            report(told, len(tuning.done) / trials) if sys.stderr.isatty() else output.note(told)
        run = _finish(final := tuning.final(), report, name, replace)
    search = {"measure": tuning.measure, "validation": tuning.best.value}
    if as_json:
        output.value(run.summary() | search | {"trials": text.records(tuning.to_frame())})
    else:
        output.table(tuning.to_frame(), as_json=False)
        print(f"\nTrial {tuning.best.number} was best on the validation rows. Fitted on all training rows:\n")
        _show(run, final.split, final.baselines())


@click.command()
@sources.source(split=True)
@options.model
@click.option("--setting", required=True, help="The one to vary.")
@click.option("--values", metavar="A,B,C", help="[default: eight across its range]")
@options.threads
@options.as_json
def sweep(
    model: str,
    settings: dict[str, str],
    setting: str,
    values: str | None,
    threads: int | None,
    as_json: bool,
    source: Source,
) -> None:
    """Training and validation error against one setting."""
    split = sources.split(source)
    with output.progress() as report:
        swept = fs.sweep(split, model, setting, values.split(",") if values else None, settings, threads, report)
    output.table(swept, as_json)
    if not as_json and sys.stdout.isatty():
        from factorscope_tui.drawing import charts, curves

        text.ascii_only = not text.speaks_utf8()
        for line in charts.draw(curves.of_sweep(swept), 76, 16):
            print(text.safe("".join(part for part, _ in line)))


def _finish(training: "fs.Training", report: output.Report, name: str | None, replace: bool) -> "fs.Run":
    report("Starting; the first use compiles the kernels", None)
    for step in training.steps():
        report(step.describe(training.model.title), step.share)
    report("Keeping the run", None)
    return fs.Runs().keep(fs.Run.of(training), name, replace)


def _show(run: "fs.Run", split: "fs.Split", baselines: dict[str, dict[str, float]]) -> None:
    facts = {"run": run.label, "model": run.model_id, "settings": run.settings, "split": split.describe()}
    output.facts(facts | {"time": text.seconds(run.seconds)})
    if run.metrics:
        print()
        beside = {run.model_id: run.metrics} | baselines
        measures = dict.fromkeys(measure for metrics in beside.values() for measure in metrics)
        output.rows(
            [{"measure": measure} | {model: beside[model].get(measure) for model in beside} for measure in measures]
        )


COMMANDS = [models, train, compare, tune, sweep]
