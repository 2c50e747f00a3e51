"""Commands that train and evaluate models."""

from collections.abc import Sequence
from typing import Any

import click

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.cli import lists, options, output, results, sources
from factorscope_tui.source import Source

_several_splits = options.together(
    click.option("--folds", type=click.IntRange(2, 100), help="Cross-validate at random. No run is kept then."),
    click.option(
        "--windows",
        type=click.IntRange(1, 100),
        help="Cut by time this often in a row, each time testing on --test (0.1) of the events. No run is kept then.",
    ),
)


@click.command()
@click.argument("model", required=False)
@options.as_json
def models(model: str | None, as_json: bool) -> None:
    """The models, or one model's settings."""
    with output.progress():
        if model is None:
            rows = [{"model": one.id, "gives": one.gives, "about": one.summary} for one in fs.MODELS.values()]
        else:
            rows = [one.describe() for one in fs.create(model).declared().values()]
    output.value(rows) if as_json else output.rows(rows)


@click.command()
@sources.source(split=True)
@_several_splits
@options.model
@options.name
@options.measuring
@options.metrics
@click.option("--breakdown", is_flag=True, help="Also show results by users' and items' numbers of ratings.")
@lists.of_users
@options.threads
@options.destination
def train(
    model: str, settings: dict[str, str], name: str | None, breakdown: bool, metrics: list[str],
    listing: dict[str, Any], to: output.Destination, source: Source, folds: int | None, windows: int | None, **how: Any,
) -> None:  # fmt: skip
    """Fit a model, evaluate it, and keep it as a run."""
    learner = checked_model(model, settings, name, to.replace)
    if folds or windows:
        if name is not None or breakdown:
            raise click.UsageError("--folds and --windows keep no run. Leave out --name and --breakdown.")
        _compare(source, [learner], metrics, listing, to, folds=folds, windows=windows, **how)
        return
    split = sources.split(source)
    lists.note_unknown(listing, split.train)
    training = fs.Training(learner, split, options=listing, **how)  # type: ignore[arg-type]
    run = finish(training, name, to.replace)
    table = results.beside_baselines(run, to, how["threads"])
    with output.progress("Evaluating by group"):
        groups = training.evaluation.breakdown() if breakdown and training.evaluation else None
    results.caution(table.attrs["caution"], to)
    if to.as_json:
        output.value(results.summary(run, table) | ({} if groups is None else {"breakdown": text.records(groups)}))
    elif to.prints_text:
        results.show_run(run, split.describe(), table, metrics)
    else:
        output.note(f"Kept the run {run.label}.")
    results.export(table, metrics, to)
    if groups is not None and not to.as_json:
        print()
        output.write(groups, to._replace(path=None))


@click.command()
@sources.source(split=True)
@_several_splits
@click.option("--models", multiple=True, metavar="ID,ID", help="[default: every suitable model]")
@options.measuring
@options.metrics
@lists.of_users
@options.cluster
@options.threads
@options.destination
def compare(models: tuple[str, ...], **how: Any) -> None:
    """Train several models on one split, beside the baselines."""
    with output.progress():
        chosen = [fs.create(name) for name in options.words(models)]
    _compare(chosen=chosen, **how)


def _compare(
    source: Source, chosen: Sequence[fs.Model], metrics: list[str], listing: dict[str, Any], to: output.Destination,
    **how: Any,
) -> None:  # fmt: skip
    data: fs.Ratings | fs.Split
    if several := next((name for name in ("folds", "windows") if how[name]), None):
        if clash := source.given("test_file", "history", *["test"] * (several == "folds")):
            raise click.UsageError(f"--{several} makes its own test sets. Leave out --{min(clash).replace('_', '-')}.")
        lists.note_unknown(listing, data := sources.load(source))
        how |= source.given("by", "test", "at", "seed", "validate")
    else:
        lists.note_unknown(listing, (data := sources.split(source)).train)
    with output.progress("Training") as report:
        how |= {"options": listing, "intervals": to.is_export, "runs": None if several else fs.Runs()}
        table = fs.compare(data, chosen, progress=report, **how)
    if several == "windows" and to.as_json:
        output.note("\n".join(f"Split: {one}." for one in table.attrs["held_out"]))
    results.show_models(table, metrics, to)


def checked_model(model: str, settings: dict[str, str], name: str | None, replace: bool) -> fs.Model:
    """The unfitted model. A wrong setting or a name in use is refused here, before the wait."""
    with output.progress():
        if name is not None:
            fs.Runs().check_name(name, replace)
        return fs.create(model, settings)


def finish(training: fs.Training, name: str | None, replace: bool) -> fs.Run:
    """Train with a progress bar, and keep the run."""
    with output.progress("Starting; the first use compiles the kernels") as report:
        for step in training.steps():
            report(step.describe(training.model.title), step.share)
        report("Keeping the run", None)
        return fs.Runs().keep(fs.Run.of(training), name, replace)


COMMANDS = [models, train, compare]
