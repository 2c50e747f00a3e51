"""Commands that search a model's settings on validation rows."""

import sys
from typing import Any

import click

import factorscope as fs
from factorscope_tui import text
from factorscope_tui.cli import lists, options, output, results, sources
from factorscope_tui.cli.train import checked_model, finish
from factorscope_tui.source import Source
lazy from factorscope_tui.drawing import charts, curves


@click.command()
@sources.source(split=True)
@options.model
@click.option("--trials", type=click.IntRange(1), default=20, show_default=True)
@click.option(
    "--measure",
    "--metric",
    "measure",
    default="",
    help="rmse, mae, or ndcg, precision, recall, map, hit or mrr with @K.  [default: rmse or ndcg@10]",
)
@click.option("--batch", type=click.IntRange(1), default=4, show_default=True, help="Trials that can run at once.")
@options.name
@options.lengths(default="", shown="that of --measure")
@options.liked
@lists.of_users
@options.cluster
@options.threads
@options.destination
def tune(
    model: str, settings: dict[str, str], name: str | None, k: int | list[int] | None, listing: Any,
    to: output.Destination, source: Source, **how: Any,
) -> None:  # fmt: skip
    """Search a model's settings; run it again to resume.

    The best are fitted on all the training rows and kept as a run. --output and --format give the table of trials.
    """
    checked_model(model, settings, name, to.replace)
    split = sources.split(source)
    lists.note_unknown(listing, split.train)
    with output.progress("Tuning") as report:
        tuning = fs.Tuning(model, split, fixed=settings, options=listing, **how)
        output.note(validation := f"Validation: {split.validation.describe()}.")
        for trial in tuning.steps():
            told = f"Trial {trial.number + 1} of {tuning.trials}: {tuning.measure} {text.cell(trial.value) or 'failed'}"
            report(told, len(tuning.done) / tuning.trials) if sys.stderr.isatty() else output.note(told)
    run = finish(tuning.final(k), name, to.replace)
    table, trials = results.beside_baselines(run, output.Destination(), tuning.threads), tuning.to_frame()
    best = f"Trial {tuning.best.number} was best on the validation rows."
    results.caution(table.attrs["caution"], to)
    if to.as_json:
        search = {"measure": tuning.measure, "validation": tuning.best.value, "trials": text.records(trials)}
        output.value(results.summary(run, table) | search)
    elif to.prints_text:
        output.write(trials)
        print(f"\n{best} Fitted on all training rows:\n")
        results.show_run(run, split.describe(), table, [])
    else:
        output.note(f"Kept the run {run.label}.")
    if to.is_export:
        trials.attrs["notes"] = [f"{run.model_id} on {split.train.name}.", validation, best]
        output.write(trials, to._replace(as_json=False))


@click.command()
@sources.source(split=True)
@options.model
@click.option("--setting", required=True, help="The one to vary.")
@click.option("--values", multiple=True, metavar="A,B,C", help="[default: eight across its range]")
@options.threads
@options.destination
def sweep(
    model: str, settings: dict[str, str], setting: str, values: tuple[str, ...], threads: int | None,
    to: output.Destination, source: Source,
) -> None:  # fmt: skip
    """Training and validation error against one setting."""
    if setting in settings:
        raise click.UsageError(f"{setting} is the setting to vary. Give its values with --values, not with --set.")
    checked_model(model, settings, None, False)
    split = sources.split(source)
    with output.progress("Choosing the other settings") as report:
        output.note(validation := f"Validation: {split.validation.describe()}.")
        swept = fs.sweep(split, model, setting, options.words(values) or None, settings, threads, report)
    subject = " ".join(filter(None, [swept.attrs["measure"], "of", model, text.settings(settings)]))
    swept.attrs["notes"] = [f"{subject} on {split.train.name}.", validation]
    output.write(swept, to)
    if to.prints_text and sys.stdout.isatty():
        text.ascii_only = not text.speaks_utf8()
        for line in charts.draw(curves.of_sweep(swept), 76, 16):
            print(text.safe("".join(part for part, _ in line)))


COMMANDS = [tune, sweep]
